package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// statusScope is which clusters are asked for. An empty namespace or name is all.
type statusScope struct {
	namespace, name string
	selector        labels.Selector
}

func (s statusScope) listOptions() []client.ListOption {
	options := []client.ListOption{client.InNamespace(s.namespace)}
	if s.name != "" {
		options = append(options, client.MatchingFields{"metadata.name": s.name})
	}
	return options
}

// read needs to list Clusters, ClusterAddons and AddonSets in the scope, and makes do without the rest.
func (s statusScope) read(ctx context.Context, c client.Client) (snapshot status.Snapshot, err error) {
	if snapshot.Clusters, err = capi.ReadClusters(ctx, c, append(s.listOptions(), client.MatchingLabelsSelector{Selector: s.selector})...); err != nil {
		return snapshot, err
	}
	var records v1alpha1.ClusterAddonsList
	if err := c.List(ctx, &records, s.listOptions()...); err != nil {
		return snapshot, fmt.Errorf("list ClusterAddons: %w", err)
	}
	snapshot.Records = records.Items
	if err := s.readSets(ctx, c, &snapshot); err != nil {
		return snapshot, err
	}
	var namespaces corev1.NamespaceList
	if slices.ContainsFunc(snapshot.Sets, func(set v1alpha1.AddonSet) bool { return set.Spec.Clusters.NamespaceSelector != nil }) {
		err := c.List(ctx, &namespaces)
		if snapshot.NoNamespaces = apierrors.IsForbidden(err); err != nil && !snapshot.NoNamespaces {
			return snapshot, fmt.Errorf("list Namespaces: %w", err)
		}
	}
	snapshot.NamespaceLabels = map[string]map[string]string{}
	for _, namespace := range namespaces.Items {
		snapshot.NamespaceLabels[namespace.Name] = namespace.Labels
	}
	var leases coordinationv1.LeaseList
	if err := c.List(ctx, &leases); err != nil && !apierrors.IsForbidden(err) {
		return snapshot, fmt.Errorf("list Leases: %w", err)
	}
	snapshot.Leases, snapshot.Now, snapshot.Classes = leases.Items, time.Now(), readClasses(ctx, c, snapshot.Clusters)
	snapshot.NoCAAPF = snapshot.HasCAAPFFinalizer() && fleet.CAAPFIsGone(ctx, c)
	return snapshot, nil
}

// readClasses reads the metadata of the classes that the clusters may use. It only adds a warning, so errors are passed over.
func readClasses(ctx context.Context, c client.Client, clusters []*clusterv1.Cluster) (classes []metav1.ObjectMeta) {
	namespaces := sets.New[string]()
	for _, one := range clusters {
		if class, ok := cluster.ClassOf(one); ok {
			namespaces.Insert(class.Namespace)
		}
	}
	mapping, err := c.RESTMapper().RESTMapping(clusterv1.GroupVersion.WithKind(clusterv1.ClusterClassKind).GroupKind())
	if err != nil || len(namespaces) == 0 {
		return nil
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(mapping.GroupVersionKind)
	scope := client.InNamespace("")
	if len(namespaces) == 1 { // a tenant may see no more
		scope = client.InNamespace(namespaces.UnsortedList()[0])
	}
	_ = c.List(ctx, &list, scope)
	return seq.Map(list.Items, func(class metav1.PartialObjectMetadata) metav1.ObjectMeta { return class.ObjectMeta })
}

// readSets reads all sets, since one in the wrong namespace is a common reason for no match, or else those that can reach the clusters.
func (s statusScope) readSets(ctx context.Context, c client.Client, snapshot *status.Snapshot) error {
	var all v1alpha1.AddonSetList
	err := c.List(ctx, &all)
	if snapshot.Sets = all.Items; err == nil {
		return nil
	}
	if !apierrors.IsForbidden(err) || s.namespace == "" {
		return fmt.Errorf("list AddonSets: %w", err)
	}
	namespaces := sets.New(s.namespace)
	for _, one := range snapshot.Clusters {
		namespaces.Insert(deliver.SetNamespaces(one)...)
	}
	for _, namespace := range sets.List(namespaces) {
		var some v1alpha1.AddonSetList
		if err := c.List(ctx, &some, client.InNamespace(namespace)); apierrors.IsForbidden(err) {
			snapshot.Hidden = append(snapshot.Hidden, namespace)
		} else if err != nil {
			return fmt.Errorf("list AddonSets: %w", err)
		}
		snapshot.Sets = append(snapshot.Sets, some.Items...)
	}
	return nil
}

// clusterNames lists the Clusters of every namespace as NAMESPACE/NAME, or of one if that is all that may be read.
func clusterNames(ctx context.Context, c client.Client, namespace string) []string {
	clusters, err := capi.ReadClusters(ctx, c)
	if err != nil {
		clusters, _ = capi.ReadClusters(ctx, c, client.InNamespace(namespace)) // the names are only hints
	}
	return seq.Map(clusters, func(one *clusterv1.Cluster) string { return one.Namespace + "/" + one.Name })
}
