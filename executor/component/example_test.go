package component_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/drydock/drydock/executor/component"
)

type Shop struct {
	Database, Server string
	Closing          bool
}

func installDatabase(_ context.Context, shop *Shop) (component.Result, error) {
	if shop.Database == "" {
		shop.Database = "starting"
		return component.Wait(30*time.Second, "the database is starting"), nil
	}
	shop.Database = "up"
	return component.Result{}, nil
}

func installServer(_ context.Context, shop *Shop) (component.Result, error) {
	shop.Server = "up"
	return component.Result{}, nil
}

func removeServer(_ context.Context, shop *Shop) (component.Result, error) {
	shop.Server = ""
	return component.Result{}, nil
}

func Example() {
	shops := map[string]*Shop{"berlin": {}}

	dispatcher, err := component.New(component.Config[string, *Shop]{
		Get: func(_ context.Context, name string) (*Shop, bool, error) {
			shop, found := shops[name]
			return shop, found, nil
		},
		Deleting: func(shop *Shop) bool { return shop.Closing },
		Components: []component.Component[*Shop]{
			{Name: "database", Install: installDatabase},
			{Name: "server", Install: installServer, Remove: removeServer},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	pass := func() {
		outcome, err := dispatcher.Run(context.Background(), "berlin")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(outcome.Verdict, outcome.After, outcome.Statuses)
	}
	pass()
	pass()
	shops["berlin"].Closing = true
	pass()

	// Output:
	// Waiting 30s [{database Reconciling the database is starting}]
	// Done 0s [{database Available } {server Available }]
	// Done 0s [{server Removed } {database Removed }]
}
