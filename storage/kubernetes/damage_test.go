package kubernetes_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
)

// restore replaces the store's Secrets with those of a backup.
func (s *site) restore(backup []corev1.Secret) {
	s.Helper()
	s.deleteAll()
	for _, secret := range backup {
		secret.ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Labels: secret.Labels}
		_, err := s.admin.Create(s.Context(), &secret, metav1.CreateOptions{})
		require.NoError(s, err)
	}
}

func TestADamagedStoreIsAnErrorAndIsLeftAsItIs(t *testing.T) {
	for want, damage := range map[string]func(head, first, second corev1.Secret) []corev1.Secret{
		".1 is missing; restore all of the store's Secrets": func(head, first, _ corev1.Secret) []corev1.Secret {
			return []corev1.Secret{head, first}
		},
		"its head, the Secret of the same name, is missing": func(_, first, second corev1.Secret) []corev1.Secret {
			return []corev1.Secret{first, second}
		},
		".0 cannot be read": func(head, first, second corev1.Secret) []corev1.Secret {
			second.Data["chunk"][100]++
			return []corev1.Secret{head, first, second}
		},
		"cannot be read: unexpected end of JSON": func(head, first, second corev1.Secret) []corev1.Secret {
			head.Data = nil
			return []corev1.Secret{head, first, second}
		},
		"cannot be read: EOF": func(head, first, second corev1.Secret) []corev1.Secret {
			delete(head.Data, "recent")
			return []corev1.Secret{head, first, second}
		},
	} {
		s := newSite(t)
		s.set(s.open(), "a", noise(1<<20))
		secrets := s.secrets()
		require.Len(t, secrets, 3)
		s.restore(damage(secrets[0], secrets[1], secrets[2]))
		before := s.secrets()

		_, err := s.tryOpen()
		assert.ErrorIs(t, err, kubernetes.ErrDamaged)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, before, s.secrets())
	}
}

func TestARestoreThatSparedANewHeadIsNotAnEmptyStore(t *testing.T) {
	s := newSite(t)
	s.set(s.open(), "a", noise(large))
	oldChunk := s.secrets()[1]
	s.deleteAll()
	s.open()
	s.restore(append(s.secrets(), oldChunk))
	_, err := s.tryOpen()
	assert.ErrorIs(t, err, kubernetes.ErrDamaged)
	assert.ErrorContains(t, err, "is from an earlier store of this name")
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	s := newSite(t)
	s.open()
	backup := s.secrets()
	backup[0].Data["manifest"] = bytes.Replace(backup[0].Data["manifest"], []byte(`"format":1`), []byte(`"format":2`), 1)
	s.restore(backup)
	_, err := s.tryOpen()
	assert.ErrorContains(t, err, "upgrade drydock")
	assert.NotErrorIs(t, err, kubernetes.ErrDamaged)
}

func TestABackupRestoresButNotUnderARunningProcess(t *testing.T) {
	s := newSite(t)
	running := s.open()
	s.set(running, "a", noise(large))
	backup, want := s.secrets(), s.list(running)
	s.set(running, "b", nil)

	refusesAll := func(cause string) {
		t.Helper()
		_, listErr := running.List(t.Context(), storage.Query{})
		for _, err := range []error{listErr, running.Commit(t.Context(), put("c", 0, nil))} {
			assert.ErrorIs(t, err, kubernetes.ErrDamaged)
			assert.ErrorContains(t, err, cause)
		}
	}
	s.deleteAll()
	refusesAll("is missing")
	s.restore(backup)
	refusesAll("restart the process")
	assert.Equal(t, want, s.list(s.open()))
}
