package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/drydock/drydock/storage"
)

// The server's codes for a transaction that it rolled back because of another.
const (
	uniqueViolation  = "23505"
	deadlockDetected = "40P01"
)

// maxAttempts bounds how often a commit is sent while it is refused although
// every record is as it expects.
const maxAttempts = 3

// Commit implements [storage.Store]. Where there are synchronous standbys, it
// returns nil or a conflict only once they have the commit and all before it.
// While they are away it waits until ctx ends, whatever statement_timeout says.
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || len(writes) == 0 {
		return err
	}
	return s.withConn(ctx, toWrite, func(conn *pgx.Conn) error {
		err := s.apply(ctx, conn, writes)
		if !errors.Is(err, storage.ErrConflict) {
			return err
		}
		// The conflict may be with an unconfirmed attempt of this very commit,
		// which the caller will then take for done.
		return cmp.Or(s.confirm(ctx, conn), err)
	})
}

// apply sends a commit until it is applied or conflicts.
func (s *Store) apply(ctx context.Context, conn *pgx.Conn, writes []storage.Write) error {
	args := encodeCommit(writes)
	for range maxAttempts {
		began := time.Now()
		if applied, err := s.call(ctx, conn, args); applied || err != nil {
			return err
		}
		// Finding nothing amiss means that the commit lost a deadlock, or met a
		// record that is gone again.
		if err := s.findConflict(ctx, conn, writes); err != nil {
			return err
		}
		// The winner of a deadlock must wake and take its row, or this commit
		// takes it again first. A deadlock takes long to find, so it gets a share of that.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Since(began)/4, time.Second)):
		}
	}
	return &storage.ConflictError{Key: writes[0].Key}
}

// call runs commit.sql. With no error, true means that the commit is applied
// and confirmed, and false that nothing was applied.
func (s *Store) call(ctx context.Context, conn *pgx.Conn, args []argument) (applied bool, err error) {
	// The procedure may commit only if nothing came before it in its transaction.
	results, err := send(ctx, conn,
		statement{sql: "BEGIN"}, statement{sql: selectMayNotWait}, statement{sql: "COMMIT"},
		statement{"CALL " + s.names.procedure + "($1, $2, $3, $4, $5, $6, $7, NULL)", args})
	if err != nil {
		return false, err
	}
	outcome, err := readOutcome(conn.PgConn(), results, 2)
	if hasCode(err, uniqueViolation, deadlockDetected) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	mayNotWait := outcome.rows[0]
	applied = outcome.rows[1]
	if applied && (outcome.waitCutShort || mayNotWait) {
		return true, s.confirm(ctx, conn)
	}
	return applied, nil
}

// findConflict names a record that is not as a write expects, if there is one.
// Asking afterwards keeps that work out of the commits that succeed.
func (s *Store) findConflict(ctx context.Context, conn *pgx.Conn, writes []storage.Write) error {
	keys := make([]string, len(writes))
	expected := make([]int64, len(writes))
	for i, w := range writes {
		keys[i] = w.Key
		expected[i] = int64(w.Expect)
	}
	var conflict error
	err := query(ctx, conn, func(row [][]byte) { conflict = &storage.ConflictError{Key: string(row[0])} }, statement{
		`SELECT w.key FROM unnest($1::text[], $2::bigint[]) w (key, expect)
		WHERE w.expect <> coalesce((SELECT r.version FROM ` + s.names.table + ` r WHERE r.key = w.key), 0) LIMIT 1`,
		[]argument{texts(keys), bigints(expected)},
	})
	return cmp.Or(err, conflict)
}

// encodeCommit returns the arguments of commit.sql. Every commit takes its rows
// in one order: those that exist by key, then those that do not by key. So two
// can deadlock only if they disagree on whether a record exists.
func encodeCommit(writes []storage.Write) []argument {
	n := len(writes)
	sorted := make([]*storage.Write, n)
	for i := range writes {
		sorted[i] = &writes[i]
	}
	slices.SortFunc(sorted, func(a, b *storage.Write) int {
		if (a.Expect == 0) != (b.Expect == 0) {
			return cmp.Compare(b.Expect, a.Expect)
		}
		return strings.Compare(a.Key, b.Key)
	})
	var (
		steps    []string
		ends     []int64
		keys     = make([]string, n)
		expected = make([]int64, n)
		versions = make([]int64, n)
		tags     = make([]string, n)
		values   = make([][]byte, n)
	)
	for i, w := range sorted {
		if i+1 == n || stepOf(sorted[i+1]) != stepOf(w) {
			steps = append(steps, stepOf(w))
			ends = append(ends, int64(i+1))
		}
		keys[i] = w.Key
		expected[i] = int64(w.Expect)
		versions[i] = int64(w.Version)
		tags[i] = w.Tag
		values[i] = w.Value
		if w.Value == nil { // It would be sent as NULL.
			values[i] = []byte{}
		}
	}
	return []argument{texts(steps), bigints(ends), texts(keys), bigints(expected), bigints(versions), texts(tags), byteas(values)}
}

// stepOf names the branch of commit.sql that does a write.
func stepOf(w *storage.Write) string {
	switch {
	case w.Expect == 0 && w.Action == storage.Put:
		return "insert"
	case w.Expect == 0:
		return "absent"
	case w.Action == storage.Put:
		return "update"
	case w.Action == storage.Delete:
		return "delete"
	default:
		return "check"
	}
}
