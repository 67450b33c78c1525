package update

import (
	"context"
	"fmt"
)

// needsValidation reports whether the workload has a [Validator] that has yet to
// accept the next revision. Once its run is being submitted, that is too late.
func (m *machine[S]) needsValidation() bool {
	_, validates := m.config.Workload.(Validator[S])
	p := m.Intent.Update
	return validates && !p.Validated && (p.Phase == securing || p.Phase == applying)
}

func (m *machine[S]) validate(ctx context.Context) error {
	validator, ok := m.config.Workload.(Validator[S])
	if !ok {
		return nil
	}
	change, err := m.change()
	if err != nil {
		return err
	}
	if err := validator.Validate(ctx, change); err != nil {
		return fmt.Errorf("validating the revision: %w", err)
	}
	m.Intent.Update.Validated = true
	return nil
}
