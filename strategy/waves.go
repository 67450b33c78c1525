package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/down"
)

// Waves is a [Parallel] whose items start wave by wave, with soaks, approvals
// and a failure budget. Its decisions follow from its Config, its items and its
// [Checkpoint], so one that is built again from those decides the same.
//
// A wave opens only while it or a later one has work, so waves at the end that
// have nothing to do need no approval and have no soak.
//
// It is not safe for concurrent use.
type Waves struct {
	core       *Parallel
	config     Config
	checkpoint Checkpoint
	budgeted   []int // the waves that have a budget of their own
	paused     bool
	begun      bool // the last Next was not before config.Start
}

// NewWaves returns a strategy with no items, or every fault of the config.
// Insert all the items before the first call of Next, which would otherwise
// take their waves for empty.
func NewWaves(config Config, checkpoint Checkpoint) (*Waves, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if checkpoint.Wave < 0 || checkpoint.Wave > len(config.Waves) {
		return nil, fmt.Errorf("checkpoint: wave %d is not between 0 and %d", checkpoint.Wave, len(config.Waves))
	}
	if config.MaxFailures.IsZero() && len(config.Waves) > 0 {
		config.MaxFailures = Count(0)
	}
	config.Waves, config.Start = slices.Clone(config.Waves), config.Start.Round(0)
	checkpoint.Approved = slices.Clip(slices.Sorted(slices.Values(checkpoint.Approved)))

	core := newParallel(config.Pace)
	core.stages, core.opened, core.waved = make([]stage, len(config.Waves)+1), 0, true
	core.round, core.lastStart = checkpoint.Round, config.LastStart.Round(0)
	if config.Guards != nil {
		core.guarded = guarded{shared: config.Guards, views: map[*down.Group]*groupView{}}
	}
	if config.Order != nil {
		order := *config.Order
		order.Values = slices.Clone(order.Values)
		core.ordered = ordered{order: &order, cohorts: map[string]*cohort{}}
	}
	w := &Waves{core: core, config: config, checkpoint: checkpoint}
	for i, wave := range config.Waves {
		if !wave.Parallel.IsZero() {
			core.stages[i].slots = newSlots(wave.Name, wave.Parallel)
		}
		if !wave.MaxFailures.IsZero() {
			w.budgeted = append(w.budgeted, i)
		}
	}
	return w, nil
}

// Insert is [Parallel.Insert]. It refuses a wave that does not exist.
func (w *Waves) Insert(item Item) error { return w.core.Insert(item) }

// Update is [Parallel.Update]. If the current wave no longer counts as passed
// at the next call of Next, it has to pass and soak again.
func (w *Waves) Update(item Item) error { return w.core.Update(item) }

// Cancel is [Parallel.Cancel].
func (w *Waves) Cancel(id string) bool { return w.core.Cancel(id) }

// Started is [Parallel.Started].
func (w *Waves) Started(id string, at time.Time) { w.core.Started(id, at) }

// WaitedForGuard reports whether a guard has kept an item back since it was inserted.
func (w *Waves) WaitedForGuard(id string) bool {
	e := w.core.entries[id]
	return e != nil && e.metGuard
}

// SetPaused pauses or resumes. While paused nothing starts, no wave opens and
// the plan is not Done, but waves still pass, soaks run and halts are reported.
func (w *Waves) SetPaused(paused bool) { w.paused = paused }

// Checkpoint returns what a driver has to store. It changes only when Next finds
// that a wave has passed or opened, or is not passed after all, and when a
// verdict changes. Its slice is shared, and must not be written to.
func (w *Waves) Checkpoint() Checkpoint { return w.checkpoint }

// Next is [Parallel.Next] for the waves that are open. A wave passes at the time
// of the call that first sees it so.
func (w *Waves) Next(now time.Time) Plan {
	now = now.Round(0)
	w.core.withdraw()
	w.core.followOrder()
	w.begun = !now.Before(w.config.Start)
	if !w.begun {
		w.core.advance(now)
		return Plan{Wake: w.config.Start, Halt: w.halt()}
	}
	halt := w.advance(now)

	var plan Plan
	stopped := w.paused || halt.Cause != ""
	if stopped {
		w.core.advance(now)
	} else {
		plan = w.core.propose(now)
	}
	if end := w.soakEnd(); end.After(now) {
		plan.Wake = sooner(plan.Wake, end)
	}
	plan.Halt, plan.Verify = halt, w.awaitsVerdict()
	plan.Done = !stopped && w.core.all.unfinished() == 0 && w.soaked(now)
	return plan
}

