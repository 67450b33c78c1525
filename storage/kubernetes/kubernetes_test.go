package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
	"github.com/drydock/drydock/storage/storagetest"
)

func TestTheContract(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store { return newSite(t).open() })
}

func TestBadOptionsAreRefusedBeforeAnyRequest(t *testing.T) {
	for want, options := range map[string]kubernetes.Options{
		"a namespace is required":       {},
		`the namespace "../a"`:          {Namespace: "../a"},
		`the name "a,b!=c"`:             {Namespace: "a", Name: "a,b!=c"},
		`the name "a.1"`:                {Namespace: "a", Name: "a.1"},
		"the size limit -1 is negative": {Namespace: "a", SizeLimit: -1},
		"a rest.Config is required":     {Namespace: "a"},
	} {
		var noConfig *rest.Config
		_, err := kubernetes.Open(t.Context(), noConfig, options)
		assert.ErrorContains(t, err, want)
	}
}

func TestOpenSaysWhatIsInItsWay(t *testing.T) {
	s := newSite(t)
	_, err := kubernetes.Open(t.Context(), s.cluster.config("stranger"), s.options)
	assert.True(t, apierrors.IsForbidden(err), err)

	_, err = kubernetes.Open(t.Context(), s.cluster.config("admin"), kubernetes.Options{Namespace: "missing"})
	assert.ErrorContains(t, err, `kubernetes store missing/drydock: namespaces "missing" not found`)

	s.options.MustExist = true
	_, err = s.tryOpen()
	assert.ErrorIs(t, err, kubernetes.ErrNoStore)
	assert.Empty(t, s.secrets())

	_, err = s.admin.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: s.options.Name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = s.tryOpen()
	assert.ErrorContains(t, err, `has the type "Opaque" and is no store`)
}

func TestReplicasThatStartTogetherShareOneStore(t *testing.T) {
	s := newSite(t)
	var replicas sync.WaitGroup
	for i := range 6 {
		replicas.Go(func() {
			if store, err := s.tryOpen(); assert.NoError(t, err) {
				assert.NoError(t, store.Commit(t.Context(), put(fmt.Sprint(i), 0, noise(large))))
			}
		})
	}
	replicas.Wait()
	assert.Len(t, s.list(s.open()), 6)
}

func TestStoresInOneNamespaceLeaveEachOtherAlone(t *testing.T) {
	quiet, busy := newSite(t), newSite(t)
	quiet.set(quiet.open(), "a", noise(large))
	for range 5 {
		busy.set(busy.open(), "b", noise(large))
	}
	assert.Len(t, quiet.list(quiet.open()), 1)
}

func TestOthersLabelsOnTheHeadSurviveACommit(t *testing.T) {
	s := newSite(t)
	store := s.open()
	head := s.secrets()[0]
	head.Labels["backup"] = "nightly"
	_, err := s.admin.Update(t.Context(), &head, metav1.UpdateOptions{})
	require.NoError(t, err)
	s.set(store, "a", nil)
	assert.Equal(t, "nightly", s.secrets()[0].Labels["backup"])
}

// The file has the Secrets that a release stored, and is never rewritten.
func TestFormat1Opens(t *testing.T) {
	s := newSite(t)
	s.options.Name = "format-1"
	data, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	var secrets []corev1.Secret
	require.NoError(t, json.Unmarshal(data, &secrets))
	s.restore(secrets)

	want := []storage.Record{
		{Key: "kept\x1fé", Version: 1, Tag: "pending", Value: make([]byte, 3*large)},
		{Key: "recent", Version: 6, Tag: "failed"},
		{Key: "replaced", Version: 5, Value: make([]byte, large)},
	}
	store := s.open()
	assert.Equal(t, want, s.list(store))
	require.NoError(t, store.Commit(t.Context(), storage.Write{Action: storage.Delete, Key: want[0].Key, Expect: 1}))
	assert.Equal(t, want[1:], s.list(s.open()))
}
