package deployment_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
)

var errQuota = errors.New("out of quota")

// TestChanges shares one store of each kind, since a database is slow to make.
func TestChanges(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		for _, c := range []struct {
			name string
			test func(*testing.T, *site)
		}{
			{"create deploys in order and records a manifest", createDeploys},
			{"put removes what the manifest lacks, last", putRemoves},
			{"put needs a name, and changes only that one", putNeedsName},
			{"delete goes in reverse and keeps the history", deleteKeepsHistory},
			{"forget removes the history", forgetRemovesHistory},
			{"a resource that is already gone is no error", goneIsNoError},
			{"a partial failure is recorded, and a good put mends it", partialFailure},
			{"a failed removal passes on until it succeeds", failedRemoval},
			{"a template that does not expand changes nothing", badTemplate},
			{"rollback restores a manifest", rollbackRestores},
			{"a slow resource makes no call wait", slowResource},
			{"ensure appends only when something changed", ensureIsIdempotent},
			{"previews change nothing", previews},
			{"list is by name and state", listByState},
			{"the index follows the latest manifests", indexFollows},
			{"the index changes in the manifest's commit", indexIsAtomic},
			{"of two changes that begin together one conflicts", raceToBegin},
			{"a change under way holds its name", heldName},
			{"a change that lost its name goes no further", lostName},
			{"a canceled change can be resumed at once", canceledChange},
			{"an unreadable record stops only its own deployment", unreadableRecord},
		} {
			s.clear()
			t.Run(c.name, func(t *testing.T) { c.test(t, newSite(t, s.store)) })
		}
	})
}

func createDeploys(t *testing.T, s *site) {
	d := s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))

	assert.Equal(t, deployment.Deployment{Name: "web", State: deployment.Deployed, Manifest: 1, CreatedAt: epoch, UpdatedAt: epoch}, d)
	assert.Equal(t, d, s.must(s.Get(s.ctx, "web")))
	assert.Equal(t, []string{"apply data", "apply cart", "apply pay"}, s.calls)
	assert.Equal(t, shopFiles("1", "cart", "pay"), s.files())

	m := s.manifest("web", 1)
	assert.Equal(t, deployment.Input{Template: "shop.yaml", Properties: deployment.Properties{"version": "1", "services": []any{"cart", "pay"}}}, m.Input)
	assert.Equal(t, []string{"data Deployed", "cart Deployed", "pay Deployed"}, states(m.Resources))
	assert.Equal(t, deployment.Resource{
		Type: "Volume", Name: "data", Properties: deployment.Properties{"gigabytes": json.Number("10")},
		State: deployment.Deployed, Message: "created web/Volume/data.yaml",
	}, m.Resources[0])
	assert.Equal(t, deployment.Layout{Type: "shop.yaml", Template: true, Resources: []deployment.Layout{
		{Name: "orders", Type: "database.yaml", Template: true, Resources: []deployment.Layout{{Name: "data", Type: "Volume"}}},
		{Name: "cart", Type: "Service"},
		{Name: "pay", Type: "Service"},
	}}, m.Layout)

	_, err := s.Create(s.ctx, "web", shop("2", "cart"))
	require.ErrorIs(t, err, deployment.ErrExists)
	_, err = s.Manifest(s.ctx, "web", 2)
	require.ErrorIs(t, err, deployment.ErrNotFound)
}

func putRemoves(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay", "mail")))
	s.restart()
	s.clock.Advance(time.Hour)

	d := s.must(s.Put(s.ctx, "web", shop("2", "pay", "search")))

	assert.Equal(t, deployment.Deployment{Name: "web", State: deployment.Deployed, Manifest: 2, CreatedAt: epoch, UpdatedAt: epoch.Add(time.Hour)}, d)
	assert.Equal(t, []string{"apply data", "apply pay", "apply search", "delete mail", "delete cart"}, s.calls)
	assert.Equal(t, shopFiles("2", "pay", "search"), s.files())
	assert.Equal(t, []string{"mail Deleted", "cart Deleted"}, states(s.manifest("web", 2).Removed))

	require.NoError(t, os.Remove(filepath.Join(s.dir, "web/Service/pay.yaml")))
	for range 9 {
		s.must(s.Put(s.ctx, "web", shop("2", "pay")))
	}
	assert.Equal(t, shopFiles("2", "pay"), s.files(), "a put repairs")
	manifests, err := s.Manifests(s.ctx, "web")
	require.NoError(t, err)
	require.Len(t, manifests, 11)
	for i, m := range manifests {
		assert.Equal(t, i+1, m.Number)
		assert.Equal(t, s.manifest("web", i+1), m)
	}
}

