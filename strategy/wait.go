package strategy

import "time"

// Code names what an item waits for. For one that is not pending, it is the
// item's [State].
type Code string

// What a pending item can wait for. WaitNotice, WaitLocked, WaitUnlisted,
// WaitDeferred and WaitVerifier are the driver's, and arise here only from a [Hold].
const (
	WaitStartTime Code = "start-time" // the time before which nothing starts
	WaitWindow    Code = "window"     // a window with enough time left
	WaitFreeze    Code = "freeze"     // the end of a freeze
	WaitNoWindow  Code = "no-window"  // a change of schedule, as this one never lets it start
	WaitNotice    Code = "notice"     // its notice, or the end of the notice period
	WaitWave      Code = "wave"       // an earlier wave to pass
	WaitSoak      Code = "soak"       // the end of an earlier wave's soak
	WaitApproval  Code = "approval"   // the approval of a wave
	WaitPaused    Code = "paused"     // the end of a pause
	WaitParallel  Code = "parallel"   // a free slot
	WaitLimit     Code = "limit"      // room under a label's limit
	WaitGuard     Code = "guard"      // fewer of a guard's group to be down
	WaitOrder     Code = "order"      // those of a lower rank in its group to succeed
	WaitSpacing   Code = "spacing"    // the least time between two starts
	WaitLocked    Code = "locked"     // other work on the same runtime
	WaitUnlisted  Code = "unlisted"   // its runtime to be listed again
	WaitDeferred  Code = "deferred"   // the time that it was put off to
	WaitVerifier  Code = "verifier"   // an answer from a verifier that has fallen silent
)

// WaitStanding is what a driver says of a standing rollout that has nothing left to do for now.
const WaitStanding Code = "standing"

// Wait says why an item is not starting.
type Wait struct {
	// ID names the item. It is empty if the wait is not that of an item, as
	// during the last soak.
	ID string `json:"-"`
	// Code is the reason, for programs.
	Code Code `json:"code"`
	// Message is the reason as a sentence, for people. Its wording may change.
	Message string `json:"message"`
	// Until is when the wait should end, or zero if that is not known.
	Until time.Time `json:"until,omitzero"`
	// NeedsPerson is set beside WaitGuard if broken runtimes alone keep the item back, and
	// beside WaitOrder if the item that it waits for has failed or is kept back in that way.
	NeedsPerson bool `json:"needsPerson,omitempty"`
}

// Cause is why a rollout is paused.
type Cause string

// The causes of a pause. [Waves] finds CauseBudget, CauseVerifier and
// CauseUnproven itself; the others are the driver's.
const (
	CauseUser     Cause = "user"     // somebody asked for it
	CauseBudget   Cause = "budget"   // more items failed than is allowed
	CauseVerifier Cause = "verifier" // the check of a wave failed
	CauseUnproven Cause = "unproven" // a wave was empty, or had too few successes
	CauseVanished Cause = "vanished" // all or most runtimes are suddenly not listed
)

// Halt is a reason to stop that [Waves] found. The zero Halt is none.
type Halt struct {
	// Cause is CauseBudget, CauseVerifier or CauseUnproven.
	Cause Cause
	// Message says what happened, as a clause with no full stop.
	Message string
}
