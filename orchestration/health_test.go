package orchestration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// A doctor is a verifier that gives the answer which it was last told to.
type doctor struct {
	w      *world
	answer error
	asked  []string
}

func (w *world) hireDoctor(interval time.Duration) *doctor {
	d := &doctor{w: w}
	w.config.Verifier = d
	w.config.VerifyInterval = interval
	return d
}

func (d *doctor) Verify(_ context.Context, soak orch.Soak) (answer error) {
	question := hhmm(d.w.Now()) + " "
	for _, r := range soak.Runtimes {
		question += r.ID
	}
	if soak.Final {
		question += " final"
	}
	d.w.locked(func() {
		d.asked = append(d.asked, question)
		answer = d.answer
	})
	return answer
}

func (d *doctor) says(answer error) { d.w.locked(func() { d.answer = answer }) }

// questions lists when it was asked, and about whom: "00:05 a, 00:12 ab final".
func (d *doctor) questions() (asked string) {
	d.w.locked(func() { asked = listOf(d.asked, func(question string) string { return question }) })
	return asked
}

var always = orch.Spec{Verify: orch.VerifyAlways}

func TestTheVerifierIsAskedAtTheFirstSuccessAtEachIntervalAndAfterTheLast(t *testing.T) {
	scenario(t, "a b c d", func(t *testing.T, w *world) {
		d := w.hireDoctor(7 * time.Minute)
		o, _ := w.launch(always)
		assert.Equal(t, "succeeded 00:20", o.end())
		assert.Equal(t, "00:05 a, 00:12 ab, 00:19 abc, 00:20 abcd final", d.questions())
	})
}

func TestOneCheckServesTheSoakAndTheHealth(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		d := w.hireDoctor(7 * time.Minute)
		o, _ := w.launch(orch.Spec{Verify: orch.VerifyAlways, Waves: canary(10 * time.Minute)})
		assert.Equal(t, "succeeded 00:25", o.end())
		assert.Equal(t, "00:05 a, 00:12 a, 00:15 a final, 00:22 ab, 00:25 abc final", d.questions())
	})
}

func TestAnErrorPausesInTheMiddleOfAWave(t *testing.T) {
	scenario(t, "a b c d e", func(t *testing.T, w *world) {
		d := w.hireDoctor(time.Minute)
		o, r := w.launch(always)
		w.until("00:07")
		d.says(errBroken)
		w.until("00:20")
		r.restart()
		w.until("00:30")
		assert.Equal(t, "a 00:00, b 00:05", w.ran())
		assert.Equal(t, &orch.Pause{Cause: strategy.CauseVerifier, Message: "the health check failed: it broke"}, o.get().Pause)
		require.ErrorIs(t, o.resume(), orch.ErrState)

		d.says(nil)
		w.until("00:32")
		assert.True(t, o.get().Pause.Cleared, "it is asked during the pause too")
		w.ok(o.resume())
		assert.Equal(t, "succeeded 00:47", o.end())
	})
}

func TestAcceptedErrorsCountAsGoodAnswersUntilAGoodOneComes(t *testing.T) {
	scenario(t, numbered(20), func(t *testing.T, w *world) {
		d := w.hireDoctor(time.Minute)
		d.says(errBroken)
		o, r := w.launch(orch.Spec{Verify: orch.VerifyAlways, Waves: canary(time.Minute)})
		w.until("00:10")
		w.ok(o.accept(strategy.CauseVerifier))
		w.until("00:22")
		r.restart()
		w.until("00:40")
		assert.Equal(t, orch.InProgress, o.state())
		assert.GreaterOrEqual(t, len(w.callsOn("")), 7)

		d.says(nil)
		w.until("00:42")
		d.says(errBroken)
		w.until("00:44")
		assert.Equal(t, strategy.CauseVerifier, o.cause())
		w.ok(o.accept(strategy.CauseVerifier))
		assert.Contains(t, o.end(), "succeeded")
	})
}

