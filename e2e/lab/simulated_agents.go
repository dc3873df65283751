package lab

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// checkInEvery is the real agent's default.
	checkInEvery = 15 * time.Minute
	byCluster    = "cluster"
)

// Delivery is one BundleDeployment as a simulated agent meets it.
type Delivery struct {
	// Cluster names the Fleet Cluster.
	Cluster types.NamespacedName
	Bundle  string
	// Labels include the Bundle's.
	Labels map[string]string
	// DeploymentID changes with the content and the options.
	DeploymentID string
	// Ignored names the objects that are left out of drift detection, each as KIND/NAME.
	Ignored []string
}

// Outcome is what a simulated agent makes of a Delivery. The zero value is applied and ready at once.
type Outcome struct {
	// Hold writes nothing, like an agent that is cut off.
	Hold bool
	// Delay is the time from a new DeploymentID to the rest of the outcome.
	Delay time.Duration
	// ApplyError fails the install or upgrade. As with the real agent, an earlier "ready" stays.
	ApplyError string
	// NotReady applies the content, and reports this as the reason why it is not ready.
	NotReady string
	// Applied, if set, is called before the agent reports the content as applied.
	Applied func()
}

// Agents plays Fleet's agent for many clusters. It writes status on the management server and deploys nothing.
type Agents struct {
	sim *simulator
	// noImport is set for clusters on which Fleet cannot install an agent.
	noImport    bool
	chosen      func(types.NamespacedName) bool
	outcome     atomic.Pointer[func(Delivery) Outcome]
	clusters    *follower
	deployments *follower
	// arrivals is used by the one worker of deployments alone.
	arrivals map[string]arrival
}

type arrival struct {
	deploymentID string
	at           time.Time
}

// SimulateAgents checks in for each chosen Fleet Cluster, present or future, and answers its BundleDeployments.
// A nil chosen takes every cluster, and a nil outcome makes everything ready.
func (l *Lab) SimulateAgents(chosen func(cluster types.NamespacedName) bool, outcome func(Delivery) Outcome) (*Agents, error) {
	return l.simulateAgents(chosen, outcome, false)
}

func (l *Lab) simulateAgents(chosen func(cluster types.NamespacedName) bool, outcome func(Delivery) Outcome, noImport bool) (*Agents, error) {
	sim, err := l.Management.newSimulator("agents")
	if err != nil {
		return nil, err
	}
	if chosen == nil {
		chosen = func(types.NamespacedName) bool { return true }
	}
	a := &Agents{sim: sim, noImport: noImport, chosen: chosen, arrivals: map[string]arrival{}}
	a.clusters = sim.follow(fleetResource("clusters"), "", a.checkIn)
	a.deployments = sim.follow(fleetResource("bundledeployments"), "", a.deploy)
	err = a.deployments.informer.AddIndexers(cache.Indexers{byCluster: func(object any) ([]string, error) {
		return []string{clusterOf(object.(*unstructured.Unstructured).GetLabels()).String()}, nil
	}})
	if err != nil {
		return nil, err
	}
	a.deployments.deleted = func(_ context.Context, key string) error {
		delete(a.arrivals, key)
		return nil
	}
	a.SetOutcome(outcome)
	a.clusters.start()
	a.deployments.start()
	return a, nil
}

// SetOutcome replaces the hook and applies it to the BundleDeployments that exist.
func (a *Agents) SetOutcome(outcome func(Delivery) Outcome) {
	if outcome == nil {
		outcome = func(Delivery) Outcome { return Outcome{} }
	}
	a.outcome.Store(&outcome)
	a.deployments.resync()
}

// wake has a cluster's agent act, once chosen has come to include it.
func (a *Agents) wake(cluster types.NamespacedName) {
	a.clusters.queue.Add(cluster.String())
	keys, _ := a.deployments.informer.GetIndexer().IndexKeys(byCluster, cluster.String()) // the index exists
	for _, key := range keys {
		a.deployments.queue.Add(key)
	}
}

func clusterOf(labels map[string]string) types.NamespacedName {
	return types.NamespacedName{Namespace: labels["fleet.cattle.io/cluster-namespace"], Name: labels["fleet.cattle.io/cluster"]}
}

// Stop ends the simulation and leaves every status as it is.
func (a *Agents) Stop() { a.sim.end() }

type fleetCluster struct {
	Spec struct {
		AgentNamespace   string              `json:"agentNamespace"`
		KubeConfigSecret string              `json:"kubeConfigSecret"`
		ClientID         string              `json:"clientID"`
		Redeploy         int64               `json:"redeployAgentGeneration"`
		Tolerations      []corev1.Toleration `json:"agentTolerations"`
	} `json:"spec"`
	Status struct {
		Namespace       string      `json:"namespace"`
		Agent           agentStatus `json:"agent"`
		Imported        *int64      `json:"agentDeployedGeneration"`
		ConfigChanged   bool        `json:"agentConfigChanged"`
		TolerationsHash string      `json:"agentTolerationsHash"`
	} `json:"status"`
}

