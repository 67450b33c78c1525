package orchestration

import (
	"context"
	"slices"
	"time"
)

// JointView is several orchestrations at one moment, to be forecast together.
// [JointPreview] and [Manager.JointView] make one. It is not safe for concurrent use.
type JointView struct {
	views []*View
	at    time.Time
}

// Views returns the orchestrations in the order of their submission.
func (j *JointView) Views() []*View { return slices.Clone(j.views) }

// Forecast returns a forecast for each of [JointView.Views]. The orchestrations
// share the runtimes' locks and the guards, and heed [Spec.Overtakes] and
// [Spec.Supersedes]. What whatIf says of a runtime holds in all of them.
//
// At each instant all ends are taken first. Then each orchestration, in order,
// starts all that it can. That order is an assumption: real owners race for a
// runtime or a guard's group, and either may win.
func (j *JointView) Forecast(ctx context.Context, whatIf WhatIf) ([]Forecast, error) {
	joint, err := newJointSimulation(j.rollouts(), whatIf, j.at)
	if err != nil {
		return nil, err
	}
	if err := joint.run(ctx, nil); err != nil {
		return nil, err
	}
	forecasts := make([]Forecast, len(joint.members))
	for i, member := range joint.members {
		forecasts[i] = member.forecast(j.at)
	}
	return forecasts, nil
}

func (j *JointView) rollouts() []*rollout {
	rollouts := make([]*rollout, len(j.views))
	for i, v := range j.views {
		rollouts[i] = v.rollout
	}
	return rollouts
}

// index is the place of an orchestration among the views, or -1.
func (j *JointView) index(id string) int {
	return slices.IndexFunc(j.views, func(v *View) bool { return v.rollout.id() == id })
}
