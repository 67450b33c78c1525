package orchestration_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/teststore"
	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

func TestAnUnfinishedCopyOfAStoreIsNotDriven(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.submit(orch.Spec{})
		config := w.config
		config.Store = memory.New()
		// The copy can neither remove its marker nor undo its work, as if it had been killed.
		_, err := storage.Copy(w.ctx, w.store, teststore.Wrap(config.Store).BeforeCommit(func(writes []storage.Write) error {
			if writes[len(writes)-1].Action == storage.Delete {
				return assert.AnError
			}
			return nil
		}))
		assert.ErrorIs(t, err, assert.AnError)

		_, err = w.newManager(config).Run(w.ctx, complete(orch.Spec{}))
		assert.ErrorIs(t, err, orch.ErrUnreadable)
		assert.ErrorContains(t, err, "unfinished")
		assert.Empty(t, w.ran())
	})
}
