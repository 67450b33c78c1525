package orchestration_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestTargetsSelect(t *testing.T) {
	fleet := orch.Fleet{
		{ID: "a", Labels: map[string]string{"Region": "eu-west", "plan": "trial"}},
		{ID: "b", Labels: map[string]string{"region": "eu-north"}},
		{ID: "c"},
	}
	type selectors = []orch.Selector
	type labels = map[string]string
	for name, c := range map[string]struct {
		include, exclude selectors
		want             string
	}{
		"keys ignore case":         {include: selectors{{Labels: labels{"REGION": "eu-west"}}}, want: "a"},
		"values do not":            {include: selectors{{Labels: labels{"region": "EU-west"}}}},
		"a missing label is empty": {include: selectors{{Labels: labels{"plan": ""}}}, want: "b, c"},
		"patterns are unanchored":  {include: selectors{{Match: labels{"region": "u-"}}}, want: "a, b"},
		"all parts must hold":      {include: selectors{{IDs: []string{"b", "c"}, Match: labels{"region": "eu"}}}, want: "b"},
		"twice is once":            {include: selectors{{All: true}, {IDs: []string{"a"}}}, want: "a, b, c"},
		"exclude wins":             {include: selectors{{IDs: []string{"a", "b"}}}, exclude: selectors{{IDs: []string{"a"}}}, want: "b"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.fleet = fleet
				targets := orch.Targets{Include: c.include, Exclude: c.exclude}
				o, _ := w.launch(orch.Spec{Targets: targets, Parallel: percent(100)})
				assert.Contains(t, o.end(), "succeeded")
				assert.Equal(t, c.want, listOf(o.operations(), runtimeOf))
				for _, r := range fleet {
					assert.Equal(t, strings.Contains(c.want, r.ID), targets.Matches(r), r.ID)
				}
			})
		})
	}
}

func runtimeOf(op orch.Operation) string { return op.Runtime.ID }

func TestRuntimesJoinUntilTheStart(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Start: at("00:07")})
		assert.Equal(t, orch.Pending, o.state())
		assert.Equal(t, "a pending", o.states())
		w.until("00:06")
		w.add(orch.Runtime{ID: "b"}) // Only the last look finds it.
		w.until("00:08")
		w.add(orch.Runtime{ID: "c"})
		o.end()
		assert.Equal(t, "a 00:07, b 00:12", w.ran())
	})
}

func TestChangedLabelsAndWindowsAreTakenOver(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		o, _ := w.launch(orch.Spec{})
		w.add(orch.Runtime{ID: "a", Labels: map[string]string{"size": "large"}, Windows: windows("00:10-01:00")})
		assert.Equal(t, "succeeded 00:15", o.end())
		assert.Equal(t, "large", w.callsOn("a")[0].Runtime.Labels["size"])
	})
}

func TestARuntimeThatIsMissingOnceIsOnlyHeld(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("00:07-01:00", "b")
		o, _ := w.launch(orch.Spec{})
		w.remove("b")
		w.until("00:08")
		w.open("00:07-01:00", "b")
		o.end()
		assert.Equal(t, "a 00:00, b 00:10", w.ran())
	})
}

func TestAnEmptyListPauses(t *testing.T) {
	vanish := func(t *testing.T, w *world) submitted {
		w.open("00:07-01:00", "a")
		o, _ := w.launch(orch.Spec{})
		w.remove("a")
		w.until("00:16")
		assert.Equal(t, strategy.CauseVanished, o.cause())
		assert.Equal(t, "a pending", o.states())
		require.ErrorIs(t, o.resume(), orch.ErrState)
		return o
	}
	t.Run("until the runtimes are back and it is resumed", func(t *testing.T) {
		scenario(t, "", func(t *testing.T, w *world) {
			o := vanish(t, w)
			w.add(orch.Runtime{ID: "a"})
			w.until("00:22")
			assert.True(t, o.get().Pause.Cleared)
			w.ok(o.resume())
			assert.Equal(t, "succeeded 00:27", o.end())
		})
	})
	t.Run("until that is accepted", func(t *testing.T) {
		scenario(t, "", func(t *testing.T, w *world) {
			o := vanish(t, w)
			w.ok(o.accept(strategy.CauseVanished))
			o.end()
			assert.Equal(t, "a canceled", o.states())
		})
	})
}

func TestAResolversErrorChangesNothing(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.failResolver(errBroken)
		o, _ := w.launch(orch.Spec{Spacing: 20 * time.Minute})
		w.until("00:01")
		assert.Contains(t, o.get().Waiting.Message, "it broke")
		assert.Len(t, o.events(orch.WarningEvent), 1)

		w.failResolver(nil)
		w.until("00:03")
		assert.Empty(t, o.get().Problems)
		w.failResolver(errBroken)
		o.end()
		assert.Equal(t, "a 00:01, b 00:21", w.ran())
	})
}

