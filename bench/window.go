package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/drydock/drydock/window"
)

const windowLength = 4 * time.Hour

// scattered returns the same times on every call, spread over ten years.
func scattered(n int) []time.Time {
	random, first := rand.New(rand.NewPCG(1, 2)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	times := make([]time.Time, n)
	for i := range times {
		times[i] = first.Add(time.Duration(random.Int64N(10*365*24*3600)) * time.Second)
	}
	return times
}

// timeNext measures a search for the next Saturday at 22:00 in Berlin, and then checks every answer.
func timeNext(env *environment, size int, next func(time.Time) time.Time) (float64, error) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		return 0, err
	}
	times := scattered(size)
	found := slices.Clone(times) // Fresh memory would have its page faults timed.
	stopClock := env.startClock()
	for i, at := range times {
		found[i] = next(at)
	}
	rate := stopClock(size)
	for i, at := range times {
		// Ours returns a window that is open, so it may have begun already.
		local, wait := found[i].In(berlin), found[i].Sub(at)
		if local.Format("Mon 15:04:05") != "Sat 22:00:00" || wait <= -windowLength || wait > 7*24*time.Hour+time.Hour {
			return 0, fmt.Errorf("from %s the next window was said to begin at %s", at, local)
		}
	}
	return rate, nil
}

func ourWindow(_ context.Context, env *environment, size int) (float64, error) {
	schedule := window.NewSchedule([]window.Window{window.MustParse("Sat 22:00 for 4h Europe/Berlin")}, nil)
	return timeNext(env, size, func(at time.Time) time.Time {
		span, _ := schedule.Next(at, 0)
		return span.Begin
	})
}

func cronWindow(_ context.Context, env *environment, size int) (float64, error) {
	schedule, err := cron.ParseStandard("CRON_TZ=Europe/Berlin 0 22 * * 6")
	if err != nil {
		return 0, err
	}
	return timeNext(env, size, schedule.Next)
}
