package orchestration

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/outbox"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// operationRecord is an operation as it is stored. Its maps, slices and pointers
// are replaced and never changed, so a copy of it is independent.
type operationRecord struct {
	// A new field belongs in operationStatus or operationDetails: operationEncoder stores no other.
	record.Stamp
	// Runtime must be changed by setRuntime, or the old one would be stored again.
	Runtime Runtime `json:"runtime"`
	operationStatus
	// EndedAt is all that most operations have of their own, so it is encoded alone.
	EndedAt time.Time `json:"endedAt,omitzero"`
	operationDetails

	// encodedRuntime is nil until it is needed.
	encodedRuntime *record.Part
}

// operationStatus has the fields that tend to be equal among operations which are created, started or ended together.
type operationStatus struct {
	Attempt int   `json:"attempt"`
	State   State `json:"state"`
	Wave    int   `json:"wave,omitempty"`
	// SkippedBy is set if a person skipped it: "by ana: it moves next week", or "on request".
	SkippedBy string `json:"skippedBy,omitempty"`
	// Estimate is the factory's.
	Estimate time.Duration `json:"estimate,omitempty"`

	CreatedAt time.Time   `json:"createdAt"`
	StartedAt time.Time   `json:"startedAt,omitzero"`
	Window    window.Span `json:"window,omitzero"`

	// NotBefore is a person's reschedule: of this operation, or if Inherited is set of one that it supersedes.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Inherited bool      `json:"inherited,omitempty"`
	// ImmediateUntil is when Immediate ends, or zero if that lasts until the first deferral.
	ImmediateUntil time.Time `json:"immediateUntil,omitzero"`
	// StalledSince is set while it is due and waits for a suspect of crashes. Its timeout
	// stands still meanwhile, and Stalled sums the earlier such times. It also has the
	// time that its start took to commit, if that left nothing of the timeout.
	StalledSince time.Time     `json:"heldSince,omitzero"`
	Stalled      time.Duration `json:"held,omitempty"`

	// Retries counts the retries among the runtime's attempts so far.
	Retries int32 `json:"retries,omitempty"`
	// Deferrals counts how often the executor has put this attempt off.
	Deferrals int32 `json:"deferrals,omitempty"`
	// Errors and Crashes count temporary errors and crashes in a row.
	Errors  int32 `json:"errors,omitempty"`
	Crashes int32 `json:"crashes,omitempty"`
	// Round is the round of the failure budget in which it ended.
	Round int32 `json:"round,omitempty"`

	// Uncounted leaves out of percentages a runtime that was not targeted at the start.
	Uncounted bool `json:"uncounted,omitempty"`
	// Retry marks an attempt that a later orchestration may have overtaken.
	Retry     bool `json:"retry,omitempty"`
	Immediate bool `json:"immediate,omitempty"`
	// Forced says that only the deadline let it start.
	Forced bool `json:"forced,omitempty"`
	// AwaitsFactory holds the operation until the factory has said what its work is.
	AwaitsFactory bool `json:"unmade,omitempty"`
	// AwaitsResolver holds it until the targets have been resolved again.
	AwaitsResolver bool `json:"unconfirmed,omitempty"`
	// Missing is set when the resolver last left the runtime out, so that it does not
	// count as newly gone again. It holds a pending operation. MissingSince is when it was set.
	Missing      bool      `json:"missing,omitempty"`
	MissingSince time.Time `json:"missingSince,omitzero"`
	// Calling is committed before each call, so that a new owner can tell a crash.
	Calling bool `json:"calling,omitempty"`
	// Polled is set once the executor has said that the work is under way.
	Polled bool `json:"polled,omitempty"`
	// Interrupted is set once a call has ended without an answer.
	Interrupted bool `json:"interrupted,omitempty"`
	// Abandoned is set if a person failed the operation.
	Abandoned bool `json:"abandoned,omitempty"`
}

// operationDetails has the fields that tend to be each operation's own.
type operationDetails struct {
	Message string `json:"message,omitempty"`
	// NextCall is when the executor is due again or, while pending, the end of a deferral.
	// DelayedAt is when that was set.
	NextCall  time.Time `json:"nextCall,omitzero"`
	DelayedAt time.Time `json:"delayedAt,omitzero"`

	// Parameters are the factory's.
	Parameters map[string]string  `json:"parameters,omitempty"`
	Saved      []byte             `json:"saved,omitempty"`
	Outputs    map[string]string  `json:"outputs,omitempty"`
	Reverts    *RevertedOperation `json:"reverts,omitempty"`
	Notices    *outbox.Log        `json:"notices,omitempty"`
}

// hasDetails reports whether any of the fields is set.
func (d *operationDetails) hasDetails() bool {
	hasTimes := !d.NextCall.IsZero() || !d.DelayedAt.IsZero()
	return hasTimes || d.Message != "" || d.Parameters != nil || d.Saved != nil || d.Outputs != nil || d.Reverts != nil || d.Notices != nil
}

