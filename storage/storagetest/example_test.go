package storagetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/storagetest"
)

// myStore stands for a store of your own.
type myStore struct{ storage.Store }

func openMyStore() myStore { return myStore{memory.New()} }

func (s myStore) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	return s.Store.Commit(ctx, writes...)
}

func TestMyStore(t *testing.T) {
	storagetest.Run(t, func(*testing.T) storage.Store {
		return openMyStore() // a new, empty one each time
	})
}

// TestMyStore runs the suite. Among much else, it wants a store to refuse a
// commit that names a record twice.
func Example() {
	check := storage.Write{Action: storage.Check, Key: "lease"}
	err := openMyStore().Commit(context.Background(), check, check)
	fmt.Println(errors.Is(err, storage.ErrInvalid))
	// Output: true
}
