package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LoadBalancerPolicy says what happens to a deleted cluster's Services of type LoadBalancer.
// +kubebuilder:validation:Enum=Delete;Keep
type LoadBalancerPolicy string

// The policies for load balancers.
const (
	LoadBalancersDelete LoadBalancerPolicy = "Delete"
	LoadBalancersKeep   LoadBalancerPolicy = "Keep"
)

// ClusterDeletion is what fitout does before a deleted cluster's machines go.
type ClusterDeletion struct {
	// loadBalancers is Delete to delete every Service of type LoadBalancer while the cloud controller still runs, or Keep to do nothing.
	// +required
	LoadBalancers LoadBalancerPolicy `json:"loadBalancers"`

	// timeout is how long the cluster's Machines wait for those Services to go. The default is 10m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// The marks of a Machine that waits for fitout when its Cluster is deleted.
const (
	// MachineHoldAnnotation is Cluster API's pre-terminate hook. Its value names the set and the timeout.
	MachineHoldAnnotation = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/fitout"
	// MachineHoldLabel makes those Machines easy to find. Its value is the Cluster's name.
	MachineHoldLabel = Prefix + "held-for"
)

// ConditionCleanDeletion is on the ClusterAddons of a cluster whose load balancers are to be deleted with it.
const ConditionCleanDeletion = "CleanDeletion"

// Its reasons, besides Paused, Skipped, Unreachable and WriteFailed.
const (
	ReasonMachinesHeld        = "MachinesHeld"
	ReasonNothingToHold       = "NothingToHold"
	ReasonStoppingDriftRepair = "StoppingDriftRepair"
	ReasonDeletingServices    = "DeletingServices"
	ReasonServicesDeleted     = "ServicesDeleted"
	ReasonServicesLeft        = "ServicesLeft"
)
