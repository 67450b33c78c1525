package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/drydock/drydock/orchestration"
)

// prober is the verifier. It does on each migrated database what the tenants' application does.
type prober struct{ dir string }

func (p prober) Verify(ctx context.Context, soak orchestration.Soak) error {
	for _, runtime := range soak.Runtimes {
		if err := (tenant{p.dir, runtime.ID}).trySplittingAnOrder(ctx); err != nil {
			return fmt.Errorf("%s cannot split an order: %w", runtime.ID, err)
		}
	}
	return nil
}

// trySplittingAnOrder keeps nothing of what it writes.
func (t tenant) trySplittingAnOrder(ctx context.Context) error {
	return t.with("rw", func(db *sql.DB) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return orchestration.Temporary(err) // A busy database says nothing of its version.
		}
		defer func() { _ = tx.Rollback() }()
		_, err = tx.ExecContext(ctx, `INSERT INTO orders SELECT * FROM orders LIMIT 1`)
		return err
	})
}
