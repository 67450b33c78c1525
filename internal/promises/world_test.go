package promises

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

// Weeks are scaled down to minutes, so that a world takes few polls.
const (
	pollInterval    = 5 * time.Second
	lease           = 30 * time.Second
	resolveInterval = 30 * time.Second
	verifyInterval  = 15 * time.Second
	grace           = 8 * time.Second
	// turmoil is how long things go wrong. After it every window is open.
	turmoil = 6 * time.Minute
)

// setting is what a test fixes. The seed decides the rest.
type setting struct {
	replicas     int
	failingStore bool
	// guarded gives the policy guards, and has several orchestrations contend under them.
	guarded bool
	// steady leaves out whatever makes two things happen at one instant, so
	// that the order of goroutines cannot change a decision.
	steady   bool
	shuffled bool           // the resolver lists in a random order
	zone     *time.Location // of the managers' clock
}

// A world is everything around the managers, and the test's account of them.
type world struct {
	setting
	seed    uint64
	dice    dice // for the story, under mu
	began   time.Time
	store   storage.Store          // never fails
	reader  *orchestration.Manager // on that store
	skimmer *orchestration.Manager // on the same, for after each commit
	busy    sync.WaitGroup
	over    context.Context // ends when the world is closed
	end     context.CancelFunc
	glitch  atomic.Pointer[glitch] // the latest

	// The seed gives a few worlds each of these traits.
	jumpy      bool // the clock jumps
	sluggish   bool // every read of the store takes longer than a poll interval, to the end
	crashProne bool // its first operations become suspects, with little of their timeouts left
	large      bool // the fleet is large enough for most of it to vanish
	// keepsOutputs has the executor answer with outputs.
	keepsOutputs bool

	// mu is held across each commit and the checks that follow it, and never
	// while time passes.
	mu        sync.Mutex
	calendar  calendar
	fleet     []orchestration.Runtime
	unlisted  map[string]bool
	rollouts  []*rollout
	processes []*process // the latest of each replica
	client    *process
	born      int

	spells        map[service]time.Time // until when each fails
	listLength    int                   // while the resolver's cache fails
	hangsNext     map[service]bool
	hangs         []*hang // that are under way
	faultRate     int     // of calls to the store, in a hundred
	mischief      int     // of executors' answers, in a hundred
	ambushes      int     // that are left
	fleetChanged  bool
	scripted      bool // some processes call Run, which would submit a deleted orchestration again
	turmoilIsOver bool // before its time
	healed        bool
	doomed        int // how many more processes crash as they call the executor
	strandsNext   bool
	strandedUntil time.Time // one replica may be the only one until then
	troubleFrom   time.Time
	calmFrom      time.Time // when the managers have had time to get over the last trouble
	throws        map[string]uint64
	commits       int
	putBackAt     map[string]int // by runtime: the last commit that made an operation pending again

	conditions   map[string]*condition // by runtime
	hasHadGuards bool
	pauseOfAll   *storePause         // nil unless everything is paused
	refreshed    map[string]int      // by runtime: the latest revision for which Refresh has returned
	watchers     map[*control]func() // of the controls that name no orchestration

	story     []string
	decisions map[string][]string
	broken    string
}

func newWorld(seed uint64, s setting) *world {
	w := &world{
		setting: s, seed: seed, began: time.Now(), store: memory.New(),
		unlisted: map[string]bool{}, spells: map[service]time.Time{},
		throws: map[string]uint64{}, decisions: map[string][]string{}, hangsNext: map[service]bool{}, putBackAt: map[string]int{},
		conditions: map[string]*condition{}, refreshed: map[string]int{}, watchers: map[*control]func(){},
	}
	w.over, w.end = context.WithCancel(context.Background())
	w.dice = w.diceFor(fmt.Sprint("story", s.replicas, s.guarded))
	w.reader = must(orchestration.New(orchestration.Config{Store: w.store}))
	w.skimmer = must(orchestration.New(orchestration.Config{Store: withoutPolicies(w.store)}))
	w.mischief = pick(w.dice, 10, 40, 70)
	if !s.steady {
		w.ambushes, w.scripted = pick(w.dice, 0, 10, 30), w.dice.chance(25)
		w.jumpy, w.large = w.dice.chance(12), w.dice.chance(6) && !s.guarded
		w.crashProne = w.dice.chance(6) && !w.large
		if w.crashProne {
			w.crashTwice()
		}
	}
	if s.failingStore {
		w.sluggish = !s.steady && !w.large && w.dice.chance(6)
		w.faultRate = pick(w.dice, 0, 3, 10, 25)
	}
	w.keepsOutputs = w.diceFor("outputs").chance(40)
	w.inventFleet()
	w.client = w.newProcess("client")
	return w
}

func (w *world) close() {
	w.locked(func() {
		for _, p := range append(w.processes, w.client) {
			p.kill()
		}
	})
	w.end()
	w.busy.Wait()
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) intact() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken == ""
}

// tell adds a line to the story, which ends with the first broken promise.
func (w *world) tell(format string, args ...any) {
	if w.broken == "" {
		w.story = append(w.story, w.clock(time.Now())+"  "+fmt.Sprintf(format, args...))
	}
}

func (w *world) told() string { return strings.Join(w.story, "\n") }

func (w *world) require(kept bool, promise, format string, args ...any) {
	if !kept && w.broken == "" {
		w.broken = fmt.Sprintf("%s: at %s, %s", promise, w.clock(time.Now()), fmt.Sprintf(format, args...))
	}
}

func (w *world) clock(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format("15:04:05.000")
}

// disturb excuses delays for a while. Safety is never excused.
func (w *world) disturb(d time.Duration) { w.calmFrom = later(w.calmFrom, time.Now().Add(d)) }

// calm reports whether the managers have no excuse for a delay.
func (w *world) calm() bool { return !time.Now().Before(w.calmFrom) && len(w.hangs) == 0 }

// setBack excuses a backoff, which is at most as long as the trouble has lasted.
func (w *world) setBack() {
	if time.Now().After(w.calmFrom) || w.troubleFrom.IsZero() {
		w.troubleFrom = time.Now()
	}
	w.disturb(time.Since(w.troubleFrom) + resolveInterval)
}

type dice struct{ *rand.Rand }

// diceFor depends on the seed, the subject and how often that has come up, and
// not on what other goroutines have thrown.
func (w *world) diceFor(subject string) dice {
	h := fnv.New64a()
	w.throws[subject]++
	fmt.Fprint(h, subject, " ", w.throws[subject])
	return dice{rand.New(rand.NewPCG(w.seed, h.Sum64()))}
}

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(1 + d.Int64N(int64(limit)))
}

func (d dice) seconds(least, most int) time.Duration {
	return time.Duration(least+d.IntN(most-least+1)) * time.Second
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
