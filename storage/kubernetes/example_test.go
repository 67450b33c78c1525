package kubernetes_test

import (
	"context"
	"log"

	"k8s.io/client-go/rest"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/kubernetes"
)

func ExampleOpen() {
	ctx := context.Background()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	store, err := kubernetes.Open(ctx, config, kubernetes.Options{Namespace: "drydock"})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := orchestration.New(orchestration.Config{Store: store}); err != nil {
		log.Fatal(err)
	}
}
