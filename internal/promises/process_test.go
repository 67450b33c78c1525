package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// A process is one life of a replica.
type process struct {
	*world
	name    string
	manager *orchestration.Manager
	ctx     context.Context
	stop    context.CancelFunc
	since   time.Time

	controller  bool // it calls Reconcile, not Start
	censuses    []*census
	policyRead  bool
	dead        bool // nothing that it still does has any effect
	frozenUntil time.Time
	freezeAfter int           // calls to the store until it freezes, if positive
	freezeFor   time.Duration // zero leaves it to chance
	crashAfter  int           // commits until it crashes, if positive
	cutOffUntil time.Time
	slowUntil   time.Time

	instant time.Time
	spins   int // calls to the store at that instant
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, name: name, since: time.Now()}
	p.ctx, p.stop = context.WithCancel(context.Background())
	executor := orchestration.ExecutorFunc(p.execute)
	poll := pollInterval
	if w.steady {
		// The resolver's and the verifier's intervals are multiples of the poll's. If one ends
		// as a poll finds a control, chance decides whether the owner hears of the control first.
		poll -= 7 * time.Nanosecond
	}
	p.manager = must(orchestration.New(orchestration.Config{
		Store: link{p}.connect(), Executor: executor, Kinds: map[string]orchestration.Kind{"restart": {Executor: executor}},
		Resolver: p, Factory: p, Notifier: p, Verifier: p, PolicyFunc: p.fetchPolicy, Clock: p,
		Lease: lease, PollInterval: poll, ResolveInterval: resolveInterval, VerifyInterval: verifyInterval, Grace: grace,
	}))
	return p
}

// boot starts a replica after a delay.
func (w *world) boot(replica int, delay time.Duration) *process {
	w.born++
	p := w.newProcess(fmt.Sprintf("%c%d", 'A'+replica, w.born))
	p.controller = !w.steady && w.dice.chance(25)
	script := w.scripted && !p.controller && w.dice.chance(70)
	w.tell("%s boots in %v; it calls Reconcile: %t, Run: %t", p.name, delay, p.controller, script)
	w.busy.Go(func() {
		if sleep(p.ctx, delay) != nil {
			return
		}
		if p.controller {
			p.watch(p.reconcile)
			return
		}
		if script {
			p.watch(p.run)
			return
		}
		err := p.manager.Start(p.ctx)
		w.locked(func() {
			w.require(err == nil && p.ctx.Err() != nil, "Start outlasts any trouble", "%s returned %v", p.name, err)
		})
	})
	return p
}

// watch gives each orchestration a worker of its own.
func (p *process) watch(work func(*rollout)) {
	for watched := 0; ; {
		p.locked(func() {
			for ; watched < len(p.rollouts); watched++ {
				r := p.rollouts[watched]
				p.busy.Go(func() { work(r) })
			}
		})
		if sleep(p.ctx, pollInterval) != nil {
			return
		}
	}
}

func (p *process) run(r *rollout) {
	for {
		var spec orchestration.Spec
		if p.locked(func() { spec = r.Spec }); spec.ID != "" {
			o, err := p.manager.Run(p.ctx, spec)
			p.locked(func() {
				p.require(err != nil || o.State.Ended(), "Run drives to the end", "%s got %s", p.name, o.State)
				p.require(excusable(err) || errors.Is(err, orchestration.ErrConflict), "Run outlasts any trouble", "%s got %v", p.name, err)
			})
		}
		if sleep(p.ctx, 2*pollInterval) != nil {
			return
		}
	}
}

func (p *process) reconcile(r *rollout) {
	for {
		var replaced bool
		if p.locked(func() { replaced = r.replaced }); replaced {
			return
		}
		pass, err := p.manager.Reconcile(p.ctx, r.id)
		p.locked(func() {
			p.require(err != nil || pass.Done || pass.After > 0, "a controller is told when to come back", "%s got %+v", p.name, pass)
			p.require(excusable(err) || errors.Is(err, orchestration.ErrNotFound), "only the store makes a pass fail", "%s got %v", p.name, err)
		})
		if pass.After <= 0 {
			pass.After = 2 * pollInterval // A retry may bring it back.
		}
		if sleep(p.ctx, min(pass.After, 2*pollInterval)) != nil {
			return
		}
	}
}

