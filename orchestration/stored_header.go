package orchestration

import (
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/strategy"
)

// header is the part of an orchestration that changes seldom. Controls and the
// owner both write it.
type header struct {
	record.Stamp
	Spec Spec `json:"spec"`
	// UID tells this orchestration from a deleted one of the same ID.
	UID string `json:"uid"`
	// Serial orders the orchestrations of one kind without trusting clocks.
	Serial int64 `json:"serial"`

	State State  `json:"state"`
	Pause *Pause `json:"pause,omitempty"`
	// UserPause is a person's pause, for as long as Pause shows another cause that holds too.
	UserPause *Pause    `json:"userPause,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`

	// Driven is set by the first owner, which also fills in Parameters: the
	// spec's, laid over the kind's defaults.
	Driven     bool              `json:"driven,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// Verified is set once an owner had a verifier, so that no later one skips the checks.
	Verified   bool                `json:"verified,omitempty"`
	Checkpoint strategy.Checkpoint `json:"checkpoint,omitzero"`
	// Inserts is ordered by Number.
	Inserts []insert `json:"inserts,omitempty"`
	// SupersededUIDs has, for each ID in Spec.Supersedes, the UID that it meant when this one was submitted.
	SupersededUIDs map[string]string `json:"supersededUIDs,omitempty"`
	// SupersededBy has the IDs of the orchestrations to which this one has given way.
	SupersededBy []string `json:"supersededBy,omitempty"`
	// Reverted is what Spec.Reverts meant when this one was submitted.
	Reverted revertedOrchestration `json:"reverted,omitzero"`
	// RevertedBy has the IDs of the orchestrations that were submitted to revert this one.
	RevertedBy []string `json:"revertedBy,omitempty"`
	// AcceptedVanishing is the value of milestones.Vanishings that a person forgave.
	AcceptedVanishing int `json:"acceptedVanishing,omitempty"`
	// AcceptedObjection is the value of health.Objections that a person forgave.
	AcceptedObjection int `json:"acceptedObjection,omitempty"`
	// DeadlineNoticeEnd is when the notice period ends that an update began by
	// adding the deadline or bringing it forward. Nobody is forced before then.
	DeadlineNoticeEnd time.Time `json:"deadlineNoticeEnd,omitzero"`
}

// insert is one call of Manager.Insert.
type insert struct {
	Number  int     `json:"number"`
	Targets Targets `json:"targets"`
}

// NeedsFormat keeps the format from ever being lowered. The header's format is
// the highest of all the orchestration's records, so that a release which could
// not read one of them refuses the whole orchestration.
func (h *header) NeedsFormat() record.Format {
	if h.Spec.needsFormat2() || len(h.RevertedBy) > 0 {
		return max(h.Format, 2)
	}
	return h.Format
}

// deadline is when forcing begins, or zero.
func (h *header) deadline() time.Time {
	if h.Spec.Deadline.IsZero() {
		return time.Time{}
	}
	return latest(h.Spec.Deadline.At, h.DeadlineNoticeEnd)
}

// postponement is when an operation's postponement ends, which is at the deadline at the latest.
func (h *header) postponement(notBefore time.Time) time.Time {
	if notBefore.IsZero() {
		return notBefore
	}
	return soonest(notBefore, h.deadline())
}

// updateSpec replaces the spec with one that differs only in what may change.
func (h *header) updateSpec(spec Spec, now time.Time) {
	if !spec.Deadline.At.Equal(h.Spec.Deadline.At) && spec.Notice > 0 {
		h.DeadlineNoticeEnd = soonest(h.deadline(), now.Add(spec.Notice))
	}
	h.Spec = spec
}

func (h *header) lastInsert() int {
	if len(h.Inserts) == 0 {
		return 0
	}
	return h.Inserts[len(h.Inserts)-1].Number
}

// supersedes reports whether the spec names another orchestration and means it,
// and not an earlier one of the same ID.
func (h *header) supersedes(other *header) bool {
	uid, known := h.SupersededUIDs[other.Spec.ID]
	switch {
	case !slices.Contains(h.Spec.Supersedes, other.Spec.ID):
		return false
	case known:
		return uid == other.UID
	// The first release stores no UIDs. But only what exists can be superseded, so the other came first.
	case h.Spec.Kind == other.Spec.Kind:
		return other.Serial < h.Serial
	}
	return !other.CreatedAt.After(h.CreatedAt)
}

func (h *header) claimant() claim.Claimant {
	return claim.Claimant{
		ID: h.Spec.ID, Kind: h.Spec.Kind, Serial: h.Serial, Overtakes: h.Spec.Overtakes,
		RevertsOwnKind: h.Spec.Reverts != "" && h.Reverted.Kind == h.Spec.Kind,
	}
}

// userPause is the pause that only a person's Resume ends, or nil.
func (h *header) userPause() *Pause {
	if h.Pause != nil && h.Pause.Cause == strategy.CauseUser {
		return h.Pause
	}
	return h.UserPause
}

// become is the one place where an orchestration changes state. A pause for
// another cause keeps a person's pause beneath it.
func (h *header) become(to State, pause *Pause, now time.Time) error {
	if h.State != to && !orchestrationTransitions.allow(h.State, to) {
		return errorf(ErrState, "orchestration %q is %s, and cannot become %s", h.Spec.ID, h.State, to)
	}
	if pause != nil && pause.Cause != strategy.CauseUser {
		h.UserPause = h.userPause()
	} else {
		h.UserPause = nil
	}
	h.State = to
	h.Pause = pause
	h.EndedAt = time.Time{}
	if to.Ended() {
		h.EndedAt = now
	}
	return nil
}
