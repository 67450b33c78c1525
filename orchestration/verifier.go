package orchestration

import (
	"context"
)

// Verifier checks the health of a wave that has passed, during its soak and at
// the end of it. An error pauses the orchestration, and a [Temporary] one only
// delays it.
type Verifier interface {
	Verify(ctx context.Context, soak Soak) error
}

// VerifierFunc makes a function a [Verifier].
type VerifierFunc func(ctx context.Context, soak Soak) error

// Verify calls f.
func (f VerifierFunc) Verify(ctx context.Context, soak Soak) error { return f(ctx, soak) }

// Soak is a wave that is being watched before the next one opens.
type Soak struct {
	Orchestration Orchestration `json:"orchestration"`
	Wave          string        `json:"wave"`
	// Runtimes are those of the wave on which the operation has succeeded.
	Runtimes []Runtime `json:"runtimes"`
	// Final says that the soak is over, and this check decides.
	Final bool `json:"final"`
}
