package orchestration

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/strategy"
)

const (
	defaultOverrun = time.Hour
	defaultRetries = 3
)

// Spec says what to roll out, where, and at what pace. Only Targets is
// required, or else Reverts. Its JSON has the keys of a rollout file, and is read strictly.
type Spec struct {
	// ID names the orchestration, and is generated if empty. Submitting the
	// same ID and spec again returns the existing orchestration.
	ID string
	// Kind picks the executor from [Config.Kinds]. Empty is [Config.Executor].
	Kind string
	// Parameters are for the executor. The kind's defaults are filled in when
	// the orchestration is first driven, and never change after.
	Parameters map[string]string
	// Targets selects the runtimes.
	Targets Targets
	// Start is the time before which nothing starts. Runtimes may join until
	// then. The default is now.
	Start time.Time
	// Deadline forces the operations that have found no window by a time.
	Deadline Deadline
	// Standing lets runtimes that come to match the targets keep joining, in the
	// last wave. The orchestration then does not end when its work is done, but
	// only once [Manager.Update] has cleared this, or by [Manager.Cancel].
	Standing bool

	// Parallel is the most operations in progress at once. The default is one.
	Parallel strategy.Amount
	// Limits caps, by label, the operations in progress among the runtimes
	// that share a value of that label.
	Limits map[string]strategy.Amount
	// Spacing is the least time between two starts.
	Spacing time.Duration
	// Estimate is how long an operation takes. One starts only if that much of
	// its window is left. A forecast needs it.
	Estimate time.Duration
	// Timeout fails an operation this long after its start. Zero is none. Time
	// spent waiting while the suspects of repeated crashes are resumed does not count.
	Timeout time.Duration
	// Overrun is how long after its window's end an operation that may not
	// have begun its work is still called again, even if a freeze has begun. Nil is an hour.
	Overrun *time.Duration
	// Retries is the number of further calls after temporary errors in a row.
	// Nil is three.
	Retries *int

	// Waves divides the runtimes into groups that go one after another.
	Waves []Wave
	// Order has the runtimes of each group go rank by rank, as replicas before their primary. Nil is none.
	Order *strategy.Order
	// MaxFailures is the failure budget: one more pauses the orchestration.
	// The default is no budget, or zero failures if there are waves.
	MaxFailures strategy.Amount
	// Verify says when the manager's [Verifier] is asked. The default is [VerifySoak].
	Verify VerifyMode
	// Supersedes names orchestrations that this one replaces: on its runtimes,
	// their pending operations are skipped before any of its own starts. Its own
	// inherit their postponements, unless it ignores windows. An ID means the
	// orchestration that had it when this one was submitted.
	Supersedes []string
	// Overtakes makes earlier orchestrations of its kind skip each runtime on which
	// it has started, and carry on elsewhere. It needs a Kind.
	Overtakes bool
	// Reverts names an orchestration to undo. Submitting this one cancels that,
	// which can then not be retried, nor deleted until this one has ended.
	//
	// The runtimes are those on which the other has started an operation that is in
	// progress, has succeeded or has failed. Targets is optional, and narrows them.
	// One on which a later orchestration of the other's kind has started is skipped,
	// unless that was a revert too. The executor finds what it has to undo in [Operation.Reverts].
	Reverts string

	// Notify tells each runtime's owner, through the [Notifier], before its
	// operation starts.
	Notify bool
	// Notice is the least time from a notice's delivery to the start. It
	// implies Notify.
	Notice time.Duration
	// Remind sends a reminder that long before each time that was announced, unless
	// the announcement itself came later than that. It implies Notify.
	Remind time.Duration
	// NotifyProgress also tells when an operation starts and when it ends. A start
	// is told again only if the operation was rescheduled in between. It implies Notify.
	NotifyProgress bool

	// IgnoreWindows starts operations outside their windows. Freezes still hold.
	IgnoreWindows bool
	// IgnoreFreezes starts operations during freezes. Windows still hold.
	IgnoreFreezes bool
	// DryRun creates the operations, records each one's next window and skips
	// them all. It executes nothing, locks nothing and notifies nobody.
	DryRun bool
}

// Wave is a group of runtimes that must prove a change before the next group
// gets it. Runtimes that no wave takes form a last one, named "rest".
type Wave struct {
	// Name is required, and unique in the spec.
	Name string
	// Select narrows the wave to some of the runtimes not yet taken. Nil is all.
	Select *Selector
	// Size cuts the wave down to the runtimes that can start soonest.
	Size strategy.Amount
	// PromoteAt passes the wave once that many have succeeded, so that
	// stragglers hold nobody up. By default it passes when all have ended.
	PromoteAt strategy.Amount
	// Parallel and MaxFailures hold for the wave's operations, beside those of
	// the spec, which must then be set too. Their percentages are of the wave.
	Parallel, MaxFailures strategy.Amount
	// Soak is the wait between this wave's passing and the next one's opening.
	Soak time.Duration
	// Approval keeps the wave closed until [Manager.Approve].
	Approval bool
	// Optional lets the wave be empty without pausing the orchestration.
	Optional bool
}

