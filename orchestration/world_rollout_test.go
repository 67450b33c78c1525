package orchestration_test

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

var (
	count   = strategy.Count
	percent = strategy.Percent
)

// submitted is an orchestration as the world's client sees it.
type submitted struct {
	w  *world
	id string
}

// complete gives a spec the ID "up" and all runtimes, unless it has its own.
func complete(spec orch.Spec) orch.Spec {
	if spec.ID = cmp.Or(spec.ID, "up"); spec.Targets.Include == nil {
		spec.Targets = orch.All()
	}
	return spec
}

func (w *world) submit(spec orch.Spec) submitted {
	w.t.Helper()
	o, err := w.client.Submit(w.ctx, complete(spec))
	w.ok(err)
	return submitted{w, o.ID}
}

// launch submits a spec and starts a replica.
func (w *world) launch(spec orch.Spec) (submitted, *replica) {
	w.t.Helper()
	return w.submit(spec), w.start()
}

// canary makes the first runtime a wave of its own.
func canary(soak time.Duration) []orch.Wave {
	return []orch.Wave{{Name: "canary", Size: count(1), Soak: soak}}
}

func (o submitted) get() orch.Orchestration {
	o.w.t.Helper()
	got, err := o.w.client.Get(o.w.ctx, o.id)
	o.w.ok(err)
	return got
}

func (o submitted) state() orch.State {
	o.w.t.Helper()
	return o.get().State
}

// cause is that of its pause, and empty if it has none.
func (o submitted) cause() strategy.Cause {
	o.w.t.Helper()
	if pause := o.get().Pause; pause != nil {
		return pause.Cause
	}
	return ""
}

// end waits for it to end, and returns the state and the time: "succeeded 00:10".
func (o submitted) end() string {
	o.w.t.Helper()
	ctx, cancel := context.WithTimeout(o.w.ctx, 6*time.Hour)
	defer cancel()
	got, err := o.w.client.Wait(ctx, o.id)
	require.NoError(o.w.t, err, "it is %s, and waits: %v", got.State, got.Waiting)
	return string(got.State) + " " + hhmm(got.EndedAt)
}

func (o submitted) operations() []orch.Operation {
	o.w.t.Helper()
	page, err := o.w.client.Operations(o.w.ctx, o.id, orch.Query{})
	o.w.ok(err)
	return page.Items
}

func (o submitted) op(runtime string) orch.Operation {
	o.w.t.Helper()
	ops := o.operations()
	i := slices.IndexFunc(ops, func(op orch.Operation) bool { return op.Runtime.ID == runtime })
	require.GreaterOrEqual(o.w.t, i, 0, "no operation on %s", runtime)
	return ops[i]
}

// states lists each runtime's latest operation: "a succeeded, b pending".
func (o submitted) states() string {
	o.w.t.Helper()
	return listOf(o.operations(), func(op orch.Operation) string { return op.Runtime.ID + " " + string(op.State) })
}

func (o submitted) explain(runtime string) strategy.Wait {
	o.w.t.Helper()
	wait, err := o.w.client.Explain(o.w.ctx, o.id, runtime)
	o.w.ok(err)
	return wait
}

// events returns those of one type, or all if it is empty.
func (o submitted) events(kind orch.EventType) []orch.Event {
	o.w.t.Helper()
	events, err := o.w.client.Events(o.w.ctx, o.id, 0, 0)
	o.w.ok(err)
	return slices.DeleteFunc(events, func(e orch.Event) bool { return kind != "" && e.Type != kind })
}

func (o submitted) messages(kind orch.EventType) string {
	o.w.t.Helper()
	return listOf(o.events(kind), func(e orch.Event) string { return e.Message })
}

// course lists the states that it has been through, after pending.
func (o submitted) course() string {
	o.w.t.Helper()
	return listOf(o.events(orch.OrchestrationEvent), func(e orch.Event) string { return string(e.State) })
}

func (o submitted) pause() error  { return o.w.client.Pause(o.w.ctx, o.id) }
func (o submitted) resume() error { return o.w.client.Resume(o.w.ctx, o.id) }
func (o submitted) cancel() error { return o.w.client.Cancel(o.w.ctx, o.id) }
func (o submitted) delete() error { return o.w.client.Delete(o.w.ctx, o.id) }

func (o submitted) accept(cause strategy.Cause) error { return o.w.client.Accept(o.w.ctx, o.id, cause) }
func (o submitted) approve(wave string) error         { return o.w.client.Approve(o.w.ctx, o.id, wave) }
func (o submitted) skip(runtimes ...string) error     { return o.w.client.Skip(o.w.ctx, o.id, runtimes) }
func (o submitted) abandon(runtimes ...string) error {
	return o.w.client.Abandon(o.w.ctx, o.id, runtimes)
}

func (o submitted) insert(runtimes ...string) error {
	return o.w.client.Insert(o.w.ctx, o.id, orch.IDs(runtimes...))
}

func (o submitted) reschedule(when orch.When, runtimes ...string) error {
	return o.w.client.Reschedule(o.w.ctx, o.id, runtimes, when)
}

func (o submitted) update(edit func(*orch.Spec)) error {
	spec := o.get().Spec
	edit(&spec)
	return o.w.client.Update(o.w.ctx, spec)
}

func (o submitted) retry(request orch.RetryRequest) orch.RetryResult {
	o.w.t.Helper()
	result, err := o.w.client.Retry(o.w.ctx, o.id, request)
	o.w.ok(err)
	return result
}
