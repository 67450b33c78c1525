package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// home is the namespace of the policy, the store and the leader's lease.
const home = "drydock"

// policyKey names the ConfigMap that holds the policy, as deploy/rbac.yaml does.
var policyKey = client.ObjectKey{Namespace: home, Name: "maintenance"}

// cluster gives drydock its fleet, its policy and its workloads.
type cluster struct{ client.Client }

// namespaces lists each namespace as a runtime. The manager applies the targets.
func (c cluster) namespaces(ctx context.Context, _ orchestration.Targets) ([]orchestration.Runtime, error) {
	var list corev1.NamespaceList
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	var fleet []orchestration.Runtime
	for _, ns := range list.Items {
		if ns.DeletionTimestamp.IsZero() {
			fleet = append(fleet, orchestration.Runtime{ID: ns.Name, Labels: ns.Labels})
		}
	}
	return fleet, nil
}

// policy reads the current policy. A missing one is an error, not "always open".
func (c cluster) policy(ctx context.Context) (*window.Policy, error) {
	var cm corev1.ConfigMap
	if err := c.Get(ctx, policyKey, &cm); err != nil {
		return nil, fmt.Errorf("%s: %w", policyKey, err)
	}
	return config.ReadPolicy(policyKey.String()+"/maintenancePolicy", strings.NewReader(cm.Data["maintenancePolicy"]))
}
