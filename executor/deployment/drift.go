package deployment

import (
	"context"
	"fmt"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Drift is a deployed resource that was changed or removed by other means.
type Drift struct {
	Type string `json:"type"`
	Name string `json:"name"`
	// Message is the deployer's account of what differs, cut to 4 KiB.
	Message string `json:"message"`

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

// Drift asks the deployer after each deployed resource of the latest manifest,
// and returns those that are no longer as they were applied. It changes nothing.
// The deployer must be a [DriftDetector]. An unknown or deleted name is
// [ErrNotFound].
func (m *Manager) Drift(ctx context.Context, name string) ([]Drift, error) {
	manifest, err := m.liveManifest(ctx, name)
	if err != nil {
		return nil, about(name, err)
	}
	messages, err := m.detectDrift(ctx, name, manifest.Resources)
	if err != nil {
		return nil, about(name, err)
	}
	var drifts []Drift
	for _, r := range manifest.Resources {
		if message, drifted := messages[r.identity()]; drifted {
			drifts = append(drifts, Drift{Type: r.Type, Name: r.Name, Message: message})
		}
	}
	return drifts, nil
}

func (m *Manager) liveManifest(ctx context.Context, name string) (storedManifest, error) {
	h, err := m.head(ctx, name)
	if err != nil {
		return storedManifest{}, err
	}
	if !h.live() {
		return storedManifest{}, ErrNotFound
	}
	return m.latest(ctx, h)
}

// detectDrift returns the deployer's message for each deployed resource that has drifted.
func (m *Manager) detectDrift(ctx context.Context, name string, resources []Resource) (map[identity]string, error) {
	detector, ok := m.deployer.(DriftDetector)
	if !ok {
		return nil, errorf(ErrInvalid, "the deployer is not a DriftDetector")
	}
	messages := map[identity]string{}
	for _, r := range resources {
		if r.State != Deployed {
			continue
		}
		callCtx, cancel := context.WithTimeout(ctx, m.timeout)
		message, err := detector.Drift(callCtx, name, Resource{Type: r.Type, Name: r.Name, Properties: r.Properties})
		cancel()
		if err != nil {
			return nil, fmt.Errorf("checking %s %q for drift: %w", r.Type, r.Name, err)
		}
		if message != "" {
			messages[r.identity()] = record.Clip(message)
		}
	}
	return messages, nil
}

// repair makes the resources that have drifted pending again, and carries on the
// latest change. They are saved as pending before any is applied, so that a
// repair is resumed after a crash like any other change.
func (c *change) repair(ctx context.Context) (err error) {
	if c.current, err = c.latest(ctx, c.head); err != nil {
		return err
	}
	messages, err := c.detectDrift(ctx, c.head.Name, c.current.Resources)
	if err != nil {
		return err
	}
	if len(messages) == 0 && c.head.State == Deployed {
		return nil
	}
	var intent []storage.Write
	for step, r := range c.current.Resources {
		message, drifted := messages[r.identity()]
		if !drifted {
			continue
		}
		w, err := c.putAnswer(step, Pending, message)
		if err != nil {
			return err
		}
		intent = append(intent, w)
		c.current.Resources[step].State = Pending
		c.current.answers[step] = w.Version
	}
	return c.run(ctx, intent...)
}
