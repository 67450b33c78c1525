package orchestration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/window"
)

func TestOnlyNewPendingOperationsAreSavedOutOfTheirOrder(t *testing.T) {
	early, late := new(window.Schedule), new(window.Schedule)
	var unsaved []*operation
	add := func(id string, state State, schedule *window.Schedule) *operation {
		op := &operation{schedule: schedule}
		op.Runtime.ID = id
		op.State = state
		unsaved = append(unsaved, op)
		return op
	}
	add("late 1", Pending, late)
	add("early 1", Pending, early)
	add("stored", Pending, early).committed.version = 7
	add("late 2", Pending, late)
	add("skipped", Skipped, late)
	add("early 2", Pending, early)
	assert.Equal(t, []string{"stored", "skipped", "late 1", "late 2", "early 1", "early 2"}, runtimeIDs(groupNewBySchedule(unsaved)))
}
