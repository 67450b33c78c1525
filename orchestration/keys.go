package orchestration

import (
	"fmt"
	"strings"
)

// separator joins the parts of a key. No ID can hold it, so the records of "a"
// never share a prefix with those of "a/b".
const separator = "\x1f"

// A table is the first part of a key. docs/stored-format.md describes them.
type table string

const (
	headerTable    table = "orchestration" // id
	progressTable  table = "progress"      // id
	inboxTable     table = "inbox"         // id
	leaseTable     table = "lease"         // id
	policyTable    table = "policy"        // id
	trashTable     table = "trash"         // id
	controlTable   table = "control"       // id, sequence number
	eventTable     table = "events"        // id, last event's number
	operationTable table = "operation"     // id, runtime
	historyTable   table = "history"       // id, runtime, attempt
	lockTable      table = "lock"          // runtime
	kindTable      table = "kind"          // kind
)

func (t table) key(parts ...string) string {
	var b strings.Builder
	size := len(t)
	for _, part := range parts {
		size += len(separator) + len(part)
	}
	b.Grow(size)
	b.WriteString(string(t))
	for _, part := range parts {
		b.WriteString(separator)
		b.WriteString(part)
	}
	return b.String()
}

// prefix begins the keys that have these parts and more.
func (t table) prefix(parts ...string) string { return t.key(parts...) + separator }

func lastPart(key string) string { return key[strings.LastIndex(key, separator)+1:] }

// ordinal writes a number so that keys sort as the numbers do.
func ordinal[N int | int64](n N) string { return fmt.Sprintf("%012d", n) }
