package deployment_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

// idle is a deployer with nothing to do.
type idle struct{}

func (idle) Apply(context.Context, string, deployment.Resource) (deployment.Report, error) {
	return deployment.Report{}, nil
}

func (idle) Delete(context.Context, string, deployment.Resource) (deployment.Report, error) {
	return deployment.Report{}, nil
}

func newManager(t testing.TB, store storage.Store, e deployment.Expander, d deployment.Deployer) *deployment.Manager {
	m, err := deployment.New(deployment.Config{Store: store, Expander: e, Deployer: d})
	require.NoError(t, err)
	return m
}

func fixed(e deployment.Expansion) deployment.Expander {
	return deployment.ExpanderFunc(func(context.Context, deployment.Input) (deployment.Expansion, error) { return e, nil })
}

// numbered returns n resources, each of a type of its own.
func numbered(prefix string, n int) (e deployment.Expansion) {
	for i := range n {
		e.Resources = append(e.Resources, deployment.Resource{Type: fmt.Sprint(prefix, i), Name: "x"})
	}
	return e
}

func TestNewRefusesABadConfig(t *testing.T) {
	for want, config := range map[string]deployment.Config{
		"no Store":    {Expander: templates, Deployer: idle{}},
		"no Expander": {Store: memory.New(), Deployer: idle{}},
		"no Deployer": {Store: memory.New(), Expander: templates},
		"Timeout":     {Store: memory.New(), Expander: templates, Deployer: idle{}, Timeout: -time.Second},
	} {
		_, err := deployment.New(config)
		require.ErrorIs(t, err, deployment.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	s := newSite(t, memory.New())
	for _, name := range []string{"", "a\x1fb", "a\nb", "\xff", strings.Repeat("n", 256)} {
		_, err := s.Create(s.ctx, name, shop("1", "cart"))
		require.ErrorIs(t, err, deployment.ErrInvalid)
		_, err = s.Get(s.ctx, name)
		require.ErrorIs(t, err, deployment.ErrInvalid)
	}
	_, err := s.Instances(s.ctx, "Service\x1fweb")
	require.ErrorIs(t, err, deployment.ErrInvalid)
	assert.Empty(t, s.records())
}

func TestAnyExpandersAnswerIsChecked(t *testing.T) {
	a, b := deployment.Resource{Type: "T", Name: "a"}, deployment.Resource{Type: "T", Name: "b"}
	onlyA := deployment.Layout{Resources: []deployment.Layout{{Type: "T", Name: "a"}}}
	endless := deployment.Layout{Type: "t", Name: "t", Template: true, Resources: make([]deployment.Layout, 1)}
	endless.Resources[0] = endless
	large := deployment.Properties{"text": strings.Repeat("x", 6<<20)}
	for want, e := range map[string]deployment.Expansion{
		`$.resources[0]: the name must not be empty`: {Resources: []deployment.Resource{{Type: "T"}}},
		`the layout lacks T "b"`:                     {Resources: []deployment.Resource{a, b}, Layout: onlyA},
		`the layout has T "a" where the resources`:   {Resources: []deployment.Resource{b}, Layout: onlyA},
		"the layout is deeper than the limit of 64":  {Layout: endless},
		"the limit of 2,000 resources":               numbered("T", 2001),
		"and the limit is 16 MiB": {Resources: []deployment.Resource{
			{Type: "T", Name: "a", Properties: large}, {Type: "T", Name: "b", Properties: large}, {Type: "T", Name: "c", Properties: large},
		}},
	} {
		s := newSite(t, memory.New())
		_, err := newManager(t, s.store, fixed(e), idle{}).Create(s.ctx, "web", deployment.Input{Template: "any"})
		require.ErrorIs(t, err, deployment.ErrInvalid)
		require.ErrorContains(t, err, want)
		assert.Empty(t, s.records())
	}
}

func TestTheLargestDeploymentFitsTheStore(t *testing.T) {
	t.Parallel()
	s := newSite(t, memory.New())
	name, in := strings.Repeat("n", 255), deployment.Input{Template: "any"}
	for _, prefix := range []string{"a", "b"} {
		m := newManager(t, s.store, fixed(numbered(strings.Repeat(prefix, 251), 2000)), idle{})
		assert.Equal(t, deployment.Deployed, s.must(m.Ensure(s.ctx, name, in)).State)
	}
	for _, r := range s.records() {
		require.True(t, strings.HasPrefix(r.Key, "deployment\x1f"), r.Key)
	}
	s.must(newManager(t, s.store, templates, idle{}).Delete(s.ctx, name, forget))
	assert.Empty(t, s.records())
}

func TestAChangeThatFindsItsWorkDoneConfirmsIt(t *testing.T) {
	s := newSite(t, memory.New())
	created(s)
	errDown := errors.New("the standby is down")
	s.onCommit = func([]storage.Write, func() error) error { return errDown }
	_, err := s.Ensure(s.ctx, "web", shop("1", "cart"))
	require.ErrorIs(t, err, errDown)
	_, err = s.Resume(s.ctx, "web")
	require.ErrorIs(t, err, errDown)
}

func TestAChangeThatFindsItsWorkDoneNoticesAFailoverThatLostIt(t *testing.T) {
	s := newSite(t, memory.New())
	created(s)
	read := s.records()
	s.onCommit = func(_ []storage.Write, do func() error) error {
		s.onCommit = nil
		for _, r := range read {
			require.NoError(t, s.store.Commit(s.ctx, storage.Write{Action: storage.Delete, Key: r.Key, Expect: r.Version}))
		}
		return do()
	}
	_, err := s.Ensure(s.ctx, "web", shop("1", "cart"))
	require.ErrorIs(t, err, deployment.ErrConflict)
}

func TestAnyMessageCanBeStored(t *testing.T) {
	s := newSite(t, memory.New())
	s.answer("apply data", deployment.Report{}, errors.New("\x00\xff"+strings.Repeat("€", 5000)))
	_, err := s.Create(s.ctx, "web", shop("1", "cart"))
	require.Error(t, err)
	assert.Equal(t, "\uFFFD\uFFFD"+strings.Repeat("€", 1363), s.manifest("web", 1).Resources[0].Message)
}

func unreadableRecord(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart")))
	own := s.records()
	s.must(s.Create(s.ctx, "other", shop("1", "cart")))
	overwrite := func(r *storage.Record, value []byte) {
		w := storage.Write{Action: storage.Put, Key: r.Key, Expect: r.Version, Version: record.NewVersion(), Tag: r.Tag, Value: value}
		require.NoError(t, s.store.Commit(s.ctx, w))
		r.Version = w.Version
	}
	for _, r := range own {
		for want, value := range map[string]string{"has format 2": `{"format":2,"data":7}`, "is damaged": `{"format":1,"da`} {
			overwrite(&r, []byte(value))
			before := s.records()
			_, err := s.Delete(s.ctx, "web", forget)
			require.ErrorIs(t, err, deployment.ErrUnreadable)
			require.ErrorContains(t, err, fmt.Sprintf("record %q %s", r.Key, want))
			assert.Equal(t, before, s.records())

			listed, _ := s.List(s.ctx)
			assert.Equal(t, "other", listed[0].Name)
		}
		overwrite(&r, r.Value)
	}
	assert.Equal(t, shopFiles("1", "cart")["web/Service/cart.yaml"], s.files()["web/Service/cart.yaml"])
}

// The file has what the first release stored. Every later one must open it.
func TestFormat1StillOpens(t *testing.T) {
	var records []struct {
		Key, Tag string
		Value    json.RawMessage
	}
	data, err := os.ReadFile("testdata/format1.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &records))
	s := newSite(t, memory.New())
	for _, r := range records {
		require.NoError(t, s.store.Commit(s.ctx, storage.Write{Action: storage.Put, Key: r.Key, Version: record.NewVersion(), Tag: r.Tag, Value: r.Value}))
	}

	assert.Equal(t, deployment.Failed, s.must(s.Get(s.ctx, "web")).State)
	requireIndexMatches(t, s)
	assert.Equal(t, 2, s.must(s.Ensure(s.ctx, "web", shop("2", "pay"))).Manifest)
	assert.Equal(t, []string{"apply pay", "delete cart"}, s.calls)
	s.must(s.Rollback(s.ctx, "web", 1))
	assert.Equal(t, shopFiles("1", "cart"), s.files())
	assert.True(t, slices.ContainsFunc(s.instances("Service"), func(i deployment.Instance) bool { return i.Name == "cart" }))
}
