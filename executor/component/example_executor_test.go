package component_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drydock/drydock/executor/component"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

func ExampleExecutor() {
	shops := map[string]*Shop{"berlin": {Database: "up"}}

	dispatcher, err := component.New(component.Config[orchestration.Operation, *Shop]{
		Get: func(_ context.Context, op orchestration.Operation) (*Shop, bool, error) {
			shop, found := shops[op.Runtime.ID]
			return shop, found, nil
		},
		Components: []component.Component[*Shop]{
			{Name: "database", Install: installDatabase},
			{Name: "server", Install: installServer},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	executor := component.Executor(dispatcher)

	manager, err := orchestration.New(orchestration.Config{
		Store: memory.New(), Resolver: orchestration.Fleet{{ID: "berlin"}}, Executor: executor,
	})
	if err != nil {
		log.Fatal(err)
	}
	rollout, err := manager.Run(context.Background(), orchestration.Spec{Targets: orchestration.All()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rollout.State, shops["berlin"].Server)
	// Output: succeeded up
}
