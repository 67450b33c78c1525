package record

import (
	"fmt"
	"strings"
)

// separator joins the parts of a key. No name can hold it, so the records of
// "a" never share a prefix with those of "a/b".
const separator = "\x1f"

// A Table is the first part of a key, and says what kind of record it names.
type Table string

// Key returns the key that has these parts after the table's name.
func (t Table) Key(parts ...string) string {
	key := append(make([]byte, 0, 128), t...)
	for _, part := range parts {
		key = append(key, separator...)
		key = append(key, part...)
	}
	return string(key)
}

// Prefix begins every key that has these parts and more.
func (t Table) Prefix(parts ...string) string { return t.Key(parts...) + separator }

// LastPart returns the last part of a key.
func LastPart(key string) string { return key[strings.LastIndex(key, separator)+1:] }

// Ordinal writes a number as a part of a key, so that keys sort as the numbers do.
func Ordinal[N int | int64](n N) string { return fmt.Sprintf("%012d", n) }
