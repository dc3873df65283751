package v1alpha1

// AllowKubernetesAnnotation on a Cluster or its control plane holds a minor, such as 1.37. The gate lets upgrades up to that one pass.
const AllowKubernetesAnnotation = Prefix + "allow-kubernetes"

// KubernetesUpgrades says what the gate does about an upgrade that an add-on cannot follow.
// +kubebuilder:validation:Enum=Warn;Deny
type KubernetesUpgrades string

// What the gate can do.
const (
	KubernetesUpgradesWarn KubernetesUpgrades = "Warn"
	KubernetesUpgradesDeny KubernetesUpgrades = "Deny"
)

// UpgradeGate is what the chart's admission policies read when a cluster's Kubernetes version is raised.
type UpgradeGate struct {
	// limits has each add-on that cannot follow to some later minor.
	// +required
	// +listType=map
	// +listMapKey=addon
	Limits []UpgradeLimit `json:"limits"`

	// controlPlane is the object that holds the version of a Cluster without a class, as KIND/NAME.
	// +optional
	ControlPlane string `json:"controlPlane,omitempty"`

	// allowed repeats the Cluster's allow-kubernetes annotation, which a policy cannot see from the control plane.
	// +optional
	Allowed string `json:"allowed,omitempty"`
}

// UpgradeLimit says how far one add-on can follow Kubernetes.
type UpgradeLimit struct {
	// addon is the add-on's name.
	// +required
	Addon string `json:"addon"`

	// kubernetes is the first minor that it cannot follow to.
	// +required
	Kubernetes string `json:"kubernetes"`

	// reason is the cause in one word.
	// +required
	Reason LimitReason `json:"reason"`

	// message names the add-on, the cause and what to do.
	// +required
	Message string `json:"message"`

	// action is the kubernetesUpgrades of the add-on's set.
	// +optional
	Action KubernetesUpgrades `json:"action,omitempty"`
}

// LimitReason is why an add-on cannot follow to a minor.
type LimitReason string

// The reasons of an UpgradeLimit.
const (
	LimitNoVersion   LimitReason = "NoVersion"
	LimitPinned      LimitReason = "Pinned"
	LimitMissingStep LimitReason = "MissingStep"
	LimitPaused      LimitReason = "Paused"
	LimitOnce        LimitReason = "Once"
	// LimitQueued is for what runs, while a change that could follow has yet to pass its rollout.
	LimitQueued LimitReason = "Queued"
)
