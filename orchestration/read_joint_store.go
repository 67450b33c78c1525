package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/window"
)

// JointView reads all unfinished orchestrations, and adds the specs after them
// as if they were submitted now. It stores nothing. A spec whose ID the store has
// stands for that orchestration, at the spec's pace. Dry runs in the store are left out.
//
// Specs need [Config.Resolver], and so does an orchestration that no manager has
// taken up yet. If the manager has a policy, that holds for all the
// orchestrations. Otherwise each has the one under which it was last driven.
func (m *Manager) JointView(ctx context.Context, specs ...Spec) (*JointView, error) {
	specs, err := checkTogether(specs)
	if err != nil {
		return nil, err
	}
	reader, err := m.newJointReader(ctx)
	if err != nil {
		return nil, err
	}
	if err := reader.addUnfinished(ctx); err != nil {
		return nil, err
	}
	for _, spec := range specs {
		if err := reader.addSpec(ctx, spec); err != nil {
			return nil, naming(spec, specs, err)
		}
	}
	return reader.joint, nil
}

// A jointReader fills a joint view from the store.
type jointReader struct {
	manager *Manager
	joint   *JointView
	// previewer has the manager's resolver and policy, either of which may be nil.
	previewer previewer
	store     storeState
	// guards has the guards of the stored policies, by their JSON.
	guards map[string]*down.Census
	// serial is above that of every orchestration which has been added.
	serial int64
}

func (m *Manager) newJointReader(ctx context.Context) (j *jointReader, err error) {
	policy := m.config.Policy
	if m.config.PolicyFunc != nil {
		if policy, err = m.config.PolicyFunc(ctx); err != nil {
			return nil, fmt.Errorf("the policy cannot be read: %w", err)
		}
	}
	now := m.now()
	j = &jointReader{
		manager: m, joint: &JointView{at: now}, guards: map[string]*down.Census{},
		previewer: previewer{resolver: m.config.Resolver, policy: policy, calculator: window.NewCalculator(policy, nil), at: now},
	}
	if j.store, err = readStoreState(ctx, m.store); err != nil {
		return nil, err
	}
	if len(policy.Guards()) > 0 {
		j.previewer.guards, err = m.readGuards(ctx, policy, now)
	}
	return j, err
}

// readGuards surveys the fleet afresh if the manager has a resolver, and otherwise takes the survey in the store.
func (m *Manager) readGuards(ctx context.Context, policy *window.Policy, now time.Time) (*down.Census, error) {
	if m.config.Resolver == nil {
		return guard.Read(ctx, m.store, policy)
	}
	fleet, err := ask(ctx, m.config.Resolver, All())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", guard.FleetSubject, err)
	}
	return guard.ReadWith(ctx, m.store, policy, down.NewSurvey(policy, fleet, now))
}

