package strategy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/label"
)

const (
	maxWaves = 1000
	restName = "rest"
)

// Pace says how fast items may start. The zero Pace runs one at a time.
//
// A percentage is of the items that are not [Item.Inserted], in any state. It
// is rounded down, and is at least 1.
type Pace struct {
	// Parallel is the most items in progress at once. The default is 1.
	Parallel Amount
	// Limits is, for each label, the most items in progress among those that
	// share a value, of which a percentage is taken. Keys ignore letter case,
	// and items that lack the label share the empty value.
	Limits map[string]Amount
	// Spacing is the least time between two starts.
	Spacing time.Duration
	// Estimate is how long an item takes, unless it has an estimate of its own.
	// It starts only if that much of its window is left.
	Estimate time.Duration
}

// EstimateOf returns how long an item takes, and so how much of its window must be left.
func (p Pace) EstimateOf(item Item) time.Duration {
	if item.Estimate > 0 {
		return item.Estimate
	}
	return p.Estimate
}

// Wave is a part of the fleet that has to go well before the next one starts.
type Wave struct {
	// Name is required, unique, and not "rest".
	Name string
	// Select chooses among the items that no earlier wave took. Nil takes all.
	Select func(id string, labels map[string]string) bool
	// Size cuts the selection, keeping those that can start soonest. A
	// percentage is of the whole fleet. The default is no cut.
	Size Amount
	// PromoteAt lets the wave pass once that many of its items have succeeded,
	// so that stragglers hold nobody up. A percentage is of the wave, rounded
	// up. By default it passes when all have ended and one has succeeded.
	PromoteAt Amount
	// Parallel is the most of the wave's items in progress at once. MaxFailures is
	// how many of them may fail before the rollout halts. Their percentages are of
	// the wave. They hold beside those of the [Config], which must then be set too.
	Parallel, MaxFailures Amount
	// Soak is the time from the wave's passing to the opening of the next.
	Soak time.Duration
	// Approval keeps the wave closed until [Checkpoint.Approve] has named it.
	Approval bool
	// Optional lets the wave be passed over if it is empty. Otherwise an empty
	// wave halts the rollout, since it is most likely a misspelt selection.
	Optional bool
}

// Config describes a rollout to [NewWaves].
type Config struct {
	// Pace holds across all waves.
	Pace Pace
	// Waves open in order. Items that none takes form a last wave, "rest".
	Waves []Wave
	// MaxFailures is how many items may fail before the rollout halts. The
	// default is 0 if there are waves, and otherwise no bound.
	MaxFailures Amount
	// Order, unless it is nil, has the members of each group start rank by rank.
	Order *Order
	// Start is the time before which no item starts and no wave passes.
	Start time.Time
	// Verify makes each of Waves await a verdict through [Waves.Verified].
	Verify bool
	// Standing says that items keep being inserted. Those that join a wave which has
	// passed then do not make it pass and soak again.
	Standing bool
	// LastStart is when an item last started, so that spacing holds across a
	// restart.
	LastStart time.Time
	// Guards, unless it is nil, caps how many runtimes are down across all rollouts.
	// Only the manager of package orchestration can set it, as it takes a shared store.
	Guards *down.Census
}

// LastWave returns the wave that a latecomer joins: the last of c.Waves if it
// takes everything, and otherwise the rest.
func (c Config) LastWave() int {
	n := len(c.Waves)
	if n > 0 && c.Waves[n-1].Select == nil && c.Waves[n-1].Size.IsZero() {
		return n - 1
	}
	return n
}

// WaveName returns the name of wave i, which is "rest" for len(c.Waves). It is
// empty if there is no such wave, or no waves at all.
func (c Config) WaveName(i int) string {
	switch {
	case len(c.Waves) == 0 || i < 0 || i > len(c.Waves):
		return ""
	case i == len(c.Waves):
		return restName
	}
	return c.Waves[i].Name
}

// SoakEnd returns when the soak of a checkpoint's current wave ends. It is zero
// if that wave has not passed, and for the rest, which does not soak.
func (c Config) SoakEnd(checkpoint Checkpoint) time.Time {
	if checkpoint.Passed.IsZero() || checkpoint.Wave < 0 || checkpoint.Wave >= len(c.Waves) {
		return time.Time{}
	}
	return checkpoint.Passed.Add(c.Waves[checkpoint.Wave].Soak)
}

// Validate returns every fault of c, joined by [errors.Join]. Each begins with
// its place, in the key names of a rollout file: "waves[1].size: ...".
func (c Config) Validate() error {
	var f faults
	f.pace(c.Pace)
	f.amount("maxFailures", c.MaxFailures, 0)
	f.waves(c)
	f.order(c.Order)
	return errors.Join(f...)
}

type faults []error

func (f *faults) add(place, format string, args ...any) {
	*f = append(*f, fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...)))
}

func (f *faults) pace(p Pace) {
	f.amount("parallel", p.Parallel, 1)
	seen := make(map[string]string, len(p.Limits))
	for _, key := range slices.Sorted(maps.Keys(p.Limits)) {
		place := "limits." + key
		first, repeated := seen[label.Key(key)]
		switch {
		case key == "":
			f.add("limits", "a label's key is empty")
			continue
		case repeated:
			f.add(place, "is the same label as %q, since keys ignore letter case", first)
		default:
			seen[label.Key(key)] = key
		}
		if p.Limits[key].IsZero() {
			f.add(place, "needs a count such as 2 or a percentage such as 25%%")
		}
		f.amount(place, p.Limits[key], 1)
	}
	f.duration("spacing", p.Spacing)
	f.duration("estimate", p.Estimate)
}

func (f *faults) waves(c Config) {
	waves := c.Waves
	if len(waves) > maxWaves {
		f.add("waves", "there are %d, and the limit is 1,000", len(waves))
		return
	}
	seen := make(map[string]int, len(waves))
	for i, w := range waves {
		place := fmt.Sprintf("waves[%d].", i)
		first, repeated := seen[w.Name]
		switch {
		case strings.TrimSpace(w.Name) == "":
			f.add(place+"name", "is missing")
		case w.Name == restName:
			f.add(place+"name", "%q is reserved for the runtimes that no wave takes", restName)
		case repeated:
			f.add(place+"name", "%q is already the name of waves[%d]", w.Name, first)
		default:
			seen[w.Name] = i
		}
		f.amount(place+"size", w.Size, 1)
		f.amount(place+"promoteAt", w.PromoteAt, 1)
		f.duration(place+"soak", w.Soak)
		f.amount(place+"parallel", w.Parallel, 1)
		f.amount(place+"maxFailures", w.MaxFailures, 0)
		if !w.Parallel.IsZero() && c.Pace.Parallel.IsZero() {
			f.add(place+"parallel", "needs the rollout to have a parallel too, as its default of 1 would hold for this wave as well")
		}
		if !w.MaxFailures.IsZero() && c.MaxFailures.IsZero() {
			f.add(place+"maxFailures", "needs the rollout to have a maxFailures too, as its default of 0 would hold for this wave as well")
		}
	}
}

func (f *faults) amount(place string, a Amount, least int) {
	switch {
	case a.IsZero():
	case a.n < 0:
		f.add(place, "%s is negative", a)
	case a.n < least:
		f.add(place, "must be at least %s, not %s", Amount{least, a.unit}, a)
	case a.unit == percent && a.n > 100:
		f.add(place, "%s is more than 100%%", a)
	}
}

func (f *faults) duration(place string, d time.Duration) {
	if d < 0 {
		f.add(place, "%s is negative", d)
	}
}
