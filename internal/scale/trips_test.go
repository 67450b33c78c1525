package scale_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage/memory"
)

func TestALaterRolloutReadsItsLocksWhileItCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := teststore.Wrap(memory.New())
		store.Lag(10 * time.Millisecond)
		broker := newBroker(t, store, newFleet(800))
		first := broker.rollOut(t, "first") // It reads no locks.
		broker.rollOut(t, "second")
		third := broker.rollOut(t, "third")
		t.Log(first, third)
		assert.Less(t, third, first+first/10)
	})
}
