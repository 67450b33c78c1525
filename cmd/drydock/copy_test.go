//go:build unix

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/pgtest"
)

func TestARolloutGoesOnInACopyOfItsStore(t *testing.T) {
	for name, destination := range map[string]func(*testing.T, *site) string{
		"SQLite":     func(_ *testing.T, s *site) string { return s.path("copy.db") },
		"PostgreSQL": func(t *testing.T, _ *site) string { return pgtest.URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, everything+"waves: [{name: canary, size: 1}, {name: others, approval: true}]\n", "id\na\nb\n")
			const script = "echo $DRYDOCK_RUNTIME >>ran"
			s.exits(3, s.run(script))
			from, to := s.store, destination(t, s)

			assert.Contains(t, s.exits(0, drydock(t, "copy", from, to)).stdout, "Never drive the source again")
			assert.Contains(t, s.exits(2, drydock(t, "copy", from, to)).stderr, "the destination is not empty")
			s.store = to
			s.must("approve", "r", "others")
			s.exits(0, s.run(script))
			assert.Equal(t, []string{"a", "b"}, s.words("ran"))
		})
	}
}

func TestCopyCreatesNothingForAMistypedSource(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	assert.Contains(t, s.exits(2, drydock(t, "copy", s.store, s.path("copy.db"))).stderr, "the source: ")
	assert.NoFileExists(t, s.store)
	assert.NoFileExists(t, s.path("copy.db"))
}

func TestCopySaysHowToReachAKubernetesStore(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	got := drydock(t, "copy", "kubernetes://drydock", "copy.db")
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "go install -C storage/kubernetes ./cmd/drydock-kubernetes")
	assert.Contains(t, drydock(t, "status", "--store", "kubernetes://drydock").stderr, "only drydock copy")
}
