// Tutorial is the broker that docs/tutorial.md builds, step by step.
package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

type broker struct{ db *pgxpool.Pool }

// Resolve lists every instance. The manager keeps those that the targets select.
func (b broker) Resolve(ctx context.Context, _ orchestration.Targets) ([]orchestration.Runtime, error) {
	rows, err := b.db.Query(ctx, "SELECT id, cluster, own_window FROM instances")
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (orchestration.Runtime, error) {
		var id, cluster, text string
		if err := row.Scan(&id, &cluster, &text); err != nil {
			return orchestration.Runtime{}, err
		}
		own, err := window.Parse(text)
		return orchestration.Runtime{
			ID:      id,
			Labels:  map[string]string{"cluster": cluster},
			Windows: []window.Window{own},
		}, err
	})
}

// Execute upgrades one instance. Doing that twice does no harm.
func (b broker) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	log.Println("upgrading", op.Runtime.ID)
	updated, err := b.db.Exec(ctx, "UPDATE instances SET version = $1 WHERE id = $2 AND NOT disk_full",
		op.Parameters["version"], op.Runtime.ID)
	if err != nil {
		return orchestration.Result{}, orchestration.Temporary(err)
	}
	if updated.RowsAffected() == 0 {
		return orchestration.Result{}, errors.New("the disk is full")
	}
	return orchestration.Result{}, nil
}

func run(ctx context.Context) error {
	db, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer db.Close()
	store, err := postgres.New(ctx, db, postgres.Options{})
	if err != nil {
		return err
	}
	manager, err := orchestration.New(orchestration.Config{
		Store:      store,
		Resolver:   broker{db},
		Kinds:      map[string]orchestration.Kind{"upgrade": {Executor: broker{db}}},
		PolicyFunc: config.FollowPolicy("policy.yaml"),
		Logger:     logr.FromSlogHandler(slog.Default().Handler()),
	})
	if err != nil {
		return err
	}
	_, err = manager.Submit(ctx, orchestration.Spec{
		ID:         "v17",
		Kind:       "upgrade",
		Parameters: map[string]string{"version": "17"},
		Targets:    orchestration.All(),
		Parallel:   strategy.Count(4),
	})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
