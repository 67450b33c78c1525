package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// These begin the problems that explain a hold.
const (
	resolverProblem = "the targets cannot be resolved"
	notifierProblem = "notices cannot be delivered"
	verifierProblem = "the verifier cannot tell yet"
)

// These end the context of a chore's work.
const (
	policyTimeout   = 30 * time.Second
	resolverTimeout = 5 * time.Minute
	notifierTimeout = 5 * time.Minute
	noTimeout       = 0
)

// A chore is a recurring call to users' code other than the executor. It runs
// beside the driver, one at a time, and is tried again with backoff.
type chore struct {
	name string // begins the problem's sentence
	// acts marks work that others see. Like an executor's, it is done only while
	// the lease can be relied on, or it could come after a new owner's.
	acts bool

	busy     bool
	set, at  time.Time // when it was last scheduled, and for when; zero is at once
	wanted   bool      // the last step had a use for it
	failures int
	problem  string
}

func (c *chore) hurry()                     { c.at = time.Time{} }
func (c *chore) schedule(now, at time.Time) { c.set, c.at = now, at }

func (c *chore) wake() time.Time {
	if c.busy || !c.wanted {
		return time.Time{}
	}
	return latest(c.at, time.Unix(0, 0))
}

// due reports whether to begin a chore for which there is a use. It also is
// when the clock has jumped back.
func (d *driver) due(c *chore, now time.Time) bool {
	if c.acts && !d.lease.valid() {
		return false // A new term rings the bell.
	}
	c.wanted = true
	return !c.busy && !d.stopping && (!c.at.After(d.horizon(now)) || now.Before(c.set))
}

// horizon is the time up to which things count as due. It stands still during
// one pass, which would otherwise never end while something keeps falling due.
func (d *driver) horizon(now time.Time) time.Time {
	if d.phase == continuous {
		return now
	}
	return d.began
}

var errNoReturn = errors.New("it ended its goroutine without returning")

// begin does a chore's work on a goroutine of its own, so the work must not
// touch the driver. The function that it returns, if any, is run by the driver.
func (d *driver) begin(c *chore, timeout time.Duration, work func(context.Context) (then func(now time.Time), err error)) {
	c.busy = true
	mail, errands := d.mail, d.errands
	term := context.Background()
	if c.acts {
		term = d.lease.term()
	}
	mail.expect()
	go func() {
		errands, stop := context.WithCancel(errands)
		defer stop()
		defer context.AfterFunc(term, stop)()
		ctx := errands
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		var then func(time.Time)
		err := errNoReturn
		defer func() {
			interrupted := errands.Err() != nil
			mail.post(&ticket{}, func() { d.conclude(c, then, err, interrupted) })
		}()
		err = guard(func() (err error) {
			then, err = work(ctx)
			return err
		})
	}()
}

func (d *driver) conclude(c *chore, then func(time.Time), err error, interrupted bool) {
	now := d.m.now()
	c.busy = false
	switch {
	case err == nil:
		c.failures, c.problem = 0, ""
	case interrupted:
		c.hurry()
	default:
		d.setBack(c, err, now)
	}
	if then != nil {
		then(now)
	}
}

// setBack records a chore's failure. Only the first of a spell is an event.
func (d *driver) setBack(c *chore, err error, now time.Time) {
	c.failures++
	c.schedule(now, now.Add(backoff(c.failures)))
	first := c.problem == ""
	c.problem = clip(fmt.Sprintf("%s: %v", c.name, err))
	if first {
		d.log.Error(err, "A call failed, and is tried again", "problem", c.name)
		d.note(WarningEvent, c.problem, now)
	}
}

func (d *driver) note(kind EventType, message string, now time.Time) {
	d.notes = append(d.notes, eventRecord{Time: now, Type: kind, Message: message})
}

func (d *driver) chores() []*chore {
	return []*chore{&d.fetcher, &d.resolver, &d.superseder, &d.verifier, &d.notifier, &d.rejections}
}
