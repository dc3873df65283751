package fleet

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Clusters reads Fleet Clusters, and what Rancher and CAAPF say about them, from a cache of summaries, and writes them.
// Any of their CRDs may be absent, and may come or go.
type Clusters struct {
	*connection
	clusters *watched[Cluster]
	imports  *watched[Import]
	caapf    *watched[string]
	shared   map[string]*watched[sharedState]
}

// Installed says what runs on the management cluster.
type Installed struct {
	Fleet, Rancher, CAAPF bool
	// CAAPFAgentNamespace is the spec.agentNamespace that CAAPF gives to Fleet Clusters.
	CAAPFAgentNamespace string
}

// NewClusters returns a Clusters. Its cache fills once Start runs.
func NewClusters(config *rest.Config) (*Clusters, error) {
	api, err := connect(config)
	if err != nil {
		return nil, err
	}
	imports := schema.GroupVersionResource{Group: "management.cattle.io", Version: "v3", Resource: "clusters"}
	configs := schema.GroupVersionResource{Group: "addons.cluster.x-k8s.io", Version: "v1alpha1", Resource: "fleetaddonconfigs"}
	shared := func(resource string) *watched[sharedState] {
		return newWatched(api, GroupVersion.WithResource(resource), "", summarizeShared, nil)
	}
	return &Clusters{
		connection: api,
		clusters:   newWatched(api, GroupVersion.WithResource(fleetapi.ClusterResourceNamePlural), "", summarizeCluster, Cluster.indexKeys),
		imports:    newWatched(api, imports, "", summarizeImport, func(i Import) []string { return []string{i.Cluster.String()} }),
		caapf:      newWatched(api, configs, "", (*caapfConfig).agentNamespace, nil),
		shared:     map[string]*watched[sharedState]{kindGroup: shared("clustergroups"), kindMapping: shared("bundlenamespacemappings")},
	}, nil
}

func (c Cluster) indexKeys() []string {
	keys := seq.Map(c.candidates(), types.NamespacedName.String)
	for _, shared := range c.needs() {
		keys = append(keys, shared.String())
	}
	return keys
}

// Installed returns what is installed now. CAAPF counts only with its configuration, since its CRD outlives it.
func (c *Clusters) Installed() Installed {
	namespace, caapf := c.caapf.get("", caapfConfigName)
	return Installed{Fleet: c.clusters.served.Load(), Rancher: c.imports.served.Load(), CAAPF: caapf, CAAPFAgentNamespace: namespace}
}

// Get returns a Fleet Cluster, or nil.
func (c *Clusters) Get(namespace, name string) *Cluster {
	if found, ok := c.clusters.get(namespace, name); ok {
		return &found
	}
	return nil
}

// WithHome returns the CAPI Clusters whose Fleet Cluster may have a Namespace as its Home.
func (c *Clusters) WithHome(namespace metav1.Object) sets.Set[types.NamespacedName] {
	annotations := namespace.GetAnnotations()
	return c.concerned(c.Get(annotations[fleetapi.ClusterNamespaceAnnotation], annotations[fleetapi.ClusterAnnotation]))
}

// Beside lists the Fleet Clusters in a CAPI Cluster's namespace that have its name, or an owner or origin of that name.
func (c *Clusters) Beside(cluster types.NamespacedName) []Cluster {
	return c.clusters.find(cluster.String())
}

// Imports lists the management Clusters that name a CAPI Cluster.
func (c *Clusters) Imports(cluster types.NamespacedName) []Import {
	return c.imports.find(cluster.String())
}

// OnChange calls back with each CAPI Cluster that a change may concern. Some of them may not exist.
// agentOnly says that nothing changed but the agent's last check-in or problem.
func (c *Clusters) OnChange(callback func(cluster types.NamespacedName, agentOnly bool)) error {
	return errors.Join(
		onSummaryChange(c.imports, func(i Import) { callback(i.Cluster, false) }),
		c.clusters.onChange(func(before, after *Cluster) {
			agentOnly := before != nil && after != nil && reflect.DeepEqual(before.withoutAgent(), after.withoutAgent())
			if agentOnly && before.AgentLastSeen.Equal(after.AgentLastSeen) && before.AgentProblem == after.AgentProblem {
				return
			}
			for key := range c.concerned(before, after) {
				callback(key, agentOnly)
			}
		}),
	)
}

func (c Cluster) withoutAgent() Cluster {
	c.AgentLastSeen, c.AgentProblem = time.Time{}, ""
	return c
}

// concerned returns the CAPI Clusters that any version of a Fleet Cluster may stand for.
func (c *Clusters) concerned(versions ...*Cluster) sets.Set[types.NamespacedName] {
	keys := sets.New[types.NamespacedName]()
	for _, cluster := range versions {
		if cluster == nil {
			continue
		}
		keys.Insert(cluster.candidates()...)
		if imported, ok := c.imports.get("", cmp.Or(cluster.RancherName, cluster.Name)); ok {
			keys.Insert(imported.Cluster)
		}
	}
	return keys
}
