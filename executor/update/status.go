package update

import (
	"fmt"
	"slices"
	"time"
)

// Status is all that is remembered of a workload. It is a plain value that
// encodes as JSON, and its zero value is a workload never seen before.
type Status struct {
	// Format is the lowest version of this encoding that reads the status rightly.
	// One that is too new for this release is refused untouched. It is 1, except
	// while the first release would harm the workload by ignoring something. It is
	// 2 while an update has a MinUptime or has yet to be validated, during a cancel
	// without a snapshot, and while the workload is stopped on a final snapshot
	// that took longer than MaxSnapshotAge.
	Format int   `json:"format,omitempty"`
	State  State `json:"state,omitempty"`
	// Message says what is being waited for, or gives the workload's last error.
	Message string `json:"message,omitempty"`
	// Failure says why the update failed. State then tells how far it had come.
	Failure string `json:"failure,omitempty"`

	// Current is the number of the revision that last converged, and Next that of
	// the one on its way. Zero means none.
	Current int `json:"current,omitempty"`
	Next    int `json:"next,omitempty"`
	// History has the last ten revisions, oldest first, Current and Next among them.
	History []Revision `json:"history,omitempty"`

	// Snapshot is the latest attempt, and LastSnapshot the one that holds the
	// workload's latest state. Each is the zero value if there is none.
	Snapshot     Snapshot `json:"snapshot,omitzero"`
	LastSnapshot Snapshot `json:"lastSnapshot,omitzero"`
	// Control is the latest that a user asked for, or the zero value.
	Control Control `json:"control,omitzero"`

	// Intent is the updater's note of what it is about to do. Keep it as it is.
	Intent intent `json:"intent,omitzero"`
}

// DeepCopyInto copies the status, as Kubernetes' generated code expects of a
// field of a custom resource.
func (s *Status) DeepCopyInto(out *Status) {
	*out = *s
	out.History = slices.Clone(s.History)
}

// State is how far an update has come.
type State string

// The states of an update.
const (
	// NoUpdate means that there has been none.
	NoUpdate State = "NoUpdate"
	// Preparing means that a snapshot is needed first.
	Preparing State = "Preparing"
	// InProgress means that the workload is being stopped, changed or started.
	InProgress State = "InProgress"
	// Finished means that the workload converged on the current revision.
	Finished State = "Finished"
)

// Revision is one spec in a workload's history.
type Revision struct {
	// Number rises with each update, also with one back to an earlier spec.
	Number int `json:"number"`
	// Name is a digest of Spec: 32 hex digits, which fit a Kubernetes label.
	Name string `json:"name"`
	// Spec is canonical JSON, without the fields that are ignored.
	Spec string `json:"spec"`
	// Recreate is what [Config.Recreate] said of the spec.
	Recreate bool `json:"recreate,omitempty"`
	// Run is the ID of its run, from just before that is submitted.
	Run string `json:"run,omitempty"`
	// Snapshot is the last that was taken of it, or the zero value.
	Snapshot Snapshot `json:"snapshot,omitzero"`
}

// Snapshot is one attempt to save a run's state.
type Snapshot struct {
	// ID is 32 hex digits, the same after a crash and new for each attempt.
	ID     string        `json:"id"`
	Reason Reason        `json:"reason"`
	State  SnapshotState `json:"state"`
	// Run is the ID of the run that it belongs to.
	Run         string    `json:"run,omitempty"`
	RequestedAt time.Time `json:"requestedAt"`
	// Handle is what [Workload.TriggerSnapshot] returned.
	Handle string `json:"handle,omitempty"`
	// Location says where it is, once it has succeeded.
	Location string `json:"location,omitempty"`
	// FinalAt is set if the run stopped with this snapshot. It had all of the run's
	// state at that time, so its age counts from then.
	FinalAt time.Time `json:"finalAt,omitzero"`
	// Message says why it failed.
	Message string `json:"message,omitempty"`
}

func (s Snapshot) final() bool  { return !s.FinalAt.IsZero() }
func (s Snapshot) exists() bool { return s.ID != "" }
func (s Snapshot) active() bool {
	return s.State == SnapshotRequested || s.State == SnapshotInProgress
}

// Reason is what a snapshot is for.
type Reason string

// The reasons for a snapshot.
const (
	ReasonUpdate Reason = "update"
	ReasonCancel Reason = "cancel"
	ReasonUser   Reason = "user"
	// ReasonExternal marks a snapshot that the updater did not see being taken: a
	// request named it, or the workload reported it.
	ReasonExternal Reason = "external"
)

// SnapshotState is how far a snapshot has come.
type SnapshotState string

// The states of a snapshot.
const (
	SnapshotRequested     SnapshotState = "Requested"
	SnapshotInProgress    SnapshotState = "InProgress"
	SnapshotSucceeded     SnapshotState = "Succeeded"
	SnapshotTriggerFailed SnapshotState = "TriggerFailed"
	SnapshotFailed        SnapshotState = "Failed"
)

