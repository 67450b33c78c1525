package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

// schema is what a database should be at.
type schema struct {
	Version int `json:"version"`
}

// A migration leads up to a version from the one before, and down again.
type migration struct{ up, down string }

// migrations are by the version that they lead up to. Version 3 is a bad one:
// it applies cleanly, and then no order can be split.
var migrations = map[int]migration{
	2: {
		up:   `UPDATE orders SET price = price * 100; ALTER TABLE orders RENAME COLUMN price TO cents`,
		down: `UPDATE orders SET cents = cents / 100.0; ALTER TABLE orders RENAME COLUMN cents TO price`,
	},
	3: {
		up:   `CREATE UNIQUE INDEX one_each ON orders (reference)`,
		down: `DROP INDEX one_each`,
	},
}

// route returns the statements that lead from one version to another.
func route(from, to int) (statements []string) {
	for v := from + 1; v <= to; v++ {
		statements = append(statements, migrations[v].up)
	}
	for v := from; v > to; v-- {
		statements = append(statements, migrations[v].down)
	}
	return statements
}

// previousVersion is the output that has the version which an operation found.
const previousVersion = "previous"

// migrator brings each database to the version in the operation's parameters,
// or in a revert back to the one that it had.
type migrator struct {
	dir    string
	update orchestration.Executor
}

func newMigrator(dir string, store storage.Store) migrator {
	describe := func(ctx context.Context, op orchestration.Operation) (update.Config[schema], schema, error) {
		t := tenant{dir, op.Runtime.ID}
		config := update.Config[schema]{Name: t.id, Workload: t, Keeper: update.InStore(store), Baseline: t.schema}
		current, err := t.schema(ctx)
		if err != nil {
			return config, schema{}, orchestration.Temporary(err)
		}
		wanted, err := wantedSchema(op, current)
		return config, wanted, err
	}
	return migrator{dir: dir, update: update.Executor(describe)}
}

// wantedSchema refuses a wrong version while the database is still in service. Only a revert may go down.
func wantedSchema(op orchestration.Operation, current schema) (schema, error) {
	text, lowest := op.Parameters["version"], current.Version
	if op.Reverts != nil {
		text, lowest = op.Reverts.Outputs[previousVersion], 1
	}
	version, _ := strconv.Atoi(text)
	if version < lowest || version > len(migrations)+1 {
		return schema{}, fmt.Errorf("no migration leads from version %d to %q", current.Version, text)
	}
	return schema{version}, nil
}

func (m migrator) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	if op.Reverts != nil && op.Reverts.Outputs[previousVersion] == "" {
		return orchestration.Skip("the rollout failed before it changed anything"), nil
	}
	if op.Outputs[previousVersion] == "" {
		found, err := tenant{m.dir, op.Runtime.ID}.schema(ctx)
		if err != nil {
			return orchestration.Result{}, orchestration.Temporary(err)
		}
		return orchestration.Continue(map[string]string{previousVersion: strconv.Itoa(found.Version)}), nil
	}
	return m.update.Execute(ctx, op)
}

func (m migrator) DryRun(ctx context.Context, op orchestration.Operation) (string, error) {
	return m.update.(orchestration.DryRunner).DryRun(ctx, op)
}
