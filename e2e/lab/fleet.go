package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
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

// StartFleet runs Fleet's controllers. Start has done so; call it after StopFleet.
func (l *Lab) StartFleet(ctx context.Context) error {
	l.say("starting Fleet's controllers")
	commands := map[string][]string{"fleet-agentmanagement": {"agentmanagement", "--disable-bootstrap"}}
	if !l.options.NoFleetCleanup {
		commands["fleet-cleanup"] = []string{"cleanup"}
	}
	for _, shard := range append([]string{""}, l.options.FleetShards...) {
		commands[FleetController(shard)] = []string{"--shard-id=" + shard}
		if !l.options.NoHelmController {
			commands[HelmController(shard)] = []string{"helmops", "--shard-id=" + shard}
		}
	}
	l.FleetProcesses = map[string]*process.Process{}
	for name, args := range commands {
		env, err := l.fleetEnv()
		if err != nil {
			return err
		}
		if !l.options.NoHelmController {
			env = append(env, "EXPERIMENTAL_HELM_OPS=true")
		}
		if l.FleetProcesses[name], err = l.runComponent(name, l.Fleet.Controller, args, env); err != nil {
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

// FleetController is the name in FleetProcesses of the controller that handles a shard's Bundles. The default shard is "".
func FleetController(shard string) string { return strings.TrimSuffix("fleet-controller-"+shard, "-") }

// HelmController is the same for the controller of a shard's HelmApps or HelmOps.
func HelmController(shard string) string { return strings.TrimSuffix("fleet-helmops-"+shard, "-") }

// StopFleet kills Fleet's controllers, and frees their Leases for the next.
func (l *Lab) StopFleet(ctx context.Context) error {
	for _, controller := range l.FleetProcesses {
		controller.Kill()
	}
	return l.Management.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(FleetNamespace))
}

// UpgradeFleet does what upgrading Fleet's charts does: it replaces the CRDs and the controllers.
// A CRD that the new release lacks is deleted, and stays until its objects' finalizers are gone.
// A real agent goes on with the old program until it is next started.
func (l *Lab) UpgradeFleet(ctx context.Context, to tools.Fleet) error {
	old, err := ReadCRDs(l.Fleet.CRDs)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(to.CRDs)
	if err != nil {
		return err
	}
	l.Fleet = to
	wanted, err := l.fleetCRDs()
	if err != nil {
		return err
	}
	if err := errors.Join(l.StopFleet(ctx), l.Management.Apply(ctx, "", text), l.Management.waitDiscovered(ctx, wanted)); err != nil {
		return err
	}
	for _, crd := range old {
		if len(OnlyKinds(wanted, crd.Spec.Names.Kind)) == 0 {
			if err := l.Management.Client.Delete(ctx, crd); err != nil {
				return fmt.Errorf("delete CRD %s: %w", crd.Name, err)
			}
		}
	}
	return l.StartFleet(ctx)
}

// fleetCRDs reads Fleet's CRDs, and notes its chart kind.
func (l *Lab) fleetCRDs() ([]*CRD, error) {
	crds, err := ReadCRDs(l.Fleet.CRDs)
	l.HelmKind = "HelmApp"
	if len(OnlyKinds(crds, "HelmOp")) > 0 {
		l.HelmKind = "HelmOp"
	}
	return crds, err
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

// followImports keeps Fleet's import from starting over again and again, as docs/reliability.md describes.
// It tells Fleet that a new cluster's agent needs no move to another namespace, so that the import leaves the agent's Bundle alone.
func (l *Lab) followImports() error {
	sim, err := l.Management.newSimulator("imports")
	if err != nil {
		return err
	}
	l.fleetClusters = sim.follow(fleetResource("clusters"), "", func(ctx context.Context, object *unstructured.Unstructured) error {
		c, err := typed[fleetCluster](object)
		if err != nil || !c.importDue() || c.Status.Agent.Namespace != "" {
			return err
		}
		agent := map[string]string{"namespace": cmp.Or(c.Spec.AgentNamespace, FleetNamespace)}
		return client.IgnoreNotFound(mergeStatus(ctx, sim.client, object, map[string]any{"agent": agent, "agentNamespaceMigrated": true}))
	})
	l.fleetClusters.start()
	return nil
}
