package update

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// maxMoves ends a step on a workload whose state flips at every look.
const maxMoves = 64

// Step does all that can be done now, for a control first and then for the
// update, and returns how soon to call it again. Zero with no error means that
// it has nothing left to do.
//
// An error that matches [ErrFailed] comes back on every call until a request
// replaces the failed update. After any other error, call Step again.
func (u *Updater[S]) Step(ctx context.Context) (time.Duration, error) {
	m, err := u.load(ctx)
	if err != nil {
		return 0, err
	}
	return m.step(ctx)
}

// machine is one call's working copy of a status.
//
// It works in moves, and saves after each. A move calls a method that changes
// the workload only for an intent that it found saved, and never for one that it
// has just formed. That is all that makes a crash safe.
type machine[S any] struct {
	*Updater[S]
	Status
	saved   Status
	version string
	// wrote says that this call has saved the status.
	wrote bool

	// operation is the manager's operation for which this call is made, if any.
	operation string
	// mayNotBegin forbids a snapshot for an update that has touched nothing.
	mayNotBegin bool

	seen Observation
	// askedToStop and ready remember this call's Stop and Apply.
	askedToStop, ready bool
	// after is set by a move that has to wait.
	after time.Duration
}

func (u *Updater[S]) load(ctx context.Context) (*machine[S], error) {
	m := &machine[S]{Updater: u}
	var err error
	if m.saved, m.version, err = u.config.Keeper.Load(ctx, u.config.Name); err != nil {
		return nil, u.wrap("loading the status", err)
	}
	if err := m.saved.check(); err != nil {
		return nil, Permanent(u.wrap("loading the status", err))
	}
	if m.saved.State == "" {
		m.saved.State = NoUpdate
	}
	m.saved.DeepCopyInto(&m.Status)
	return m, nil
}

func (m *machine[S]) save(ctx context.Context) error {
	if p := m.Intent.Update; m.Next != 0 {
		m.State = InProgress
		if p.Phase == securing && !p.Halting.Stopping && !p.ScaleOnly && !m.config.NoSnapshots {
			m.State = Preparing
		}
	}
	m.Message, m.Failure = cut(m.Message, maxMessageLength), cut(m.Failure, maxMessageLength)
	if m.equal(&m.saved) {
		return nil
	}
	m.Format = m.format()
	var status Status
	m.DeepCopyInto(&status)
	version, err := m.config.Keeper.Save(ctx, m.config.Name, status, m.version)
	if err != nil {
		return m.wrap("saving the status", err)
	}
	if m.config.Events != nil {
		for _, event := range eventsBetween(&m.saved, &status) {
			m.config.Events(ctx, event)
		}
	}
	m.saved, m.version, m.wrote = status, version, true
	return nil
}

// conclude saves the status before a call reports success. If the call has found
// its work done and written nothing, it makes sure that what it read is durable.
func (m *machine[S]) conclude(ctx context.Context) error {
	if err := m.save(ctx); err != nil {
		return err
	}
	if keeper, ok := m.config.Keeper.(storeKeeper); ok && !m.wrote {
		if err := keeper.confirm(ctx, m.config.Name, m.version); err != nil {
			return m.wrap("confirming the status", err)
		}
	}
	return nil
}

func (m *machine[S]) step(ctx context.Context) (time.Duration, error) {
	for range maxMoves {
		move := m.nextMove()
		if move == nil {
			if m.Failure != "" {
				return 0, fmt.Errorf("update: %q, revision %d: %w: %s", m.config.Name, m.Next, ErrFailed, m.Failure)
			}
			return 0, m.conclude(ctx)
		}
		if err := m.perform(ctx, move); err != nil {
			return 0, err
		}
		if m.after > 0 {
			return m.after, nil
		}
	}
	return m.config.PollInterval, nil
}

func (m *machine[S]) nextMove() func(context.Context) error {
	switch {
	case m.Snapshot.State == SnapshotRequested:
		return m.triggerSnapshot
	case m.Snapshot.State == SnapshotInProgress:
		return m.pollSnapshot
	case m.Control.active():
		return m.control
	case m.Next == 0 || m.Failure != "":
		return nil
	case m.Intent.Operation != "" && m.Intent.Operation != m.operation && !m.begun():
		// Only the manager knows whether the window is open.
		return nil
	}
	return map[phase]func(context.Context) error{
		securing: m.secure, scaling: m.scale, applying: m.apply, submitting: m.submit, converging: m.converge,
	}[m.Intent.Update.Phase]
}

func (m *machine[S]) perform(ctx context.Context, move func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.Message = ""
	err := m.observe(ctx)
	if err == nil {
		err = move(ctx)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("update: %q: %w", m.config.Name, err)
	case err != nil:
		m.Message = err.Error()
		return errors.Join(fmt.Errorf("update: %q: %w", m.config.Name, err), m.save(ctx))
	case m.after == 0 && m.onlyMessageChanged():
		// The next move will most likely wait for the same thing. Saving in between
		// would wake a controller that watches the status, for ever.
		m.Message = m.saved.Message
	}
	return m.save(ctx)
}

func (m *machine[S]) onlyMessageChanged() bool {
	status := m.Status
	status.Message = m.saved.Message
	return status.equal(&m.saved)
}

func (m *machine[S]) observe(ctx context.Context) error {
	seen, err := m.config.Workload.Observe(ctx)
	if err != nil {
		return fmt.Errorf("observing the workload: %w", err)
	}
	if !seen.State.stopped() && seen.State != Running && seen.State != Deploying {
		seen.State = Unknown
	}
	m.seen = seen
	if seen.State != Running {
		m.Intent.Update.UpSince = time.Time{}
	}
	if seen.State == Running || seen.Run != m.LastSnapshot.Run && m.seesNewerSnapshot() {
		m.noteNewState()
	}
	return nil
}

// noteNewState records that the observed run has been at work, so that the
// workload has state which the last snapshot lacks.
func (m *machine[S]) noteNewState() {
	p := &m.Intent.Update
	m.Intent.Final, p.Blank = false, false
	if m.seen.State == Running {
		m.Intent.Canceled = false
	}
	if p.Rewound && m.seen.State != Absent && m.seen.Run != p.OldRun {
		p.Rewind, p.Rewound = Snapshot{}, false
	}
}

// begun reports whether the update may have stopped or changed the workload.
func (m *machine[S]) begun() bool { return m.Intent.Update.Touched || m.Intent.Update.Halting.Stopping }

// wait ends the step until the next poll.
func (m *machine[S]) wait(format string, args ...any) {
	m.Message, m.after = fmt.Sprintf(format, args...), m.config.PollInterval
}

// failIfPermanent passes on an error that repeating the call might mend.
func (m *machine[S]) failIfPermanent(ctx context.Context, err error) error {
	if !isPermanent(err) || ctx.Err() != nil {
		return err
	}
	m.Failure = err.Error()
	return nil
}

func (u *Updater[S]) wrap(doing string, err error) error {
	return fmt.Errorf("update: %q: %s: %w", u.config.Name, doing, err)
}
