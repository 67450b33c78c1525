package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drydock/drydock/executor/component"
	"github.com/drydock/drydock/orchestration"
)

// workload is one namespace's Deployment, and what it should run.
type workload struct {
	appsv1.Deployment
	container, image string
}

// newExecutor updates one namespace's workload. No step blocks, so neither does a pass.
func newExecutor(kube cluster) (orchestration.Executor, error) {
	dispatcher, err := component.New(component.Config[orchestration.Operation, *workload]{
		Get: kube.workload,
		Components: []component.Component[*workload]{
			{Name: "image", Install: kube.setImage},
			{Name: "pods", Install: awaitPods},
		},
	})
	if err != nil {
		return nil, err
	}
	return component.Executor(dispatcher), nil
}

func (c cluster) workload(ctx context.Context, op orchestration.Operation) (*workload, bool, error) {
	w := &workload{container: op.Parameters["container"], image: op.Parameters["image"]}
	err := c.Get(ctx, client.ObjectKey{Namespace: op.Runtime.ID, Name: op.Parameters["deployment"]}, &w.Deployment)
	return w, err == nil, client.IgnoreNotFound(err)
}

func (c cluster) setImage(ctx context.Context, w *workload) (component.Result, error) {
	containers := w.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == w.container })
	switch {
	case i < 0:
		return component.Result{}, fmt.Errorf("deployment %s has no container %q", w.Name, w.container)
	case containers[i].Image == w.image:
		return component.Result{}, nil
	case w.Spec.Paused:
		// The pods would roll whenever its owner resumes it, window or not.
		return component.Defer(time.Minute, "the Deployment is paused"), nil
	}
	patch := client.StrategicMergeFrom(w.DeepCopy(), client.MergeFromWithOptimisticLock{})
	containers[i].Image = w.image
	err := c.Patch(ctx, &w.Deployment, patch)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return component.Result{}, err
	}
	return component.Result{}, orchestration.Temporary(err)
}

// awaitPods is done when every pod is new and available.
func awaitPods(_ context.Context, w *workload) (component.Result, error) {
	status, want := w.Status, *w.Spec.Replicas
	if status.ObservedGeneration < w.Generation {
		return component.Wait(0, "Kubernetes has yet to see the change"), nil
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" {
			return component.Result{}, fmt.Errorf("deployment %s is stuck: %s", w.Name, c.Message)
		}
	}
	if status.UpdatedReplicas < want || status.Replicas > status.UpdatedReplicas || status.AvailableReplicas < want {
		return component.Wait(0, fmt.Sprintf("%d of %d are updated", status.UpdatedReplicas, want)), nil
	}
	return component.Result{}, nil
}
