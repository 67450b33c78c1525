package orchestration_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func Example() {
	policy, err := window.ParsePolicy([]byte(`{
		"rules": [{"match": {"plan": "trial"}, "allow": "always"}],
		"default": "Sat 22:00-04:00 Europe/Berlin"
	}`))
	if err != nil {
		log.Fatal(err)
	}
	trial := map[string]string{"plan": "trial"}
	upgrade := func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
		fmt.Println("upgrading", op.Runtime.ID)
		return orchestration.Result{}, nil
	}
	m, err := orchestration.New(orchestration.Config{
		Store:    memory.New(),
		Resolver: orchestration.Fleet{{ID: "db-1", Labels: trial}, {ID: "db-2", Labels: trial}},
		Executor: orchestration.ExecutorFunc(upgrade),
		Policy:   policy,
	})
	if err != nil {
		log.Fatal(err)
	}
	o, err := m.Run(context.Background(), orchestration.Spec{Targets: orchestration.All()})
	fmt.Println(o.State, err)
	// Output:
	// upgrading db-1
	// upgrading db-2
	// succeeded <nil>
}

// exampleManager has two runtimes whose window is on Saturday night, and a
// clock that stands at Monday noon.
func exampleManager(config orchestration.Config) (*orchestration.Manager, *windowtest.Clock) {
	saturday := []window.Window{window.MustParse("Sat 22:00-04:00 Europe/Berlin")}
	clock := windowtest.NewClock(time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC))
	config.Store, config.Clock = memory.New(), clock
	config.Resolver = orchestration.Fleet{{ID: "db-1", Windows: saturday}, {ID: "db-2", Windows: saturday}}
	if config.Executor == nil {
		config.Executor = orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			return orchestration.Result{}, nil
		})
	}
	m, err := orchestration.New(config)
	if err != nil {
		log.Fatal(err)
	}
	return m, clock
}

// A service drives every orchestration in its store, and submits more as they are asked for.
func ExampleManager_Start() {
	m, _ := exampleManager(orchestration.Config{})
	ctx, stop := context.WithCancel(context.Background())
	var service sync.WaitGroup
	defer service.Wait()
	defer stop()

	service.Go(func() {
		if err := m.Start(ctx); err != nil {
			log.Print(err)
		}
	})
	spec := orchestration.Spec{ID: "hotfix", Targets: orchestration.IDs("db-1"), IgnoreWindows: true}
	if _, err := m.Submit(ctx, spec, orchestration.By("ana")); err != nil {
		log.Fatal(err)
	}
	o, err := m.Wait(ctx, "hotfix")
	fmt.Println(o.State, err)
	// Output: succeeded <nil>
}

// A controller's executor hands the work over, and answers at once.
func ExampleManager_Reconcile() {
	executor := func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
		if op.Saved == nil {
			result := orchestration.Poll(20 * time.Second)
			result.Saved = []byte("job-17") // It comes back with the next call, also after a crash.
			return result, nil
		}
		return orchestration.Result{Message: string(op.Saved) + " is done"}, nil
	}
	m, clock := exampleManager(orchestration.Config{Executor: orchestration.ExecutorFunc(executor)})
	ctx := context.Background()
	if _, err := m.Submit(ctx, orchestration.Spec{ID: "v2", Targets: orchestration.IDs("db-1"), IgnoreWindows: true}); err != nil {
		log.Fatal(err)
	}
	for {
		pass, err := m.Reconcile(ctx, "v2")
		if err != nil {
			log.Fatal(err)
		}
		if pass.Done {
			break
		}
		fmt.Println("again in", pass.After)
		clock.Advance(pass.After)
	}
	history, err := m.History(ctx, "db-1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(history[0].Message)
	// Output:
	// again in 20s
	// job-17 is done
}

// The canary fails, which stops the rollout. It is retried, and the rollout goes on.
func ExampleManager_Retry() {
	m, _ := exampleManager(orchestration.Config{
		Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			if op.Wave == "canary" && op.Attempt == 1 {
				return orchestration.Result{}, errors.New("the disk is full")
			}
			return orchestration.Result{}, nil
		}),
	})
	ctx := context.Background()
	spec := orchestration.Spec{
		ID: "v2", Targets: orchestration.All(), IgnoreWindows: true,
		Waves: []orchestration.Wave{{Name: "canary", Size: strategy.Count(1)}},
	}
	o, err := m.RunUnattended(ctx, spec)
	if errors.Is(err, orchestration.ErrBlocked) {
		fmt.Println(o.State, o.Pause.Cause)
	}

	if _, err := m.Retry(ctx, "v2", orchestration.RetryRequest{}, orchestration.Because("made room")); err != nil {
		log.Fatal(err)
	}
	if err := m.Resume(ctx, "v2"); err != nil {
		log.Fatal(err)
	}
	o, err = m.RunUnattended(ctx, spec)
	fmt.Println(o.State, err)
	fmt.Println(o.Description)
	// Output:
	// paused budget
	// succeeded <nil>
	// Scheduled 2 operations, retried 1 operation
}

func ExampleManager_Explain() {
	m, _ := exampleManager(orchestration.Config{})
	ctx := context.Background()
	if _, err := m.Submit(ctx, orchestration.Spec{ID: "v2", Targets: orchestration.All()}); err != nil {
		log.Fatal(err)
	}
	if _, err := m.Reconcile(ctx, "v2"); err != nil {
		log.Fatal(err)
	}

	wait, err := m.Explain(ctx, "v2", "db-1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(wait.Code, wait.Until)
	fmt.Println(wait.Message)
	// Output:
	// window 2027-01-09 21:00:00 +0000 UTC
	// db-1 waits for its window: Sat 22:00-04:00 Europe/Berlin (rule "own window") next opens 2027-01-09 22:00 CET.
}

func ExampleManager_Follow() {
	m, _ := exampleManager(orchestration.Config{})
	ctx := context.Background()
	if _, err := m.Run(ctx, orchestration.Spec{ID: "v2", Targets: orchestration.All(), IgnoreWindows: true}); err != nil {
		log.Fatal(err)
	}

	for event, err := range m.Follow(ctx, "v2", 0) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Type == orchestration.OperationEvent {
			fmt.Println(event.Runtime, event.State)
		}
	}
	// Output:
	// db-1 in progress
	// db-1 succeeded
	// db-2 in progress
	// db-2 succeeded
}

// A week's notice, given on a Monday, rules out the coming Saturday.
func ExampleNotifier() {
	notifier := orchestration.NotifierFunc(func(_ context.Context, notices []orchestration.Notice) error {
		for _, n := range notices {
			fmt.Println(n.Runtime.ID, n.Type, "not before", n.NotBefore)
		}
		return nil
	})
	m, _ := exampleManager(orchestration.Config{Notifier: notifier})
	ctx := context.Background()
	if _, err := m.Submit(ctx, orchestration.Spec{ID: "v2", Targets: orchestration.IDs("db-1"), Notice: 7 * 24 * time.Hour}); err != nil {
		log.Fatal(err)
	}
	if _, err := m.Reconcile(ctx, "v2"); err != nil {
		log.Fatal(err)
	}
	// Output: db-1 scheduled not before 2027-01-16 21:00:00 +0000 UTC
}
