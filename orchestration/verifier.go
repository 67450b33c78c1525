package orchestration

import (
	"context"
)

// Verifier checks the health of runtimes on which the operation has succeeded.
// [Spec.Verify] says when it is asked. An error pauses the orchestration, and a
// [Temporary] one only delays it.
type Verifier interface {
	Verify(ctx context.Context, soak Soak) error
}

// VerifierFunc makes a function a [Verifier].
type VerifierFunc func(ctx context.Context, soak Soak) error

// Verify calls f.
func (f VerifierFunc) Verify(ctx context.Context, soak Soak) error { return f(ctx, soak) }

// VerifyMode says when the [Verifier] is asked.
type VerifyMode string

const (
	// VerifySoak asks about a wave that has passed, during its soak and at the end of it. It is the default.
	VerifySoak VerifyMode = "soak"

	// VerifyAlways also asks at the first success, and then every
	// [Config.VerifyInterval], during pauses too. Each question is about all the
	// runtimes that have succeeded so far.
	//
	// Starts stop once the verifier has not answered for two intervals, and the
	// orchestration ends only after a good answer that follows its last operation.
	// Once a person has accepted an error, errors count as good answers until a
	// really good one comes. A manager with no verifier starts nothing.
	VerifyAlways VerifyMode = "always"
)

// Soak is what a [Verifier] is asked about.
type Soak struct {
	Orchestration Orchestration `json:"orchestration"`
	// Wave is the latest wave to have opened.
	Wave string `json:"wave"`
	// Runtimes are those on which the operation has succeeded: in that wave, or under [VerifyAlways] in any.
	Runtimes []Runtime `json:"runtimes"`
	// Final says that this check decides, as the soak is over or no operation is left.
	Final bool `json:"final"`
}