// advance passes and opens as many waves as it can.
func (w *Waves) advance(now time.Time) Halt {
	for w.entered() {
		w.core.openStages(w.checkpoint.Wave + 1)
		w.judge(now)
		halt := w.halt()
		if w.paused || halt.Cause != "" || !w.cleared() || !w.soaked(now) || !w.laterWork() {
			return halt
		}
		next := w.successor()
		if w.unapproved(next) != "" {
			break
		}
		w.checkpoint = w.checkpoint.enter(next)
	}
	return w.halt()
}

// judge records that the current wave has passed, or takes that back.
func (w *Waves) judge(now time.Time) {
	c := &w.checkpoint
	switch passes := w.passes(); {
	case passes && c.Passed.IsZero():
		c.Passed = now.UTC()
	case passes && c.Passed.After(now) && w.wave().Soak == 0:
		// The clock has gone back. A soak keeps its end, as it may be now that the
		// clock is wrong, but a wave that has none must not wait for that time.
		c.Passed = now.UTC()
	case !passes && !c.Passed.IsZero():
		objection := c.Objection // more work in the wave is no answer to it
		*c = c.Retry(c.Wave)
		c.Objection = objection
	}
}

// passes reports whether the current wave has something to soak. The rest never
// has. A wave that proved nothing has if that was accepted, or if it is the
// last with work and anything in it ran.
func (w *Waves) passes() bool {
	t := w.tally()
	switch {
	case !w.named() || w.passedOver(w.checkpoint.Wave):
		return false
	case w.proven() || w.keepsPassing():
		return true
	case t.unfinished() > 0:
		return false
	}
	return w.checkpoint.UnprovenAccepted || t.in[succeeded]+t.in[failed]+t.in[forgiven] > 0 && !w.laterWork()
}

// proven reports whether the current wave has the successes that it needs.
func (w *Waves) proven() bool {
	return w.successes() >= w.quorum() && (w.tally().unfinished() == 0 || !w.wave().PromoteAt.IsZero())
}

// keepsPassing reports whether the current wave has passed in a standing rollout, whatever has joined it since.
func (w *Waves) keepsPassing() bool {
	c := &w.checkpoint
	return w.config.Standing && !c.Passed.IsZero() && (c.UnprovenAccepted || w.tally().in[succeeded] >= w.quorum())
}

// successes returns how many count towards the quorum. Under an order, promoteAt
// counts those of a group only once all of it has ended, and none of it failed.
func (w *Waves) successes() int {
	stage := &w.core.stages[w.checkpoint.Wave]
	if w.wave().PromoteAt.IsZero() {
		return stage.in[succeeded]
	}
	return stage.in[succeeded] - stage.provisional
}

// quorum returns how many successes the current wave needs.
func (w *Waves) quorum() int {
	t, promoteAt := w.tally(), w.wave().PromoteAt
	if promoteAt.unit == percent && t.targeted > 0 {
		return promoteAt.quorum(t.targeted)
	}
	return max(1, promoteAt.quorum(t.total))
}

// overspent says which budget the failures exceed, or is empty. None does once nothing is left to start.
func (w *Waves) overspent() string {
	if w.core.all.waiting() == 0 {
		return ""
	}
	for _, i := range w.budgeted {
		wave, stage := &w.config.Waves[i], &w.core.stages[i].tally
		if stage.exceeds(wave.MaxFailures) {
			return fmt.Sprintf("in wave %q, %s, and the wave's %s", wave.Name, w.failuresClause(stage), budgetClause(stage, wave.MaxFailures))
		}
	}
	if all := &w.core.all; all.exceeds(w.config.MaxFailures) {
		return w.failuresClause(all) + ", and " + budgetClause(all, w.config.MaxFailures)
	}
	return ""
}

func (w *Waves) halt() Halt {
	if clause := w.overspent(); clause != "" {
		return Halt{CauseBudget, clause}
	}
	if w.checkpoint.Objection != "" {
		return Halt{CauseVerifier, fmt.Sprintf("the check of wave %q failed: %s", w.name(), w.checkpoint.Objection)}
	}
	if w.begun && w.tally().unfinished() == 0 && w.entered() && !w.passedOver(w.checkpoint.Wave) && !w.passes() && w.laterWork() {
		return Halt{CauseUnproven, w.unprovenClause()}
	}
	return Halt{}
}

// Verified takes the verdict of a check of the current wave that began at the
// given time. An error halts the rollout until a later check finds nothing
// wrong, or [Checkpoint.Accept] forgives it. The soak ends only with a good
// verdict of a check that began at or after its end, also if it has no length.
// A verdict on a wave that has not passed is ignored.
func (w *Waves) Verified(at time.Time, err error) {
	c := &w.checkpoint
	switch {
	case !w.config.Verify || c.VerifierAccepted || c.Passed.IsZero() && c.Objection == "":
	case err != nil:
		c.Verified = false
		c.Objection = cmp.Or(strings.ToValidUTF8(err.Error(), "\uFFFD"), "it gave no reason")
	default:
		c.Objection = ""
		c.Verified = c.Verified || !c.Passed.IsZero() && !at.Before(w.soakEnd())
	}
}

