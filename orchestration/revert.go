package orchestration

import (
	"maps"
)

// RevertedOperation is the operation that another undoes, as it was when it ended.
type RevertedOperation struct {
	// Orchestration is the ID in [Spec.Reverts].
	Orchestration string `json:"orchestration"`
	// State is Succeeded or Failed. Until the revert's operation starts, it may also be InProgress.
	State      State             `json:"state"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Outputs    map[string]string `json:"outputs,omitempty"`
}

func (op *RevertedOperation) clone() *RevertedOperation {
	if op == nil {
		return nil
	}
	cloned := *op
	cloned.Parameters = maps.Clone(op.Parameters)
	cloned.Outputs = maps.Clone(op.Outputs)
	return &cloned
}
