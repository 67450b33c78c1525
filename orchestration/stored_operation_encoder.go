package orchestration

import (
	"reflect"

	"github.com/drydock/drydock/internal/record"
)

// An operationEncoder encodes the operations of one commit. It gives the same JSON as
// [record.Encode], but encodes a runtime once for all the saves of its operation,
// and a status once for all the operations that have it.
type operationEncoder struct {
	statuses map[operationStatus]*record.Part
}

func (e *operationEncoder) encode(op *operationRecord) record.Encoded {
	op.encodeRuntime()
	if reflect.ValueOf(&op.operationDetails).Elem().IsZero() {
		return record.Join(op, op.encodedRuntime, e.status(op))
	}
	return record.Join(op, op.encodedRuntime, e.status(op), record.NewPart(&op.operationDetails))
}

func (e *operationEncoder) status(op *operationRecord) *record.Part {
	if e.statuses == nil {
		e.statuses = map[operationStatus]*record.Part{}
	}
	status, known := e.statuses[op.operationStatus]
	if !known {
		status = record.NewPart(&op.operationStatus)
		e.statuses[op.operationStatus] = status
	}
	return status
}

// encodeRuntime sets encodedRuntime, unless that has been done.
func (op *operationRecord) encodeRuntime() {
	type field struct {
		Runtime *Runtime `json:"runtime"`
	}
	if op.encodedRuntime == nil {
		op.encodedRuntime = record.NewPart(&field{&op.Runtime})
	}
}
