package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drydock/drydock/orchestration"
)

// retry gives the failed namespaces another attempt, once for each rise of
// spec.retry. That is noted before the next pass, so after a crash in between
// there is no new failure for a second call to retry.
func (r *reconciler) retry(ctx context.Context, u *FleetUpgrade) error {
	if u.Spec.Retry <= u.Status.Retried {
		return nil
	}
	result, err := r.rollouts.Retry(ctx, u.id(), orchestration.RetryRequest{}, byController, orchestration.Because("spec.retry was raised"))
	if err != nil && !errors.Is(err, orchestration.ErrNotFound) {
		return err
	}
	if len(result.Refused) > 0 {
		r.events.Eventf(u, nil, corev1.EventTypeWarning, "RetryRefused", fmt.Sprint("Retry", u.Spec.Retry),
			"Not retried, since a later rollout has reached them: %d of the failed namespaces", len(result.Refused))
	}
	before := u.DeepCopy()
	u.Status.Retried = u.Spec.Retry
	return r.saveStatus(ctx, before, u.DeepCopy()) // The pass goes on with the spec that it has applied.
}

// markRepaired tells the guards of each namespace that is new in spec.repaired.
// It does so once, so that a later failure there counts again.
func (r *reconciler) markRepaired(ctx context.Context, u *FleetUpgrade) error {
	added := slices.DeleteFunc(slices.Clone(u.Spec.Repaired), func(name string) bool {
		return slices.Contains(u.Status.Repaired, name)
	})
	if len(added) > 0 {
		if err := r.rollouts.MarkRepaired(ctx, added); err != nil {
			return err
		}
	}
	before := u.DeepCopy()
	u.Status.Repaired = u.Spec.Repaired
	return r.saveStatus(ctx, before, u.DeepCopy())
}
