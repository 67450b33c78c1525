package orchestration_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

var forecastSeeds = flag.Int("forecast.seeds", 300, "how many random rollouts to run beside their forecasts; as many again may have guards, an order and a deadline")

// The manager runs a random rollout on a fake clock. It is forecast before it is
// submitted and at random moments on the way, and every forecast must come true.
func TestForecastIsWhatTheManagerDoes(t *testing.T) {
	t.Parallel()
	seeds := *forecastSeeds
	if testing.Short() {
		seeds = min(seeds, 40)
	}
	var ran, finished, paused, stuck, midway int
	for seed := range seeds * 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := forecastRandomWorld(t, forecastDice{rand.New(rand.NewPCG(uint64(seed), 6))}, seed >= seeds && seed%2 == 0)
			if seed >= seeds && seed%4 < 2 {
				w.addOrderAndPace()
			}
			if seed >= seeds && seed%3 == 0 {
				w.addDeadline()
			}
			defer func() {
				if t.Failed() {
					text, _ := json.Marshal(w)
					t.Logf("%s", text)
				}
			}()
			forecasts, got := w.drive(t)
			for i, f := range forecasts {
				require.Equal(t, got, forecastOutcomeOf(f), "forecast %d, made at %s", i, f.At)
			}
			switch ran, midway = ran+1, midway+len(forecasts)-1; {
			case got.Finish != "":
				finished++
			case got.Pause != "":
				paused++
			default:
				stuck++
			}
		})
	}
	t.Logf("%d finished, %d paused, %d stuck; %d forecasts midway", finished, paused, stuck, midway)
	if ran >= 100 {
		require.True(t, finished > ran/3 && paused > ran/20 && stuck > ran/50 && midway > ran, "the rollouts are not varied enough")
	}
}

// forecastOutcome is all that a forecast claims, in a form that compares legibly.
type forecastOutcome struct {
	Operations map[string]string
	Finish     string
	Pause      strategy.Cause
}

func forecastTurn(wave string, state orchestration.State, start, end time.Time, in window.Span, forced bool) string {
	if state == orchestration.Pending {
		return wave + " never"
	}
	return fmt.Sprintf("%s %s %s in %s, forced: %t", wave, state, window.Span{Begin: start, End: end}, in, forced)
}

func forecastOutcomeOf(f orchestration.Forecast) forecastOutcome {
	o := forecastOutcome{Operations: map[string]string{}}
	for _, op := range f.Operations {
		o.Operations[op.Runtime.ID] = forecastTurn(op.Wave, op.State, op.Start, op.End, op.Window, op.Forced)
	}
	for _, u := range f.Unschedulable {
		o.Operations[u.Runtime.ID] = u.Wave + " never"
	}
	o.conclude(f.Finish, f.Pause)
	return o
}

func (o *forecastOutcome) conclude(finish time.Time, pause *orchestration.Pause) {
	if !finish.IsZero() {
		o.Finish = finish.Format(time.RFC3339Nano)
	}
	if pause != nil {
		o.Pause = pause.Cause
	}
}

// forecastWorld is a rollout, and what will really happen to it.
type forecastWorld struct {
	At        time.Time
	Spec      orchestration.Spec
	Fleet     orchestration.Fleet
	Policy    *window.Policy
	WhatIf    orchestration.WhatIf
	Estimates map[string]time.Duration // the factory's

	dice    forecastDice
	guarded bool
}

func (w *forecastWorld) config(clock window.Clock) orchestration.Config {
	const year = 365 * 24 * time.Hour
	return orchestration.Config{
		Store: memory.New(), Resolver: w.Fleet, Policy: w.Policy, Clock: clock, PollInterval: year, ResolveInterval: year,
		Notifier: orchestration.NotifierFunc(func(context.Context, []orchestration.Notice) error { return nil }),
		Factory: orchestration.OperationFactoryFunc(func(_ context.Context, _ orchestration.Orchestration, r orchestration.Runtime) (orchestration.Work, error) {
			return orchestration.Work{Estimate: w.Estimates[r.ID]}, nil
		}),
		Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			id, takes := op.Runtime.ID, w.Spec.Estimate
			for _, durations := range []map[string]time.Duration{w.Estimates, w.WhatIf.Durations} {
				if d, ok := durations[id]; ok {
					takes = d
				}
			}
			if left := op.StartedAt.Add(takes).Sub(clock.Now()); left > 0 {
				return orchestration.Poll(left), nil
			}
			if slices.Contains(w.WhatIf.Failures, id) {
				return orchestration.Result{}, errors.New("as foretold")
			}
			return orchestration.Result{}, nil
		}),
	}
}

