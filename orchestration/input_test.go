package orchestration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestSubmittingAgainIsSafeUnlessTheSpecDiffers(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		first := w.submit(orch.Spec{Start: at("01:00")}).get()
		w.pass(time.Minute)
		assert.Equal(t, first, w.submit(orch.Spec{Start: at("01:00").In(time.FixedZone("", 3600))}).get())
		_, err := w.client.Submit(w.ctx, complete(orch.Spec{Start: at("02:00")}))
		require.ErrorIs(t, err, orch.ErrConflict)
		require.ErrorContains(t, err, "start")

		unnamed, err := w.client.Submit(w.ctx, orch.Spec{Targets: orch.All()})
		w.ok(err)
		assert.NotEmpty(t, unnamed.ID)
	})
}

func TestEveryFaultOfASpecIsNamedAndNothingIsStored(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		_, err := w.client.Submit(w.ctx, orch.Spec{
			ID: strings.Repeat("x", 256), Kind: "a\nb", Parameters: map[string]string{"big": strings.Repeat("x", 64<<10)},
			Targets:  orch.Targets{Exclude: []orch.Selector{{}, {Match: map[string]string{"region": "("}}}},
			Parallel: count(0), Limits: map[string]strategy.Amount{"rack": percent(101)},
			Spacing: -1, Estimate: -1, Timeout: -1, Notice: -1, Overrun: new(-time.Hour), Retries: new(-1), MaxFailures: count(-1),
			Waves: []orch.Wave{{Name: "twin", Soak: -1}, {Name: "twin"}},
		})
		require.ErrorIs(t, err, orch.ErrInvalid)
		for _, place := range strings.Fields(`id kind parameters targets.include targets.exclude[0] targets.exclude[1].match parallel
			limits spacing estimate timeout notice overrun retries maxFailures waves[0].soak waves[1].name`) {
			assert.Contains(t, "\n"+err.Error(), "\n"+place)
		}
		require.ErrorContains(t, err, "255")
		require.ErrorContains(t, err, "64 KiB")

		_, err = w.client.Submit(w.ctx, complete(orch.Spec{Waves: make([]orch.Wave, 1001)}))
		assert.Regexp(t, "1,?000", err)
		_, err = w.client.Submit(w.ctx, complete(orch.Spec{Supersedes: []string{"misspelt"}}))
		require.ErrorIs(t, err, orch.ErrInvalid)
		assert.Empty(t, w.records())
	})
}

func TestEveryFaultOfAConfigIsNamed(t *testing.T) {
	_, err := orch.New(orch.Config{Kinds: map[string]orch.Kind{"upgrade": {}}, Lease: -1})
	require.ErrorIs(t, err, orch.ErrInvalid)
	for _, place := range []string{"Store", "Resolver", `Kinds["upgrade"].Executor`, "Lease"} {
		assert.ErrorContains(t, err, place)
	}
}

func TestARuntimePastTheLimitsIsTheResolversError(t *testing.T) {
	for want, bad := range map[string]orch.Runtime{
		"255":               {ID: strings.Repeat("x", 256)},
		"control character": {ID: "a\x1fb"},
		"64 KiB":            {ID: "b", Labels: map[string]string{"big": strings.Repeat("x", 64<<10)}},
		"listed twice":      {ID: "a", Windows: windows("Sun")},
	} {
		t.Run(want, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.fleet = append(w.fleet, bad)
				o, _ := w.launch(orch.Spec{})
				assert.Contains(t, o.get().Waiting.Message, want)
				assert.Empty(t, w.ran())
			})
		})
	}
}
