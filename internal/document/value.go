package document

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxFaults bounds the time and memory spent on a document that is all faults.
const maxFaults = 50_000

// Decode parses data and hands its root to read. It returns every fault that was
// met or reported, as [Faults] in the order of their lines, or nil.
func Decode(data []byte, read func(Value)) error {
	root, err := Parse(data)
	if err != nil {
		return err
	}
	var faults Faults
	read(Value{node: root, line: int(root.Line), faults: &faults})
	if len(faults) == 0 {
		return nil
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.Line - b.Line })
	if len(faults) == maxFaults {
		faults = append(faults, Fault{Message: fmt.Sprintf("stopped after %d faults", maxFaults)})
	}
	return faults
}

// Value is a node and its place, or a place where a key is missing. Its readers
// give the zero value for what is missing or null. They do so too for what is of
// the wrong kind, and record a fault, so that the caller can simply go on.
type Value struct {
	node   *Node
	place  string
	line   int
	faults *Faults
}

// Place is where the value is, such as "rules[2].allow".
func (v Value) Place() string { return v.place }

// Line is the value's line, or its object's if it is missing.
func (v Value) Line() int { return v.line }

// Kind is the value's shape, and Null if it is missing.
func (v Value) Kind() Kind {
	if v.node == nil {
		return Null
	}
	return v.node.Kind
}

// Present reports whether the value is there and not null.
func (v Value) Present() bool { return v.Kind() != Null }

// Written reports whether the value is there, if only as null.
func (v Value) Written() bool { return v.node != nil }

// Failf records a fault at the value's place.
func (v Value) Failf(format string, args ...any) {
	if !v.givenUp() {
		*v.faults = append(*v.faults, Fault{Place: v.place, Line: v.line, Message: fmt.Sprintf(format, args...)})
	}
}

// Faults is the number of faults so far in the whole document. Compare it before
// and after reading something, to spare the user faults that follow from others.
func (v Value) Faults() int { return len(*v.faults) }

func (v Value) givenUp() bool { return v.Faults() >= maxFaults }

// is reports whether the value is of the kind, and records a fault if it is of
// another.
func (v Value) is(kind Kind) bool {
	if v.Present() && v.Kind() != kind {
		v.Failf("want %s, not %s", kind, v.Kind())
	}
	return v.Kind() == kind
}

func (v Value) child(n *Node, place string) Value {
	return Value{node: n, place: place, line: int(n.Line), faults: v.faults}
}

// Text reads a scalar as typed.
func (v Value) Text() string {
	if !v.is(Scalar) {
		return ""
	}
	return v.node.Text
}

// As reads a scalar with parse, whose error becomes a fault.
func As[T any](v Value, parse func(text string) (T, error)) (result T) {
	if !v.is(Scalar) {
		return result
	}
	parsed, err := parse(v.node.Text)
	if err != nil {
		v.Failf("%v", err)
		return result
	}
	return parsed
}

// Bool reads true or false, and also yes, no, on and off, in any letter case.
func (v Value) Bool() bool {
	return As(v, func(text string) (bool, error) {
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("want true or false, not %s", Quote(text))
	})
}

// Int reads a whole number in decimal.
func (v Value) Int() int {
	return As(v, func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return 0, fmt.Errorf("want a whole number, not %s", Quote(text))
		}
		return n, nil
	})
}

// Duration reads what [ParseDuration] does, which may be negative.
func (v Value) Duration() time.Duration { return As(v, ParseDuration) }

// Time reads an RFC 3339 instant, and returns it in UTC.
func (v Value) Time() time.Time {
	return As(v, func(text string) (time.Time, error) {
		t, err := ParseTime(text)
		if err != nil {
			return t, fmt.Errorf("want an RFC 3339 time such as 2027-01-09T22:00:00Z, not %s", Quote(text))
		}
		return t, nil
	})
}

// Word reads one of the known words in any letter case, and returns it as it is
// spelt there.
func (v Value) Word(known ...string) string {
	return As(v, func(text string) (string, error) {
		if i := indexFold(known, strings.TrimSpace(text)); i >= 0 {
			return known[i], nil
		}
		return "", fmt.Errorf("unknown value %s%s", Quote(text), hint(text, known))
	})
}

// List reads the items of a list.
func (v Value) List() iter.Seq[Value] {
	if !v.is(List) {
		return func(func(Value) bool) {}
	}
	return func(yield func(Value) bool) {
		for i := range v.node.Children {
			if v.givenUp() || !yield(v.child(&v.node.Children[i], IndexPlace(v.place, i))) {
				return
			}
		}
	}
}

// OneOrList reads the items of a list, and anything else as a list of one.
func (v Value) OneOrList() iter.Seq[Value] {
	if v.Kind() == List || v.Kind() == Null {
		return v.List()
	}
	return slices.Values([]Value{v})
}

// Len is the number of items in a list or keys in an object, and otherwise 0.
func (v Value) Len() int {
	if v.node == nil {
		return 0
	}
	return len(v.node.Children)
}

// Entries reads an object whose keys are the user's own, in order and as typed.
// A repeated key is a fault, and is passed over.
func (v Value) Entries() iter.Seq2[string, Value] {
	if !v.is(Map) {
		return func(func(string, Value) bool) {}
	}
	return func(yield func(string, Value) bool) {
		seen := map[string]bool{}
		for i := 0; i < v.Len() && !v.givenUp(); i++ {
			n := &v.node.Children[i]
			entry := v.child(n, KeyPlace(v.place, n.Key))
			if seen[n.Key] {
				entry.Failf("repeated key %s", Quote(n.Key))
			} else if seen[n.Key] = true; !yield(n.Key, entry) {
				return
			}
		}
	}
}

// Object is an object with known keys.
type Object struct {
	parent Value
	keys   []string
	nodes  []*Node
}

// Object reads an object with the given keys, in any letter case. Any other key
// is a fault, and so is one that is repeated.
func (v Value) Object(keys ...string) Object {
	o := Object{parent: v, keys: keys, nodes: make([]*Node, len(keys))}
	for key, entry := range v.Entries() {
		switch i := indexFold(keys, key); {
		case i < 0:
			entry.Failf("unknown key %s%s", Quote(key), hint(key, keys))
		case o.nodes[i] != nil:
			entry.Failf("repeated key %s (keys ignore letter case)", Quote(key))
		default:
			o.nodes[i] = entry.node
		}
	}
	return o
}

// Get returns the value of one of the object's known keys, which may be missing.
func (o Object) Get(key string) Value {
	if i := slices.Index(o.keys, key); i >= 0 && o.nodes[i] != nil {
		return o.parent.child(o.nodes[i], KeyPlace(o.parent.place, o.nodes[i].Key))
	}
	return Value{place: KeyPlace(o.parent.place, key), line: o.parent.line, faults: o.parent.faults}
}

func indexFold(words []string, word string) int {
	return slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

// Has reports whether the value is an object with the key, in any letter case.
// Like [Value.HasOnly], it records no fault.
func (v Value) Has(key string) bool {
	return v.Kind() == Map && slices.ContainsFunc(v.node.Children, func(n Node) bool { return strings.EqualFold(n.Key, key) })
}

// HasOnly reports whether the value is an object with no keys but the given ones.
// It records no fault, so it can tell forms apart before one is read.
func (v Value) HasOnly(keys ...string) bool {
	return v.Kind() == Map && !slices.ContainsFunc(v.node.Children, func(n Node) bool { return indexFold(keys, n.Key) < 0 })
}
