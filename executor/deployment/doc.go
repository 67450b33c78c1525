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
package deployment
