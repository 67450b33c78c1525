package strategy

import (
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/window"
)

// Explain is [Parallel.Explain], and also knows of the start time, waves, soaks,
// approvals, pauses and halts.
func (w *Waves) Explain(id string, now time.Time) Wait {
	e := w.core.entries[id]
	if e == nil {
		return Wait{}
	}
	return w.explain(e, now.Round(0))
}

// Waiting is [Parallel.Waiting]. If nothing is pending but the last soak is not
// over, it reports that, with no ID.
func (w *Waves) Waiting(now time.Time) (Wait, bool) {
	now = now.Round(0)
	if w.core.all.waiting() == 0 {
		if w.soaked(now) {
			return Wait{}, false
		}
		b := w.soakBarrier(now, nil)
		return Wait{Code: WaitSoak, Message: "The rollout " + b.clause + ".", Until: b.until}, true
	}
	best, outlook := w.core.soonest(now)
	for i := w.core.opened; i < len(w.core.stages); i++ {
		shelf := &w.core.stages[i].shelf
		if shelf.empty() {
			continue
		}
		b := w.barrier(i, now, nil)
		e, k := front(shelf, later(now, b.until), !b.until.IsZero() && !b.more)
		if k.tie = outlook.tie; best == nil || k.before(&outlook) {
			best, outlook = e, k
		}
		if outlook.sec != never {
			break // no later wave can start sooner
		}
	}
	return w.explain(best.leader(), now), true
}

func (w *Waves) explain(e *entry, now time.Time) Wait {
	b := barrier{code: WaitPaused, clause: "waits because the rollout is paused"}
	if halt := w.halt(); halt.Cause != "" {
		b.clause += ": " + strings.TrimSuffix(halt.Message, ".")
	} else if !w.paused {
		b = w.barrier(int(e.wave), now, e.lane.group.schedule)
	}
	return w.core.explain(e, now, b)
}

// barrier returns what keeps a wave from starting, but for a pause. Its times
// are written for the schedule.
func (w *Waves) barrier(wave int, now time.Time, s *window.Schedule) barrier {
	current := w.checkpoint.Wave
	approval := w.name()
	if w.entered() {
		approval = w.unapproved(wave)
	}

	var b barrier
	switch {
	case wave > current && (!w.cleared() || wave > w.successor()):
		return barrier{code: WaitWave, clause: w.waveClause(wave)}
	case now.Before(w.config.Start):
		b = barrier{code: WaitStartTime, clause: "waits for the rollout's start at " + stamp(w.config.Start, s), until: w.config.Start}
	case wave > current && !w.soaked(now):
		b = w.soakBarrier(now, s)
	case approval != "":
		return barrier{code: WaitApproval, clause: fmt.Sprintf("waits for somebody to approve wave %q", approval)}
	}
	if approval != "" {
		b.clause, b.more = fmt.Sprintf("%s, and then for the approval of wave %q", b.clause, approval), true
	}
	return b
}

func (w *Waves) soakBarrier(now time.Time, s *window.Schedule) barrier {
	if end := w.soakEnd(); end.After(now) {
		return barrier{code: WaitSoak, clause: fmt.Sprintf("waits for wave %q to soak until %s", w.name(), stamp(end, s)), until: end}
	}
	return barrier{code: WaitSoak, clause: fmt.Sprintf("waits for the check that ends the soak of wave %q", w.name())}
}

// waveClause explains the wait of a wave that has another's work ahead of it.
func (w *Waves) waveClause(wave int) string {
	ahead := w.checkpoint.Wave
	if w.cleared() {
		ahead = w.successor()
	}
	clause := fmt.Sprintf("is in wave %q, and waits for wave %q", w.config.WaveName(wave), w.config.WaveName(ahead))
	t := w.tally()
	switch {
	case ahead != w.checkpoint.Wave || !w.begun:
		return clause + ", which has not opened yet"
	case !w.entered():
		return clause + ", which has not been approved yet"
	case !w.wave().PromoteAt.IsZero():
		return fmt.Sprintf("%s, which needs %d to succeed and has %d", clause, w.quorum(), w.successes())
	}
	return fmt.Sprintf("%s, which has %d of %d still to end", clause, t.unfinished(), t.total)
}

func (w *Waves) unprovenClause() string {
	t := w.tally()
	switch {
	case t.total == 0:
		return fmt.Sprintf("wave %q is empty, so it proved nothing", w.name())
	case t.in[succeeded] == 0:
		return fmt.Sprintf("wave %q ended with no success, so it proved nothing", w.name())
	}
	return fmt.Sprintf("wave %q needs %d to succeed, and ended with %d", w.name(), w.quorum(), w.successes())
}

func (w *Waves) failuresClause(t *tally) string {
	clause := fmt.Sprintf("%d operations have failed", t.in[failed])
	if t.in[failed] == 1 {
		clause = "1 operation has failed"
	}
	if w.checkpoint.Round > 0 {
		clause += " since failures were last accepted"
	}
	return clause
}

func budgetClause(t *tally, budget Amount) string {
	return "maxFailures is " + share(budget.of(t.targeted), budget, t.targeted)
}
