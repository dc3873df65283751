package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

	// administratedAnnotation is true on the management Cluster of a cluster that Rancher provisions,
	// and the owner annotations name its provisioning Cluster.
	administratedAnnotation  = "provisioning.cattle.io/administrated"
	ownerNameAnnotation      = "objectset.rio.cattle.io/owner-name"
	ownerNamespaceAnnotation = "objectset.rio.cattle.io/owner-namespace"

	caapfConfigName   = "fleet-addon-config"
	caapfFieldManager = "addon-provider-fleet"
)

// Import is the management Cluster that Rancher has for a CAPI Cluster.
type Import struct {
	Name     string
	Cluster  types.NamespacedName
	Created  time.Time
	Deleting bool
	// Workspace is the namespace of its Fleet Cluster, once Rancher has chosen one.
	Workspace string
	// ExternallyManaged says that Rancher will not choose one.
	ExternallyManaged bool
	// Provisioned says that Rancher made it and the CAPI Cluster. Otherwise Turtles made it.
	Provisioned bool
}

// managementCluster is what is read of Rancher's own Cluster.
type managementCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Workspace string `json:"fleetWorkspaceName"`
	} `json:"spec"`
}

func summarizeImport(object *managementCluster) Import {
	labels, annotations := object.Labels, object.Annotations
	external := annotations[ExternallyManagedAnnotation]
	result := Import{
		Name:    object.GetName(),
		Cluster: types.NamespacedName{Namespace: labels[turtlesOwnerNamespaceLabel], Name: labels[turtlesOwnerLabel]},
		Created: object.GetCreationTimestamp().Time, Deleting: object.GetDeletionTimestamp() != nil,
		Workspace: object.Spec.Workspace, ExternallyManaged: external != "" && !strings.EqualFold(external, "false"),
	}
	if result.Cluster.Name == "" && annotations[administratedAnnotation] == "true" {
		result.Provisioned, result.Cluster = true, types.NamespacedName{Namespace: annotations[ownerNamespaceAnnotation], Name: annotations[ownerNameAnnotation]}
	}
	return result
}

// DropLabels removes, from a Fleet Cluster of Rancher's and from its management Cluster, the labels that have left the CAPI Cluster.
// Turtles copies labels to the latter and never removes one, and Rancher would put it back from there.
// The template values tell which labels the Cluster had, so this must succeed before they are updated.
func (c *Clusters) DropLabels(ctx context.Context, current Cluster, intent ClusterIntent) error {
	if intent.Values[ValuesCluster] == nil || current.fields.theirValues || current.Satisfies(intent) {
		return nil
	}
	live, err := c.live(ctx, current.Namespace, current.Name)
	if err != nil {
		return err
	}
	had, _, _ := unstructured.NestedStringMap(live.section(inValues), ValuesCluster, "metadata", "labels")
	has, _, _ := unstructured.NestedStringMap(intent.Values, ValuesCluster, "metadata", "labels")
	maps.DeleteFunc(had, func(key, _ string) bool { _, stays := has[key]; return stays || !isCopied(key) })
	if len(had) == 0 {
		return nil
	}
	management, err := c.imports.in("").Get(ctx, current.RancherName, metav1.GetOptions{})
	if err == nil {
		if patch := withoutLabels(management.Labels, had); patch != nil {
			err = c.imports.patch(ctx, "", management.Name, types.MergePatchType, patch)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("remove labels from Rancher's cluster %s: %w", current.RancherName, err)
	}
	return c.edit(ctx, current.Namespace, current.Name, func(live *liveCluster) map[string]any { return withoutLabels(live.Labels, had) })
}

// withoutLabels is a merge patch, or nil. A label with another value was set by someone else, and stays.
func withoutLabels(labels, unwanted map[string]string) map[string]any {
	removed := map[string]any{}
	for key, value := range unwanted {
		if now, has := labels[key]; has && now == value {
			removed[key] = nil
		}
	}
	if len(removed) == 0 {
		return nil
	}
	return map[string]any{"metadata": map[string]any{"labels": removed}}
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

// CAAPFIsGone reports whether CAAPF's configuration is absent. A read that fails proves nothing.
func CAAPFIsGone(ctx context.Context, from client.Reader) bool {
	config := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "addons.cluster.x-k8s.io/v1alpha1", Kind: "FleetAddonConfig"}}
	err := from.Get(ctx, client.ObjectKey{Name: caapfConfigName}, config)
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}
