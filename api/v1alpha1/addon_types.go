package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Addon says what an add-on is. The built-in add-ons have this same form.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=fitout;cluster-api
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io=";"clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.spec.role`
// +kubebuilder:printcolumn:name="Bootstrap",type=boolean,JSONPath=`.spec.bootstrap`
// +kubebuilder:printcolumn:name="Preferred",type=string,JSONPath=`.spec.versions[0].version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",message="an Addon's name has at most 63 characters and no dot"
type Addon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec defines the add-on.
	// +required
	Spec AddonSpec `json:"spec"`
}

// AddonList is a list of Addons.
// +kubebuilder:object:root=true
type AddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Addon `json:"items"`
}

// Roles of the built-in add-ons.
const (
	RoleCNI = "cni"
	RoleCCM = "ccm"
)

// AddonSpec defines an add-on. It is hashed into revisions, so a new field must be omitted when empty.
type AddonSpec struct {
	// description says in one line what the add-on is.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Description string `json:"description,omitempty"`

	// namespace is the default namespace on the workload cluster. Left out, it is "default".
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// namespaceLabels are set on each namespace that the add-on's releases are installed in.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`

	// namespaceAnnotations are set in the same way.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	NamespaceAnnotations map[string]string `json:"namespaceAnnotations,omitempty"`

	// role is the job that the add-on does, such as cni or ccm. A cluster gets at most one add-on of a role.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Role string `json:"role,omitempty"`

	// bootstrap says that the cluster cannot run ordinary pods without the add-on.
	// It is created directly while no Fleet agent has checked in.
	// +optional
	Bootstrap bool `json:"bootstrap,omitempty"`

	// dependsOn lists add-ons, by name or role, that must be ready first. One that the cluster is not given is ignored.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	DependsOn []string `json:"dependsOn,omitempty"`

	// versions lists the add-on's versions, the preferred one first.
	// +optional
	// +listType=map
	// +listMapKey=version
	// +kubebuilder:validation:MaxItems=64
	Versions []Version `json:"versions,omitempty"`

	// maxMinorStep is how far the minor of the add-on's own version may rise at a time. Left out, there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxMinorStep int32 `json:"maxMinorStep,omitempty"`

	// upgradeOrder says when the add-on takes a version for a new Kubernetes minor. After, the default, waits until the control plane runs it.
	// Before moves to a version that fits both minors as soon as the new one is asked for. It has no effect with the role ccm.
	// +optional
	UpgradeOrder UpgradeOrder `json:"upgradeOrder,omitempty"`

	// skip is a template. Any text that it prints skips the add-on on that cluster, and is the reason.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Skip string `json:"skip,omitempty"`

	// warn is a template. Each line that it prints is a warning in plan and in the cluster's status.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Warn string `json:"warn,omitempty"`

	// healthChecks are objects, in the release or outside it, that must be healthy too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="(has(self.name) && self.name != '') != has(self.selector)",message="set exactly one of name and selector"
	// +kubebuilder:validation:items:XValidation:rule="has(self.selector) || !has(self.gracePeriod)",message="gracePeriod goes with selector"
	HealthChecks []ObjectReference `json:"healthChecks,omitempty"`

	// rivals are objects that show another installation of the same software.
	// One that is present blocks the first install until the entry says adopt.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="has(self.name) && self.name != '' && !has(self.selector) && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)",message="give a name; selector, readyWhen, failedWhen and gracePeriod are for healthChecks only"
	Rivals []ObjectReference `json:"rivals,omitempty"`

	// excludes are objects that show other software in the add-on's place, such as another CNI.
	// One that is present blocks the first install, even if the entry says adopt.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="has(self.name) && self.name != '' && !has(self.selector) && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)",message="give a name; selector, readyWhen, failedWhen and gracePeriod are for healthChecks only"
	Excludes []ObjectReference `json:"excludes,omitempty"`

	// keepOnAdoption lists fields of the add-on's objects that an adoption may not change until the entry says prune.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="has(self.name) && self.name != '' && !has(self.selector) && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)",message="give a name; selector, readyWhen, failedWhen and gracePeriod are for healthChecks only"
	KeepOnAdoption []IgnoredFields `json:"keepOnAdoption,omitempty"`

	// ignoreDrift lists fields that something on the cluster rewrites, and that must not count as drift.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:XValidation:rule="has(self.name) && self.name != '' && !has(self.selector) && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)",message="give a name; selector, readyWhen, failedWhen and gracePeriod are for healthChecks only"
	IgnoreDrift []IgnoredFields `json:"ignoreDrift,omitempty"`

	// images lists the add-on's container images, for imageRegistry and for "fitout images".
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Images []Image `json:"images,omitempty"`

	// values are the add-on's default values.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// valuesTemplate is a template that prints YAML, which is merged over values.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	ValuesTemplate string `json:"valuesTemplate,omitempty"`

	// valuesFrom are merged in order over all other values, before the entry's valuesFrom.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// steps are installed in order, each when the one before is ready.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Steps []Step `json:"steps"`
}

// Version is one row of an add-on's version table.
type Version struct {
	// version is exact, such as v3.31.7.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9._+]*$`
	Version string `json:"version"`

	// kubernetes is the range of Kubernetes minors that the version fits, such as ">=1.34 <1.37". Left out, it fits all.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Kubernetes string `json:"kubernetes,omitempty"`
}

// ObjectReference names an object on the workload cluster. In healthChecks it can also select objects, and say when they are healthy.
type ObjectReference struct {
	// apiVersion is the object's group and version.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`

	// kind is the object's kind.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// namespace is left out for a cluster-scoped object.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// name is the object's name. Only a health check with a selector has none.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// selector has a health check look at every match, of which there must be one. With no namespace it looks in all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// readyWhen is a CEL expression on the object, which is self. It replaces the usual rules of a health check.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	ReadyWhen string `json:"readyWhen,omitempty"`

	// failedWhen is a CEL expression that fails a health check at once, without waiting for the timeout.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	FailedWhen string `json:"failedWhen,omitempty"`

	// gracePeriod is how long a new match of the selector may be unready, as long as another is ready.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
}

// IgnoredFields names fields of one object that are left out of drift detection.
type IgnoredFields struct {
	ObjectReference `json:",inline"`

	// paths are JSON pointers, such as /spec/replicas.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^/`
	Paths []string `json:"paths"`
}

// Image is a container image of an add-on.
type Image struct {
	// repository is the image's name with its registry and without a tag, such as quay.io/calico/node.
	// In manifests and kustomize steps, imageRegistry replaces its registry.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^/@\s]+/[^:@\s]+$`
	Repository string `json:"repository"`

	// tag is set for an image that no manifest shows, because an operator starts it.
	// The text {{ .Version }} stands for the add-on's version.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Tag string `json:"tag,omitempty"`

	// versions is the range of the add-on's versions that use the image. Left out, all do.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Versions string `json:"versions,omitempty"`
}
