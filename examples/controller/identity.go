package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/drydock/drydock/orchestration"
)

const (
	// idSeparator joins a resource's name and UID. No name can hold it.
	idSeparator = "_"
	// maxIDSize is drydock's limit on an ID.
	maxIDSize = 255
)

// id is the ID of u's orchestration. It has u's UID, so that a resource that is
// deleted and made again is never taken for the old one.
func (u *FleetUpgrade) id() string {
	withUID := u.Name + idSeparator + string(u.UID)
	switch {
	case u.Status.Orchestration != "":
		return u.Status.Orchestration
	case u.Status.State != "" || controllerutil.ContainsFinalizer(u, finalizer):
		return u.Name // The first release took it on, and recorded no ID.
	case len(withUID) > maxIDSize:
		return u.Name
	}
	return withUID
}

// nameOf returns the name of the resource that an orchestration was made for.
func nameOf(id string) string {
	name, _, _ := strings.Cut(id, idSeparator)
	return name
}

// takeOn records u's ID, and only then adds the finalizer: a finalizer without
// an ID is the mark of the first release.
func (r *reconciler) takeOn(ctx context.Context, u *FleetUpgrade) error {
	before := u.DeepCopy()
	u.Status.Orchestration = u.id()
	if err := r.saveStatus(ctx, before, u); err != nil {
		return err
	}
	if !controllerutil.AddFinalizer(u, finalizer) {
		return nil
	}
	return r.kube.Update(ctx, u)
}

// nameOthersByID turns the names of the resources that u's spec supersedes or reverts into IDs.
func (r *reconciler) nameOthersByID(ctx context.Context, u *FleetUpgrade, spec *orchestration.Spec) error {
	if len(spec.Supersedes) == 0 && spec.Reverts == "" {
		return nil
	}
	submitted, err := r.rollouts.Get(ctx, u.id())
	if err != nil && !errors.Is(err, orchestration.ErrNotFound) {
		return err
	}
	for i, name := range spec.Supersedes {
		if spec.Supersedes[i], err = r.idOf(ctx, name, submitted.Spec.Supersedes...); err != nil {
			return err
		}
	}
	if spec.Reverts == "" {
		return nil
	}
	spec.Reverts, err = r.idOf(ctx, spec.Reverts, submitted.Spec.Reverts)
	return err
}

// idOf returns the ID of a resource's orchestration. An ID that was submitted
// stays, as its resource may be gone or made anew by now.
func (r *reconciler) idOf(ctx context.Context, name string, submitted ...string) (string, error) {
	if i := slices.IndexFunc(submitted, func(id string) bool { return nameOf(id) == name }); i >= 0 {
		return submitted[i], nil
	}
	var other FleetUpgrade
	err := r.kube.Get(ctx, client.ObjectKey{Name: name}, &other)
	if apierrors.IsNotFound(err) {
		return name, nil // drydock refuses it, and names it.
	}
	return other.id(), err
}

// retireOrphans cancels the orchestrations that were made for this name, other
// than the present one, and deletes them once they have ended. They are left when
// somebody removes the finalizer, and would hold their namespaces' locks for good.
// It reports whether any is left.
func (r *reconciler) retireOrphans(ctx context.Context, name, presentID string) (left bool, err error) {
	all, err := r.rollouts.List(ctx, orchestration.Query{})
	if err != nil {
		return false, err
	}
	for _, o := range all.Items {
		if nameOf(o.ID) != name || o.ID == presentID {
			continue
		}
		err := r.rollouts.Cancel(ctx, o.ID, byController, orchestration.Because("its resource is gone"))
		if err == nil || errors.Is(err, orchestration.ErrState) {
			_, err = r.rollouts.Reconcile(ctx, o.ID)
		}
		if err == nil {
			err = r.rollouts.Delete(ctx, o.ID)
		}
		if errors.Is(err, orchestration.ErrState) {
			left = true
		} else if err != nil {
			return false, err
		}
	}
	return left, nil
}
