package orchestration_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func TestControlsNeedNoOwnerAndAreSafeToRepeat(t *testing.T) {
	ana := []orch.Option{orch.By("ana"), orch.Because("a ticket")}
	waves := []orch.Wave{{Name: "first", Size: count(3)}, {Name: "last", Approval: true}}
	spec := complete(orch.Spec{Waves: waves, MaxFailures: count(5)})
	const untouched = "in progress: a failed, b in progress, c pending, d pending"
	for name, c := range map[string]struct {
		control func(context.Context, *orch.Manager) error
		want    string
	}{
		"Pause": {func(ctx context.Context, m *orch.Manager) error { return m.Pause(ctx, "up", ana...) },
			"paused: a failed, b in progress, c pending, d pending"},
		"Cancel": {func(ctx context.Context, m *orch.Manager) error { return m.Cancel(ctx, "up", ana...) },
			"canceling: a failed, b in progress, c canceled, d canceled"},
		"Skip": {func(ctx context.Context, m *orch.Manager) error { return m.Skip(ctx, "up", []string{"c"}, ana...) },
			"in progress: a failed, b in progress, c skipped, d pending"},
		"Abandon": {func(ctx context.Context, m *orch.Manager) error { return m.Abandon(ctx, "up", []string{"b"}, ana...) },
			"in progress: a failed, b failed, c pending, d pending"},
		"Retry": {func(ctx context.Context, m *orch.Manager) error {
			_, err := m.Retry(ctx, "up", orch.RetryRequest{}, ana...)
			return err
		}, "in progress: a pending, b in progress, c pending, d pending"},
		"Approve": {func(ctx context.Context, m *orch.Manager) error { return m.Approve(ctx, "up", "last", ana...) }, untouched},
		"Reschedule": {func(ctx context.Context, m *orch.Manager) error {
			return m.Reschedule(ctx, "up", []string{"c"}, orch.When{NotBefore: at("01:00")}, ana...)
		}, untouched},
		"Update": {func(ctx context.Context, m *orch.Manager) error {
			faster := spec
			faster.Parallel = count(2)
			return m.Update(ctx, faster, ana...)
		}, untouched},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b c d", func(t *testing.T, w *world) {
				w.script("a", takes(0, orch.Result{}, errBroken))
				o, r := w.launch(spec)
				r.crash()
				for range 2 {
					w.ok(c.control(w.ctx, w.client))
					assert.Equal(t, c.want, string(o.state())+": "+o.states())
					assert.Equal(t, ":, ana:a ticket", listOf(o.events(orch.ControlEvent), func(e orch.Event) string { return e.By + ":" + e.Reason }))
				}
				seen := o.events("")
				w.start()
				w.until("00:01")
				assert.Equal(t, seen, o.events("")[:len(seen)], "an owner keeps the numbers that readers saw")
			})
		})
	}
}

func TestARefusedControlChangesNothing(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", succeeds)
		done, _ := w.launch(orch.Spec{ID: "done", Targets: orch.IDs("a")})
		o, unknown := w.submit(orch.Spec{Waves: canary(0)}), submitted{w, "nope"}
		canceled := w.submit(orch.Spec{ID: "canceled"})
		w.ok(canceled.cancel())
		w.settle()
		before, now := w.records(), orch.When{Immediate: true}
		_, retryCanceled := w.client.Retry(w.ctx, canceled.id, orch.RetryRequest{})
		otherKind := o.update(func(s *orch.Spec) { s.Kind, s.Parallel = "other", count(2) })
		require.ErrorContains(t, otherKind, "kind")

		for want, errs := range map[error][]error{
			orch.ErrState: {
				done.pause(), done.resume(), done.cancel(), done.insert("b"), done.update(func(s *orch.Spec) { s.Parallel = count(2) }),
				o.skip("b", "a"), o.reschedule(now, "a"), o.abandon("b"), o.delete(), o.approve("canary"), canceled.resume(), retryCanceled,
			},
			orch.ErrNotFound: {
				unknown.pause(), unknown.resume(), unknown.cancel(), unknown.insert("a"), unknown.skip("a"), unknown.delete(),
				o.skip("b", "nope"), o.reschedule(now, "nope"), o.abandon("nope"), o.approve("canry"),
			},
			orch.ErrInvalid: {
				o.skip(), o.insert(), o.accept("weather"), o.reschedule(orch.When{}, "b"),
				o.update(func(s *orch.Spec) { s.Parallel = percent(101) }),
			},
			orch.ErrConflict: {otherKind},
		} {
			for i, err := range errs {
				assert.ErrorIs(t, err, want, "control %d", i)
			}
		}
		assert.Equal(t, before, w.records())
	})
}

func TestStopMeansStopWhicheverCommitItOvertakes(t *testing.T) {
	for name, stop := range map[string]func(submitted) error{"Pause": submitted.pause, "Cancel": submitted.cancel} {
		for commit := int32(1); commit <= 6; commit++ {
			t.Run(fmt.Sprint(name, commit), func(t *testing.T) {
				scenario(t, numbered(9), func(t *testing.T, w *world) {
					for _, r := range w.fleet {
						w.script(r.ID, takes(time.Second, orch.Result{}, nil))
					}
					o := w.submit(orch.Spec{})
					var commits atomic.Int32
					started := make(chan int, 1)
					w.startOn(w.hooked(func() {
						if commits.Add(1) == commit {
							assert.NoError(t, stop(o))
							started <- o.get().Counts[orch.InProgress] + o.get().Counts[orch.Succeeded]
						}
					}))
					w.until("00:01")
					assert.Len(t, w.callsOn(""), <-started)
				})
			})
		}
	}
}

