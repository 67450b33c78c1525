package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// rollout is the test's account of an orchestration: what readers last saw of
// it, and what the test itself knows to have happened.
type rollout struct {
	orchestration.Orchestration
	id        string
	name      string // unlike the ID, no later one has it
	submitted orchestration.Spec
	order     int // the commit that submitted it
	deleted   bool
	replaced  bool // its ID has been used again
	// predecessor is the one that its spec supersedes, and not any namesake of that.
	predecessor *rollout
	// reverted is the same for the one that it reverts.
	reverted *rollout
	hasEnded bool // at some time, if it reverts another

	// soakStands says that it was standing and soaking before the latest commit.
	soakStands bool
	forcing    forcing
	// firstForcing is the soonest that any of its deadlines has been, or zero.
	firstForcing                 time.Time
	health                       health
	standsSince, incompleteSince time.Time

	latest map[string]*operation // by runtime
	byID   map[string]*operation
	all    []*operation
	events []orchestration.Event

	approved, excused map[string]bool // by wave
	verified          map[string]bool // by wave: a final check has passed, or was waived
	inserted          map[string]int  // by runtime: the attempt that its insert calls for
	named             map[string]bool // by runtime: an insert has named it
	insertedAll       bool
	misses            map[string]int    // by runtime: the credible answers of the resolver that left it out
	lossAccepted      bool              // a person has accepted that runtimes vanished
	resolvedBy        map[*process]bool // since another process last started something
	pausedByPerson    bool
	postponements     map[string][]time.Time // by runtime: all that its operations have had
	lastStart         time.Time
	leastTimeout      time.Duration // of all that its spec has had
	leastRetries      int
	owners            map[int64]*process // by fence
	fence             int64              // the highest that an executor has seen
	fenceSince        time.Time
	watchers          map[*control]func()
}

type operation struct {
	orchestration.Operation
	name string
	// createdBy and endedBy are commits.
	createdBy, endedBy int
	// forcing is the deadline as it was at its last start.
	forcing         forcing
	skippedAsOutrun bool
	// joinedDuringSoak marks a standing orchestration's latecomer, which its wave does not wait for.
	joinedDuringSoak bool

	immediate bool
	// until is when immediate ends, or zero.
	until                    time.Time
	retry, abandoned         bool
	forgiven                 bool
	successor                *operation // has started on its runtime, and supersedes it
	begun                    bool       // it has been in progress
	worked                   bool       // it is in progress, or was and may have done something
	workedBefore             bool       // worked, before its last start
	deferrals                int
	rescheduled              bool // by a person, in its own orchestration
	notBefore, deferredUntil time.Time

	// unreachable: its first notice was rejected after it had been called off.
	// The manager then gives its notices up, so that a bad address can be skipped.
	unreachable bool

	calls      []*call // since it last became in progress
	notices    []delivery
	courtesies []courtesy

	// readySince is since when only spacing and the lack of a slot have kept it back, or zero.
	readySince time.Time

	idleSince, misledSince, forgottenSince, unremindedSince time.Time
}

// author is who made a commit.
type author struct {
	process *process
	control *control // nil for a driver
	how     string
}

func (a author) did(verbs ...string) bool {
	return a.control != nil && slices.Contains(verbs, a.control.verb)
}

func newRollout(spec orchestration.Spec, name string) *rollout {
	return &rollout{
		name: name, postponements: map[string][]time.Time{},
		named: map[string]bool{}, misses: map[string]int{}, resolvedBy: map[*process]bool{},
		id: spec.ID, submitted: spec, leastRetries: 3, latest: map[string]*operation{}, byID: map[string]*operation{},
		approved: map[string]bool{}, excused: map[string]bool{}, verified: map[string]bool{}, inserted: map[string]int{},
		owners: map[int64]*process{}, watchers: map[*control]func(){},
	}
}

// current returns the latest orchestration of each ID.
func (w *world) current() []*rollout {
	return slices.DeleteFunc(slices.Clone(w.rollouts), func(r *rollout) bool { return r.replaced })
}

func (w *world) rollout(id string) *rollout {
	return w.rollouts[slices.IndexFunc(w.rollouts, func(r *rollout) bool { return r.id == id && !r.replaced })]
}

// operation returns nil for an ID that no reader has seen.
func (w *world) operation(id string) (*rollout, *operation) {
	for _, r := range w.rollouts {
		if op := r.byID[id]; op != nil {
			return r, op
		}
	}
	return nil, nil
}

