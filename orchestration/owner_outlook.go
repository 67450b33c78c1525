package orchestration

import (
	"cmp"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/strategy"
)

// This file sums up what the parts know about waiting. It changes nothing.

// A gate is a reason for which nothing may start, and which only the owner can
// see. The zero gate is open.
type gate struct {
	code strategy.Code
	why  string
	// needsPerson says that the manager lacks something, so that waiting will not help.
	needsPerson bool
}

func (g gate) closed() bool { return g.code != "" }

func (g gate) wait() strategy.Wait {
	if !g.closed() {
		return strategy.Wait{}
	}
	return strategy.Wait{Code: g.code, Message: "Nothing starts, as " + g.why + "."}
}

func (o *owner) gate(now time.Time) gate {
	r := o.rollout
	sealed := r.committed.progress.Sealed
	switch {
	case o.policy.missing:
		return gate{code: strategy.WaitNoWindow, why: "the orchestration was driven under a policy and its present manager has none", needsPerson: true}
	case !o.policy.read:
		return gate{code: strategy.WaitNoWindow, why: cmp.Or(o.policy.problem, "the policy has not been read yet")}
	case r.committed.store.Guarded && o.policy.current == nil:
		return gate{code: strategy.WaitGuard, why: "the store has had guards and its present manager has no policy", needsPerson: true}
	case r.spec().notifies() && o.notices.notifier == nil:
		return gate{code: strategy.WaitNotice, why: "the spec wants notices and its present manager has no notifier", needsPerson: true}
	case o.targets.unknown() || !sealed && !now.Before(r.spec().Start):
		return gate{code: strategy.WaitUnlisted, why: cmp.Or(o.targets.hook.Problem(), "the targets are being resolved")}
	case sealed && o.superseding.pending(r):
		return gate{code: strategy.WaitLocked, why: cmp.Or(o.superseding.hook.Problem(), "the orchestrations that it supersedes have yet to give way")}
	}
	return o.verification.gate(r, now)
}

// outlook is what readers are to be told, given whether something is about to start.
func (o *owner) outlook(plan strategy.Plan, starting bool, now time.Time) outlook {
	r := o.rollout
	told := outlook{ResumingSuspects: o.calls.resumingSuspects(), ProblemOf: hookProblems{
		Resolver: o.targets.hook.Problem(),
		Notifier: o.notices.delivery.Problem(),
		Verifier: o.verification.problem(r, plan),
		Fleet:    o.guarding.problem(),
	}}
	for _, problem := range []string{
		o.policy.problem, told.ProblemOf.Resolver, o.superseding.hook.Problem(), o.locks.problem(), told.ProblemOf.Fleet,
		told.ProblemOf.Verifier, told.ProblemOf.Notifier, o.notices.redelivery.LastProblem(),
	} {
		if problem != "" {
			told.Problems = append(told.Problems, problem)
		}
	}
	if r.state().closed() {
		return told
	}
	if r.committed.tally().Pending > 0 || !r.committed.progress.Created {
		g := o.gate(now)
		told.Gate = g.wait()
		told.Waiting = told.Gate
		if g.needsPerson {
			told.Problems = append(told.Problems, g.why) // Alerts watch the problems.
		}
	}
	if r.waves == nil {
		return told
	}
	told.Approval = r.waves.Progress(now).Approval
	told.NextWave = r.nextWavePastEmptyOnes()
	if !starting && told.Waiting.Code == "" {
		told.Waiting = o.waiting(plan, told, now)
	}
	return told
}

// nextWavePastEmptyOnes returns the wave that opens next, if that is known and
// only the operations can tell which it is. Otherwise it returns zero.
func (r *rollout) nextWavePastEmptyOnes() int {
	checkpoint, waves := r.waves.Checkpoint(), r.spec().Waves
	first := checkpoint.Wave // The first that may be passed over.
	if !checkpoint.Passed.IsZero() {
		first++
	}
	next := 0
	for i := first; i < len(waves) && waves[i].Optional; i++ {
		if _, known := r.waves.Opens(i + 1); !known {
			break
		}
		next = i + 1
	}
	return next
}

// waiting says why nothing is starting though no gate is closed, given the rest of the outlook. It may be zero.
func (o *owner) waiting(plan strategy.Plan, told outlook, now time.Time) strategy.Wait {
	r := o.rollout
	wait, waits := r.waves.Waiting(now)
	switch {
	case waits:
		return r.reword(wait, told)
	case plan.Done && o.verification.awaitsLastAnswer(r):
		message := "The rollout waits for the check that follows its last operation" + inBrackets(told.ProblemOf.Verifier) + "."
		return strategy.Wait{Code: strategy.WaitVerifier, Message: message}
	case r.spec().stands() && o.workIsDone(plan):
		message := "The rollout is standing, and waits for more runtimes to match its targets" + inBrackets(told.ProblemOf.Resolver) + "."
		return strategy.Wait{Code: strategy.WaitStanding, Message: message}
	}
	return strategy.Wait{}
}

// workIsDone reports whether nothing is left to do for the runtimes that are known.
func (o *owner) workIsDone(plan strategy.Plan) bool {
	r := o.rollout
	allJoined := r.working.Sealed && r.working.Inserted >= r.committed.header.lastInsert()
	return plan.Done && allJoined && !o.superseding.pending(r) && !o.verification.awaitsLastAnswer(r)
}

// needsPerson reports whether only a person can get the orchestration any further.
func (o *owner) needsPerson(plan strategy.Plan, now time.Time) bool {
	r := o.rollout
	tally := r.committed.tally()
	delivering := tally.Notices > 0 && o.notices.notifier != nil
	switch {
	case tally.InProgress > 0 || r.working.unsaved.len() > 0 || delivering:
		return false
	case r.state().closed():
		return tally.Notices > 0
	case r.state() == Paused || r.heldByPauseOfAll():
		return true
	case o.workIsDone(plan):
		return false
	}
	if g := o.gate(now); g.closed() {
		return g.needsPerson
	}
	resolving := !r.committed.progress.Sealed || r.working.Inserted != r.committed.header.lastInsert() || o.targets.undecided
	scheduled := len(plan.Start) > 0 || !plan.Wake.IsZero() || plan.Guards == down.WaitsForBusy
	verifying := o.verification.awaited(r, plan) && o.verification.verifier != nil
	return !resolving && !scheduled && !verifying && !o.locks.waiting()
}
