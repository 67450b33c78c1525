// Package label looks up a runtime's labels, whose keys ignore letter case.
package label

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key returns the canonical form of a key. Two keys name the same label if and
// only if their canonical forms are equal.
func Key(k string) string { return strings.Map(fold, k) }

// Value returns the label with the given key in any letter case, or "" if there
// is none. If several keys fit, the exact one wins and then the bytewise lowest,
// so that the answer never depends on the map's order.
func Value(labels map[string]string, key string) string {
	if value, ok := labels[key]; ok {
		return value
	}
	var best, value string
	for k, v := range labels {
		if sameKey(k, key) && (best == "" || k < best) {
			best, value = k, v
		}
	}
	return value
}

// sameKey is Key(a) == Key(b), without allocating.
func sameKey(a, b string) bool {
	for a != "" && b != "" {
		ra, na := utf8.DecodeRuneInString(a)
		rb, nb := utf8.DecodeRuneInString(b)
		if ra != rb && fold(ra) != fold(rb) {
			return false
		}
		a, b = a[na:], b[nb:]
	}
	return a == b
}

// fold goes through upper case so that letters with two lower-case forms, such
// as the Greek sigma, end up alike.
func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
