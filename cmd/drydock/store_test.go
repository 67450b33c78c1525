//go:build unix

package main

import (
	"database/sql"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyRunAndServeCreateAStore(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	for _, args := range [][]string{{"status"}, {"events", "r"}, {"pause", "r"}, {"purge", "--before", "2027-01-01T00:00:00Z"}} {
		assert.Contains(t, s.exits(2, s.do(args...)).stderr, "only run and serve create one")
	}
	assert.NoFileExists(t, s.store)
}

func TestTheStoreDefaultsToTheEnvironmentAndThenToAFile(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	for name, env := range map[string]string{"drydock.db": "", "other.db": "other.db"} {
		cmd := program(t, "run", "r.yaml", "--fleet", "fleet.csv", "--", "true")
		cmd.Dir, cmd.Env = s.dir, append(cmd.Env, "DRYDOCK_STORE="+env)
		require.NoError(t, cmd.Run())
		assert.FileExists(t, s.path(name))
	}
}

func TestABadStoreGivesAClearErrorAndLosesNothing(t *testing.T) {
	const operationB = ` WHERE key = 'operation' || char(31) || 'r' || char(31) || 'b'`
	for want, damage := range map[string]string{
		"not a database":               "",
		"format 99":                    `PRAGMA user_version = 99`,
		`"operation\x1fr\x1fb" is dam`: `UPDATE records SET value = CAST('{"format": 1, "runt' AS BLOB)` + operationB,
		"has format 999":               `UPDATE records SET value = CAST('{"format": 999}' AS BLOB)` + operationB,
	} {
		t.Run(want, func(t *testing.T) {
			s := awaitingApproval(t)
			s.must("approve", "r", "two")
			query := func(statement string) (result string) {
				db, err := sql.Open("sqlite", s.store)
				require.NoError(t, err)
				defer db.Close()
				if err := db.QueryRow(statement).Scan(&result); err != nil {
					require.ErrorIs(t, err, sql.ErrNoRows)
				}
				return result
			}
			contents := func() string { return s.read("state.db") }
			if damage == "" {
				require.NoError(t, os.WriteFile(s.store, []byte("id,region\nsomebody's spreadsheet,eu\n"), 0o600))
			} else {
				query(damage)
				contents = func() string {
					return query(`SELECT group_concat(key || CAST(value AS TEXT)) FROM records WHERE key LIKE 'operation%' OR key LIKE 'orchestration%'`)
				}
			}
			before := contents()
			for _, got := range []outcome{s.run(record), s.do("status", "r"), s.do("skip", "r", "b")} {
				assert.Contains(t, s.exits(2, got).stderr, want)
			}
			assert.Equal(t, before, contents())
			assert.Empty(t, s.read("done"))
		})
	}
}

func TestAStoresPasswordIsNeverShown(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := server.Addr().String()
	require.NoError(t, server.Close())

	for store, want := range map[string]string{
		"postgres://ana:hunter2@" + address + "/db":          "connection refused",
		"postgres://ana@" + address + "/db?password=hunter2": "connection refused",
		"postgres://ana:hunter2/@" + address + "/db":         "ambiguous",
		"postgres:/ana:hunter2@" + address + "/db":           "does not start with postgres://",
		"mysql://ana:hunter2@" + address + "/db":             "does not start with postgres://",
		"host=127.0.0.1 password=hunter2":                    "does not start with postgres://",
	} {
		s.store = store
		for _, got := range []outcome{s.run(record), s.do("status")} {
			assert.Contains(t, s.exits(2, got).stderr, want)
			assert.NotContains(t, got.stdout+got.stderr, "hunter2")
		}
	}
	assert.Empty(t, s.read("done"))
}

func TestAUserWhoMayOnlyReadTheStoreCanLookAndLeavesNothingBehind(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run the command as another user")
	}
	s := newSite(t, twoStages, "id\na\nb\n")
	s.store = filepath.Join(s.path("store"), "state.db")
	require.NoError(t, os.Mkdir(s.path("store"), 0o755))
	s.exits(3, s.run(record))

	// The test's own program and folders are for its user alone.
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, exec.Command("cp", self, s.path("drydock")).Run())
	require.NoError(t, errors.Join(os.Chmod(s.dir, 0o755), os.Chmod(filepath.Dir(s.dir), 0o755), os.Chmod(s.path("drydock"), 0o755)))
	asStranger := func(args ...string) (string, error) {
		cmd := program(t, append(args, "--store", s.store)...)
		cmd.Path = s.path("drydock")
		cmd.Dir = s.dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	looks := func(want string) {
		t.Helper()
		output, err := asStranger("status", "r")
		assert.NoError(t, err)
		assert.Contains(t, output, want)
		output, err = asStranger("cancel", "r")
		assert.Error(t, err)
		assert.Contains(t, output, "this user may only read")
	}

	for _, modes := range []struct{ file, folder fs.FileMode }{{0o666, 0o755}, {0o644, 0o777}, {0o644, 0o755}} {
		require.NoError(t, errors.Join(os.Chmod(s.store, modes.file), os.Chmod(s.path("store"), modes.folder)))
		looks("r is in progress")
		files, err := os.ReadDir(s.path("store"))
		require.NoError(t, err)
		assert.Len(t, files, 1, modes)
	}

	// Commits that are only in the log are seen too: beside their writer, and after its crash.
	s.must("approve", "r", "two")
	running := s.start(s.runArgs(gated))
	s.awaitWords("started", 1)
	looks("1 in progress")
	running.kill()
	looks("1 in progress")
}
