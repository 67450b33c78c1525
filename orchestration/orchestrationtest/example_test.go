package orchestrationtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

// console takes the place of a *testing.T, so that an example can show a failure.
type console struct{ testing.TB }

func (console) Helper()                           {}
func (console) Errorf(format string, args ...any) { fmt.Println(fmt.Sprintf(format, args...)) }

func Example() {
	t := console{}
	monthly := []window.Window{window.MustParse("1st Sun 02:00-03:00")}
	rollout := orchestrationtest.Check{
		Spec:     orchestration.Spec{Targets: orchestration.All(), Estimate: 45 * time.Minute},
		Runtimes: []orchestration.Runtime{{ID: "db-1", Windows: monthly}, {ID: "db-2", Windows: monthly}},
		At:       time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC),
	}
	rollout.FinishesBy(t, time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC))
	// Output:
	// want finished by 2027-04-01T00:00:00Z, but it finishes 74h45m later, at 2027-04-04T02:45:00Z:
	// 	runtime "db-2" runs from 2027-04-04T02:00:00Z to 2027-04-04T02:45:00Z
}

func ExampleExecutor() {
	executor := &orchestrationtest.Executor{
		Func: func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			if op.Runtime.ID == "db-2" {
				return orchestration.Result{}, errors.New("disk full")
			}
			return orchestration.Result{}, nil
		},
	}
	fleet := orchestration.Fleet{{ID: "db-1"}, {ID: "db-2"}, {ID: "db-3"}}
	m, err := orchestration.New(orchestration.Config{Store: memory.New(), Resolver: fleet, Executor: executor})
	if err != nil {
		log.Fatal(err)
	}
	o, err := m.Run(context.Background(), orchestration.Spec{Targets: orchestration.All()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(o.State, executor.Runtimes())
	// Output: failed [db-1 db-2 db-3]
}
