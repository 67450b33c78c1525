package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheGuardTellsABreakFromAnAddition(t *testing.T) {
	dir := t.TempDir()
	release := func(source string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/m\n\ngo 1.26\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "m.go"), []byte("package m\n"+source), 0o600))
	}
	const first = "type Store interface{ Get() }\nfunc New() {}\n"
	release(first)
	require.Error(t, guard(dir, dir, false), "nothing is recorded yet")
	require.NoError(t, guard(dir, dir, true))
	require.NoError(t, guard(dir, dir, false))

	release(first + "func Open() {}\n")
	require.ErrorContains(t, guard(dir, dir, false), "-write")
	require.NoError(t, guard(dir, dir, true))

	for source, complaint := range map[string]string{
		first: "Open: removed",
		"type Store interface{ Get(); Put() }\nfunc New() {}\nfunc Open() {}\n": "Store.Put: added",
		"type Store interface{ Get() }\nfunc New(int) {}\nfunc Open() {}\n":     "New: changed",
	} {
		release(source)
		require.ErrorContains(t, guard(dir, dir, false), complaint)
		require.ErrorContains(t, guard(dir, dir, true), complaint, "a break cannot be recorded either")
	}
}
