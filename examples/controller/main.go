// Controller is a Kubernetes controller that rolls an image out over
// namespaces, each inside its maintenance window, as FleetUpgrade resources ask.
//
// A namespace succeeds once its Deployment has only new, available pods. It is
// skipped if it has no such Deployment, and deferred by a minute if that is paused.
// It fails if the Deployment lacks the container, refuses the patch, or passes its
// progressDeadlineSeconds.
//
// While the resource or the policy is invalid, the controller pauses the rollout,
// because the edit that it could not read may have been a freeze. A manager left to
// itself would keep the last good policy.
//
// The store is the truth, and a resource's status only a copy. If the store is lost,
// a resource that has a status becomes invalid instead of running again, which could
// put an old image over a newer one. With -store, run one replica, with the Recreate
// strategy and the file on a block volume.
//
// drydock's events appear as Kubernetes events in the namespace default. The
// address of -metrics asks for no authentication.
//
// The tests run the controller under the shipped RBAC against a real API server. No
// pods run there, so they write the Deployments' status. They do not build the image.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"time"
	_ "time/tzdata" // Policies name time zones, and a container may have none.

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/drydock/drydock/orchestration"
)

// controller-runtime adds -kubeconfig.
var (
	storePath      = flag.String("store", "", "a SQLite `file` to keep the rollouts in, and not the cluster")
	leaderElect    = flag.Bool("leader-elect", false, "let only one of several replicas work at a time")
	metricsAddress = flag.String("metrics", "0", "the `address` of /metrics, or 0 for none")
	probesAddress  = flag.String("probes", "0", "the `address` of /healthz and /readyz, or 0 for none")
	poll           = flag.Duration("poll", time.Second, "how often to look at a Deployment that is rolling")
	resolve        = flag.Duration("resolve", 5*time.Minute, "how often to list the namespaces again, so how soon a new one joins a standing rollout")
	lease          = flag.Duration("lease", 15*time.Second, "how long a rollout waits after a crash in mid-pass")
)

func main() {
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *rest.Config) (err error) {
	// The cache only wakes the reconciler, so it need hold no other ConfigMap.
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 newScheme(),
		Metrics:                metricsserver.Options{BindAddress: *metricsAddress},
		HealthProbeBindAddress: *probesAddress,

		LeaderElection:                *leaderElect,
		LeaderElectionID:              "fleet-upgrade",
		LeaderElectionNamespace:       home,
		LeaderElectionReleaseOnCancel: true,

		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {
			Namespaces: map[string]cache.Config{policyKey.Namespace: {}},
			Field:      fields.OneTermEqualSelector("metadata.name", policyKey.Name),
		}}},
	})
	if err != nil {
		return err
	}

	// Reads go to the API server: a stale cache could miss a freeze or a pause.
	direct := rest.CopyConfig(config)
	direct.Timeout = 10 * time.Second
	live, err := client.New(direct, client.Options{Scheme: mgr.GetScheme()})
	if err != nil {
		return err
	}
	kube := cluster{live}

	store, closeStore, err := openStore(ctx, config, *storePath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeStore()) }()
	executor, err := newExecutor(kube)
	if err != nil {
		return err
	}
	rollouts, err := orchestration.New(orchestration.Config{
		Store:           store,
		Resolver:        orchestration.RuntimeResolverFunc(kube.namespaces),
		PolicyFunc:      kube.policy,
		Executor:        executor,
		Logger:          ctrl.Log.WithName("drydock"),
		PollInterval:    *poll,
		ResolveInterval: *resolve,
		Lease:           *lease,
	})
	if err != nil {
		return err
	}

	r := &reconciler{kube: kube, rollouts: rollouts, events: mgr.GetEventRecorder("fleet-upgrade")}
	if err := errors.Join(r.register(mgr), monitor(mgr, rollouts, store)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
