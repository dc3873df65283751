package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterAddons records what one cluster should run and how that is going.
// It has the Cluster's name and namespace, is owned by it, and is written by fitout alone.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=clusteraddons,singular=clusteraddons,categories=fitout;cluster-api
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:printcolumn:name="Add-ons",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterAddons struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec holds all that must survive a move or a restore.
	// +optional
	Spec ClusterAddonsSpec `json:"spec"`

	// status says how each add-on is doing.
	// +optional
	Status ClusterAddonsStatus `json:"status,omitzero"`
}

// ClusterAddonsList is a list of ClusterAddons.
// +kubebuilder:object:root=true
type ClusterAddonsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterAddons `json:"items"`
}

// ClusterAddonsSpec lists a cluster's add-ons.
type ClusterAddonsSpec struct {
	// addons are sorted by name.
	// +optional
	// +listType=map
	// +listMapKey=name
	Addons []Assignment `json:"addons,omitempty"`
}

// Removal is how far an add-on that the cluster no longer gets has gone.
// +kubebuilder:validation:Enum=Kept;Uninstalling
type Removal string

// The stages of removal.
const (
	// RemovalKept leaves the objects in place, unmanaged. The record stays, so that a set can take them up again.
	RemovalKept Removal = "Kept"
	// RemovalUninstalling has been admitted by the rollout.
	RemovalUninstalling Removal = "Uninstalling"
)

// Assignment is one add-on that a cluster should run.
type Assignment struct {
	// name is the add-on's name.
	// +required
	Name string `json:"name"`

	// set is the AddonSet that gives it, as NAMESPACE/NAME.
	// +required
	Set string `json:"set"`

	// role is the add-on's role.
	// +optional
	Role string `json:"role,omitempty"`

	Target   `json:",inline"`
	Controls `json:",inline"`

	// previous is the last target that was ready before this one: where a rollback goes.
	// +optional
	Previous *Target `json:"previous,omitempty"`

	// trial is set from the moment a rollout admits a change until that rollout is over.
	// +optional
	Trial *Trial `json:"trial,omitempty"`

	// admittedAt is when a rollout last admitted a change here.
	// +optional
	AdmittedAt *metav1.Time `json:"admittedAt,omitempty"`

	// installed says that the add-on has been ready at least once.
	// +optional
	Installed bool `json:"installed,omitempty"`

	// stepsFrom is the version from which the Addon's maxMinorStep counts: the last that was ready, else the first that was delivered.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	StepsFrom string `json:"stepsFrom,omitempty"`

	// removal is set when no set gives the add-on any more.
	// +optional
	Removal Removal `json:"removal,omitempty"`

	// releases are what fitout has put, or is about to put, on the cluster.
	// +optional
	// +listType=atomic
	Releases []Release `json:"releases,omitempty"`

	// listed identifies the target that releases was rendered from.
	// +optional
	Listed string `json:"listed,omitempty"`

	// leaving are the objects that the add-on has dropped and that may still be on the cluster.
	// After an uninstall they are its Namespaces that are still in use.
	// +optional
	// +listType=set
	Leaving []string `json:"leaving,omitempty"`

	// spared are the objects that a step has dropped and that must stay. They are protected before each write until the change is done.
	// +optional
	// +listType=set
	Spared []string `json:"spared,omitempty"`

	// foundNamespaces were there before the add-on, and are never deleted with it.
	// +optional
	// +listType=set
	FoundNamespaces []string `json:"foundNamespaces,omitempty"`

	// found are the other objects that were there before the add-on, and are never deleted with it.
	// Those that a first install adopts leave this list once it is ready.
	// A Helm release that was there is listed as the Secret sh.helm.release.v1.NAME.
	// +optional
	// +listType=set
	Found []string `json:"found,omitempty"`

	// recovered says that this was rebuilt after the ClusterAddons was lost, so releases may lack objects.
	// +optional
	Recovered bool `json:"recovered,omitempty"`
}

// Unproven reports whether its last change is still on trial, or has failed and is still there.
func (a *Assignment) Unproven() bool {
	return a.Trial != nil && (a.Trial.Result == "" || a.Trial.Result == TrialFailed)
}

