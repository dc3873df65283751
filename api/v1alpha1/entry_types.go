package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// RemovalPolicy says what happens on a cluster that no longer gets an add-on.
// +kubebuilder:validation:Enum=Keep;Uninstall
type RemovalPolicy string

// DriftPolicy says what happens when a delivered object is changed on the cluster.
// +kubebuilder:validation:Enum=Correct;Report
type DriftPolicy string

// SyncPolicy says whether an add-on is kept up after its first install.
// +kubebuilder:validation:Enum=Continuous;Once
type SyncPolicy string

// ChartDelivery says how a chart reaches the cluster.
// +kubebuilder:validation:Enum=Reference;Embed
type ChartDelivery string

// The policies' values. The first of each pair is the default.
const (
	RemovalKeep      RemovalPolicy = "Keep"
	RemovalUninstall RemovalPolicy = "Uninstall"
	DriftCorrect     DriftPolicy   = "Correct"
	DriftReport      DriftPolicy   = "Report"
	SyncContinuous   SyncPolicy    = "Continuous"
	SyncOnce         SyncPolicy    = "Once"
	ChartReference   ChartDelivery = "Reference"
	ChartEmbed       ChartDelivery = "Embed"
)

// Entry gives one add-on to a set's clusters. It is hashed into revisions, so a new field must be omitted when empty.
type Entry struct {
	// name is an Addon in the set's namespace, else the built-in of that name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// version pins the add-on's version. Left out, it is chosen by the cluster's Kubernetes minor.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9._+]*$`
	Version string `json:"version,omitempty"`

	// values are merged over the Addon's.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// valuesTemplate is a template that prints YAML, which is merged over values.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	ValuesTemplate string `json:"valuesTemplate,omitempty"`

	// overrides change the entry for some clusters. Later ones win.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Overrides []Override `json:"overrides,omitempty"`

	// valuesFrom are merged in order, after the Addon's and before the overrides'.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// patches change what the add-on renders, after its steps' own patches.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Patches []Patch `json:"patches,omitempty"`

	// driftPolicy is Correct, the default, or Report.
	// +optional
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`

	// chartDelivery is Reference, the default, where the cluster pulls the chart, or Embed.
	// +optional
	ChartDelivery ChartDelivery `json:"chartDelivery,omitempty"`

	Controls `json:",inline"`
}

// Controls are the settings of an entry that take effect at once. They are no part of a revision.
type Controls struct {
	// removalPolicy is Keep, the default, where a cluster that stops matching keeps the objects, or Uninstall.
	// +optional
	RemovalPolicy RemovalPolicy `json:"removalPolicy,omitempty"`

	// syncPolicy is Continuous, the default, or Once: after the first install, no update and no repair.
	// +optional
	SyncPolicy SyncPolicy `json:"syncPolicy,omitempty"`

	// adopt takes over objects that are already on the cluster.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// prune consents to an empty render, a dropped bootstrap workload, a renamed release and a changed pod CIDR.
	// +optional
	Prune bool `json:"prune,omitempty"`

	// paused stops delivery of the add-on, drift repair included.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// Override changes an entry for the clusters that it matches.
// +kubebuilder:validation:XValidation:rule="has(self.selector) || has(self.clusterNames)",message="set selector, clusterNames or both"
type Override struct {
	// selector matches the Cluster's labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// clusterNames are Cluster names, each as NAME or NAMESPACE/NAME.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=127
	ClusterNames []string `json:"clusterNames,omitempty"`

	// version pins the add-on's version.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9._+]*$`
	Version string `json:"version,omitempty"`

	// values are merged over the entry's.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// paused stops or resumes delivery on these clusters.
	// +optional
	Paused *bool `json:"paused,omitempty"`

	// valuesFrom are merged in order, after the entry's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// patches apply after the entry's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Patches []Patch `json:"patches,omitempty"`
}

// ValuesSource is a key of a ConfigMap or Secret that holds values as YAML, or the text of one value.
// +kubebuilder:validation:XValidation:rule="(has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.clusterConfigMap) ? 1 : 0) + (has(self.clusterSecret) ? 1 : 0) == 1",message="set exactly one of configMap, secret, clusterConfigMap and clusterSecret"
// +kubebuilder:validation:XValidation:rule="!has(self.replaceable) || has(self.path) && (has(self.clusterConfigMap) || has(self.clusterSecret))",message="replaceable goes with path, and with clusterConfigMap or clusterSecret"
type ValuesSource struct {
	// configMap names a ConfigMap in the set's namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ConfigMap string `json:"configMap,omitempty"`

	// secret names a Secret in the set's namespace.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Secret string `json:"secret,omitempty"`

	// key defaults to values.yaml.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`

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

	// path, such as auth.token, is where the key's text goes as a string. Left out, the text is values as YAML.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`

	// optional says that a missing object or key adds nothing. By default it holds the add-on.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// replaceable says that the item is not read if a later one that is not optional has the same path.
	// An optional one is also not read once all the other items of its object are replaced.
	// +optional
	Replaceable bool `json:"replaceable,omitempty"`
}
