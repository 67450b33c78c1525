package orchestration

import (
	"context"
	"iter"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A rollout is a whole orchestration in memory. The owner, Explain and the
// forecast all put their questions to the strategy through it.
type rollout struct {
	// committed is what the store has. working is what the owner knows beyond that.
	committed *summary
	working   workingState

	operations []*operation
	byRuntime  map[string]*operation

	// foregone has the pending operations that others' work will end without a start. Only readers fill it.
	foregone map[*operation]claim.Verdict
	// previewed says that the operations are not stored, and were made for a forecast.
	previewed bool

	policy     policyfeed.Policy
	calculator *window.Calculator
	// withDeadline has the schedules that the deadline has been applied to, so that operations share them.
	withDeadline map[schedulePair]*window.Schedule
	// guards counts who is down across all orchestrations. It is nil unless the policy has guards.
	guards *down.Census
	// waves is the strategy. It is nil until needed, and whenever something that
	// it was built from has changed.
	waves *strategy.Waves
}

// workingState is what has happened and may not be committed yet. The functions
// in rollout_changes.go keep it. For a reader it is as the store has it.
type workingState struct {
	milestones
	health health
	// lastStart is when an operation last started, or if the clock has gone back since, when it did.
	lastStart time.Time
	// unsaved are the operations that differ from their records.
	unsaved queue
	// replaced has the earlier attempts of unsaved operations, to be saved as history.
	replaced map[*operation][]operationRecord
	// events are those that belong to no operation.
	events []journal.Event

	// touched are the operations that the owner's parts have to look at again.
	touched []*operation
	groups  groupIndex
	// joins counts the times that a runtime has been given an operation.
	joins int
	// fault is the first thing that could not be done. It stops the owner.
	fault error
}

// operation is a runtime's latest operation in memory. The fields of its record
// are working state: they are ahead of the store while it is unsaved.
type operation struct {
	operationRecord
	committed committedOperation

	schedule *window.Schedule // nil until needed
	keptOut  *claim.Verdict   // why the runtime's lock keeps it waiting, or nil
	index    int32            // in the rollout's operations
	// notable makes its next save an event, even if its state is the same.
	notable bool
	// beganNothing is set from when it has left its progress without having begun its work, until it is saved.
	beganNothing bool
}

// committedOperation is what is known of an operation's record in the store. It is zero if there is none.
type committedOperation struct {
	share
	version storage.Version
}

// newRollout returns a rollout with no operations and no policy.
func newRollout(s *summary) *rollout {
	stored := &s.progress
	r := &rollout{committed: s, working: workingState{milestones: stored.milestones, health: stored.Health, lastStart: stored.LastStart}}
	r.setPolicy(policyfeed.Policy{})
	return r
}

// loadRollout reads an orchestration's operations and its last good policy.
func loadRollout(ctx context.Context, store storage.Store, s *summary) (*rollout, error) {
	r := newRollout(s)
	r.reserve(s.tally().total())
	_, err := r.load(ctx, store, record.Scan(ctx, store, storage.Query{Prefix: operationTable.Prefix(s.id)}))
	return r, err
}

// load reads the policy, and adds the operations' records to a rollout that has room
// reserved for them. It returns the version of the policy's record.
func (r *rollout) load(ctx context.Context, store storage.Store, records iter.Seq2[storage.Record, error]) (storage.Version, error) {
	if err := r.spec().Validate(); err != nil {
		return 0, record.Damaged(headerTable.Key(r.id()), err)
	}
	policy, policyVersion, err := readPolicy(ctx, store, r.id())
	if err != nil {
		return 0, err
	}
	r.setPolicy(policy)
	for stored, err := range records {
		if err != nil {
			return 0, err
		}
		op := new(operation)
		if err := r.committed.decodeOperation(stored, &op.operationRecord); err != nil {
			return 0, err
		}
		op.committed = committedOperation{share: op.share(), version: stored.Version}
		r.add(op)
	}
	return policyVersion, nil
}

// reserve empties the rollout, and makes room for so many operations.
func (r *rollout) reserve(operations int) {
	operations = min(max(operations, 0), maxRuntimes)
	r.operations = make([]*operation, 0, operations)
	r.byRuntime = make(map[string]*operation, operations)
}

func (r *rollout) add(op *operation) {
	op.index = int32(len(r.operations))
	r.operations = append(r.operations, op)
	r.byRuntime[op.Runtime.ID] = op
}

func (r *rollout) setPolicy(policy policyfeed.Policy) {
	r.sharePolicy(policy, window.NewCalculator(policy.Value, nil))
}

// sharePolicy is setPolicy with a calculator for that policy which other rollouts may have too.
func (r *rollout) sharePolicy(policy policyfeed.Policy, calculator *window.Calculator) {
	r.policy = policy
	r.calculator = calculator
	r.dropSchedules()
}

func (r *rollout) setGuards(guards *down.Census) {
	if guards != r.guards {
		r.guards = guards
		r.dropStrategy()
	}
}

// The ID, the spec and the state have no working copy: they change only by a commit.

func (r *rollout) id() string   { return r.committed.id }
func (r *rollout) spec() *Spec  { return &r.committed.header.Spec }
func (r *rollout) state() State { return r.committed.header.State }

func runtimeIDs(operations []*operation) []string {
	ids := make([]string, len(operations))
	for i, op := range operations {
		ids[i] = op.Runtime.ID
	}
	return ids
}
