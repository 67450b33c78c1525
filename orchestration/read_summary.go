package orchestration

import (
	"bytes"
	"maps"
	"slices"

	"github.com/drydock/drydock/strategy"
)

// orchestration is the summary as users see it.
func (s *summary) orchestration() Orchestration {
	h := &s.header
	o := Orchestration{
		ID: s.id, Spec: h.Spec, Parameters: maps.Clone(s.parameters()), State: h.State,
		Description: s.description(), Counts: s.counts(),
		Problems: slices.Clone(s.progress.Problems), UndeliveredNotices: s.tally().Notices,
		CreatedAt: h.CreatedAt, UpdatedAt: latest(h.UpdatedAt, s.progress.UpdatedAt, s.inbox.UpdatedAt), EndedAt: h.EndedAt,
	}
	if s.progress.Created {
		o.Wave = s.waves().WaveName(h.Checkpoint.Wave)
	}
	if h.State.closed() {
		return o
	}
	o.SoakUntil = s.waves().SoakEnd(h.Checkpoint)

	// A control that the owner has not seen yet may have made its outlook untrue.
	current := s.unread().Controls == 0
	awaited := s.progress.Approval
	stillAwaited := current || !h.Checkpoint.Passed.IsZero() || awaited == o.Wave
	if stillAwaited && !slices.Contains(h.Checkpoint.Approved, awaited) {
		o.Approval = awaited
	}
	switch {
	case h.Pause != nil:
		o.Pause = new(*h.Pause)
		o.Waiting = new(pausedWait("Every operation", h.Pause, h.UserPause))
	case s.pauseOfAll() != nil && (s.tally().Pending > 0 || !s.progress.Created):
		o.Waiting = new(pausedAllWait("Every operation", s.pauseOfAll()))
	case !h.Driven:
		o.Waiting = new(undrivenWait(h.Spec.Kind))
	case s.progress.Waiting.Code == strategy.WaitPaused:
		// The pause has ended since the owner last looked.
	case current && s.progress.Waiting.Code != "":
		o.Waiting = new(s.progress.Waiting)
	}
	return o
}

// counts counts the operations as readers see them.
func (s *summary) counts() map[State]int {
	counts := map[State]int{}
	for state, n := range s.tally().byState() {
		if n != 0 {
			counts[s.seen(state)] += n
		}
	}
	return counts
}

func (s *summary) description() string {
	t := s.tally()
	if t.total() == 0 && !s.progress.Created && !s.header.State.wasCanceled() {
		return "Waiting for the targets to be resolved"
	}
	text := "Scheduled " + plural(t.total(), "operation")
	if t.Retries > 0 {
		text += ", retried " + plural(t.Retries, "operation")
	}
	return text
}

// operation is an operation's record as users see it. They may change what they are given.
func (s *summary) operation(stored *operationRecord) Operation {
	spec := &s.header.Spec
	op := Operation{
		ID: operationID(s.header.UID, stored.Runtime.ID, stored.Attempt), Orchestration: s.id, Kind: spec.Kind,
		Runtime: cloneRuntime(stored.Runtime), Parameters: overlay(s.parameters(), stored.Parameters),
		Attempt: stored.Attempt, Wave: s.waves().WaveName(stored.Wave), DryRun: spec.DryRun,
		State: s.seen(stored.State), Message: stored.Message, Window: stored.Window, Forced: stored.Forced,
		NotBefore: s.header.postponement(stored.NotBefore), Immediate: stored.Immediate, Until: stored.ImmediateUntil,
		CreatedAt: stored.CreatedAt, StartedAt: stored.StartedAt, EndedAt: stored.EndedAt,
		Outputs: maps.Clone(stored.Outputs), Reverts: stored.Reverts.clone(),
		Saved: bytes.Clone(stored.Saved), Interrupted: stored.Interrupted,
	}
	if op.State != stored.State {
		op.Message = canceledMessage
		op.EndedAt = s.header.UpdatedAt
	}
	return op
}

// overlay returns a new map, in which top wins.
func overlay(base, top map[string]string) map[string]string {
	if len(base) == 0 {
		return maps.Clone(top)
	}
	merged := maps.Clone(base)
	maps.Copy(merged, top)
	return merged
}
