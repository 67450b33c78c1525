package update

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drydock/drydock/storage"
)

// Set records the spec that the workload should have, for [Updater.Step] to work
// towards. It does nothing if that is the spec last asked for, even if its update
// has failed, so a controller may call it on every pass. Midway through an
// update, the spec becomes the next revision and the snapshot is kept.
func (u *Updater[S]) Set(ctx context.Context, spec S) error {
	revision, err := u.revise(spec)
	if err != nil {
		return err
	}
	return u.request(ctx, func(m *machine[S]) error {
		if err := m.set(ctx, revision); err != nil {
			return err
		}
		if m.Next != 0 {
			m.Intent.Operation = ""
		}
		return nil
	})
}

// SetFrom is [Updater.Set] for a workload that is to start from the snapshot at
// the location, which discards any state that it has. Unlike Set, every call
// asks for a new run, even for the same spec.
func (u *Updater[S]) SetFrom(ctx context.Context, spec S, location string) error {
	revision, err := u.revise(spec)
	if err != nil {
		return err
	}
	rewind, err := u.snapshotAt(location)
	if err != nil {
		return err
	}
	return u.request(ctx, func(m *machine[S]) error {
		if err := m.adoptBaseline(ctx); err != nil {
			return err
		}
		m.propose(revision, rewind)
		return nil
	})
}

// snapshotAt stands for the snapshot that a person has named.
func (u *Updater[S]) snapshotAt(location string) (Snapshot, error) {
	const maxSize = 4 << 10
	switch {
	case strings.TrimSpace(location) == "":
		return Snapshot{}, fmt.Errorf("update: %q: the snapshot's location is empty", u.config.Name)
	case len(location) > maxSize:
		return Snapshot{}, fmt.Errorf("update: %q: the snapshot's location has %d bytes, and the limit is 4 KiB", u.config.Name, len(location))
	case !utf8.ValidString(location) || strings.ContainsFunc(location, unicode.IsControl):
		return Snapshot{}, fmt.Errorf("update: %q: the snapshot's location %q is not UTF-8 without control characters", u.config.Name, location)
	}
	return externalSnapshot(location), nil
}

// RollbackOptions say how to go back to a revision. With neither field set, the
// present state is carried over.
type RollbackOptions struct {
	// Snapshot also goes back to the last snapshot taken of that revision, which
	// discards the state since.
	Snapshot bool
	// Location does the same with the snapshot that it names.
	Location string
}

// Rollback makes a revision from the history the next one, under a new number.
// After a failed update, go back to [Status.Current]; with none pending, that
// restarts the workload.
//
// A running workload still takes a snapshot first. If it cannot, a rollback to an
// old snapshot goes on without a new one, and any other fails.
func (u *Updater[S]) Rollback(ctx context.Context, number int, options RollbackOptions) error {
	return u.request(ctx, func(m *machine[S]) error {
		target := m.revision(number)
		if target == nil {
			return fmt.Errorf("update: the history of %q has no revision %d", u.config.Name, number)
		}
		rewind, err := u.rewindFor(*target, options)
		if err != nil {
			return err
		}
		restart := m.Next == 0 && number == m.Current
		m.propose(*target, rewind)
		if restart {
			m.Intent.Update.ScaleOnly = false
		}
		return nil
	})
}

// rewindFor returns the snapshot that a rollback asks for, or the zero value.
func (u *Updater[S]) rewindFor(target Revision, options RollbackOptions) (Snapshot, error) {
	switch {
	case options.Snapshot && options.Location != "":
		return Snapshot{}, fmt.Errorf("update: %q: a rollback takes Snapshot or Location, not both", u.config.Name)
	case options.Location != "":
		return u.snapshotAt(options.Location)
	case !options.Snapshot:
		return Snapshot{}, nil
	case !target.Snapshot.exists():
		return Snapshot{}, fmt.Errorf("update: revision %d of %q has no snapshot", target.Number, u.config.Name)
	}
	return target.Snapshot, nil
}

// Retry takes a failed update up again. If its run was submitted, the spec gets
// a new number and so a new run. It does nothing unless an update has failed.
func (u *Updater[S]) Retry(ctx context.Context) error {
	return u.request(ctx, func(m *machine[S]) error {
		m.retry()
		return nil
	})
}

// RequestSnapshot asks [Updater.Step] for a snapshot. Asking again while that is
// under way does nothing, and asking during a cancel is [ErrBusy].
func (u *Updater[S]) RequestSnapshot(ctx context.Context) error {
	if u.config.NoSnapshots {
		return fmt.Errorf("update: snapshots of %q are turned off", u.config.Name)
	}
	return u.requestControl(ctx, ReasonUser)
}

// Cancel asks [Updater.Step] to take a last snapshot and stop the workload,
// which fails any update on its way. Asking again while that is under way does
// nothing, and asking during a requested snapshot is [ErrBusy].
func (u *Updater[S]) Cancel(ctx context.Context) error { return u.requestControl(ctx, ReasonCancel) }

