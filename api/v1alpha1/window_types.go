package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations on an AddonSet that end a wait. Each holds items separated by commas or white space. "fitout rollout approve" writes them.
// An item with a time covers only what had been asked for by then.
const (
	// ApprovedAnnotation holds ADDON/WAVE=REVISION[@TIME]. The word uninstall stands for the revision of a removal.
	ApprovedAnnotation = Prefix + "approved"
	// SkipWindowsAnnotation holds ADDON[/WAVE]=REVISION[@TIME]: the move to that revision waits for no window.
	// With a time, neither do the uninstalls and the changes of clusters' own inputs that were queued by then.
	SkipWindowsAnnotation = Prefix + "skip-windows"
)

// Reasons why a wave does not start.
const (
	ReasonWaitingForApproval = "WaitingForApproval"
	ReasonWaitingForWindow   = "WaitingForWindow"
	ReasonInvalidWindow      = "InvalidWindow"
)

// Approval says whether a wave starts by itself.
// +kubebuilder:validation:Enum=Automatic;Manual
type Approval string

// The kinds of approval.
const (
	ApprovalAutomatic Approval = "Automatic"
	ApprovalManual    Approval = "Manual"
)

// Window is a recurring time in which changes may start.
type Window struct {
	// schedule is when it opens, in cron's five fields, such as "0 22 * * 1-4".
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// duration is how long it stays open.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Duration metav1.Duration `json:"duration"`

	// timeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// RolloutWait is the approval or window that a rollout has come to.
type RolloutWait struct {
	// reason is WaitingForApproval, WaitingForWindow or InvalidWindow.
	// +required
	Reason string `json:"reason"`

	// wave is the wave that waits.
	// +required
	Wave string `json:"wave"`

	// revision is what an approval must name: the set's revision, or the word uninstall.
	// +optional
	Revision string `json:"revision,omitempty"`

	// clusters is how many of the wave's clusters wait.
	// +optional
	Clusters int32 `json:"clusters,omitempty"`

	// opensAt is when the next window opens, once nothing else is waited for.
	// +optional
	OpensAt *metav1.Time `json:"opensAt,omitempty"`
}
