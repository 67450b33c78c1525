package orchestration_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	orch "github.com/drydock/drydock/orchestration"
)

// While b's end is being committed, a is skipped and the resolver answers an insert of a.
func TestAnOperationThatEndsInTheCommitThatReplacesItHasItsEvent(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		committing := make(chan struct{})
		announce := sync.OnceFunc(func() { close(committing) })
		w.script("a", func(context.Context, orch.Operation) (orch.Result, error) {
			<-committing
			return orch.Skip("not now"), nil
		})
		w.script("b", takes(2*time.Minute+time.Second, orch.Result{}, nil))
		w.config.Resolver = orch.RuntimeResolverFunc(func(ctx context.Context, targets orch.Targets) ([]orch.Runtime, error) {
			if !w.Now().Before(at("00:01")) {
				<-committing
			}
			return w.Resolve(ctx, targets)
		})
		o := w.submit(orch.Spec{Parallel: count(2)})
		w.startOn(w.hooked(func() {
			if w.Now().After(at("00:02")) {
				announce()
				time.Sleep(time.Second)
			}
		}))
		w.until("00:01")
		w.ok(o.insert("a"))
		o.end()
		assert.Equal(t, 2, o.op("a").Attempt)
		assert.Contains(t, o.messages(orch.OperationEvent), "not now")
	})
}
