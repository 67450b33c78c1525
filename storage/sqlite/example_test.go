package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/sqlite"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "drydock")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	store, err := sqlite.Open(ctx, filepath.Join(dir, "drydock.db"), sqlite.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	if err := store.Commit(ctx, storage.Write{Action: storage.Put, Key: "eu-1", Version: 1, Tag: "pending"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Count(ctx, ""))
	// Output: map[pending:1] <nil>
}