// Control is a user's request for a snapshot or a cancel.
type Control struct {
	// Reason is [ReasonUser] for a snapshot and [ReasonCancel] for a cancel.
	Reason Reason       `json:"reason"`
	State  ControlState `json:"state"`
	// WithoutSnapshot marks a cancel that takes no last snapshot.
	WithoutSnapshot bool `json:"withoutSnapshot,omitempty"`
	// Message says why its last try failed.
	Message string `json:"message,omitempty"`
}

func (c Control) active() bool { return c.State == ControlRequested || c.State == ControlInProgress }

// ControlState is how far a control has come.
type ControlState string

// The states of a control.
const (
	ControlRequested  ControlState = "Requested"
	ControlInProgress ControlState = "InProgress"
	ControlSucceeded  ControlState = "Succeeded"
	ControlFailed     ControlState = "Failed"
)

// intent is what a step needs to go on where another process left off.
type intent struct {
	Update  progress `json:"update,omitzero"`
	Control halting  `json:"control,omitzero"`
	// Snapshots counts the attempts ever made, to give each its ID.
	Snapshots int `json:"snapshots,omitempty"`
	// Final says that nothing has run since LastSnapshot, so it does not age.
	Final bool `json:"final,omitempty"`
	// Canceled says that a cancel stopped the workload, and nothing has run since.
	Canceled bool `json:"canceled,omitempty"`
	// Operation is the ID of the manager's operation that asked for the update.
	Operation string `json:"operation,omitempty"`
}

// phase is the action that an update takes next.
type phase string

const (
	securing   phase = "" // take a snapshot and stop the run
	scaling    phase = "scale"
	applying   phase = "apply"
	submitting phase = "submit"
	converging phase = "converge"
)

// progress is how the update to Next stands.
type progress struct {
	Phase   phase   `json:"phase,omitempty"`
	Halting halting `json:"halting,omitzero"`
	// ScaleOnly says that the run can go on.
	ScaleOnly bool `json:"scaleOnly,omitempty"`
	// Validated says that the workload's [Validator] has accepted the revision.
	Validated bool `json:"validated,omitempty"`
	// Touched says that the workload may have been stopped or changed, by this
	// update or by one that it replaced.
	Touched bool `json:"touched,omitempty"`
	// Blank says that the workload has never run, and has no state to lose.
	Blank bool `json:"blank,omitempty"`
	// Source is the snapshot of the run that was stopped.
	Source Snapshot `json:"source,omitzero"`
	// Rewind is the snapshot that a request asked for, and Rewound says that a
	// run may have been submitted with it.
	Rewind  Snapshot `json:"rewind,omitzero"`
	Rewound bool     `json:"rewound,omitempty"`
	// OldRun is the run that was observed just before the new one was submitted.
	OldRun string `json:"oldRun,omitempty"`
	// WaitingSince is when this phase began to wait for a run, and UpSince when the
	// run was first seen running after its last break. They are kept only if
	// StartTimeout or MinUptime needs them.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	UpSince      time.Time `json:"upSince,omitzero"`
}

// enter moves on to a phase, which does its own waiting.
func (p *progress) enter(next phase) {
	p.Phase = next
	p.WaitingSince, p.UpSince = time.Time{}, time.Time{}
}

// halting is how an update or a control stands in taking a snapshot of a run and
// stopping it.
type halting struct {
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retryAt,omitzero"`
	Snapshot Snapshot  `json:"snapshot,omitzero"`
	// Stopping says that Stop may be called, and Accepted that it has returned.
	Stopping bool `json:"stopping,omitempty"`
	Accepted bool `json:"accepted,omitempty"`
}

// check refuses a status that it would be unsafe to act on.
func (s *Status) check() error {
	if s.Format > newestFormat {
		return fmt.Errorf("it has format %d, and this version reads up to %d", s.Format, newestFormat)
	}
	for i, r := range s.History {
		if r.Name != digest(r.Spec) || r.Number < 1 || i > 0 && r.Number <= s.History[i-1].Number {
			return fmt.Errorf("history[%d] is damaged", i)
		}
	}
	for _, number := range []int{s.Current, s.Next} {
		if number != 0 && s.revision(number) == nil {
			return fmt.Errorf("its history lacks revision %d", number)
		}
	}
	switch p := s.Intent.Update.Phase; {
	case !slices.Contains([]phase{securing, scaling, applying, submitting, converging}, p):
		return fmt.Errorf("intent.update.phase is %q, which is not a phase", p)
	case s.Intent.Update.ScaleOnly && s.Current == 0:
		return fmt.Errorf("it scales to revision %d, and has no current one", s.Next)
	case s.Control.active() && s.Control.Reason != ReasonUser && s.Control.Reason != ReasonCancel:
		return fmt.Errorf("control.reason is %q, which is not a control", s.Control.Reason)
	}
	return nil
}

func (s *Status) equal(t *Status) bool {
	return s.State == t.State && s.Message == t.Message && s.Failure == t.Failure &&
		s.Current == t.Current && s.Next == t.Next && slices.Equal(s.History, t.History) &&
		s.Snapshot == t.Snapshot && s.LastSnapshot == t.LastSnapshot && s.Control == t.Control && s.Intent == t.Intent
}
