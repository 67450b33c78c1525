package window_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

func scheduleOf(allow string, deny ...string) *window.Schedule {
	var freezes []window.Window
	for _, text := range deny {
		freezes = append(freezes, window.MustParse(text))
	}
	return window.NewSchedule([]window.Window{window.MustParse(allow)}, freezes)
}

func TestThenJoinsTheSpansThatMeetAtTheChangeover(t *testing.T) {
	midnight := time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC)
	nightly := scheduleOf("00:00-02:00", "2026-06-20")

	span, ok := nightly.Then(midnight.Add(2*time.Hour), nightly.IgnoreWindows()).Next(midnight, 3*time.Hour)
	require.True(t, ok)
	assert.Equal(t, window.Span{Begin: midnight, End: midnight.AddDate(0, 0, 10)}, span)

	span, ok = nightly.Then(midnight.Add(3*time.Hour), scheduleOf("always")).Next(midnight, 3*time.Hour)
	require.True(t, ok)
	assert.Equal(t, window.Span{Begin: midnight.Add(3 * time.Hour)}, span)
}

func TestThenAnswersAsTheScheduleInForce(t *testing.T) {
	schedules := []*window.Schedule{
		scheduleOf("always"), scheduleOf("never"), scheduleOf("always", "weekends"),
		scheduleOf("Sat 22:00-04:00 Europe/Berlin"), scheduleOf("weekdays 20:00 for 9h Asia/Kolkata", "Wed", "Mar 20..Apr 2"),
	}
	dice := rand.New(rand.NewPCG(1, 2))
	sometime := func() time.Time {
		return time.Date(2027, 3, 1, dice.IntN(24*90), 30*dice.IntN(2), 0, 0, time.UTC)
	}
	for _, before := range schedules {
		for _, after := range schedules {
			changeover := sometime()
			joined := before.Then(changeover, after)
			times := []time.Time{changeover.Add(-time.Microsecond), changeover}
			for range 200 {
				times = append(times, sometime())
			}
			for _, at := range times {
				inForce := after
				if at.Before(changeover) {
					inForce = before
				}
				require.Equal(t, inForce.Open(at), joined.Open(at), at)
				require.Equal(t, inForce.IgnoreWindows().Open(at), joined.IgnoreWindows().Open(at), at)
				require.Equal(t, inForce.IgnoreFreezes().Open(at), joined.IgnoreFreezes().Open(at), at)
				want, _ := inForce.FreezeAt(at)
				got, _ := joined.FreezeAt(at)
				require.Equal(t, want, got, at)
			}
		}
	}
}