// drive runs the rollout until it ends, or has done nothing for years. It returns
// the forecasts made on the way, and what happened.
func (w *forecastWorld) drive(t *testing.T) (forecasts []orchestration.Forecast, _ forecastOutcome) {
	ctx, id, clock := t.Context(), w.Spec.ID, windowtest.NewClock(w.At)
	if w.Estimates == nil {
		view, err := orchestration.Preview(w.Spec, w.Fleet, w.Policy, w.At)
		require.NoError(t, err)
		f, err := view.Forecast(ctx, w.WhatIf)
		require.NoError(t, err)
		forecasts = append(forecasts, f)
	}
	config := w.config(clock)
	m, err := orchestration.New(config)
	require.NoError(t, err)
	_, err = m.Submit(ctx, w.Spec)
	require.NoError(t, err)
	for _, wave := range w.Spec.Waves {
		if wave.Approval && w.WhatIf.ApprovalDelay == 0 {
			require.NoError(t, m.Approve(ctx, id, wave.Name))
		}
	}

	var madeInPause []int
	var approval time.Time // when the one that is awaited will be given
	var counts map[orchestration.State]int
	countsChanged := w.At
	for passes := 0; clock.Now().Before(w.At.AddDate(20, 0, 0)); passes++ {
		require.Less(t, passes, 2000, "the manager makes no progress")
		pass, err := m.Reconcile(ctx, id)
		require.NoError(t, err)
		if pass.Done {
			break
		}
		o, err := m.Get(ctx, id)
		require.NoError(t, err)
		now, next := clock.Now(), clock.Now().Add(pass.After)
		if !maps.Equal(counts, o.Counts) {
			counts, countsChanged = o.Counts, now
		}
		// What waits behind a failure is announced anew for every window, and that never ends.
		if (w.guarded || w.Spec.Order != nil) && now.After(countsChanged.AddDate(1, 0, 0)) {
			break
		}
		switch {
		case o.Approval == "" || o.Pause != nil || now.Before(o.SoakUntil) || now.Before(w.Spec.Start):
			approval = time.Time{}
		case approval.IsZero():
			approval = now.Add(w.WhatIf.ApprovalDelay)
		case now.Equal(approval):
			require.NoError(t, m.Approve(ctx, id, o.Approval))
			approval = time.Time{}
			continue
		}
		if !approval.IsZero() && approval.Before(next) {
			next = approval
		}

		// A forecast counts an approval's delay from its own time, so none is made during one.
		if approval.IsZero() && (passes == 0 || w.dice.oneIn(4)) {
			clock.Set(forecastPick(w.dice, now, now.Add(next.Sub(now)/2), next))
			f, err := m.Forecast(ctx, id, w.WhatIf)
			require.NoError(t, err)
			if o.Pause != nil {
				require.Equal(t, o.Pause, f.Pause)
				madeInPause = append(madeInPause, len(forecasts))
			}
			forecasts = append(forecasts, f)
		}
		if w.dice.oneIn(20) {
			m, err = orchestration.New(config) // a restart
			require.NoError(t, err)
		}
		clock.Set(next)
	}

	o, err := m.Get(ctx, id)
	require.NoError(t, err)
	// These rightly named the pause that they were in. Work that was still in
	// progress may since have given it another cause.
	for _, i := range madeInPause {
		forecasts[i].Pause = o.Pause
	}
	return forecasts, outcomeInStore(t, m, id)
}

