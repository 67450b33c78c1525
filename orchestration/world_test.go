package orchestration_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

// monday is the midnight at which every scenario begins.
var monday = time.Date(2027, time.January, 4, 0, 0, 0, 0, time.UTC)

// at reads a time of that week, in UTC: "00:30" on Monday, or "Tue 00:30".
func at(text string) time.Time {
	day, clock, ok := strings.Cut(text, " ")
	if !ok {
		day, clock = "Mon", text
	}
	t, err := time.Parse("15:04", clock)
	if err != nil {
		panic(err)
	}
	return time.Date(2027, time.January, 4+strings.Index("MonTueWedThuFriSatSun", day)/3, t.Hour(), t.Minute(), 0, 0, time.UTC)
}

// hhmm is the reverse of at. It drops the seconds, which polls and leases take.
func hhmm(t time.Time) string { return strings.TrimPrefix(t.UTC().Format("Mon 15:04"), "Mon ") }

// A world is a store, a fleet and the code of a user, on fake time. Unless it
// is scripted otherwise, an operation takes five minutes and succeeds.
type world struct {
	t     *testing.T
	ctx   context.Context
	store *memory.Store
	// config is what the next replica starts with.
	config orch.Config
	// client has only the store, like a command in another process.
	client   *orch.Manager
	replicas []*replica

	mu            sync.Mutex
	offset        time.Duration
	outage        bool
	fleet         orch.Fleet
	resolverErr   error
	policy        *window.Policy
	policyErr     error
	scripts       map[string][]orch.ExecutorFunc
	calls         []executorCall
	running, peak int
	notifier      orch.NotifierFunc
	offered       []orch.Notice
	delivered     []delivery
}

type executorCall struct {
	orch.Operation
	time  time.Time
	cause error // why its context had ended when it returned
}

type delivery struct {
	orch.Notice
	time time.Time
}

// scenario runs a story in a world with the named runtimes. As it runs in a
// synctest bubble, it also fails if a goroutine is left behind.
func scenario(t *testing.T, runtimes string, story func(t *testing.T, w *world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, ctx: t.Context(), store: memory.New(), offset: time.Until(monday), scripts: map[string][]orch.ExecutorFunc{}}
		for id := range strings.FieldsSeq(runtimes) {
			w.add(orch.Runtime{ID: id})
		}
		w.config = orch.Config{
			Resolver: w, Executor: w, Notifier: w, Clock: w,
			PollInterval: 10 * time.Second, Lease: 30 * time.Second,
		}
		w.client = w.newManager(orch.Config{Store: w.connect(), Clock: w, PollInterval: w.config.PollInterval})
		defer func() {
			for _, r := range w.replicas {
				r.crash()
			}
			for _, r := range w.replicas {
				<-r.stopped
			}
		}()
		story(t, w)
	})
}

// numbered names n runtimes, r0001 and onwards.
func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "r%04d ", i+1)
	}
	return b.String()
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) ok(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w *world) Now() (now time.Time) {
	w.locked(func() { now = time.Now().Add(w.offset).UTC() })
	return now
}

