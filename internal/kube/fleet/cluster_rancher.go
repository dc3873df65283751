package fleet

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// RancherNameLabel is on a Fleet Cluster of Rancher's and names its management Cluster. Rancher lets no user set it.
	RancherNameLabel = "management.cattle.io/cluster-name"
	// AutoImportLabel on a CAPI Cluster or its namespace makes Turtles import the cluster into Rancher.
	AutoImportLabel = "cluster-api.cattle.io/rancher-auto-import"
	// ImportedAnnotation on a CAPI Cluster stops Turtles from importing it again.
	ImportedAnnotation = "imported"
	// ExternallyManagedAnnotation on a management Cluster stops Rancher from giving it a workspace.
	ExternallyManagedAnnotation = "provisioning.cattle.io/externally-managed"

	turtlesOwnerLabel          = "cluster-api.cattle.io/capi-cluster-owner"
	turtlesOwnerNamespaceLabel = "cluster-api.cattle.io/capi-cluster-owner-ns"

	caapfConfigName   = "fleet-addon-config"
	caapfFieldManager = "addon-provider-fleet"
)

// Import is the management Cluster that Turtles made in Rancher for a CAPI Cluster.
type Import struct {
	Name     string
	Cluster  types.NamespacedName
	Created  time.Time
	Deleting bool
	// Workspace is the namespace of its Fleet Cluster, once Rancher has chosen one.
	Workspace string
	// ExternallyManaged says that Rancher will not choose one.
	ExternallyManaged bool
}

// managementCluster is what is read of Rancher's own Cluster.
type managementCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Workspace string `json:"fleetWorkspaceName"`
	} `json:"spec"`
}

func summarizeImport(object *managementCluster) Import {
	labels, external := object.GetLabels(), object.GetAnnotations()[ExternallyManagedAnnotation]
	return Import{
		Name:    object.GetName(),
		Cluster: types.NamespacedName{Namespace: labels[turtlesOwnerNamespaceLabel], Name: labels[turtlesOwnerLabel]},
		Created: object.GetCreationTimestamp().Time, Deleting: object.GetDeletionTimestamp() != nil,
		Workspace: object.Spec.Workspace, ExternallyManaged: external != "" && !strings.EqualFold(external, "false"),
	}
}

// caapfConfig is what is read of CAAPF's FleetAddonConfig.
type caapfConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Cluster struct {
			AgentNamespace string `json:"agentNamespace"`
		} `json:"cluster"`
	} `json:"spec"`
}

func (c *caapfConfig) agentNamespace() string {
	return cmp.Or(c.Spec.Cluster.AgentNamespace, "fleet-addon-agent")
}
