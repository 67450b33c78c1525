package promises

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

// direct plays a fixed story in a world of one runtime, where nothing goes
// wrong by itself and all the checks apply.
func direct(t *testing.T, story func(w *world, runtime string)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, setting{replicas: 1, steady: true, failingStore: true})
		w.fleet, w.mischief, w.faultRate = w.fleet[:1], 0, 0
		defer func() {
			w.close()
			require.Empty(t, w.broken, w.told())
		}()
		story(w, w.fleet[0].ID)
	})
}

func TestAnOwnerThatWakesAfterATakeoverDeliversNothing(t *testing.T) {
	direct(t, func(w *world, runtime string) {
		w.locked(func() {
			w.spells[notifier] = time.Now().Add(pollInterval)
			w.submit(orchestration.Spec{ID: "upgrade", Targets: orchestration.All(), Notice: time.Hour})
			w.processes = append(w.processes, w.boot(0, time.Second))
		})
		// It freezes as it polls the store, with a notice due for another try.
		time.Sleep(time.Second + pollInterval - time.Millisecond)
		w.locked(func() {
			w.processes[0].freezeAfter, w.processes[0].freezeFor = 2, 4*lease
			w.processes = append(w.processes, w.boot(1, 0))
		})
		time.Sleep(3 * lease)
		require.NoError(t, w.client.manager.Skip(context.Background(), "upgrade", []string{runtime}))
		time.Sleep(2 * lease)
		w.locked(func() {
			require.Equal(t, orchestration.NoticeCanceled, w.rollout("upgrade").latest[runtime].lastNotice().Type)
		})
	})
}
