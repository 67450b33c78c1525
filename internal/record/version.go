package record

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/drydock/drydock/storage"
)

var (
	// firstVersion leaves 2^62 versions above it, so counting never overflows.
	firstVersion = rand.Int64N(1 << 62)
	versionsUsed atomic.Int64
)

// NewVersion returns a version that has not been used before. Each process
// counts up from a random start, so two that use a million versions each have
// one in common with a chance below 10^-12, and that would matter only if both
// gave it to the same record.
func NewVersion() storage.Version {
	return storage.Version(firstVersion + versionsUsed.Add(1))
}
