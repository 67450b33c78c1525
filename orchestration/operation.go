package orchestration

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/window"
)

// Operation is one attempt on one runtime.
type Operation struct {
	// ID is the same on every call, also after a crash, and no other operation
	// has it. It needs no escaping in a URL or a file name.
	ID string `json:"id"`
	// Orchestration is the ID of the orchestration that it belongs to.
	Orchestration string `json:"orchestration"`
	// Kind is that orchestration's kind.
	Kind string `json:"kind,omitempty"`
	// Runtime is the runtime as it was last resolved.
	Runtime Runtime `json:"runtime"`
	// Parameters are the orchestration's, with the factory's laid over them.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Attempt is 1 for a runtime's first operation, and rises with each retry
	// or insert by a person.
	Attempt int `json:"attempt"`
	// Wave is empty if the spec has no waves.
	Wave string `json:"wave,omitempty"`
	// DryRun is the spec's.
	DryRun bool `json:"dryRun,omitempty"`

	State   State  `json:"state"`
	Message string `json:"message,omitempty"`
	// NotBefore, Immediate and Until are how it was rescheduled, as in [When]. An operation inherits
	// NotBefore from one that it supersedes. A deferral clears Immediate, unless that has an end.
	NotBefore time.Time `json:"notBefore,omitzero"`
	Immediate bool      `json:"immediate,omitempty"`
	Until     time.Time `json:"until,omitzero"`
	// Window is the one in which it started. For a pending operation or a dry run,
	// it is the next that its schedule allows. That leaves out waves, soaks, approvals
	// and a notice that has yet to be sent, so the operation may start weeks later.
	// To tell a runtime's owner when, use [Manager.Upcoming].
	Window window.Span `json:"window"`
	// Forced says that only the spec's [Deadline] let it start, or would let it start in that window.
	Forced    bool      `json:"forced,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`

	// Outputs are the [Result.Outputs] so far, also those of earlier attempts.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Reverts is the operation that this one undoes. It is nil unless the spec has [Spec.Reverts].
	Reverts *RevertedOperation `json:"reverts,omitempty"`

	// Saved is the last [Result.Saved] that was committed. Like the fields
	// below it, it is for the executor.
	Saved []byte `json:"-"`
	// Interrupted says that an earlier call never answered, so the work may be
	// partly or wholly done.
	Interrupted bool `json:"-"`
	// Deadline is when [Spec.Timeout] runs out, or zero. The context is canceled
	// then, so only work that goes on after a lost lease needs it. It has nothing
	// to do with [Spec.Deadline].
	Deadline time.Time `json:"-"`
	// TimedOut marks the last call of a polling operation that has run out of
	// time: stop the remote work. The operation fails whatever the answer.
	TimedOut bool `json:"-"`
	// Fence rises each time that the orchestration changes hands. A system that
	// remembers the highest one for this ID can refuse a former owner's call.
	Fence int64 `json:"-"`
}

// operationID is runtime.attempt.uid, so that an ID leads to its record with no
// index. The runtime is escaped as in a URL, with ~ for %, to survive any client.
func operationID(uid, runtime string, attempt int) string {
	id := make([]byte, 0, len(runtime)+len(uid)+4)
	for _, c := range []byte(runtime) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			id = append(id, c)
		} else {
			id = fmt.Appendf(id, "~%02X", c)
		}
	}
	id = strconv.AppendInt(append(id, '.'), int64(attempt), 10)
	return string(append(append(id, '.'), uid...))
}

func parseOperationID(uid, id string) (runtime string, attempt int, ok bool) {
	escaped, rest, _ := strings.Cut(id, ".")
	number, _, _ := strings.Cut(rest, ".")
	runtime, err := url.PathUnescape(strings.ReplaceAll(escaped, "~", "%"))
	attempt, _ = strconv.Atoi(number)
	ok = err == nil && attempt > 0 && record.CheckName(runtime) == nil && operationID(uid, runtime, attempt) == id
	return runtime, attempt, ok
}
