package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// wave is one wave's turns and its course. A time is zero if it is not known.
type wave struct {
	orchestration.Wave
	turns                    []*turn
	opens, passes, soakUntil time.Time
	// recalled says that opens is only the first start, which may have been later.
	recalled bool
}

// readWaves returns the waves in order. A spec with none has one, with no name.
func (c *course) readWaves() []*wave {
	var waves []*wave
	byName := map[string]*wave{}
	add := func(spec orchestration.Wave) {
		waves = append(waves, &wave{Wave: spec})
		byName[spec.Name] = waves[len(waves)-1]
	}
	for _, spec := range c.Spec.Waves {
		add(spec)
	}
	for _, t := range c.turns {
		if byName[t.wave] == nil {
			add(orchestration.Wave{Name: t.wave})
		}
		byName[t.wave].turns = append(byName[t.wave].turns, t)
	}

	var next time.Time // the first start of any later wave
	for i := len(waves) - 1; i >= 0; i-- {
		waves[i].recall(cmp.Or(next, c.EndedAt))
		next = earlier(next, waves[i].opens)
	}
	if w := byName[c.Wave]; w != nil && !c.SoakUntil.IsZero() {
		w.passes, w.soakUntil = c.SoakUntil.Add(-w.Soak), c.SoakUntil
	}
	if c.forecast != nil && !c.State.Ended() {
		for _, f := range c.forecast.Waves {
			if w := byName[f.Name]; w != nil {
				w.opens, w.passes, w.soakUntil = cmp.Or(f.Opens, w.opens), f.Passes, f.SoakUntil
				w.recalled = w.recalled && f.Opens.IsZero()
			}
		}
	}
	return waves
}

// recall reads the course off the operations, as a view holds none for a wave
// that is over. The soak is shown only where they leave no doubt of it: the wave
// waited for all of them, and it fits before what followed.
func (w *wave) recall(followed time.Time) {
	var last time.Time
	w.opens, last = extent(w.turns)
	w.recalled = !w.opens.IsZero()
	has := func(s status) bool { return slices.ContainsFunc(w.turns, func(t *turn) bool { return t.status == s }) }
	if until := last.Add(w.Soak); has(succeeded) && !has(canceled) && w.PromoteAt.IsZero() && !until.After(followed) {
		w.passes, w.soakUntil = last, until
	}
}

// waveRow is a line of the table of waves.
type waveRow struct {
	Name, Needs              string
	Runtimes                 int
	Opens, Passes, SoakUntil string
}

// waveRows lists the waves around the current one.
func (c *course) waveRows() (rows []waveRow) {
	if len(c.Spec.Waves) == 0 {
		return nil
	}
	from := 0
	for i, w := range c.waves {
		if w.Name == c.Wave {
			from = max(0, min(i-2, len(c.waves)-mostWaveRows))
		}
	}
	for _, w := range c.waves[from:min(from+mostWaveRows, len(c.waves))] {
		parallel, budget := w.pace()
		row := waveRow{
			Name: name(w.Name), Needs: join(parallel, budget, w.needs()), Runtimes: len(w.turns), Opens: c.date(w.opens), Passes: c.date(w.passes),
		}
		if w.recalled {
			row.Opens = "by " + row.Opens
		}
		if w.soakUntil.After(w.passes) {
			row.SoakUntil = c.date(w.soakUntil)
		}
		rows = append(rows, row)
	}
	return rows
}

// needs lists what stands between the wave and its neighbours.
func (w *wave) needs() string {
	var parts []string
	if w.Approval {
		parts = append(parts, "approval")
	}
	if !w.PromoteAt.IsZero() {
		parts = append(parts, "passes at "+w.PromoteAt.String())
	}
	if w.Soak > 0 {
		parts = append(parts, "soak "+duration(w.Soak))
	}
	return join(parts...)
}

// pace gives the wave's own parallel and budget, each empty if it has none.
func (w *wave) pace() (parallel, budget string) {
	if !w.Parallel.IsZero() {
		parallel = w.Parallel.String() + " at a time"
	}
	if !w.MaxFailures.IsZero() {
		budget = w.MaxFailures.String() + " may fail"
	}
	return parallel, budget
}
