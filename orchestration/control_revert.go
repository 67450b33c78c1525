package orchestration

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
)

// findReverted returns the orchestration that a spec reverts, or nil if it reverts none.
func (m *Manager) findReverted(ctx context.Context, spec Spec) (*summary, error) {
	if spec.Reverts == "" {
		return nil, nil
	}
	s, err := readSummary(ctx, m.store, spec.Reverts)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, errorf(ErrInvalid, "reverts: there is no orchestration %q", spec.Reverts)
	case err == nil && s.header.Spec.DryRun:
		return nil, errorf(ErrInvalid, "reverts: orchestration %q is a dry run, so it has changed nothing", spec.Reverts)
	}
	return s, err
}

// commitRevert commits the writes that submit a revert together with the control
// that stops the other orchestration, so that no crash leaves one without the other.
func (m *Manager) commitRevert(ctx context.Context, submission record.Writes, revert *header, other *summary, options []Option) error {
	before := other.header
	c := &change{summary: other, writes: submission, now: revert.CreatedAt}
	if err := other.header.becomeReverted(revert.Spec.ID, c.now); err != nil {
		return err
	}
	c.editHeader("reverted by orchestration %q", revert.Spec.ID)
	return m.commitChange(ctx, c, &before, options)
}

// checkReverts refuses to delete an orchestration while a revert may still have to read what it did.
func (m *Manager) checkReverts(ctx context.Context, h *header) error {
	for _, id := range h.RevertedBy {
		revert, err := readSummary(ctx, m.store, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if state := revert.header.State; revert.header.Reverted.UID == h.UID && !state.Ended() {
			return errorf(ErrState, "cannot delete orchestration %q: %q reverts it, and is still %s", h.Spec.ID, id, state)
		}
	}
	return nil
}

// becomeReverted cancels an orchestration that is unfinished, and keeps any from being retried.
func (h *header) becomeReverted(by string, now time.Time) error {
	if !slices.Contains(h.RevertedBy, by) {
		h.RevertedBy = append(slices.Clip(h.RevertedBy), by)
	}
	if h.State.closed() {
		return nil
	}
	return h.become(Canceling, nil, now)
}
