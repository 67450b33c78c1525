package update_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage/memory"
)

type schema struct {
	Version int `json:"version"`
}

// migrations[v] leads to version v. Each statement commits by itself, as in a
// database without transactional DDL, so a failure really leaves half a migration.
var migrations = map[int][]string{
	2: {
		`ALTER TABLE orders ADD COLUMN cents INTEGER`,
		`UPDATE orders SET cents = euros * 100`,
		`ALTER TABLE orders DROP COLUMN euros`,
	},
	3: {
		`DELETE FROM orders WHERE id % 2 = 0`,
		`CREATE UNIQUE INDEX one_each ON orders (customer)`,
	},
}

// database is a SQLite file as a workload. Its table "run" says whether it is in
// service. A new run begins as a copy of the snapshot, so it is safe to repeat.
type database struct {
	dir string
	// around is called before and after each effect.
	around   func(point string)
	migrated int
}

func (d *database) path() string { return filepath.Join(d.dir, "shop.db") }

func (d *database) with(f func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", d.path()+"?_pragma=synchronous(off)&_pragma=journal_mode(memory)")
	if err != nil {
		return err
	}
	defer db.Close()
	return f(db)
}

func (d *database) exec(query string, args ...any) error {
	d.around("before " + query)
	err := d.with(func(db *sql.DB) error {
		_, err := db.Exec(query, args...)
		return err
	})
	d.around("after " + query)
	return err
}

func (d *database) scan(query string, into ...any) error {
	return d.with(func(db *sql.DB) error { return db.QueryRow(query).Scan(into...) })
}

func (d *database) Observe(context.Context) (update.Observation, error) {
	var seen update.Observation
	var revision string
	err := d.scan(`SELECT id, state, revision FROM run`, &seen.Run, &seen.State, &revision)
	seen.Parts = map[string]string{"schema": revision}
	return seen, err
}

func (d *database) TriggerSnapshot(_ context.Context, s update.Snapshot) (string, error) {
	file := filepath.Join(d.dir, s.ID)
	if _, err := os.Stat(file); err == nil {
		return "", nil
	}
	if err := errors.Join(os.RemoveAll(file+".tmp"), d.exec(`VACUUM INTO ?`, file+".tmp")); err != nil {
		return "", err
	}
	return "", os.Rename(file+".tmp", file)
}

func (d *database) PollSnapshot(_ context.Context, s update.Snapshot) (update.SnapshotResult, error) {
	file := filepath.Join(d.dir, s.ID)
	_, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return update.SnapshotResult{Failure: "no such snapshot"}, nil
	}
	return update.SnapshotResult{Location: file}, err
}

func (d *database) Stop(_ context.Context, run string) error {
	return d.exec(`UPDATE run SET state = ? WHERE id = ?`, update.Canceled, run)
}

func (d *database) Apply(context.Context, update.Change[schema]) (bool, error) { return true, nil }

func (d *database) Restore(_ context.Context, run update.Run[schema]) (string, error) {
	var version int
	if err := errors.Join(d.copyBack(run.Snapshot), d.scan(`SELECT version FROM run`, &version)); err != nil {
		return "", err
	}
	for ; version < run.Spec.Version; version++ {
		for _, statement := range migrations[version+1] {
			if err := d.exec(statement); err != nil {
				return "", update.Permanent(err)
			}
		}
	}
	d.around("migrated")
	d.migrated++
	return "", d.with(func(db *sql.DB) error {
		_, err := db.Exec(`UPDATE run SET id = ?, state = ?, revision = ?, version = ?`, run.ID, update.Running, run.Revision, version)
		return err
	})
}

// copyBack puts the snapshot in the database's place, out of service.
func (d *database) copyBack(snapshot string) error {
	staged := &database{dir: filepath.Join(d.dir, "staged"), around: d.around}
	var run string
	data, err := os.ReadFile(snapshot)
	err = errors.Join(err, d.scan(`SELECT id FROM run`, &run), os.MkdirAll(staged.dir, 0o700), os.WriteFile(staged.path(), data, 0o600))
	if err = errors.Join(err, staged.exec(`UPDATE run SET id = ?, state = ?`, run, update.Canceled)); err != nil {
		return err
	}
	return os.Rename(staged.path(), d.path())
}

// shop is a database of 200 orders at version 1, and its updater.
type shop struct {
	*database
	*update.Updater[schema]
	update.Keeper
	t *testing.T
}

