package claim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/storage/memory"
)

func TestEachLockOfACommitGetsItsOwnChangeAndKeepsItsOwnPast(t *testing.T) {
	store := memory.New()
	runtimes := []string{"a", "b", "c", "d"}
	read := func() []claim.Lock {
		locks, err := claim.ReadLocks(t.Context(), store, runtimes)
		require.NoError(t, err)
		return locks
	}
	commit := func(c claim.Claimant, change func(claim.Writer)) {
		var writes record.Writes
		change(claim.NewWriter(&writes, c))
		require.NoError(t, writes.Do(t.Context(), store))
	}
	first := claim.Claimant{ID: "first", Kind: "upgrade", Serial: 1}
	second := claim.Claimant{ID: "second", Kind: "upgrade", Serial: 2}
	third := claim.Claimant{ID: "third", Kind: "upgrade", Serial: 3}

	// The second has been on a and b.
	locks := read()
	commit(second, func(w claim.Writer) { locks[0], locks[1] = w.Take(locks[0], false), w.Take(locks[1], false) })
	commit(second, func(w claim.Writer) { w.Release(locks[0]); w.Release(locks[1]) })

	locks = read()
	commit(third, func(w claim.Writer) {
		for i := range locks {
			locks[i] = w.Take(locks[i], runtimes[i] == "d")
		}
	})
	assert.Equal(t, read(), locks, "Take returns each lock as the store has it")
	assert.False(t, locks[2].Counted())
	assert.True(t, locks[3].Counted())

	commit(third, func(w claim.Writer) {
		w.Release(locks[0])
		w.GiveBack(locks[1])
		w.GiveBack(locks[2])
		w.Release(locks[3])
	})
	var latest []string
	for _, lock := range read() {
		assert.True(t, lock.IsFree())
		latest = append(latest, lock.LaterStarter(first))
	}
	assert.Equal(t, []string{"third", "second", "", "third"}, latest)
	assert.Zero(t, read()[2].Version(), "a lock that says nothing has no record")
}
