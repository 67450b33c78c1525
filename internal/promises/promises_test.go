package promises

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOneReplica(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) { play(t, seed, setting{replicas: 1}) })
}

func TestThreeReplicasOnAFailingStore(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) { play(t, seed, setting{replicas: 3, failingStore: true}) })
}

func TestGuardsAcrossReplicas(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) {
		play(t, seed, setting{replicas: 3, failingStore: true, guarded: true})
	})
}

func TestSameInputsGiveSameDecisions(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64) {
		s := setting{replicas: 1, steady: true, guarded: seed%3 == 0}
		plain := play(t, seed, s)
		s.shuffled, s.zone = true, time.FixedZone("", -34200)
		elsewhere := play(t, seed, s)
		if !maps.EqualFunc(plain.decisions, elsewhere.decisions, slices.Equal) {
			t.Fatalf("another zone and another order of listing changed the decisions\n%s", firstDifference(plain.story, elsewhere.story))
		}
	})
}

// firstDifference shows two stories around the line at which they part.
func firstDifference(a, b []string) string {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	lines := func(story []string, from, to int) string {
		return strings.Join(story[max(0, from):min(to, len(story))], "\n")
	}
	return fmt.Sprintf("both:\n%s\n\none:\n%s\n\nthe other:\n%s", lines(a, same-8, same), lines(a, same, same+8), lines(b, same, same+8))
}

func forSeeds(t *testing.T, quick uint64, test func(*testing.T, uint64)) {
	first, last := uint64(1), quick
	if text := os.Getenv("DRYDOCK_SEEDS"); text != "" {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		var err error
		first, err = strconv.ParseUint(from, 10, 64)
		require.NoError(t, err, "DRYDOCK_SEEDS is a seed such as 7, or a range such as 1-5000")
		last, err = strconv.ParseUint(to, 10, 64)
		require.NoError(t, err, "DRYDOCK_SEEDS is a seed such as 7, or a range such as 1-5000")
		require.LessOrEqual(t, first, last, "DRYDOCK_SEEDS selects no seed")
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}

// play runs one world to its end.
func play(t *testing.T, seed uint64, s setting) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(seed, s)
		w.unfold()
		w.everyOrchestrationEnds()
		w.noLockOutlivesItsOperation()
		w.close()

		if w.broken != "" {
			test, _, _ := strings.Cut(t.Name(), "/")
			t.Fatalf("%s\n\nseed %d broke a promise: %s\nagain: DRYDOCK_SEEDS=%d go test ./internal/promises -run %s",
				w.told(), seed, w.broken, seed, test)
		}
		if os.Getenv("DRYDOCK_SEEDS") == fmt.Sprint(seed) {
			t.Log(w.told())
		}
	})
	return w
}
