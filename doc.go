// Package drydock rolls an operation (an upgrade, a migration, a restart) out
// over a fleet of runtimes (clusters, databases, tenants), each inside its own
// maintenance window. This package has no code; begin with orchestration.
//
// Deciding is pure, and acting is separate. A strategy is told what exists,
// what has ended and what time it is, and answers what starts now. The manager
// turns it on real time and commits each step; a forecast turns the same code
// on simulated time, and so cannot drift from what really happens.
//
// The core imports no database driver:
//
//   - [github.com/drydock/drydock/orchestration] has the manager, its controls and the forecast.
//   - [github.com/drydock/drydock/window] has windows, freezes and policies.
//   - [github.com/drydock/drydock/strategy] decides who starts when, and runs functions with no store.
//   - [github.com/drydock/drydock/storage] is what a store must do. Under it are memory, sqlite and postgres.
//
// On top of it:
//
//   - [github.com/drydock/drydock/executor] introduces the ready-made executors.
//   - [github.com/drydock/drydock/config] reads policies, rollouts and fleets from files.
//   - Under orchestration are an HTTP handler, Prometheus metrics, an HTML timeline and a calendar for tenants.
//   - windowtest, orchestrationtest and storagetest are for your tests.
//   - cmd/drydock is all of that as a command.
package drydock
