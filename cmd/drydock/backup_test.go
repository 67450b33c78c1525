//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
)

// followManual runs, in the site's folder, the block of the page on stores that
// begins with a comment. Any command that fails ends it.
func (s *site) followManual(comment string, env ...string) error {
	page, err := os.ReadFile("../../docs/stores.md")
	require.NoError(s.t, err)
	block := regexp.MustCompile("(?s)```sh\n# " + comment + "\n(.*?)```").FindSubmatch(page)
	require.NotNil(s.t, block, comment)
	cmd := exec.CommandContext(s.t.Context(), "sh", "-e", "-c", string(block[1]))
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	s.t.Log(comment, string(output))
	return err
}

// twoStages is a rollout that stops for an approval, which is when it is backed up.
const twoStages = everything + "waves: [{name: one, size: 1}, {name: two, approval: true}]\n"

func TestTheManualsBackupAndRestoreOfPostgreSQL(t *testing.T) {
	for table, parameters := range map[string]string{"drydock_records": "", "drydock.state": "&schema=drydock&table=state"} {
		t.Run(table, func(t *testing.T) {
			s := newSite(t, twoStages, "id\na\nb\n")
			server := pgtest.Private(t)
			follow := func(comment, database string) error {
				return s.followManual(comment, "PATH="+pgtest.Programs(t)+":"+os.Getenv("PATH"), "DATABASE_URL="+database, "TABLE="+table)
			}
			execute := func(database, sql string) {
				conn, err := pgx.Connect(t.Context(), database)
				require.NoError(t, err)
				defer conn.Close(t.Context())
				_, err = conn.Exec(t.Context(), sql)
				require.NoError(t, err)
			}
			old := server.URL()
			s.store = old + parameters
			s.exits(3, s.run(record))
			require.NoError(t, follow("Back up PostgreSQL", old))
			execute(old, "CREATE TABLE neighbour ()")
			s.must("cancel", "r")

			backup := s.read("records.dump")
			s.write("records.dump", backup[:len(backup)-100])
			require.Error(t, follow("Restore PostgreSQL", old), "a backup that is cut short is refused")
			require.Equal(t, "canceled", s.status().State)
			s.write("records.dump", backup)

			fresh, _, err := server.NewDatabase(t.Context())
			require.NoError(t, err)
			execute(fresh, "CREATE SCHEMA drydock")
			for _, database := range []string{old, fresh} {
				require.NoError(t, follow("Restore PostgreSQL", database))
				s.store = database + parameters
				assert.Equal(t, map[string]string{"a": "succeeded", "b": "pending"}, s.states())
				s.must("approve", "r", "two")
				s.exits(0, s.run(record))
			}
			assert.Equal(t, []string{"a", "b", "b"}, s.words("done"))
			execute(old, "SELECT FROM neighbour")

			if parameters != "" {
				s.store = old
				assert.Contains(t, s.exits(2, s.do("status")).stderr, "add schema=NAME or table=NAME to the URL")
			}
		})
	}
}

func TestTheManualsBackupAndRestoreOfSQLite(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	s := newSite(t, twoStages, "id\na\nb\n")
	s.store = s.path("drydock.db")
	running := s.start(s.runArgs(record, "--wait", "--lease", "1s"))
	running.awaitOutput("a succeeded")
	require.NoError(t, s.followManual("Back up SQLite"))
	s.must("cancel", "r")
	running.kill()

	require.NoError(t, s.followManual("Restore SQLite"))
	assert.Equal(t, map[string]string{"a": "succeeded", "b": "pending"}, s.states())
	s.must("approve", "r", "two")
	s.exits(0, s.run(record))
	assert.Equal(t, "a\nb", strings.TrimSpace(s.read("done")))
}
