package promises

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// This file has the notices that promise nothing, which are reminders and those
// of progress, and what Upcoming tells a tenant.

func isCourtesy(n orchestration.Notice) bool {
	return n.Type == orchestration.NoticeReminder || n.Type == orchestration.NoticeStarted || n.Type == orchestration.NoticeEnded
}

// A courtesy is such a notice, whether the notifier took it or rejected it.
type courtesy struct {
	orchestration.Notice
	// follows is the ID of the announcement before it.
	follows string
}

func (op *operation) courtesiesOf(kind orchestration.NoticeType) []courtesy {
	return slices.DeleteFunc(slices.Clone(op.courtesies), func(c courtesy) bool { return c.Type != kind })
}

// hasHad reports whether a courtesy has come since the latest announcement.
func (op *operation) hasHad(kind orchestration.NoticeType) bool {
	return slices.ContainsFunc(op.courtesiesOf(kind), func(c courtesy) bool { return c.follows == op.lastNotice().ID })
}

func (p *process) courtesiesAreTrue(n orchestration.Notice) {
	const promise = "courtesies are true"
	r, op := p.operation(n.Operation)
	if op == nil {
		p.require(false, "written before done", "a notice names the unknown operation %s", n.Operation)
		return
	}
	p.tell("%s: sends %s: %s %s", p.name, op.name, n.Type, n.State)
	if i := slices.IndexFunc(op.courtesies, func(c courtesy) bool { return c.ID == n.ID }); i >= 0 {
		p.require(i == len(op.courtesies)-1 && op.courtesies[i].Type == n.Type, "notices arrive in order", "an old notice of %s came again", op.name)
		return
	}
	announced := op.lastNotice()
	p.require(announced.ID != "" && n.NotBefore.Equal(announced.NotBefore), promise, "%s: %s does not repeat the announcement", op.name, n.Type)
	p.require(len(op.courtesiesOf(orchestration.NoticeEnded)) == 0, promise, "%s: %s came after its end", op.name, n.Type)
	p.require(!op.hasHad(n.Type), promise, "%s: %s came twice for one announcement", op.name, n.Type)
	switch n.Type {
	case orchestration.NoticeReminder:
		due := announced.NotBefore.Add(-r.Spec.Remind)
		p.require(r.Spec.Remind > 0 && !time.Now().Before(due), promise, "%s was reminded before %s", op.name, p.clock(due))
		p.require(announced.first.Before(due), promise, "%s was reminded of an announcement that came after %s", op.name, p.clock(due))
	case orchestration.NoticeStarted:
		p.require(r.Spec.NotifyProgress && op.begun, promise, "%s is said to have started", op.name)
	default:
		p.require(len(op.courtesiesOf(orchestration.NoticeStarted)) > 0, promise, "%s is said to have ended, and never to have started", op.name)
		p.require(n.State == op.State, promise, "%s is said to have ended as %s, and is %s", op.name, n.State, op.State)
	}
	op.courtesies = append(op.courtesies, courtesy{Notice: n, follows: announced.ID})
}

// remindersComeInTime wants a reminder that is due to be sent before the time announced.
func (w *world) remindersComeInTime(r *rollout, op *operation) {
	announced := op.lastNotice()
	due := announced.NotBefore.Add(-r.Spec.Remind)
	owed := r.Spec.Remind > 0 && announced.Window != nil && announced.last.Add(pollInterval).Before(due) && !op.hasHad(orchestration.NoticeReminder)
	quiet := r.State == orchestration.Paused || w.pausedWithAll(r) || w.fleetChanged
	overdue := owed && !quiet && time.Now().After(due) && time.Now().Before(announced.NotBefore)
	w.require(!w.lasts(&op.unremindedSince, overdue), "reminders come in time", "%s was due one at %s", op.name, w.clock(due))
}

// progressIsTold judges an orchestration that has ended and has no notice left.
func (w *world) progressIsTold(r *rollout) {
	for _, op := range r.all {
		told := len(op.courtesiesOf(orchestration.NoticeEnded)) > 0
		w.require(told == (op.begun && r.Spec.NotifyProgress), "progress is told", "%s had begun: %t, and its end was told: %t", op.name, op.begun, told)
	}
}

// askUpcoming has a tenant ask when its maintenance is.
func (w *world) askUpcoming() {
	runtime := w.someRuntime()
	upcoming, err := w.reader.Upcoming(context.Background(), runtime)
	w.require(err == nil, "every state can be read", "what is upcoming on %s: %v", runtime, err)
	for _, r := range w.rollouts {
		op := r.latest[runtime]
		if op == nil || !r.exists() {
			continue
		}
		i := slices.IndexFunc(upcoming, func(u orchestration.UpcomingOperation) bool { return u.Operation == op.ID })
		ruledOut := op.State == orchestration.Pending && (len(w.laterWorkers(r, op)) > 0 || w.outrun(r, op) || len(w.movedOn(r, op)) > 0 || w.isSuperseded(r, op))
		w.require(i >= 0 == !op.State.Ended() || ruledOut, "upcoming is true", "%s is %s, and is upcoming: %t", op.name, op.State, i >= 0)
		if i >= 0 && op.State == orchestration.Pending {
			w.upcomingIsPossible(r, op, upcoming[i])
		}
	}
}

// upcomingIsPossible wants no time named at which an operation could not start.
func (w *world) upcomingIsPossible(r *rollout, op *operation, u orchestration.UpcomingOperation) {
	const promise = "upcoming is true"
	at := u.NotBefore
	w.require(!u.Deadline.Before(r.forcing.earliest) && !u.Deadline.After(r.forcing.latest), promise, "%s is given the deadline %s", op.name, w.clock(u.Deadline))
	if at.IsZero() {
		w.require(r.waveIndex(op.Wave) > r.waveIndex(r.Wave) || w.fleetChanged || w.jumpy || r.awaitsApproval(op) || !r.hasOpenedAWave(), promise, "%s has no time, and its wave is open", op.name)
		return
	}
	earliest := later(later(r.Spec.Start, time.Now()), later(capped(op.notBefore, r.forcing.earliest), op.deferredUntil))
	if r.waveIndex(op.Wave) > r.waveIndex(r.Wave) {
		earliest = later(earliest, r.SoakUntil)
		w.require(!r.awaitsApproval(op), promise, "%s is given %s, and its wave is not approved", op.name, w.clock(at))
	}
	w.require(!at.Before(earliest) || w.jumpy, promise, "%s is given %s, and cannot start before %s", op.name, w.clock(at), w.clock(earliest))
	open := func(e edition) bool { return w.open(e, op, r.Spec, r.forcing.earliest, at) }
	w.require(slices.ContainsFunc(w.calendar.editions, open), promise, "%s is given %s, which is outside its window", op.name, w.clock(at))
}

func (r *rollout) hasOpenedAWave() bool { return len(r.Spec.Waves) == 0 || r.Wave != "" }