func (r *rollout) exists() bool { return r.order > 0 && !r.deleted }

func (r *rollout) notifies() bool {
	return r.Spec.Notify || r.Spec.Notice > 0 || r.Spec.Remind > 0 || r.Spec.NotifyProgress
}

func (r *rollout) canceled() bool {
	return r.State == orchestration.Canceling || r.State == orchestration.Canceled
}

func (r *rollout) has(runtime string, state orchestration.State) func() bool {
	return func() bool { return r.latest[runtime] != nil && r.latest[runtime].State == state }
}

func (r *rollout) where(keep func(*operation) bool) (ops []*operation) {
	for _, op := range r.all {
		if r.latest[op.Runtime.ID] == op && keep(op) {
			ops = append(ops, op)
		}
	}
	return ops
}

func (r *rollout) in(state orchestration.State) []*operation {
	return r.where(func(op *operation) bool { return op.State == state })
}

func (r *rollout) waveIndex(name string) int {
	if i := slices.IndexFunc(r.Spec.Waves, func(w orchestration.Wave) bool { return w.Name == name }); i >= 0 {
		return i
	}
	return len(r.Spec.Waves)
}

func (op *operation) immediateAt(t time.Time) bool {
	return op.immediate && (op.until.IsZero() || t.Before(op.until))
}

func (op *operation) estimate(spec orchestration.Spec) time.Duration {
	if op.Parameters["slow"] != "" {
		return slowEstimate
	}
	return spec.Estimate
}

// share is an amount of a total, rounded down.
func share(a strategy.Amount, total int) (n int) {
	if _, err := fmt.Sscanf(a.String(), "%d%%", &n); err == nil {
		return n * total / 100
	}
	return n
}

// review reads an orchestration after a commit, and checks all that has changed.
func (w *world) review(r *rollout, by author) {
	ctx := context.Background()
	o, err := w.reader.Get(ctx, r.id)
	if errors.Is(err, orchestration.ErrNotFound) {
		w.require(!r.exists() || by.did("delete") && r.State.Ended() && r.UndeliveredNotices == 0,
			"only what is finished is deleted", "%s is gone, and was %s", r.id, r.State)
		if r.exists() {
			w.tell("%s is deleted", r.id)
		}
		r.deleted = r.order > 0
		return
	}
	page, pageErr := w.skimmer.Operations(ctx, r.id, orchestration.Query{})
	events, eventsErr := w.reader.Events(ctx, r.id, int64(len(r.events)), 0)
	if err := errors.Join(err, pageErr, eventsErr); err != nil {
		w.require(false, "every state can be read", "%s: %v", r.id, err)
		return
	}
	who := by.process.name + by.how
	if by.control != nil {
		w.tell("%s: %s %s %s", who, by.control.verb, r.id, by.control.detail)
	}
	before := r.Orchestration
	if r.Orchestration = o; r.order == 0 {
		r.order = w.commits
	}
	r.followDeadline(before.Spec, by)
	if timeout := o.Spec.Timeout; timeout > 0 && (r.leastTimeout == 0 || timeout < r.leastTimeout) {
		r.leastTimeout = timeout
	}
	if o.Spec.Retries != nil {
		r.leastRetries = min(r.leastRetries, *o.Spec.Retries)
	}
	var started []*operation
	r.soakStands = before.Spec.Standing && !before.SoakUntil.IsZero()
	for _, seen := range page.Items {
		// One commit may end an operation, and replace it for an insert.
		if old := r.latest[seen.Runtime.ID]; old != nil && old.ID != seen.ID && old.State == orchestration.InProgress {
			ended, err := w.skimmer.Operation(ctx, r.id, old.ID)
			w.require(err == nil, "no more than needed", "%s was replaced, and cannot be read: %v", old.name, err)
			w.enter(r, ended, by, events)
		}
		if op := w.enter(r, seen, by, events); op != nil {
			started = append(started, op)
		}
	}
	for _, e := range events {
		if e.Runtime == "" && e.Type != orchestration.ControlEvent {
			w.tell("%s: %s: %s %s", who, r.id, e.State, e.Message)
		}
	}
	if by.control != nil {
		w.refusalsChangeNothing(by.control, true)
		if by.control.landed != nil {
			by.control.landed()
		}
	}

	w.countsAgree(r, page)
	w.eventsHaveNoGap(r, events)
	w.statesFollowTheOperations(r, before)
	w.nobodyIsLeftOut(r, before)
	w.stopMeansStop(r, before, by, started)
	w.allStopMeansStop(r, before, started)
	w.wavesOpenInTurn(r, before)
	w.operationsShowTheirTimes(r)
	w.groupsStayTogether(r)
	w.standingStands(r, before)
	w.followHealth(r, by)
	w.theLastWordIsGood(r, before)
	for _, op := range started {
		w.neverOutsideTheWindow(r, op, by.process, op.StartedAt)
		w.forcedIsTheTruth(r, op, by.process)
		w.neverOverALimit(r, op)
		w.wavesKeepTheirOwnPace(r, op)
		w.neverOutOfOrder(r, op)
		w.nothingStartsUnwatched(r, op)
		w.revertsUndoOnlyTheirOwn(r, op)
		w.neverPastAGuard(op, by.process)
		w.factsAreFresh(op)
		w.neverBeforeItsTurn(r, op)
		w.neverOverALaterRollout(r, op)
		w.nothingStartsUnannounced(r, op)
		w.nothingStartsUnresolved(r, op, by.process)
		w.postponementsAreInherited(r, op)
		w.deferredGoLast(r, op)
	}
	for _, watch := range r.watchers {
		watch()
	}
}

