package orchestration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

// header is what changes seldom. Controls and the owner both write it.
type header struct {
	stamp
	Spec Spec `json:"spec"`
	// UID tells this orchestration from a deleted one of the same ID.
	UID string `json:"uid"`
	// Serial orders the orchestrations of one kind without trusting clocks.
	Serial int64 `json:"serial"`

	State     State     `json:"state"`
	Pause     *Pause    `json:"pause,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`

	// Driven is set together with the default parameters.
	Driven     bool              `json:"driven,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	// Verified is set once an owner had a verifier, so that no later one skips the checks.
	Verified   bool                `json:"verified,omitempty"`
	Checkpoint strategy.Checkpoint `json:"checkpoint,omitzero"`
	// Inserts is ordered by Number.
	Inserts      []insert `json:"inserts,omitempty"`
	SupersededBy []string `json:"supersededBy,omitempty"`
	// AcceptedVanishing is the milestones.Vanishings that a person forgave.
	AcceptedVanishing int `json:"acceptedVanishing,omitempty"`
}

type insert struct {
	Number  int     `json:"number"`
	Targets Targets `json:"targets"`
}

func (h *header) lastInsert() int {
	if len(h.Inserts) == 0 {
		return 0
	}
	return h.Inserts[len(h.Inserts)-1].Number
}

// become is the one place where an orchestration changes state.
func (h *header) become(to State, pause *Pause, now time.Time) error {
	if h.State != to && !orchestrationTransitions.allow(h.State, to) {
		return errorf(ErrState, "orchestration %q is %s, and cannot become %s", h.Spec.ID, h.State, to)
	}
	h.State, h.Pause, h.EndedAt = to, pause, time.Time{}
	if to.Ended() {
		h.EndedAt = now
	}
	return nil
}

// progress is written by each commit of the owner and by each takeover, so its
// version is what fences a former owner out.
type progress struct {
	stamp
	Fence     int64     `json:"fence"`
	UpdatedAt time.Time `json:"updatedAt"`
	// Tally sums the changes that owners made; the inbox has those of controls.
	Tally tally `json:"tally,omitzero"`
	// Events is the number of the last event in the log.
	Events int64 `json:"events"`
	// Inbox is the inbox as far as its events are in the log.
	Inbox     inboxMark `json:"inbox,omitzero"`
	LastStart time.Time `json:"lastStart,omitzero"`
	milestones
	outlook
}

// milestones are true of the operations, so they are committed only with the
// last of the operations that made them true.
type milestones struct {
	// Created is set when the first operations exist, and their waves are fixed.
	Created bool `json:"created,omitempty"`
	// Sealed is set by the last look at the targets, at the start time.
	Sealed bool `json:"sealed,omitempty"`
	// Inserted is the number of the last insert whose operations exist.
	Inserted int `json:"inserted,omitempty"`
	// Vanished holds while the resolver lists nothing; Vanishings counts such spells.
	Vanished   bool `json:"vanished,omitempty"`
	Vanishings int  `json:"vanishings,omitempty"`
}

// outlook is what the owner knows about waiting, kept for readers.
type outlook struct {
	// Gate holds back every start, for a reason that only the owner can see.
	Gate     strategy.Wait `json:"gate,omitzero"`
	Waiting  strategy.Wait `json:"waiting,omitzero"`
	Approval string        `json:"approval,omitempty"`
	Problems []string      `json:"problems,omitempty"`
}

func (o outlook) equal(other outlook) bool {
	same := func(a, b strategy.Wait) bool {
		return a.Code == b.Code && a.Message == b.Message && a.Until.Equal(b.Until)
	}
	return same(o.Gate, other.Gate) && same(o.Waiting, other.Waiting) &&
		o.Approval == other.Approval && slices.Equal(o.Problems, other.Problems)
}

// summary is an orchestration without its operations, from one snapshot.
type summary struct {
	id       string
	header   header
	progress progress
	inbox    inboxHead

	headerVersion, progressVersion, inboxVersion storage.Version
}

func summaryKeys(id string) []string {
	return []string{headerTable.key(id), progressTable.key(id), inboxTable.key(id)}
}

func readSummary(ctx context.Context, store storage.Store, id string) (*summary, error) {
	if checkName(id) != nil {
		return nil, unknownOrchestration(id)
	}
	records, err := fetch(ctx, store, summaryKeys(id)...)
	if err != nil {
		return nil, err
	}
	return decodeSummary(id, records)
}

func decodeSummary(id string, records map[string]storage.Record) (*summary, error) {
	keys := summaryKeys(id)
	if _, ok := records[keys[0]]; !ok {
		return nil, unknownOrchestration(id)
	}
	s := &summary{id: id}
	versions := []*storage.Version{&s.headerVersion, &s.progressVersion, &s.inboxVersion}
	for i, into := range []storable{&s.header, &s.progress, &s.inbox} {
		r, ok := records[keys[i]]
		if !ok {
			return nil, damaged(keys[i], errors.New("it is missing"))
		}
		if err := decode(r, into); err != nil {
			return nil, err
		}
		*versions[i] = r.Version
	}
	if h := &s.header; h.Spec.ID != id || !orchestrationTransitions.know(h.State) || (h.State == Paused) != (h.Pause != nil) {
		return nil, damaged(keys[0], fmt.Errorf("it describes orchestration %q in state %q", h.Spec.ID, h.State))
	}
	return s, nil
}

func unknownOrchestration(id string) error {
	return errorf(ErrNotFound, "there is no orchestration %q", clip(id))
}

// stored counts the operations as their records have them.
func (s *summary) stored() tally { return s.progress.Tally.plus(s.inbox.Tally) }

// counts counts the operations as readers see them.
func (s *summary) counts() map[State]int {
	counts := map[State]int{}
	for state, n := range s.stored().byState() {
		if n != 0 {
			counts[s.seen(state)] += n
		}
	}
	return counts
}

// seen is the state that readers see of an operation. Cancel is one small
// commit, and the owner rewrites the pending operations afterwards.
func (s *summary) seen(stored State) State {
	if stored == Pending && s.header.State.stopped() {
		return Canceled
	}
	return stored
}

func (s *summary) parameters() map[string]string {
	if s.header.Driven {
		return s.header.Parameters
	}
	return s.header.Spec.Parameters
}

func (s *summary) orchestration() Orchestration {
	h, t := &s.header, s.stored()
	o := Orchestration{
		ID: s.id, Spec: h.Spec, Parameters: maps.Clone(s.parameters()), State: h.State,
		Description: s.description(), Counts: s.counts(),
		Problems: slices.Clone(s.progress.Problems), UndeliveredNotices: t.Notices,
		CreatedAt: h.CreatedAt, UpdatedAt: latest(h.UpdatedAt, s.progress.UpdatedAt, s.inbox.UpdatedAt), EndedAt: h.EndedAt,
	}
	if s.progress.Created {
		o.Wave = h.Spec.waveName(h.Checkpoint.Wave)
	}
	if h.State.Ended() || h.State.stopped() {
		return o
	}
	passed := h.Checkpoint.Passed
	if i := h.Checkpoint.Wave; !passed.IsZero() && i < len(h.Spec.Waves) {
		o.SoakUntil = passed.Add(h.Spec.Waves[i].Soak)
	}
	// The outlook may be older than the last control.
	current := s.progress.Inbox.Controls == s.inbox.Controls
	if wave := s.progress.Approval; !slices.Contains(h.Checkpoint.Approved, wave) && (current || !passed.IsZero() || wave == o.Wave) {
		o.Approval = wave
	}
	switch {
	case h.Pause != nil:
		o.Pause, o.Waiting = new(*h.Pause), new(pausedWait("Every operation", h.Pause))
	case !h.Driven:
		o.Waiting = new(undrivenWait(h.Spec.Kind))
	case current && s.progress.Waiting.Code != "":
		o.Waiting = new(s.progress.Waiting)
	}
	return o
}

func (s *summary) description() string {
	t := s.stored()
	if t.total() == 0 && !s.progress.Created && !s.header.State.stopped() {
		return "Waiting for the targets to be resolved"
	}
	text := "Scheduled " + plural(t.total(), "operation")
	if t.Retries > 0 {
		text += ", retried " + plural(t.Retries, "operation")
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