func putNeedsName(t *testing.T, s *site) {
	_, err := s.Put(s.ctx, "web", shop("1", "cart"))
	require.ErrorIs(t, err, deployment.ErrNotFound)
	assert.Empty(t, s.records())

	namesake := s.must(s.Create(s.ctx, "shop.yaml", shop("1", "cart")))
	s.must(s.Create(s.ctx, "web", deployment.Input{Template: "database.yaml", Properties: deployment.Properties{"size": 1}}))
	assert.Equal(t, 2, s.must(s.Put(s.ctx, "web", shop("2", "cart"))).Manifest)
	assert.Equal(t, namesake, s.must(s.Get(s.ctx, "shop.yaml")))
	assert.Equal(t, "image: cart:1\n", s.files()["shop.yaml/Service/cart.yaml"])
	assert.Equal(t, "image: cart:2\n", s.files()["web/Service/cart.yaml"])
}

func deleteKeepsHistory(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	s.restart()

	d := s.must(s.Delete(s.ctx, "web", keep))

	assert.Equal(t, deployment.Deployment{Name: "web", State: deployment.Deleted, Manifest: 2, CreatedAt: epoch, UpdatedAt: epoch}, d)
	assert.Equal(t, []string{"delete pay", "delete cart", "delete data"}, s.calls)
	assert.Empty(t, s.files())
	assert.Empty(t, s.instances(""))
	assert.Len(t, s.manifest("web", 1).Resources, 3)
	assert.Zero(t, s.manifest("web", 2).Input)
	assert.Zero(t, s.manifest("web", 2).Expansion)
	assert.Equal(t, d, s.must(s.Delete(s.ctx, "web", keep)), "a second delete changes nothing")
	_, err := s.Put(s.ctx, "web", shop("2", "cart"))
	require.ErrorIs(t, err, deployment.ErrNotFound)

	s.clock.Advance(time.Hour)
	d = s.must(s.Create(s.ctx, "web", shop("2", "cart")))
	assert.Equal(t, 3, d.Manifest)
	assert.Equal(t, epoch.Add(time.Hour), d.CreatedAt)
	assert.Equal(t, shopFiles("2", "cart"), s.files())
}

func forgetRemovesHistory(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web/b", shop("1", "cart")))
	records, files := s.records(), s.files()

	for _, deletedEarlier := range []bool{false, true} {
		assert.Equal(t, 1, s.must(s.Create(s.ctx, "web", shop("1", "cart"))).Manifest)
		if deletedEarlier {
			s.must(s.Delete(s.ctx, "web", keep))
		}
		assert.Equal(t, deployment.Deleted, s.must(s.Delete(s.ctx, "web", forget)).State)

		assert.Equal(t, records, s.records(), "only web/b is left, untouched")
		assert.Equal(t, files, s.files())
		_, err := s.Get(s.ctx, "web")
		require.ErrorIs(t, err, deployment.ErrNotFound)
		_, err = s.Manifests(s.ctx, "web")
		require.ErrorIs(t, err, deployment.ErrNotFound)
		_, err = s.Delete(s.ctx, "web", forget)
		require.ErrorIs(t, err, deployment.ErrNotFound)
	}
}

func goneIsNoError(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	require.NoError(t, os.RemoveAll(filepath.Join(s.dir, "web/Service")))
	s.answer("delete pay", deployment.Report{}, deployment.ErrNotFound)

	assert.Equal(t, deployment.Deleted, s.must(s.Delete(s.ctx, "web", keep)).State)
	assert.Equal(t, []string{"pay Deleted", "cart Deleted", "data Deleted"}, states(s.manifest("web", 2).Removed))
}

func partialFailure(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "old")))
	s.answer("apply pay", deployment.Report{}, errQuota)

	d, err := s.Put(s.ctx, "web", shop("2", "cart", "pay", "mail"))

	require.ErrorIs(t, err, errQuota)
	require.EqualError(t, err, `deployment "web": Service "pay": out of quota`)
	assert.Equal(t, deployment.Failed, d.State)
	assert.Equal(t, `Service "pay": out of quota`, d.Message)
	assert.Equal(t, d, s.must(s.Get(s.ctx, "web")))
	m := s.manifest("web", 2)
	assert.Equal(t, []string{"data Deployed", "cart Deployed", "pay Failed", "mail Pending"}, states(m.Resources))
	assert.Equal(t, "out of quota", m.Resources[2].Message)
	assert.Equal(t, []string{"old Pending"}, states(m.Removed))

	s.restart()
	d = s.must(s.Put(s.ctx, "web", shop("3", "pay")))
	assert.Equal(t, deployment.Deployed, d.State)
	assert.Empty(t, d.Message)
	assert.Equal(t, shopFiles("3", "pay"), s.files())
	assert.Equal(t, m, s.manifest("web", 2), "the history still tells of the failure")
}

