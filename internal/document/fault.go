package document

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Fault is one thing wrong with a document.
type Fault struct {
	Place   string // such as "rules[2].allow", with keys as typed; "" for the whole document
	Line    int    // from 1; 0 if unknown
	Message string
}

// Error gives the place and the message, or the line if there is no place.
func (f Fault) Error() string {
	switch {
	case f.Place != "":
		return f.Place + ": " + f.Message
	case f.Line > 1:
		return fmt.Sprintf("line %d: %s", f.Line, f.Message)
	}
	return f.Message
}

// Faults is everything that is wrong with a document.
type Faults []Fault

// Error gives one fault a line.
func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// KeyPlace is the place of a key in the object at parent. A key that is very
// long, or that a terminal would not show as it is, is quoted.
func KeyPlace(parent, key string) string {
	if key == "" || len(key) > 255 || strings.ContainsFunc(key, func(r rune) bool { return !strconv.IsPrint(r) }) {
		key = Quote(key)
	}
	if parent == "" {
		return key
	}
	return parent + "." + key
}

// IndexPlace is the place of an item in the list at parent.
func IndexPlace(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// Quote quotes a user's text for a message, and cuts it short if it is long.
func Quote(text string) string {
	end := 80
	if len(text) <= end {
		return strconv.Quote(text)
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(text[:end] + "…")
}