func TestAPausedOrchestrationDoesNotFinish(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{})
		w.ok(o.pause())
		w.until("00:10")
		assert.Equal(t, "a succeeded", o.states())
		w.ok(o.resume())
		assert.Equal(t, "succeeded 00:10", o.end())
	})
}

func TestUpdateChangesThePaceAndInterruptsNothing(t *testing.T) {
	scenario(t, "a b c d e", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{})
		w.until("00:01")
		w.ok(o.update(func(s *orch.Spec) { s.Parallel = count(3) }))
		w.until("00:02")
		w.ok(o.update(func(s *orch.Spec) { s.Parallel = count(1) }))
		assert.Equal(t, "succeeded 00:16", o.end())
		assert.Equal(t, "a 00:00, b 00:01, c 00:01, d 00:06, e 00:11", w.ran())
	})
}

func TestInsertBringsBackTheSkippedButRepeatsNoSuccess(t *testing.T) {
	scenario(t, "a b c d", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Targets: orch.IDs("a", "b", "c")})
		w.ok(o.skip("b"))
		w.until("00:06")
		w.ok(o.insert("a", "b", "d"))
		w.ok(o.insert("a", "b", "d"))
		o.end()
		assert.Equal(t, "a 00:00, c 00:05, b 00:10, d 00:15", w.ran())
	})
}

func TestImmediateIgnoresWindowsButNotFreezesOrLimits(t *testing.T) {
	scenario(t, "a b later", func(t *testing.T, w *world) {
		w.open("Sun", "closed")
		w.add(orch.Runtime{ID: "frozen", Freezes: windows("00:00-00:20")})
		o, _ := w.launch(orch.Spec{})
		w.ok(o.reschedule(orch.When{Immediate: true}, "closed", "frozen"))
		w.ok(o.reschedule(orch.When{NotBefore: at("00:30")}, "later"))
		o.end()
		assert.Equal(t, "a 00:00, closed 00:05, b 00:10, frozen 00:20, later 00:30", w.ran())
	})
}

func TestAbandonFreesTheRuntime(t *testing.T) {
	for _, alive := range []bool{true, false} {
		t.Run(fmt.Sprint("owner alive ", alive), func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.script("a", hangs)
				stuck, r := w.launch(orch.Spec{ID: "stuck"})
				if !alive {
					r.crash()
				}
				w.ok(stuck.cancel())
				w.ok(stuck.abandon("a"))
				assert.Equal(t, "canceled 00:00", stuck.end())
				next, _ := w.launch(orch.Spec{})
				assert.Equal(t, "succeeded 00:05", next.end())
				assert.Equal(t, "a failed", stuck.states())
				if alive {
					require.ErrorIs(t, w.callsOn("a")[0].cause, orch.ErrAbandoned)
				}
			})
		})
	}
}

func TestRetryAnswersForEachName(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.open("00:00-00:01", "a")
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{Parallel: count(2)})
		o.end()
		failed, fine := o.op("a"), o.op("b")
		result := o.retry(orch.RetryRequest{Operations: []string{failed.ID, fine.ID, "nope"}, Immediate: true})
		require.Len(t, result.Retried, 1)
		assert.NotEqual(t, failed.ID, result.Retried[0].ID)
		assert.ElementsMatch(t, []string{fine.ID, "nope"}, result.Invalid)
		assert.Equal(t, orch.Retrying, o.state())
		assert.Equal(t, orch.RetryResult{Invalid: []string{failed.ID}}, o.retry(orch.RetryRequest{Operations: []string{failed.ID}}))

		assert.Equal(t, "succeeded 00:10", o.end())
		kept, err := w.client.Operation(w.ctx, o.id, failed.ID)
		w.ok(err)
		assert.Equal(t, failed, kept)
	})
}

func TestARetryIsCheckedAgainWhenDueEvenIfTheLaterOneIsDeleted(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		w.config.Kinds = map[string]orch.Kind{"restart": {Executor: w}}
		v1, _ := w.launch(orch.Spec{ID: "v1"})
		v1.end()
		w.submit(orch.Spec{Kind: "restart"}).end()
		require.Len(t, v1.retry(orch.RetryRequest{}).Retried, 1, "another kind downgrades nothing")
		w.ok(v1.reschedule(orch.When{NotBefore: at("00:30")}, "a"))

		v2 := w.submit(orch.Spec{ID: "v2"})
		v2.end()
		w.ok(v2.delete())
		assert.Equal(t, "failed 00:30", v1.end())
		assert.Contains(t, v1.op("a").Message, `"v2"`)
		assert.Len(t, w.callsOn("a"), 3)
	})
}

func TestARetryWaitsForItsRuntimeToBeResolvedAgain(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{})
		o.end()
		w.failResolver(errBroken)
		o.retry(orch.RetryRequest{})
		w.until("00:06")
		assert.Contains(t, o.explain("a").Message, "it broke")

		w.open("00:20-01:00", "a")
		w.failResolver(nil)
		assert.Equal(t, "succeeded 00:25", o.end())
	})
}

func TestAnInsertOutlastsItsOwnerAndTheResolversErrors(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Targets: orch.IDs("a")})
		r.crash()
		w.ok(o.insert("b"))
		w.failResolver(errBroken)
		w.start()
		w.until("00:08")
		assert.Equal(t, orch.InProgress, o.state())
		w.failResolver(nil)
		o.end()
		assert.Equal(t, "a succeeded, b succeeded", o.states())
	})
}
