package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"

	"github.com/drydock/drydock/window"
)

var (
	errOwned      = errors.New("another replica owns the orchestration")
	errDeposed    = errors.New("another replica has taken the orchestration over")
	errUnfinished = errors.New("the orchestration needs another pass")
)

// A driver owns one orchestration. One goroutine at a time uses it; users' code
// runs on others, and reports through the mailbox.
//
// What has happened (an answer, a delivery) changes memory at once, and is
// committed when it can be. What is yet to happen (a start, a call, a change of
// state) changes memory only once it is committed.
type driver struct {
	m   *Manager
	id  string
	log logr.Logger
	memory
	session
}

// memory is kept for as long as nobody else has driven.
type memory struct {
	*rollout
	token    string // names this driver in the lease, once it has won that
	hasTasks bool
	kind     Kind
	mail     *mailbox

	unsaved    []*task
	notes      []eventRecord // events that belong to no operation
	unsettled  *batch        // a commit whose outcome is not known yet
	conflicted bool          // a commit was refused, so a control may have come
	polled     time.Time     // by the monotonic clock, like committed
	committed  time.Time
	commitTook time.Duration
	launched   int // calls made by the last commit

	timers    timers
	ready     []*task // in progress, with no call running, and due
	locked    []*task
	contended bool // a commit has met another's, so locks are read before they are taken
	calls     int
	alone     bool // holds the manager's solitary semaphore

	fetcher       chore
	fetched       time.Time // by the monotonic clock
	lastFetched   *window.Policy
	policyRead    bool
	policyMissing bool
	policyUnsaved bool

	resolver        chore
	looked          bool // the resolver has answered this owner, well or not
	unsure          bool // some operation waits for the next look
	looks           int32
	retriesSeen     int
	factoryFailures int

	superseder         chore
	joined, superseded int // how often runtimes have joined, and how many of those times are dealt with

	verifier chore
	watched  watch

	notifier   chore
	unreviewed []*task
	outbox     []*task
	rejected   []*task
	rejections chore // only its timing and its problem are used
	announced  openings
	expected   expectation

	wake    time.Time // when the strategy wants to be asked again
	blocked bool
}

// mode is how long to drive.
type mode int

const (
	untilEnded mode = iota
	untilBlocked
	onePass
)

// phase orders one pass, so that starts are decided knowing all that was due.
// The other modes are always in a phase that does everything.
type phase int

const (
	continuous phase = iota
	catchingUp
	starting
	collecting
)

// session lasts while the lease is held.
type session struct {
	lease    *lease
	errands  context.Context // for chores
	phase    phase
	began    time.Time // a pass makes the calls and does the chores that were due then
	stopping bool
	fault    error // ends the session, once the calls that are running have returned
}

func newDriver(m *Manager, id string) *driver {
	return &driver{m: m, id: id, log: m.config.Logger.WithValues("orchestration", id)}
}

func (d *driver) loaded() bool { return d.rollout != nil && d.hasTasks }

// forget drops what is known, but for a summary to report.
func (d *driver) forget() {
	var s *summary
	if d.rollout != nil {
		s = d.summary
	}
	d.memory = memory{rollout: &rollout{summary: s}, mail: newMailbox()}
}

// drive is the one code path of Run, Start and Reconcile. It returns nil when
// the orchestration needs no more driving.
func (d *driver) drive(ctx context.Context, mode mode) error {
	if d.rollout == nil {
		d.forget()
	}
	lease, err := d.acquire(ctx)
	if lease == nil {
		return err
	}
	// Executors and commits outlive ctx, by the grace period.
	lasting := context.WithoutCancel(ctx)
	work, endWork := context.WithCancelCause(lasting)
	errands, endErrands := context.WithCancel(ctx)
	d.session = session{lease: lease, errands: errands, began: d.m.now()}
	if d.polled = (time.Time{}); mode == onePass {
		d.phase, d.fetched = catchingUp, time.Time{}
	}
	graceOver := make(chan struct{})
	go func() {
		defer close(graceOver)
		select {
		case <-ctx.Done():
			_ = doze(work, nil, d.m.config.Grace)
			endWork(ErrShutdown)
		case <-work.Done():
		}
	}()
	lease.keep(work, d.mail.bell)

	err = d.loop(ctx, lasting, mode)

	endErrands()
	endWork(ErrLeaseLost) // Calls are still running only if it was.
	<-graceOver
	d.mail.awaitAll()
	d.leaveSolitude()
	if errors.Is(err, ErrUnreadable) {
		d.report(lasting, err)
	}
	finished, releaseErr := lease.release(lasting, err == nil, d.inboxVersion)
	switch {
	case errors.Is(err, errDeposed) || permanent(err):
		d.forget()
	case err == nil && !finished:
		return cmp.Or(releaseErr, errUnfinished) // A control came as it ended.
	}
	return err
}

