package orchestration

import (
	"context"
	"errors"
	"fmt"

	"github.com/drydock/drydock/orchestration/internal/hook"
)

// superseding is the owner's part that takes this orchestration's runtimes from
// those that it supersedes. It changes nothing of its own rollout.
type superseding struct {
	giveWay giveWayFunc
	hook    hook.Hook

	// done is set once the others have given way. That covers the runtimes that had
	// joined by the count doneJoins, as the running call will those by askedJoins.
	done                  bool
	doneJoins, askedJoins int
}

// giveWayFunc has the orchestration with the ID give runtimes up to its successor.
type giveWayFunc func(ctx context.Context, id, successor string, runtimes []string) error

func newSuperseding(giveWay giveWayFunc) superseding {
	return superseding{giveWay: giveWay, hook: hook.Hook{Subject: "cannot supersede"}}
}

// pending holds until the superseded orchestrations have been told of all of this one's runtimes.
func (s *superseding) pending(r *rollout) bool {
	supersedes := len(r.spec().Supersedes) > 0 && !r.spec().DryRun
	return supersedes && (!s.done || s.doneJoins != r.working.joins)
}

// step tells the others from the start time on, once all the operations are in the store.
func (s *superseding) step(r *rollout, at moment) {
	if s.hook.Collect(at.now) == hook.Succeeded {
		s.done = true
		s.doneJoins = s.askedJoins
	}
	ready := r.committed.progress.Sealed && !r.halted() && r.working.unsaved.len() == 0
	if !s.pending(r) || !ready || !at.dueUnderLease(&s.hook) {
		return
	}
	var runtimes []string
	for _, op := range r.operations {
		if op.claimsRuntime() {
			runtimes = append(runtimes, op.Runtime.ID)
		}
	}
	s.askedJoins = r.working.joins
	giveWay, successor, superseded := s.giveWay, r.id(), r.spec().Supersedes
	s.hook.Start(at.hostUnderLease(), 0, func(ctx context.Context) error {
		for _, id := range superseded {
			if err := giveWay(ctx, id, successor, runtimes); err != nil && !errors.Is(err, ErrNotFound) {
				return fmt.Errorf("orchestration %q: %w", id, err)
			}
		}
		return nil
	})
}
