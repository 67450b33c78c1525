package component_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/component"
	"github.com/drydock/drydock/orchestration"
)

type fleetConfig = component.Config[orchestration.Operation, *app]

func (a *app) fleetConfig(parts ...part) fleetConfig {
	return fleetConfig{
		Get:        func(context.Context, orchestration.Operation) (*app, bool, error) { return a, !a.gone, nil },
		Components: parts,
	}
}

func execute(t *testing.T, c fleetConfig, op orchestration.Operation) (orchestration.Result, error) {
	t.Helper()
	d, err := component.New(c)
	require.NoError(t, err)
	return component.Executor(d).Execute(t.Context(), op)
}

func TestTheExecutorsAnswers(t *testing.T) {
	waiting := answering("b", component.Wait(time.Minute, "1 of 3"), nil)
	busy := answering("b", component.Defer(time.Minute, ""), nil)
	skipped, bare := working("a"), part{Name: "a", Install: working("a").Install, Disabled: always}
	skipped.Skip = always
	filtered := new(app).fleetConfig(working("a"))
	filtered.Filter = func(context.Context, *app) (bool, error) { return false, nil }

	for name, tc := range map[string]struct {
		config  fleetConfig
		answer  orchestration.Answer
		after   time.Duration
		message string
	}{
		"done":             {new(app).fleetConfig(working("a")), orchestration.AnswerDone, 0, ""},
		"optional failure": {new(app).fleetConfig(optional(failing("a"))), orchestration.AnswerDone, 0, "a failed: boom"},
		"gone":             {(&app{gone: true}).fleetConfig(working("a")), orchestration.AnswerSkip, 0, "the object is gone"},
		"filtered":         {filtered, orchestration.AnswerSkip, 0, "the filter passed the object over"},
		"waiting":          {new(app).fleetConfig(waiting), orchestration.AnswerPoll, time.Minute, "b is waiting: 1 of 3"},
		"holding back":     {new(app).fleetConfig(waiting, working("c")), orchestration.AnswerPoll, time.Minute, "b is waiting: 1 of 3; held back: c"},
		"not begun":        {new(app).fleetConfig(skipped, busy), orchestration.AnswerDefer, time.Minute, "b is waiting"},
		"nothing removed":  {new(app).fleetConfig(bare, busy), orchestration.AnswerDefer, time.Minute, "b is waiting"},
		"begun by another": {new(app).fleetConfig(working("a"), busy), orchestration.AnswerPoll, time.Minute, "b is waiting"},
	} {
		result, err := execute(t, tc.config, orchestration.Operation{})
		require.NoError(t, err, name)
		assert.Equal(t, orchestration.Result{Answer: tc.answer, After: tc.after, Message: tc.message, Saved: result.Saved}, result, name)
	}
}

func TestAnOperationThatHasBegunIsNeverDeferred(t *testing.T) {
	busy := answering("a", component.Defer(0, ""), nil)
	for want, firsts := range map[orchestration.Answer][]part{
		orchestration.AnswerDefer: {busy},
		orchestration.AnswerPoll:  {answering("a", component.Wait(0, ""), nil), failing("a")},
	} {
		for _, first := range firsts {
			earlier, _ := execute(t, new(app).fleetConfig(first), orchestration.Operation{})
			result, err := execute(t, new(app).fleetConfig(busy), orchestration.Operation{Saved: earlier.Saved})
			require.NoError(t, err)
			assert.Equal(t, want, result.Answer)
		}
	}
}

func TestAPassIsTemporaryOnlyIfAllThatFailedItIs(t *testing.T) {
	flaky := answering("flaky", component.Result{}, orchestration.Temporary(errBoom))
	unreadable := new(app).fleetConfig(working("a"))
	unreadable.Get = func(context.Context, orchestration.Operation) (*app, bool, error) { return nil, false, errBoom }
	unreportable := func(p part) fleetConfig {
		c := new(app).fleetConfig(p)
		c.Report = func(context.Context, *app, component.Status) error { return errBoom }
		return c
	}
	replaced := new(app).fleetConfig(flaky)
	replaced.Complete = func(context.Context, *app, component.Outcome) component.Outcome {
		return component.Outcome{Verdict: component.PassFailed, Err: errBoom}
	}
	for temporary, configs := range map[bool][]fleetConfig{
		true:  {new(app).fleetConfig(flaky), new(app).fleetConfig(optional(failing("a")), flaky), unreadable, unreportable(working("a"))},
		false: {new(app).fleetConfig(failing("a")), new(app).fleetConfig(optional(flaky), failing("a")), unreportable(failing("a")), replaced},
	} {
		for i, c := range configs {
			_, err := execute(t, c, orchestration.Operation{})
			require.ErrorContains(t, err, "boom")
			assert.Equal(t, temporary, orchestration.IsTemporary(err), i)
		}
	}
}

func TestAnOperationRetriesARemovalUntilItsRetriesRunOut(t *testing.T) {
	stuck := optional(failing("stuck"))
	stuck.Disabled = always
	_, err := execute(t, new(app).fleetConfig(stuck, working("a")), orchestration.Operation{})
	require.EqualError(t, err, `component "stuck": boom`)
	assert.True(t, orchestration.IsTemporary(err))

	result, err := execute(t, new(app).fleetConfig(stuck, answering("a", component.Wait(0, ""), nil)), orchestration.Operation{})
	require.NoError(t, err, "no retry is used up while another component is at work")
	assert.Equal(t, orchestration.AnswerPoll, result.Answer)
}

func TestAnOperationThatTimedOutRunsNothing(t *testing.T) {
	var a app
	_, err := execute(t, a.fleetConfig(working("a")), orchestration.Operation{TimedOut: true})
	require.NoError(t, err)
	assert.Empty(t, a.steps)
}
