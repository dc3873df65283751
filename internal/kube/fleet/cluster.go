package fleet

import (
	"slices"
	"strings"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Annotations on a Fleet Cluster. They are trusted only if fitout wrote them, because CAAPF copies a tenant's annotations there.
const (
	originNameAnnotation     = v1alpha1.Prefix + "cluster-name"
	originUIDAnnotation      = v1alpha1.Prefix + "cluster-uid"
	originIdentityAnnotation = v1alpha1.Prefix + "cluster-identity"
	classAnnotation          = v1alpha1.Prefix + "class"
	mapClassAnnotation       = v1alpha1.Prefix + "map-class-namespace"
)

// Origin is the CAPI Cluster for which fitout created a Fleet Cluster.
type Origin struct {
	Name string
	UID  types.UID
	// Identity stays the same when clusterctl moves the Cluster, which changes its UID.
	Identity string
}

// Cluster is what fitout reads of a Fleet Cluster.
type Cluster struct {
	Namespace, Name string
	UID             types.UID
	Created         time.Time
	Deleting        bool
	// Owners are the CAPI Clusters among its owner references.
	Owners []metav1.OwnerReference
	// Origin is zero unless fitout created it.
	Origin Origin
	// ID, RancherName and Shard are the values of v1alpha1.ClusterLabel, RancherNameLabel and ShardLabel.
	ID, RancherName, Shard string
	KubeconfigSecret       string
	AgentNamespace         string
	// Agent is what fitout has set for the agent, and RunningAgent the same after anyone's edits.
	Agent, RunningAgent cluster.Agent
	// Home is the namespace that Fleet has made for the cluster's BundleDeployments.
	Home string
	// AgentLastSeen is zero until an agent has checked in.
	AgentLastSeen time.Time
	// AgentProblem is why Fleet could not install the agent.
	AgentProblem string
	Hold         deliver.Hold

	class  ClassUse
	fields ownership
}

// OwnedBy reports whether the Fleet Cluster is garbage-collected with that CAPI Cluster.
func (c Cluster) OwnedBy(uid types.UID) bool {
	return slices.ContainsFunc(c.Owners, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

func isCAPICluster(owner metav1.OwnerReference) bool {
	return owner.Kind == "Cluster" && strings.HasPrefix(owner.APIVersion, "cluster.x-k8s.io/")
}

// liveCluster is a Fleet Cluster as it is read. Its spec is a map, because fitout shares it key by key with other writers.
type liveCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]any `json:"spec"`
	Status            struct {
		fleetapi.ClusterStatus
		// Schedules came with Fleet 0.14.
		Scheduled      bool `json:"scheduled"`
		ActiveSchedule bool `json:"activeSchedule"`
	} `json:"status"`
}

func (c *liveCluster) hold() deliver.Hold {
	switch {
	case c.Spec["paused"] == true:
		return deliver.FleetPaused
	case c.Status.Scheduled && !c.Status.ActiveSchedule:
		return deliver.OffSchedule
	}
	return deliver.NoHold
}

func summarizeCluster(object *liveCluster) Cluster {
	labels, annotations, status, fields := object.Labels, object.Annotations, &object.Status, ownershipOf(object)
	kubeconfigSecret, _ := object.Spec["kubeConfigSecret"].(string)
	agentNamespace, _ := object.Spec["agentNamespace"].(string)
	written := func(key string) string {
		if !fields.states[field{inAnnotations, key}].mine {
			return ""
		}
		return annotations[key]
	}
	classNamespace, className, _ := strings.Cut(written(classAnnotation), "/")
	c := Cluster{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		Created: object.GetCreationTimestamp().Time, Deleting: object.GetDeletionTimestamp() != nil,
		Owners: slices.DeleteFunc(slices.Clone(object.OwnerReferences), func(owner metav1.OwnerReference) bool { return !isCAPICluster(owner) }),
		Origin: Origin{Name: written(originNameAnnotation), UID: types.UID(written(originUIDAnnotation)), Identity: written(originIdentityAnnotation)},
		ID:     labels[v1alpha1.ClusterLabel], RancherName: labels[RancherNameLabel], Shard: labels[ShardLabel],
		KubeconfigSecret: kubeconfigSecret, AgentNamespace: agentNamespace, Home: status.Namespace,
		AgentLastSeen: status.Agent.LastSeen.Time, AgentProblem: words.Line(failure(status.Conditions, "Imported")),
		class: ClassUse{
			Class:  types.NamespacedName{Namespace: classNamespace, Name: className},
			Mapped: written(mapClassAnnotation) != "",
		},
		Hold: object.hold(), fields: fields,
	}
	// If someone has cleared the annotations, the agent's settings still show that fitout created it.
	// Without this it would count as someone else's, and the next apply would remove those settings.
	c.Agent, c.RunningAgent = agentOf(object, fields)
	hasSettings := c.Agent.HostNetwork || fields.states[field{inSpec, "agentTolerations"}].mine
	if (c.Origin.UID == "" || c.Origin.Name == "") && hasSettings && len(c.Owners) > 0 {
		c.Origin.Name, c.Origin.UID = c.Owners[0].Name, c.Owners[0].UID
	}
	return c
}

// candidates are the CAPI Clusters in its namespace that the Fleet Cluster may stand for.
func (c Cluster) candidates() []types.NamespacedName {
	names := sets.New(c.Name, c.Origin.Name).Delete("")
	for _, owner := range c.Owners {
		names.Insert(owner.Name)
	}
	return seq.Map(sets.List(names), func(name string) types.NamespacedName {
		return types.NamespacedName{Namespace: c.Namespace, Name: name}
	})
}
