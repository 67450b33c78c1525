package deployment_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/storage"
)

func indexFollows(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	s.must(s.Create(s.ctx, "api", shop("1", "old")))
	s.must(s.Put(s.ctx, "api", shop("2", "auth")))

	types, err := s.Types(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"Service", "Volume", "database.yaml"}, types)
	assert.Equal(t, []deployment.Instance{
		{Type: "Service", Name: "auth", Deployment: "api", Manifest: 2, Path: "$.resources[1]"},
		{Type: "Service", Name: "cart", Deployment: "web", Manifest: 1, Path: "$.resources[1]"},
		{Type: "Service", Name: "pay", Deployment: "web", Manifest: 1, Path: "$.resources[2]"},
	}, s.instances("Service"))
	assert.Equal(t, "$.resources[0].resources[0]", s.instances("Volume")[0].Path)
	assert.Len(t, s.instances(""), 7)
	assert.Empty(t, s.instances("Serv"))

	s.must(s.Delete(s.ctx, "api", keep))
	s.must(s.Put(s.ctx, "web", deployment.Input{Template: "database.yaml", Properties: deployment.Properties{"size": 1}}))
	types, err = s.Types(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"Volume"}, types)

	alike := []string{"V", "V ", "V/1", "Volume", "Volume2"}
	m := newManager(t, s.store, deployment.ExpanderFunc(func(context.Context, deployment.Input) (e deployment.Expansion, _ error) {
		for _, typ := range alike {
			e.Resources = append(e.Resources, deployment.Resource{Type: typ, Name: "x"})
		}
		return e, nil
	}), idle{})
	s.must(m.Create(s.ctx, "alike", deployment.Input{Template: "any"}))
	types, err = s.Types(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, alike, types, "types that begin alike are kept apart")
}

func indexIsAtomic(t *testing.T, s *site) {
	commits := 0
	s.onCommit = func(_ []storage.Write, do func() error) error {
		require.NoError(t, do())
		commits++
		requireIndexMatches(t, s)
		return nil
	}
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	s.must(s.Put(s.ctx, "web", shop("2", "mail")))
	s.must(s.Delete(s.ctx, "web", keep))
	assert.Equal(t, 4+5+3, commits, "one for each intent, and one for each resource")
}

// requireIndexMatches compares the index with the latest manifest of "web".
func requireIndexMatches(t *testing.T, s *site) {
	t.Helper()
	var want, got []string
	if manifests, err := s.Manifests(s.ctx, "web"); err != nil {
		require.ErrorIs(t, err, deployment.ErrNotFound)
	} else {
		for _, r := range manifests[len(manifests)-1].Resources {
			want = append(want, r.Name)
		}
		for _, instance := range s.instances("") {
			require.Equal(t, len(manifests), instance.Manifest)
		}
	}
	for _, instance := range append(s.instances("Volume"), s.instances("Service")...) {
		got = append(got, instance.Name)
	}
	require.Equal(t, want, got)
}
