package orchestration

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// policyRecord is the last good policy under which an orchestration was driven.
// Readers need it, as they have only the store.
type policyRecord struct {
	record.Stamp
	Policy json.RawMessage `json:"policy"`

	needs record.Format
}

func newPolicyRecord(policy policyfeed.Policy) *policyRecord {
	return &policyRecord{Policy: policy.JSON, needs: record.Format(policy.Value.StoredFormat())}
}

// NeedsFormat is above the first if the policy has a window that the first cannot express.
func (r *policyRecord) NeedsFormat() record.Format { return r.needs }

// readPolicy returns the zero policy and version if none is stored.
func readPolicy(ctx context.Context, store storage.Store, id string) (policyfeed.Policy, storage.Version, error) {
	stored, err := store.Get(ctx, policyTable.Key(id))
	if errors.Is(err, storage.ErrNotFound) {
		return policyfeed.Policy{}, 0, nil
	}
	if err != nil {
		return policyfeed.Policy{}, 0, err
	}
	var r policyRecord
	if err := decode(stored, &r); err != nil {
		return policyfeed.Policy{}, 0, err
	}
	policy := policyfeed.Policy{Value: new(window.Policy), JSON: r.Policy}
	if err := json.Unmarshal(r.Policy, policy.Value); err != nil {
		return policyfeed.Policy{}, 0, record.Damaged(stored.Key, err)
	}
	return policy, stored.Version, nil
}
