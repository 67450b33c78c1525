package postgres

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A commit is confirmed once the synchronous standbys have it, if there are any.
//
// The server commits locally and then waits for them. If statement_timeout or a
// cancel request ends that wait, it reports success with only a warning, and
// every session sees a commit that a failover would lose.
//
// Turning the timeout off in a statement pipelined before the CALL is no cure.
// PostgreSQL 18 makes a transaction block of such a pipeline, in which the
// procedure may not commit.

var errUnconfirmed = errors.New("the wait for the synchronous standby was canceled")

// selectMayNotWait asks whether the session's commits skip the wait, or hide
// the warning that it was cut short.
const selectMayNotWait = `SELECT current_setting('synchronous_commit') = 'local' OR current_setting('client_min_messages') = 'error'`

// confirm returns once every commit that the server has shown so far is
// confirmed. Standbys get the log in order, so it waits for a write of its own:
// a row that is inserted and deleted again, and never seen. Without synchronous
// standbys it writes nothing.
func (s *Store) confirm(ctx context.Context, conn *pgx.Conn) error {
	const key = `chr(1) || 'confirmation ' || pg_backend_pid()`
	// Unlike a COMMIT inside a procedure, this one is not subject to statement_timeout.
	results := conn.PgConn().Exec(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED;
		INSERT INTO `+s.names.table+` (key, version, tag, value)
			SELECT `+key+`, 0, '', '' WHERE current_setting('synchronous_standby_names') <> '';
		SET LOCAL enable_seqscan = off;
		DELETE FROM `+s.names.table+` WHERE key = `+key+`;
		SET LOCAL synchronous_commit = on;
		SET LOCAL client_min_messages = warning;
		COMMIT;
		SELECT true`)
	outcome, err := readOutcome(conn.PgConn(), results, 1)
	if err == nil && outcome.waitCutShort {
		return errUnconfirmed
	}
	return err
}

// outcome is the server's answer to statements that commit.
type outcome struct {
	// rows has the truth value of each row that they returned.
	rows []bool
	// waitCutShort says that the server stopped waiting for a standby.
	waitCutShort bool
}

// readOutcome reads the answer to statements that commit and then return the
// given number of rows, and closes their results.
//
// It reads the protocol's messages itself, because pgx gives warnings only to a
// hook in the pool's configuration, which may be the application's.
func readOutcome(conn *pgconn.PgConn, results *pgconn.MultiResultReader, rows int) (outcome, error) {
	if !conn.IsBusy() { // They could not be sent.
		return outcome{}, results.Close()
	}
	var o outcome
	for len(o.rows) < rows {
		message, err := conn.Frontend().Receive()
		if err != nil {
			// Closing meets the same failure, and ends the connection as pgx always does.
			return outcome{}, cmp.Or(results.Close(), err)
		}
		switch message := message.(type) {
		case *pgproto3.DataRow:
			o.rows = append(o.rows, isTrue(message.Values[0]))
		case *pgproto3.NoticeResponse:
			// Unlike the warning's text, the routine's name is never translated.
			if message.Routine == "SyncRepWaitForLSN" {
				o.waitCutShort = true
			}
		case *pgproto3.ErrorResponse:
			refusal := pgconn.ErrorResponseToPgError(message)
			return outcome{}, errors.Join(refusal, results.Close())
		}
	}
	return o, results.Close()
}
