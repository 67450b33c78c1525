package orchestration

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/window"
)

// Notifier tells runtimes' owners of maintenance that is planned, moved or
// called off. Notices arrive at least once, and in order for each runtime.
// After an error the whole batch comes again, unless it is a [*RejectedError].
type Notifier interface {
	Notify(ctx context.Context, notices []Notice) error
}

// NotifierFunc makes a function a [Notifier].
type NotifierFunc func(ctx context.Context, notices []Notice) error

// Notify calls f.
func (f NotifierFunc) Notify(ctx context.Context, notices []Notice) error { return f(ctx, notices) }

// Notice is one message for the owner of a runtime.
type Notice struct {
	// ID is the same when the notice is delivered again.
	ID            string            `json:"id"`
	Type          NoticeType        `json:"type"`
	Orchestration string            `json:"orchestration"`
	Operation     string            `json:"operation"`
	Kind          string            `json:"kind,omitempty"`
	Parameters    map[string]string `json:"parameters,omitempty"`
	Runtime       Runtime           `json:"runtime"`
	// NotBefore is a promise: the operation does not start earlier, unless
	// another notice says so first. Notices of other types than
	// scheduled and rescheduled repeat the last promise, with its window.
	NotBefore time.Time `json:"notBefore"`
	// Window is the first that the operation could use, or nil if it has none.
	Window *window.Span `json:"window"`
	// Forced says that only the deadline lets it start at NotBefore, or has let it start.
	Forced bool `json:"forced,omitempty"`
	// Deadline is when the orchestration begins to force operations, or zero.
	Deadline time.Time `json:"deadline,omitzero"`
	// Expected is the start that the forecast expects, as information only. It
	// is zero without an estimate.
	Expected time.Time `json:"expected,omitzero"`
	// Time is when the operation started or ended, in a notice of that. State is the one in which it ended.
	Time  time.Time `json:"time,omitzero"`
	State State     `json:"state,omitempty"`
}

// NoticeType says what a [Notice] announces.
type NoticeType string

// The types of notice that say when an operation may start, or that it will not.
const (
	NoticeScheduled   NoticeType = "scheduled"
	NoticeRescheduled NoticeType = "rescheduled"
	NoticeCanceled    NoticeType = "canceled"
)

// The types of notice that [Spec.Remind] and [Spec.NotifyProgress] ask for. They
// hold no operation back, and one that the notifier rejects is dropped.
const (
	NoticeReminder NoticeType = "reminder"
	NoticeStarted  NoticeType = "started"
	NoticeEnded    NoticeType = "ended"
)

// RejectedError is how a [Notifier] says that it delivered all but some
// notices. Those are tried again, and hold up only their own runtimes. If an
// operation is called off while its first notice is rejected, its notices are dropped.
type RejectedError struct {
	// Reasons has the rejected notices, by ID.
	Reasons map[string]string
}

// Error counts the notices, and gives the reason for one of them.
func (e *RejectedError) Error() string {
	text := plural(len(e.Reasons), "notice") + " rejected"
	if ids := sortedKeys(e.Reasons); len(ids) > 0 {
		text += fmt.Sprintf(" (%s: %s)", ids[0], e.Reasons[ids[0]])
	}
	return text
}
