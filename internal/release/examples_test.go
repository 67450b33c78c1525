//go:build unix

package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTheFirstReleasesExamplesPassAgainstThisLibrary runs, unchanged, those that are no modules of their own.
func TestTheFirstReleasesExamplesPassAgainstThisLibrary(t *testing.T) {
	t.Parallel()
	module := checkOut(t, "examples")
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	for _, entry := range entries {
		if name := entry.Name(); name != "examples" && name != ".git" {
			require.NoError(t, os.Symlink(filepath.Join(root, name), filepath.Join(module, name)))
		}
	}
	output := execute(t, "go", "test", "-C", module, "-buildvcs=false", "-timeout", "5m", "./examples/...")
	for _, example := range []string{"broker", "policytest", "quickstart"} {
		assert.Regexp(t, `(?m)^ok\s+\S+/examples/`+example+`\s`, output)
	}
}
