package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drydock/drydock/orchestration"
)

// report copies the orchestration into the status, and its news into events.
func (r *reconciler) report(ctx context.Context, u *FleetUpgrade, fault error) error {
	before := u.DeepCopy()
	if fault != nil {
		u.setCondition("Valid", false, "invalid", fault.Error())
	} else if u.DeletionTimestamp.IsZero() {
		u.setCondition("Valid", true, "valid", "The spec and the policy are in force")
	}

	switch o, err := r.rollouts.Get(ctx, u.id()); {
	case errors.Is(err, orchestration.ErrNotFound):
		u.setCondition("Progressing", false, "invalid", "See the condition Valid")
	case err != nil:
		return err
	default:
		u.describe(o)
		if u.Status.Failed, err = r.failures(ctx, o); err != nil {
			return err
		}
		if err := r.publishEvents(ctx, u); err != nil {
			return err
		}
	}
	return r.saveStatus(ctx, before, u)
}

// sameStatus compares times as instants, and takes an empty list or map for a missing one.
var sameStatus = conversion.EqualitiesOrDie(time.Time.Equal, func(a, b metav1.Time) bool { return a.Equal(&b) })

// saveStatus writes u's status, if it differs from before's, and reads the resource back into u.
func (r *reconciler) saveStatus(ctx context.Context, before, u *FleetUpgrade) error {
	if sameStatus.DeepEqual(before.Status, u.Status) {
		return nil
	}
	// An edit of the spec meanwhile does no harm, but a resource made anew must not get this status.
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": u.UID},
		{"op": "add", "path": "/status", "value": u.Status},
	})
	if err != nil {
		return err
	}
	return r.kube.Status().Patch(ctx, u, client.RawPatch(types.JSONPatchType, patch))
}

// failures lists the first failed namespaces. The counts say how many there are.
func (r *reconciler) failures(ctx context.Context, o orchestration.Orchestration) ([]Failure, error) {
	if o.Counts[orchestration.Failed] == 0 {
		return nil, nil
	}
	page, err := r.rollouts.Operations(ctx, o.ID, orchestration.Query{States: []orchestration.State{orchestration.Failed}, Limit: 20})
	var failures []Failure
	for _, op := range page.Items {
		failures = append(failures, Failure{Namespace: op.Runtime.ID, Message: clip(op.Message, 1024)})
	}
	return failures, err
}

func (u *FleetUpgrade) describe(o orchestration.Orchestration) {
	u.Status.State = o.State
	u.Status.Wave = o.Wave
	u.Status.Counts = o.Counts
	u.Status.Driver = o.Driver
	u.setCondition("Succeeded", o.State == orchestration.Succeeded, string(o.State), o.Description)
	switch {
	case o.Pause != nil:
		u.setCondition("Progressing", false, "paused by "+string(o.Pause.Cause), o.Pause.Message)
	case o.Waiting != nil:
		u.setCondition("Progressing", o.Counts[orchestration.InProgress] > 0, string(o.Waiting.Code), o.Waiting.Message)
	default:
		u.setCondition("Progressing", !o.State.Ended(), string(o.State), o.Description)
	}
}

func (u *FleetUpgrade) setCondition(kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&u.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, ObservedGeneration: u.Generation, Reason: camel(reason), Message: clip(message, 32768),
	})
}

// publishEvents passes on drydock's events, from where the status says it left off.
func (r *reconciler) publishEvents(ctx context.Context, u *FleetUpgrade) error {
	news, err := r.rollouts.Events(ctx, u.id(), u.Status.LastEvent, 0)
	for _, e := range news {
		severity := corev1.EventTypeNormal
		if e.Type == orchestration.WarningEvent || e.State == orchestration.Failed {
			severity = corev1.EventTypeWarning
		}
		note := e.Message
		if e.Runtime != "" {
			note = strings.TrimSuffix(e.Runtime+": "+note, ": ")
		}
		// The recorder merges events that differ only in their notes, so the action has the number.
		action := fmt.Sprint("Event", e.Number)
		r.events.Eventf(u, nil, severity, camel(string(e.Type)+" "+string(e.State)), action, "%s", clip(note, 1024))
		u.Status.LastEvent = e.Number
	}
	return err
}

// camel writes "in progress" or "no-window" as Kubernetes wants a reason.
func camel(words string) (reason string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(words, "-", " ")) {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// clip cuts text to the bytes that the API server accepts.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
