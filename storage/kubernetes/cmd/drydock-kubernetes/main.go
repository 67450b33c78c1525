// Drydock-kubernetes does the work of "drydock copy" when one of the stores is
// kubernetes://NAMESPACE[/NAME]. It finds the cluster as kubectl does.
//
//	drydock-kubernetes copy FROM TO
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/drydock/drydock/internal/location"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
)

// The exit statuses are those of drydock.
const (
	statusFailed   = 1
	statusBadInput = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status, err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drydock:", err)
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string) (status int, err error) {
	if len(args) != 3 || args[0] != "copy" {
		return statusBadInput, errors.New("usage: drydock-kubernetes copy FROM TO")
	}
	source, err := open(ctx, args[1], false)
	if err != nil {
		return statusBadInput, fmt.Errorf("the source: %w", err)
	}
	defer source.Close()
	destination, err := open(ctx, args[2], true)
	if err != nil {
		return statusBadInput, fmt.Errorf("the destination: %w", err)
	}
	defer destination.Close()

	n, err := storage.Copy(ctx, source, destination)
	if errors.Is(err, storage.ErrNotEmpty) {
		return statusBadInput, err
	}
	if err != nil {
		return statusFailed, err
	}
	fmt.Printf("Copied and checked %d records. Never drive the source again.\n", n)
	return 0, nil
}

func open(ctx context.Context, where string, create bool) (location.Store, error) {
	path, ok := strings.CutPrefix(where, location.KubernetesScheme)
	if !ok {
		return location.Open(ctx, where, create)
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, name, _ := strings.Cut(path, "/")
	store, err := kubernetes.Open(ctx, config, kubernetes.Options{Namespace: namespace, Name: name, MustExist: !create})
	return nopCloser{store}, err
}

type nopCloser struct{ storage.Store }

func (nopCloser) Close() error { return nil }
