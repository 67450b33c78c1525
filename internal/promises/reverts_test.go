package promises

import (
	"maps"
	"slices"

	"github.com/drydock/drydock/orchestration"
)

// This file has outputs, and the orchestrations that revert others.

// inventOutputs returns one key of the call's own, and one that every call replaces.
func (w *world) inventOutputs(d dice, c *call) labels {
	if !w.keepsOutputs || d.chance(30) {
		return nil
	}
	return labels{"call-" + c.saved: "made", "latest": c.saved}
}

func holdsAll(outputs, of labels) bool {
	all := labels{}
	maps.Copy(all, outputs)
	maps.Copy(all, of)
	return len(all) == len(outputs)
}

// noOutputIsLost holds what readers see of an operation against what they saw of it, or of the attempt before.
func (w *world) noOutputIsLost(op *operation, earlier labels) {
	w.require(holdsAll(op.Outputs, earlier), "no output is lost", "%s had the outputs %v, and has %v", op.name, earlier, op.Outputs)
}

// answerIsKept wants a call's outputs laid over the others.
func (w *world) answerIsKept(c *call, outputs labels) {
	kept := c.outputs == nil || holdsAll(outputs, c.outputs) && outputs["latest"] == c.outputs["latest"]
	w.require(kept, "no output is lost", "%s answered with the outputs %v, and has %v", c.op.name, c.outputs, outputs)
}

// revertOne submits a revert, and prefers an orchestration that has done something.
func (w *world) revertOne() {
	other := pick(w.dice, w.current()...)
	for _, r := range w.current() {
		if slices.ContainsFunc(r.all, func(op *operation) bool { return op.begun }) && w.dice.chance(60) {
			other = r
		}
	}
	if len(w.rollouts) >= 4 {
		return
	}
	spec := w.inventSpec()
	spec.Reverts, spec.Standing = other.id, false
	if w.dice.chance(50) {
		spec.Kind, spec.Overtakes = other.submitted.Kind, false
	}
	w.submit(spec)
}

// toUndo returns the latest attempt on a runtime that a revert has to undo, or nil.
func (r *rollout) toUndo(runtime string) (found *operation) {
	for _, op := range r.all {
		ran := op.State == orchestration.InProgress || op.begun && !op.StartedAt.IsZero() && (op.State == orchestration.Succeeded || op.State == orchestration.Failed)
		if op.Runtime.ID == runtime && ran {
			found = op
		}
	}
	return found
}

// revertsOwnKind reports whether its starts count as those of the orchestration that it reverts.
func (r *rollout) revertsOwnKind() bool {
	return r.reverted != nil && r.reverted.submitted.Kind == r.submitted.Kind
}

// movedOn returns the orchestrations that keep a revert from a runtime.
func (w *world) movedOn(r *rollout, op *operation) []*rollout {
	if r.reverted == nil {
		return nil
	}
	return slices.DeleteFunc(w.laterWorkers(r.reverted, op), func(other *rollout) bool { return other.revertsOwnKind() })
}

func (w *world) mayBeLeftUnreverted(r *rollout, op *operation) bool {
	return r.reverted != nil && (len(w.movedOn(r, op)) > 0 || r.reverted.toUndo(op.Runtime.ID) == nil || r.reverted.deleted)
}

// revertsStopTheOther follows a commit of any orchestration, once all that it concerns have been read.
func (w *world) revertsStopTheOther() {
	const promise = "a revert stops the other"
	for _, r := range w.rollouts {
		other := r.reverted
		if other == nil || r.order == 0 || r.submitted.DryRun {
			continue
		}
		r.hasEnded = r.hasEnded || r.State.Ended()
		w.require(other.canceled() || other.State.Ended(), promise, "%s reverts %s, which is %s", r.id, other.id, other.State)
		w.require(!other.deleted || r.hasEnded, promise, "%s is deleted, and %s is %s", other.id, r.id, r.State)
	}
}

// revertsUndoOnlyTheirOwn judges a start.
func (w *world) revertsUndoOnlyTheirOwn(r *rollout, op *operation) {
	const promise = "a revert undoes only its own"
	if r.reverted == nil {
		return
	}
	w.require(r.reverted.toUndo(op.Runtime.ID) != nil, promise, "%s started, and %s did nothing there", op.name, r.reverted.id)
	for _, other := range w.movedOn(r, op) {
		w.require(false, promise, "%s started, and %s has started there since", op.name, other.id)
	}
}

// revertsKnowWhatToUndo judges what the executor is given.
func (w *world) revertsKnowWhatToUndo(r *rollout, given orchestration.Operation) {
	var want *orchestration.RevertedOperation
	if r.reverted != nil {
		op := r.reverted.toUndo(given.Runtime.ID)
		want = &orchestration.RevertedOperation{Orchestration: r.reverted.id, State: op.State, Parameters: op.Parameters, Outputs: op.Outputs}
	}
	w.require(describe(given.Reverts) == describe(want), "a revert knows what to undo",
		"%s/%s was given %s, and not %s", r.id, given.Runtime.ID, describe(given.Reverts), describe(want))
}
