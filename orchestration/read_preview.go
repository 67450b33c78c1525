package orchestration

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/window"
)

// Preview is the view that a spec would have if it were submitted at a given
// time, over a fleet and under a policy, which may be nil. It needs no store
// and no executor. Its use is [View.Forecast].
func Preview(spec Spec, fleet []Runtime, policy *window.Policy, at time.Time) (*View, error) {
	p, err := newPreviewer(fleet, policy, at)
	if err != nil {
		return nil, err
	}
	r, err := p.preview(context.Background(), spec, 1)
	if err != nil {
		return nil, err
	}
	return &View{rollout: r, at: p.at}, nil
}

// JointPreview is [Preview] for specs that are submitted one after another at
// the same time. A spec that has no ID is named after its place, from "rollout-1".
func JointPreview(specs []Spec, fleet []Runtime, policy *window.Policy, at time.Time) (*JointView, error) {
	p, err := newPreviewer(fleet, policy, at)
	if err != nil {
		return nil, err
	}
	if specs, err = checkTogether(specs); err != nil {
		return nil, err
	}
	joint := &JointView{at: p.at}
	for i, spec := range specs {
		r, err := p.preview(context.Background(), spec, int64(i+1))
		if err != nil {
			return nil, naming(spec, specs, err)
		}
		joint.views = append(joint.views, &View{rollout: r, at: p.at})
	}
	return joint, nil
}

// checkTogether returns the specs with an ID each, unless they could not be submitted in this order.
func checkTogether(specs []Spec) ([]Spec, error) {
	specs = slices.Clone(specs)
	places := map[string]int{}
	for i := range specs {
		if specs[i].ID == "" {
			specs[i].ID = fmt.Sprintf("rollout-%d", i+1)
		}
		if _, repeated := places[specs[i].ID]; repeated {
			return nil, errorf(ErrInvalid, "id: two rollouts have the ID %q", specs[i].ID)
		}
		places[specs[i].ID] = i
	}
	for i, spec := range specs {
		for n, id := range spec.Supersedes {
			if places[id] > i {
				return nil, errorf(ErrInvalid, "rollout %q: supersedes[%d]: %q has to come before it, as only what exists can be superseded", spec.ID, n, id)
			}
		}
	}
	return specs, nil
}

// naming says which spec an error is about, if there are several.
func naming(spec Spec, all []Spec, err error) error {
	if len(all) == 1 {
		return err
	}
	return fmt.Errorf("rollout %q: %w", spec.ID, err)
}

// A previewer gives specs the operations that an owner would create for them at one time.
type previewer struct {
	resolver   RuntimeResolver
	policy     *window.Policy
	calculator *window.Calculator
	guards     *down.Census // nil unless the policy has guards
	at         time.Time
}

func newPreviewer(fleet []Runtime, policy *window.Policy, at time.Time) (*previewer, error) {
	if at.IsZero() {
		return nil, errorf(ErrInvalid, "a preview needs the time from which to look")
	}
	p := &previewer{resolver: Fleet(fleet), policy: policy, calculator: window.NewCalculator(policy, nil), at: at.UTC()}
	if len(policy.Guards()) > 0 {
		p.guards = down.NewCensus(policy, down.NewSurvey(policy, fleet, p.at))
	}
	return p, nil
}

// preview is for a spec with no store behind it.
func (p *previewer) preview(ctx context.Context, spec Spec, serial int64) (*rollout, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if spec.Reverts != "" {
		return nil, errorf(ErrInvalid, "reverts: only the store knows which runtimes orchestration %q has touched", spec.Reverts)
	}
	runtimes, err := p.resolve(ctx, spec)
	if err != nil {
		return nil, kindError{ErrInvalid, err} // The fleet is an argument.
	}
	return p.create(p.submitted(spec, serial), runtimes), nil
}

// submitted is the summary of a spec that has just been submitted, and is no dry run.
func (p *previewer) submitted(spec Spec, serial int64) *summary {
	spec.DryRun = false
	return &summary{id: spec.ID, header: header{
		Spec: spec, UID: "preview", Serial: serial, State: Pending, CreatedAt: p.at, UpdatedAt: p.at, Driven: true, Parameters: spec.Parameters,
	}}
}

func (p *previewer) resolve(ctx context.Context, spec Spec) ([]listed, error) {
	runtimes, err := list(ctx, p.resolver, []source{{targets: spec.targets(), targeted: true}})
	if err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	return runtimes, nil
}

// create returns a rollout with a pending operation on each of the runtimes.
func (p *previewer) create(s *summary, runtimes []listed) *rollout {
	s.progress.Created = true
	s.progress.Tally.Pending = len(runtimes)
	r := newRollout(s)
	r.previewed = true
	p.govern(r)
	r.reserve(len(runtimes))
	operations := make([]operation, len(runtimes))
	for i, l := range runtimes {
		operations[i].operationRecord = firstAttempt(l, p.at)
		r.add(&operations[i])
	}
	r.previewWaves(p.at)
	return r
}

// govern puts a rollout under the previewer's policy.
func (p *previewer) govern(r *rollout) {
	r.sharePolicy(policyfeed.Policy{Value: p.policy}, p.calculator)
	r.guards = p.guards
}

// previewWaves puts operations that are not stored into their waves.
func (r *rollout) previewWaves(now time.Time) {
	for i, wave := range r.chooseWaves(now) {
		r.operations[i].Wave = wave
	}
}
