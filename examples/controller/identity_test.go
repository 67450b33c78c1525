package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAResourceMadeAnewGetsARolloutOfItsOwn(t *testing.T) {
	s := newScene(t, "anew")
	s.setPolicy(open)
	s.addShops("ab")
	s.submit(`"parallel": 1`)
	s.awaitCounts(counts{"in progress": 1, "pending": 1})
	s.kill()
	s.forceDeleteAll()
	s.submit(`"waves": [{"name": "all"}], "parallel": 2`) // The old rollout could not be changed into this.
	s.start()

	s.awaitUpdated("ab")
	s.ready("ab")
	s.await("Succeeded=True Succeeded")
	u := s.get(t)
	assert.Equal(t, "anew_"+string(u.UID), u.Status.Orchestration)
	s.eventually(func(t *assert.CollectT) { assert.Equal(t, []string{u.Status.Orchestration}, s.stored(t)) })
}

func TestSupersedesNamesAResourceAndOutlivesIt(t *testing.T) {
	s := newScene(t, "newer")
	s.setPolicy(open)
	s.addShops("a")
	longest := s.upgrade(`"start": "2999-01-01T00:00:00Z"`)
	longest.Name = strings.Repeat("o", 253) // The longest name leaves no room for a UID.
	s.submit(`"supersedes": ["older"]`)
	assert.Contains(t, s.await("Valid=False Invalid"), `there is no orchestration "older"`)

	old := s.upgrade(`"start": "2999-01-01T00:00:00Z"`)
	old.Name = "older"
	require.NoError(t, admin.Create(t.Context(), old))
	require.NoError(t, admin.Create(t.Context(), longest))
	s.eventually(func(t *assert.CollectT) { assert.Len(t, s.stored(t), 2) })
	s.edit(`{"rollout": {"supersedes": ["older", "` + longest.Name + `"]}}`)
	s.awaitUpdated("a")

	require.NoError(t, admin.Delete(t.Context(), old))
	s.eventually(func(t *assert.CollectT) {
		assert.Error(t, admin.Get(s.Context(), client.ObjectKeyFromObject(old), old))
	})
	s.edit(`{"rollout": {"parallel": 2}}`)
	s.await("Valid=True Valid")
}

func TestARevertNamesAResourceAndTouchesOnlyWhatThatDid(t *testing.T) {
	s := newScene(t, "undo")
	s.setPolicy(open)
	s.addShops("abc")
	bad := s.upgrade(`"parallel": 1`)
	bad.Name = "bad"
	bad.Spec.Image = "shop:bad"
	require.NoError(t, admin.Create(t.Context(), bad))
	s.eventually(func(t *assert.CollectT) {
		shop := s.shop('a')
		require.NoError(t, admin.Get(s.Context(), client.ObjectKeyFromObject(shop), shop))
		assert.Equal(t, "shop:bad", shop.Spec.Template.Spec.Containers[1].Image)
	})

	s.submit(`"reverts": "bad"`)
	s.awaitCounts(counts{"pending": 1})
	require.NoError(t, admin.Delete(t.Context(), bad))
	s.ready("a")
	s.awaitCounts(counts{"in progress": 1})
	s.awaitUpdated("a")
	s.ready("a")
	s.awaitCounts(counts{"succeeded": 1})
	s.eventually(func(t *assert.CollectT) { assert.Len(t, s.stored(t), 1, "the reverted one can go now") })
	s.await("Valid=True Valid")
}

func TestADeadlineForcesAndAStandingRolloutTakesNewNamespaces(t *testing.T) {
	s := newEmptyScene(t, "standing")
	s.start("-resolve", "500ms")
	s.setPolicy("default: 2020-01-01..2020-01-02")
	s.addShops("a")
	s.submit(`"verify": "always"`)
	assert.Contains(t, s.await("Valid=False Invalid"), "has no verifier")
	s.edit(`{"rollout": {"verify": null, "deadline": "2020-01-01T00:00:00Z"}}`)
	s.awaitUpdated("a")

	s.edit(`{"rollout": {"deadline": null, "standing": true}}`)
	s.await("Valid=True Valid")
	s.ready("a")
	s.await("Progressing=False Standing")
	s.setPolicy(open)
	s.addShops("b")
	s.awaitUpdated("ab")
}

func TestWhatTheFirstReleaseBeganGoesOn(t *testing.T) {
	s := newEmptyScene(t, "released")
	s.setPolicy(open)
	s.addShops("abc")
	s.startProgram(buildFirstRelease(t))
	s.submit(`"parallel": 1`)
	s.awaitCounts(counts{"in progress": 1, "pending": 2})
	s.kill()

	s.start() // It finds the file where the first release put it by default.
	s.ready("a")
	s.awaitUpdated("ab")
	s.kill()

	file := filepath.Join(s.dir, formerDefault)
	s.dir = t.TempDir()
	s.start("-store", file)
	s.ready("b")
	s.awaitUpdated("abc")
	s.ready("c")
	s.await("Succeeded=True Succeeded")
	assert.Equal(t, "released", s.get(t).Status.Orchestration)
	var secrets corev1.SecretList
	require.NoError(t, admin.List(t.Context(), &secrets, client.InNamespace(home)))
	assert.Empty(t, secrets.Items)
}

func buildFirstRelease(t *testing.T) (program string) {
	source := t.TempDir()
	archive, program := filepath.Join(source, "source.tar"), filepath.Join(source, "first-release")
	if out, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "-o", archive, "040fef7").CombinedOutput(); err != nil {
		t.Skipf("the first release is not in this copy's history: %v: %s", err, out)
	}
	for _, command := range [][]string{
		{"tar", "-xf", archive, "-C", source},
		{"go", "build", "-C", filepath.Join(source, "examples/controller"), "-buildvcs=false", "-o", program},
	} {
		out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return program
}
