//go:build unix

package command_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

func Example() {
	upgrade, err := command.New(command.Config{
		Args:   []string{"sh", "-c", `echo "installing $DRYDOCK_PARAM_VERSION in $DRYDOCK_LABEL_REGION"`},
		Output: func(runtime, line string) { fmt.Println(runtime, "|", line) },
	})
	if err != nil {
		log.Fatal(err)
	}
	m, err := orchestration.New(orchestration.Config{
		Store:    memory.New(),
		Executor: upgrade,
		Resolver: orchestration.Fleet{
			{ID: "db-1", Labels: map[string]string{"region": "eu-west"}},
			{ID: "db-2", Labels: map[string]string{"region": "us-east"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	o, err := m.Run(context.Background(), orchestration.Spec{
		Targets:    orchestration.All(),
		Parameters: map[string]string{"version": "17.2"},
	})
	fmt.Println(o.State, err)
	// Output:
	// db-1 | installing 17.2 in eu-west
	// db-2 | installing 17.2 in us-east
	// succeeded <nil>
}