// enter brings the account of one operation up to date, and returns it if it has just started.
func (w *world) enter(r *rollout, seen orchestration.Operation, by author, events []orchestration.Event) (started *operation) {
	op := r.byID[seen.ID]
	if op == nil {
		op = &operation{name: fmt.Sprintf("%s/%s#%d", r.id, seen.Runtime.ID, seen.Attempt), createdBy: w.commits}
		if old := r.latest[seen.Runtime.ID]; old != nil {
			w.require(old.State != orchestration.InProgress && old.State != orchestration.Succeeded && seen.Attempt > old.Attempt,
				"no more than needed", "%s replaces %s, which is %s", op.name, old.name, old.State)
			op.Outputs = old.Outputs
		}
		op.joinedDuringSoak = r.soakStands && !by.did("retry")
		r.byID[seen.ID], r.latest[seen.Runtime.ID], r.all = op, op, append(r.all, op)
	}
	was := op.Operation
	w.require(r.latest[seen.Runtime.ID] == op, "no more than needed", "%s is back, after it was replaced", op.name)
	op.Operation = seen
	w.noOutputIsLost(op, was.Outputs)
	if was.ID == "" {
		w.exclusionsHold(r, op)
	}
	w.wavesFollowTheLabels(r, op, was)
	if was.State == seen.State {
		return nil
	}
	w.tell("%s%s: %s is %s %s %s", by.process.name, by.how, op.name, seen.State, seen.Wave, seen.Message)
	w.decisions[op.name] = append(w.decisions[op.name], fmt.Sprint(w.clock(time.Now()), seen.State, seen.Wave))
	w.require(!was.State.Ended(), "no more than needed", "%s had ended as %s, and is now %s", op.name, was.State, seen.State)
	w.everyChangeIsAnEvent(r, op, was.State, events)
	w.enterCondition(r, op, was.State)
	if was.State == orchestration.InProgress && !by.did("abandon") {
		w.outcomesAreTheOwners(r, op, by.process)
	}
	if was.State == orchestration.Pending && seen.State.Ended() {
		op.endedBy = w.commits
		op.skippedAsOutrun = strings.HasPrefix(seen.Message, "overtaken")
		w.nothingIsDroppedWithoutCause(r, op, by)
	}
	// One that is put back in a canceled orchestration is canceled in the same commit.
	putBack := seen.State == orchestration.Pending || seen.State == orchestration.Canceled && op.count(defers) > 0
	if was.State == orchestration.InProgress && putBack && !seen.Interrupted && op.count(polls) == 0 {
		op.worked = op.workedBefore // It was put back, and began nothing.
		w.putBackAt[seen.Runtime.ID] = w.commits
	}
	if seen.State != orchestration.InProgress {
		return nil
	}
	op.calls, op.begun = nil, true
	op.forcing = r.forcing
	op.workedBefore, op.worked = op.worked, true
	op.readySince = time.Time{}
	op.idleSince, op.misledSince, op.forgottenSince = time.Time{}, time.Time{}, time.Time{}
	return op
}
