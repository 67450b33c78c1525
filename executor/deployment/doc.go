// Package deployment deploys templates under names, and keeps their history in
// a [storage.Store].
//
// An [Expander] turns a template and its properties into resources, and a
// [Deployer] makes them real. [Templates] and [Directory] are one of each:
// text/template over YAML, and one file for each resource. A [Manager] joins
// them, and [Executor] runs one over a fleet.
//
// # Changes
//
// Create, Put, Rollback and Delete each append a [Manifest] before they touch
// anything. They then apply its resources in order, remove those that it no
// longer has in reverse order, and save each answer as it comes. The first
// failure stops the change. What a change did not get to remove passes on to
// the next one, so no crash or failure leaves a resource that Delete does not
// know of.
//
// No call waits for a slow resource. It returns a deployment that is still
// [Deploying], with the time after which to call [Manager.Resume]. A caller
// that runs again and again, such as a controller, needs only [Manager.Ensure].
//
// # One at a time
//
// While a call works on a name it holds it, in any process that shares the
// store, and another change gets [ErrConflict]. The hold of a process that died
// runs out after twice [Config.Timeout].
//
// # After a crash
//
// Nothing resumes by itself. When your program starts, list the deployments that
// are [Deploying] and resume them, which repeats at most the one call of the
// deployer that was interrupted. A process that was frozen past its hold can save
// nothing more, but the call that it was making may still take effect.
//
// Under a manager, an operation that times out while it polls leaves its
// deployment Deploying, to be resumed or rolled back.
//
// # Drift
//
// [Deployed] says only that a resource was applied. [Manager.Drift] lists the
// resources that have since been changed or removed by other means, and a put
// repairs them once. [Config.RepairDrift] repairs them on every Ensure. It is off
// by default, because it also undoes a change that somebody made on purpose.
//
// # Rules for templates
//
// A nested template sees only the properties that its entry passes. Two resources
// of one type and name are an error. So is an empty file: write "resources: []" to
// mean none. [Directory] also refuses two names that differ only in letter case.
//
// # Limits
//
// A deployment has at most 2,000 resources and nested templates, and a manifest
// 16 MiB. A name or a type has at most 255 bytes, and in a directory 240 once it is
// escaped. A history grows until its deployment is forgotten.
//
// Properties are stored as plain JSON in every manifest, so pass the name of a
// secret and not its value.
package deployment
