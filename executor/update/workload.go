package update

import (
	"context"
	"time"
)

// Workload is the thing that is updated. A run is one life of it, from a start
// to a stop. Its parts, such as servers or a schema, are what runs run on.
//
// No method should wait for its work to end, and each must be safe to repeat:
// after an error or a crash it is called again with the same IDs.
type Workload[S any] interface {
	// Observe says how the workload stands. It must show a run from the moment
	// that Restore has accepted it, so do not read the run from a lagging cache.
	Observe(ctx context.Context) (Observation, error)

	// TriggerSnapshot begins the snapshot, unless one with its ID was begun
	// before. It may return a handle, which PollSnapshot then finds in it.
	TriggerSnapshot(ctx context.Context, snapshot Snapshot) (handle string, err error)

	// PollSnapshot asks after a snapshot. An error means that the question went
	// unanswered. After a crash it may be asked, with no handle, about one that was
	// never triggered: that is a failure in the result.
	PollSnapshot(ctx context.Context, snapshot Snapshot) (SnapshotResult, error)

	// Stop asks the run to stop. It is called until the run is observed stopped.
	Stop(ctx context.Context, run string) error

	// Apply brings the parts to the revision, and marks each with its name. It is
	// called until it reports that the workload is ready for a new run or, for a
	// change of scale, that the change is made.
	Apply(ctx context.Context, change Change[S]) (ready bool, err error)

	// Restore submits the new run, unless it was submitted before. It returns the
	// run's ID if the workload assigns its own, which must be new, and else "".
	Restore(ctx context.Context, run Run[S]) (id string, err error)
}

// Validator is a [Workload] that can refuse a revision while the old one still
// runs. It is asked before an update touches anything, and in a dry run.
type Validator[S any] interface {
	// Validate changes nothing. An error marked [Permanent] fails the update, and
	// after any other it is asked again.
	Validate(ctx context.Context, change Change[S]) error
}

// Observation is how a workload stands.
type Observation struct {
	// Run is the ID of the latest run, running or not.
	Run string
	// State is that run's. Anything but a known state, "" too, means [Unknown].
	State RunState
	// EndedAt is when a stopped run ended. If it is given, a snapshot's age is
	// judged at that moment, so one that was fresh then stays usable.
	EndedAt time.Time
	// Parts gives the revision name that each existing part carries.
	Parts map[string]string

	// RunningSince is when a running run last came up. If it is given, a restart
	// between two observations counts against [Config.MinUptime] too.
	RunningSince time.Time
	// Snapshot is the newest of that run's snapshots that still exists, whoever
	// took it, or the zero value. It is not the one that the run started from.
	// An update goes on from it if the run has stopped with no newer one on record.
	Snapshot ObservedSnapshot
	// Message says what is wrong with a run that is not up, such as its last
	// exception. It goes into the failure of an update.
	Message string
}

// ObservedSnapshot is a snapshot that the workload knows of.
type ObservedSnapshot struct {
	Location string
	// TakenAt is when it was begun. One of unknown age is not fresh.
	TakenAt time.Time
	// Final is as in [SnapshotResult].
	Final bool
}

// SnapshotResult is how far a snapshot has come. The zero value means that it is
// still being taken.
type SnapshotResult struct {
	// Location says where the finished snapshot is.
	Location string
	// Failure says why it failed.
	Failure string
	// Final says that the run stops with the finished snapshot, which therefore has
	// all of its state, however long it took.
	Final bool
}

// Change is a revision to apply.
type Change[S any] struct {
	// Revision is the name that the parts must carry.
	Revision string
	// Spec lacks the fields that are ignored.
	Spec S
	// Recreate asks that parts with another revision's name be replaced, not
	// changed in place.
	Recreate bool
	// ScaleOnly means that the run goes on, and nothing may be restarted.
	ScaleOnly bool
}

// Run is a run to submit.
type Run[S any] struct {
	// ID is 32 hex digits, the same after a crash and new for each update.
	ID string
	// Revision and Spec are those that were applied.
	Revision string
	Spec     S
	// Snapshot is the location of the state to start from. It is empty for a new
	// workload, and when snapshots are turned off.
	Snapshot string
	// Rewind means that a request asked for this snapshot. Otherwise it is the
	// latest state, and a workload whose data outlives a stop need read it only
	// to undo an earlier Restore that got halfway.
	Rewind bool
}

// RunState is the state of a run, onto which a workload maps its own.
type RunState string

// The states of a run. Succeeded, Canceled, Failed and Absent count as stopped.
const (
	// Deploying means that the run has not stopped, and cannot take a snapshot:
	// it is starting, restarting or shutting down.
	Deploying RunState = "Deploying"
	Running   RunState = "Running"
	Succeeded RunState = "Succeeded"
	Canceled  RunState = "Canceled"
	Failed    RunState = "Failed"
	// Absent means that there is certainly no run.
	Absent RunState = "Absent"
	// Unknown never counts as stopped.
	Unknown RunState = "Unknown"
)

func (s RunState) stopped() bool {
	return s == Succeeded || s == Canceled || s == Failed || s == Absent
}
