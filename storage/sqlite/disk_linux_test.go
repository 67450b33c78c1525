package sqlite_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
)

// The disk is a small tmpfs that only a child process, in namespaces of its own,
// can see.
func TestAFullDiskLosesNothingAndIsGotOver(t *testing.T) {
	const cannotMount = "cannot mount a tmpfs"
	dir := os.Getenv(childPath)
	if dir == "" {
		cmd := child(t, t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := cmd.CombinedOutput()
		_, ran := errors.AsType[*exec.ExitError](err)
		if err != nil && (!ran || strings.Contains(string(output), cannotMount)) && os.Getenv("CI") != "true" {
			t.Skipf("needs a system that allows user namespaces (unshare -rm true): %v", err)
		}
		require.NoError(t, err, string(output))
		return
	}
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"), cannotMount)
	ballast, path := filepath.Join(dir, "ballast"), filepath.Join(dir, "drydock.db")
	require.NoError(t, os.WriteFile(ballast, make([]byte, 1<<20), 0o600))

	store := open(t, path)
	var (
		pair   []storage.Write
		err    error
		stored int
	)
	for ; ; stored += len(pair) {
		pair = []storage.Write{create(fmt.Sprint("a", stored), "small"), create(fmt.Sprint("b", stored), strings.Repeat("x", 50_000))}
		if err = store.Commit(t.Context(), pair...); err != nil {
			break
		}
	}
	require.ErrorContains(t, err, "disk is full")
	require.NotErrorIs(t, err, storage.ErrConflict)
	// One that outgrows the page cache fails before its end.
	require.ErrorContains(t, store.Commit(t.Context(), create("c", strings.Repeat("x", 20<<20))), "disk is full")
	require.Positive(t, stored)
	records, err := store.List(t.Context(), storage.Query{})
	require.NoError(t, err)
	assert.Len(t, records, stored)

	require.NoError(t, os.Remove(ballast))
	require.NoError(t, store.Commit(t.Context(), pair...))
	require.NoError(t, store.Close())
	records, err = open(t, path).List(t.Context(), storage.Query{})
	require.NoError(t, err)
	assert.Len(t, records, stored+len(pair))
}
