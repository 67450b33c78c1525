package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A driver on simulated time, on which work ends as soon as it has started.
func Example() {
	p, err := strategy.NewParallel(strategy.Pace{Spacing: 10 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	weekend := window.NewSchedule([]window.Window{window.MustParse("Sat 22:00-04:00 Europe/Berlin")}, nil)
	items := map[string]strategy.Item{
		"eu-1": {ID: "eu-1", Schedule: weekend},
		"eu-2": {ID: "eu-2", Schedule: weekend},
		"test": {ID: "test"},
	}
	for _, item := range items {
		if err := p.Insert(item); err != nil {
			log.Fatal(err)
		}
	}

	now := time.Date(2027, 1, 6, 9, 0, 0, 0, time.UTC)
	for plan := p.Next(now); !plan.Done; plan = p.Next(now) {
		for _, start := range plan.Start {
			p.Started(start.ID, now)
			fmt.Println(now.Format("Mon 15:04"), start.ID)

			item := items[start.ID]
			item.State = strategy.Succeeded
			if err := p.Update(item); err != nil {
				log.Fatal(err)
			}
		}
		if len(plan.Start) == 0 {
			wait, _ := p.Waiting(now)
			fmt.Println(wait.Message)
			if plan.Wake.IsZero() {
				break // the rest can never start
			}
			now = plan.Wake
		}
	}
	// Output:
	// Wed 09:00 test
	// eu-1 waits for its window: Sat 22:00-04:00 Europe/Berlin next opens 2027-01-09 22:00 CET.
	// Sat 21:00 eu-1
	// eu-2 waits because starts are 10m apart: the next may be at 2027-01-09 22:10 CET.
	// Sat 21:10 eu-2
}

func ExampleWaves() {
	now := time.Date(2027, 1, 6, 9, 0, 0, 0, time.UTC)
	config := strategy.Config{Waves: []strategy.Wave{{Name: "canary", Size: strategy.Count(1), Soak: 24 * time.Hour}}}
	items := []strategy.Item{{ID: "a"}, {ID: "b"}}
	config.Assign(items, now)

	// After a restart, the same lines pick up from what was stored.
	items[0].State = strategy.Succeeded
	w, err := strategy.NewWaves(config, strategy.Checkpoint{Passed: now.Add(-time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range items {
		if err := w.Insert(item); err != nil {
			log.Fatal(err)
		}
	}

	plan := w.Next(now)
	fmt.Println(w.Explain("b", now).Message)
	fmt.Println(w.Next(plan.Wake).Start[0].ID, "starts")
	// Output:
	// b waits for wave "canary" to soak until 2027-01-07 08:00 UTC.
	// b starts
}

func ExamplePool() {
	ctx := context.Background()
	regions := map[string]string{"eu-1": "eu", "eu-2": "eu", "us-1": "us"}
	upgrade := func(_ context.Context, start strategy.Start) error {
		if start.ID == "eu-2" {
			return errors.New("disk full")
		}
		return nil
	}

	pool, err := strategy.NewPool(ctx, strategy.PoolConfig{Pace: strategy.Pace{
		Parallel: strategy.Count(10),
		Limits:   map[string]strategy.Amount{"region": strategy.Count(1)},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for id, region := range regions {
		item := strategy.Item{ID: id, Labels: map[string]string{"region": region}}
		if err := pool.Insert(item, upgrade); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(pool.Wait())
	// Output: eu-2: disk full
}
