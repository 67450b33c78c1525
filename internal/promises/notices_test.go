package promises

import (
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// A delivery is a notice as its runtime's owner got it.
type delivery struct {
	orchestration.Notice
	first, last time.Time
}

func (op *operation) lastNotice() (n delivery) {
	if len(op.notices) > 0 {
		n = op.notices[len(op.notices)-1]
	}
	return n
}

func (p *process) noticesArriveInOrder(n orchestration.Notice) {
	const promise = "notices arrive in order"
	r, op := p.operation(n.Operation)
	if op == nil {
		p.require(false, "written before done", "a notice names the unknown operation %s", n.Operation)
		return
	}
	p.tell("%s: delivers %s: %s, not before %s", p.name, op.name, n.Type, p.clock(n.NotBefore))
	p.nothingNewIsAnnounced(r, op, n)
	for _, newer := range r.all {
		p.require(newer.Runtime.ID != n.Runtime.ID || newer.Attempt <= op.Attempt || len(newer.notices) == 0, promise,
			"a notice of %s came after one of %s", op.name, newer.name)
	}
	last := op.lastNotice()
	if last.ID == n.ID {
		p.require(last.Type == n.Type && last.NotBefore.Equal(n.NotBefore), promise, "notice %s changed", n.ID)
		op.notices[len(op.notices)-1].last = time.Now()
		return
	}
	p.require(!slices.ContainsFunc(op.notices, func(d delivery) bool { return d.ID == n.ID }), promise, "an old notice of %s came after a newer one", op.name)
	p.require((n.Type == orchestration.NoticeScheduled) == (last.ID == "") && last.Type != orchestration.NoticeCanceled, promise,
		"%s: %q came after %q", op.name, n.Type, last.Type)
	p.require(n.Type != orchestration.NoticeCanceled || op.State.Ended() || r.latest[op.Runtime.ID] != op, promise, "%s was called off, and is %s", op.name, op.State)
	op.notices = append(op.notices, delivery{n, time.Now(), time.Now()})
}

func (w *world) nothingStartsUnannounced(r *rollout, op *operation) {
	const promise = "nothing starts unannounced"
	if !r.notifies() {
		return
	}
	last := op.lastNotice()
	if last.ID == "" || last.Type == orchestration.NoticeCanceled {
		w.require(false, promise, "%s started, and its last notice is %q", op.name, last.Type)
		return
	}
	w.require(!op.StartedAt.Before(last.NotBefore), promise, "%s started before %s, as was promised", op.name, w.clock(last.NotBefore))
	w.require(last.Window != nil && last.Window.Contains(op.StartedAt), promise, "%s started outside the window announced, %v", op.name, last.Window)
	// A later time needs no new notice period, and an earlier one does.
	for i, n := range op.notices {
		fresh := i == 0 || op.StartedAt.Before(op.notices[i-1].NotBefore)
		w.require(!fresh || op.immediateAt(op.StartedAt) || op.StartedAt.Sub(n.first) >= r.Spec.Notice, promise,
			"%s started too soon after the notice of %s", op.name, w.clock(n.first))
	}
}
