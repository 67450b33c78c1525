package deployment_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/executor/deployment"
)

func service(name, image string) deployment.Resource {
	return deployment.Resource{Type: "Service", Name: name, Properties: deployment.Properties{"image": image}}
}

// said returns a function that takes a deployer's answer, and returns its message.
func said(t *testing.T) func(deployment.Report, error) string {
	return func(report deployment.Report, err error) string {
		t.Helper()
		require.NoError(t, err)
		return report.Message
	}
}

func TestDirectoryKeepsOneFileForEachResource(t *testing.T) {
	dir, ctx, said := t.TempDir(), t.Context(), said(t)
	d := deployment.Directory(dir)
	r := deployment.Resource{Type: "apps/v1", Name: "my cart", Properties: deployment.Properties{
		"version": json.Number("1.10"), "country": "NO", "script": "a\nb\n", "ports": []int{80}, "none": nil,
	}}

	assert.Equal(t, "created %2E%2E/apps%2Fv1/my%20cart.yaml", said(d.Apply(ctx, "..", r)))
	content, err := os.ReadFile(filepath.Join(dir, "%2E%2E/apps%2Fv1/my%20cart.yaml"))
	require.NoError(t, err)
	assert.Equal(t, `# Written by drydock: deployment "..", type "apps/v1", name "my cart".
country: "NO"
none: null
ports:
  - 80
script: |
  a
  b
version: 1.10
`, string(content))

	assert.Contains(t, said(d.Apply(ctx, "..", r)), "unchanged")
	r.Properties = nil
	assert.Contains(t, said(d.Apply(ctx, "..", r)), "updated")
	assert.Contains(t, said(d.Delete(ctx, "..", r)), "removed")
	assert.Contains(t, said(d.Delete(ctx, "..", r)), "found no")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries, "empty folders go too")
}

func TestDirectoryReplacesAFileAtomically(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced on Windows")
	}
	dir, ctx, said := t.TempDir(), t.Context(), said(t)
	d, path := deployment.Directory(dir), filepath.Join(dir, "web/Service/cart.yaml")
	said(d.Apply(ctx, "web", service("cart", "old")))
	require.NoError(t, os.Chmod(path, 0o600))
	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	crashMidWrite := func() {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "web/Service/.cart.tmp"), []byte("# Writ"), 0o666))
	}

	crashMidWrite()
	said(d.Apply(ctx, "web", service("cart", "new")))

	seen, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Contains(t, string(seen), "image: old\n", "a reader keeps the whole of the old file")
	assert.Equal(t, map[string]string{"web/Service/cart.yaml": "image: new\n"}, readFiles(t, dir))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	crashMidWrite()
	said(d.Delete(ctx, "web", service("cart", "new")))
	assert.Empty(t, readFiles(t, dir))
}

func TestDirectoryRefusesNamesThatAreNoFile(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "a/b/c/d")
	require.NoError(t, os.MkdirAll(dir, 0o777))
	d := deployment.Directory(dir)
	for _, name := range []string{"..", ".", "../../../up", `..\..\..\up`, filepath.Join(parent, "absolute"), "a/b", "", strings.Repeat("é", 100)} {
		r := service(name, "x")
		require.ErrorIs(t, d.(deployment.Validator).Validate(t.Context(), "web", []deployment.Resource{r}), deployment.ErrInvalid, name)
		_, err := d.Apply(t.Context(), "web", r)
		require.ErrorIs(t, err, deployment.ErrInvalid, name)
		_, err = d.Delete(t.Context(), "web", r)
		require.ErrorIs(t, err, deployment.ErrNotFound, name)
	}
	assert.Empty(t, readFiles(t, parent))

	err := d.(deployment.Validator).Validate(t.Context(), "web", []deployment.Resource{service("cart", "x"), service("Cart", "x")})
	require.ErrorContains(t, err, `Service "Cart": its file differs only in letter case from that of Service "cart"`)
}

func TestDirectoryFollowsNoLinkOutside(t *testing.T) {
	for _, link := range []string{"web", "web/Service", "web/Service/cart.yaml"} {
		dir, outside := t.TempDir(), t.TempDir()
		said(t)(deployment.Directory(outside).Apply(t.Context(), "web", service("cart", "outside")))
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o777))
		err := os.Symlink(filepath.Join(outside, link), filepath.Join(dir, link))
		if err != nil && runtime.GOOS == "windows" {
			t.Skip(err)
		}
		require.NoError(t, err)

		_, err = deployment.Directory(dir).Apply(t.Context(), "web", service("cart", "inside"))
		require.Error(t, err, link)
		_, err = deployment.Directory(dir).Delete(t.Context(), "web", service("cart", "inside"))
		require.Error(t, err, link)
		assert.Equal(t, map[string]string{"web/Service/cart.yaml": "image: outside\n"}, readFiles(t, outside))
	}
}

func TestDirectoryLeavesOtherFilesAlone(t *testing.T) {
	dir, ctx, said := t.TempDir(), t.Context(), said(t)
	d, path := deployment.Directory(dir), filepath.Join(dir, "web/Service/cart.yaml")
	said(d.Apply(ctx, "web", service("cart", "x")))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), "\n", "\r\n")), 0o666))
	assert.Contains(t, said(d.Apply(ctx, "web", service("cart", "x"))), "updated", "other line endings leave it ours")

	require.NoError(t, os.WriteFile(path, []byte("# mine\nimage: mine\n"), 0o666))
	_, err = d.Apply(ctx, "web", service("cart", "x"))
	require.ErrorContains(t, err, "was not written for this resource")
	assert.Contains(t, said(d.Delete(ctx, "web", service("cart", "x"))), "left somebody else's")
	assert.Equal(t, map[string]string{"web/Service/cart.yaml": "image: mine\n"}, readFiles(t, dir))
}

func TestAMissingDirectoryIsNotAnEmptyOne(t *testing.T) {
	d := deployment.Directory(filepath.Join(t.TempDir(), "unmounted"))
	require.ErrorIs(t, d.(deployment.Validator).Validate(t.Context(), "web", nil), os.ErrNotExist)
	_, err := d.Delete(t.Context(), "web", service("cart", "x"))
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NotErrorIs(t, err, deployment.ErrNotFound)
}

func FuzzFilesReadBack(f *testing.F) {
	for _, text := range awkwardText {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, s string) {
		want := map[string]any{"text": s, "list": []any{s, []any{s}}, "keyed": map[string]any{s: map[string]any{"k": s}}}
		_, err := deployment.Directory(dir).Apply(t.Context(), "d", deployment.Resource{Type: "T", Name: "r", Properties: want})
		if !utf8.ValidString(s) {
			require.ErrorIs(t, err, deployment.ErrInvalid)
			return
		}
		require.NoError(t, err)
		var got map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(readFiles(t, dir)["d/T/r.yaml"]), &got))
		require.Equal(t, want, got)
	})
}
