package convert

import (
	"cmp"
	"slices"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"github.com/rancher/wrangler/v3/pkg/data"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fleetSpec is the spec of a Bundle, HelmApp or HelmOp, from Fleet 0.12 to 0.16.
// It has only the fields that the conversion accounts for, so that every other one is reported.
// It uses one of Fleet's own types wherever the conversion handles all of that type's fields.
type fleetSpec struct {
	fleetOptions `json:",inline"`

	Paused                  bool                               `json:"paused"`
	Labels                  map[string]string                  `json:"labels"`
	Resources               []fleetapi.BundleResource          `json:"resources"`
	Targets                 []fleetTarget                      `json:"targets"`
	TargetRestrictions      []fleetapi.BundleTargetRestriction `json:"targetRestrictions"`
	TargetCustomizationMode string                             `json:"targetCustomizationMode"`
	DependsOn               []fleetapi.BundleRef               `json:"dependsOn"`
	RolloutStrategy         fleetRollout                       `json:"rolloutStrategy"`
	HelmSecretName          string                             `json:"helmSecretName"`
	InsecureSkipTLSVerify   bool                               `json:"insecureSkipTLSVerify"`
	ContentsID              string                             `json:"contentsId"`
	ValuesHash              string                             `json:"valuesHash"`
	CreateNamespace         *bool                              `json:"createNamespace"`
}

// fleetOptions are what a target may customize.
type fleetOptions struct {
	DefaultNamespace string                    `json:"defaultNamespace"`
	Namespace        string                    `json:"namespace"`
	ServiceAccount   string                    `json:"serviceAccount"`
	Helm             fleetHelm                 `json:"helm"`
	KeepResources    bool                      `json:"keepResources"`
	Kustomize        fleetapi.KustomizeOptions `json:"kustomize"`
	YAML             fleetapi.YAMLOptions      `json:"yaml"`
	Diff             fleetapi.DiffOptions      `json:"diff"`
	CorrectDrift     *struct {
		Enabled bool `json:"enabled"`
	} `json:"correctDrift"`
	DownstreamResources  []downstreamResource `json:"downstreamResources"`
	NamespaceLabels      map[string]string    `json:"namespaceLabels"`
	NamespaceAnnotations map[string]string    `json:"namespaceAnnotations"`
}

type fleetHelm struct {
	Repo                 string                `json:"repo"`
	Chart                string                `json:"chart"`
	Version              string                `json:"version"`
	ReleaseName          string                `json:"releaseName"`
	Values               map[string]any        `json:"values"`
	TemplateValues       map[string]string     `json:"templateValues"`
	ValuesFrom           []fleetapi.ValuesFrom `json:"valuesFrom"`
	DisablePreProcess    bool                  `json:"disablePreProcess"`
	TimeoutSeconds       int32                 `json:"timeoutSeconds"`
	MaxHistory           int32                 `json:"maxHistory"`
	SkipSchemaValidation bool                  `json:"skipSchemaValidation"`
	// fitout always sets these two.
	TakeOwnership bool `json:"takeOwnership"`
	DisableDNS    bool `json:"disableDNS"`
}

type downstreamResource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type fleetTarget struct {
	fleetOptions                     `json:",inline"`
	fleetapi.BundleTargetRestriction `json:",inline"`
	DoNotDeploy                      bool `json:"doNotDeploy"`
}

type fleetRollout struct {
	MaxUnavailable *intstr.IntOrString                `json:"maxUnavailable"`
	Partitions     []fleetapi.BundleTargetRestriction `json:"partitions"`
}

// customized lays a target's options over the object's, by Fleet's rules.
func (o fleetOptions) customized(by fleetOptions) fleetOptions {
	o.DefaultNamespace = cmp.Or(by.DefaultNamespace, o.DefaultNamespace)
	o.Namespace = cmp.Or(by.Namespace, o.Namespace)
	o.ServiceAccount = cmp.Or(by.ServiceAccount, o.ServiceAccount)
	o.KeepResources = o.KeepResources || by.KeepResources
	o.Kustomize.Dir = cmp.Or(by.Kustomize.Dir, o.Kustomize.Dir)
	o.YAML.Overlays = slices.Concat(o.YAML.Overlays, by.YAML.Overlays)
	o.Diff.ComparePatches = slices.Concat(o.Diff.ComparePatches, by.Diff.ComparePatches)
	o.CorrectDrift = cmp.Or(by.CorrectDrift, o.CorrectDrift)
	o.DownstreamResources = slices.Concat(o.DownstreamResources, by.DownstreamResources)

	o.Helm.Repo = cmp.Or(by.Helm.Repo, o.Helm.Repo)
	o.Helm.Chart = cmp.Or(by.Helm.Chart, o.Helm.Chart)
	o.Helm.Version = cmp.Or(by.Helm.Version, o.Helm.Version)
	o.Helm.ReleaseName = cmp.Or(by.Helm.ReleaseName, o.Helm.ReleaseName)
	o.Helm.TimeoutSeconds = cmp.Or(by.Helm.TimeoutSeconds, o.Helm.TimeoutSeconds)
	o.Helm.DisablePreProcess = o.Helm.DisablePreProcess || by.Helm.DisablePreProcess
	o.Helm.ValuesFrom = slices.Concat(o.Helm.ValuesFrom, by.Helm.ValuesFrom)
	o.Helm.Values = data.MergeMaps(o.Helm.Values, by.Helm.Values)
	o.Helm.TemplateValues = labels.Merge(o.Helm.TemplateValues, by.Helm.TemplateValues)
	return o
}
