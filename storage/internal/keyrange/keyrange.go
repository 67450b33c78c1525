// Package keyrange works out which keys a query can select, in the forms that an
// ordered index can use.
package keyrange

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/storage"
)

// pastEveryKey is greater than the greatest key that fits in the limit.
var pastEveryKey = strings.Repeat(string(utf8.MaxRune), storage.MaxKeySize/utf8.UTFMax+1)

// Of returns the bounds from <= key < to of the keys that a valid query's
// Prefix and After allow. Both are valid UTF-8 without NUL, as databases demand
// of text.
func Of(q storage.Query) (from, to string) {
	from, to = q.Prefix, past(q.Prefix)
	switch {
	case q.After == "":
	case q.Reverse:
		to = min(to, q.After)
	default:
		from = max(from, q.After+"\x01")
	}
	return from, to
}

// Keys returns those of a valid query's Keys that its After allows, each once,
// in the order of the listing.
func Keys(q storage.Query) []string {
	from, to := Of(q)
	keys := slices.DeleteFunc(slices.Clone(q.Keys), func(key string) bool { return key < from || key >= to })
	slices.Sort(keys)
	if q.Reverse {
		slices.Reverse(keys)
	}
	return slices.Compact(keys)
}

// past returns the least text above all the keys with the prefix. UTF-8 sorts
// bytewise as its code points do.
func past(prefix string) string {
	prefix = strings.TrimRight(prefix, string(utf8.MaxRune))
	if prefix == "" {
		return pastEveryKey
	}
	last, size := utf8.DecodeLastRuneInString(prefix)
	for last++; !utf8.ValidRune(last); {
		last++
	}
	return prefix[:len(prefix)-size] + string(last)
}
