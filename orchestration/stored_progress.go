package orchestration

import (
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/strategy"
)

// progress is rewritten by each commit of the owner and by each takeover, so its
// version is what fences a former owner out.
type progress struct {
	record.Stamp
	// Fence counts the takeovers. Executors are given it, as [Operation.Fence].
	Fence     int64     `json:"fence"`
	UpdatedAt time.Time `json:"updatedAt"`
	// Tally sums the changes that owners made. The inbox has those of controls.
	Tally tally `json:"tally,omitzero"`
	// Events is the number of the last event in the journal.
	Events int64 `json:"events"`
	// Inbox is how far the inbox has been taken in, and its events moved to the journal.
	Inbox     inboxMark `json:"inbox,omitzero"`
	LastStart time.Time `json:"lastStart,omitzero"`
	// RightOfWay asks controls to wait so long before they commit. The owner sets it
	// when controls come so fast that its own commits are refused.
	RightOfWay time.Duration `json:"turn,omitempty"`
	Health     health        `json:"health,omitzero"`
	milestones
	outlook
}

// sameFindings reports whether two records differ at most in what counts commits and their writes.
func (p *progress) sameFindings(other *progress) bool {
	return p.milestones == other.milestones && p.RightOfWay == other.RightOfWay && p.Health.equal(other.Health) && p.equal(other.outlook)
}

// milestones say something of all the operations, so they are committed only
// with the last of the operations that made them true.
type milestones struct {
	// Created is set when the first operations exist, and their waves are fixed.
	Created bool `json:"created,omitempty"`
	// Sealed is set when the targets have been resolved at or after the start
	// time. From then on, only an insert adds runtimes, unless the spec is standing.
	Sealed bool `json:"sealed,omitempty"`
	// Inserted is the number of the last insert whose operations exist.
	Inserted int `json:"inserted,omitempty"`
	// Vanished holds while the resolver leaves out all or most of the runtimes.
	// Vanishings counts such spells.
	Vanished   bool `json:"vanished,omitempty"`
	Vanishings int  `json:"vanishings,omitempty"`
	// During a spell, these count the operations whose runtimes were listed before it and are now.
	ListedBefore int `json:"listedBefore,omitempty"`
	ListedNow    int `json:"listedNow,omitempty"`
}

// outlook is what the owner knows about waiting, kept for readers.
type outlook struct {
	// Gate holds back every start, for a reason that only the owner can see.
	Gate strategy.Wait `json:"gate,omitzero"`
	// Waiting, Approval and Problems are as in Orchestration.
	Waiting  strategy.Wait `json:"waiting,omitzero"`
	Approval string        `json:"approval,omitempty"`
	Problems []string      `json:"problems,omitempty"`
	// NextWave is the wave that opens next if that is known, and optional ones that are empty are passed over for it.
	NextWave int `json:"nextWave,omitempty"`
	// ResumingSuspects says that nothing starts, as operations that crashes interrupted are resumed one at a time.
	ResumingSuspects bool `json:"resumingSuspects,omitempty"`
	// ProblemOf has those problems again that explain a hold.
	ProblemOf hookProblems `json:"problemOf,omitzero"`
}

// hookProblems says what is wrong with the hooks that an operation can wait for.
type hookProblems struct {
	Resolver string `json:"resolver,omitempty"`
	Notifier string `json:"notifier,omitempty"`
	Verifier string `json:"verifier,omitempty"`
	// Fleet is the resolver's, when it is asked for the whole fleet.
	Fleet string `json:"fleet,omitempty"`
}

func (o outlook) equal(other outlook) bool {
	same := func(a, b strategy.Wait) bool {
		return a.Code == b.Code && a.Message == b.Message && a.Until.Equal(b.Until) && a.NeedsPerson == b.NeedsPerson
	}
	return same(o.Gate, other.Gate) && same(o.Waiting, other.Waiting) && o.Approval == other.Approval && o.NextWave == other.NextWave &&
		slices.Equal(o.Problems, other.Problems) && o.ProblemOf == other.ProblemOf && o.ResumingSuspects == other.ResumingSuspects
}
