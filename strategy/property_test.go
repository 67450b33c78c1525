package strategy_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

var seeds = flag.Uint64("seeds", 100, "how many random rollouts to compare with the model")

// TestAgainstModel drives random rollouts through random events. At each step the
// strategy must decide as the model does, and as one rebuilt from scratch does.
func TestAgainstModel(t *testing.T) {
	schedules := []*window.Schedule{
		nil, nil, schedule("00:00-06:00"), schedule("00:00-06:00"), schedule("02:00-03:00"), schedule("04:00-20:00"),
		schedule("Sat 22:00-04:00 Europe/Berlin"), schedule("weekdays", "12:00-13:00"), schedule("always", "2026-06-11..2026-06-12"),
		schedule("always", "2027-06-13"), schedule("2026-06-10..2026-06-11"), window.NewSchedule(nil, nil),
	}
	seen := map[strategy.Code]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &trial{t: t, Rand: rand.New(rand.NewPCG(seed, 0)), now: wednesday, seen: seen}
			for range 1 + r.IntN(5) {
				r.schedules = append(r.schedules, pick(r.Rand, schedules...))
			}
			r.begin()
			for range 60 {
				r.step()
				for range 1 + r.IntN(3) {
					r.disturb()
				}
			}
			r.finish()
		})
	}
	require.Len(t, seen, 13, "every code but two of the holds' should have come up: %v", seen)
}

type trial struct {
	*rand.Rand
	t         *testing.T
	schedules []*window.Schedule
	seen      map[strategy.Code]int
	model     *model
	waves     *strategy.Waves
	plan      strategy.Plan
	now       time.Time
}

func (r *trial) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *trial) amount() strategy.Amount {
	return pick(r.Rand, strategy.Count(1), strategy.Count(2), strategy.Count(3), strategy.Percent(10), strategy.Percent(50))
}

func (r *trial) begin() {
	var none strategy.Amount
	c := strategy.Config{
		Pace: strategy.Pace{
			Parallel: pick(r.Rand, none, r.amount(), strategy.Count(6), strategy.Count(100)), Limits: map[string]strategy.Amount{},
			Spacing: pick(r.Rand, 0, 0, 0, 20*time.Minute), Estimate: pick(r.Rand, 0, time.Hour),
		},
		MaxFailures: pick(r.Rand, none, r.amount()), Verify: r.oneIn(3),
		Start: pick(r.Rand, time.Time{}, time.Time{}, wednesday.Add(3*time.Hour)),
	}
	for _, key := range []string{"region", "rack", "plan"} {
		if r.oneIn(2) {
			c.Pace.Limits[key] = r.amount()
		}
	}
	for i := range pick(r.Rand, 0, 0, 1, 2, 3) {
		w := strategy.Wave{
			Name: fmt.Sprint("w", i), Size: pick(r.Rand, none, r.amount(), r.amount()), PromoteAt: pick(r.Rand, none, r.amount()),
			Soak: pick(r.Rand, 0, 5*time.Hour), Approval: r.oneIn(4), Optional: r.oneIn(2),
		}
		if plan := pick(r.Rand, "", "", "a", "unknown"); plan != "" {
			w.Select = func(_ string, labels map[string]string) bool { return labels["plan"] == plan }
		}
		c.Waves = append(c.Waves, w)
	}
	r.model = &model{Config: c}
	for range r.IntN(40) {
		r.model.items = append(r.model.items, r.newItem())
	}
	shuffled := r.shuffled()
	c.Assign(r.model.items, r.now)
	c.Assign(shuffled, r.now)
	for _, item := range shuffled {
		require.Equal(r.t, r.find(item.ID).Wave, item.Wave, "the wave of %s depends on the order", item.ID)
	}
	r.waves = r.rebuilt()
}

func (r *trial) newItem() strategy.Item {
	item := strategy.Item{ID: fmt.Sprintf("%d-%d", r.IntN(100), len(r.model.items)), State: strategy.Pending}
	r.dress(&item)
	return item
}