// Target is all that an add-on renders from on one cluster.
type Target struct {
	// revision names the stored entry, Addon and sources.
	// +required
	Revision string `json:"revision"`

	// revisionNamespace is where the revision is stored.
	// +required
	RevisionNamespace string `json:"revisionNamespace"`

	// version is the add-on's version on this cluster.
	// +optional
	Version string `json:"version,omitempty"`

	// kubernetes is the minor that charts are rendered for.
	// +optional
	Kubernetes string `json:"kubernetes,omitempty"`

	// pinned says that the entry or an override chose the version.
	// +optional
	Pinned bool `json:"pinned,omitempty"`

	// toward is the pinned version, while maxMinorStep makes this one a step on the way to it.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Toward string `json:"toward,omitempty"`

	// overrides are the values of the overrides that match the cluster, each as JSON.
	// +optional
	// +listType=atomic
	Overrides []string `json:"overrides,omitempty"`

	// patches are those of the overrides that match the cluster.
	// +optional
	// +listType=atomic
	Patches []Patch `json:"patches,omitempty"`

	// inputs are the parts of the cluster that the revision's templates read, as JSON.
	// It is text so that nulls and numbers are stored as they are.
	// +optional
	Inputs string `json:"inputs,omitempty"`

	// podCIDRs are recorded for a CNI, because changing them needs consent.
	// +optional
	// +listType=atomic
	PodCIDRs []string `json:"podCIDRs,omitempty"`

	// systemNamespace takes a built-in's releases on a cluster that forbids kube-system.
	// +optional
	SystemNamespace string `json:"systemNamespace,omitempty"`

	// hash identifies a target whose inputs were lost with the ClusterAddons. Such a target runs on, but cannot be rendered.
	// +optional
	Hash string `json:"hash,omitempty"`

	// valuesFrom are the items of the overrides that match the cluster, each as JSON with a digest of what it reads.
	// +optional
	// +listType=atomic
	ValuesFrom []string `json:"valuesFrom,omitempty"`

	// sources names the stored copy of what the add-on reads of the cluster's own ConfigMaps and Secrets.
	// It is kept like a revision, in the Cluster's namespace.
	// +optional
	Sources string `json:"sources,omitempty"`
}

// TrialResult is how a cluster took a change.
// +kubebuilder:validation:Enum=Passed;Failed;Inconclusive;RolledBack
type TrialResult string

// The results of a trial. While it runs there is none.
const (
	TrialPassed TrialResult = "Passed"
	TrialFailed TrialResult = "Failed"
	// TrialInconclusive is a cluster that was unhealthy before the change and still is.
	TrialInconclusive TrialResult = "Inconclusive"
	TrialRolledBack   TrialResult = "RolledBack"
)

// Trial is one cluster's part in a rollout.
type Trial struct {
	// change identifies the target on trial.
	// +required
	Change string `json:"change"`

	// revision is that target's revision.
	// +required
	Revision string `json:"revision"`

	// startedAt is when the rollout admitted it, or rolled it back.
	// +required
	StartedAt metav1.Time `json:"startedAt"`

	// unhealthyBefore says that the cluster can neither pass nor fail the rollout.
	// +optional
	UnhealthyBefore bool `json:"unhealthyBefore,omitempty"`

	// fix says that the change is meant to mend the add-on, so a bootstrap add-on may go around a silent agent.
	// +optional
	Fix bool `json:"fix,omitempty"`

	// rotation says that only the cluster's own sources change, so a failure says nothing about other clusters.
	// +optional
	Rotation bool `json:"rotation,omitempty"`

	// failedAt is when it failed.
	// +optional
	FailedAt *metav1.Time `json:"failedAt,omitempty"`

	// undo asks for a rollback whatever the set's onFailure says.
	// +optional
	Undo bool `json:"undo,omitempty"`

	// result is empty while the trial runs.
	// +optional
	Result TrialResult `json:"result,omitempty"`

	// cause says why it failed.
	// +optional
	Cause string `json:"cause,omitempty"`
}

// Release is one Helm release on the workload cluster, delivered by one Fleet object.
type Release struct {
	// step is the step's name, with -crds added for the CRDs split from it.
	// +required
	Step string `json:"step"`

	// name is the release's name.
	// +required
	Name string `json:"name"`

	// namespace is the release's namespace.
	// +required
	Namespace string `json:"namespace"`

	// objects are its objects, each as "APIVERSION KIND [NAMESPACE/]NAME".
	// +optional
	// +listType=atomic
	Objects []string `json:"objects,omitempty"`

	// crds identifies the chart's crds folders as they were last brought to the cluster.
	// +optional
	CRDs string `json:"crds,omitempty"`

	// dropped says that the add-on no longer has this release, and that its objects are being pruned.
	// +optional
	Dropped bool `json:"dropped,omitempty"`
}

// Addon returns the assignment of that name, or nil.
func (s *ClusterAddonsSpec) Addon(name string) *Assignment {
	for i := range s.Addons {
		if s.Addons[i].Name == name {
			return &s.Addons[i]
		}
	}
	return nil
}
