package deployment

import (
	"fmt"

	"github.com/drydock/drydock/internal/record"
)

// With the limits on names and messages, these keep every commit within those of
// package storage: the largest has one manifest, and an index record for each
// old and new type.
const (
	maxDepth        = 64
	maxEntries      = 2000 // resources and nested templates in one expansion
	maxManifestSize = 16 << 20
)

func checkIdentity(typ, name string) error {
	if err := record.CheckName(name); err != nil {
		return fmt.Errorf("the name %w", err)
	}
	if err := record.CheckName(typ); err != nil {
		return fmt.Errorf("the type %w", err)
	}
	return nil
}
