package orchestration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func envIs(value string) *orch.Selector {
	return &orch.Selector{Labels: map[string]string{"env": value}}
}

func including(selectors ...orch.Selector) orch.Targets { return orch.Targets{Include: selectors} }

// sparingProd targets "a", and excludes the runtimes "p" and "q".
func sparingProd(w *world) orch.Spec {
	w.label("env", "prod", "p", "q")
	targets := orch.IDs("a")
	targets.Exclude = []orch.Selector{*envIs("prod")}
	return orch.Spec{Targets: targets}
}

func TestAnInsertAddsAnExcludedRuntimeOnlyByItsID(t *testing.T) {
	for name, c := range map[string]struct {
		insert orch.Targets
		ran    string
	}{
		"all":           {orch.All(), "a b"},
		"its label":     {including(*envIs("prod")), "a"},
		"a pattern":     {including(orch.Selector{Match: map[string]string{"env": "."}}), "a"},
		"its ID":        {orch.IDs("p"), "a p"},
		"all and an ID": {including(orch.Selector{All: true}, orch.Selector{IDs: []string{"q"}}), "a b q"},
		"its ID, which the insert itself excludes": {
			orch.Targets{Include: orch.IDs("b", "p").Include, Exclude: orch.IDs("p").Include}, "a b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				o, r := w.launch(sparingProd(w))
				w.ok(w.client.Insert(w.ctx, o.id, c.insert))
				w.settle()
				r.restart()
				o.end()
				assert.Equal(t, strings.Join(strings.Fields(c.ran), " succeeded, ")+" succeeded", o.states())
			})
		})
	}
}

func TestAnInsertedRuntimeThatBecomesExcludedDoesNotRun(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", takes(20*time.Minute, orch.Result{}, nil))
		o, _ := w.launch(sparingProd(w))
		w.ok(w.client.Insert(w.ctx, o.id, orch.All()))
		w.settle()
		w.label("env", "prod", "b")
		o.end()
		assert.Equal(t, "a succeeded, b canceled", o.states())
	})
}

var devThenProd = []orch.Wave{
	{Name: "canary", Select: envIs("dev")},
	{Name: "staging", Select: envIs("staging"), Optional: true},
	{Name: "prod", Select: envIs("prod"), Approval: true},
}

func TestARelabelledRuntimeMovesToTheFirstLaterWaveThatSelectsIt(t *testing.T) {
	for name, c := range map[string]struct {
		script    orch.ExecutorFunc // for b, which has started by the time that it is relabelled
		env, wave string
	}{
		"pending":               {nil, "prod", "prod"},
		"selected by no wave":   {nil, "lab", "rest"},
		"deferring":             {takes(12*time.Minute, orch.Defer(time.Minute, "busy"), nil), "prod", "prod"},
		"failed and is retried": {fails, "prod", "prod"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.label("env", "dev", "a", "b")
				w.label("env", "prod", "p")
				w.script("a", takes(20*time.Minute, orch.Result{}, nil))
				spec := orch.Spec{Waves: devThenProd, MaxFailures: count(1)}
				if c.script != nil {
					w.script("b", c.script)
					spec.Parallel = count(2)
				}
				o, _ := w.launch(spec)
				calls := len(w.callsOn("b"))
				w.label("env", c.env, "b")
				w.until("00:15")
				o.retry(orch.RetryRequest{})
				w.until("01:00")
				assert.Equal(t, c.wave, o.op("b").Wave)
				assert.Len(t, w.callsOn("b"), calls)
				assert.Contains(t, o.explain("b").Message, `wave "prod"`)

				w.ok(o.approve("prod"))
				o.end()
				assert.Equal(t, "a succeeded, b succeeded, p succeeded", o.states())
			})
		})
	}
}

func TestARelabelledRuntimeNeverMovesToAnEarlierWave(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.label("env", "dev", "a")
		w.label("env", "prod", "p", "q")
		o, _ := w.launch(orch.Spec{Waves: devThenProd})
		w.label("env", "dev", "p")
		w.until("00:30")
		assert.Equal(t, "rest", o.op("p").Wave)
		assert.Equal(t, "a 00:00", w.ran())
		assert.Contains(t, o.messages(orch.OperationEvent), `moved to wave "rest", as wave "prod" no longer selects it`)
	})
}

func TestANewOwnerStartsNothingUntilItHasResolved(t *testing.T) {
	for name, takeOver := range map[string]func(submitted, *replica){
		"after a crash": func(_ submitted, r *replica) { r.restart() },
		"after a shutdown": func(o submitted, r *replica) {
			r.stop()
			o.w.start()
		},
		"in a pass": func(o submitted, r *replica) {
			r.stop()
			o.w.until("00:03")
			o.w.reconcile(o)
			o.w.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b c", func(t *testing.T, w *world) {
				w.script("a", answers(orch.Poll(2*time.Minute)), succeeds)
				o, r := w.launch(orch.Spec{})
				w.failResolver(errBroken)
				w.remove("b")
				takeOver(o, r)
				w.until("00:30")
				assert.Equal(t, "a succeeded, b pending, c pending", o.states(), "what was under way goes on")
				assert.Equal(t, strategy.WaitUnlisted, o.explain("c").Code)
				assert.Contains(t, o.explain("c").Message, errBroken.Error())

				w.failResolver(nil)
				o.end()
				assert.Equal(t, "a succeeded, b canceled, c succeeded", o.states())
			})
		})
	}
}
