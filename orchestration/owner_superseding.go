package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/storage"
)

// superseding is the owner's part that takes this orchestration's runtimes from
// those that it supersedes. Of its own operations it changes only NotBefore, as
// a tenant who has postponed the old work has postponed the new.
type superseding struct {
	store   storage.Store
	giveWay giveWayFunc

	hook hook.Hook
	// asked is the handover that the hook is working on, and done the last that it has finished. Either may be nil.
	asked, done *handover
}

// giveWayFunc has the orchestration with the ID give runtimes up to its successor.
type giveWayFunc func(ctx context.Context, id string, successor *header, runtimes []string) error

// A handover is one round with the superseded orchestrations.
type handover struct {
	// joins is how many runtimes had joined when it began. It covers those.
	joins int
	// final has the others give way. Before the start time, it only reads their postponements.
	final         bool
	postponements map[string]time.Time // by runtime
}

func newSuperseding(store storage.Store, giveWay giveWayFunc) superseding {
	return superseding{store: store, giveWay: giveWay, hook: hook.Hook{Subject: "cannot supersede"}}
}

// pending reports whether a handover is due. Until it is done, nothing starts and nothing is announced.
func (s *superseding) pending(r *rollout) bool {
	if len(r.spec().Supersedes) == 0 || r.spec().DryRun {
		return false
	}
	return s.done == nil || s.done.joins != r.working.joins || r.working.Sealed && !s.done.final
}

// step makes a handover that is due, once all the operations are in the store.
func (s *superseding) step(r *rollout, at moment) {
	if s.hook.Collect(at.now) == hook.Succeeded {
		s.done = s.asked
		inherit(r, s.done.postponements, at.now)
		s.done.postponements = nil
	}
	if r.state().wasCanceled() {
		s.hook.Interrupt(ErrCanceled)
	}
	saved := r.working.Created && r.working.milestones == r.committed.progress.milestones && r.working.unsaved.len() == 0
	if !s.pending(r) || !saved || r.halted() || !at.dueUnderLease(&s.hook) {
		return
	}
	var runtimes []string
	for _, op := range r.operations {
		if op.claimsRuntime() {
			runtimes = append(runtimes, op.Runtime.ID)
		}
	}
	asked := &handover{joins: r.working.joins, final: r.working.Sealed, postponements: map[string]time.Time{}}
	s.asked = asked
	store, giveWay, successor := s.store, s.giveWay, r.committed.header
	s.hook.Start(at.hostUnderLease(), hook.Work{Callee: "the store", Do: func(ctx context.Context, progress func()) error {
		for _, id := range successor.Spec.Supersedes {
			var err error
			if asked.final {
				err = giveWay(ctx, id, &successor, runtimes)
			}
			if err == nil {
				err = readPostponements(ctx, store, id, &successor, runtimes, asked.postponements)
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return fmt.Errorf("orchestration %q: %w", id, err)
			}
			progress()
		}
		return nil
	}})
}

// inherit postpones pending operations, unless a person has rescheduled them in this orchestration.
func inherit(r *rollout, postponements map[string]time.Time, now time.Time) {
	for _, runtime := range sortedKeys(postponements) {
		op, notBefore := r.byRuntime[runtime], postponements[runtime]
		// A deferral clears Immediate. But one that has deferred has started, so its postponement was over or overruled.
		rescheduled := op.Immediate || op.Deferrals > 0 || !op.NotBefore.IsZero() && !op.Inherited
		// A time that has passed matters only if it ends a postponement that was inherited before.
		matters := notBefore.After(now) || op.NotBefore.After(now)
		if op.State == Pending && !rescheduled && matters && !notBefore.Equal(op.NotBefore) {
			op.NotBefore = notBefore
			op.Inherited = !notBefore.IsZero()
			r.changed(op)
		}
	}
}
