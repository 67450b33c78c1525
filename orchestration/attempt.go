package orchestration

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// attempt is an operation as it is stored. Its maps, slices and pointers are
// replaced and never changed, so a copy of it is independent.
type attempt struct {
	stamp
	Runtime Runtime `json:"runtime"`
	Number  int     `json:"attempt"`
	State   State   `json:"state"`
	Message string  `json:"message,omitempty"`
	Wave    int     `json:"wave,omitempty"`

	// Parameters and Estimate are the factory's.
	Parameters map[string]string `json:"parameters,omitempty"`
	Estimate   time.Duration     `json:"estimate,omitempty"`

	CreatedAt time.Time   `json:"createdAt"`
	StartedAt time.Time   `json:"startedAt,omitzero"`
	EndedAt   time.Time   `json:"endedAt,omitzero"`
	Window    window.Span `json:"window,omitzero"`

	// NotBefore is a person's reschedule.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// NextCall is when the executor is due again or, while pending, the end of a deferral.
	NextCall time.Time `json:"nextCall,omitzero"`
	Saved    []byte    `json:"saved,omitempty"`

	Notices *noticeLog `json:"notices,omitempty"`

	// Retries counts the retries among the runtime's attempts so far.
	Retries int32 `json:"retries,omitempty"`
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
	// Unmade holds until the factory has answered.
	Unmade bool `json:"unmade,omitempty"`
	// Unconfirmed holds a retry until the targets have been resolved again.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Missing is set when the resolver last left the runtime out.
	Missing bool `json:"missing,omitempty"`
	// Calling is committed before each call, so that a new owner can tell a crash.
	Calling bool `json:"calling,omitempty"`
	// Polled is set once the executor has said that the work is under way.
	Polled      bool `json:"polled,omitempty"`
	Interrupted bool `json:"interrupted,omitempty"`
	Abandoned   bool `json:"abandoned,omitempty"`
}

func (s *summary) decodeAttempt(r storage.Record, a *attempt) error {
	if err := decode(r, a); err != nil {
		return err
	}
	own := r.Key == operationTable.key(s.id, a.Runtime.ID) || r.Key == historyTable.key(s.id, a.Runtime.ID, ordinal(a.Number))
	if !own || !operationTransitions.know(a.State) || a.Number < 1 || a.Wave < 0 || a.Wave > len(s.header.Spec.Waves) || a.Estimate < 0 {
		return damaged(r.Key, fmt.Errorf("it describes attempt %d on runtime %q, of wave %d and in state %q",
			a.Number, a.Runtime.ID, a.Wave, a.State))
	}
	return nil
}

func (a *attempt) share() share {
	return share{state: a.State, retries: a.Retries, notices: int32(len(a.outbox()))}
}

// next returns the attempt that follows an ended one. It inherits the notices
// that are still to be delivered, so that they stay in order.
func (a *attempt) next(now time.Time) attempt {
	next := attempt{
		Runtime: a.Runtime, Number: a.Number + 1, State: Pending, Wave: a.Wave,
		CreatedAt: now, Retries: a.Retries, Uncounted: a.Uncounted,
	}
	if outbox := a.outbox(); len(outbox) > 0 {
		next.Notices = &noticeLog{Outbox: outbox}
	}
	return next
}

// become is the one place where an operation changes state.
func (s *summary) become(a *attempt, to State, message string, now time.Time) error {
	if !operationTransitions.allow(a.State, to) {
		return errorf(ErrState, "the operation on runtime %q is %s, and cannot become %s", a.Runtime.ID, a.State, to)
	}
	if to.Ended() && a.State == Pending {
		a.callOff()
	}
	a.State, a.Message = to, clip(message)
	a.NextCall, a.Calling, a.Polled, a.Errors = time.Time{}, false, false, 0
	switch to {
	case InProgress:
		a.StartedAt, a.Calling = now, true
	case Pending:
		a.StartedAt, a.Window = time.Time{}, window.Span{}
	default:
		a.EndedAt, a.Saved, a.Round = now, nil, int32(s.header.Checkpoint.Round)
	}
	return nil
}

const canceledMessage = "the orchestration was canceled"

func (s *summary) operationID(a *attempt) string {
	return operationID(s.header.UID, a.Runtime.ID, a.Number)
}

// operation is an attempt as users see it. They may change what they are given.
func (s *summary) operation(a *attempt) Operation {
	spec := &s.header.Spec
	op := Operation{
		ID: s.operationID(a), Orchestration: s.id, Kind: spec.Kind, Runtime: cloneRuntime(a.Runtime),
		Parameters: overlay(s.parameters(), a.Parameters), Attempt: a.Number,
		Wave: spec.waveName(a.Wave), DryRun: spec.DryRun,
		State: s.seen(a.State), Message: a.Message, Window: a.Window,
		CreatedAt: a.CreatedAt, StartedAt: a.StartedAt, EndedAt: a.EndedAt,
		Saved: bytes.Clone(a.Saved), Interrupted: a.Interrupted,
	}
	if op.State != a.State {
		op.Message, op.EndedAt = canceledMessage, s.header.UpdatedAt
	}
	return op
}

func cloneRuntime(r Runtime) Runtime {
	r.Labels, r.Windows, r.Freezes = maps.Clone(r.Labels), slices.Clone(r.Windows), slices.Clone(r.Freezes)
	return r
}

func sameRuntime(a, b Runtime) bool {
	return a.ID == b.ID && maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Windows, b.Windows) && slices.Equal(a.Freezes, b.Freezes)
}

// overlay returns a new map, in which top wins.
func overlay(base, top map[string]string) map[string]string {
	if len(base) == 0 {
		return maps.Clone(top)
	}
	merged := maps.Clone(base)
	maps.Copy(merged, top)
	return merged
}
