// Package component installs and removes the parts of one object, in order.
//
// A [Component] is one part: a schema, a server, a dashboard. A [Dispatcher]
// loads the object and gives each component a turn, first to last, or last to
// first while the object is being deleted. That is one pass. A component never
// blocks: it answers that it is done, or with [Wait] when to come back, and
// those after it get no turn until it is done. Every pass starts from the top
// and the dispatcher remembers nothing, so a step must be safe to repeat.
//
// Call [Dispatcher.Run] from a controller's reconcile function, or hand
// [Executor] to an orchestration manager to run passes over a fleet.
//
// # In a controller
//
// With controller-runtime, [Config.Get] ends with
//
//	return obj, err == nil, client.IgnoreNotFound(err)
//
// and [Outcome.After] fits RequeueAfter. Drop a finalizer in [Config.Complete], once
// the verdict is [PassDone].
//
// [Config.Report] is called on every pass. If writing the status wakes your
// controller, it would never rest, so write [Outcome.Statuses] once in Complete
// instead.
//
// An optional component whose Remove fails is tried again after ten seconds, or
// after the step's own [Result.After].
package component
