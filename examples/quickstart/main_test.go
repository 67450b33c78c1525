package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryTenantIsMigratedAfterAWaitAndARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var out strings.Builder
		require.NoError(t, run(t.Context(), dir, &out))

		assert.Contains(t, out.String(), "tenant-08 waits for its window")
		assert.Contains(t, out.String(), "00:00:03.000  tenant-08  in progress")
		assert.Contains(t, out.String(), "tenant-05  failed")
		assert.Contains(t, out.String(), "succeeded: 12 tenants migrated. Scheduled 12 operations, retried 1 operation.")
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, files, 12)
		for _, file := range files {
			data, err := os.ReadFile(filepath.Join(dir, file.Name()))
			require.NoError(t, err)
			assert.Equal(t, "format 2\nname: "+file.Name()+"\ntheme: dark\n", string(data))
		}
	})
}
