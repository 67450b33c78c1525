package promises

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// A service is something that the manager depends on, and that fails for a spell.
type service string

const (
	database     service = "the store"
	resolver     service = "the resolver"
	listing      service = "the resolver's cache"
	factory      service = "the factory"
	policySource service = "the policy's source"
	notifier     service = "the notifier"
	addresses    service = "the address of every second runtime"
	verifier     service = "the verifier"
	monitoring   service = "the verifier's source of data"
	newVersion   service = "the new version"
)

func (w *world) failing(s service) bool { return !w.healed && time.Now().Before(w.spells[s]) }

// misbehave returns an error, panics or ends its goroutine, if the service is failing.
func (p *process) misbehave(s service) error {
	if p.dead {
		return errors.New("the process is dead")
	}
	if !p.failing(s) {
		return nil
	}
	p.setBack()
	err := fmt.Errorf("%s is broken", s)
	switch p.diceFor(string(s)).IntN(5) {
	case 0:
		panic(err)
	case 1:
		runtime.Goexit()
	case 2:
		return err
	}
	return orchestration.Temporary(err)
}

// dawdle makes a call take a moment, in which other things can happen.
func (p *process) dawdle(ctx context.Context, s service) {
	var delay time.Duration
	p.locked(func() {
		// In a steady world no two calls answer at one instant.
		if d := p.diceFor("delay of " + string(s)); p.steady || d.chance(25) {
			delay = d.upTo(2 * time.Second)
		}
	})
	if delay > 0 {
		_ = sleep(ctx, delay)
	}
}

// The factory gives one runtime an estimate of its own, and notes that in a parameter.
const (
	slowRuntime  = "r1"
	slowEstimate = 25 * time.Second
)

func (p *process) NewOperation(ctx context.Context, o orchestration.Orchestration, r orchestration.Runtime) (work orchestration.Work, err error) {
	var asker *rollout
	p.locked(func() { asker = p.asker(o.Spec.Targets) })
	if err := p.hang(ctx, factory, asker); err != nil {
		return work, orchestration.Temporary(err)
	}
	if r.ID == slowRuntime {
		defer p.dawdle(ctx, factory)
		work = orchestration.Work{Estimate: slowEstimate, Parameters: map[string]string{"slow": "yes"}}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.healed && p.diceFor("work on "+o.ID+r.ID).chance(4) {
		work.Skip = "it is up to date"
	}
	return work, p.misbehave(factory)
}

func (p *process) fetchPolicy(context.Context) (*window.Policy, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.misbehave(policySource); err != nil {
		return nil, err
	}
	p.policyRead = true
	return p.calendar.current().policy, nil
}

func (p *process) Notify(ctx context.Context, notices []orchestration.Notice) error {
	defer p.dawdle(ctx, notifier)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := errors.Join(ctx.Err(), p.misbehave(notifier)); err != nil {
		return err
	}
	rejected := map[string]string{}
	for _, n := range notices {
		if isCourtesy(n) {
			p.courtesiesAreTrue(n)
		}
		if id := n.Runtime.ID; p.failing(addresses) && id[len(id)-1]%2 == 0 {
			rejected[n.ID] = "no such mailbox"
			p.tell("%s: the notifier rejects %s/%s: %s", p.name, n.Orchestration, id, n.Type)
			p.setBack()
			if _, op := p.operation(n.Operation); op != nil && op.State.Ended() && n.Type == orchestration.NoticeScheduled {
				op.unreachable = true
			}
		} else if !isCourtesy(n) {
			p.noticesArriveInOrder(n)
		}
	}
	if len(rejected) > 0 {
		return &orchestration.RejectedError{Reasons: rejected}
	}
	return nil
}

// An answer is what the executor says. The first four end the operation.
type answer string

const (
	done        answer = "done"
	skips       answer = "skip"
	fails       answer = "an error"
	panics      answer = "a panic"
	polls       answer = "poll"
	continues   answer = "continue"
	defers      answer = "defer"
	stumbles    answer = "a temporary error"
	interrupted answer = "its context's error"
)

func (a answer) final() bool { return a == done || a == skips || a == fails || a == panics }

// stubbornness is how long a stranded call goes on after its lease is lost.
const stubbornness = 4 * time.Minute

func (p *process) execute(ctx context.Context, given orchestration.Operation) (result orchestration.Result, err error) {
	var c *call
	var d dice
	says, stranded := done, false
	p.locked(func() {
		if p.dead || p.broken != "" {
			return
		}
		c, d = p.called(ctx, given), p.diceFor("call on "+given.Orchestration+given.Runtime.ID)
		p.meetDoom()
		stranded = p.isStranded()
		if !p.healed && d.chance(p.mischief) {
			says = pick(d, skips, fails, fails, panics, polls, polls, polls, defers, defers, stumbles, stumbles)
		}
		if p.keepsOutputs && !p.healed && d.chance(15) {
			says = continues
		}
	})
	if c == nil {
		return result, errors.New("the process is dead")
	}
	takes, after := d.upTo(pick(d, time.Second, 10*time.Second, 40*time.Second)), d.upTo(25*time.Second)
	if p.controller {
		takes /= 40
	}
	if !p.steady && d.chance(25) {
		takes = takes.Truncate(10 * time.Second)
	}
	if stranded {
		takes = 2 * lease
	}
	if sleep(ctx, takes) != nil && d.chance(75) {
		says = interrupted
	}
	if stranded && errors.Is(context.Cause(ctx), orchestration.ErrLeaseLost) {
		_ = sleep(p.ctx, stubbornness)
	}
	p.thaw()
	p.locked(func() {
		if says != panics {
			c.outputs = p.inventOutputs(d, c)
		}
		if says == continues {
			after = pollInterval // At the latest.
		}
		p.answered(c, says, after)
	})

	switch says {
	case skips:
		result = orchestration.Skip("nothing to do")
	case fails:
		err = errors.New("the upgrade broke")
	case panics:
		panic("the executor has a bug")
	case polls:
		result = orchestration.Poll(after)
	case continues:
		result = orchestration.Continue(nil)
	case defers:
		result = orchestration.Defer(after, "a backup is running")
	case stumbles:
		err = orchestration.Temporary(errors.New("the API is busy"))
	case interrupted:
		err = ctx.Err()
	}
	result.Saved, result.Outputs = []byte(c.saved), c.outputs
	return result, err
}
