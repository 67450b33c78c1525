// Package update moves a workload that has state, such as a database or a stream
// job, to a new revision without losing that state.
//
// You describe the workload with a spec, any Go value that encodes as JSON, and
// implement [Workload]. [Updater.Set] records the spec that it should have, and
// [Updater.Step] works towards it:
//
//	snapshot ─▶ stop ─▶ apply ─▶ restore ─▶ wait until it has converged
//
// Step never waits. It does what can be done now and says when to come back.
// It saves each intent in the [Status] before it acts, so after a crash any
// process can go on with the next Step, and neither is the snapshot skipped nor
// the workload started twice. A change of scale alone is simply applied.
//
// The status lives in a store ([InStore]) or wherever your own [Keeper] puts it,
// such as a custom resource. [Executor] updates a fleet under a manager.
//
// Give every process that touches a workload the same [Config].
//
// # When an update is finished
//
// By default an update is finished the first time that its run is seen [Running]
// or [Succeeded], so a job that crashes a second later has passed. Set
// [Config.MinUptime] and [Config.StartTimeout] for a canary to mean something.
// With MinUptime alone, the update of a job that keeps crashing waits for ever,
// and [Status.Message] says so. Both settings hold for a change of scale too.
//
// # Revisions
//
// A spec may have 32 KiB and 64 levels as JSON. Its revision is named by a digest
// in which the order of keys and the spelling of numbers do not matter. Give a new
// field of your spec the option omitempty. Otherwise it changes every digest, and
// the next Set restarts every workload.
//
// A change of scale starts a stopped workload again from its snapshot, unless the
// run ended by itself as Succeeded.
//
// # Snapshots
//
// A running workload is stopped only on a snapshot that is younger than
// [Config.MaxSnapshotAge], or with which the run stops ([SnapshotResult.Final]). A
// snapshot that fails or comes too late is tried again after ten seconds. After
// three more tries the update fails, and the workload is untouched.
//
// A workload that has already stopped goes on from its last snapshot, or from a
// newer one that Observe reports, if that was final or fresh when the run ended.
// Otherwise the update waits, and Status.Message gives the reason and the location.
//
// Writes between the snapshot and the stop are not in the snapshot. A stream job
// replays them. A database has two choices:
//
//   - It stops with its snapshot. TriggerSnapshot then stops taking writes, unless
//     the reason is [ReasonUser], and Observe reports the run as stopped once the
//     snapshot exists.
//   - It keeps its own data in Restore, unless [Run.Rewind] is set.
//
// Nothing deletes old snapshots. When you do, keep those that the [Status] names.
//
// # When an update fails
//
// Nothing is rolled back by itself, so after a failed migration the workload stays
// stopped. Step returns [ErrFailed] until you call [Updater.Retry] or
// [Updater.Rollback], or set another spec.
//
//   - If the workload keeps crashing after an update, roll back to [Status.Current]
//     with [RollbackOptions.Snapshot], which is the snapshot that the update took.
//   - If it keeps crashing and has to stop, call [Updater.CancelWithoutSnapshot].
//   - If it has stopped and its last snapshot is too old or not on record, name one
//     with [Updater.SetFrom] or [RollbackOptions.Location].
//   - If it has no state worth keeping, update it with [Config.NoSnapshots].
//
// A request that goes back to an old snapshot still tries to take a new one, so
// that it can be undone. It goes on without one after four failed tries, when one
// try has taken longer than MaxSnapshotAge, or at once if the run is [Deploying].
//
// # Controls
//
// [Updater.RequestSnapshot], [Updater.Cancel] and CancelWithoutSnapshot only record
// a wish, which Step carries out ahead of any update, with three retries.
// [Status.Control] shows how far it has come.
//
// # Under a manager
//
// Keep the rollout's timeout longer than a snapshot takes. A run that stops with
// its snapshot after the operation has timed out stays stopped until a retry.
//
// If a workload has the spec but has not yet been up for MinUptime, its operation
// is deferred until it has, or fails at the StartTimeout. If a snapshot goes stale
// while the manager is down, the operation is deferred to the next window. If
// somebody gives the workload another spec midway, the operation fails and leaves
// that spec alone. Until the workload has been touched, a Step from elsewhere
// serves controls but does not advance the manager's update.
//
// # In a custom resource
//
// To keep the status in a custom resource, implement [Keeper] with the resource
// version as its version, and let the field's schema preserve unknown fields.
package update
