package component_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/component"
)

var errBoom = errors.New("boom")

// app is an object that records what is done to it.
type app struct {
	gone, deleting bool
	steps, reports []string
}

type (
	part   = component.Component[*app]
	config = component.Config[string, *app]
)

func answering(name string, result component.Result, err error) part {
	step := func(verb string) component.Step[*app] {
		return func(_ context.Context, a *app) (component.Result, error) {
			a.steps = append(a.steps, verb+" "+name)
			return result, err
		}
	}
	return part{Name: name, Install: step("install"), Remove: step("remove")}
}

func working(name string) part { return answering(name, component.Result{}, nil) }
func failing(name string) part { return answering(name, component.Result{}, errBoom) }
func always(*app) bool         { return true }

func optional(p part) part {
	p.Optional = true
	return p
}

func (a *app) config(parts ...part) config {
	return config{
		Get:        func(context.Context, string) (*app, bool, error) { return a, !a.gone, nil },
		Components: parts,
		Deleting:   func(a *app) bool { return a.deleting },
		Report: func(_ context.Context, a *app, s component.Status) error {
			a.reports = append(a.reports, strings.TrimSpace(fmt.Sprint(s.Name, " ", s.State, " ", s.Message)))
			return nil
		},
	}
}

// run also checks that Run's error is there exactly when the pass failed.
func run(t *testing.T, c config) component.Outcome {
	t.Helper()
	d, err := component.New(c)
	require.NoError(t, err)
	outcome, err := d.Run(t.Context(), "key")
	if outcome.Verdict == component.PassFailed {
		require.EqualError(t, err, outcome.Err.Error())
	} else {
		require.NoError(t, err)
	}
	return outcome
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	var a app
	noGet, badOrder := a.config(working("a")), a.config(working("a"))
	noGet.Get, badOrder.Order = nil, 3
	for want, c := range map[string]config{
		"Get is required":                                    noGet,
		"Order is 3":                                         badOrder,
		"Components is empty":                                a.config(),
		"Components[1] has no Name":                          a.config(working("a"), working("")),
		`Components[0] ("a") has no Install`:                 a.config(part{Name: "a"}),
		`Components[0] and Components[2] are both named "a"`: a.config(working("a"), working("b"), working("a")),
	} {
		_, err := component.New(c)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnObjectThatIsGoneIsDone(t *testing.T) {
	a := app{gone: true}
	c := a.config(working("a"))
	c.Complete = func(context.Context, *app, component.Outcome) component.Outcome { panic("there is no object") }
	assert.Equal(t, component.Outcome{Verdict: component.PassGone}, run(t, c))
	assert.Empty(t, a.steps)
}

func TestAnErrorOfTheGetterOrFilterRunsNothing(t *testing.T) {
	var a app
	get, filter := a.config(working("a")), a.config(working("a"))
	get.Get = func(context.Context, string) (*app, bool, error) { return nil, false, errBoom }
	filter.Filter = func(context.Context, *app) (bool, error) { return true, errBoom }
	for _, c := range []config{get, filter} {
		outcome := run(t, c)
		assert.Equal(t, component.PassFailed, outcome.Verdict)
		assert.ErrorIs(t, outcome.Err, errBoom)
	}
	assert.Empty(t, a.steps)
}

func TestTheFilterPassesAnObjectOver(t *testing.T) {
	for admit, want := range map[bool]component.Verdict{true: component.PassDone, false: component.PassFiltered} {
		var a app
		c := a.config(working("a"))
		c.Filter = func(context.Context, *app) (bool, error) { return admit, nil }
		assert.Equal(t, want, run(t, c).Verdict)
		assert.Equal(t, admit, len(a.steps) == 1)
	}
}

func TestCompleteSeesTheOutcomeAndMayReplaceIt(t *testing.T) {
	replace := func(with component.Outcome) component.Outcome {
		c := new(app).config(failing("a"))
		c.Complete = func(_ context.Context, _ *app, seen component.Outcome) component.Outcome {
			assert.ErrorIs(t, seen.Err, errBoom)
			return with
		}
		return run(t, c)
	}
	later := component.Outcome{Verdict: component.PassWaiting, After: time.Hour}
	assert.Equal(t, later, replace(later))
	assert.ErrorContains(t, replace(component.Outcome{Verdict: component.PassFailed}).Err, "gave no error")
	assert.ErrorContains(t, replace(component.Outcome{}).Err, "not a verdict")
}

func TestOrder(t *testing.T) {
	for _, tc := range []struct {
		order    component.Order
		deleting bool
		want     string
	}{
		{component.AutomaticOrder, false, "install a, install b"},
		{component.AutomaticOrder, true, "remove b, remove a"},
		{component.InstallOrder, false, "install a, install b"},
		{component.InstallOrder, true, "remove a, remove b"},
		{component.ReverseOrder, false, "install b, install a"},
		{component.ReverseOrder, true, "remove b, remove a"},
	} {
		a := app{deleting: tc.deleting}
		c := a.config(working("a"), working("b"))
		c.Order = tc.order
		assert.Equal(t, component.PassDone, run(t, c).Verdict)
		assert.Equal(t, tc.want, strings.Join(a.steps, ", "))
	}
}

func TestADeletionDuringAPassStopsItAndAsksForAnother(t *testing.T) {
	for _, during := range []int{0, 1} {
		for _, seenBy := range []string{"Get", "the object"} {
			var stored, loaded app
			c := loaded.config(working("a"), working("b"))
			c.Get = func(context.Context, string) (*app, bool, error) {
				if len(loaded.steps) == 0 {
					return &loaded, true, nil
				}
				return &stored, true, nil
			}
			c.Components[during].AfterTurn = func(context.Context, *app, component.Status) error {
				stored.deleting, loaded.deleting = seenBy == "Get", seenBy != "Get"
				return nil
			}
			outcome := run(t, c)
			assert.Equal(t, component.PassWaiting, outcome.Verdict)
			assert.Equal(t, time.Nanosecond, outcome.After)
			assert.NoError(t, outcome.Err)
			assert.Len(t, loaded.steps, during+1)
		}
	}
}

func TestAnObjectThatVanishesDuringAPassEndsIt(t *testing.T) {
	var a app
	c := a.config(working("a"), working("b"))
	c.Components[0].AfterTurn = func(context.Context, *app, component.Status) error {
		a.gone = true
		return nil
	}
	assert.Equal(t, component.PassGone, run(t, c).Verdict)
	assert.Equal(t, []string{"install a"}, a.steps)
}

func TestStatusesAreReported(t *testing.T) {
	disabled, bare, skipped := working("disabled"), working("bare"), working("skipped")
	disabled.Disabled, bare.Disabled, bare.Remove, skipped.Skip = always, always, nil, always
	var a app
	outcome := run(t, a.config(working("good"), disabled, bare, skipped,
		optional(answering("slow", component.Wait(0, "1 of 3"), nil)), failing("bad"), working("held")))

	assert.Equal(t, []string{
		"good Reconciling", "good Available",
		"disabled Reconciling", "disabled Removed",
		"bare Reconciling", "bare Removed",
		"skipped Unmanaged",
		"slow Reconciling", "slow Reconciling 1 of 3",
		"bad Reconciling", "bad Failed boom",
	}, a.reports)
	assert.Equal(t, []string{"install good", "remove disabled", "install slow", "install bad"}, a.steps)
	require.Len(t, outcome.Statuses, 6)
	assert.Equal(t, component.Status{Name: "bad", State: component.Failed, Message: "boom"}, outcome.Statuses[5])

	a = app{deleting: true}
	run(t, a.config(working("good"), skipped))
	assert.Equal(t, []string{"skipped Unmanaged", "good Reconciling", "good Removed"}, a.reports)
	assert.Equal(t, []string{"remove good"}, a.steps)
}

func TestOnlyARequiredComponentHoldsBackTheRest(t *testing.T) {
	waiting, deferring := answering("a", component.Wait(0, ""), nil), answering("a", component.Defer(0, ""), nil)
	for deleting, afterOptionalFailure := range map[bool]component.Verdict{false: component.PassDone, true: component.PassWaiting} {
		for _, tc := range []struct {
			first   part
			verdict component.Verdict
			err     error
		}{
			{failing("a"), component.PassFailed, errBoom},
			{waiting, component.PassWaiting, nil},
			{deferring, component.PassWaiting, nil},
			{optional(failing("a")), afterOptionalFailure, errBoom},
			{optional(waiting), component.PassWaiting, nil},
		} {
			a := app{deleting: deleting}
			c := a.config(tc.first, working("b"))
			c.Order = component.InstallOrder
			outcome := run(t, c)
			assert.Equal(t, tc.verdict, outcome.Verdict)
			assert.ErrorIs(t, outcome.Err, tc.err)
			assert.Equal(t, tc.first.Optional, len(a.steps) == 2)
		}
	}
}

func TestAnOptionalPartThatCouldNotBeRemovedIsTriedAgain(t *testing.T) {
	for _, why := range []string{"deleted", "disabled"} {
		for asked, want := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Hour: time.Hour} {
			a := app{deleting: why == "deleted"}
			stuck := optional(answering("stuck", component.Result{After: asked}, errBoom))
			stuck.Disabled = func(*app) bool { return why == "disabled" }

			outcome := run(t, a.config(working("a"), stuck, working("b")))
			assert.Equal(t, component.PassWaiting, outcome.Verdict, why)
			assert.Equal(t, want, outcome.After, why)
			assert.ErrorIs(t, outcome.Err, errBoom, why)
			assert.Len(t, a.steps, 3, "it holds nobody back")

			stuck.Remove = working("stuck").Remove
			assert.Equal(t, component.PassDone, run(t, a.config(working("a"), stuck, working("b"))).Verdict, why)
		}
	}
}

func TestTheOutcomeNamesThoseHeldBack(t *testing.T) {
	skipped := working("skipped")
	skipped.Skip = always
	for _, blocker := range []part{failing("c"), answering("c", component.Wait(0, ""), nil)} {
		parts := []part{working("a"), working("b"), blocker, skipped, optional(working("d")), working("e")}
		assert.Equal(t, []string{"d", "e"}, run(t, new(app).config(parts...)).HeldBack)
		assert.Equal(t, []string{"b", "a"}, run(t, (&app{deleting: true}).config(parts...)).HeldBack)
		assert.Empty(t, run(t, new(app).config(optional(blocker), working("d"))).HeldBack)
	}
}

func TestAfterTurnRunsAfterEveryTurn(t *testing.T) {
	var a app
	c := a.config(working("a"), working("b"), optional(answering("c", component.Wait(0, ""), nil)), failing("d"))
	c.Components[1].Skip = always
	for i := range c.Components {
		c.Components[i].AfterTurn = func(_ context.Context, a *app, s component.Status) error {
			a.steps = append(a.steps, string(s.State))
			return nil
		}
	}
	run(t, c)
	assert.Equal(t, []string{"install a", "Available", "install c", "Reconciling", "install d", "Failed"}, a.steps)
}

func TestTheOutcomeHasTheEarliestWakeUpAndEveryError(t *testing.T) {
	errOptional, errHook, errReport := errors.New("optional"), errors.New("hook"), errors.New("report")
	c := new(app).config(
		answering("a", component.Result{After: time.Hour}, nil),
		optional(answering("b", component.Result{}, errOptional)),
		answering("c", component.Result{After: time.Minute}, nil),
		answering("d", component.Result{After: time.Second}, errBoom))
	c.Components[0].AfterTurn = func(context.Context, *app, component.Status) error { return errHook }
	c.Report = func(context.Context, *app, component.Status) error { return errReport }

	outcome := run(t, c)
	assert.Equal(t, time.Second, outcome.After)
	for _, err := range []error{errOptional, errHook, errReport, errBoom} {
		assert.ErrorIs(t, outcome.Err, err)
	}
	assert.ErrorContains(t, outcome.Err, `component "d": boom`)

	c.Components[2] = answering("c", component.Result{After: -time.Second}, nil)
	assert.Equal(t, time.Nanosecond, run(t, c).After, "a time that is past means at once")
}

func TestAHooksErrorWeighsAsItsComponent(t *testing.T) {
	p := working("a")
	p.AfterTurn = func(context.Context, *app, component.Status) error { return errBoom }
	assert.Equal(t, component.PassFailed, run(t, new(app).config(p)).Verdict)
	assert.Equal(t, component.PassDone, run(t, new(app).config(optional(p))).Verdict)
}

func TestTheContextReachesEverything(t *testing.T) {
	type key struct{}
	reached := map[string]bool{}
	see := func(ctx context.Context, who string) error {
		reached[who] = ctx.Value(key{}) != nil
		return nil
	}
	step := func(who string) component.Step[*app] {
		return func(ctx context.Context, _ *app) (component.Result, error) { return component.Result{}, see(ctx, who) }
	}
	d, err := component.New(config{
		Get:    func(ctx context.Context, _ string) (*app, bool, error) { return nil, true, see(ctx, "Get") },
		Filter: func(ctx context.Context, _ *app) (bool, error) { return true, see(ctx, "Filter") },
		Report: func(ctx context.Context, _ *app, _ component.Status) error { return see(ctx, "Report") },
		Complete: func(ctx context.Context, _ *app, o component.Outcome) component.Outcome {
			o.Err = see(ctx, "Complete")
			return o
		},
		Components: []part{{Name: "a", Install: step("Install")}, {
			Name: "b", Install: step("never"), Remove: step("Remove"), Disabled: always,
			AfterTurn: func(ctx context.Context, _ *app, _ component.Status) error { return see(ctx, "AfterTurn") },
			Setup:     component.OnSetup(see),
		}},
	})
	require.NoError(t, err)
	ctx := context.WithValue(t.Context(), key{}, true)
	require.NoError(t, d.Setup(ctx, "Setup"))
	_, err = d.Run(ctx, "key")
	require.NoError(t, err)
	for who := range strings.FieldsSeq("Get Filter Report Complete Install Remove AfterTurn Setup") {
		assert.True(t, reached[who], who)
	}
}

func TestACanceledContextStopsThePass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var a app
	c := a.config(working("a"), optional(working("b")))
	c.Components[0].AfterTurn = func(context.Context, *app, component.Status) error {
		cancel()
		return nil
	}
	d, err := component.New(c)
	require.NoError(t, err)
	outcome, err := d.Run(ctx, "key")
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []string{"b"}, outcome.HeldBack)
	assert.Equal(t, []string{"install a"}, a.steps)
}

func TestSetupFansOutToThoseThatOfferIt(t *testing.T) {
	c := new(app).config(working("a"), working("b"), working("c"))
	c.Components[0].Setup = component.OnSetup(func(_ context.Context, b fmt.Stringer) error { return fmt.Errorf("%w%s", errBoom, b) })
	c.Components[2].Setup = component.OnSetup(func(_ context.Context, b *strings.Builder) error {
		return b.WriteByte('c')
	})
	d, err := component.New(c)
	require.NoError(t, err)

	var builder strings.Builder
	assert.EqualError(t, d.Setup(t.Context(), &builder), `setting up component "a": boom`)
	assert.Equal(t, "c", builder.String())
	assert.EqualError(t, d.Setup(t.Context(), time.Second), `setting up component "c": it takes a *strings.Builder, not a time.Duration`)
	assert.ErrorContains(t, d.Setup(t.Context(), nil), "not a <nil>")
}
