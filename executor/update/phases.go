package update

import (
	"cmp"
	"context"
	"fmt"
)

// secure gets the workload stopped with its state in a snapshot, unless the
// update needs neither.
func (m *machine[S]) secure(ctx context.Context) error {
	p := &m.Intent.Update
	m.dropScaleOnlyIfStopped()
	switch {
	case m.changesNothing():
		if m.stayedUp() {
			m.finish()
		}
	case m.needsValidation():
		return m.failIfPermanent(ctx, m.validate(ctx))
	case p.ScaleOnly:
		p.Touched = true
		p.enter(scaling)
	case !m.seen.State.stopped():
		return m.failIfPermanent(ctx, m.halt(ctx, ReasonUpdate))
	default:
		m.goOnFromSnapshot()
	}
	return nil
}

// dropScaleOnlyIfStopped makes a full update of a change of scale whose run cannot
// go on. That is another change to the workload, so it is validated again.
func (m *machine[S]) dropScaleOnlyIfStopped() {
	if p := &m.Intent.Update; p.ScaleOnly && m.needsNewRun() {
		p.ScaleOnly, p.Validated = false, false
	}
}

// changesNothing reports whether the update leads to the revision that the
// workload has, and has never left it.
func (m *machine[S]) changesNothing() bool {
	p := m.Intent.Update
	return p.ScaleOnly && !p.Touched && m.revision(m.Next).Name == m.revision(m.Current).Name
}

// goOnFromSnapshot picks the state that a stopped workload is to start from. If
// there is none, only a person can help: a manager's operation fails, so that
// one is told, and any other update waits.
func (m *machine[S]) goOnFromSnapshot() {
	source, err := m.chooseSource()
	switch p := &m.Intent.Update; {
	case err != nil && m.operation != "":
		m.Failure = err.Error()
	case err != nil:
		m.wait("%v", err)
	default:
		m.Intent.Final = source.exists()
		p.Source, p.Touched, p.Halting = source, true, halting{}
		p.enter(applying)
	}
}

func (m *machine[S]) scale(ctx context.Context) error {
	switch {
	case m.needsNewRun():
		m.failRun("the run ended as %s while it was being scaled", m.seen.State)
	case !m.ready:
		return m.callApply(ctx)
	case m.stayedUp():
		return m.finishOnceConverged()
	}
	return nil
}

func (m *machine[S]) apply(ctx context.Context) error {
	p := &m.Intent.Update
	switch {
	case m.seen.State == Running || m.seen.State == Deploying:
		m.secureAgain()
	case m.needsValidation():
		// The revision replaced another after the workload had stopped.
		return m.failIfPermanent(ctx, m.validate(ctx))
	case !m.ready:
		return m.callApply(ctx)
	case m.seen.State == Unknown:
		m.wait("the workload's state is unknown")
	default:
		p.Phase, p.OldRun = submitting, m.seen.Run
		m.revision(m.Next).Run = derive(m.config.Name, "run", m.Next)
		if p.Rewind.exists() {
			p.Rewound, m.LastSnapshot, m.Intent.Final = true, p.Rewind, true
		}
	}
	return nil
}

func (m *machine[S]) submit(ctx context.Context) error {
	p, next := &m.Intent.Update, m.revision(m.Next)
	switch {
	case m.seen.State == Unknown:
		m.wait("the workload's state is unknown")
		return nil
	case m.seen.State != Absent && m.seen.Run != "" && m.seen.Run != p.OldRun:
		// It was submitted before a crash, perhaps under an ID of its own.
		p.Phase, next.Run = converging, m.seen.Run
		return nil
	case !m.seen.State.stopped():
		m.secureAgain()
		return nil
	case !m.ready:
		return m.callApply(ctx)
	}

	spec, err := decode[S](next.Spec)
	if err != nil {
		return m.failIfPermanent(ctx, Permanent(err))
	}
	id, err := m.config.Workload.Restore(ctx, Run[S]{
		ID: next.Run, Revision: next.Name, Spec: spec,
		Snapshot: cmp.Or(p.Rewind.Location, p.Source.Location), Rewind: p.Rewind.exists(),
	})
	switch id = cmp.Or(id, next.Run); {
	case err != nil:
		return m.failIfPermanent(ctx, fmt.Errorf("starting the new run: %w", err))
	case id == p.OldRun:
		m.Failure = fmt.Sprintf("the new run has the old one's ID, %q", id)
	default:
		p.Phase, next.Run = converging, id
	}
	return nil
}

func (m *machine[S]) converge(context.Context) error {
	switch run := m.revision(m.Next).Run; {
	case m.seen.State == Unknown:
		m.waitForRun("the workload's state is unknown")
	case m.seen.State == Absent || m.seen.Run != run:
		m.waitForRun("waiting for run %s to appear", run)
	case m.seen.State.stopped() && !m.endedWell():
		m.failRun("the new run, %s, ended as %s", run, m.seen.State)
	case m.stayedUp():
		return m.finishOnceConverged()
	}
	return nil
}

// secureAgain starts over, as a run that had stopped is back and has new state.
func (m *machine[S]) secureAgain() {
	m.ready = false
	m.Intent.Update.Source = Snapshot{}
	m.Intent.Update.enter(securing)
}

// change describes the next revision to the workload.
func (m *machine[S]) change() (Change[S], error) {
	next, scaleOnly := m.revision(m.Next), m.Intent.Update.ScaleOnly
	spec, err := decode[S](next.Spec)
	if err != nil {
		return Change[S]{}, Permanent(err)
	}
	return Change[S]{Revision: next.Name, Spec: spec, Recreate: next.Recreate && !scaleOnly, ScaleOnly: scaleOnly}, nil
}

func (m *machine[S]) callApply(ctx context.Context) error {
	change, err := m.change()
	if err != nil {
		return m.failIfPermanent(ctx, err)
	}
	ready, err := m.config.Workload.Apply(ctx, change)
	switch {
	case err != nil:
		return m.failIfPermanent(ctx, fmt.Errorf("applying the revision: %w", err))
	case ready:
		m.ready = true
	case change.ScaleOnly:
		m.waitForRun("waiting for the workload to be ready")
	default:
		m.wait("waiting for the workload to be ready")
	}
	return nil
}

func (m *machine[S]) finishOnceConverged() error {
	if next := m.revision(m.Next); m.config.Parts != nil {
		spec, err := decode[S](next.Spec)
		if err != nil {
			return err
		}
		for _, part := range m.config.Parts(spec) {
			switch name, found := m.seen.Parts[part]; {
			case !found:
				m.wait("waiting for part %q to appear", part)
				return nil
			case name != next.Name:
				m.wait("waiting for part %q to have the new revision", part)
				return nil
			}
		}
	}
	m.finish()
	return nil
}

func (m *machine[S]) finish() {
	if m.Intent.Update.ScaleOnly {
		// The run goes on, so its snapshot is this revision's too.
		next, current := m.revision(m.Next), m.revision(m.Current)
		next.Run, next.Snapshot = current.Run, current.Snapshot
	} else {
		m.Intent.Final, m.Intent.Canceled = false, false
	}
	m.State, m.Current, m.Next, m.Intent.Update = Finished, m.Next, 0, progress{}
}
