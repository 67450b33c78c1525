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
	stopped := m.seen.State.stopped()
	if stopped && p.Halting.Snapshot.exists() {
		// Some workloads stop with their snapshot. That run must be replaced.
		p.ScaleOnly = false
	}
	switch {
	case p.ScaleOnly && !p.Touched && m.revision(m.Next).Name == m.revision(m.Current).Name:
		m.finish()
		return nil
	case p.ScaleOnly:
		p.Phase, p.Touched = scaling, true
		return nil
	case !stopped:
		return m.failIfPermanent(ctx, m.halt(ctx, ReasonUpdate))
	}

	m.halted(&p.Halting)
	if m.seen.State == Absent && m.Current == 0 && !m.LastSnapshot.exists() && !p.Touched {
		p.Blank = true
	}
	switch last := m.LastSnapshot; {
	case m.lastIsFinal() || !m.config.NoSnapshots && m.fresh(last):
		p.Source, m.Intent.Final = last, true
	case m.config.NoSnapshots || p.Blank || p.Rewind.exists():
		p.Source, m.Intent.Final = Snapshot{}, false
	case last.exists():
		m.wait("the workload has stopped, and its last snapshot, of %s, is older than %v",
			last.RequestedAt.Format("2006-01-02 15:04:05 MST"), m.config.MaxSnapshotAge)
		return nil
	default:
		m.wait("the workload has stopped, and has no snapshot")
		return nil
	}
	p.Phase, p.Touched, p.Halting = applying, true, halting{}
	return nil
}

func (m *machine[S]) scale(ctx context.Context) error {
	if !m.ready {
		return m.callApply(ctx)
	}
	return m.finishOnceConverged()
}

func (m *machine[S]) apply(ctx context.Context) error {
	p := &m.Intent.Update
	switch {
	case m.seen.State == Running || m.seen.State == Deploying:
		m.secureAgain()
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
		m.wait("the workload's state is unknown")
	case m.seen.State == Absent || m.seen.Run != run:
		m.wait("waiting for run %s to appear", run)
	case m.seen.State == Deploying:
		m.wait("waiting for run %s to start", run)
	case m.seen.State == Failed || m.seen.State == Canceled:
		m.Failure = fmt.Sprintf("the new run, %s, ended as %s", run, m.seen.State)
	default:
		return m.finishOnceConverged()
	}
	return nil
}

// secureAgain starts over, as a run that had stopped is back and has new state.
func (m *machine[S]) secureAgain() {
	p := &m.Intent.Update
	p.Phase, p.Source, m.ready = securing, Snapshot{}, false
}

func (m *machine[S]) callApply(ctx context.Context) error {
	next, scaleOnly := m.revision(m.Next), m.Intent.Update.ScaleOnly
	spec, err := decode[S](next.Spec)
	if err != nil {
		return m.failIfPermanent(ctx, Permanent(err))
	}
	ready, err := m.config.Workload.Apply(ctx, Change[S]{
		Revision: next.Name, Spec: spec, Recreate: next.Recreate && !scaleOnly, ScaleOnly: scaleOnly,
	})
	if err != nil {
		return m.failIfPermanent(ctx, fmt.Errorf("applying the revision: %w", err))
	}
	if m.ready = ready; !ready {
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
		m.Intent.Final = false
	}
	m.State, m.Current, m.Next, m.Intent.Update = Finished, m.Next, 0, progress{}
}
