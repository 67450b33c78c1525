package claim

// Request is a pending operation whose turn has come in its own orchestration.
type Request struct {
	Claimant Claimant
	// Retry marks a later attempt, which must not undo a later orchestration's work.
	Retry bool
	// Reverts is the orchestration whose work it undoes, or zero. It must not undo a later one's either.
	Reverts Claimant
}

// Facts are what other orchestrations have done with the operation's runtime.
type Facts struct {
	Lock Lock
	// Successor is the ID of an orchestration that supersedes the claimant and has the runtime, or empty.
	Successor string
}

// Ruling is what is to become of an operation.
type Ruling int

// The rulings.
const (
	Admitted   Ruling = iota // it may start
	Locked                   // it waits, as another operation is in progress on the runtime
	Unreadable               // it waits, as nobody can tell whether one is
	Superseded               // it is skipped
	Overtaken                // it is skipped, as a later orchestration that overtakes has started on the runtime
	MovedOn                  // it is a revert and is skipped, as a later orchestration of the reverted one's kind has started there
	Outdated                 // it is a retry and fails, as a later orchestration of its kind has started there
)

// Verdict is a ruling and its reason.
type Verdict struct {
	Ruling Ruling
	// By is the ID of the other orchestration, or for Unreadable what is wrong with the lock.
	By string
}

// Admit says whether an operation may start. It is pure.
func Admit(request Request, facts Facts) Verdict {
	lock := facts.Lock
	later := lock.LaterStarter(request.Claimant)
	overtaker := laterThan(request.Claimant, lock.content().Overtaking)
	// An orchestration has one operation on a runtime, so a lock of its own is one that is left over.
	locked := lock.Holder() != "" && lock.Holder() != request.Claimant.ID
	movedOn := lock.LaterStarter(request.Reverts)
	switch {
	// While the lock is held, its holder may yet turn out to have begun nothing.
	case request.Reverts.ID != "" && movedOn != "" && !locked:
		return Verdict{Ruling: MovedOn, By: movedOn}
	case request.Retry && later != "" && !locked:
		return Verdict{Ruling: Outdated, By: later}
	case overtaker != "" && !locked:
		return Verdict{Ruling: Overtaken, By: overtaker}
	case facts.Successor != "":
		return Verdict{Ruling: Superseded, By: facts.Successor}
	case lock.content().unreadable != nil:
		return Verdict{Ruling: Unreadable, By: lock.content().unreadable.Error()}
	case locked:
		return Verdict{Ruling: Locked, By: lock.Holder()}
	}
	return Verdict{Ruling: Admitted}
}

// Foregone returns the verdict that awaits an operation once the lock is free,
// and whether that ends it without a start. It takes the holder's start to count.
func Foregone(request Request, facts Facts) (Verdict, bool) {
	facts.Lock = facts.Lock.Freed()
	verdict := Admit(request, facts)
	return verdict, verdict.Ruling != Admitted && verdict.Ruling != Unreadable
}
