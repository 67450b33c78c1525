package orchestration

import "slices"

// State is where an orchestration or an operation stands.
type State string

// The states. Only an orchestration is Paused, Retrying or Canceling, and only
// an operation is Skipped.
const (
	Pending    State = "pending"
	InProgress State = "in progress"
	Paused     State = "paused"
	Retrying   State = "retrying"
	Canceling  State = "canceling"
	Canceled   State = "canceled"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Skipped    State = "skipped"
)

// Ended reports whether the state is Succeeded, Failed, Canceled or Skipped.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Canceled || s == Skipped }

// wasCanceled reports whether an orchestration in this state is canceled, or on its way there.
func (s State) wasCanceled() bool { return s == Canceling || s == Canceled }

// closed reports whether an orchestration in this state will start nothing more.
func (s State) closed() bool { return s.Ended() || s.wasCanceled() }

// transitions lists, for every state, those that may follow it.
type transitions map[State][]State

var orchestrationTransitions = transitions{
	Pending:    {InProgress, Paused, Canceling, Succeeded, Failed},
	InProgress: {Paused, Canceling, Succeeded, Failed},
	Paused:     {Pending, InProgress, Canceling},
	Retrying:   {InProgress, Paused, Canceling, Succeeded, Failed},
	Canceling:  {Canceled},
	Failed:     {Retrying},
	Succeeded:  nil,
	Canceled:   nil,
}

var operationTransitions = transitions{
	Pending:    {InProgress, Failed, Skipped, Canceled},
	InProgress: {Pending, Succeeded, Failed, Skipped},
	Succeeded:  nil,
	Failed:     nil,
	Skipped:    nil,
	Canceled:   nil,
}

func (t transitions) allow(from, to State) bool { return slices.Contains(t[from], to) }

func (t transitions) know(s State) bool {
	_, ok := t[s]
	return ok
}
