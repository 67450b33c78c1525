package document

import (
	"iter"
	"strings"
)

// Find returns the value at a path of keys that are joined by dots. At each step
// the longest key that exists wins, so keys may have dots. Letter case counts
// only between keys that differ in nothing else. A list of objects with a "Key"
// and a "Value", as AWS writes tags, counts as an object. It records no fault.
func (v Value) Find(path string) Value {
	found, rest := v.step(path)
	if rest != "" {
		return found.Find(rest)
	}
	return found
}

// step follows the first key of a path, and returns the rest of the path.
func (v Value) step(path string) (found Value, rest string) {
	var best *Node
	var bestKey string
	for i := range v.Len() {
		key, n := v.node.keyed(i)
		fits := len(key) == len(path) || len(key) < len(path)-1 && path[len(key)] == '.'
		if n == nil || !fits || !strings.EqualFold(key, path[:len(key)]) {
			continue
		}
		if best == nil || len(key) > len(bestKey) || len(key) == len(bestKey) && key == path[:len(key)] {
			best, bestKey = n, key
		}
	}
	if best == nil {
		return Value{place: KeyPlace(v.place, path), line: v.line, faults: v.faults}, ""
	}
	return v.child(best, KeyPlace(v.place, bestKey)), strings.TrimPrefix(path[len(bestKey):], ".")
}

// Pairs reads an object as [Value.Entries] does, or a list of objects that each
// have a "Key" and a "Value".
func (v Value) Pairs() iter.Seq2[string, Value] {
	if v.Kind() != List {
		return v.Entries()
	}
	return func(yield func(string, Value) bool) {
		for item := range v.List() {
			if !item.Has("Key") {
				item.Failf(`want an object with a "Key" and a "Value"`)
			} else if !yield(item.Find("Key").Text(), item.Find("Value")) {
				return
			}
		}
	}
}

// Keys returns an object's keys as typed, and nothing for any other value.
func (v Value) Keys() []string {
	if v.Kind() != Map {
		return nil
	}
	keys := make([]string, v.Len())
	for i, n := range v.node.Children {
		keys[i] = n.Key
	}
	return keys
}

// First returns the first item of a list, which may be missing.
func (v Value) First() Value {
	if v.Kind() != List || v.Len() == 0 {
		return Value{place: IndexPlace(v.place, 0), line: v.line, faults: v.faults}
	}
	return v.child(&v.node.Children[0], IndexPlace(v.place, 0))
}

// keyed returns a child of an object with its key. For an item of a list it
// returns its "Key" and its "Value", or nil if it lacks one.
func (n *Node) keyed(i int) (key string, value *Node) {
	child := &n.Children[i]
	if n.Kind == Map {
		return child.Key, child
	}
	for j := range child.Children {
		switch part := &child.Children[j]; {
		case strings.EqualFold(part.Key, "Key"):
			key = part.Text
		case strings.EqualFold(part.Key, "Value"):
			value = part
		}
	}
	return key, value
}
