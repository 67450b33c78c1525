package promises

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
)

var errStore = errors.New("connection reset")

// excusable reports whether an error is none, or one that the test caused.
func excusable(err error) bool {
	return err == nil || errors.Is(err, errStore) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// A link is one process's way to the store, on which things go wrong.
type link struct{ *process }

type fault int

const (
	noFault fault = iota
	failsBefore
	failsAfter
	landsLate
	answersLate
)

// reach decides how a call goes, and returns dice for the details.
func (l link) reach(commit bool) (f fault, d dice) {
	l.thaw()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.spins++; !now.Equal(l.instant) {
		l.instant, l.spins = now, 0
	}
	l.require(l.spins < 5000, "waiting costs next to nothing", "%s calls the store without end", l.name)
	switch {
	case l.dead || l.broken != "":
		return failsBefore, d
	case l.healed || !l.failingStore:
		return noFault, d
	case l.failing(database) || now.Before(l.cutOffUntil):
		l.disturb(2 * lease)
		return failsBefore, d
	}
	d = l.diceFor(l.name)
	if l.freezeAfter--; l.freezeAfter == 0 {
		l.frozenUntil = now.Add(cmp.Or(l.freezeFor, d.seconds(10, 80)))
		l.tell("%s freezes until %s", l.name, l.clock(l.frozenUntil))
		l.disturb(time.Until(l.frozenUntil) + 2*lease)
	}
	if !d.chance(l.faultRate) || !commit && d.chance(75) {
		return noFault, d
	}
	l.disturb(2 * lease)
	if !commit {
		return failsBefore, d
	}
	return pick(d, failsBefore, failsAfter, landsLate, answersLate), d
}

// lag makes a call wait, if the store is slow.
func (l link) lag(ctx context.Context, commit bool) error {
	var delay time.Duration
	l.locked(func() {
		switch {
		case l.dead || l.broken != "":
			return
		case l.sluggish && !commit:
			delay = pollInterval * 11 / 10
		case !l.healed && time.Now().Before(l.slowUntil):
			delay = l.diceFor("lag of " + l.name).upTo(2 * pollInterval)
		default:
			return
		}
		l.disturb(2 * lease)
	})
	if delay == 0 {
		return nil
	}
	return sleep(ctx, delay)
}

// connect returns the process's store.
func (l link) connect() storage.Store {
	return teststore.Wrap(l.store).Intercept(func(ctx context.Context, call teststore.Call, proceed func() error) error {
		if err := l.lag(ctx, call.Commit); err != nil {
			return err
		}
		if call.Commit {
			return l.commit(ctx, call.Writes)
		}
		return l.read(proceed)
	})
}

func (l link) read(proceed func() error) (err error) {
	if f, _ := l.reach(false); f != noFault {
		return errStore
	}
	defer l.thaw() // What it has read may be stale when it wakes.
	l.locked(func() { err = proceed() })
	return err
}

// ambush lets something happen between a writer's reading and its commit, where
// chance alone would seldom put it.
func (l link) ambush(writes []storage.Write) {
	var delay time.Duration
	l.locked(func() {
		i := slices.IndexFunc(l.rollouts, func(r *rollout) bool { return !r.replaced && concerns(writes, r.id) })
		d := l.diceFor("an ambush")
		if i < 0 || l.dead || l.healed || l.ambushes == 0 || !d.chance(15) {
			return
		}
		l.ambushes--
		switch delay = time.Millisecond; {
		case l.failingStore && d.chance(25):
			l.freezeAfter = 1
		case d.chance(20):
			delay = d.upTo(2 * time.Second)
		default:
			l.steerOne(l.rollouts[i])
		}
	})
	time.Sleep(delay)
}

func (l link) commit(ctx context.Context, writes []storage.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.ambush(writes)
	f, d := l.reach(true)
	if f == noFault && d.Rand != nil && d.chance(50) {
		l.thaw() // It may have frozen with the commit still in its hands.
	}
	defer l.thaw()
	by := author{process: l.process}
	by.control, _ = ctx.Value(controlKey{}).(*control)
	switch f {
	case failsBefore:
		return errStore
	case failsAfter:
		_ = l.land(by, writes, ", unanswered")
		return errStore
	case landsLate:
		delay, writes := d.upTo(pick(d, 10*time.Millisecond, time.Second, 2*lease)), slices.Clone(writes)
		l.busy.Go(func() {
			time.Sleep(delay)
			_ = l.land(by, writes, ", late")
		})
		return errStore
	case answersLate:
		defer time.Sleep(d.upTo(2 * pollInterval))
		return l.land(by, writes, ", slowly")
	}
	return l.land(by, writes, "")
}

// land is the only way into the store, so the checks see every state that it is ever in.
func (l link) land(by author, writes []storage.Write, how string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.store.Commit(context.Background(), writes...); err != nil {
		l.require(errors.Is(err, storage.ErrConflict), "commits keep to the store's contract", "%v", err)
		return err
	}
	l.commits++
	by.how = how
	if how == ", late" {
		l.disturb(2 * lease)
	}
	for _, r := range l.current() {
		if l.broken == "" && concerns(writes, r.id) {
			l.review(r, by)
		}
	}
	l.revertsStopTheOther()
	if c := by.control; c != nil && c.subject == "" && c.landed != nil && changesSomething(writes) {
		l.tell("%s%s: %s %s", l.name, how, c.verb, c.detail)
		c.landed()
	}
	for _, watch := range l.watchers {
		watch()
	}
	if l.guarded && l.broken == "" && !onlyLeases(writes) {
		l.downAgrees()
	}
	if l.crashAfter--; l.crashAfter == 0 {
		l.crash()
	}
	return nil
}
