package fleet

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

func summarizeImport(object *unstructured.Unstructured) Import {
	var spec struct {
		Workspace string `json:"fleetWorkspaceName"`
	}
	decode(object, "spec", &spec)
	labels, external := object.GetLabels(), object.GetAnnotations()[ExternallyManagedAnnotation]
	return Import{
		Name:    object.GetName(),
		Cluster: types.NamespacedName{Namespace: labels[turtlesOwnerNamespaceLabel], Name: labels[turtlesOwnerLabel]},
		Created: object.GetCreationTimestamp().Time, Deleting: object.GetDeletionTimestamp() != nil,
		Workspace: spec.Workspace, ExternallyManaged: external != "" && !strings.EqualFold(external, "false"),
	}
}

// caapfAgentNamespace reads from a FleetAddonConfig where CAAPF has agents installed.
func caapfAgentNamespace(config *unstructured.Unstructured) string {
	var spec struct {
		Cluster struct {
			AgentNamespace string `json:"agentNamespace"`
		} `json:"cluster"`
	}
	decode(config, "spec", &spec)
	return cmp.Or(spec.Cluster.AgentNamespace, "fleet-addon-agent")
}
