package v1alpha1

// UpgradeOrder says when an add-on takes a version for a new Kubernetes minor, relative to the control plane.
// +kubebuilder:validation:Enum=Before;After
type UpgradeOrder string

// The orders.
const (
	UpgradeBefore UpgradeOrder = "Before"
	UpgradeAfter  UpgradeOrder = "After"
)

// UpgradeHookAnnotation on a Cluster has Cluster API hold back its next upgrade. The manager writes it, and lists
// in it the add-ons that go first, separated by commas.
const UpgradeHookAnnotation = "before-upgrade.hook.cluster.cluster.x-k8s.io/fitout"

// ConditionControlPlaneHeld is on a ClusterAddons only while an add-on is to move before the control plane.
const ConditionControlPlaneHeld = "ControlPlaneHeld"

// Its reasons, beside ReasonWriteFailed.
const (
	ReasonWaitingForAddons = "WaitingForAddons"
	ReasonHookSet          = "HookSet"
	ReasonHookIgnored      = "HookIgnored"
	ReasonHookMissed       = "HookMissed"
	ReasonNoClusterClass   = "NoClusterClass"
)
