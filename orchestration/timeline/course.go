package timeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// status is an operation's state, with pending told apart by what the forecast
// expects. It is the word that the page shows.
type status string

const (
	succeeded status = "succeeded"
	failed    status = "failed"
	running   status = "in progress"
	expected  status = "expected"
	doomed    status = "assumed to fail"
	pending   status = "pending" // and there is no forecast
	stuck     status = "held"    // until a person steps in
	skipped   status = "skipped"
	canceled  status = "canceled"
	// leftToLater is pending, and will be skipped in favour of a later orchestration.
	leftToLater status = "left to a later rollout"
)

var statuses = []status{succeeded, failed, running, expected, doomed, pending, stuck, leftToLater, skipped, canceled}

// Class names the status in the style sheet.
func (s status) Class() string {
	switch s {
	case running:
		return "running"
	case doomed:
		return "doomed"
	case stuck:
		return "stuck"
	case leftToLater:
		return "pending"
	}
	return string(s)
}

// turn is one runtime's latest operation, as it went or as it is expected to go.
type turn struct {
	runtime, wave string
	status        status
	schedule      *window.Schedule
	start, end    time.Time
	window        window.Span
	forced        bool
	// rank is its value of the label by which the order goes.
	rank string
	// guarded says that it waits for a guard, or will before it starts.
	guarded bool
}

// course is an orchestration's past and its forecast, joined.
type course struct {
	orchestration.Orchestration
	now      time.Time
	zone     *time.Location
	forecast *orchestration.Forecast // nil if there is none
	advice   *orchestration.Advice   // nil if there is none

	turns    []*turn // by start, and those with none last
	counts   map[status]int
	waves    []*wave
	waiting  reasons
	stuck    reasons
	failures reasons
}

func readCourse(ctx context.Context, view *orchestration.View, forecast *orchestration.Forecast) (*course, error) {
	c := &course{Orchestration: view.Orchestration(), now: view.Time(), forecast: forecast, counts: map[status]int{}}
	foreseen := map[string]*orchestration.ForecastOperation{}
	// left has the runtimes that go to a later orchestration, and guarded those that a guard holds for good.
	left, guarded := map[string]bool{}, map[string]bool{}
	if forecast != nil {
		for _, runtime := range forecast.Skipped {
			left[runtime] = true
		}
		for i := range forecast.Operations {
			foreseen[forecast.Operations[i].Runtime.ID] = &forecast.Operations[i]
		}
		for _, u := range forecast.Unschedulable {
			c.stuck.addWait(u.Wait)
			guarded[u.Runtime.ID] = u.Wait.Code == strategy.WaitGuard
		}
	}
	for op := range view.Operations() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := c.newTurn(op, foreseen[op.Runtime.ID])
		if left[t.runtime] {
			t.status = leftToLater
		}
		if order := c.Spec.Order; order != nil {
			t.rank = label.Value(op.Runtime.Labels, order.By)
		}
		t.guarded = t.guarded || guarded[t.runtime]
		t.schedule = view.Schedule(t.runtime)
		c.turns = append(c.turns, t)
		c.counts[t.status]++
		switch t.status {
		case failed:
			c.failures.add("", name(t.runtime)+": "+cmp.Or(op.Message, "no message"))
		case expected, doomed, pending:
			wait, err := view.Explain(t.runtime)
			if err != nil {
				return nil, err
			}
			c.waiting.addWait(wait)
			t.guarded = t.guarded || wait.Code == strategy.WaitGuard
		}
	}
	slices.SortFunc(c.turns, func(a, b *turn) int {
		if a.start.IsZero() != b.start.IsZero() {
			return b.start.Compare(a.start)
		}
		return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.runtime, b.runtime))
	})
	c.zone, c.waves = sharedZone(c.turns), c.readWaves()
	return c, ctx.Err()
}

func (c *course) newTurn(op orchestration.Operation, foreseen *orchestration.ForecastOperation) *turn {
	t := &turn{runtime: op.Runtime.ID, wave: op.Wave, status: status(op.State), window: op.Window, forced: op.Forced}
	switch {
	case op.State.Ended():
		t.start, t.end = op.StartedAt, op.EndedAt
		t.forced = op.Forced && !op.StartedAt.IsZero()
	case op.State == orchestration.InProgress:
		if t.start = op.StartedAt; foreseen != nil {
			t.end = foreseen.End
		}
	case foreseen != nil:
		t.status, t.start, t.end, t.window = expected, foreseen.Start, foreseen.End, foreseen.Window
		t.forced = foreseen.Forced
		t.guarded = foreseen.WaitsForGuard
		if foreseen.State == orchestration.Failed {
			t.status = doomed
		}
	case c.forecast != nil:
		t.status = stuck
		t.forced = false
	}
	return t
}

// sharedZone is the zone that all runtimes have, or else UTC.
func sharedZone(turns []*turn) *time.Location {
	if len(turns) == 0 {
		return time.UTC
	}
	zone := turns[0].schedule.Location()
	if slices.ContainsFunc(turns, func(t *turn) bool { return t.schedule.Location().String() != zone.String() }) {
		return time.UTC
	}
	return zone
}

// finish is when the orchestration ended or is expected to, or zero.
func (c *course) finish() time.Time {
	if c.State.Ended() || c.forecast == nil {
		return c.EndedAt
	}
	return c.forecast.Finish
}

// begun reports whether any operation has started or ended.
func (c *course) begun() bool {
	return c.counts[expected]+c.counts[doomed]+c.counts[pending]+c.counts[stuck]+c.counts[leftToLater] < len(c.turns)
}

// extent is the first start and the last end of some turns. Either may be zero.
func extent(turns []*turn) (first, last time.Time) {
	for _, t := range turns {
		first, last = earlier(first, t.start), later(last, t.end)
	}
	return first, last
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
