package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/kubernetes"
)

const (
	finalizer = "drydock.example.com/cancel"
	// longestWait caps the backoff after errors. controller-runtime's own cap,
	// 1000 seconds, could waste much of a window.
	longestWait = 30 * time.Second
)

var byController = orchestration.By("the controller")

type reconciler struct {
	kube     cluster
	rollouts *orchestration.Manager
	events   events.EventRecorder
}

func (r *reconciler) register(mgr ctrl.Manager) error {
	// An edit of the spec and a deletion raise the generation; our own status does not.
	return ctrl.NewControllerManagedBy(mgr).
		For(&FleetUpgrade{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(everyUpgrade(mgr.GetCache()))).
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, longestWait),
		}).
		Complete(r)
}

func everyUpgrade(cache client.Reader) handler.MapFunc {
	return func(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
		var list FleetUpgradeList
		if err := cache.List(ctx, &list); err != nil {
			ctrl.Log.Error(err, "The changed policy is left to each rollout's next pass")
		}
		for _, u := range list.Items {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Name: u.Name}})
		}
		return requests
	}
}

// Reconcile looks after the resource of a name, and what earlier ones left behind.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var result ctrl.Result
	var presentID string
	u := new(FleetUpgrade)
	err := r.kube.Get(ctx, req.NamespacedName, u)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if exists := err == nil; exists {
		if result, err = r.drive(ctx, u); err != nil {
			return ctrl.Result{}, err
		}
		presentID = u.id()
	}
	orphansLeft, err := r.retireOrphans(ctx, req.Name, presentID)
	if err != nil {
		return ctrl.Result{}, err
	}
	if orphansLeft && (result.IsZero() || result.RequeueAfter > *poll) {
		result.RequeueAfter = *poll
	}
	return result, nil
}

// drive tells drydock what the resource wants, drives one pass, and reports.
func (r *reconciler) drive(ctx context.Context, u *FleetUpgrade) (ctrl.Result, error) {
	deleting := !u.DeletionTimestamp.IsZero()
	var fault error // what a person has to mend
	if !deleting {
		if err := r.takeOn(ctx, u); err != nil {
			return ctrl.Result{}, err
		}
		if fault = r.apply(ctx, u); fault != nil && !needsPerson(fault) {
			return ctrl.Result{}, fault
		}
	}
	if err := r.steer(ctx, u, fault); err != nil {
		return ctrl.Result{}, err
	}

	pass, err := r.rollouts.Reconcile(ctx, u.id())
	if errors.Is(err, orchestration.ErrNotFound) { // It was refused, or is deleted already.
		pass = orchestration.Pass{Done: deleting, After: longestWait}
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if deleting && pass.Done {
		return r.release(ctx, u)
	}
	if err := r.report(ctx, u, fault); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: pass.After}, nil
}

// apply hands the spec to drydock and checks the policy. Each call is safe to repeat.
func (r *reconciler) apply(ctx context.Context, u *FleetUpgrade) error {
	// A retry comes first, since the pace of a rollout that has ended cannot be edited.
	if err := r.retry(ctx, u); err != nil {
		return fmt.Errorf("spec.retry: %w", err)
	}
	if err := r.markRepaired(ctx, u); err != nil {
		return fmt.Errorf("spec.repaired: %w", err)
	}
	spec, err := u.rollout()
	if err == nil {
		err = r.nameOthersByID(ctx, u, &spec)
	}
	if err == nil {
		err = r.rollouts.Update(ctx, spec)
	}
	if errors.Is(err, orchestration.ErrNotFound) {
		if u.Status.State != "" {
			// To begin again could put an old image over a newer one.
			return fmt.Errorf("the store has lost this rollout; restore the store, or delete the resource: %w", err)
		}
		_, err = r.rollouts.Submit(ctx, spec)
	}
	if err != nil {
		return fmt.Errorf("spec.rollout: %w", err)
	}
	for _, wave := range u.Spec.Approved {
		if err := r.rollouts.Approve(ctx, u.id(), wave); err != nil {
			return fmt.Errorf("spec.approved: %w", err)
		}
	}
	_, err = r.kube.policy(ctx)
	return err
}

// needsPerson tells bad input from an outage, which passes by itself.
func needsPerson(err error) bool {
	return errors.Is(err, orchestration.ErrInvalid) || errors.Is(err, orchestration.ErrConflict) ||
		errors.Is(err, orchestration.ErrNotFound) || errors.Is(err, orchestration.ErrState) ||
		errors.Is(err, kubernetes.ErrFull) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// steer decides whether anything more may start. A fault pauses the rollout,
// as the edit that could not be read may have been meant to slow or freeze it.
func (r *reconciler) steer(ctx context.Context, u *FleetUpgrade, fault error) (err error) {
	switch {
	case !u.DeletionTimestamp.IsZero():
		err = r.rollouts.Cancel(ctx, u.id(), byController, orchestration.Because("the resource is being deleted"))
	case u.Spec.Paused:
		err = r.rollouts.Pause(ctx, u.id(), byController, orchestration.Because("spec.paused is set"))
	case fault != nil:
		err = r.rollouts.Pause(ctx, u.id(), byController, orchestration.Because("the spec or the policy is invalid"))
	default:
		err = r.rollouts.Resume(ctx, u.id(), byController)
	}
	if errors.Is(err, orchestration.ErrState) || errors.Is(err, orchestration.ErrNotFound) {
		return nil // It has ended, is over its failure budget, or was never submitted.
	}
	return err
}

// release forgets a rollout that has ended, and lets its resource go.
func (r *reconciler) release(ctx context.Context, u *FleetUpgrade) (ctrl.Result, error) {
	switch err := r.rollouts.Delete(ctx, u.id()); {
	case errors.Is(err, orchestration.ErrState): // A revert has yet to end, and reads what this one did.
		return ctrl.Result{RequeueAfter: *poll}, nil
	case err != nil && !errors.Is(err, orchestration.ErrNotFound):
		return ctrl.Result{}, err
	}
	if !controllerutil.RemoveFinalizer(u, finalizer) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.kube.Update(ctx, u))
}
