package orchestration

import (
	"context"
	"errors"

	"github.com/drydock/drydock/internal/record"
)

// Run submits a spec and drives it, and no other, until it has ended and its
// notices are out. The error is nil however it ended: look at the state. If
// another replica owns it, Run waits, and takes over should that one die. When
// ctx ends, Run stops as [Manager.Start] does and returns the context's error;
// running the same spec again carries on. Should the orchestration be deleted
// meanwhile, the error is [ErrNotFound], even if its ID has been used again.
func (m *Manager) Run(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	return m.run(ctx, spec, options, untilEnded)
}

// RunUnattended is [Manager.Run] for scripts and tests, where nobody will step
// in. It returns [ErrBlocked] as soon as only a person can help: the
// orchestration or everything is paused, a wave awaits approval, or the runtimes
// that are left have no window or wait behind broken ones.
//
// For a standing spec it returns no error once nothing is left to do for now.
// The orchestration is then still [InProgress], and can be run again.
func (m *Manager) RunUnattended(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	return m.run(ctx, spec, options, untilBlocked)
}

func (m *Manager) run(ctx context.Context, spec Spec, options []Option, mode mode) (Orchestration, error) {
	if _, err := m.kind(spec.Kind); err != nil {
		return Orchestration{}, errors.Join(spec.Validate(), err)
	}
	submitted, err := m.submit(ctx, spec, options)
	if err != nil {
		return Orchestration{}, err
	}
	written, stop := m.headerWritten.Listen(submitted.id)
	defer stop()
	o := newOwner(m, submitted.id)
	o.only = &identity{uid: submitted.header.UID}
	defer o.running.Wait()

	known := submitted
	ownedElsewhere := false
	for {
		err := o.drive(ctx, mode)
		if o.rollout != nil {
			known = o.rollout.committed
		}
		switch {
		case err == nil || permanent(err):
			return m.afterRun(known, o), err
		case errors.Is(err, errCaughtUp):
			return m.afterRun(known, o), nil
		case errors.Is(err, errUnfinished):
			continue
		case errors.Is(err, errOwned) && (known.finished() || mode == untilBlocked && known.caughtUp()):
			return m.afterRun(known, o), record.Confirm(ctx, m.store)
		case errors.Is(err, errOwned) && !ownedElsewhere:
			o.log.Info("Another process has the orchestration's lease; waiting to take over if that runs out")
		case !errors.Is(err, errOwned) && ctx.Err() == nil:
			o.log.Error(err, "Driving was interrupted, and is tried again")
		}
		ownedElsewhere = errors.Is(err, errOwned)
		if err := written.Wait(ctx, m.config.PollInterval); err != nil {
			return m.afterRun(known, o), err
		}
	}
}

// afterRun is the orchestration as Run leaves it. If Run has driven it, nobody does now.
func (m *Manager) afterRun(known *summary, o *owner) Orchestration {
	seen := known.orchestration()
	seen.Driver = known.driver(m.now())
	if !seen.State.Ended() && o.session.lease != nil && !o.session.lease.Lost() {
		seen.Driver = &Driver{Name: m.config.Name, Seen: m.now()}
	}
	return seen
}
