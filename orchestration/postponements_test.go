package orchestration_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// postponed is the orchestration "v1", in which the tenant of "a" has asked for Friday.
func postponed(w *world) (submitted, *replica) {
	v1, r := w.launch(orch.Spec{ID: "v1", Waves: unapproved})
	w.ok(v1.reschedule(orch.When{NotBefore: at("Fri 00:00")}, "a"))
	return v1, r
}

func TestASupersedingOperationInheritsAPostponement(t *testing.T) {
	for name, before := range map[string]func(w *world, v1 submitted) (supersedes string){
		"from a running orchestration": func(*world, submitted) string { return "v1" },
		"from a canceled one": func(w *world, v1 submitted) string {
			w.ok(v1.cancel())
			return "v1"
		},
		"through another": func(w *world, _ submitted) string {
			w.submit(orch.Spec{ID: "between", Supersedes: []string{"v1"}, Waves: unapproved})
			w.until("00:01")
			return "between"
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				v1, r := postponed(w)
				v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{before(w, v1)}, Notify: true})
				w.until("00:10")
				r.restart()
				w.until("00:20")
				assert.Equal(t, "a pending, b succeeded", v2.states())
				assert.Equal(t, at("Fri 00:00"), v2.op("a").NotBefore)
				assert.Contains(t, v2.explain("a").Message, "in an orchestration that this one supersedes")
				assert.Regexp(t, `^00:0\d scheduled for Fri 00:00$`, w.told("a"))
				w.jump("Fri 00:00")
				assert.Equal(t, "succeeded Fri 00:05", v2.end())
			})
		})
	}
}

func TestAPostponementIsInheritedWhicheverCommitACrashFollows(t *testing.T) {
	for commits := range 12 {
		t.Run(fmt.Sprint(commits), func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				_, r := postponed(w)
				r.stop()
				v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}})
				w.startOn(w.connect().cutAfter(commits)).restart()
				w.until("00:10")
				assert.Equal(t, "a pending, b succeeded", v2.states())
			})
		})
	}
}

func TestAPostponementIsInheritedAsItStandsAtTheSuccessorsStart(t *testing.T) {
	for name, when := range map[string]orch.When{
		"later": {NotBefore: at("Sat 00:00")}, "sooner": {NotBefore: at("Tue 00:00")},
		"in the past": {NotBefore: at("00:10")}, "taken back": {Immediate: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				v1, _ := postponed(w)
				v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}, Start: at("00:20"), Waves: unapproved})
				w.until("00:05")
				assert.Equal(t, at("Fri 00:00"), v2.op("a").NotBefore)
				w.ok(v1.reschedule(when, "a"))
				w.until("00:21")
				assert.Equal(t, when.NotBefore, v2.op("a").NotBefore)
				assert.False(t, v2.op("a").Immediate)
			})
		})
	}
}

func TestARuntimeThatIsInsertedLaterInheritsItsPostponement(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		postponed(w)
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}, Targets: orch.IDs("b"), Parallel: count(2)})
		w.until("00:01")
		w.ok(v2.insert("a"))
		w.until("00:20")
		assert.Equal(t, "a pending, b succeeded", v2.states())
	})
}

func TestARescheduleInTheSuccessorReplacesAnInheritedPostponement(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		_, r := postponed(w)
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}})
		w.until("00:01")
		require.Equal(t, "a pending", v2.states())
		w.ok(v2.reschedule(orch.When{NotBefore: at("00:30")}, "a"))
		r.restart()
		assert.Equal(t, "succeeded 00:35", v2.end())
	})
}

func TestASpecThatIgnoresWindowsInheritsNoPostponement(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		postponed(w)
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}, IgnoreWindows: true})
		assert.Equal(t, "succeeded 00:05", v2.end())
	})
}

func TestAnInheritedPostponementOutlastsTheOrchestrationThatItCameFrom(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		v1, r := postponed(w)
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"v1"}})
		v1.end()
		w.ok(v1.delete())
		r.restart()
		w.until("00:20")
		assert.Equal(t, at("Fri 00:00"), v2.op("a").NotBefore)
		assert.Empty(t, w.ran())
	})
}
