package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterAddonsStatus says how a cluster's add-ons are doing.
type ClusterAddonsStatus struct {
	// observedGeneration is the generation that the status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, Reconciling, Stalled, Paused, Registered, WorkloadReachable, AgentConnected, Drifted and Upgradeable.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// summary is the number of ready add-ons over the number wanted, such as 3/4.
	// +optional
	Summary string `json:"summary,omitempty"`

	// fleetCluster is the Fleet Cluster, as NAMESPACE/NAME.
	// +optional
	FleetCluster string `json:"fleetCluster,omitempty"`

	// sets are the AddonSets that select the cluster, as NAMESPACE/NAME.
	// +optional
	// +listType=set
	Sets []string `json:"sets,omitempty"`

	// addons has every add-on that a set names or the spec records, in the order of delivery.
	// +optional
	// +listType=map
	// +listMapKey=name
	Addons []AddonStatus `json:"addons,omitempty"`

	// upgradeGate says which Kubernetes upgrades the add-ons cannot follow. It is left out if there is none.
	// +optional
	UpgradeGate *UpgradeGate `json:"upgradeGate,omitempty"`
}

// State is how an add-on or one of its steps is doing.
type State string

// The states. Waiting passes by itself; Failed and Blocked need a person.
const (
	StateReady    State = "Ready"
	StateWaiting  State = "Waiting"
	StateUnknown  State = "Unknown"
	StateFailed   State = "Failed"
	StateBlocked  State = "Blocked"
	StateSkipped  State = "Skipped"
	StatePaused   State = "Paused"
	StateKept     State = "Kept"
	StateRemoving State = "Removing"
)

// AddonStatus says how one add-on is doing on one cluster.
type AddonStatus struct {
	// name is the add-on's name.
	// +required
	Name string `json:"name"`

	// set is the AddonSet that gives it, as NAMESPACE/NAME.
	// +optional
	Set string `json:"set,omitempty"`

	// version is the version that the cluster should run now.
	// +optional
	Version string `json:"version,omitempty"`

	// state is Ready only when that version's revision runs now.
	// +required
	State State `json:"state"`

	// reason is the cause of the state in one word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message says what the add-on waits for or what is wrong, and what to do.
	// +optional
	Message string `json:"message,omitempty"`

	// next is what to do. The message ends with it.
	// +optional
	Next string `json:"next,omitempty"`

	// waitsFor names the add-ons that must be ready, or uninstalled, first.
	// +optional
	// +listType=atomic
	WaitsFor []string `json:"waitsFor,omitempty"`

	// warnings block nothing.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`

	// health is how the target in the spec is doing, whatever is queued or wrong with newer input.
	// +optional
	Health State `json:"health,omitempty"`

	// target identifies the target that health describes.
	// +optional
	Target string `json:"target,omitempty"`

	// held says that the set's current wish cannot be planned for this cluster, which keeps what it runs.
	// +optional
	Held bool `json:"held,omitempty"`

	// queued is a change that waits for the rollout to admit it.
	// +optional
	Queued *QueuedChange `json:"queued,omitempty"`

	// since is when the add-on last became ready, or stopped being ready, at this target.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// readySince is kept while Fleet holds a cluster in the middle of its soak, so that the soak goes on afterwards.
	// +optional
	ReadySince *metav1.Time `json:"readySince,omitempty"`

	// soaked says that the health checks passed on a fresh read at the end of the soak.
	// +optional
	Soaked bool `json:"soaked,omitempty"`

	// direct identifies the target whose objects fitout last created directly, without Fleet.
	// +optional
	Direct string `json:"direct,omitempty"`

	// drifted names objects that differ from what was delivered.
	// +optional
	// +listType=atomic
	Drifted []string `json:"drifted,omitempty"`

	// steps are the add-on's releases, in order.
	// +optional
	// +listType=atomic
	Steps []StepStatus `json:"steps,omitempty"`
}

// QueuedChange is what a cluster would run if the rollout let it.
type QueuedChange struct {
	// target is the new target. It is left out for an uninstall.
	// +optional
	Target *Target `json:"target,omitempty"`

	// uninstall says that the add-on is to be removed.
	// +optional
	Uninstall bool `json:"uninstall,omitempty"`

	// since is when the change was queued.
	// +required
	Since metav1.Time `json:"since"`
}

// StepStatus says how one release is doing.
type StepStatus struct {
	// name is the step's name.
	// +required
	Name string `json:"name"`

	// object is its Fleet object, as KIND/NAME, once that exists.
	// +optional
	Object string `json:"object,omitempty"`

	// state is how the step is doing.
	// +required
	State State `json:"state"`
}

// Addon returns the status of that add-on, or nil.
func (s *ClusterAddonsStatus) Addon(name string) *AddonStatus {
	for i := range s.Addons {
		if s.Addons[i].Name == name {
			return &s.Addons[i]
		}
	}
	return nil
}
