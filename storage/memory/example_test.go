package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

func Example() {
	ctx := context.Background()
	store := memory.New()

	err := store.Commit(ctx,
		storage.Write{Action: storage.Put, Key: "eu-1", Version: 1, Tag: "succeeded"},
		storage.Write{Action: storage.Put, Key: "eu-2", Version: 2, Tag: "pending"},
		storage.Write{Action: storage.Put, Key: "us-1", Version: 3, Tag: "pending"},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Count(ctx, "eu-"))
	// Output: map[pending:1 succeeded:1] <nil>
}
