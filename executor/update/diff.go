package update

import (
	"maps"
	"slices"
)

// Difference is one field in which two specs differ.
type Difference struct {
	// Path is written as in [Fields], and is empty for the spec as a whole.
	Path string
	// From and To are JSON, or empty where the field is missing.
	From, To string
	// Scale says that the field is marked as scale. If all the differences are,
	// an update takes the fast path.
	Scale bool
}

// Diff lists the fields in which two specs differ, in order, leaving out those
// that are ignored.
func Diff[S any](from, to S, fields Fields) ([]Difference, error) {
	marks, err := fields.compile()
	if err != nil {
		return nil, err
	}
	before, err := canonicalize(from, marks.ignore)
	if err != nil {
		return nil, err
	}
	after, err := canonicalize(to, marks.ignore)
	if err != nil {
		return nil, err
	}
	return marks.diff(before, after), nil
}

// diff compares canonical specs. It applies the marks again, so that newly
// ignoring a field does not restart every workload whose history has it.
func (m marks) diff(from, to string) []Difference {
	before, errBefore := readTree(from, m.ignore)
	after, errAfter := readTree(to, m.ignore)
	if errBefore != nil || errAfter != nil {
		return []Difference{{From: from, To: to}}
	}
	return m.compare(nil, before, after)
}

// missing stands in a tree for a field that is not there.
type missing struct{}

func (m marks) compare(at path, from, to any) (found []Difference) {
	if a, b, ok := both[map[string]any](from, to); ok && len(a)+len(b) > 0 {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			found = append(found, m.compare(at.key(key), member(a, key), member(b, key))...)
		}
		return found
	}
	if a, b, ok := both[[]any](from, to); ok && len(a)+len(b) > 0 {
		for i := range max(len(a), len(b)) {
			found = append(found, m.compare(at.index(i), item(a, i), item(b, i))...)
		}
		return found
	}
	if d := (Difference{at.String(), show(from), show(to), at.within(m.scale)}); d.From != d.To {
		return []Difference{d}
	}
	return nil
}

// both views two values as objects or as lists. One that is missing or null
// counts as empty, so that a difference is named by its own path and not its parent's.
func both[T map[string]any | []any](from, to any) (a, b T, ok bool) {
	a, okA := from.(T)
	b, okB := to.(T)
	return a, b, (okA || from == nil || from == missing{}) && (okB || to == nil || to == missing{})
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return missing{}
}

func item(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return missing{}
}

func show(value any) string {
	if value == (missing{}) {
		return ""
	}
	return writeTree(value)
}

func onlyScale(differences []Difference) bool {
	return !slices.ContainsFunc(differences, func(d Difference) bool { return !d.Scale })
}