func failedRemoval(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	s.answer("delete cart", deployment.Report{}, errQuota)
	for _, version := range []string{"2", "3"} {
		_, err := s.Put(s.ctx, "web", shop(version, "pay"))
		require.ErrorIs(t, err, errQuota)
	}
	d, err := s.Delete(s.ctx, "web", forget)
	require.ErrorIs(t, err, errQuota)
	assert.Equal(t, deployment.Failed, d.State)
	assert.True(t, d.Deleting)
	assert.Equal(t, []string{"pay Deleted", "data Deleted", "cart Failed"}, states(s.manifest("web", 4).Removed), "nothing is forgotten yet")

	s.restart()
	assert.Equal(t, 4, s.must(s.Delete(s.ctx, "web", keep)).Manifest)
	assert.Equal(t, []string{"delete cart"}, s.calls)
	assert.Empty(t, s.files())
}

func badTemplate(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart")))
	records := s.records()
	for want, in := range map[string]deployment.Input{
		`no entry for key "services"`:                          {Template: "shop.yaml"},
		"missing.yaml":                                         {Template: "missing.yaml"},
		"the template's name must not be empty":                {},
		`Service "../../../up": the name is a path`:            shop("2", "pay", "../../../up"),
		`$.resources[2]: Service "pay" is already at $.resour`: shop("2", "pay", "pay"),
		`property "version": it has text that is not valid`:    shop("\xff", "pay"),
		`property "f": json: unsupported type`:                 {Template: "shop.yaml", Properties: deployment.Properties{"f": t.Name}},
	} {
		_, err := s.Create(s.ctx, "other", in)
		require.ErrorIs(t, err, deployment.ErrInvalid)
		require.ErrorContains(t, err, want)
		_, err = s.Put(s.ctx, "web", in)
		require.ErrorContains(t, err, want)
	}
	assert.Equal(t, records, s.records())
	assert.Equal(t, shopFiles("1", "cart"), s.files())
	assert.Equal(t, 1, s.must(s.Create(s.ctx, "other", shop("1", "cart"))).Manifest)
}

func rollbackRestores(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart")))
	s.must(s.Put(s.ctx, "web", shop("2", "pay")))
	withoutTemplates, err := deployment.New(deployment.Config{
		Store: s.store, Deployer: deployment.Directory(s.dir), Expander: deployment.Templates(os.DirFS(t.TempDir())),
	})
	require.NoError(t, err)

	assert.Equal(t, 3, s.must(withoutTemplates.Rollback(s.ctx, "web", 1)).Manifest)

	assert.Equal(t, shopFiles("1", "cart"), s.files())
	assert.Equal(t, 1, s.manifest("web", 3).RollbackOf)
	assert.Equal(t, s.manifest("web", 1).Input, s.manifest("web", 3).Input)
	assert.Equal(t, 3, s.must(s.Ensure(s.ctx, "web", shop("1", "cart"))).Manifest)

	s.must(s.Delete(s.ctx, "web", keep))
	_, err = s.Rollback(s.ctx, "web", 4)
	require.ErrorIs(t, err, deployment.ErrInvalid)
	for _, number := range []int{-1, 0, 5} {
		_, err = s.Rollback(s.ctx, "web", number)
		require.ErrorIs(t, err, deployment.ErrNotFound)
	}
	assert.Equal(t, deployment.Deployed, s.must(s.Rollback(s.ctx, "web", 2)).State)
	assert.Equal(t, shopFiles("2", "pay"), s.files())
}

func slowResource(t *testing.T, s *site) {
	s.answer("apply cart", deployment.Report{After: time.Hour, Message: "0 of 3 ready"}, nil)
	d := s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))

	assert.Equal(t, deployment.Deploying, d.State)
	assert.Equal(t, time.Hour, d.After)
	assert.Equal(t, `waiting for Service "cart": 0 of 3 ready`, d.Message)
	assert.Equal(t, []string{"data Deployed", "cart Deploying", "pay Pending"}, states(s.manifest("web", 1).Resources))
	assert.Equal(t, d, s.must(s.Resume(s.ctx, "web")))

	s.restart()
	d = s.must(s.Resume(s.ctx, "web"))
	assert.Equal(t, deployment.Deployment{Name: "web", State: deployment.Deployed, Manifest: 1, CreatedAt: epoch, UpdatedAt: epoch}, d)
	assert.Equal(t, []string{"apply cart", "apply pay"}, s.calls)

	s.answer("delete cart", deployment.Report{After: time.Minute}, nil)
	assert.Equal(t, time.Minute, s.must(s.Delete(s.ctx, "web", forget)).After)
	s.restart()
	assert.Equal(t, deployment.Deleted, s.must(s.Resume(s.ctx, "web")).State)
	assert.Empty(t, s.records())
}

