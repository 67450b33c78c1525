package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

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

// Commit implements [storage.Store].
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || len(writes) == 0 {
		return err
	}
	args := encodeCommit(writes)
	return s.withConn(ctx, func(conn *pgconn.PgConn) error {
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
	})
}

// call runs commit.sql. With no error, false means that nothing was applied.
func (s *Store) call(ctx context.Context, conn *pgconn.PgConn, args [][]byte) (applied bool, err error) {
	result := conn.ExecParams(ctx, "CALL "+s.names.procedure+"($1, $2, $3, $4, $5, $6, $7, NULL)", args, nil, allBinary, nil).Read()
	if e, ok := errors.AsType[*pgconn.PgError](result.Err); ok && (e.Code == uniqueViolation || e.Code == deadlockDetected) {
		return false, nil
	}
	if result.Err != nil {
		return false, result.Err
	}
	return string(result.Rows[0][0]) == "t", nil
}

// findConflict names a record that is not as a write expects, if there is one.
// Asking afterwards keeps that work out of the commits that succeed.
func (s *Store) findConflict(ctx context.Context, conn *pgconn.PgConn, writes []storage.Write) error {
	result := conn.ExecParams(ctx, `SELECT w.key FROM unnest($1::text[], $2::bigint[]) w (key, expect)
		WHERE w.expect <> coalesce((SELECT r.version FROM `+s.names.table+` r WHERE r.key = w.key), 0) LIMIT 1`,
		[][]byte{
			arrayOf(pgtype.TextOID, len(writes), func(i int) string { return writes[i].Key }),
			bigintArray(len(writes), func(i int) storage.Version { return writes[i].Expect }),
		}, nil, allBinary, allBinary).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return result.Err
	}
	return &storage.ConflictError{Key: string(result.Rows[0][0])}
}

// encodeCommit returns the arguments of commit.sql. Every commit takes its rows
// in one order: those that exist by key, then those that do not by key. So two
// can deadlock only if they disagree on whether a record exists.
func encodeCommit(writes []storage.Write) [][]byte {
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
		steps []string
		ends  []int
	)
	for i, w := range sorted {
		if i+1 == n || stepOf(sorted[i+1]) != stepOf(w) {
			steps, ends = append(steps, stepOf(w)), append(ends, i+1)
		}
	}
	return [][]byte{
		textArray(steps),
		bigintArray(len(ends), func(i int) int { return ends[i] }),
		arrayOf(pgtype.TextOID, n, func(i int) string { return sorted[i].Key }),
		bigintArray(n, func(i int) storage.Version { return sorted[i].Expect }),
		bigintArray(n, func(i int) storage.Version { return sorted[i].Version }),
		arrayOf(pgtype.TextOID, n, func(i int) string { return sorted[i].Tag }),
		arrayOf(pgtype.ByteaOID, n, func(i int) []byte { return sorted[i].Value }),
	}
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