// firstAttempt returns the record of a runtime's first operation.
func firstAttempt(l listed, now time.Time) operationRecord {
	op := operationRecord{Runtime: l.Runtime, operationStatus: operationStatus{Attempt: 1, State: Pending, CreatedAt: now}}
	op.Reverts = l.reverted
	return op
}

func (op *operationRecord) setRuntime(runtime Runtime) {
	op.Runtime = runtime
	op.encodedRuntime = nil
}

// NeedsFormat is above the first if the first would erase something, or cannot express a window of the runtime's own.
func (op *operationRecord) NeedsFormat() record.Format {
	format := record.FirstFormat
	if len(op.Outputs) > 0 || !op.ImmediateUntil.IsZero() {
		format = 2
	}
	for _, windows := range [][]window.Window{op.Runtime.Windows, op.Runtime.Freezes} {
		for _, w := range windows {
			format = max(format, record.Format(w.StoredFormat()))
		}
	}
	return format
}

const canceledMessage = "the orchestration was canceled"

func historyKey(id, runtime string, attempt int) string {
	return historyTable.Key(id, runtime, record.Ordinal(attempt))
}

func (s *summary) decodeOperation(stored storage.Record, op *operationRecord) error {
	if err := decode(stored, op); err != nil {
		return err
	}
	ownKey := stored.Key == operationTable.Key(s.id, op.Runtime.ID) || stored.Key == historyKey(s.id, op.Runtime.ID, op.Attempt)
	knownWave := 0 <= op.Wave && op.Wave <= len(s.header.Spec.Waves)
	if !ownKey || !knownWave || !operationTransitions.know(op.State) || op.Attempt < 1 || op.Estimate < 0 {
		return record.Damaged(stored.Key, fmt.Errorf("it describes attempt %d on runtime %q, of wave %d and in state %q",
			op.Attempt, op.Runtime.ID, op.Wave, op.State))
	}
	return nil
}

// putOperation writes a runtime's latest operation, and returns the record's new version.
func putOperation(w *record.Writes, id string, expect storage.Version, op *operationRecord) storage.Version {
	return w.Put(operationTable.Key(id, op.Runtime.ID), expect, string(op.State), op)
}

// putHistory keeps an operation that a later attempt replaces.
func putHistory(w *record.Writes, id string, op operationRecord) {
	w.Put(historyKey(id, op.Runtime.ID, op.Attempt), 0, string(op.State), &op)
}

func (op *operationRecord) share() share {
	return share{state: op.State, retries: op.Retries, notices: int32(op.Notices.Undelivered())}
}

// delay sets when the operation is next due.
func (op *operationRecord) delay(now, until time.Time) {
	op.DelayedAt = now
	op.NextCall = until
}

// lapse has a pending operation wait for its window again, if it was immediate
// until a time that has come. It reports whether it was.
func (op *operationRecord) lapse(now time.Time) bool {
	if op.State != Pending || op.ImmediateUntil.IsZero() || now.Before(op.ImmediateUntil) {
		return false
	}
	op.Immediate = false
	op.ImmediateUntil = time.Time{}
	return true
}

// liveAttempt is the number of the attempt, or zero if that has ended.
func (op *operationRecord) liveAttempt() int {
	if op.State.Ended() {
		return 0
	}
	return op.Attempt
}

// next returns the attempt that follows an ended one.
func (op *operationRecord) next(now time.Time) operationRecord {
	return operationRecord{
		Runtime: op.Runtime,
		operationStatus: operationStatus{
			Attempt: op.Attempt + 1, State: Pending, Wave: op.Wave, CreatedAt: now, Retries: op.Retries, Uncounted: op.Uncounted,
		},
		operationDetails: operationDetails{Notices: op.Notices.ForNextAttempt(), Outputs: op.Outputs, Reverts: op.Reverts},
	}
}

// become is the one place where an operation changes state. One that ends does
// so in the given round of the failure budget.
func (op *operationRecord) become(to State, message string, round int, now time.Time) error {
	if !operationTransitions.allow(op.State, to) {
		return errorf(ErrState, "the operation on runtime %q is %s, and cannot become %s", op.Runtime.ID, op.State, to)
	}
	if op.State == Pending && to.Ended() {
		op.Notices = op.Notices.CallOff(op.Attempt)
	}
	if to.Ended() {
		op.Notices = op.Notices.End(op.Attempt, string(to), op.Forced, now)
	}
	op.State = to
	op.Message = record.Clip(message)
	op.delay(time.Time{}, time.Time{})
	op.StalledSince = time.Time{}
	op.Stalled = 0
	op.Calling = to == InProgress
	op.Polled = false
	op.Errors = 0
	switch to {
	case InProgress:
		op.StartedAt = now
	case Pending:
		op.StartedAt = time.Time{}
		op.Window = window.Span{}
		op.Forced = false
	default:
		op.EndedAt = now
		op.Saved = nil
		op.Round = int32(round)
	}
	return nil
}
