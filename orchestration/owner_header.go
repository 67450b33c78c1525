package orchestration

import (
	"time"

	"github.com/drydock/drydock/strategy"
)

// headerFacts are what the next header follows from, beside the rollout.
type headerFacts struct {
	plan strategy.Plan
	// tally counts the operations once all of them are saved.
	tally tally
	now   time.Time
	// defaults are the kind's parameters.
	defaults    map[string]string
	hasVerifier bool
	// workIsDone says that nothing is left to do for the runtimes that are known.
	workIsDone bool
}

// nextHeader returns the header that the owner has to commit, and whether it
// differs from the committed one. It changes nothing.
func (r *rollout) nextHeader(facts headerFacts) (h header, changed bool, err error) {
	h = r.committed.header
	if h.State.Ended() {
		return h, false, nil
	}
	if !h.Driven {
		h.Driven = true
		h.Parameters = overlay(facts.defaults, h.Spec.Parameters)
		changed = true
	}
	if !h.Verified && facts.hasVerifier && len(h.Spec.Waves) > 0 {
		// The plan was made without the verifier, so nothing else follows from it.
		h.Verified = true
		return h, true, nil
	}
	if r.wavesAreAhead() {
		h.Checkpoint = r.waves.Checkpoint()
		changed = true
	}
	state, pause := r.nextState(facts)
	if state == h.State && (pause == nil || *pause == *h.Pause) {
		return h, changed, nil
	}
	err = h.become(state, pause, facts.now)
	return h, true, err
}

// nextState returns the state that an unfinished orchestration has to be in, and its pause.
func (r *rollout) nextState(facts headerFacts) (State, *Pause) {
	h := &r.committed.header
	obstacle := r.obstacle(facts.plan)
	switch {
	case h.State == Canceling && facts.tally.InProgress == 0:
		return Canceled, nil
	case h.State == Canceling:
		return Canceling, nil
	case obstacle != nil:
		return Paused, obstacle
	case h.State == Paused && h.userPause() != nil && r.working.Created:
		return Paused, h.userPause()
	case h.State == Paused && h.Pause.Cause != strategy.CauseUser && r.working.Created:
		return Paused, &Pause{Cause: h.Pause.Cause, Message: h.Pause.Message, Cleared: true}
	case h.State == Paused || !r.working.Sealed:
		return h.State, h.Pause
	case !facts.workIsDone || h.Spec.stands():
		return InProgress, nil
	case facts.tally.Failed > 0:
		return Failed, nil
	}
	return Succeeded, nil
}
