// Package orchestration rolls an operation out over a fleet of runtimes, each
// inside its own maintenance window.
//
// A [Spec] says what to roll out, where and at what pace. The [Manager] records
// it in a store as an [Orchestration], asks a [RuntimeResolver] for the
// runtimes, and calls an [Executor] with an [Operation] for each of them when
// its turn has come. Every start is committed before the executor is called,
// so after a crash the orchestration carries on where it was.
//
// There are three ways to drive, which share one code path:
//
//   - [Manager.Run] submits one spec and drives it to its end, for scripts and tests.
//   - [Manager.Start] drives all of them, for services. Run it on several replicas.
//   - [Manager.Reconcile] makes one pass and says when to come back, for controllers.
//
// Any process that has the store can read ([Manager.Get], [Manager.Explain],
// [Manager.Follow], [Manager.Forecast]) and control ([Manager.Pause],
// [Manager.Cancel], [Manager.Retry] and others). A control is durable and
// visible once it has returned, and is safe to repeat.
//
// To learn when a rollout would finish without running it, use [Preview]. A
// [JointView] forecasts several together, and advises on what would meet a date.
// [Manager.Upcoming] tells one runtime's owner when its turn is.
package orchestration
