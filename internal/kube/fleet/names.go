package fleet

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"

	wranglername "github.com/rancher/wrangler/v3/pkg/name"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

// ObjectName is the name of a step's Fleet object. It is stored on clusters, so it never changes.
// The hash keeps clusters of one name in different namespaces apart in a shared workspace.
func ObjectName(cluster types.NamespacedName, addon, step string) string {
	name := strings.ReplaceAll(cluster.Name, ".", "-") + "-" + addon + "-" + step
	if strings.HasPrefix(name, "fleet-agent") {
		name = "x-" + name // Fleet treats such a Bundle as its own agent
	}
	return digest.Suffixed(name, digest.Of(12, cluster.Namespace, cluster.Name, addon, step), 53)
}

// ClusterID is the value of v1alpha1.ClusterLabel for a CAPI Cluster.
func ClusterID(cluster types.NamespacedName) string {
	return digest.Of(32, cluster.Namespace, cluster.Name)
}

// Target is how fitout's Fleet objects address one Fleet Cluster.
type Target struct {
	// Namespace and Name are the Fleet Cluster's.
	Namespace, Name string
	// LabelKey and LabelValue are a label that no other cluster's owner can set. The name alone also matches display names.
	LabelKey, LabelValue string
	// Shard is the Fleet shard that handles the cluster, if any.
	Shard string
}

// StandaloneTarget addresses the Fleet Cluster that fitout creates beside a CAPI Cluster.
func StandaloneTarget(cluster types.NamespacedName, clusterLabels map[string]string) Target {
	return Target{
		Namespace: cluster.Namespace, Name: digest.Fit(cluster.Name, 63),
		LabelKey: v1alpha1.ClusterLabel, LabelValue: ClusterID(cluster),
		Shard: clusterLabels[ShardLabel],
	}
}

// The marks by which Fleet's agent knows the objects of a Bundle.
const (
	setIDAnnotation = "objectset.rio.cattle.io/id"
	setHashLabel    = "objectset.rio.cattle.io/hash"
)

// AgentMarks returns the label and annotation that the agent gives to a Bundle's objects. Fleet 0.12.0 does not add
// them to a custom resource that was there first, and then reports drift for ever, so fitout does.
// scope is the Fleet Cluster's spec.agentNamespace.
func AgentMarks(object, scope string) (labels, annotations map[string]string) {
	id := wranglername.SafeConcatName("default", object)
	if scope != "" {
		id = wranglername.SafeConcatName("default", object, scope)
	}
	hash := sha1.Sum([]byte(id))
	return map[string]string{setHashLabel: hex.EncodeToString(hash[:])}, map[string]string{setIDAnnotation: id}
}

// deliveredShared reports whether they show that it came from a shared object of that step.
func deliveredShared(annotations map[string]string, addon, step string) bool {
	return strings.HasPrefix(annotations[setIDAnnotation], "default-"+sharedPrefix(addon, step))
}

// DeliveredBy reports whether a workload object's annotations show that Fleet delivered it from that Fleet object.
func DeliveredBy(annotations map[string]string, object, scope string) bool {
	_, marks := AgentMarks(object, scope)
	return annotations[setIDAnnotation] == marks[setIDAnnotation] || annotations[setIDAnnotation] == "default-"+object
}
