package orchestration

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/strategy"
)

// This file is how the owner's parts record what has happened. A fact changes
// memory at once, and is committed when it can be. What is yet to happen, such
// as a start, is not recorded here: it changes memory when its commit has landed.

// move changes an operation's state.
func (r *rollout) move(op *operation, to State, message string, now time.Time) {
	if err := op.become(to, message, r.committed.header.Checkpoint.Round, now); err != nil {
		r.fail(fmt.Errorf("orchestration %q: %w", r.id(), err))
		return
	}
	r.changed(op)
}

// changed must follow every change of an operation's record. It has the record
// saved and looked at again, and moves it to the wave that its labels now give it.
func (r *rollout) changed(op *operation) {
	r.reassign(op)
	r.working.unsaved.push(op)
	r.touch(op)
}

// reassign moves a pending operation out of a wave that no longer selects it, and reports whether it did.
func (r *rollout) reassign(op *operation) bool {
	waves := r.committed.waves()
	if op.State != Pending || op.Wave >= len(waves.Waves) {
		return false
	}
	wave := waves.Reassign(strategy.Item{ID: op.Runtime.ID, Labels: op.Runtime.Labels, Wave: op.Wave})
	if wave == op.Wave {
		return false
	}
	op.moveToWave(wave, fmt.Sprintf("moved to wave %q, as wave %q no longer selects it", waves.WaveName(wave), waves.WaveName(op.Wave)))
	return true
}

func (op *operation) moveToWave(wave int, message string) {
	if op.NextCall.IsZero() && !op.AwaitsFactory { // Otherwise its message says what it waits for.
		op.Message = record.Clip(message)
	}
	op.Wave = wave
	op.notable = true
}

// touch tells the strategy and the owner's parts to look at an operation again.
func (r *rollout) touch(op *operation) {
	r.working.touched = append(r.working.touched, op)
	r.fileInGroup(op)
	if r.waves == nil {
		return
	}
	if err := r.waves.Update(r.item(op)); err != nil {
		r.fail(record.Damaged(operationTable.Key(r.id(), op.Runtime.ID), err))
	}
}

// join adds the first operation of a runtime.
func (r *rollout) join(first operationRecord) *operation {
	op := &operation{operationRecord: first}
	r.add(op)
	r.fileInGroup(op)
	r.working.joins++
	if r.waves != nil {
		if err := r.waves.Insert(r.item(op)); err != nil {
			r.fail(record.Damaged(operationTable.Key(r.id(), op.Runtime.ID), err))
		}
	}
	return op
}

// rejoin replaces an operation that has ended with the runtime's next attempt.
func (r *rollout) rejoin(op *operation, next operationRecord) {
	if r.working.replaced == nil {
		r.working.replaced = map[*operation][]operationRecord{}
	}
	r.working.replaced[op] = append(r.working.replaced[op], op.operationRecord)
	r.working.joins++
	op.operationRecord = next
	op.schedule = nil
}

// saved notes that the store now has an operation as it is in memory.
func (r *rollout) saved(op *operation, committed committedOperation) {
	op.committed = committed
	op.notable = false
	op.beganNothing = false
	if op.State.Ended() {
		op.encodedRuntime = nil // It is seldom saved again.
	}
	r.working.unsaved.remove(op)
	delete(r.working.replaced, op)
}

// note records an event that belongs to no operation.
func (r *rollout) note(kind EventType, message string, now time.Time) {
	r.working.events = append(r.working.events, journal.Event{Time: now, Type: string(kind), Message: record.Clip(message)})
}

func (r *rollout) fail(err error) {
	if r.working.fault == nil {
		r.working.fault = err
	}
}
