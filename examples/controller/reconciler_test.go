package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestRolloutOutlivesARestartAndHonoursANewFreeze(t *testing.T) {
	s := newScene(t, "restart")
	s.setPolicy(open)
	s.addShops("abcde")
	require.NoError(t, admin.Create(t.Context(), s.namespace('f'))) // It has no shop.
	s.submit(`"parallel": 2`)
	s.awaitUpdated("ab")
	s.ready("a")
	s.awaitUpdated("abc")

	s.kill()
	s.ready("b")
	s.start()
	s.awaitUpdated("abcd")
	s.awaitCounts(counts{"succeeded": 2, "in progress": 2, "pending": 2})

	now := time.Now().UTC()
	s.setPolicy(fmt.Sprintf("%s\ndeny: %s..%s", open, now.AddDate(0, 0, -1).Format(time.DateOnly), now.AddDate(0, 0, 2).Format(time.DateOnly)))
	s.await("Progressing=True Freeze")
	s.ready("cd")
	s.await("Progressing=False Freeze")
	s.awaitCounts(counts{"succeeded": 4, "pending": 2})
	s.awaitUpdated("abcd")

	s.setPolicy(open)
	s.awaitUpdated("abcde")
	s.ready("e")
	s.await("Succeeded=True Succeeded")
	s.awaitCounts(counts{"succeeded": 5, "skipped": 1})
	for _, letter := range "abcde" {
		d := s.shop(letter)
		require.NoError(t, admin.Get(t.Context(), client.ObjectKeyFromObject(d), d))
		assert.EqualValues(t, 2, d.Generation, "%s was changed once", d.Namespace)
		assert.Equal(t, "example.com/proxy:1", d.Spec.Template.Spec.Containers[0].Image)
	}
}

func TestPacePauseAndApprovalFollowTheSpec(t *testing.T) {
	s := newScene(t, "edits")
	s.setPolicy(open)
	s.addShops("abcde")
	u := s.upgrade(`"waves": [{"name": "canary", "size": 1}, {"name": "everyone", "approval": true}]`)
	u.Spec.Paused = true
	require.NoError(t, admin.Create(t.Context(), u))
	s.await("Progressing=False PausedByUser")
	s.awaitUpdated("")

	s.edit(`{"paused": false}`)
	s.awaitUpdated("a")
	s.ready("a")
	s.await("Progressing=False Approval")
	s.awaitUpdated("a")

	s.edit(`{"approved": ["everyone"]}`)
	s.await("Progressing=True Parallel")
	s.awaitUpdated("ab")

	s.edit(`{"rollout": {"parallel": 3}}`)
	s.awaitUpdated("abcd")

	s.edit(`{"paused": true}`)
	s.await("Progressing=False PausedByUser")
	s.ready("bcd")
	s.awaitCounts(counts{"succeeded": 4, "pending": 1})
	s.awaitUpdated("abcd")

	s.edit(`{"paused": false}`)
	s.awaitUpdated("abcde")
	s.ready("e")
	s.await("Succeeded=True Succeeded")
	s.awaitEvents(`Normal Control: approved wave "everyone"`, "Normal Control: updated parallel",
		"Normal OperationSucceeded: edits-b", "Normal OperationSucceeded: edits-c", "Normal OperationSucceeded: edits-d")
}

var stuck = appsv1.DeploymentCondition{
	Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded", Message: strings.Repeat("é", 1000),
}

func TestFailedNamespacesAreListedAndRetriedOnceForEachRise(t *testing.T) {
	s := newScene(t, "retry")
	s.setPolicy(open)
	s.addShops("ab")
	s.submit(`"parallel": 2`)
	s.awaitUpdated("ab")
	s.ready("a", stuck)
	s.ready("b")
	s.await("Succeeded=False Failed")
	failed := s.get(t).Status.Failed
	require.Len(t, failed, 1)
	assert.Equal(t, "retry-a", failed[0].Namespace)
	assert.Contains(t, failed[0].Message, "deployment shop is stuck")

	s.edit(`{"retry": 1}`)
	assert.Contains(t, s.await("Succeeded=False Failed"), "retried 1 operation")
	s.ready("a")
	s.edit(`{"paused": true}`) // Another pass, which must not retry.
	s.await("Succeeded=False Failed")

	s.edit(`{"paused": false, "retry": 2, "rollout": {"timeout": "1h"}}`)
	s.await("Valid=True Valid")
	s.await("Succeeded=True Succeeded")
	assert.Empty(t, s.get(t).Status.Failed)
}