// Opens returns when a wave opens, once that is known: for the first, as soon as
// it is approved, and for another when the one before has passed and it is
// approved. The zero time means that it is open already. While the rollout is
// halted, only waves that are open are known. A pause or a late verdict can
// still delay the opening.
func (w *Waves) Opens(wave int) (time.Time, bool) {
	current := w.checkpoint.Wave
	switch {
	case wave < 0 || wave >= len(w.core.stages) || !w.entered():
		return time.Time{}, false
	case wave <= current && (current > 0 || w.begun):
		return time.Time{}, true
	case w.halt().Cause != "":
		return time.Time{}, false
	case wave == current:
		return w.config.Start, true
	case !w.cleared() || wave > w.successor() || w.unapproved(wave) != "":
		return time.Time{}, false
	}
	return later(w.config.Start, w.soakEnd()), true
}

// Progress is where a rollout stands among its waves.
type Progress struct {
	// Wave is the current wave's name. It is empty if there are no waves.
	Wave string
	// SoakUntil is the end of the soak, while one is running.
	SoakUntil time.Time
	// Approval names the wave whose approval is all that is awaited, now or once
	// the soak has ended or the start has come.
	Approval string
	// AwaitingApproval is set when only that approval is missing.
	AwaitingApproval bool
}

// Progress returns where the rollout stands, as of a call of Next at the same
// time.
func (w *Waves) Progress(now time.Time) Progress {
	p := Progress{Wave: w.name()}
	if end := w.soakEnd(); end.After(now) {
		p.SoakUntil = end
	}
	switch {
	case w.halt().Cause != "":
	case !w.entered():
		p.Approval = w.name()
	case w.cleared() && w.laterWork():
		p.Approval = w.unapproved(w.successor())
	}
	p.AwaitingApproval = p.Approval != "" && w.begun && w.soaked(now)
	return p
}

// The methods below are about the current wave, unless they take another.

func (w *Waves) named() bool   { return w.checkpoint.Wave < len(w.config.Waves) }
func (w *Waves) name() string  { return w.config.WaveName(w.checkpoint.Wave) }
func (w *Waves) wave() *Wave   { return &w.config.Waves[w.checkpoint.Wave] }
func (w *Waves) tally() *tally { return &w.core.stages[w.checkpoint.Wave].tally }

// entered is false while the first wave lacks its approval.
func (w *Waves) entered() bool { return w.checkpoint.Wave > 0 || w.approved(0) }

// cleared reports whether the next wave no longer waits for this one's items.
func (w *Waves) cleared() bool {
	return !w.checkpoint.Passed.IsZero() || w.passedOver(w.checkpoint.Wave)
}

// soakEnd is zero if the wave has not passed.
func (w *Waves) soakEnd() time.Time { return w.config.SoakEnd(w.checkpoint) }

// soaked reports whether no soak is running and no verdict is awaited.
func (w *Waves) soaked(now time.Time) bool { return !w.soakEnd().After(now) && !w.awaitsVerdict() }

func (w *Waves) awaitsVerdict() bool {
	c := &w.checkpoint
	return w.config.Verify && !c.VerifierAccepted && (c.Objection != "" || !c.Passed.IsZero() && !c.Verified)
}

func (w *Waves) laterWork() bool {
	for i := w.checkpoint.Wave + 1; i < len(w.core.stages); i++ {
		if w.core.stages[i].unfinished() > 0 {
			return true
		}
	}
	return false
}

// successor returns the wave that opens next.
func (w *Waves) successor() int {
	next := w.checkpoint.Wave + 1
	for w.passedOver(next) {
		next++
	}
	return next
}

func (w *Waves) passedOver(wave int) bool {
	return wave < len(w.config.Waves) && w.config.Waves[wave].Optional && w.core.stages[wave].total == 0
}

func (w *Waves) approved(wave int) bool {
	if wave >= len(w.config.Waves) || !w.config.Waves[wave].Approval {
		return true
	}
	_, found := slices.BinarySearch(w.checkpoint.Approved, w.config.Waves[wave].Name)
	return found
}

// unapproved names the first wave after the current one, up to last, that lacks
// its approval. It is empty if there is none.
func (w *Waves) unapproved(last int) string {
	for i := w.checkpoint.Wave + 1; i <= last; i++ {
		if !w.approved(i) {
			return w.config.Waves[i].Name
		}
	}
	return ""
}