func newShop(t *testing.T) *shop {
	s := &shop{database: &database{dir: t.TempDir(), around: func(string) {}}, Keeper: update.InStore(memory.New()), t: t}
	require.NoError(t, s.exec(`
		CREATE TABLE run (id, state, revision, version);
		INSERT INTO run VALUES ('first', 'Running', '', 1);
		CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, euros INTEGER);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
		INSERT INTO orders SELECT i, 'customer ' || (i % 7), i FROM n`))
	var err error
	s.Updater, err = update.New(update.Config[schema]{
		Name: "shop", Workload: s.database, Keeper: s,
		Parts:    func(schema) []string { return []string{"schema"} },
		Baseline: func(context.Context) (v schema, err error) { return v, s.scan(`SELECT version FROM run`, &v.Version) },
	})
	require.NoError(t, err)
	return s
}

func (s *shop) Save(ctx context.Context, name string, status update.Status, version string) (string, error) {
	s.around("before save")
	defer s.around("after save")
	return s.Keeper.Save(ctx, name, status, version)
}

// settle steps through any crash. Nothing here has to be waited for.
func (s *shop) settle() (err error) {
	for !survives(func() {
		after, stepErr := s.Step(s.t.Context())
		assert.Zero(s.t, after)
		err = stepErr
	}) {
		continue
	}
	return err
}

func (s *shop) migrate(version int) error {
	require.NoError(s.t, s.Set(s.t.Context(), schema{version}))
	return s.settle()
}

func (s *shop) rollBack(revision int) {
	require.NoError(s.t, s.Rollback(s.t.Context(), revision, update.RollbackOptions{Snapshot: true}))
}

func (s *shop) describe(column string) string {
	var rows, sum, version int
	var state, integrity string
	require.NoError(s.t, s.scan(`SELECT count(*), sum(`+column+`), version, state, (SELECT * FROM pragma_integrity_check) FROM orders, run`,
		&rows, &sum, &version, &state, &integrity))
	return fmt.Sprintf("v%d %s %s: %d rows, %d %s", version, state, integrity, rows, sum, column)
}

const (
	atVersion1 = "v1 Running ok: 200 rows, 20100 euros"
	atVersion2 = "v2 Running ok: 200 rows, 2010000 cents"
)

func TestADatabaseIsMigratedAndRolledBack(t *testing.T) {
	s := newShop(t)
	require.NoError(t, s.migrate(1))
	assert.Zero(t, s.migrated)
	require.NoError(t, s.migrate(2))
	assert.Equal(t, atVersion2, s.describe("cents"))

	require.NoError(t, s.exec(`INSERT INTO orders VALUES (201, 'latecomer', 5)`))
	s.rollBack(1)
	require.NoError(t, s.settle())
	assert.Equal(t, atVersion1, s.describe("euros"))

	s.rollBack(2)
	require.NoError(t, s.settle())
	assert.Equal(t, "v2 Running ok: 201 rows, 2010005 cents", s.describe("cents"), "a rollback can be undone")
}

func TestAMigrationThatFailsHalfwayLosesNoRow(t *testing.T) {
	for name, mend := range map[string]func(*shop){
		"rolling back":     func(s *shop) { s.rollBack(2) },
		"setting the spec": func(s *shop) { require.NoError(t, s.Set(t.Context(), schema{2})) },
	} {
		s := newShop(t)
		require.NoError(t, s.migrate(2))
		err := s.migrate(3)
		require.ErrorIs(t, err, update.ErrFailed)
		assert.ErrorContains(t, err, "UNIQUE constraint failed")
		assert.Equal(t, "v2 Canceled ok: 100 rows, 1000000 cents", s.describe("cents"), "half the rows are really gone")

		mend(s)
		require.NoError(t, s.settle(), name)
		assert.Equal(t, atVersion2, s.describe("cents"), name)
	}
}

func TestADatabaseSurvivesACrashAtAnyPoint(t *testing.T) {
	everyCrash(t, func(around func(string)) {
		s := newShop(t)
		during := func(request func()) error {
			s.around = func(string) {}
			request()
			s.around = around
			return s.settle()
		}
		require.NoError(t, during(func() { require.NoError(t, s.Set(t.Context(), schema{2})) }))
		require.ErrorIs(t, during(func() { require.NoError(t, s.Set(t.Context(), schema{3})) }), update.ErrFailed)
		require.NoError(t, during(func() { s.rollBack(2) }))
		assert.Equal(t, atVersion2, s.describe("cents"))
		assert.Equal(t, 2, s.migrated, "it was started once for the migration and once for the rollback")
	})
}
