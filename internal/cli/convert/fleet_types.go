package convert

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fleetSpec is the spec of a Bundle, HelmApp or HelmOp, from Fleet 0.12 to 0.16.
// It has only the fields that the conversion accounts for, so that every other one is reported.
type fleetSpec struct {
	fleetOptions `json:",inline"`

	Paused                  bool              `json:"paused"`
	Labels                  map[string]string `json:"labels"`
	Resources               []fleetResource   `json:"resources"`
	Targets                 []fleetTarget     `json:"targets"`
	TargetRestrictions      []fleetCriteria   `json:"targetRestrictions"`
	TargetCustomizationMode string            `json:"targetCustomizationMode"`
	DependsOn               []fleetDependency `json:"dependsOn"`
	RolloutStrategy         fleetRollout      `json:"rolloutStrategy"`
	HelmSecretName          string            `json:"helmSecretName"`
	InsecureSkipTLSVerify   bool              `json:"insecureSkipTLSVerify"`
	ContentsID              string            `json:"contentsId"`
	ValuesHash              string            `json:"valuesHash"`
	CreateNamespace         *bool             `json:"createNamespace"`
}

// fleetOptions are what a target may customize.
type fleetOptions struct {
	DefaultNamespace string    `json:"defaultNamespace"`
	Namespace        string    `json:"namespace"`
	Helm             fleetHelm `json:"helm"`
	KeepResources    bool      `json:"keepResources"`
	Kustomize        struct {
		Dir string `json:"dir"`
	} `json:"kustomize"`
	YAML struct {
		Overlays []string `json:"overlays"`
	} `json:"yaml"`
	Diff struct {
		ComparePatches []comparePatch `json:"comparePatches"`
	} `json:"diff"`
	CorrectDrift *struct {
		Enabled bool `json:"enabled"`
	} `json:"correctDrift"`
	DownstreamResources []downstreamResource `json:"downstreamResources"`
}

type fleetHelm struct {
	Repo              string            `json:"repo"`
	Chart             string            `json:"chart"`
	Version           string            `json:"version"`
	ReleaseName       string            `json:"releaseName"`
	Values            map[string]any    `json:"values"`
	TemplateValues    map[string]string `json:"templateValues"`
	ValuesFrom        []fleetValuesFrom `json:"valuesFrom"`
	DisablePreProcess bool              `json:"disablePreProcess"`
	// fitout always sets these two.
	TakeOwnership bool `json:"takeOwnership"`
	DisableDNS    bool `json:"disableDNS"`
}

type fleetValuesFrom struct {
	ConfigMapKeyRef fleetKeyRef `json:"configMapKeyRef"`
	SecretKeyRef    fleetKeyRef `json:"secretKeyRef"`
}

type fleetKeyRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
}

type downstreamResource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type fleetResource struct {
	Name     string `json:"name"`
	Content  string `json:"content"`
	Encoding string `json:"encoding"`
}

type fleetCriteria struct {
	Name                 string                `json:"name"`
	ClusterName          string                `json:"clusterName"`
	ClusterSelector      *metav1.LabelSelector `json:"clusterSelector"`
	ClusterGroup         string                `json:"clusterGroup"`
	ClusterGroupSelector *metav1.LabelSelector `json:"clusterGroupSelector"`
}

type fleetTarget struct {
	fleetOptions  `json:",inline"`
	fleetCriteria `json:",inline"`
	DoNotDeploy   bool `json:"doNotDeploy"`
}

type fleetDependency struct {
	Name     string                `json:"name"`
	Selector *metav1.LabelSelector `json:"selector"`
}

type fleetRollout struct {
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	Partitions     []fleetCriteria     `json:"partitions"`
}

type comparePatch struct {
	APIVersion   string   `json:"apiVersion"`
	Kind         string   `json:"kind"`
	Namespace    string   `json:"namespace"`
	Name         string   `json:"name"`
	JSONPointers []string `json:"jsonPointers"`
	Operations   []struct {
		Op   string `json:"op"`
		Path string `json:"path"`
	} `json:"operations"`
}

// customized lays a target's options over the object's, by Fleet's rules.
func (o fleetOptions) customized(by fleetOptions) fleetOptions {
	o.DefaultNamespace = cmp.Or(by.DefaultNamespace, o.DefaultNamespace)
	o.Namespace = cmp.Or(by.Namespace, o.Namespace)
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
	o.Helm.DisablePreProcess = o.Helm.DisablePreProcess || by.Helm.DisablePreProcess
	o.Helm.ValuesFrom = slices.Concat(o.Helm.ValuesFrom, by.Helm.ValuesFrom)
	o.Helm.Values = merged(o.Helm.Values, by.Helm.Values)
	templates := map[string]string{}
	maps.Copy(templates, o.Helm.TemplateValues)
	maps.Copy(templates, by.Helm.TemplateValues)
	o.Helm.TemplateValues = templates
	return o
}

// merged lays over on base without changing either. Maps merge, and all else replaces.
func merged(base, over map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, base)
	for key, value := range over {
		below, belowIsMap := result[key].(map[string]any)
		if above, aboveIsMap := value.(map[string]any); aboveIsMap && belowIsMap {
			value = merged(below, above)
		}
		result[key] = value
	}
	return result
}
