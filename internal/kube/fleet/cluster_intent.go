package fleet

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

// The keys of spec.templateValues, as CAAPF names them.
const (
	ValuesCluster        = "Cluster"
	ValuesControlPlane   = "ControlPlane"
	ValuesInfrastructure = "InfrastructureCluster"
)

// The class labels, under Turtles' keys and CAAPF's.
const (
	TurtlesClassLabel          = "cluster-api.cattle.io/clusterclass-name"
	TurtlesClassNamespaceLabel = "cluster-api.cattle.io/clusterclass-namespace"
	CAAPFClassLabel            = "clusterclass-name.fleet.addons.cluster.x-k8s.io"
	CAAPFClassNamespaceLabel   = "clusterclass-namespace.fleet.addons.cluster.x-k8s.io"
)

// ClassUse is a cluster's ClusterClass, by which users' own Bundles can target it. The zero value is no class.
type ClassUse struct {
	Class types.NamespacedName
	// Mapped lets Bundles in the class's namespace reach the Fleet Cluster's.
	Mapped bool
}

// ClusterIntent is all that fitout wants on a Fleet Cluster. What it wrote earlier and no longer wants is removed.
type ClusterIntent struct {
	Namespace, Name string
	// ID is the value of v1alpha1.ClusterLabel, if fitout targets that.
	ID string
	// Labels are the CAPI Cluster's. Those that mean something to Fleet, Rancher or fitout are not copied.
	Labels map[string]string
	Class  ClassUse
	// Values are the template values. A nil one cannot be read just now, and stays as it is.
	Values map[string]any
	// Standalone is set for a Fleet Cluster that fitout creates.
	Standalone *Standalone
}

// Standalone is what only a Fleet Cluster of fitout's own has.
type Standalone struct {
	Owner    metav1.OwnerReference
	Identity string
	// KubeconfigSecret is empty while Fleet must not read it.
	KubeconfigSecret string
	Shard            string
	Agent            cluster.Agent
}

func isCopied(label string) bool {
	return !strings.Contains(label, "cattle.io") && !strings.Contains(label, v1alpha1.Prefix) &&
		!slices.Contains([]string{CAAPFClassLabel, CAAPFClassNamespaceLabel}, label)
}

func classLabelValue(name string) string { return digest.Fit(name, validation.LabelValueMaxLength) }

func (i ClusterIntent) fields() map[field]any {
	fields := map[field]any{}
	text := func(s section, key, value string) {
		if value != "" {
			fields[field{s, key}] = value
		}
	}
	for key, value := range i.Labels {
		if isCopied(key) {
			fields[field{inLabels, key}] = value
		}
	}
	for key, value := range i.Values {
		fields[field{inValues, key}] = value
	}
	text(inLabels, v1alpha1.ClusterLabel, i.ID)
	if class := i.Class.Class; class.Name != "" {
		text(inLabels, TurtlesClassLabel, classLabelValue(class.Name))
		text(inLabels, TurtlesClassNamespaceLabel, class.Namespace)
		text(inLabels, CAAPFClassLabel, classLabelValue(class.Name))
		text(inLabels, CAAPFClassNamespaceLabel, class.Namespace)
		text(inAnnotations, classAnnotation, class.String())
		if i.Class.Mapped {
			text(inAnnotations, mapClassAnnotation, "true")
		}
	}
	if own := i.Standalone; own != nil {
		text(inLabels, ShardLabel, own.Shard)
		text(inAnnotations, originNameAnnotation, own.Owner.Name)
		text(inAnnotations, originUIDAnnotation, string(own.Owner.UID))
		text(inAnnotations, originIdentityAnnotation, own.Identity)
		text(inSpec, "kubeConfigSecret", own.KubeconfigSecret)
		addAgent(fields, own.Agent)
	}
	return fields
}

// Satisfies reports whether writing the intent would change neither a value nor who owns one.
func (c Cluster) Satisfies(intent ClusterIntent) bool {
	wanted := intent.fields()
	for f, value := range wanted {
		if state := c.fields.states[f]; value != nil && !c.fields.yields(f) && (!state.mine || state.sum != sumOf(value)) {
			return false
		}
	}
	for f, state := range c.fields.states {
		_, isWanted := wanted[f]
		if yields := c.fields.yields(f); state.mine && (yields && state.contested || !yields && !isWanted) {
			return false
		}
	}
	return intent.Standalone == nil || c.OwnedBy(intent.Standalone.Owner.UID)
}

// configuration is the body of a server-side apply onto live, which is empty for a Fleet Cluster to be created.
func (i ClusterIntent) configuration(live *liveCluster) (*unstructured.Unstructured, error) {
	owned, fields := ownershipOf(live), i.fields()
	for f := range fields {
		if owned.yields(f) {
			delete(fields, f)
		}
	}
	// Template values that fitout no longer updates are sent again as they are.
	// Left out, the apply would remove them, and users' templates would fail.
	mine, theirs, _ := managersOf(live)
	for f := range owned.states {
		if value, isWanted := fields[f]; f.section == inValues && (owned.yields(f) || isWanted && value == nil) {
			fields[f] = mine.at(f.path()...).alone(live.section(inValues)[f.key], theirs.at(f.path()...))
		}
	}
	body := &unstructured.Unstructured{}
	body.SetGroupVersionKind(GroupVersion.WithKind("Cluster"))
	body.SetNamespace(i.Namespace)
	body.SetName(i.Name)
	for f, value := range fields {
		if value == nil {
			continue
		}
		if err := unstructured.SetNestedField(body.Object, value, f.path()...); err != nil {
			return nil, err
		}
	}
	if i.Standalone != nil {
		body.SetOwnerReferences([]metav1.OwnerReference{i.Standalone.Owner})
	}
	// With the UID, the apply cannot recreate an object that was just deleted.
	// With the version, it cannot take a field that another manager has just claimed.
	body.SetUID(live.GetUID())
	body.SetResourceVersion(live.GetResourceVersion())
	return body, nil
}
