package storage_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

// A replica writes only while the lease is still its own.
func Example() {
	ctx := context.Background()
	var store storage.Store = memory.New()

	take := storage.Write{Action: storage.Put, Key: "lease", Version: 1, Value: []byte("replica A")}
	takeOver := storage.Write{Action: storage.Put, Key: "lease", Expect: 1, Version: 2, Value: []byte("replica B")}
	fmt.Println(store.Commit(ctx, take), store.Commit(ctx, takeOver))

	err := store.Commit(ctx,
		storage.Write{Action: storage.Put, Key: "operation", Version: 3, Tag: "in progress"},
		storage.Write{Action: storage.Check, Key: "lease", Expect: take.Version},
	)
	if conflict, ok := errors.AsType[*storage.ConflictError](err); ok {
		fmt.Println("replica A lost its", conflict.Key)
	}
	_, err = store.Get(ctx, "operation")
	fmt.Println(err)
	// Output:
	// <nil> <nil>
	// replica A lost its lease
	// no such record
}
