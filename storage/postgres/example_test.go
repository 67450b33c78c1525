package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/drydock/drydock/storage/postgres"
)

// A broker keeps drydock's table in the database that it already has.
func ExampleNew() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	store, err := postgres.New(ctx, pool, postgres.Options{Schema: "drydock"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Count(ctx, ""))
}

func ExampleDDL() {
	ddl, err := postgres.DDL(postgres.Options{Schema: "drydock"})
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(ddl) {
		if strings.HasPrefix(line, "CREATE") {
			fmt.Println(strings.TrimRight(line, " (;\n"))
		}
	}
	// Output:
	// CREATE SCHEMA IF NOT EXISTS "drydock"
	// CREATE TABLE "drydock"."drydock_records"
	// CREATE PROCEDURE "drydock"."drydock_records_commit_v1"
}