func (p *process) kill() {
	p.dead = true
	p.stop()
}

func (p *process) crash() {
	if !p.dead {
		p.tell("%s crashes", p.name)
	}
	p.kill()
}

// restart shuts a replica down cleanly, while its successor may already be starting.
func (w *world) restart() {
	i := w.dice.IntN(w.replicas)
	w.tell("%s shuts down", w.processes[i].name)
	w.processes[i].stop()
	w.replace(i)
}

func (w *world) crash() {
	i := w.dice.IntN(w.replicas)
	p := w.processes[i]
	if p.crashAfter = w.dice.IntN(4); p.crashAfter == 0 {
		p.crash()
	} else {
		// Between two commits, or else soon.
		w.busy.Go(func() {
			_ = sleep(p.ctx, 2*pollInterval)
			w.locked(p.crash)
		})
	}
	w.replace(i)
}

// crashTwice has the next two processes that call the executor crash, which makes suspects of what is in flight.
func (w *world) crashTwice() {
	if w.born < 4*w.replicas {
		w.doomed = 2
	}
}

// meetDoom follows a call of the executor.
func (p *process) meetDoom() {
	if p.doomed == 0 {
		return
	}
	p.after(time.Millisecond, func() {
		if i := slices.Index(p.processes, p); i >= 0 && p.doomed > 0 {
			p.doomed--
			p.crash()
			p.processes[i] = p.boot(i, 0)
			p.disturb(2 * lease)
		}
	})
}

// strand has a replica lose its leases during its next call of the executor, and then leaves it as the only one.
func (w *world) strand() { w.strandsNext = true }

// isStranded follows a call of the executor, and reports whether that is to outlast the lease by minutes.
func (p *process) isStranded() bool {
	// Run and Reconcile wait for all their calls before they return.
	if !p.strandsNext || p.healed || p.controller || p.scripted || time.Now().Before(p.strandedUntil) {
		return false
	}
	p.strandsNext = false
	p.strandedUntil = time.Now().Add(2*lease + stubbornness)
	p.cutOffUntil = time.Now().Add(lease + 3*pollInterval)
	p.tell("%s cannot reach the store until %s", p.name, p.clock(p.cutOffUntil))
	p.after(time.Until(p.cutOffUntil), func() {
		if !slices.Contains(p.processes, p) {
			return
		}
		for i, other := range p.processes {
			if other != p {
				other.crash()
				p.processes[i] = p.boot(i, stubbornness)
			}
		}
		p.disturb(2 * lease)
		// More trouble would excuse a survivor that takes nothing up again.
		p.turmoilIsOver = p.dice.chance(60)
	})
	return true
}

func (w *world) slowDown() {
	p, d := pick(w.dice, w.processes...), w.dice.seconds(10, 90)
	p.slowUntil = time.Now().Add(d)
	w.tell("%s finds the store slow for %v", p.name, d)
}

func (w *world) replace(i int) {
	w.processes[i] = w.boot(i, pick(w.dice, 0, w.dice.seconds(1, 30)))
	w.disturb(30*time.Second + 2*lease)
}

func (w *world) freeze() { pick(w.dice, w.processes...).freezeAfter = 1 + w.dice.IntN(12) }

func (w *world) cutOff() {
	p, d := pick(w.dice, w.processes...), w.dice.seconds(5, 60)
	p.cutOffUntil = time.Now().Add(d)
	w.tell("%s cannot reach the store for %v", p.name, d)
}

func (w *world) outage() {
	d := w.dice.seconds(5, 50)
	w.spells[database] = time.Now().Add(d)
	w.tell("the store is away for %v", d)
}

// thaw returns once the process is not frozen. It heeds no context, as nothing
// runs in a frozen process that could.
func (p *process) thaw() {
	var until time.Time
	p.locked(func() { until = p.frozenUntil })
	time.Sleep(time.Until(until))
}
