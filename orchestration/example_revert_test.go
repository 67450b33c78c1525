package orchestration_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

// An executor records each runtime's version before it changes it, and a revert puts that back.
func ExampleRevertedOperation() {
	versions := map[string]string{"db-1": "17.1", "db-2": "17.2"}
	executor := func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
		if op.Outputs["previous"] == "" {
			return orchestration.Continue(map[string]string{"previous": versions[op.Runtime.ID]}), nil
		}
		if op.Reverts != nil {
			versions[op.Runtime.ID] = op.Reverts.Outputs["previous"]
		} else {
			versions[op.Runtime.ID] = op.Parameters["version"]
		}
		return orchestration.Result{}, nil
	}
	m, err := orchestration.New(orchestration.Config{
		Store:    memory.New(),
		Resolver: orchestration.Fleet{{ID: "db-1"}, {ID: "db-2"}},
		Executor: orchestration.ExecutorFunc(executor),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, spec := range []orchestration.Spec{
		{ID: "upgrade", Targets: orchestration.All(), Parameters: map[string]string{"version": "17.3"}},
		{ID: "undo", Reverts: "upgrade"},
	} {
		if _, err := m.Run(context.Background(), spec); err != nil {
			log.Fatal(err)
		}
		fmt.Println(versions)
	}
	// Output:
	// map[db-1:17.3 db-2:17.3]
	// map[db-1:17.1 db-2:17.2]
}
