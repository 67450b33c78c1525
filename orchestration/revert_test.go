package orchestration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func outputs(result orch.Result, pairs ...string) orch.Result {
	result.Outputs = map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		result.Outputs[pairs[i]] = pairs[i+1]
	}
	return result
}

// revert submits an orchestration that has no targets unless the spec has.
func (o submitted) revert(spec orch.Spec) submitted {
	o.w.t.Helper()
	spec.ID = "undo"
	spec.Reverts = o.id
	_, err := o.w.client.Submit(o.w.ctx, spec)
	o.w.ok(err)
	return submitted{o.w, spec.ID}
}

func (w *world) lastCallOn(runtime string) executorCall {
	calls := w.callsOn(runtime)
	return calls[len(calls)-1]
}

func TestOutputsAreLaidOverTheEarlierOnesAndKept(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a",
			answers(outputs(orch.Poll(10*time.Minute), "from", "17.1", "step", "1")),
			takes(0, outputs(orch.Result{}, "step", "2"), errBroken),
			answers(outputs(orch.Result{}, "to", "17.2")))
		o, r := w.launch(orch.Spec{})
		r.restart()
		assert.Equal(t, "failed 00:10", o.end())
		assert.Equal(t, map[string]string{"from": "17.1", "step": "1"}, w.lastCallOn("a").Outputs)
		failed := o.op("a")

		o.retry(orch.RetryRequest{})
		assert.Equal(t, "succeeded 00:10", o.end())
		assert.Equal(t, map[string]string{"from": "17.1", "step": "2"}, w.lastCallOn("a").Outputs)
		assert.Equal(t, map[string]string{"from": "17.1", "step": "2", "to": "17.2"}, o.op("a").Outputs)
		earlier, err := w.client.Operation(w.ctx, o.id, failed.ID)
		require.NoError(t, err)
		assert.Equal(t, failed.Outputs, earlier.Outputs)
	})
}

func TestOutputsThatCannotBeKeptFailTheOperationAndLoseNoEarlierOnes(t *testing.T) {
	scenario(t, "large unnamed", func(t *testing.T, w *world) {
		half := strings.Repeat("x", 33<<10)
		w.script("large", answers(outputs(orch.Poll(time.Minute), "one", half)), answers(outputs(orch.Result{}, "two", half)))
		w.script("unnamed", takes(0, outputs(orch.Result{}, "", "x"), errBroken))
		o, _ := w.launch(orch.Spec{})
		assert.Equal(t, "failed 00:01", o.end())
		assert.Contains(t, o.op("large").Message, "the limit is 64 KiB")
		assert.Equal(t, map[string]string{"one": half}, o.op("large").Outputs)
		assert.Contains(t, o.op("unnamed").Message, "outputs cannot be kept: a key must not be empty")
		assert.Contains(t, o.op("unnamed").Message, "it broke")
	})
}

func TestARevertUndoesWhatTheOtherHasTouchedAsThatEnded(t *testing.T) {
	scenario(t, "a b c d e f", func(t *testing.T, w *world) {
		w.script("a", answers(outputs(orch.Result{}, "from", "15")))
		w.script("b", takes(0, outputs(orch.Result{}, "from", "16"), errBroken))
		w.script("c", answers(orch.Skip("it has that version")))
		w.script("d", takes(time.Hour, outputs(orch.Result{}, "from", "14"), nil))
		w.script("e", takes(time.Hour, orch.Defer(0, "busy"), nil))
		up, _ := w.launch(orch.Spec{Parallel: count(2), Parameters: map[string]string{"to": "17"}})
		w.until("00:10")
		up.retry(orch.RetryRequest{}) // Only b's earlier attempt has started.

		undo := up.revert(orch.Spec{Parallel: count(5)})
		assert.Equal(t, orch.Canceling, up.state())
		w.until("00:30")
		assert.Equal(t, strategy.WaitLocked, undo.explain("d").Code)
		assert.Equal(t, "succeeded 01:05", undo.end())
		assert.Equal(t, "a succeeded, b succeeded, d succeeded, e skipped", undo.states())
		assert.Equal(t, orch.Canceled, up.state())
		for runtime, want := range map[string]struct {
			state orch.State
			from  string
		}{"a": {orch.Succeeded, "15"}, "b": {orch.Failed, "16"}, "d": {orch.Succeeded, "14"}} {
			assert.Equal(t, &orch.RevertedOperation{
				Orchestration: "up", State: want.state, Parameters: map[string]string{"to": "17"}, Outputs: map[string]string{"from": want.from},
			}, w.lastCallOn(runtime).Reverts)
		}
	})
}

