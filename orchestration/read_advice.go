package orchestration

import (
	"context"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/record"
)

// maxForecastsAtOnce bounds the memory that advice takes on a machine with many cores.
const maxForecastsAtOnce = 8

// Goal is a time by which an orchestration should have finished.
type Goal struct {
	// ID names the orchestration.
	ID string
	By time.Time
	// WhatIf holds in every forecast.
	WhatIf WhatIf
	// Progress, unless it is nil, is called after each forecast, one call at a
	// time. The number that are planned may change as advice goes on.
	Progress func(done, planned int)
}

// Advice says whether a [Goal] is met and, if it is not, what would help.
type Advice struct {
	// ID and By are the goal's.
	ID string    `json:"-"`
	By time.Time `json:"-"`
	// Meets says that the orchestration finishes at or before the goal's time.
	Meets bool `json:"meets"`
	// Late are the IDs of the runtimes whose operations end after that time or never, in order.
	Late []string `json:"late"`
	// Changes are those that bring the finish forward, soonest first.
	Changes []Change `json:"changes"`
}

// Change is the outcome of a forecast in which one thing alone was lifted.
type Change struct {
	// Lifted names that thing as a rollout file or a policy does: parallel,
	// limits.KEY, spacing, notice, waves[N].parallel, waves[N].soak, guards[N],
	// windows or freezes. N counts from 0.
	Lifted string `json:"change"`
	// Name is that of the wave or the guard, if the thing is one and has one.
	Name string `json:"-"`
	// To is set where a higher parallel meets the goal. It is a value that
	// does, and of which one less does not. Finish is then that value's.
	To     int       `json:"to,omitempty"`
	Finish time.Time `json:"finish"`
	Meets  bool      `json:"meets"`

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

// Advise forecasts whether one of the orchestrations meets a goal, with the others
// going on as they are. If it does not, Advise forecasts it again without each thing
// that may hold its work back. The forecasts run side by side, until ctx ends.
func (j *JointView) Advise(ctx context.Context, goal Goal) (Advice, error) {
	a := &adviser{goal: goal, at: j.at, rollouts: j.rollouts(), subject: j.index(goal.ID), planned: 1}
	if a.subject < 0 {
		return Advice{}, errorf(ErrNotFound, "orchestration %q is not among those that are forecast", record.Clip(goal.ID))
	}
	if goal.By.IsZero() {
		return Advice{}, errorf(ErrInvalid, "advice needs the time by which to finish")
	}
	// This first forecast also works every schedule out, so that the others only read the rollouts.
	present, err := a.forecast(ctx, a.rollouts, noGuard)
	if err != nil {
		return Advice{}, err
	}
	advice := Advice{ID: goal.ID, By: goal.By, Meets: a.meets(present.finish), Late: present.late(goal.By), Changes: []Change{}}
	if advice.Meets {
		return advice, nil
	}
	changes, err := a.tryAll(ctx, liftsOf(a.rollouts[a.subject]), present.peak)
	if err != nil {
		return Advice{}, err
	}
	for _, change := range changes {
		if !change.Finish.IsZero() && (!present.finished() || change.Finish.Before(present.finish)) {
			advice.Changes = append(advice.Changes, change)
		}
	}
	slices.SortStableFunc(advice.Changes, func(a, b Change) int { return a.Finish.Compare(b.Finish) })
	return advice, nil
}

// late returns the IDs of the runtimes whose operations end after a time, or never.
func (s *simulation) late(by time.Time) []string {
	late := []string{}
	for i, run := range s.runs {
		if run.state == Pending || !run.start.IsZero() && run.end.After(by) {
			late = append(late, s.r.operations[i].Runtime.ID)
		}
	}
	return late
}

// An adviser runs the forecasts for one goal.
type adviser struct {
	goal     Goal
	at       time.Time
	rollouts []*rollout
	subject  int // the index of the goal's rollout

	mu            sync.Mutex
	done, planned int
}

func (a *adviser) meets(finish time.Time) bool { return !finish.IsZero() && !finish.After(a.goal.By) }

// tryAll returns the outcome of each lift, given the most operations that are in progress at once without any.
func (a *adviser) tryAll(ctx context.Context, lifts []lift, peak int) ([]Change, error) {
	a.plan(len(lifts))
	changes := make([]Change, len(lifts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxForecastsAtOnce))
	for i, l := range lifts {
		group.Go(func() error {
			lifted, err := a.try(ctx, l)
			if err != nil {
				return err
			}
			changes[i] = Change{Lifted: l.key, Name: l.name, Finish: lifted.finish, Meets: a.meets(lifted.finish)}
			if l.key == parallelKey && changes[i].Meets {
				changes[i].To, changes[i].Finish, err = a.findParallel(ctx, peak, lifted.peak)
			}
			return err
		})
	}
	return changes, group.Wait()
}

// findParallel halves the gap between a parallel that is too low and one that is
// enough. It returns a value that is enough and of which one less is not, and its finish.
func (a *adviser) findParallel(ctx context.Context, tooLow, enough int) (parallel int, finish time.Time, err error) {
	a.plan(bits.Len(uint(max(enough-tooLow, 1))))
	for enough-tooLow > 1 {
		middle := (tooLow + enough) / 2
		s, err := a.try(ctx, parallelOf(middle))
		switch {
		case err != nil:
			return 0, finish, err
		case a.meets(s.finish):
			enough = middle
			finish = s.finish
		default:
			tooLow = middle
		}
	}
	if !finish.IsZero() {
		return enough, finish, nil
	}
	s, err := a.try(ctx, parallelOf(enough))
	if err != nil {
		return 0, finish, err
	}
	return enough, s.finish, nil
}

// try forecasts the goal's rollout with one thing lifted.
func (a *adviser) try(ctx context.Context, l lift) (*simulation, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rollouts := slices.Clone(a.rollouts)
	rollouts[a.subject] = rollouts[a.subject].variant(l.edit, a.at)
	return a.forecast(ctx, rollouts, l.guard)
}

// forecast simulates the rollouts until the goal's has finished, without the guard of its policy that has the given index.
func (a *adviser) forecast(ctx context.Context, rollouts []*rollout, liftedGuard int) (*simulation, error) {
	joint, err := newJointSimulation(rollouts, a.goal.WhatIf, a.at)
	if err != nil {
		return nil, err
	}
	subject := joint.members[a.subject]
	if liftedGuard != noGuard {
		subject.config.Guards.Lift(liftedGuard)
	}
	if err := joint.run(ctx, subject); err != nil {
		return nil, err
	}
	a.countDone()
	return subject, nil
}

func (a *adviser) plan(forecasts int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.planned += forecasts
}

func (a *adviser) countDone() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.done++
	if a.goal.Progress != nil {
		a.goal.Progress(a.done, max(a.done, a.planned))
	}
}