// outcomeInStore leaves out the operations that were skipped, as a forecast's do.
func outcomeInStore(t *testing.T, m *orchestration.Manager, id string) forecastOutcome {
	view, err := m.View(t.Context(), id)
	require.NoError(t, err)
	got := forecastOutcome{Operations: map[string]string{}}
	for op := range view.Operations() {
		if op.State != orchestration.Skipped {
			got.Operations[op.Runtime.ID] = forecastTurn(op.Wave, op.State, op.StartedAt, op.EndedAt, op.Window, op.Forced)
		}
	}
	got.conclude(view.Orchestration().EndedAt, view.Orchestration().Pause)
	return got
}

type forecastDice struct{ *rand.Rand }

func forecastPick[T any](d forecastDice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d forecastDice) oneIn(n int) bool { return d.IntN(n) == 0 }

// quarters is some quarters of an hour. Round lengths make events coincide.
func (d forecastDice) quarters(most int) time.Duration {
	return time.Duration(1+d.IntN(most)) * 15 * time.Minute
}

// sometimes is quarters one time in n, and otherwise zero.
func (d forecastDice) sometimes(n, most int) time.Duration {
	if d.oneIn(n) {
		return d.quarters(most)
	}
	return 0
}

func (d forecastDice) amount(most int) strategy.Amount {
	return forecastPick(d, strategy.Count(1+d.IntN(most)), strategy.Percent(1+d.IntN(100)))
}

func (d forecastDice) windows() (windows []window.Window) {
	for range 1 + d.IntN(2) {
		windows = append(windows, window.MustParse(forecastPick(d,
			"always", "daily 01:00-04:00 Europe/Berlin", "Sat 22:00-04:00 Europe/Berlin", "Sun 01:00-05:00 America/New_York",
			"weekdays 20:00 for 3h Asia/Kolkata", "weekends", "2nd Tue +4d 23:00 for 4h", "cron 0 */6 * * * for 2h",
			"Fri 22:00-Mon 06:00", "Wed 02:00-03:00", "2027-03-20..2027-03-29",
		)))
	}
	return windows
}

func (d forecastDice) freezes() []window.Window {
	if !d.oneIn(3) {
		return nil
	}
	return []window.Window{window.MustParse(forecastPick(d, "Mar 26..Mar 29", "Mon-Fri 08:00-18:00 Europe/Berlin", "daily 02:30-03:00", "last day"))}
}

// forecastRandomWorld begins in March, so that the clocks change under it.
func forecastRandomWorld(t *testing.T, d forecastDice, guarded bool) *forecastWorld {
	w := &forecastWorld{dice: d, guarded: guarded, At: time.Date(2027, 3, 10, 0, 0, 0, 0, time.UTC).Add(d.quarters(2000))}
	if d.oneIn(4) {
		w.At = w.At.Add(time.Duration(d.Int64N(int64(time.Minute))))
	}
	w.Spec = forecastRandomSpec(d, w.At)
	if !d.oneIn(5) {
		var err error
		w.Policy, err = window.NewPolicy(window.PolicySpec{
			Deny: d.freezes(), Default: d.windows(), PreferOwnWindow: d.oneIn(2),
			Rules: []window.Rule{
				{Match: map[string]string{"region": "eu"}, Allow: d.windows(), Deny: d.freezes()},
				{Match: map[string]string{"plan": "trial"}, Allow: d.windows()},
			},
		})
		require.NoError(t, err)
	}

	if w.Policy != nil && w.guarded {
		w.Policy = forecastAddGuards(t, d, w.Policy)
	}

	w.WhatIf = orchestration.WhatIf{Durations: map[string]time.Duration{}, ApprovalDelay: d.sometimes(2, 200)}
	if d.oneIn(6) {
		w.Estimates = map[string]time.Duration{}
	}
	uneven, failing := d.oneIn(2), d.oneIn(3)
	for _, i := range d.Perm(1 + d.IntN(24)) {
		r := orchestration.Runtime{ID: fmt.Sprint("r", i), Labels: map[string]string{
			"region": forecastPick(d, "eu", "us", "ap"), "plan": forecastPick(d, "trial", "paid"), "rack": forecastPick(d, "", "a", "b"),
		}}
		if d.oneIn(4) {
			r.Windows, r.Freezes = d.windows(), d.freezes()
		}
		if w.Fleet = append(w.Fleet, r); !w.Spec.Targets.Matches(r) {
			continue
		}
		if uneven && d.oneIn(2) {
			w.WhatIf.Durations[r.ID] = d.quarters(24)
		}
		if failing && d.oneIn(5) {
			w.WhatIf.Failures = append(w.WhatIf.Failures, r.ID)
		}
		// An operation that takes its estimate is taken to succeed, so that must be within the timeout.
		if estimate := d.quarters(12); w.Estimates != nil && d.oneIn(2) && (w.Spec.Timeout == 0 || estimate < w.Spec.Timeout) {
			w.Estimates[r.ID] = estimate
		}
	}
	return w
}