func TestTargetsNarrowARevert(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		up, _ := w.launch(orch.Spec{Targets: orch.IDs("a", "b")})
		up.end()
		undo := up.revert(orch.Spec{Targets: orch.IDs("b", "c")})
		w.settle()
		w.ok(undo.insert("c"))
		undo.end()
		assert.Equal(t, "b succeeded", undo.states())
		assert.Contains(t, undo.messages(orch.WarningEvent), "leaves out 1 of the 2 runtimes")
		assert.Equal(t, orch.Succeeded, up.state())
	})
}

func TestARevertedOrchestrationIsNotRetriedNorDeletedTooSoon(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", takes(0, outputs(orch.Result{}, "from", "15"), errBroken), fails)
		up, _ := w.launch(orch.Spec{})
		up.end()
		undo := up.revert(orch.Spec{})

		_, err := w.client.Retry(w.ctx, up.id, orch.RetryRequest{})
		require.ErrorIs(t, err, orch.ErrState)
		assert.ErrorContains(t, err, `has been reverted by "undo"`)
		require.ErrorIs(t, up.delete(), orch.ErrState)
		purged, err := w.client.Purge(w.ctx, at("Sun 00:00"))
		require.NoError(t, err)
		assert.Empty(t, purged)

		assert.Equal(t, "failed 00:05", undo.end())
		w.ok(up.delete())
		undo.retry(orch.RetryRequest{})
		assert.Equal(t, "succeeded 00:10", undo.end())
		assert.Equal(t, "15", w.lastCallOn("a").Reverts.Outputs["from"])
	})
}

func TestARevertSkipsARuntimeThatHasMovedOn(t *testing.T) {
	for _, kind := range []string{"", "rollback"} {
		t.Run("of kind "+kind, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				w.config.Kinds = map[string]orch.Kind{"rollback": {Executor: w}}
				up, _ := w.launch(orch.Spec{})
				up.end()
				w.submit(orch.Spec{ID: "later", Targets: orch.IDs("a")}).end()

				w.script("b", fails)
				undo := up.revert(orch.Spec{Kind: kind})
				undo.end()
				assert.Equal(t, "a skipped, b failed", undo.states())
				assert.Contains(t, undo.op("a").Message, `the later orchestration "later" has started`)
				undo.retry(orch.RetryRequest{})
				undo.end()
				assert.Equal(t, "a skipped, b succeeded", undo.states(), "the revert itself is no later orchestration")
			})
		})
	}
}

type describingExecutor struct{ orch.Executor }

func (describingExecutor) DryRun(_ context.Context, op orch.Operation) (string, error) {
	return "back to " + op.Reverts.Outputs["from"], nil
}

func TestADryRunOfARevertChangesNothing(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.config.Executor = describingExecutor{w}
		w.script("a", answers(outputs(orch.Result{}, "from", "15")))
		up, _ := w.launch(orch.Spec{Spacing: time.Hour})
		undo := up.revert(orch.Spec{DryRun: true})
		undo.end()
		assert.Equal(t, "a skipped", undo.states())
		assert.Equal(t, "dry run: back to 15", undo.op("a").Message)
		assert.Equal(t, "succeeded 02:05", up.end())
		w.ok(up.delete())
	})
}

func TestARevertRepairsWhatTheOtherBroke(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"rollback": {Executor: w}}
		w.publish(`{"guards": [{"maxDown": 1}]}`)
		w.script("a", fails)
		up, _ := w.launch(orch.Spec{})
		up.end()
		down, err := w.client.Down(w.ctx)
		require.NoError(t, err)
		require.Len(t, down, 1)

		up.revert(orch.Spec{Kind: "rollback"}).end()
		down, err = w.client.Down(w.ctx)
		require.NoError(t, err)
		assert.Empty(t, down)
	})
}

