package orchestration

import (
	"time"

	"github.com/drydock/drydock/strategy"
)

// health is what the verifier has said of an orchestration that is verified always.
type health struct {
	// Answered is when it last gave an answer other than a temporary error. Until
	// it has, it is the time of the first success, and before that it is zero.
	Answered time.Time `json:"answered,omitzero"`
	// Objection is its error, for as long as it gives one. Objections counts such spells.
	Objection  string `json:"objection,omitempty"`
	Objections int    `json:"objections,omitempty"`
}

func (h health) equal(other health) bool {
	return h.Answered.Equal(other.Answered) && h.Objection == other.Objection && h.Objections == other.Objections
}

// hear takes in an answer, which is nil if it is good.
func (h *health) hear(objection error, now time.Time) {
	h.Answered = now
	if objection == nil {
		h.Objection = ""
		return
	}
	if h.Objection == "" {
		h.Objections++
	}
	h.Objection = objection.Error()
}

// watched reports whether the verifier is to be asked at every interval.
func (r *rollout) watched() bool {
	return r.spec().Verify == VerifyAlways && !r.working.health.Answered.IsZero() && !r.state().closed()
}

// unhealthy reports whether the verifier objects, and nobody has accepted that.
func (r *rollout) unhealthy() bool {
	health := r.working.health
	return health.Objection != "" && r.committed.header.AcceptedObjection != health.Objections
}

func (r *rollout) unhealthyPause() *Pause {
	return &Pause{Cause: strategy.CauseVerifier, Message: "the health check failed: " + r.working.health.Objection}
}