func (w *forecastWorld) addOrderAndPace() {
	d := w.dice
	w.Spec.Order = &strategy.Order{Per: "rack", By: "region", Values: forecastPick(d, []string{"us"}, []string{"ap", "eu"})}
	for i := range w.Spec.Waves {
		if d.oneIn(2) {
			w.Spec.Waves[i].Parallel = d.amount(3)
		}
		if d.oneIn(2) && !w.Spec.MaxFailures.IsZero() {
			w.Spec.Waves[i].MaxFailures = strategy.Count(d.IntN(2))
		}
	}
}

func (w *forecastWorld) addDeadline() {
	w.Spec.Deadline = orchestration.Deadline{
		At:            w.At.Truncate(time.Hour).Add(w.dice.quarters(600) - 6*time.Hour),
		IgnoreFreezes: forecastPick(w.dice, "", orchestration.OwnFreezes, orchestration.AllFreezes),
	}
}

func forecastAddGuards(t *testing.T, d forecastDice, policy *window.Policy) *window.Policy {
	var guards []string
	for range 1 + d.IntN(2) {
		guards = append(guards, fmt.Sprintf(`{"per": %q, "maxDown": %q, "rest": "%.0fm", "ignoreFailed": %t%s}`,
			forecastPick(d, "region", "rack"), forecastPick(d, "1", "2", "3", "40%"), d.sometimes(2, 8).Minutes(), d.oneIn(3),
			forecastPick(d, "", "", `, "match": {"plan": "paid"}`)))
	}
	data, err := json.Marshal(policy)
	require.NoError(t, err)
	guarded, err := window.ParsePolicy(fmt.Appendf(data[:len(data)-1], `, "guards": [%s]}`, strings.Join(guards, ", ")))
	require.NoError(t, err)
	return guarded
}

func forecastRandomSpec(d forecastDice, at time.Time) orchestration.Spec {
	spec := orchestration.Spec{
		ID: "random", Targets: orchestration.All(), Parallel: d.amount(5), Limits: map[string]strategy.Amount{},
		Estimate: d.quarters(6), Spacing: d.sometimes(4, 4), Notify: d.oneIn(5), Notice: d.sometimes(3, 400),
		IgnoreWindows: d.oneIn(15), IgnoreFreezes: d.oneIn(15),
	}
	if d.oneIn(5) {
		spec.Targets.Exclude = []orchestration.Selector{{Labels: map[string]string{"region": "ap"}}}
	}
	if d.oneIn(3) {
		spec.Start = at.Add(d.quarters(600) - 24*time.Hour)
	}
	if d.oneIn(4) {
		spec.Timeout = spec.Estimate + d.quarters(8)
	}
	if d.oneIn(2) {
		spec.MaxFailures = forecastPick(d, strategy.Count(0), d.amount(4), strategy.Percent(100))
	}
	for _, key := range []string{"region", "rack"} {
		if d.oneIn(3) {
			spec.Limits[key] = d.amount(2)
		}
	}
	for i := range d.IntN(4) {
		wave := orchestration.Wave{Name: fmt.Sprint("wave-", i), Soak: d.sometimes(2, 300), Approval: d.oneIn(3), Optional: !d.oneIn(4)}
		if d.oneIn(3) {
			wave.Select = &orchestration.Selector{Labels: map[string]string{"region": forecastPick(d, "eu", "us", "ap")}}
		}
		if !d.oneIn(5) {
			wave.Size = d.amount(4)
		}
		if d.oneIn(3) {
			wave.PromoteAt = d.amount(1)
		}
		spec.Waves = append(spec.Waves, wave)
	}
	return spec
}
