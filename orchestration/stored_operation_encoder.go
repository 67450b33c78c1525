package orchestration

import (
	"slices"

	"github.com/drydock/drydock/internal/record"
)

// An operationEncoder encodes the operations of one commit. It gives the same JSON as
// [record.Encode], but encodes a runtime once for all the saves of its operation,
// and a status once for all the operations that have it.
type operationEncoder struct {
	// recent are the last few statuses that were encoded, oldest first.
	recent []encodedStatus
}

// recentStatuses is enough for a commit whose operations are in a few windows.
const recentStatuses = 8

type encodedStatus struct {
	status operationStatus
	part   record.Part
}

func (e *operationEncoder) encode(op *operationRecord) record.Encoded {
	op.encodeRuntime()
	status := e.encodeStatus(&op.operationStatus)
	var details record.Part
	if op.hasDetails() {
		details = record.NewPart(&op.operationDetails)
	}
	return record.Join(op, *op.encodedRuntime, status, record.TimePart("endedAt", op.EndedAt), details)
}

func (e *operationEncoder) encodeStatus(status *operationStatus) record.Part {
	for i := range e.recent {
		if e.recent[i].status == *status {
			return e.recent[i].part
		}
	}
	if len(e.recent) == recentStatuses {
		e.recent = slices.Delete(e.recent, 0, 1)
	}
	part := record.NewPart(status)
	e.recent = append(e.recent, encodedStatus{*status, part})
	return part
}

// encodeRuntime sets encodedRuntime, unless that has been done.
func (op *operationRecord) encodeRuntime() {
	type field struct {
		Runtime *Runtime `json:"runtime"`
	}
	if op.encodedRuntime == nil {
		op.encodedRuntime = new(record.NewPart(&field{&op.Runtime}))
	}
}
