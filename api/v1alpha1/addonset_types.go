package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AddonSet says which clusters get which add-ons.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=fitout;cluster-api
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io=";"clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.readyClusters`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AddonSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec selects clusters and lists their add-ons.
	// +required
	Spec AddonSetSpec `json:"spec"`

	// status sums up the selected clusters.
	// +optional
	Status AddonSetStatus `json:"status,omitzero"`
}

// AddonSetList is a list of AddonSets.
// +kubebuilder:object:root=true
type AddonSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AddonSet `json:"items"`
}

// AddonSetSpec selects clusters and lists their add-ons.
type AddonSetSpec struct {
	// clusters selects the clusters.
	// +required
	Clusters ClusterSelection `json:"clusters"`

	// addons are what each selected cluster gets.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Addons []Entry `json:"addons,omitempty"`

	// imageRegistry is where the add-ons' images come from, such as registry.example.com/mirror.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$`
	ImageRegistry string `json:"imageRegistry,omitempty"`

	// serviceAccount is whom Fleet's agent installs the add-ons as: a ServiceAccount in the agent's namespace on each cluster.
	// It does not limit what fitout itself does through the Cluster's kubeconfig.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ServiceAccount string `json:"serviceAccount,omitempty"`

	// rollout paces changes. Left out, one cluster goes first, then 25% at a time, and the first failure halts.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// kubernetesUpgrades says what happens when a cluster's version is raised to a minor that one of these add-ons cannot follow to.
	// Warn, the default, gives a warning, and Deny refuses the edit.
	// +optional
	KubernetesUpgrades KubernetesUpgrades `json:"kubernetesUpgrades,omitempty"`

	// onClusterDeletion says what to clear away before a deleted cluster's machines go. Left out, nothing is done.
	// +optional
	OnClusterDeletion *ClusterDeletion `json:"onClusterDeletion,omitempty"`

	// paused stops all delivery for this set, drift repair included.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// ClusterSelection selects clusters. Where both classes and selector are given, both must match.
