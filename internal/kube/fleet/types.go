// Package fleet is the only package that knows Rancher Fleet's objects.
//
// It reads them with Fleet's own Go module. It writes Spec, which holds only the fields that fitout owns.
package fleet

import (
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"github.com/rancher/wrangler/v3/pkg/genericcondition"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is Fleet's API.
var GroupVersion = fleetapi.SchemeGroupVersion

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

// ShardLabel gives an object to one of Fleet's controller shards.
const ShardLabel = "fleet.cattle.io/shard-ref"

// Object is a Bundle, HelmOp or HelmApp as fitout writes it.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec is the part of Fleet's BundleSpec that fitout owns.
// Its JSON is hashed into stored objects, so the fields' order is fixed, and Fleet's types cannot stand in for its parts.
type Spec struct {
	// Labels reach a HelmOp's BundleDeployment; its own labels do not.
	Labels           map[string]string `json:"labels,omitempty"`
	DefaultNamespace string            `json:"defaultNamespace"`
	KeepResources    bool              `json:"keepResources"`
	// ForceSyncGeneration makes the agent install content that it believes it has.
	ForceSyncGeneration int64                     `json:"forceSyncGeneration,omitempty"`
	CorrectDrift        *CorrectDrift             `json:"correctDrift,omitempty"`
	Diff                *Diff                     `json:"diff,omitempty"`
	Helm                Helm                      `json:"helm"`
	Targets             []TargetSpec              `json:"targets"`
	Resources           []fleetapi.BundleResource `json:"resources,omitempty"`
	ServiceAccount      string                    `json:"serviceAccount,omitempty"`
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
	InstallOptions
}

// InstallOptions are no part of a spec's hash. Where a step sets none someone else may have, and fitout could not take theirs away.
type InstallOptions struct {
	TimeoutSeconds       int   `json:"timeoutSeconds,omitempty"`
	MaxHistory           int32 `json:"maxHistory,omitempty"`
	SkipSchemaValidation bool  `json:"skipSchemaValidation,omitempty"`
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

// TargetSpec matches a Fleet Cluster. In a shared object it matches all that have the same options, and holds those.
type TargetSpec struct {
	ClusterName     string               `json:"clusterName,omitempty"`
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`

	Name                string        `json:"name,omitempty"`
	KeepResources       bool          `json:"keepResources,omitempty"`
	ForceSyncGeneration int64         `json:"forceSyncGeneration,omitempty"`
	CorrectDrift        *CorrectDrift `json:"correctDrift,omitempty"`
	Diff                *Diff         `json:"diff,omitempty"`
	Helm                *TargetHelm   `json:"helm,omitempty"`
}

// TargetHelm holds an entry's values.
type TargetHelm struct {
	Values     map[string]any `json:"values,omitempty"`
	ValuesFrom []ValuesFrom   `json:"valuesFrom,omitempty"`
}

// failure returns the message of a condition that is false.
func failure(conditions []genericcondition.GenericCondition, conditionType string) string {
	for _, condition := range conditions {
		if condition.Type == conditionType && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}
	return ""
}
