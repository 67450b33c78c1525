package update

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Fields marks parts of a spec by their paths in its JSON, written as in
// `job.parallelism`, `pods[0].image` or `labels["example.com/team"]`. A `*`
// stands for any key and `[*]` for any index. A mark covers all that is below it.
type Fields struct {
	// Ignore lists what does not affect the workload, such as a restart policy.
	Ignore []string
	// Scale lists what can change with no snapshot, restart or recreation.
	Scale []string
}

type marks struct{ ignore, scale []path }

func (f Fields) compile() (m marks, err error) {
	if m.ignore, err = parsePaths("Ignore", f.Ignore); err == nil {
		m.scale, err = parsePaths("Scale", f.Scale)
	}
	return m, err
}

// path is a place in a spec. Each segment is spelled in one way only, as key and
// index do, so that segments compare as strings.
type path []string

const anyKey, anyIndex = ".*", "[*]"

var (
	plainKey   = regexp.MustCompile(`^[\pL\pN_-]+$`)
	oneSegment = regexp.MustCompile(`^(\.[\pL\pN_-]+|\.\*|\[(0|[1-9]\d*|\*|"(\\.|[^"\\])*")\])`)
)

func (p path) key(name string) path {
	if plainKey.MatchString(name) {
		return append(slices.Clip(p), "."+name)
	}
	return append(slices.Clip(p), "["+strconv.Quote(name)+"]")
}

func (p path) index(i int) path { return append(slices.Clip(p), "["+strconv.Itoa(i)+"]") }

func (p path) String() string { return strings.TrimPrefix(strings.Join(p, ""), ".") }

// errorf makes an error of the spec at this place.
func (p path) errorf(format string, args ...any) error {
	return fmt.Errorf("update: spec%s: %w", strings.Join(p, ""), fmt.Errorf(format, args...))
}

// agrees reports whether the path and the pattern match as far as both go.
func (p path) agrees(pattern path) bool {
	for i := range min(len(p), len(pattern)) {
		wildcard := anyIndex
		if p[i][0] == '.' || p[i][1] == '"' {
			wildcard = anyKey
		}
		if pattern[i] != p[i] && pattern[i] != wildcard {
			return false
		}
	}
	return true
}

// within reports whether the path is at or below one of the patterns.
func (p path) within(patterns []path) bool {
	return slices.ContainsFunc(patterns, func(q path) bool { return len(q) <= len(p) && p.agrees(q) })
}

// holds reports whether one of the patterns leads to something below the path.
func (p path) holds(patterns []path) bool {
	return slices.ContainsFunc(patterns, func(q path) bool { return len(q) > len(p) && p.agrees(q) })
}

func parsePaths(field string, texts []string) ([]path, error) {
	paths := make([]path, len(texts))
	for i, text := range texts {
		rest := text
		if !strings.HasPrefix(rest, "[") {
			rest = "." + rest
		}
		for rest != "" {
			segment := oneSegment.FindString(rest)
			name, err := strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(segment, "["), "]"))
			switch {
			case err == nil:
				paths[i] = paths[i].key(name)
			case segment == "" || segment[1] == '"':
				return nil, fmt.Errorf(`update: Fields.%s[%d]: %q is not a path such as a.b, a[0].b or a["x.y"]`, field, i, text)
			default:
				paths[i] = append(paths[i], segment)
			}
			rest = rest[len(segment):]
		}
	}
	return paths, nil
}
