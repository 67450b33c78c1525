package orchestration

import (
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// The tables, and the further parts of their keys. docs/stored-format.md
// describes them, and those of the packages lease, claim and journal.
const (
	storeTable     record.Table = "store"         // none
	kindTable      record.Table = "kind"          // kind
	headerTable    record.Table = "orchestration" // ID
	progressTable  record.Table = "progress"      // ID
	inboxTable     record.Table = "inbox"         // ID
	policyTable    record.Table = "policy"        // ID
	trashTable     record.Table = "trash"         // ID
	controlTable   record.Table = "control"       // ID, the control's number
	operationTable record.Table = "operation"     // ID, runtime
	historyTable   record.Table = "history"       // ID, runtime, attempt
)

func decode(r storage.Record, into record.Value) error {
	return record.Decode(r, record.NewestFormat, into)
}