func TestARevertAndItsCancelAreStoredTogether(t *testing.T) {
	for commits := range 2 {
		t.Run(fmt.Sprint(commits, " commits"), func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				up := w.submit(orch.Spec{})
				spec := orch.Spec{ID: "undo", Reverts: up.id}
				_, err := w.newManager(orch.Config{Store: w.connect().cutAfter(commits)}).Submit(w.ctx, spec)
				require.Error(t, err)
				_, err = w.client.Get(w.ctx, spec.ID)
				assert.Equal(t, commits == 1, err == nil)
				assert.Equal(t, commits == 1, up.state() == orch.Canceling)

				up.revert(spec)
				assert.Equal(t, orch.Canceled, up.state())
			})
		})
	}
}

func TestABadRevertIsRefusedAndNothingIsStored(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		up := w.submit(orch.Spec{})
		w.submit(orch.Spec{ID: "trial", DryRun: true})
		for keys, want := range map[string]string{
			`"reverts": "upp"`:                            `reverts: there is no orchestration "upp"`,
			`"reverts": "undo"`:                           "reverts: an orchestration cannot revert itself",
			`"reverts": "trial"`:                          "is a dry run",
			`"reverts": ""`:                               "reverts: must not be empty",
			`"reverts": null`:                             "reverts: has no value",
			`"reverts": "up", "standing": true`:           "reverts: cannot go with standing",
			`"reverts": "up", "targets": {"include": []}`: "targets.include: is empty",
		} {
			var spec orch.Spec
			err := json.Unmarshal([]byte(`{"id": "undo", `+keys+`}`), &spec)
			if err == nil {
				_, err = w.client.Submit(w.ctx, spec)
			}
			require.ErrorIs(t, err, orch.ErrInvalid, keys)
			assert.ErrorContains(t, err, want)
		}
		_, err := w.client.Get(w.ctx, "undo")
		require.ErrorIs(t, err, orch.ErrNotFound)
		assert.Equal(t, orch.Pending, up.state())
	})
}

func TestARevertHidesNoLaterOrchestrationFromItsOwnRetry(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		up, _ := w.launch(orch.Spec{})
		up.end()
		later := w.submit(orch.Spec{ID: "later", Start: at("01:00")})
		w.script("a", fails)
		undo := up.revert(orch.Spec{})
		undo.end()
		later.end()

		undo.retry(orch.RetryRequest{})
		undo.end()
		assert.Equal(t, "a skipped", undo.states())
	})
}

func TestASecondRevertTakesUpWhereTheFirstFailed(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		up, _ := w.launch(orch.Spec{})
		up.end()
		w.script("a", fails)
		up.revert(orch.Spec{}).end()
		second := w.submit(orch.Spec{ID: "undo-again", Reverts: up.id})
		second.end()
		assert.Equal(t, "a succeeded", second.states())
	})
}

func TestContinueCommitsOutputsAndCallsAgainAtOnce(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		found := answers(orch.Continue(map[string]string{"from": "17.1"}))
		w.script("a", found, found)
		o, _ := w.launch(orch.Spec{Retries: new(0)})
		assert.Len(t, w.callsOn("a"), 2, "only the answer that brings something new is followed at once")
		assert.Equal(t, "17.1", o.op("a").Outputs["from"])
		assert.Equal(t, "succeeded 00:05", o.end())
	})
}

func TestWorkIsNotBegunLongAfterItsWindowBecauseOfContinue(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 00:00-01:00", "a")
		found := answers(orch.Continue(map[string]string{"from": "17.1"}))
		w.script("a", found, found)
		o, r := w.launch(orch.Spec{})
		r.crash()
		w.jump("12:00")
		w.start()
		assert.Equal(t, "failed 12:00", o.end())
		assert.Len(t, w.callsOn("a"), 2)
	})
}