// report tells readers why driving has stopped, as they may never read the
// record at fault. Should that fail, the next attempt to drive tells them.
func (d *driver) report(ctx context.Context, fault error) {
	b := d.newBatch(d.m.now())
	b.progress.Waiting, b.progress.Problems = b.progress.Gate, []string{clip(fault.Error())}
	if d.unsettled == nil && !b.progress.equal(d.progress.outlook) {
		_ = d.send(ctx, b)
	}
}

// loop steps until there is nothing more to do in this mode.
func (d *driver) loop(ctx, lasting context.Context, mode mode) error {
	controls, stop := d.m.signals.listen(controlled, d.id)
	defer stop()
	var failures int
	var giveUp time.Time
	for {
		d.stopping = ctx.Err() != nil || d.fault != nil
		d.gather(controls)
		moved, err := d.step(lasting)
		if errors.Is(err, errDeposed) || d.lease.lost.Load() {
			return errDeposed
		}
		delay := d.m.config.PollInterval
		switch {
		case err == nil:
			failures = 0
		case permanent(err) || mode == onePass:
			d.fail(err)
		default:
			if failures++; failures == 1 {
				d.log.Error(err, "The store failed; nothing starts until it is back, and answers are kept")
			}
			delay = min(delay, 10*time.Millisecond<<min(failures, 20))
			if d.stopping && d.mail.quiet() && giveUp.IsZero() {
				giveUp = time.Now().Add(d.m.config.Lease)
			}
		}

		switch {
		case moved && err == nil:
			continue
		case d.fault != nil && (d.mail.idle() || err != nil && d.mail.quiet()):
			return d.fault
		case err != nil:
			if !giveUp.IsZero() && time.Now().After(giveUp) {
				return fmt.Errorf("the last answers could not be committed, so their operations will run again: %w", err)
			}
		case d.phase == starting && d.policyFresh(d.m.now()):
			d.phase = collecting
			continue
		case !d.mail.idle():
		case d.finished():
			return nil
		case d.stopping:
			return ctx.Err()
		case d.blocked && mode == untilBlocked:
			return d.blockedError()
		case d.phase == catchingUp:
			d.phase = starting
			continue
		case d.phase != continuous:
			return errUnfinished
		}
		if now, next := d.m.now(), d.nextWake(); err == nil && next.After(now) {
			delay = min(delay, next.Sub(now))
		} else if err == nil && !next.IsZero() && d.phase == continuous && !d.stopping {
			delay = min(delay, time.Millisecond)
		}
		d.sleep(ctx, controls, delay)
	}
}

func (d *driver) fail(err error) {
	if d.fault == nil {
		d.fault = err
	}
}

func (d *driver) sleep(ctx context.Context, controls <-chan struct{}, delay time.Duration) {
	done := ctx.Done()
	if d.stopping {
		done = nil
	}
	select {
	case <-controls:
		d.polled = time.Time{}
	case <-d.mail.bell:
	case <-done:
	case <-time.After(delay):
	}
}

// gather gives the calls that were just made a moment to answer, as one commit
// of many answers costs little more than a commit of one.
func (d *driver) gather(controls <-chan struct{}) {
	if d.launched > 1 {
		d.mail.linger(min(d.commitTook/2, 2*time.Millisecond))
	}
	d.launched = 0
	select {
	case <-controls:
		d.polled = time.Time{}
	default:
	}
}

// finished reports whether the orchestration has ended and nothing of it is left to do.
func (d *driver) finished() bool {
	t := d.stored()
	return d.header.State.Ended() && len(d.unsaved) == 0 && t.Pending == 0 && t.Notices == 0
}

// nextWake is when something is next due by the clock, or zero.
func (d *driver) nextWake() time.Time {
	return soonest(d.wake, d.timers.next(), d.resolver.wake(), d.superseder.wake(),
		d.verifier.wake(), d.notifier.wake(), d.rejections.wake())
}

// patience is how long a controller may wait before the next pass.
func (d *driver) patience(now time.Time) time.Duration {
	limit := 30 * d.m.config.PollInterval
	if len(d.locked) > 0 || !d.policyRead || d.header.State.Ended() && d.stored().Notices == 0 {
		limit = d.m.config.PollInterval
	}
	next := d.nextWake()
	switch {
	case len(d.ready) > 0 || !next.IsZero() && !next.After(now):
		return time.Millisecond
	case next.IsZero():
		return limit
	}
	return min(next.Sub(now), limit)
}

func (d *driver) blockedError() error {
	why := "nothing more can start"
	if waiting := d.orchestration().Waiting; waiting != nil {
		why = waiting.Message
	}
	return errorf(ErrBlocked, "orchestration %q needs a person: %s", d.id, why)
}