// Validate reports every fault of the spec, a line each that begins with the
// key at fault. The error matches [ErrInvalid].
func (s Spec) Validate() error {
	var f faults
	if s.ID != "" {
		f.check("id", record.CheckName(s.ID))
	}
	if s.Kind != "" {
		f.check("kind", record.CheckName(s.Kind))
	}
	if s.Overtakes && s.Kind == "" {
		f.check("overtakes", errors.New("needs a kind that is written out, as it applies to all earlier orchestrations of that kind"))
	}
	f.check("parameters", checkStrings(s.Parameters))
	s.targets().validate(&f, "targets")
	checkReverts(&f, s)
	f.check("start", checkTime(s.Start))
	s.Deadline.validate(&f)
	if s.Standing && !s.Deadline.IsZero() {
		f.check("deadline", errors.New("cannot go with standing, as it would force every new runtime for ever"))
	}
	f.check("timeout", notNegative(s.Timeout))
	f.check("overrun", notNegative(s.overrun()))
	f.check("retries", notNegative(s.retries()))
	f.check("notice", notNegative(s.Notice))
	f.check("remind", notNegative(s.Remind))
	for _, key := range sortedKeys(s.Limits) {
		f.check("limits", record.CheckName(key))
	}
	for i, w := range s.Waves[:min(len(s.Waves), maxWaves)] {
		if w.Name != "" {
			f.check(fmt.Sprintf("waves[%d].name", i), record.CheckName(w.Name))
		}
		if w.Select != nil {
			w.Select.validate(&f, fmt.Sprintf("waves[%d].select", i))
		}
	}
	checkOrder(&f, s.Order)
	if s.Verify != "" && s.Verify != VerifySoak && s.Verify != VerifyAlways {
		f.check("verify", fmt.Errorf("must be soak or always, not %q", record.Clip(string(s.Verify))))
	}
	for i, id := range s.Supersedes {
		place := fmt.Sprintf("supersedes[%d]", i)
		f.check(place, record.CheckName(id))
		if id != "" && id == s.ID {
			f.check(place, errors.New("an orchestration cannot supersede itself"))
		}
	}
	f.include(s.strategy().Validate())
	return f.err()
}

// checkOrder adds what the store asks of an order to what the strategy does.
func checkOrder(f *faults, order *strategy.Order) {
	if order == nil {
		return
	}
	if order.Per != "" {
		f.check("order.per", record.CheckName(order.Per))
	}
	if order.By != "" {
		f.check("order.by", record.CheckName(order.By))
	}
	for i, value := range order.Values {
		f.check(fmt.Sprintf("order.values[%d]", i), record.CheckName(value))
	}
}

func checkReverts(f *faults, s Spec) {
	switch {
	case s.Reverts == "":
	case s.Reverts == s.ID:
		f.check("reverts", errors.New("an orchestration cannot revert itself"))
	case s.Standing:
		f.check("reverts", errors.New("cannot go with standing, as no runtime can join what has been reverted"))
	default:
		f.check("reverts", record.CheckName(s.Reverts))
	}
}

// targets are what the resolver is asked for. A revert that includes nothing is not narrowed by that.
func (s Spec) targets() Targets {
	if s.Reverts != "" && s.Targets.Include == nil {
		return Targets{Include: All().Include, Exclude: s.Targets.Exclude}
	}
	return s.Targets
}

// needsFormat2 reports whether the spec has a key that the first release does not know.
func (s Spec) needsFormat2() bool {
	hasOwnPace := func(w Wave) bool { return !w.Parallel.IsZero() || !w.MaxFailures.IsZero() }
	return s.Overtakes || s.Order != nil || !s.Deadline.IsZero() || slices.ContainsFunc(s.Waves, hasOwnPace) ||
		s.Verify == VerifyAlways || s.Standing || s.Reverts != "" || s.Remind > 0 || s.NotifyProgress
}

// strategy is the part of the spec that decides who starts when.
func (s Spec) strategy() strategy.Config {
	c := strategy.Config{Pace: s.pace(), Order: s.Order, MaxFailures: s.MaxFailures, Start: s.Start, Standing: s.Standing}
	for _, w := range s.Waves {
		wave := strategy.Wave{
			Name: w.Name, Size: w.Size, PromoteAt: w.PromoteAt, Parallel: w.Parallel, MaxFailures: w.MaxFailures,
			Soak: w.Soak, Approval: w.Approval, Optional: w.Optional,
		}
		if w.Select != nil {
			// Most who ask for the waves want only their names, so it is compiled at its first use.
			compiled := sync.OnceValue(w.Select.compile)
			wave.Select = func(id string, labels map[string]string) bool { return compiled().matches(id, labels) }
		}
		c.Waves = append(c.Waves, wave)
	}
	return c
}

func (s Spec) pace() strategy.Pace {
	return strategy.Pace{Parallel: s.Parallel, Limits: s.Limits, Spacing: s.Spacing, Estimate: s.Estimate}
}

// updatedFrom returns s with every field that [Manager.Update] may change taken from other.
func (s Spec) updatedFrom(other Spec) Spec {
	s.Deadline = other.Deadline
	s.Standing = other.Standing
	s.Parallel = other.Parallel
	s.Limits = other.Limits
	s.Spacing = other.Spacing
	s.Estimate = other.Estimate
	s.Timeout = other.Timeout
	s.Overrun = other.Overrun
	s.Retries = other.Retries
	s.MaxFailures = other.MaxFailures
	s.Waves = slices.Clone(s.Waves)
	for i := range min(len(s.Waves), len(other.Waves)) {
		s.Waves[i].Parallel = other.Waves[i].Parallel
		s.Waves[i].MaxFailures = other.Waves[i].MaxFailures
	}
	return s
}

func (s Spec) overrun() time.Duration {
	if s.Overrun == nil {
		return defaultOverrun
	}
	return *s.Overrun
}

func (s Spec) retries() int {
	if s.Retries == nil {
		return defaultRetries
	}
	return *s.Retries
}

func (s Spec) notifies() bool {
	return (s.Notify || s.Notice > 0 || s.Remind > 0 || s.NotifyProgress) && !s.DryRun
}

// stands reports whether runtimes keep joining. A dry run looks only once.
func (s Spec) stands() bool { return s.Standing && !s.DryRun }