func TestStartsGoOnForTwoIntervalsWithoutAnAnswer(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(fmt.Sprint("restarts ", restarts), func(t *testing.T) {
			scenario(t, "a b c d e f", func(t *testing.T, w *world) {
				d := w.hireDoctor(6 * time.Minute)
				d.says(orch.Temporary(errBroken))
				o, r := w.launch(always)
				if restarts {
					w.until("00:09")
					w.pass(50 * time.Second) // The call that is running then ends within the grace period.
					r.stop()
					w.start()
				}
				w.until("00:59")
				assert.Equal(t, "a 00:00, b 00:05, c 00:10, d 00:15", w.ran())
				assert.Equal(t, orch.InProgress, o.state())
				wait := o.explain("e")
				assert.Equal(t, strategy.WaitVerifier, wait.Code)
				assert.Contains(t, wait.Message, "has not answered since 2027-01-04 00:05")
				assert.Contains(t, wait.Message, "it broke")

				d.says(nil)
				assert.Contains(t, o.end(), "succeeded")
			})
		})
	}
}

func TestAVerifierThatHangsStopsTheStarts(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.config.Verifier = orch.VerifierFunc(func(ctx context.Context, _ orch.Soak) error {
			<-ctx.Done()
			return ctx.Err()
		})
		o, _ := w.launch(always)
		w.until("00:08")
		assert.Equal(t, strategy.WaitVerifier, o.explain("c").Code)
		w.until("01:00")
		assert.Equal(t, "a 00:00, b 00:05", w.ran())
	})
}

func TestAnOrchestrationEndsOnlyAfterAGoodAnswerThatFollowsItsLastOperation(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		d := w.hireDoctor(time.Hour)
		w.script("b", fails)
		o, r := w.launch(always)
		w.until("00:06")
		d.says(orch.Temporary(errBroken))
		w.until("00:20")
		assert.Equal(t, strategy.WaitVerifier, o.get().Waiting.Code)

		r.stop()
		d.says(errBroken)
		w.start()
		w.settle()
		assert.Equal(t, strategy.CauseVerifier, o.cause())
		w.ok(o.accept(strategy.CauseVerifier))
		assert.Equal(t, "failed 00:20", o.end())
	})
}

func TestWithNoSuccessOrAfterACancelNoAnswerIsAwaited(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		d := w.hireDoctor(time.Minute)
		d.says(orch.Temporary(errBroken))
		w.script("a", fails)
		failed, _ := w.launch(orch.Spec{Verify: orch.VerifyAlways, Targets: orch.IDs("a")})
		assert.Equal(t, "failed 00:05", failed.end())
		assert.Empty(t, d.questions())

		canceled := w.submit(orch.Spec{ID: "next", Verify: orch.VerifyAlways})
		w.until("00:30")
		w.ok(canceled.cancel())
		assert.Equal(t, "canceled 00:30", canceled.end())
	})
}

func TestAManagerWithNoVerifierStartsNothingThatIsVerifiedAlways(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		_, err := w.newManager(w.config).RunUnattended(w.ctx, complete(always))
		require.ErrorIs(t, err, orch.ErrBlocked)
		assert.ErrorContains(t, err, "has no verifier")
		assert.Equal(t, strategy.WaitVerifier, submitted{w, "up"}.explain("a").Code)
		assert.Empty(t, w.ran())
	})
}

func TestVerifyTakesOneOfTwoWords(t *testing.T) {
	var spec orch.Spec
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"verify": "allways"}`), &spec), `verify: unknown value "allways" (did you mean "always"?)`)
	assert.ErrorContains(t, complete(orch.Spec{Verify: "never"}).Validate(), "verify: must be soak or always")
	written, err := json.Marshal(orch.Spec{Verify: orch.VerifySoak})
	require.NoError(t, err)
	assert.JSONEq(t, `{"targets": {}}`, string(written))
}

func TestAnAnswerThatAnOutageHeldUpIsAsOldAsItIs(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.script("b", takes(30*time.Second, orch.Result{}, nil))
		w.config.Lease = 2 * time.Hour // The owner outlasts the outage.
		asked := 0
		w.config.Verifier = orch.VerifierFunc(func(context.Context, orch.Soak) error {
			asked++
			if asked > 1 {
				return orch.Temporary(errBroken)
			}
			time.Sleep(time.Second)
			w.setOutage(true)
			time.Sleep(time.Minute) // By then the owner is held up, saving the end of b.
			return nil
		})
		o, _ := w.launch(always)
		w.until("01:00")
		w.setOutage(false)
		w.until("01:10")
		assert.Equal(t, "a succeeded, b succeeded, c pending", o.states())
	})
}
