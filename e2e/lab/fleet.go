package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FleetNamespace holds Fleet's configuration and its controllers' Leases.
const FleetNamespace = "cattle-fleet-system"

func fleetResource(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "fleet.cattle.io", Version: "v1alpha1", Resource: name}
}

// electionEnv gives long leases, so that a busy machine or a stopped API server does not end a controller.
func electionEnv(prefix string) []string {
	return []string{prefix + "_ELECTION_LEASE_DURATION=300s", prefix + "_ELECTION_RENEW_DEADLINE=280s", prefix + "_ELECTION_RETRY_PERIOD=10s"}
}

func (l *Lab) startFleet(ctx context.Context) error {
	l.say("starting Fleet's controllers")
	if err := l.configureFleet(ctx); err != nil {
		return fmt.Errorf("configure Fleet: %w", err)
	}
	env, err := l.fleetEnv()
	if err != nil {
		return err
	}
	commands := map[string][]string{
		"fleet-controller":      nil,
		"fleet-agentmanagement": {"agentmanagement", "--disable-bootstrap"},
		"fleet-cleanup":         {"cleanup"},
	}
	if !l.options.NoHelmController {
		commands["fleet-helmops"] = []string{"helmops"}
		env = append(env, "EXPERIMENTAL_HELM_OPS=true")
	}
	for name, args := range commands {
		if _, err := l.runComponent(name, l.Fleet.Controller, args, env); err != nil {
			return err
		}
	}
	return l.Wait(ctx, "Fleet's controllers", func(ctx context.Context) error {
		var leases coordinationv1.LeaseList
		if err := l.Management.Client.List(ctx, &leases, client.InNamespace(FleetNamespace)); err != nil {
			return err
		}
		if len(leases.Items) < len(commands) {
			return fmt.Errorf("%d of %d hold their Lease", len(leases.Items), len(commands))
		}
		return nil
	})
}

func (l *Lab) fleetEnv() ([]string, error) {
	kubeconfig, err := l.Management.kubeconfigFor(FleetUser)
	if err != nil {
		return nil, err
	}
	addresses, err := l.freeAddresses(3)
	if err != nil {
		return nil, err
	}
	return slices.Concat(electionEnv("CATTLE"), electionEnv("FLEET_AGENT"), []string{
		"KUBECONFIG=" + kubeconfig,
		"NAMESPACE=" + FleetNamespace,
		"FLEET_HEALTHPROBE_BIND_ADDRESS=" + addresses[0],
		"FLEET_METRICS_BIND_ADDRESS=" + addresses[1],
		"HELMOPS_METRICS_BIND_ADDRESS=" + addresses[2],
		"FLEET_AGENT_REPLICA_COUNT=1",
		// The numbers that Fleet's chart sets.
		"BUNDLE_RECONCILER_WORKERS=50", "BUNDLEDEPLOYMENT_RECONCILER_WORKERS=50", "CLUSTER_RECONCILER_WORKERS=50",
	}), nil
}

func (l *Lab) configureFleet(ctx context.Context) error {
	management := l.Management
	if err := management.EnsureNamespace(ctx, FleetNamespace); err != nil {
		return err
	}
	config, err := json.Marshal(map[string]any{
		"apiServerURL": management.url(),
		"apiServerCA":  management.ca,
		"agentTLSMode": "strict",
		"bootstrap":    map[string]string{"namespace": "-"},
	})
	if err != nil {
		return err
	}
	return management.Client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: FleetNamespace, Name: "fleet-controller"},
		Data:       map[string]string{"config": string(config)},
	})
}