// until lets time pass, and everything that is then due happen.
func (w *world) until(when string) {
	w.t.Helper()
	require.False(w.t, at(when).Before(w.Now()), "it is already %s", w.Now())
	w.pass(at(when).Sub(w.Now()))
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// settle lets every replica poll.
func (w *world) settle() { w.pass(w.config.PollInterval + time.Second) }

// jump sets the wall clock, as if the machines had been suspended. It is also
// much cheaper than days of polls.
func (w *world) jump(when string) {
	w.locked(func() { w.offset = time.Until(at(when)) })
	w.settle()
}

// add lists a runtime, in place of any with its ID.
func (w *world) add(r orch.Runtime) {
	w.locked(func() {
		if i := slices.IndexFunc(w.fleet, func(old orch.Runtime) bool { return old.ID == r.ID }); i >= 0 {
			w.fleet[i] = r
		} else {
			w.fleet = append(w.fleet, r)
		}
	})
}

func (w *world) remove(ids ...string) {
	w.locked(func() {
		w.fleet = slices.DeleteFunc(w.fleet, func(r orch.Runtime) bool { return slices.Contains(ids, r.ID) })
	})
}

// open lists runtimes with a window of their own.
func (w *world) open(when string, ids ...string) {
	for _, id := range ids {
		w.add(orch.Runtime{ID: id, Windows: windows(when)})
	}
}

// label lists runtimes with a label.
func (w *world) label(key, value string, ids ...string) {
	for _, id := range ids {
		w.add(orch.Runtime{ID: id, Labels: map[string]string{key: value}})
	}
}

func windows(text string) []window.Window { return []window.Window{window.MustParse(text)} }

// Resolve leaves the filtering to the manager, as a resolver may.
func (w *world) Resolve(context.Context, orch.Targets) (fleet []orch.Runtime, err error) {
	w.locked(func() { fleet, err = slices.Clone(w.fleet), w.resolverErr })
	return fleet, err
}

func (w *world) failResolver(err error) { w.locked(func() { w.resolverErr = err }) }

// publish sets the policy that replicas fetch, from its JSON.
func (w *world) publish(policy string) {
	w.t.Helper()
	p, err := window.ParsePolicy([]byte(policy))
	w.ok(err)
	w.locked(func() { w.policy = p })
	w.config.PolicyFunc = func(context.Context) (p *window.Policy, err error) {
		w.locked(func() { p, err = w.policy, w.policyErr })
		return p, err
	}
}

func (w *world) failPolicy(err error) { w.locked(func() { w.policyErr = err }) }

// script sets what the next calls for a runtime do.
func (w *world) script(runtime string, calls ...orch.ExecutorFunc) {
	w.locked(func() { w.scripts[runtime] = calls })
}

var errBroken = errors.New("it broke")

var (
	fails    = takes(5*time.Minute, orch.Result{}, errBroken)
	stumbles = takes(0, orch.Result{}, orch.Temporary(errBroken))
	hangs    = takes(1000*time.Hour, orch.Result{}, nil)
	succeeds = answers(orch.Result{})
)

func answers(result orch.Result) orch.ExecutorFunc { return takes(0, result, nil) }

func takes(d time.Duration, result orch.Result, err error) orch.ExecutorFunc {
	return func(ctx context.Context, _ orch.Operation) (orch.Result, error) {
		select {
		case <-time.After(d):
			return result, err
		case <-ctx.Done():
			return orch.Result{}, ctx.Err()
		}
	}
}

func (w *world) Execute(ctx context.Context, op orch.Operation) (orch.Result, error) {
	do, now, i := takes(5*time.Minute, orch.Result{}, nil), w.Now(), 0
	w.locked(func() {
		if script := w.scripts[op.Runtime.ID]; len(script) > 0 {
			do, w.scripts[op.Runtime.ID] = script[0], script[1:]
		}
		i, w.calls = len(w.calls), append(w.calls, executorCall{Operation: op, time: now})
		w.running++
		w.peak = max(w.peak, w.running)
	})
	defer w.locked(func() { w.running, w.calls[i].cause = w.running-1, context.Cause(ctx) })
	return do(ctx, op)
}

// callsOn returns the executor's calls for a runtime, or for all if it is empty.
func (w *world) callsOn(runtime string) (calls []executorCall) {
	w.locked(func() { calls = slices.Clone(w.calls) })
	return slices.DeleteFunc(calls, func(c executorCall) bool { return runtime != "" && c.Runtime.ID != runtime })
}

// ran lists the executor's calls by minute and runtime: "a 00:00, b 00:05".
func (w *world) ran() string {
	calls := w.callsOn("")
	slices.SortStableFunc(calls, func(a, b executorCall) int {
		return cmp.Or(a.time.Truncate(time.Minute).Compare(b.time.Truncate(time.Minute)), cmp.Compare(a.Runtime.ID, b.Runtime.ID))
	})
	return listOf(calls, func(c executorCall) string { return c.Runtime.ID + " " + hhmm(c.time) })
}

func (w *world) mostAtOnce() (n int) {
	w.locked(func() { n = w.peak })
	return n
}

func listOf[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return strings.Join(words, ", ")
}

func (w *world) Notify(ctx context.Context, notices []orch.Notice) (err error) {
	var notifier orch.NotifierFunc
	w.locked(func() { notifier, w.offered = w.notifier, append(w.offered, notices...) })
	if notifier != nil {
		err = notifier(ctx, notices)
	}
	rejected, partly := errors.AsType[*orch.RejectedError](err)
	for _, n := range notices {
		if err == nil || partly && rejected.Reasons[n.ID] == "" {
			d := delivery{n, w.Now()}
			w.locked(func() { w.delivered = append(w.delivered, d) })
		}
	}
	return err
}

// answerNotices sets how the notifier answers. Nil takes them all.
func (w *world) answerNotices(f orch.NotifierFunc) { w.locked(func() { w.notifier = f }) }

func notifierDown(context.Context, []orch.Notice) error {
	return errors.New("no route to the mail server")
}

func (w *world) noticesTo(runtime string) (notices []delivery) {
	w.locked(func() { notices = slices.Clone(w.delivered) })
	return slices.DeleteFunc(notices, func(d delivery) bool { return d.Runtime.ID != runtime })
}

// told lists what a runtime's owner has heard, and when: "00:00 scheduled for 01:00".
func (w *world) told(runtime string) string {
	return listOf(w.noticesTo(runtime), func(d delivery) string {
		return fmt.Sprintf("%s %s for %s", hhmm(d.time), d.Type, hhmm(d.NotBefore))
	})
}
