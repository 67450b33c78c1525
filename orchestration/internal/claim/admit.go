package claim

// Request is a pending operation whose turn has come in its own orchestration.
type Request struct {
	Claimant Claimant
	// Retry marks a later attempt, which must not undo a later orchestration's work.
	Retry bool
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
	Superseded               // it is skipped
	Overtaken                // it fails, as a later orchestration of its kind has started on the runtime
)

// Verdict is a ruling, and the ID of the orchestration that is the reason for it.
type Verdict struct {
	Ruling Ruling
	By     string
}

// Admit says whether an operation may start. It is pure.
func Admit(request Request, facts Facts) Verdict {
	overtaker := facts.Lock.Overtaker(request.Claimant)
	switch {
	case request.Retry && overtaker != "":
		return Verdict{Ruling: Overtaken, By: overtaker}
	case facts.Successor != "":
		return Verdict{Ruling: Superseded, By: facts.Successor}
	// An orchestration has one operation on a runtime, so a lock of its own is one that is left over.
	case facts.Lock.Holder() != "" && facts.Lock.Holder() != request.Claimant.ID:
		return Verdict{Ruling: Locked, By: facts.Lock.Holder()}
	}
	return Verdict{Ruling: Admitted}
}
