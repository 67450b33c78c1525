package deployment

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// functions adds get, and replaces the built-in functions that would overlook a
// missing property or build text of any size.
func (e *expansion) functions() template.FuncMap {
	bounded := func(build func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) { return e.build(build, len(args), args) }
	}
	return template.FuncMap{
		"get":      get,
		"index":    index,
		"html":     bounded(template.HTMLEscaper),
		"js":       bounded(template.JSEscaper),
		"print":    bounded(fmt.Sprint),
		"println":  bounded(fmt.Sprintln),
		"urlquery": bounded(template.URLQueryEscaper),
		"printf":   e.printf,
	}
}

func get(from map[string]any, key string, otherwise any) any {
	if value, ok := from[key]; ok {
		return value
	}
	return otherwise
}

func index(value any, keys ...any) (any, error) {
	for _, key := range keys {
		found := false
		switch from := value.(type) {
		case map[string]any:
			if name, ok := key.(string); ok {
				value, found = from[name]
			}
		case []any:
			if i, ok := key.(int); ok && 0 <= i && i < len(from) {
				value, found = from[i], true
			}
		}
		if !found {
			name, _ := text(key)
			return nil, fmt.Errorf("there is no entry for key %.40q", name)
		}
	}
	return value, nil
}

// wideVerb matches a verb whose width or precision is large or not written out.
var wideVerb = regexp.MustCompile(`%[-+# .\[\]0-9]*(\*|[0-9]{4})`)

func (e *expansion) printf(format string, args ...any) (string, error) {
	if wideVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", errors.New("a width must be written out, and the limit is 999")
	}
	verbs := strings.Count(format, "%")
	if verbs > maxExpansionSize/1000 {
		return "", errTooLarge
	}
	return e.build(func(args ...any) string { return fmt.Sprintf(format, args...) }, verbs+len(args), args)
}

// build calls a function that prints at most so many of the arguments, unless
// that could be far past the limit.
func (e *expansion) build(build func(...any) string, printed int, args []any) (string, error) {
	longest := 0
	for _, arg := range args {
		s, err := text(arg)
		if err != nil {
			return "", err
		}
		longest = max(longest, len(s))
	}
	if longest > 0 && printed > 4*maxExpansionSize/longest {
		return "", errTooLarge
	}
	s := build(args...)
	return s, e.text.spend(len(s))
}

// text returns a value as part of a string.
func text(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case nil:
		return "", errors.New("null cannot be used as text")
	case map[string]any, []any:
		return "", errors.New("a list or a map cannot be used as text")
	}
	return fmt.Sprint(value), nil
}

// withNumbers returns a copy whose numbers a template can compare and count by.
// One that would then print differently, such as 1.10, stays as it is.
func withNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, child := range v {
			out[key] = withNumbers(child)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, child := range v {
			out[i] = withNumbers(child)
		}
		return out
	case json.Number:
		if i, err := strconv.Atoi(string(v)); err == nil {
			return i
		}
		if f, err := v.Float64(); err == nil && fmt.Sprint(f) == string(v) {
			return f
		}
	}
	return value
}