func (j *jointReader) addUnfinished(ctx context.Context) error {
	var unfinished []*summary
	for s, err := range j.manager.unfinished(ctx) {
		if err != nil {
			return err
		}
		if !s.header.State.Ended() && !s.header.Spec.DryRun {
			unfinished = append(unfinished, s)
		}
	}
	slices.SortStableFunc(unfinished, func(a, b *summary) int {
		return cmp.Or(a.header.CreatedAt.Compare(b.header.CreatedAt), cmp.Compare(a.header.Serial, b.header.Serial))
	})
	for _, s := range unfinished {
		if err := j.addStored(ctx, s.id); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

func (j *jointReader) addStored(ctx context.Context, id string) error {
	r, err := j.manager.loadSnapshot(ctx, id)
	if err != nil {
		return err
	}
	switch {
	case r.awaitsOperations() && j.previewer.resolver == nil:
		return r.nothingToForecast()
	case r.awaitsOperations():
		r, err = j.preview(ctx, r.committed)
	case j.previewer.policy != nil:
		j.previewer.govern(r)
	case len(r.policy.Value.Guards()) > 0:
		r.guards, err = j.guardsOf(ctx, r)
	}
	if err != nil {
		return err
	}
	return j.add(ctx, r)
}

// guardsOf returns the guards of a rollout's stored policy. Rollouts under the same policy share them.
func (j *jointReader) guardsOf(ctx context.Context, r *rollout) (guards *down.Census, err error) {
	policy := string(r.policy.JSON)
	if j.guards[policy] == nil {
		j.guards[policy], err = j.manager.readGuards(ctx, r.policy.Value, j.joint.at)
	}
	return j.guards[policy], err
}

func (j *jointReader) add(ctx context.Context, r *rollout) error {
	if err := r.readClaims(ctx, j.manager.store, r.operations); err != nil {
		return err
	}
	j.serial = max(j.serial, r.committed.header.Serial+1)
	j.joint.views = append(j.joint.views, newView(r, j.joint.at))
	return nil
}

func (j *jointReader) addSpec(ctx context.Context, spec Spec) error {
	spec, err := normalize(spec)
	if err != nil {
		return err
	}
	if j.joint.index(spec.ID) < 0 {
		err = j.addStored(ctx, spec.ID) // It may have ended.
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return j.submit(ctx, spec)
	case err != nil:
		return err
	}
	r := j.joint.views[j.joint.index(spec.ID)].rollout
	if err := r.committed.header.checkUpdate(spec); err != nil {
		return err
	}
	r.committed.header.updateSpec(spec, j.joint.at)
	r.dropSchedules()
	return nil
}

// submit adds a spec as if it were submitted now.
func (j *jointReader) submit(ctx context.Context, spec Spec) error {
	if j.previewer.resolver == nil {
		return errorf(ErrInvalid, "a spec that has not been submitted can be forecast only with a resolver")
	}
	kind, err := readKind(ctx, j.manager.store, spec.Kind)
	if err != nil {
		return err
	}
	s := j.previewer.submitted(spec, max(j.serial, kind.Serial+1))
	s.store = j.store
	if s.header.SupersededUIDs, err = j.findSuperseded(ctx, spec); err != nil {
		return err
	}
	reverted, err := j.manager.findReverted(ctx, spec)
	if err != nil {
		return err
	}
	if reverted != nil {
		s.header.Reverted = reverted.header.asReverted()
		if err := j.cancelReverted(spec); err != nil {
			return err
		}
	}
	r, err := j.preview(ctx, s)
	if err != nil {
		return err
	}
	return j.add(ctx, r)
}

// findSuperseded is [Manager.findSuperseded] that also knows the specs which have been added.
func (j *jointReader) findSuperseded(ctx context.Context, spec Spec) (map[string]string, error) {
	stored := spec
	stored.Supersedes = slices.DeleteFunc(slices.Clone(spec.Supersedes), func(id string) bool { return j.joint.index(id) >= 0 })
	uids, err := j.manager.findSuperseded(ctx, stored)
	if err != nil {
		return nil, err
	}
	for _, id := range spec.Supersedes {
		if i := j.joint.index(id); i >= 0 {
			uids[id] = j.joint.views[i].rollout.committed.header.UID
		}
	}
	return uids, nil
}

func (j *jointReader) cancelReverted(revert Spec) error {
	i := j.joint.index(revert.Reverts)
	if i < 0 {
		return nil
	}
	return j.joint.views[i].rollout.committed.header.becomeReverted(revert.ID, j.joint.at)
}

// preview creates the operations of an orchestration that has none yet.
func (j *jointReader) preview(ctx context.Context, s *summary) (*rollout, error) {
	store, h := j.manager.store, &s.header
	if j.store.Guarded && j.previewer.policy == nil {
		return nil, errorf(ErrInvalid, "the store has had guards, so orchestration %q starts nothing without a policy; give the forecast one", s.id)
	}
	runtimes, err := j.previewer.resolve(ctx, h.Spec)
	if err != nil {
		return nil, err
	}
	if h.Spec.Reverts != "" {
		reverted, err := readReverted(ctx, store, h)
		if err != nil {
			return nil, err
		}
		narrowToReverted(runtimes, reverted)
		runtimes = slices.DeleteFunc(runtimes, func(l listed) bool { return !l.targeted })
	}
	r := j.previewer.create(s, runtimes)

	postponements := map[string]time.Time{}
	for _, id := range h.Spec.Supersedes {
		err := readPostponements(ctx, store, id, h, runtimeIDs(r.operations), postponements)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	inherit(r, postponements, j.joint.at)
	return r, nil
}
