package deployment

import (
	"context"
	"time"
)

// Deployer makes resources real. A call may be repeated, after a crash or to
// ask after a slow resource, so it must be safe to repeat. It must return soon
// after its context ends, and must not change the resource's properties.
//
// Two deployments may have resources of the same type and name. It is for the
// deployer to keep them apart.
type Deployer interface {
	// Apply creates the resource, or updates it if it exists.
	Apply(ctx context.Context, deployment string, r Resource) (Report, error)
	// Delete removes the resource, which may never have been created, or with
	// other properties. For one that is gone it returns nil or [ErrNotFound].
	Delete(ctx context.Context, deployment string, r Resource) (Report, error)
}

// Validator is a [Deployer] that can refuse resources before anything is
// stored or deployed.
type Validator interface {
	Validate(ctx context.Context, deployment string, resources []Resource) error
}

// DriftDetector is a [Deployer] that can tell whether a resource is still as it
// was applied. [Manager.Drift] and [Config.RepairDrift] need one.
type DriftDetector interface {
	// Drift says how the real resource differs from r, or returns "" if it does
	// not. It changes nothing.
	Drift(ctx context.Context, deployment string, r Resource) (string, error)
}

// Report is the real state of a resource. The zero Report means done.
type Report struct {
	// After, if positive, says that the work is under way elsewhere, and when to
	// make the same call again. The resources after this one wait for it.
	After time.Duration
	// Message is kept with the resource, cut to 4 KiB.
	Message string
}