func TestAGuardOfTheConfigMapHoldsAcrossResources(t *testing.T) {
	s := newScene(t, "guard")
	s.setPolicy(open + "\nguards: [{name: one, match: {scene: guard}, maxDown: 1}]")
	s.addShops("ab")
	first := s.upgrade(`"parallel": 1`)
	first.Name = "first"
	first.Spec.Rollout.Raw = []byte(`{"targets": {"include": [{"labels": {"kubernetes.io/metadata.name": "guard-a"}}]}}`)
	require.NoError(t, admin.Create(t.Context(), first))
	s.awaitUpdated("a")

	second := s.upgrade(`"parallel": 1`)
	second.Spec.Rollout.Raw = []byte(`{"targets": {"include": [{"labels": {"kubernetes.io/metadata.name": "guard-b"}}]}}`)
	require.NoError(t, admin.Create(t.Context(), second))
	assert.Contains(t, s.await("Progressing=False Guard"), "guard-a")

	s.ready("a", stuck)
	s.eventually(func(t *assert.CollectT) {
		require.NoError(t, admin.Get(s.Context(), client.ObjectKeyFromObject(first), first))
		assert.Len(t, first.Status.Failed, 1)
	})
	s.edit(`{"repaired": ["another"]}`)
	s.await("Progressing=False Guard")
	s.awaitUpdated("a")

	s.edit(`{"repaired": ["another", "guard-a"]}`)
	s.awaitUpdated("ab")
}

func TestFailureBudgetHoldsUntilItIsRaised(t *testing.T) {
	s := newScene(t, "budget")
	s.setPolicy(open)
	s.addShops("ab")
	s.submit(`"maxFailures": 0`)
	s.awaitUpdated("a")
	s.ready("a", stuck)
	s.await("Progressing=False PausedByBudget")
	s.awaitEvents("Warning OperationFailed: budget-a: ")

	s.edit(`{"rollout": {"parallel": 2}}`) // Another pass, which calls Resume.
	s.await("Progressing=False PausedByBudget")
	s.awaitUpdated("a")

	s.edit(`{"rollout": {"maxFailures": 1}}`)
	s.awaitUpdated("ab")
	s.ready("b")
	s.await("Succeeded=False Failed")
}

func TestPausedDeploymentIsPutOffAndAWrongOneFails(t *testing.T) {
	s := newScene(t, "odd")
	s.setPolicy(open)
	s.addShops("ab")
	require.NoError(t, admin.Patch(t.Context(), s.shop('a'), mergePatch(`{"spec": {"paused": true}}`)))
	require.NoError(t, admin.Patch(t.Context(), s.shop('b'), mergePatch(
		`{"spec": {"template": {"spec": {"containers": [{"name": "x", "image": "x"}, {"name": "y", "image": "y"}]}}}}`)))
	s.submit(`"parallel": 1`)
	s.awaitCounts(counts{"pending": 1, "failed": 1})
	assert.Contains(t, s.await("Progressing=False Deferred"), "the Deployment is paused")
	s.awaitUpdated("")
}

