package orchestration

import (
	"time"

	"github.com/drydock/drydock/strategy"
)

// Orchestration is one rollout: a [Spec] and its progress.
type Orchestration struct {
	ID   string `json:"id"`
	Spec Spec   `json:"spec"`
	// Parameters are the spec's, with the kind's defaults once it has been driven.
	Parameters map[string]string `json:"parameters,omitempty"`
	State      State             `json:"state"`
	// Description is one line, such as "Scheduled 40 operations, retried 2 operations".
	Description string `json:"description"`
	// Counts counts each runtime's latest operation by state.
	Counts map[State]int `json:"counts"`

	// Pause says why it is paused, and is nil otherwise. While a person's pause
	// and another cause both hold, it shows the other.
	Pause *Pause `json:"pause,omitempty"`
	// Wave is the latest wave to have opened.
	Wave string `json:"wave,omitempty"`
	// SoakUntil is the end of that wave's soak, once it has passed.
	SoakUntil time.Time `json:"soakUntil,omitzero"`
	// Approval names the wave that waits for [Manager.Approve], now or once the soak ends.
	Approval string `json:"approval,omitempty"`
	// Waiting says why nothing is starting, as its owner last saw it. It is nil
	// while operations start, and while it waits only for those in progress.
	Waiting *strategy.Wait `json:"waiting,omitempty"`
	// Problems are the present errors of the resolver, the policy, the notifier
	// or the verifier, each of which the manager keeps trying.
	Problems []string `json:"problems,omitempty"`
	// UndeliveredNotices is the length of the outbox.
	UndeliveredNotices int `json:"undeliveredNotices,omitempty"`
	// Driver is who last drove it. It is nil if nobody has, and once it has ended.
	Driver *Driver `json:"driver"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Pause says why an orchestration is paused.
type Pause struct {
	Cause   strategy.Cause `json:"cause"`
	Message string         `json:"message"`
	// Cleared says that the cause no longer holds, so [Manager.Resume] will do.
	Cleared bool `json:"cleared,omitempty"`
}

// Driver is the manager that last drove an orchestration.
type Driver struct {
	// Name is its [Config.Name], and Seen is when it last showed that it was there.
	Name string    `json:"name"`
	Seen time.Time `json:"seen"`
	// Alive is false after a clean shutdown, and once it has been silent for longer
	// than its lease. Under [Manager.Reconcile], that counts from when it asked to be
	// called again. It is advice by the reader's clock, and decides nothing.
	Alive bool `json:"alive"`

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}
