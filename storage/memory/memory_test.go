package memory_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/storagetest"
)

func TestConformance(t *testing.T) {
	storagetest.Run(t, func(*testing.T) storage.Store { return memory.New() })
}

// The store grows to dozens of leaves and shrinks to nothing, twice, through
// runs of neighbouring keys and scattered ones.
func TestStaysOrderedWhileGrowingAndShrinking(t *testing.T) {
	const space = 4000
	ctx, store, random := t.Context(), memory.New(), rand.New(rand.NewPCG(3, 4))
	held := map[string]bool{}
	for round := range 120 {
		growing := round/30%2 == 0
		start, stride := random.IntN(space), []int{1, space - 1, 37}[random.IntN(3)]
		count := random.IntN(600)
		if round%60 == 59 {
			count = space
		}
		var writes []storage.Write
		for i := range count {
			key := fmt.Sprintf("%04d", (start+i*stride)%space)
			switch {
			case growing && !held[key]:
				writes = append(writes, storage.Write{Action: storage.Put, Key: key, Version: 1})
				held[key] = true
			case !growing && held[key]:
				writes = append(writes, storage.Write{Action: storage.Delete, Key: key, Expect: 1})
				delete(held, key)
			}
		}
		require.NoError(t, store.Commit(ctx, writes...))

		want := slices.Sorted(maps.Keys(held))
		require.Equal(t, want, listKeys(t, store, storage.Query{}))
		after := fmt.Sprintf("%04d", start)
		at, _ := slices.BinarySearch(want, after)
		below := append([]string(nil), want[:at]...)
		slices.Reverse(below)
		require.Equal(t, below, listKeys(t, store, storage.Query{After: after, Reverse: true}))
	}
	require.Empty(t, held)
}

func listKeys(t *testing.T, store storage.Store, q storage.Query) (keys []string) {
	records, err := store.List(t.Context(), q)
	require.NoError(t, err)
	for _, r := range records {
		keys = append(keys, r.Key)
	}
	return keys
}
