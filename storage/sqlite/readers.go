package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync"
)

// readers run a store's queries.
type readers interface {
	// query runs one statement, which sees one snapshot, and has scan read its
	// rows. It may call scan more than once, and the last call counts.
	query(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error
	Close() error
}

// maxReaders lets short reads pass a few long listings.
const maxReaders = 8

// waitForLocks is a reader's pragma. In WAL mode a reader waits only while
// another process recovers or closes.
var waitForLocks = fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds())

// readerPool keeps its connections open, and its statements prepared.
type readerPool struct {
	db         *sql.DB
	statements sync.Map // of SQL to its *sql.Stmt
}

func openReaders(file string) (*readerPool, error) {
	db, err := sql.Open("sqlite", dsn(file, "rw", "query_only(ON)", waitForLocks))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxReaders)
	db.SetMaxIdleConns(maxReaders)
	return &readerPool{db: db}, nil
}

func (p *readerPool) query(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	stmt, err := p.prepared(ctx, query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return cmp.Or(scan(rows), rows.Err())
}

func (p *readerPool) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := p.statements.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := p.db.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := p.statements.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (p *readerPool) Close() error { return p.db.Close() }
