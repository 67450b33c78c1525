package update_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

func ExampleExecutor() {
	store, counters := memory.New(), map[string]*Counter{"eu-1": runningCounter()}

	executor := update.Executor(func(_ context.Context, op orchestration.Operation) (update.Config[Spec], Spec, error) {
		config := update.Config[Spec]{Name: op.Runtime.ID, Workload: counters[op.Runtime.ID], Keeper: update.InStore(store)}
		return config, Spec{Image: op.Parameters["image"], Replicas: 1}, nil
	})

	manager, err := orchestration.New(orchestration.Config{Store: store, Resolver: orchestration.Fleet{{ID: "eu-1"}}, Executor: executor})
	if err != nil {
		log.Fatal(err)
	}
	rollout, err := manager.Run(context.Background(), orchestration.Spec{
		Targets: orchestration.All(), Parameters: map[string]string{"image": "clicks:2"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rollout.State)

	// Output:
	// snapshot at 42
	// stop
	// apply {clicks:2 1}
	// restore at 42
	// succeeded
}