// CancelWithoutSnapshot is [Updater.Cancel] for a workload that cannot take a
// snapshot. What it has done since its last one is lost. It replaces any other
// control, and gives up a snapshot that is being taken.
func (u *Updater[S]) CancelWithoutSnapshot(ctx context.Context) error {
	return u.request(ctx, func(m *machine[S]) error {
		if m.Control.active() && m.Control.WithoutSnapshot {
			return nil
		}
		if m.Snapshot.active() {
			m.abandonSnapshot("the workload is being canceled without one")
		}
		m.Control = Control{Reason: ReasonCancel, State: ControlRequested, WithoutSnapshot: true}
		m.Intent.Control = halting{}
		return nil
	})
}

func (u *Updater[S]) requestControl(ctx context.Context, reason Reason) error {
	return u.request(ctx, func(m *machine[S]) error {
		switch {
		case !m.Control.active():
			m.Control, m.Intent.Control = Control{Reason: reason, State: ControlRequested}, halting{}
		case m.Control.Reason != reason:
			return fmt.Errorf("update: %q: %w: a %s", u.config.Name, ErrBusy, m.Control.Reason.control())
		}
		return nil
	})
}

// request edits the status, and starts over if a step saved it meanwhile.
func (u *Updater[S]) request(ctx context.Context, edit func(*machine[S]) error) error {
	const tries = 10
	for try := 1; ; try++ {
		m, err := u.load(ctx)
		if err != nil {
			return err
		}
		if err := edit(m); err != nil {
			return err
		}
		if err := m.conclude(ctx); try == tries || !errors.Is(err, storage.ErrConflict) {
			return err
		}
	}
}

// revise turns a spec into a revision that has no number yet.
func (u *Updater[S]) revise(spec S) (Revision, error) {
	text, err := canonicalize(spec, u.marks.ignore)
	if err != nil {
		return Revision{}, err
	}
	return Revision{Spec: text, Recreate: u.config.Recreate != nil && u.config.Recreate(spec)}, nil
}

func (m *machine[S]) set(ctx context.Context, r Revision) error {
	if err := m.adoptBaseline(ctx); err != nil {
		return err
	}
	if !m.wants(r) {
		m.propose(r, Snapshot{})
	}
	return nil
}

func (m *machine[S]) adoptBaseline(ctx context.Context) error {
	if len(m.History) > 0 || m.config.Baseline == nil {
		return nil
	}
	spec, err := m.config.Baseline(ctx)
	if err != nil {
		return m.wrap("reading the baseline", err)
	}
	baseline, err := m.revise(spec)
	if err != nil {
		return Permanent(m.wrap("reading the baseline", err))
	}
	m.Current = m.record(baseline)
	m.revision(m.Current).Snapshot = m.LastSnapshot
	return nil
}

// wants reports whether r has the spec that was last asked for.
func (m *machine[S]) wants(r Revision) bool {
	wanted := m.wanted()
	return wanted != nil && (wanted.Spec == r.Spec || len(m.marks.diff(wanted.Spec, r.Spec)) == 0)
}

// propose makes r the next revision. What an update that it replaces has found
// out and done still holds, and is carried over.
func (m *machine[S]) propose(r Revision, rewind Snapshot) {
	old := m.Intent.Update
	p := progress{Touched: old.Touched, Blank: old.Blank, OldRun: old.OldRun, Halting: old.Halting, Rewind: rewind}
	p.Halting.Failures = 0
	switch {
	case old.Rewound:
		// The rewind may be half done, so there is no other state to go on from.
		if !rewind.exists() {
			p.Rewind, p.Rewound = old.Rewind, true
		}
	case old.Phase == applying && !old.Rewind.exists():
		// The run is known to have stopped, which half-replaced parts may no longer tell.
		p.Phase, p.Source = applying, old.Source
	}
	interrupted := old.Halting.Stopping || old.Touched && !old.ScaleOnly
	if current := m.revision(m.Current); current != nil && !interrupted && !p.Rewind.exists() {
		p.ScaleOnly = onlyScale(m.marks.diff(current.Spec, r.Spec))
	}
	m.Next = m.record(r)
	m.Intent.Update, m.Intent.Operation, m.Failure, m.Message = p, "", "", ""
}

func (m *machine[S]) retry() {
	if m.Next == 0 || m.Failure == "" {
		return
	}
	if next := m.revision(m.Next); next.Run != "" {
		m.propose(*next, Snapshot{})
	}
	p := &m.Intent.Update
	if p.Phase == securing || p.Phase == scaling {
		// Decide afresh: the run may have stopped, and then cannot be scaled.
		p.enter(securing)
	}
	p.Halting.Failures = 0
	p.Validated = false
	m.Intent.Operation, m.Failure = "", ""
}