func TestInvalidInputShowsInAConditionAndStartsNothing(t *testing.T) {
	s := newScene(t, "invalid")
	s.addShops("ab")
	invalid := func(want string) {
		t.Helper()
		s.eventually(func(t *assert.CollectT) { assert.Contains(t, s.await("Valid=False Invalid"), want) })
	}

	s.submit(`"parallell": 2`)
	invalid(`did you mean "parallel"`)
	s.edit(`{"rollout": {"parallell": null, "parallel": 0}}`)
	invalid("spec.rollout: parallel")
	s.edit(`{"rollout": {"parallel": 1, "id": "other"}}`)
	invalid("the controller sets id")
	s.edit(`{"rollout": {"id": null}}`)
	invalid(`configmaps "maintenance" not found`)
	s.setPolicy("")
	invalid("drydock/maintenance/maintenancePolicy")
	s.setPolicy("default: Saturdey")
	invalid(`maintenancePolicy:1: default: unknown day "Saturdey"`)
	s.awaitUpdated("")

	s.setPolicy(open)
	s.await("Valid=True Valid")
	s.awaitUpdated("a")

	// Midway, a freeze with a typo stops further starts. What has begun is seen to its end.
	s.setPolicy(open + "\ndeny: Decmber 25")
	invalid("Decmber")
	s.ready("a")
	s.awaitCounts(counts{"succeeded": 1, "pending": 1})

	s.edit(`{"image": "example.com/shop:3"}`)
	invalid("cannot change parameters")
	s.setPolicy(open)
	s.edit(`{"image": "` + newImage + `", "approved": ["everyone"]}`)
	invalid(`spec.approved: orchestration "invalid_` + string(s.get(t).UID) + `" has no wave "everyone"`)
	s.awaitUpdated("a")

	s.edit(`{"approved": null}`)
	s.awaitUpdated("ab")

	err := admin.Patch(t.Context(), s.get(t), mergePatch(`{"spec": {"image": ""}}`))
	assert.True(t, apierrors.IsInvalid(err), "the API server refuses an empty image: %v", err)
}

func TestDeletionCancelsWaitsAndForgets(t *testing.T) {
	s := newScene(t, "delete")
	s.setPolicy(open)
	s.addShops("abc")
	deleteAndAwait := func(meanwhile func()) {
		t.Helper()
		u := s.get(t)
		require.Equal(t, []string{finalizer}, u.Finalizers)
		require.NoError(t, admin.Delete(t.Context(), u))
		meanwhile()
		s.eventually(func(t *assert.CollectT) {
			assert.True(t, apierrors.IsNotFound(admin.Get(s.Context(), client.ObjectKeyFromObject(u), u)))
		})
	}

	s.submit(`"parallel": 0`)
	s.await("Valid=False Invalid")
	deleteAndAwait(func() {})

	s.submit(`"parallel": 1`)
	s.awaitUpdated("a")
	deleteAndAwait(func() {
		s.await("Progressing=True Canceling")
		s.awaitCounts(counts{"in progress": 1, "canceled": 2})
		s.ready("a")
	})
	s.awaitUpdated("a")

	assert.Empty(t, s.stored(t))

	// The name is free again, and a finished rollout can be deleted too.
	s.submit(`"parallel": 3`)
	s.awaitUpdated("abc")
	s.ready("bc")
	s.await("Succeeded=True Succeeded")
	deleteAndAwait(func() {})
}

func TestLostStoreDoesNotRepeatARollout(t *testing.T) {
	s := newScene(t, "lost")
	s.setPolicy(open)
	s.addShops("ab")
	s.submit(`"parallel": 1`)
	s.awaitCounts(counts{"in progress": 1, "pending": 1})
	s.kill()
	s.ready("a")
	s.deleteStore()

	s.start()
	assert.Contains(t, s.await("Valid=False Invalid"), "the store has lost this rollout")
	s.awaitUpdated("a")
}

func TestSampleIsValid(t *testing.T) {
	s := newScene(t, "shop-2")
	s.addShops("a")
	require.NoError(t, admin.Patch(t.Context(), s.namespace('a'), mergePatch(`{"metadata": {"labels": {"app": "shop", "plan": "trial"}}}`)))
	require.NoError(t, create("deploy/sample.yaml"))
	s.await("Valid=True Valid")
	s.awaitUpdated("a")
	s.ready("a")
	s.await("Progressing=False Soak")
}

// awaitEvents waits for events that begin like "Normal Control: paused".
func (s *scene) awaitEvents(want ...string) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		var list eventsv1.EventList
		require.NoError(t, admin.List(s.Context(), &list, client.MatchingFields{"regarding.name": s.name}))
		var all string
		for _, e := range list.Items {
			all += fmt.Sprintf("\n%s %s: %s", e.Type, e.Reason, e.Note)
		}
		for _, line := range want {
			assert.Equal(t, 1, strings.Count(all, "\n"+line), "%q in %s", line, all)
		}
	})
}
