// Package fleet is the only package that knows Rancher Fleet's objects.
//
// Its types hold only the fields that fitout sets or reads. Fleet's own Go module lacks HelmOp at the
// oldest supported version, and would write empty fields that fitout must not own.
package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is Fleet's API.
var GroupVersion = schema.GroupVersion{Group: "fleet.cattle.io", Version: "v1alpha1"}

// Kind is a kind of Fleet object that delivers a release.
type Kind string

// The kinds. HelmApp is HelmOp's name on Fleet 0.12.
const (
	KindBundle  Kind = "Bundle"
	KindHelmOp  Kind = "HelmOp"
	KindHelmApp Kind = "HelmApp"
)

func (k Kind) resource() schema.GroupVersionResource {
	return GroupVersion.WithResource(map[Kind]string{KindBundle: "bundles", KindHelmOp: "helmops", KindHelmApp: "helmapps"}[k])
}

// Fleet's labels.
const (
	// ShardLabel gives an object to one of Fleet's controller shards.
	ShardLabel           = "fleet.cattle.io/shard-ref"
	bundleNamespaceLabel = "fleet.cattle.io/bundle-namespace"
	// helmOwnerLabel is on the Bundle that Fleet derives from a HelmOp or HelmApp.
	helmOwnerLabel = "fleet.cattle.io/fleet-helm-name"
	commitLabel    = "fleet.cattle.io/commit"
)

// Object is a Bundle, HelmOp or HelmApp as fitout writes it.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec is the part of Fleet's BundleSpec that fitout owns.
type Spec struct {
	// Labels reach a HelmOp's BundleDeployment; its own labels do not.
	Labels           map[string]string `json:"labels,omitempty"`
	DefaultNamespace string            `json:"defaultNamespace"`
	KeepResources    bool              `json:"keepResources"`
	// ForceSyncGeneration makes the agent install content that it believes it has.
	ForceSyncGeneration int64         `json:"forceSyncGeneration,omitempty"`
	CorrectDrift        *CorrectDrift `json:"correctDrift,omitempty"`
	Diff                *Diff         `json:"diff,omitempty"`
	Helm                Helm          `json:"helm"`
	Targets             []TargetSpec  `json:"targets"`
	Resources           []Resource    `json:"resources,omitempty"`
}

// CorrectDrift makes the agent repair edits and deletions.
type CorrectDrift struct {
	Enabled bool `json:"enabled"`
}

// Diff tunes drift detection.
type Diff struct {
	ComparePatches []ComparePatch `json:"comparePatches"`
}

// ComparePatch leaves fields of an object out of drift detection.
type ComparePatch struct {
	APIVersion   string   `json:"apiVersion"`
	Kind         string   `json:"kind"`
	Namespace    string   `json:"namespace,omitempty"`
	Name         string   `json:"name"`
	JSONPointers []string `json:"jsonPointers"`
}

// Helm holds the options of the release, which plain manifests become too.
type Helm struct {
	ReleaseName       string         `json:"releaseName"`
	Repo              string         `json:"repo,omitempty"`
	Chart             string         `json:"chart,omitempty"`
	Version           string         `json:"version,omitempty"`
	TakeOwnership     bool           `json:"takeOwnership"`
	DisablePreProcess bool           `json:"disablePreProcess"`
	DisableDNS        bool           `json:"disableDNS"`
	Values            map[string]any `json:"values,omitempty"`
	ValuesFrom        []ValuesFrom   `json:"valuesFrom,omitempty"`
}

// ValuesFrom reads values on the workload cluster.
type ValuesFrom struct {
	SecretKeyRef SecretKeyRef `json:"secretKeyRef"`
}

// SecretKeyRef names a key of a Secret.
type SecretKeyRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Key       string `json:"key"`
}

// TargetSpec matches a Fleet Cluster.
type TargetSpec struct {
	ClusterName     string               `json:"clusterName"`
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
}

// Resource is one file of a Bundle.
type Resource struct {
	Name     string `json:"name"`
	Encoding string `json:"encoding,omitempty"`
	Content  string `json:"content,omitempty"`
}

// Condition is one of Fleet's conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

// failure returns the message of the first of those conditions that is false.
func failure(conditions []Condition, types ...string) string {
	for _, wanted := range types {
		for _, condition := range conditions {
			if condition.Type == wanted && condition.Status == "False" && condition.Message != "" {
				return condition.Message
			}
		}
	}
	return ""
}