func TestTheFactoryDecidesEachRuntimesWork(t *testing.T) {
	scenario(t, "broken flaky idle long own panics", func(t *testing.T, w *world) {
		w.open("00:00-00:30", "long")
		asked := map[string]int{}
		w.config.Factory = orch.OperationFactoryFunc(func(_ context.Context, o orch.Orchestration, r orch.Runtime) (orch.Work, error) {
			switch asked[r.ID]++; {
			case r.ID == "broken":
				return orch.Work{}, errBroken
			case r.ID == "flaky" && asked[r.ID] == 1:
				return orch.Work{}, orch.Temporary(errBroken)
			case r.ID == "idle":
				return orch.Work{Skip: "up to date"}, nil
			case r.ID == "long":
				return orch.Work{Estimate: time.Hour}, nil
			case r.ID == "panics":
				panic("oops")
			}
			return orch.Work{Parameters: map[string]string{"image": "db:" + o.Parameters["version"]}}, nil
		})
		o, _ := w.launch(orch.Spec{Parameters: map[string]string{"version": "2"}})
		w.until("00:12")
		assert.Equal(t, "broken failed, flaky succeeded, idle skipped, long pending, own succeeded, panics failed", o.states())
		assert.Equal(t, map[string]int{"broken": 1, "flaky": 2, "idle": 1, "long": 1, "own": 1, "panics": 1}, asked)
		assert.Equal(t, map[string]string{"version": "2", "image": "db:2"}, w.callsOn("own")[0].Parameters)
		assert.Equal(t, "up to date", o.op("idle").Message)
		assert.Equal(t, strategy.WaitNoWindow, o.explain("long").Code)
	})
}

func TestAReplicaDrivesOnlyItsKinds(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Kind: "upgrade", Parameters: map[string]string{"version": "3"}})
		w.settle()
		assert.Contains(t, o.get().Waiting.Message, `"upgrade"`)
		_, err := r.Run(w.ctx, complete(orch.Spec{ID: "other", Kind: "upgrade"}))
		require.ErrorIs(t, err, orch.ErrInvalid)

		w.config.Kinds = map[string]orch.Kind{"upgrade": {Executor: w, Parameters: map[string]string{"version": "2", "backup": "yes"}}}
		w.start()
		o.end()
		assert.Equal(t, map[string]string{"version": "3", "backup": "yes"}, w.callsOn("a")[0].Parameters)
	})
}

func TestADryRunTouchesNothing(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("Sat", "b")
		live, _ := w.launch(orch.Spec{ID: "live"})
		o := w.submit(orch.Spec{DryRun: true, Notify: true, Start: at("Tue 00:00"), Waves: canary(time.Hour), Supersedes: []string{"live"}})
		assert.Equal(t, "succeeded 00:00", o.end())
		assert.Equal(t, "a skipped, b skipped", o.states())
		assert.Equal(t, at("Sat 00:00"), o.op("b").Window.Begin.UTC())
		assert.Equal(t, "a in progress, b pending", live.states())
		assert.Equal(t, "a 00:00", w.ran())
		assert.Empty(t, w.told("a"))
	})
}

type rehearser struct{ orch.Executor }

func (rehearser) DryRun(_ context.Context, op orch.Operation) (string, error) {
	if op.Runtime.ID == "b" {
		panic("oops")
	}
	return "would restart", nil
}

func TestADryRunnerSaysWhatItWouldDo(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.config.Executor = rehearser{w}
		o, _ := w.launch(orch.Spec{DryRun: true})
		assert.Equal(t, "a skipped, b skipped", o.states())
		assert.Contains(t, o.op("a").Message, "would restart")
		assert.Contains(t, o.op("b").Message, "oops")
	})
}

func TestSupersedingSkipsPendingOperationsOnItsOwnRuntimes(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		v1, _ := w.launch(orch.Spec{ID: "v1"})
		v2 := w.submit(orch.Spec{ID: "v2", Targets: orch.IDs("a", "b"), Supersedes: []string{"v1"}})
		assert.Equal(t, "succeeded 00:10", v2.end())
		v1.end()
		assert.Equal(t, "a succeeded, b skipped, c succeeded", v1.states())
		assert.Contains(t, v1.op("b").Message, `"v2"`)
	})
}

func TestACacheThatIsFillingUpCancelsNothing(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a", "b")
		o, _ := w.launch(orch.Spec{})
		w.remove("a", "b")
		w.until("00:06")
		w.open("Sun", "a")
		w.until("00:11")
		assert.Equal(t, "a pending, b pending", o.states(), "the empty list said nothing about b")
		w.until("00:16")
		assert.Equal(t, "a pending, b canceled", o.states())
	})
}

func TestASelectorThatNearlyMatchesIsAWarningOnce(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.label("plan", "Dedicated", "a")
		w.label("plan", "trial ", "b")
		targets := orch.All()
		targets.Exclude = []orch.Selector{{Labels: map[string]string{"plan": "dedicated"}}}
		trials := orch.Wave{Name: "trials", Optional: true, Select: &orch.Selector{Labels: map[string]string{"plan": "trial"}}}
		o, r := w.launch(orch.Spec{Targets: targets, Waves: []orch.Wave{trials}, Start: at("00:20")})
		r.stop()
		w.start()
		o.end()
		warnings := o.events(orch.WarningEvent)
		require.Len(t, warnings, 2)
		assert.Regexp(t, `^targets.exclude\[0\].*"a"`, warnings[0].Message)
		assert.Regexp(t, `^waves\[0\].select.*"b"`, warnings[1].Message)
	})
}
