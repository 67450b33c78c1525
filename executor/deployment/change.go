package deployment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Create deploys a template under a name that is new or was deleted. For any
// other name it returns [ErrExists].
func (m *Manager) Create(ctx context.Context, name string, in Input) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error {
		if err := c.free(); err != nil {
			return err
		}
		if c.head.live() {
			return ErrExists
		}
		return c.deployInput(ctx, in)
	})
}

// Put changes a deployment, and removes the resources that it no longer has.
// It always appends a manifest and applies every resource, so it also repairs
// what was changed by hand. For an unknown or deleted name it returns
// [ErrNotFound].
func (m *Manager) Put(ctx context.Context, name string, in Input) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error {
		if !c.head.live() {
			return ErrNotFound
		}
		if err := c.free(); err != nil {
			return err
		}
		return c.deployInput(ctx, in)
	})
}

// Ensure is for callers that repeat themselves. If the deployment's latest
// manifest has this input and the same expansion, it is [Manager.Resume].
// Otherwise it is [Manager.Create] or [Manager.Put], whichever fits.
//
// It trusts the record of what was deployed, unless [Config.RepairDrift] is set.
// A repair applies only the resources that have drifted, and appends no manifest.
func (m *Manager) Ensure(ctx context.Context, name string, in Input) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error { return c.ensure(ctx, in) })
}

// Resume carries on the latest change, from the resource that was awaited,
// interrupted or failed. It appends no manifest. If the change has finished or
// another call holds the name, it only returns the deployment.
func (m *Manager) Resume(ctx context.Context, name string) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error { return c.resume(ctx) })
}

// Rollback appends a copy of an earlier manifest and deploys it, also after a
// delete. The resources are those that were stored, whatever has become of the
// template.
func (m *Manager) Rollback(ctx context.Context, name string, number int) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error {
		if c.head.version == 0 || c.head.Erasing {
			return ErrNotFound
		}
		if err := c.free(); err != nil {
			return err
		}
		old, err := m.manifest(ctx, name, number)
		if err != nil {
			return err
		}
		if old.Input.Template == "" {
			return errorf(ErrInvalid, "manifest %d is that of a delete, and has nothing to roll back to", number)
		}
		for i := range old.Resources {
			old.Resources[i].State, old.Resources[i].Message = "", ""
		}
		return c.deploy(ctx, Manifest{Input: old.Input, Expansion: old.Expansion, RollbackOf: number})
	})
}

// DeleteOptions adjusts [Manager.Delete].
type DeleteOptions struct {
	// Forget removes the history too, once every resource is gone. It also works
	// on a deployment that was deleted earlier.
	Forget bool
}

// Delete appends an empty manifest, and removes the resources in reverse order.
// Called again, it carries on that delete. For an unknown or forgotten name it
// returns [ErrNotFound].
func (m *Manager) Delete(ctx context.Context, name string, options DeleteOptions) (Deployment, error) {
	return m.change(ctx, name, func(c *change) error {
		if c.head.version == 0 {
			return ErrNotFound
		}
		if err := c.free(); err != nil {
			return err
		}
		c.head.Forget = options.Forget
		switch {
		case c.head.State == Deleted && options.Forget:
			return c.erase(ctx)
		case c.head.State == Deleted || c.head.Deleting:
			return c.proceed(ctx)
		}
		c.head.Deleting, c.head.Digest = true, ""
		return c.begin(ctx, Manifest{})
	})
}

// change is one call's work on one name.
type change struct {
	*Manager
	head     head       // as it is to be saved next
	saved    Deployment // as it was saved last
	current  storedManifest
	deadline time.Time // for the next call of the deployer, by the system's clock
}

func (m *Manager) change(ctx context.Context, name string, do func(*change) error) (Deployment, error) {
	h, err := m.head(ctx, name)
	if err != nil {
		return Deployment{}, about(name, err)
	}
	c := change{Manager: m, head: h, saved: h.Deployment}
	err = do(&c)
	if err == nil && c.head.version == h.version {
		err = m.confirm(ctx, name, h)
	}
	return c.saved, about(name, err)
}

// confirm makes sure that a head which was only read is durable, and has not been lost in a failover.
func (m *Manager) confirm(ctx context.Context, name string, h head) error {
	switch err := record.Confirm(ctx, m.store, storage.Record{Key: headPrefix + name, Version: h.version}); {
	case errors.Is(err, storage.ErrConflict):
		return ErrConflict
	case err != nil:
		return storeFailed(err)
	}
	return nil
}

func (c *change) held() bool { return c.head.HeldUntil.After(c.now()) }

func (c *change) free() error {
	if c.held() {
		return fmt.Errorf("%w, and holds the name until %s", ErrConflict, c.head.HeldUntil.Format(time.RFC3339))
	}
	return nil
}

func (c *change) ensure(ctx context.Context, in Input) error {
	next, err := c.expand(ctx, in)
	if err != nil {
		return err
	}
	digest, err := next.digest()
	if err != nil {
		return err
	}
	if digest == c.head.Digest {
		if c.repairDrift && !c.held() {
			return c.repair(ctx)
		}
		return c.resume(ctx)
	}
	if err := c.free(); err != nil {
		return err
	}
	return c.deploy(ctx, next)
}

func (c *change) resume(ctx context.Context) error {
	switch {
	case c.head.version == 0:
		return ErrNotFound
	case c.held():
		return nil
	}
	return c.proceed(ctx)
}

func (c *change) deployInput(ctx context.Context, in Input) error {
	next, err := c.expand(ctx, in)
	if err != nil {
		return err
	}
	return c.deploy(ctx, next)
}

// deploy makes an input and its expansion the latest manifest.
func (c *change) deploy(ctx context.Context, next Manifest) error {
	digest, err := next.digest()
	if err != nil {
		return err
	}
	if err := c.validate(ctx, c.head.Name, next.Resources); err != nil {
		return err
	}
	if c.head.Erasing {
		if err := c.erase(ctx); err != nil {
			return err
		}
	}
	if !c.head.live() {
		c.head.CreatedAt = c.now()
	}
	c.head.Digest, c.head.Deleting, c.head.Forget = digest, false, false
	return c.begin(ctx, next)
}

func (m *Manager) validate(ctx context.Context, name string, resources []Resource) error {
	if v, ok := m.deployer.(Validator); ok {
		return v.Validate(ctx, name, resources)
	}
	return nil
}

func (m *Manifest) digest() (string, error) {
	data, err := json.Marshal(Manifest{Input: m.Input, Expansion: m.Expansion})
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}
