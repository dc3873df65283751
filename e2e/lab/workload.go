package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

// WorkloadOptions shape a workload cluster.
type WorkloadOptions struct {
	// Name must be a DNS label that is unique in the lab.
	Name string
	// Controllers also runs the garbage collector and the namespace controller.
	// Without them a deleted Namespace stays Terminating and keeps its objects.
	Controllers bool
	// Nodes runs the real scheduler and workload controllers, those of Controllers and the real operators, in place of the stand-ins.
	// No Pod runs until a Node has come with Join. SetHealth has no effect.
	Nodes bool
	// Cloud is what the Nodes run on. The default is AWS.
	Cloud Cloud
	// Strict keeps a Pod pending while it lacks a ServiceAccount, Secret, ConfigMap or key. It suits no chart whose hook Job would make one.
	Strict bool
	// NoKubeProxy keeps a Pod pending until Cilium replaces kube-proxy on its Node, unless it is given the API server's own address.
	NoKubeProxy bool
	// CheckInEvery is the real agent's heartbeat. By default it checks in after 15 s and then every 15 min.
	// On Fleet 0.12 each heartbeat requeues the cluster's Bundles.
	CheckInEvery time.Duration
}

// Workload is an API server with simulated Nodes or with stand-ins for all that runs on them, and perhaps Fleet's real agent.
type Workload struct {
	*Server

	// kubelet follows the Deployments in either case. nodes is nil without WorkloadOptions.Nodes.
	kubelet      *kubelet
	nodes        *kubelets
	checkInEvery time.Duration

	agentMu sync.Mutex
	agent   *agent
}

// AddWorkload starts a workload cluster. It is safe to call concurrently.
func (l *Lab) AddWorkload(ctx context.Context, options WorkloadOptions) (*Workload, error) {
	if faults := validation.IsDNS1123Label(options.Name); len(faults) > 0 {
		return nil, fmt.Errorf("workload name %q: %s", options.Name, strings.Join(faults, "; "))
	}
	l.say("starting workload cluster %s", options.Name)
	server, err := l.startServer(ctx, options.Name, options.Nodes)
	if err != nil {
		return nil, err
	}
	sim, err := server.newSimulator("kubelet")
	if err != nil {
		return nil, err
	}
	w := &Workload{Server: server, kubelet: startKubelet(sim, options.Nodes), checkInEvery: options.CheckInEvery}
	l.onStop(w.StopAgent)
	if options.Nodes {
		programs, err := tools.FindOperators(ctx, l.options.Progress)
		w.nodes = startKubelets(sim, server, programs, options)
		return w, errors.Join(err, server.startScheduler(), server.startControllers(nodeControllers...))
	}
	if options.Controllers {
		err = server.startControllers()
	}
	return w, errors.Join(err, startStandIns(ctx, sim))
}

// Attach makes this the cluster behind an existing Cluster of the lab's management server. It writes the
// kubeconfig Secret and marks the Cluster provisioned or, if Cluster API's manager runs, its infrastructure.
func (w *Workload) Attach(ctx context.Context, namespace, cluster string) error {
	management := w.lab.Management
	if err := management.WriteKubeconfigSecret(ctx, namespace, cluster, w.Server); err != nil {
		return err
	}
	if w.lab.options.CAPIManager {
		return management.provisionInfrastructure(ctx, namespace, cluster)
	}
	return management.MarkProvisioned(ctx, namespace, cluster)
}
