// Package executor has no code. It introduces the ready-made executors, which
// are the packages below it.
//
// An orchestration decides when each runtime is touched, and an executor does
// the touching:
//
//   - command runs a program for each runtime.
//   - component hands one object to an ordered list of parts, and tracks the
//     status of each.
//   - update moves a workload that has state to a new revision, with a snapshot
//     first.
//   - deployment expands templates into resources, deploys them, and keeps the
//     history.
//
// The last three are useful without an orchestration too, import nothing of
// Kubernetes, and never block while they wait: a step returns when to come
// back, which each package's adapter turns into a poll. They compose. An update
// can apply a revision through components, and one of those can be a
// deployment, as this package's test does over a fleet.
package executor
