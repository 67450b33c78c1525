package strategy

import (
	"slices"
	"time"
)

// Checkpoint is what [Waves] cannot work out from its items. A driver stores it
// with their states, and hands it to [NewWaves] after a restart. The zero
// Checkpoint is that of a new rollout.
type Checkpoint struct {
	// Wave is the index of the current wave: the latest to have opened, or the
	// first until one has.
	Wave int `json:"wave,omitzero"`
	// Round counts how often an exceeded failure budget was accepted.
	Round int `json:"round,omitzero"`
	// Approved names the waves that have their approval, sorted.
	Approved []string `json:"approved,omitzero"`

	// Passed is when the current wave passed and its soak began, if it has.
	Passed time.Time `json:"passed,omitzero"`
	// Verified is set once a check begun after the soak has found nothing wrong.
	Verified bool `json:"verified,omitzero"`
	// Objection is the error of the current wave's latest check, if it failed.
	Objection string `json:"objection,omitzero"`
	// VerifierAccepted lets the current wave go on without a verdict.
	VerifierAccepted bool `json:"verifierAccepted,omitzero"`
	// UnprovenAccepted lets the current wave pass although it proved nothing.
	UnprovenAccepted bool `json:"unprovenAccepted,omitzero"`
}

// Equal reports whether the two checkpoints mean the same.
func (c Checkpoint) Equal(other Checkpoint) bool {
	return c.Wave == other.Wave && c.Round == other.Round &&
		slices.Equal(c.Approved, other.Approved) &&
		c.Passed.Equal(other.Passed) && c.Verified == other.Verified &&
		c.Objection == other.Objection &&
		c.VerifierAccepted == other.VerifierAccepted &&
		c.UnprovenAccepted == other.UnprovenAccepted
}

// Approve returns c with the named wave approved. It may be given ahead, and
// more than once.
func (c Checkpoint) Approve(wave string) Checkpoint {
	if !slices.Contains(c.Approved, wave) {
		c.Approved = append(slices.Clone(c.Approved), wave)
		slices.Sort(c.Approved)
	}
	return c
}

// Retry returns c after a retry in the given wave, which has to pass, soak and
// be verified again unless a later one has opened.
func (c Checkpoint) Retry(wave int) Checkpoint {
	if wave != c.Wave {
		return c
	}
	return c.enter(wave)
}

// Accept returns c with one cause of a [Halt] forgiven. The budget then counts
// afresh. A verifier's objection or a lack of proof is forgiven for the current
// wave only, which still soaks. Other causes change nothing.
func (c Checkpoint) Accept(cause Cause) Checkpoint {
	switch cause {
	case CauseBudget:
		c.Round++
	case CauseVerifier:
		c.Objection, c.VerifierAccepted = "", true
	case CauseUnproven:
		c.UnprovenAccepted = true
	}
	return c
}

// enter returns c at the beginning of a wave.
func (c Checkpoint) enter(wave int) Checkpoint {
	return Checkpoint{Wave: wave, Round: c.Round, Approved: c.Approved}
}