func ensureIsIdempotent(t *testing.T, s *site) {
	s.answer("apply cart", deployment.Report{}, errQuota)
	for range 2 {
		d, err := s.Ensure(s.ctx, "web", shop("1", "cart"))
		require.ErrorIs(t, err, errQuota)
		assert.Equal(t, 1, d.Manifest)
	}
	s.restart()
	assert.Equal(t, deployment.Deployed, s.must(s.Ensure(s.ctx, "web", shop("1", "cart"))).State)
	records := s.records()
	s.must(s.Ensure(s.ctx, "web", shop("1", "cart")))
	assert.Equal(t, records, s.records())
	assert.Equal(t, []string{"apply cart"}, s.calls)

	assert.Equal(t, 2, s.must(s.Ensure(s.ctx, "web", shop("2", "cart"))).Manifest)
	s.must(s.Delete(s.ctx, "web", keep))
	assert.Equal(t, 4, s.must(s.Ensure(s.ctx, "web", shop("2", "cart"))).Manifest)
	assert.Equal(t, shopFiles("2", "cart"), s.files())
}

func previews(t *testing.T, s *site) {
	expansion, err := s.Expand(s.ctx, shop("1", "cart", "pay"))
	require.NoError(t, err)
	assert.Len(t, expansion.Resources, 3)
	_, err = s.Diff(s.ctx, "web", shop("1", "cart"))
	require.ErrorIs(t, err, deployment.ErrNotFound)
	assert.Empty(t, s.records())
	assert.Empty(t, s.calls)

	s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
	assert.Equal(t, expansion.Layout, s.manifest("web", 1).Layout)
	records := s.records()
	image := func(image string) deployment.Properties { return deployment.Properties{"image": image} }
	diff, err := s.Diff(s.ctx, "web", shop("2", "pay", "mail"))
	require.NoError(t, err)
	assert.Equal(t, deployment.Diff{
		Added:   []deployment.Difference{{Type: "Service", Name: "mail", After: image("mail:2")}},
		Changed: []deployment.Difference{{Type: "Service", Name: "pay", Before: image("pay:1"), After: image("pay:2")}},
		Removed: []deployment.Difference{{Type: "Service", Name: "cart", Before: image("cart:1")}},
	}, diff)
	diff, err = s.Diff(s.ctx, "web", shop("1", "cart", "pay"))
	require.NoError(t, err)
	assert.Equal(t, "no change", diff.String())
	assert.Equal(t, records, s.records())
	assert.Equal(t, shopFiles("1", "cart", "pay"), s.files())

	s.answer("apply pay", deployment.Report{}, errQuota)
	_, err = s.Put(s.ctx, "web", shop("2", "pay"))
	require.ErrorIs(t, err, errQuota)
	diff, err = s.Diff(s.ctx, "web", shop("2", "pay"))
	require.NoError(t, err)
	assert.Equal(t, `change Service "pay", remove Service "cart"`, diff.String(), "what a failure left undone is still to do")
}

func listByState(t *testing.T, s *site) {
	s.onCall = func(_ context.Context, call string, do deploy) (deployment.Report, error) {
		switch call {
		case "apply slow":
			return deployment.Report{After: time.Second}, nil
		case "apply bad":
			return deployment.Report{}, errQuota
		}
		return do()
	}
	failed, err := s.Create(s.ctx, "d", shop("1", "bad"))
	require.ErrorIs(t, err, errQuota)
	deploying := s.must(s.Create(s.ctx, "c", shop("1", "slow")))
	deployed := s.must(s.Create(s.ctx, "a b/100%", shop("1", "cart")))
	s.must(s.Create(s.ctx, "b", shop("1", "cart")))
	deleted := s.must(s.Delete(s.ctx, "b", keep))

	all, err := s.List(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, []deployment.Deployment{deployed, deleted, deploying, failed}, all)
	unfinished, err := s.List(s.ctx, deployment.Failed, deployment.Deploying)
	require.NoError(t, err)
	assert.Equal(t, []deployment.Deployment{deploying, failed}, unfinished)
	_, err = s.List(s.ctx, "deployed")
	require.ErrorIs(t, err, deployment.ErrInvalid)
}
