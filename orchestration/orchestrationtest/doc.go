// Package orchestrationtest checks what a rollout would do, in an ordinary test,
// and has fakes for testing code that is built on the manager.
//
// A [Check] names a spec, a fleet, a policy and a time. Its methods forecast the
// rollout and assert something of it:
//
//	rollout := orchestrationtest.Check{Spec: spec, Runtimes: fleet, Policy: policy, At: newYear}
//	rollout.FinishesBy(t, endOfMarch)
//	rollout.AtMostPer(t, "region", 2)
//	rollout.AtMostDownPer(t, "cluster", 1)
//	rollout.Before(t, staging, production)
//	rollout.NobodyIsForced(t)
//
// A [JointCheck] does the same for several rollouts that run at once, and for
// those that are under way in a store.
//
// The assertions are exact, run nothing, and give the same answer on every machine. Each
// reports whether it held. If not, it fails the test without stopping it, and
// names the runtimes and the first instant that is wrong.
//
// [Executor], [Resolver], [Factory], [Notifier] and [Verifier] are fakes of the
// manager's interfaces. Each records its calls, is safe for concurrent use, and
// succeeds unless its Func says otherwise. For the store use package memory, and
// for the clock windowtest.Clock.
package orchestrationtest