func (r *trial) dress(item *strategy.Item) {
	item.Labels = map[string]string{"region": pick(r.Rand, "eu", "us", ""), "rack": fmt.Sprint(r.IntN(6)), "plan": pick(r.Rand, "a", "b")}
	item.Schedule, item.Immediate = pick(r.Rand, r.schedules...), r.oneIn(12)
	item.Estimate = pick(r.Rand, 0, time.Duration(r.IntN(24))*15*time.Minute)
	if r.oneIn(60) {
		item.Estimate = 368 * 24 * time.Hour
	}
	item.Deferrals = pick(r.Rand, 0, 0, 0, 1, 2, 500)
	item.Hold = strategy.Hold{}
	if r.oneIn(5) {
		item.Hold = pick(r.Rand, strategy.Hold{Code: strategy.WaitLocked}, strategy.Hold{Code: strategy.WaitNotice, Until: r.now.Add(time.Duration(r.IntN(40)) * time.Hour)})
	}
}

func (r *trial) find(id string) *strategy.Item {
	return &r.model.items[slices.IndexFunc(r.model.items, func(i strategy.Item) bool { return i.ID == id })]
}

func (r *trial) shuffled() []strategy.Item {
	items := slices.Clone(r.model.items)
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (r *trial) rebuilt() *strategy.Waves {
	w := rebuild(r.t, r.model.Config, r.model.Checkpoint, r.shuffled())
	w.SetPaused(r.model.paused)
	return w
}

func (r *trial) step() {
	t, m, twin := r.t, r.model, r.rebuilt()
	want, after := m.next(r.now)
	r.plan = r.waves.Next(r.now)
	for _, got := range []strategy.Plan{r.plan, twin.Next(r.now)} {
		require.Equal(t, want.Start, got.Start, "at %s", r.now)
		require.Equal(t, []any{want.Halt.Cause, want.Verify, want.Done}, []any{got.Halt.Cause, got.Verify, got.Done})
		r.checkWake(after, got.Wake)
	}
	require.True(t, m.Equal(r.waves.Checkpoint()), "want %+v, got %+v", m.Checkpoint, r.waves.Checkpoint())
	require.True(t, m.Equal(twin.Checkpoint()))
	require.Equal(t, r.waves.Progress(r.now), twin.Progress(r.now))
	r.checkReasons(after, twin)

	for _, start := range r.plan.Start {
		if r.oneIn(8) {
			r.plan.Wake = r.now // the driver did not make this start, so it asks again
			continue
		}
		r.waves.Started(start.ID, r.now)
		r.find(start.ID).State, m.LastStart = strategy.InProgress, latest(m.LastStart, r.now)
	}
}

// checkWake makes sure that no start is slept through.
func (r *trial) checkWake(after *model, wake time.Time) {
	require.True(r.t, wake.IsZero() || wake.After(r.now), "wakes at %s, at %s", wake, r.now)
	if wake.IsZero() {
		wake = r.now.Add(200 * time.Hour)
	}
	for _, at := range []time.Time{wake.Add(-1), r.now.Add(time.Duration(r.Int64N(int64(wake.Sub(r.now)))))} {
		plan, _ := after.clone().next(at)
		require.Empty(r.t, plan.Start, "at %s it sleeps until %s, past %s", r.now, wake, at)
	}
}

func (r *trial) checkReasons(after *model, twin *strategy.Waves) {
	t, hopeless, eligible := r.t, 0, false
	for i, item := range r.model.items {
		wait := r.waves.Explain(item.ID, r.now)
		if other := twin.Explain(item.ID, r.now); wait != other {
			require.Equal(t, wait, other)
		}
		ok := strings.HasPrefix(wait.Message, item.ID+" ") && (wait.Until.IsZero() || wait.Until.After(r.now))
		switch {
		case item.State != strategy.Pending:
			ok = ok && wait.Code == strategy.Code(item.State)
		case after.items[i].State == strategy.InProgress:
			ok = ok && wait.Code == strategy.WaitParallel && strings.Contains(wait.Message, "is next")
		default:
			ok = ok && after.bearsOut(wait, item, r.plan.Halt.Cause != "", r.now)
			r.seen[wait.Code]++
		}
		if !ok {
			t.Fatalf("at %s, %+v is not true of %+v", r.now, wait, item)
		}
		if wait.Code == strategy.WaitNoWindow {
			hopeless++
		}
		eligible = eligible || byPace(wait.Code)
	}
	if r.oneIn(3) {
		return // so that nothing comes to depend on a call of Waiting
	}
	wait, ok := r.waves.Waiting(r.now)
	if r.model.pending() == 0 {
		require.Equal(t, r.model.soaking(r.now) || r.model.unverified(), ok)
		return
	}
	require.True(t, ok)
	require.Equal(t, r.waves.Explain(wait.ID, r.now), wait)
	require.Equal(t, strategy.Pending, r.find(wait.ID).State)
	require.Equal(t, hopeless == r.model.pending(), wait.Code == strategy.WaitNoWindow, "at %s: %+v", r.now, wait)
	require.Equal(t, eligible, byPace(wait.Code), "%+v", wait)
}

func byPace(code strategy.Code) bool {
	return code == strategy.WaitParallel || code == strategy.WaitLimit || code == strategy.WaitSpacing
}

func (r *trial) update(item *strategy.Item, state strategy.State) {
	item.State, item.Round = state, r.model.Round
	require.NoError(r.t, r.waves.Update(*item))
}

func (r *trial) control(c strategy.Checkpoint) {
	r.model.Checkpoint = c
	r.waves = r.rebuilt()
}

func (r *trial) disturb() {
	m := r.model
	switch n := r.IntN(40); {
	case n < 12:
		for i := range m.items {
			if m.items[i].State == strategy.InProgress && r.oneIn(2) {
				r.update(&m.items[i], pick(r.Rand, strategy.Succeeded, strategy.Succeeded, pick(r.Rand, strategy.Succeeded, strategy.Failed, strategy.Skipped, strategy.Pending)))
			}
		}
	case n < 20:
		r.now = r.now.Add(time.Duration(r.IntN(8)) * 15 * time.Minute)
	case n < 24:
		r.now = latest(r.now, r.plan.Wake)
	case n < 25:
		r.now = r.now.Add(pick(r.Rand, -1, -time.Hour, -9*time.Hour, 30*time.Hour, pick(r.Rand, 1, 363*24*time.Hour)))
	case n < 27:
		item := r.newItem()
		item.Inserted, item.Wave = !r.oneIn(4), m.LastWave()
		m.items = append(m.items, item)
		require.NoError(r.t, r.waves.Insert(item))
	case n < 28:
		m.paused = r.oneIn(3)
		r.waves.SetPaused(m.paused)
	case n < 31 && m.unverified():
		err := pick(r.Rand, nil, nil, errors.New("bad"))
		m.verdict(r.now, err)
		r.waves.Verified(r.now, err)
	case n < 33 && r.plan.Halt.Cause != "":
		r.control(m.Accept(r.plan.Halt.Cause))
		r.plan.Halt = strategy.Halt{}
	case n < 34 && m.lacksApproval(m.Wave+r.IntN(2)):
		r.control(m.Approve(m.WaveName(m.Wave + r.IntN(2))))
	case len(m.items) > 0:
		r.disturbItem(&m.items[r.IntN(len(m.items))])
	}
}

func (r *trial) disturbItem(item *strategy.Item) {
	switch {
	case item.State == strategy.Failed:
		r.update(item, strategy.Pending)
		if r.oneIn(2) {
			r.control(r.model.Retry(item.Wave))
		}
	case r.oneIn(6):
		require.Equal(r.t, item.State == strategy.Pending, r.waves.Cancel(item.ID))
		if item.State == strategy.Pending {
			item.State = strategy.Canceled
		}
	default:
		r.dress(item)
		r.update(item, item.State)
	}
}

// finish lets all go well from here on. The wake-ups must then come to an end,
// with the rollout done unless something can never start.
func (r *trial) finish() {
	m := r.model
	m.paused = false
	for i := range m.items {
		m.items[i].Hold = strategy.Hold{}
	}
	for _, w := range m.Waves {
		m.Checkpoint = m.Approve(w.Name)
	}
	r.waves = r.rebuilt()
	for range 500 {
		r.step()
		running := m.count(func(i strategy.Item) bool { return i.State == strategy.InProgress })
		switch {
		case running > 0:
			for i := range m.items {
				if m.items[i].State == strategy.InProgress {
					r.update(&m.items[i], strategy.Succeeded)
				}
			}
		case r.plan.Halt.Cause != "":
			r.control(m.Accept(r.plan.Halt.Cause))
		case !r.plan.Wake.IsZero():
			r.now = r.plan.Wake
		case r.plan.Verify:
			m.verdict(r.now, nil)
			r.waves.Verified(r.now, nil)
		default:
			stuck := m.count(func(i strategy.Item) bool { return r.waves.Explain(i.ID, r.now).Code == strategy.WaitNoWindow })
			require.Equal(r.t, stuck == 0, r.plan.Done)
			return
		}
	}
	r.t.Fatal("the rollout does not end")
}