// +kubebuilder:validation:XValidation:rule="has(self.classes) || has(self.selector)",message="set classes, selector or both; an empty selector matches every cluster in the namespace"
// +kubebuilder:validation:XValidation:rule="!has(self.namespaceSelector) || has(self.classes)",message="namespaceSelector needs classes: only a class reaches into other namespaces"
type ClusterSelection struct {
	// classes are ClusterClasses. One in the set's own namespace reaches its clusters in every namespace.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Classes []ClassReference `json:"classes,omitempty"`

	// selector matches the Cluster's labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// namespaceSelector narrows a class's reach into other namespaces. A set that uses a Secret has no such reach without it.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// ClassReference names a ClusterClass.
type ClassReference struct {
	// name is the class's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// namespace defaults to the set's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// FailurePolicy says what a failed rollout does.
// +kubebuilder:validation:Enum=Halt;Rollback
type FailurePolicy string

// The failure policies.
const (
	FailureHalt     FailurePolicy = "Halt"
	FailureRollback FailurePolicy = "Rollback"
)

// Rollout paces the changes of each add-on in a set.
type Rollout struct {
	// waves go in order. A cluster belongs to the first that matches it; the rest are the last wave.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Waves []Wave `json:"waves,omitempty"`

	// maxInFlight is how many clusters may be changing at once: a number, or a share of the add-on's clusters. The default is 25%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="maxInFlight is a number from 1, or 1% to 100%"
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`

	// soak is how long a cluster must stay ready before its change counts as good.
	// The default is 30s for an add-on with healthChecks, else none.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Soak *metav1.Duration `json:"soak,omitempty"`

	// timeout is how long a cluster may take to become ready. The default is 15m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// onFailure is Halt, the default, or Rollback, which also returns the changed clusters to what they ran.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// windows are when changes may start. Left out, they may at any time.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitempty"`
}

// Wave is a group of clusters that change before the next group.
type Wave struct {
	// name shows in status and diff.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// selector matches the Cluster's labels.
	// +required
	Selector metav1.LabelSelector `json:"selector"`

	// approval is Automatic, the default, or Manual: each revision then waits until it is approved for this wave.
	// +optional
	Approval Approval `json:"approval,omitempty"`

	// windows replace the set's for this wave. An empty list is any time.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitzero"`

	// maxInFlight replaces the set's for this wave. A share is of the wave's clusters.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self >= 1",message="maxInFlight is a number from 1, or 1% to 100%"
	MaxInFlight *intstr.IntOrString `json:"maxInFlight,omitempty"`

	// soak replaces the set's for this wave.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Soak *metav1.Duration `json:"soak,omitempty"`

	// timeout replaces the set's for this wave.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// AddonSetStatus sums up a set's clusters. Its size does not depend on their number.
type AddonSetStatus struct {
	// observedGeneration is the generation that addons was resolved from.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, Reconciling, Stalled and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// clusters is how many clusters the set selects.
	// +optional
	Clusters int32 `json:"clusters"`

	// readyClusters is how many of them run all that the set wants.
	// +optional
	ReadyClusters int32 `json:"readyClusters"`

	// usesSecrets says that the set reaches other namespaces only through its namespaceSelector.
	// +optional
	UsesSecrets bool `json:"usesSecrets,omitempty"`

	// addons has an item for each entry, and for each built-in that an entry can stand for.
	// +optional
	// +listType=map
	// +listMapKey=name
	Addons []EntryStatus `json:"addons,omitempty"`
}

// RolloutPhase is where an add-on's rollout stands.
type RolloutPhase string

// The rollout phases.
const (
	RolloutComplete    RolloutPhase = "Complete"
	RolloutProgressing RolloutPhase = "Progressing"
	RolloutPaused      RolloutPhase = "Paused"
	RolloutHalted      RolloutPhase = "Halted"
	RolloutRolledBack  RolloutPhase = "RolledBack"
	// RolloutInstalling has first installs under way or failing, and no cluster yet that is ready at the revision.
	RolloutInstalling RolloutPhase = "Installing"
	// RolloutWaiting has come to a wave that lacks its approval, or whose windows are closed.
	RolloutWaiting RolloutPhase = "Waiting"
)

// EntryStatus is the state of one add-on across a set's clusters.
type EntryStatus struct {
	// name is the add-on's name.
	// +required
	Name string `json:"name"`

	// alias is cloud-controller or cloud-storage, if the set gives the add-on under that name.
	// +optional
	Alias string `json:"alias,omitempty"`

	// revision is what the entry resolves to now.
	// +optional
	Revision string `json:"revision,omitempty"`

	// changedAt is when revision last changed.
	// +optional
	ChangedAt *metav1.Time `json:"changedAt,omitempty"`

	// lastGoodRevision is what new clusters get. It differs from revision during a rollout or a halt.
	// It is empty until a cluster has been ready, and new clusters then get revision.
	// +optional
	LastGoodRevision string `json:"lastGoodRevision,omitempty"`

	// error says why the entry cannot be resolved. Clusters keep what they run.
	// +optional
	Error string `json:"error,omitempty"`

	// warnings are about the entry's Bundles. They block nothing.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`

	// offeredBuiltin identifies a changed built-in that this fitout carries and the set has not yet accepted.
	// +optional
	OfferedBuiltin string `json:"offeredBuiltin,omitempty"`

	// phase is where the rollout stands.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// message says what the rollout waits for, or which cluster failed and why.
	// +optional
	Message string `json:"message,omitempty"`

	// failure is what halted the rollout. It outlasts the cluster that failed.
	// +optional
	Failure *RolloutFailure `json:"failure,omitempty"`

	// waiting is set in the phase Waiting.
	// +optional
	Waiting *RolloutWait `json:"waiting,omitempty"`

	// undo is the answer to the last request in the set's undo annotation.
	// +optional
	Undo *UndoStatus `json:"undo,omitempty"`

	// clusters is how many clusters have the add-on.
	// +optional
	Clusters int32 `json:"clusters,omitempty"`

	// ready is how many of them are ready with nothing queued.
	// +optional
	Ready int32 `json:"ready,omitempty"`

	// queued is how many wait for the rollout to admit a change.
	// +optional
	Queued int32 `json:"queued,omitempty"`
}

// UndoStatus is the answer to a request to undo.
type UndoStatus struct {
	// answeredAt is when the manager dealt with it. No request up to then is acted on again.
	// +required
	AnsweredAt metav1.Time `json:"answeredAt"`

	// ignored says why it took nothing back.
	// +optional
	Ignored string `json:"ignored,omitempty"`
}

// RolloutFailure is the failure that halted a rollout.
type RolloutFailure struct {
	// cluster is the cluster that failed, as NAMESPACE/NAME.
	// +required
	Cluster string `json:"cluster"`

	// cause says what went wrong there.
	// +optional
	Cause string `json:"cause,omitempty"`

	// revision is the set's revision at the time.
	// +required
	Revision string `json:"revision"`

	// at is the time of the latest failure.
	// +required
	At metav1.Time `json:"at"`
}

// Addon returns the status of that add-on, or nil.
func (s *AddonSetStatus) Addon(name string) *EntryStatus {
	for i := range s.Addons {
		if s.Addons[i].Name == name {
			return &s.Addons[i]
		}
	}
	return nil
}
