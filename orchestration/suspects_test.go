package orchestration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// crashTwice makes suspects of the operations in progress, by 00:02, and returns the third replica.
func crashTwice(w *world, r *replica) *replica {
	r = r.restart()
	w.until("00:01")
	r = r.restart()
	w.until("00:02")
	return r
}

func TestTimeBehindOtherSuspectsDoesNotCountTowardsTheTimeout(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts: ", restarts), func(t *testing.T) {
			scenario(t, numbered(11), func(t *testing.T, w *world) {
				o, r := w.launch(orch.Spec{Parallel: count(10), Timeout: 20 * time.Minute})
				r = crashTwice(w, r)
				assert.Contains(t, o.explain("r0010").Message, "resumed one at a time")
				assert.Contains(t, o.explain("r0011").Message, "resumed one at a time")
				if restarts {
					w.until("00:30")
					r.restart()
				}
				o.end()
				assert.Equal(t, map[orch.State]int{orch.Succeeded: 11}, o.get().Counts)
			})
		})
	}
}

func TestExplainTellsOfSuspectsWhateverElseIsFull(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.open("00:03-06:00", "c")
		o, r := w.launch(orch.Spec{Parallel: count(10)})
		crashTwice(w, r)
		w.until("00:04")
		assert.Contains(t, o.explain("c").Message, "resumed one at a time")
		assert.Contains(t, o.get().Waiting.Message, "resumed one at a time")
	})
}

func TestASuspectsTimeoutRunsAgainOnceItIsCalled(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", hangs, hangs, hangs)
		w.script("b", hangs, hangs, hangs)
		o, r := w.launch(orch.Spec{Parallel: count(2), Timeout: 20 * time.Minute})
		crashTwice(w, r)
		assert.Equal(t, "failed 00:38", o.end())
		require.Len(t, w.callsOn(""), 6)
		last := w.callsOn("")[5]
		assert.Equal(t, "00:38", hhmm(last.Deadline))
		assert.ErrorIs(t, last.cause, orch.ErrTimeout)
	})
}

func TestAPollingOperationDoesNotTimeOutBehindSuspects(t *testing.T) {
	scenario(t, "a b c d e polls", func(t *testing.T, w *world) {
		w.script("polls", answers(orch.Poll(3*time.Minute)), succeeds)
		o, r := w.launch(orch.Spec{Parallel: count(6), Timeout: 10 * time.Minute})
		crashTwice(w, r)
		o.end()
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 6}, o.get().Counts)
	})
}

func TestASuspectIsNotResumedPastTheOverrun(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:00-00:03", "a", "b", "c")
		o, r := w.launch(orch.Spec{Parallel: count(3), Overrun: new(5 * time.Minute)})
		crashTwice(w, r)
		o.end()
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 2, orch.Failed: 1}, o.get().Counts)
		assert.Len(t, w.callsOn(""), 8, "the last is not called a third time")
	})
}

func TestAHungSuspectDoesNotHoldOtherOrchestrationsSuspects(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", hangs, hangs, hangs)
		w.script("b", hangs, hangs, hangs)
		w.submit(orch.Spec{ID: "first", Targets: orch.IDs("a")})
		_, r := w.launch(orch.Spec{ID: "second", Targets: orch.IDs("b")})
		crashTwice(w, r)
		w.until("00:06")
		assert.Len(t, w.callsOn(""), 5, "they are resumed one at a time")
		w.until("00:08")
		assert.Len(t, w.callsOn(""), 6)
	})
}

func TestAReplicaTakesBackWhatItLostWhileItsOldCallStillRuns(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", func(context.Context, orch.Operation) (orch.Result, error) {
			time.Sleep(2 * time.Hour)
			return orch.Result{}, errBroken
		}, succeeds)
		w.open("00:10-06:00", "b")
		o, first := w.launch(orch.Spec{})
		second := w.start()
		first.cut.Store(true)
		w.until("00:02")
		first.cut.Store(false)
		w.until("00:03")
		second.stop()
		assert.Equal(t, "succeeded 00:15", o.end())
	})
}
