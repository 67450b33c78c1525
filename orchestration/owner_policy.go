package orchestration

import (
	"bytes"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// policyState is the owner's part that follows the manager's policy. It sets
// the rollout's policy, and has it stored for readers.
type policyState struct {
	// fixed says that the manager has no policy function, so an error will not pass.
	fixed  bool
	latest policyfeed.Answer

	// read is set once this owner has had a good answer. Nothing starts before.
	read bool
	// current is the manager's policy as of that answer, or nil if it has none.
	current *window.Policy
	// missing says that the manager has no policy, and the orchestration had one.
	missing bool
	problem string
	untold  bool // the problem began a spell of failures, and news has not returned it

	unsaved bool
	version storage.Version // of the stored policy
}

func (p *policyState) usable() bool { return p.read && !p.missing }

// update takes the manager's latest answer in. After an error, the last good policy stays in force.
func (p *policyState) update(r *rollout, answer policyfeed.Answer, now time.Time) {
	known := p.latest.Policy.Value
	p.latest = answer
	switch {
	case answer.Err != nil && p.fixed:
		r.fail(errorf(ErrInvalid, "Policy: %w", answer.Err))
	case answer.Err != nil:
		p.untold = p.untold || p.problem == ""
		p.problem = record.Clip("the policy cannot be read: " + answer.Err.Error())
	case answer.Answered:
		p.problem = ""
	}
	if !answer.Read {
		return
	}
	policy := answer.Policy
	p.read = true
	p.current = policy.Value
	p.missing = policy.Value == nil && r.policy.Value != nil
	if policy.Value == nil || policy.Value == known || bytes.Equal(policy.JSON, r.policy.JSON) {
		return
	}
	if r.policy.Value != nil {
		r.note(InfoEvent, "the policy changed", now)
	}
	r.setPolicy(policy)
	p.unsaved = true
}

// news returns the first problem of each spell once, and is otherwise empty.
func (p *policyState) news() string {
	if !p.untold {
		return ""
	}
	p.untold = false
	return p.problem
}

// save adds a changed policy to the batch, and reports whether there was one.
func (p *policyState) save(r *rollout, b *batch) bool {
	if p.unsaved {
		b.versions.policy = b.writes.Put(policyTable.Key(r.id()), p.version, "", newPolicyRecord(r.policy))
	}
	return p.unsaved
}

// saved follows the landing of the batch that had the policy.
func (p *policyState) saved(version storage.Version) {
	p.version = version
	p.unsaved = false
}
