package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Step is one part of an add-on. It becomes one Helm release on the workload cluster.
// +kubebuilder:validation:XValidation:rule="(has(self.manifests) ? 1 : 0) + (has(self.helm) ? 1 : 0) + (has(self.kustomize) ? 1 : 0) + (has(self.bundle) ? 1 : 0) == 1",message="set exactly one of manifests, helm, kustomize and bundle"
type Step struct {
	// name is part of the names of the step's Fleet object and release.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// versions is the range of the add-on's versions that have this step. Left out, all do.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Versions string `json:"versions,omitempty"`

	// releaseName is the Helm release's name. Left out, it is <addon>-<step>.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ReleaseName string `json:"releaseName,omitempty"`

	// namespace replaces the add-on's namespace for this step.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// manifests are sources of plain YAML or JSON.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	Manifests []ManifestSource `json:"manifests,omitempty"`

	// helm is a chart.
	// +optional
	Helm *HelmSource `json:"helm,omitempty"`

	// kustomize is a kustomization.
	// +optional
	Kustomize *KustomizeSource `json:"kustomize,omitempty"`

	// bundle names a Fleet Bundle in the set's namespace, such as one that a GitRepo makes of a folder.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Bundle string `json:"bundle,omitempty"`

	// patches change what the step renders, before the entry's and the overrides' do.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Patches []Patch `json:"patches,omitempty"`
}

// ManifestSource is one source of plain manifests.
// +kubebuilder:validation:XValidation:rule="(has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.inline) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.clusterConfigMap) ? 1 : 0) + (has(self.clusterSecret) ? 1 : 0) == 1",message="set exactly one of configMap, secret, inline, url, clusterConfigMap and clusterSecret"
// +kubebuilder:validation:XValidation:rule="!has(self.sha256) || has(self.url)",message="sha256 goes with url"
// +kubebuilder:validation:XValidation:rule="!has(self.credentials) || has(self.url)",message="credentials goes with url"
type ManifestSource struct {
	// configMap names a ConfigMap in the set's namespace. All its keys are read, in sorted order.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ConfigMap string `json:"configMap,omitempty"`

	// secret names a Secret in the set's namespace. All its keys are read, in sorted order.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Secret string `json:"secret,omitempty"`

	// inline is the text itself.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1048576
	Inline string `json:"inline,omitempty"`

	// url is where to download the text. The text {{ .Version }} stands for the add-on's version.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/@]+(/.*)?$`
	URL string `json:"url,omitempty"`

	// sha256 is the hex digest that the download must have.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-fA-F0-9]{64}$`
	// +kubebuilder:validation:MaxLength=64
	SHA256 string `json:"sha256,omitempty"`

	// credentials names a Secret with username and password, ca.crt, or all three, for the download.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Credentials string `json:"credentials,omitempty"`

	// template says that the text is a Go template. By default it is used as it is.
	// +optional
	Template bool `json:"template,omitempty"`

	// clusterConfigMap is a template that names a ConfigMap in the Cluster's namespace.
	// That must have the label fitout.cluster.x-k8s.io/source: "true".
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	ClusterConfigMap string `json:"clusterConfigMap,omitempty"`

	// clusterSecret is the same for a Secret.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	ClusterSecret string `json:"clusterSecret,omitempty"`
}

// HelmSource is a chart in a Helm repository, in an OCI registry or at a URL.
// +kubebuilder:validation:XValidation:rule="has(self.repo) ? (self.repo.startsWith('oci://') || has(self.chart)) : (has(self.chart) && self.chart.matches('^(https?|oci)://'))",message="give repo and chart, an oci:// repo, or the URL of a .tgz as chart"
type HelmSource struct {
	// repo is a Helm repository's URL, or an oci:// reference without a tag.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?|oci)://[^/@]+(/.*)?$`
	Repo string `json:"repo,omitempty"`

	// chart is the chart's name in repo or, without repo, the URL of its .tgz.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Chart string `json:"chart,omitempty"`

	// version is the chart's exact version. Left out, it is the add-on's version.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^v?[0-9]+\.[0-9]+\.[0-9]+([-+][-A-Za-z0-9.+]+)?$`
	Version string `json:"version,omitempty"`

	// secret names a Secret with username and password, ca.crt, or all three. The chart is then always embedded.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Secret string `json:"secret,omitempty"`

	// sha256 is the hex digest that the chart's archive must have. The chart is then always embedded.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-fA-F0-9]{64}$`
	// +kubebuilder:validation:MaxLength=64
	SHA256 string `json:"sha256,omitempty"`

	// verify refuses a chart that none of the given keys has signed. The chart is then always embedded.
	// +optional
	Verify *Verification `json:"verify,omitempty"`

	// apiVersions are more APIs for .Capabilities, each as GROUP/VERSION or GROUP/VERSION/KIND.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=384
	APIVersions *[]string `json:"apiVersions,omitempty"` // a pointer, so that HelmSource stays comparable

	// timeout is how long each of the chart's hooks may take. The default is 5m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// maxHistory is how many versions of the release Helm keeps on the cluster.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxHistory int32 `json:"maxHistory,omitempty"`

	// skipSchemaValidation leaves the values unchecked by the chart's values.schema.json.
	// +optional
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`

	// valuesKey gives the chart only the values under this key.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ValuesKey string `json:"valuesKey,omitempty"`
}

// Verification says whose signature a chart must have.
type Verification struct {
	// secret names a Secret in the set's namespace with public keys: PGP for Helm's provenance, or Cosign's for OCI.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Secret string `json:"secret"`
}

// KustomizeSource is a kustomization with all its files.
type KustomizeSource struct {
	// files maps paths to their text. One of them is kustomization.yaml.
	// +required
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:validation:XValidation:rule="'kustomization.yaml' in self || 'kustomization.yml' in self || 'Kustomization' in self",message="files must hold kustomization.yaml"
	Files map[string]string `json:"files"`
}
