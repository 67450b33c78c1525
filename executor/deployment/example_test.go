package deployment_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/storage/memory"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "gitops")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	m, err := deployment.New(deployment.Config{
		Store:    memory.New(),
		Expander: deployment.Templates(os.DirFS("testdata/templates")),
		Deployer: deployment.Directory(dir),
	})
	if err != nil {
		log.Fatal(err)
	}
	in := deployment.Input{
		Template:   "shop.yaml",
		Properties: deployment.Properties{"version": "1.9", "services": []string{"cart", "mail"}},
	}
	if _, err := m.Create(ctx, "eu-1", in); err != nil {
		log.Fatal(err)
	}

	in.Properties = deployment.Properties{"version": "1.10", "services": []string{"cart", "pay"}}
	diff, err := m.Diff(ctx, "eu-1", in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(diff)

	d, err := m.Put(ctx, "eu-1", in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Name, "is", d.State, "at manifest", d.Manifest)

	manifest, err := m.Manifest(ctx, "eu-1", d.Manifest)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range append(manifest.Resources, manifest.Removed...) {
		fmt.Println(r.Message)
	}
	// Output:
	// add Service "pay", change Service "cart", remove Service "mail"
	// eu-1 is Deployed at manifest 2
	// unchanged eu-1/Volume/data.yaml
	// updated eu-1/Service/cart.yaml
	// created eu-1/Service/pay.yaml
	// removed eu-1/Service/mail.yaml
}
