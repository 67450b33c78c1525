package update_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage/memory"
)

type Spec struct {
	Image    string `json:"image"`
	Replicas int    `json:"replicas"`
}

// Counter is a job whose whole state is a number, so a snapshot's location can
// simply be that number.
type Counter struct {
	seen  update.Observation
	count int
}

func (c *Counter) Observe(context.Context) (update.Observation, error) { return c.seen, nil }

func (c *Counter) TriggerSnapshot(context.Context, update.Snapshot) (string, error) {
	fmt.Println("snapshot at", c.count)
	return strconv.Itoa(c.count), nil
}

func (c *Counter) PollSnapshot(_ context.Context, s update.Snapshot) (update.SnapshotResult, error) {
	if s.Handle == "" {
		return update.SnapshotResult{Failure: "no such snapshot"}, nil
	}
	return update.SnapshotResult{Location: s.Handle}, nil
}

func (c *Counter) Stop(context.Context, string) error {
	fmt.Println("stop")
	c.seen.State, c.count = update.Canceled, 0
	return nil
}

func (c *Counter) Apply(_ context.Context, change update.Change[Spec]) (bool, error) {
	fmt.Println("apply", change.Spec)
	return true, nil
}

func (c *Counter) Restore(_ context.Context, run update.Run[Spec]) (id string, err error) {
	c.seen = update.Observation{Run: run.ID, State: update.Running}
	c.count, err = strconv.Atoi(run.Snapshot)
	fmt.Println("restore at", c.count)
	return "", err
}

func runningCounter() *Counter {
	return &Counter{seen: update.Observation{Run: "first", State: update.Running}, count: 42}
}

func moveTo(ctx context.Context, updater *update.Updater[Spec], spec Spec) error {
	if err := updater.Set(ctx, spec); err != nil {
		return err
	}
	for {
		after, err := updater.Step(ctx)
		if after == 0 {
			return err
		}
		time.Sleep(after)
	}
}

func Example() {
	ctx, store, counter := context.Background(), memory.New(), runningCounter()

	updater, err := update.New(update.Config[Spec]{
		Name:     "clicks",
		Workload: counter,
		Keeper:   update.InStore(store),
		Fields:   update.Fields{Scale: []string{"replicas"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, spec := range []Spec{{"clicks:2", 1}, {"clicks:2", 5}} {
		if err := moveTo(ctx, updater, spec); err != nil {
			log.Fatal(err)
		}
	}

	// Output:
	// snapshot at 42
	// stop
	// apply {clicks:2 1}
	// restore at 42
	// apply {clicks:2 5}
}

func ExampleDiff() {
	differences, err := update.Diff(Spec{"clicks:1", 1}, Spec{"clicks:2", 5}, update.Fields{Scale: []string{"replicas"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range differences {
		fmt.Println(d.Path, d.From, d.To, d.Scale)
	}
	// Output:
	// image "clicks:1" "clicks:2" false
	// replicas 1 5 true
}