// importDue reports whether Fleet will import the cluster, or do so again. It takes tolerations that it has yet to see for a change.
func (c *fleetCluster) importDue() bool {
	unseen := len(c.Spec.Tolerations) > 0 && c.Status.TolerationsHash == ""
	return c.Spec.KubeConfigSecret != "" && (!ptr.Equal(c.Status.Imported, &c.Spec.Redeploy) || c.Status.ConfigChanged || unseen)
}

type agentStatus struct {
	LastSeen  metav1.Time `json:"lastSeen"`
	Namespace string      `json:"namespace"`
}

func (a *Agents) checkIn(ctx context.Context, object *unstructured.Unstructured) error {
	cluster, err := typed[fleetCluster](object)
	if err != nil || cluster.Status.Namespace == "" || !a.chosen(client.ObjectKeyFromObject(object)) {
		return err
	}
	if cluster.Spec.KubeConfigSecret != "" && cluster.Status.Imported == nil && !a.noImport {
		return nil // no agent runs before Fleet has installed it
	}
	if age := time.Since(cluster.Status.Agent.LastSeen.Time); age < checkInEvery {
		a.clusters.queue.AddAfter(keyOf(object), checkInEvery-age)
		return nil
	}
	status := agentStatus{LastSeen: metav1.Now(), Namespace: cmp.Or(cluster.Spec.AgentNamespace, FleetNamespace)}
	return client.IgnoreNotFound(mergeStatus(ctx, a.sim.client, object, map[string]agentStatus{"agent": status}))
}

type bundleDeployment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Paused       bool   `json:"paused"`
		DeploymentID string `json:"deploymentID"`
		Options      struct {
			ForceSyncGeneration int64 `json:"forceSyncGeneration"`
			Diff                struct {
				ComparePatches []struct {
					Kind string `json:"kind"`
					Name string `json:"name"`
				} `json:"comparePatches"`
			} `json:"diff"`
		} `json:"options"`
	} `json:"spec"`
	Status deploymentStatus `json:"status"`
}

type deploymentStatus struct {
	AppliedDeploymentID string           `json:"appliedDeploymentID"`
	Ready               bool             `json:"ready"`
	NonModified         bool             `json:"nonModified"`
	SyncGeneration      int64            `json:"syncGeneration"`
	Conditions          []fleetCondition `json:"conditions"`
}

type fleetCondition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func (a *Agents) deploy(ctx context.Context, object *unstructured.Unstructured) error {
	bd, err := typed[bundleDeployment](object)
	if err != nil {
		return err
	}
	cluster := clusterOf(bd.Labels)
	if bd.Spec.Paused || bd.Spec.DeploymentID == "" || !a.chosen(cluster) {
		return nil
	}
	key := keyOf(object)
	if a.arrivals[key].deploymentID != bd.Spec.DeploymentID {
		a.arrivals[key] = arrival{deploymentID: bd.Spec.DeploymentID, at: time.Now()}
	}
	delivery := Delivery{Cluster: cluster, Bundle: bd.Name, Labels: bd.Labels, DeploymentID: bd.Spec.DeploymentID}
	for _, patch := range bd.Spec.Options.Diff.ComparePatches {
		delivery.Ignored = append(delivery.Ignored, patch.Kind+"/"+patch.Name)
	}
	outcome := (*a.outcome.Load())(delivery)
	if outcome.Hold {
		return nil
	}
	if left := outcome.Delay - time.Since(a.arrivals[key].at); left > 0 {
		a.deployments.queue.AddAfter(key, left)
		return nil
	}
	if outcome.Applied != nil && outcome.ApplyError == "" {
		outcome.Applied()
	}
	status := statusAfter(bd, outcome)
	if reflect.DeepEqual(status, bd.Status) {
		return nil
	}
	return client.IgnoreNotFound(mergeStatus(ctx, a.sim.client, object, status))
}

func statusAfter(bd *bundleDeployment, outcome Outcome) deploymentStatus {
	status := bd.Status
	status.Conditions = slices.Clone(status.Conditions)
	status.setCondition("Deployed", outcome.ApplyError)
	if outcome.ApplyError != "" {
		return status
	}
	status.AppliedDeploymentID, status.SyncGeneration = bd.Spec.DeploymentID, bd.Spec.Options.ForceSyncGeneration
	status.Ready, status.NonModified = outcome.NotReady == "", true
	status.setCondition("Installed", "")
	status.setCondition("Monitored", "")
	status.setCondition("Ready", outcome.NotReady)
	return status
}

// setCondition makes a condition true, or false if there is a fault.
func (s *deploymentStatus) setCondition(kind, fault string) {
	condition := fleetCondition{Type: kind, Status: "True"}
	if fault != "" {
		condition = fleetCondition{Type: kind, Status: "False", Reason: "Error", Message: fault}
	}
	if i := slices.IndexFunc(s.Conditions, func(c fleetCondition) bool { return c.Type == kind }); i >= 0 {
		s.Conditions[i] = condition
		return
	}
	s.Conditions = append(s.Conditions, condition)
}
