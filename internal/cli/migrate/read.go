package migrate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// list reads a kind at the version that the API server prefers. A kind that is not installed has no objects.
func (m *Migrator) list(ctx context.Context, group, kind string, options ...client.ListOption) ([]*unstructured.Unstructured, error) {
	mapping, err := m.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind})
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	var objects []*unstructured.Unstructured
	if err == nil {
		objects, err = capi.List(ctx, m.Client, mapping.GroupVersionKind, options...)
	}
	if err != nil {
		return nil, fmt.Errorf("list each %s on the management cluster: %w", kind, err)
	}
	return objects, nil
}

func keyOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// clustersIn lists a namespace's Clusters, less those being deleted.
func (m *Migrator) clustersIn(ctx context.Context, namespace string) ([]*clusterv1.Cluster, error) {
	clusters, err := capi.ReadClusters(ctx, m.Client, client.InNamespace(namespace))
	return slices.DeleteFunc(clusters, func(c *clusterv1.Cluster) bool { return c.DeletionTimestamp != nil }), err
}

func (m *Migrator) chosenClusters(ctx context.Context) ([]*clusterv1.Cluster, error) {
	all, err := m.clustersIn(ctx, m.Namespace)
	if err != nil {
		return nil, err
	}
	return preview.Pick(clusterv1.ClusterKind, all, m.Clusters...)
}

// resourceSet is a ClusterResourceSet as it was last read.
type resourceSet struct {
	resourceset.Set
	object *unstructured.Unstructured
}

func (s *resourceSet) reaches(c *clusterv1.Cluster) bool {
	return s.Namespace == c.Namespace && s.Selects(c.Labels)
}

func (m *Migrator) resourceSetsIn(ctx context.Context, namespace string) ([]*resourceSet, error) {
	objects, err := m.list(ctx, resourceset.Group, resourceset.Kind, client.InNamespace(namespace))
	var sets []*resourceSet
	for _, object := range objects {
		set, err := resourceset.Decode(object)
		if err != nil {
			return nil, err
		}
		sets = append(sets, &resourceSet{set, object})
	}
	return sets, err
}

// originals lists the users' own ClusterResourceSets, without the stand-ins that migrate has made.
func (m *Migrator) originals(ctx context.Context) (found []origin, _ error) {
	all, err := m.resourceSetsIn(ctx, m.Namespace)
	for _, set := range all {
		if set.Annotations[resourceset.StandInAnnotation] == "" {
			found = append(found, set)
		}
	}
	return found, err
}

// chosen returns the Clusters and origins that the options ask for.
func (m *Migrator) chosen(ctx context.Context) ([]*clusterv1.Cluster, []origin, error) {
	clusters, err := m.chosenClusters(ctx)
	if err != nil {
		return nil, nil, err
	}
	origins, err := m.origins(ctx, false)
	return clusters, origins, err
}

// namespace is one namespace's Addons and AddonSets, with the sources that they and its ClusterResourceSets name.
type namespace struct {
	input.Tree
	// successors is by the ClusterResourceSet's name.
	successors map[string]*successor
}

// namespace reads a namespace, and keeps the result in m.namespaces.
func (m *Migrator) namespace(ctx context.Context, name string) (*namespace, error) {
	if known := m.namespaces[name]; known != nil {
		return known, nil
	}
	var addons v1alpha1.AddonList
	var sets v1alpha1.AddonSetList
	for _, list := range []client.ObjectList{&addons, &sets} {
		if err := m.Client.List(ctx, list, client.InNamespace(name)); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("list the Addons and AddonSets of namespace %s: %w", name, err)
		}
	}
	n := &namespace{Tree: input.Tree{Addons: addons.Items, Sets: sets.Items}, successors: map[string]*successor{}}
	if err := appendFound(ctx, m.Client, types.NamespacedName{Name: name}, &n.Namespaces); err != nil {
		return nil, fmt.Errorf("read namespace %s: %w", name, err)
	}
	if err := m.readSources(ctx, name, n); err != nil {
		return nil, err
	}
	if m.namespaces == nil {
		m.namespaces = map[string]*namespace{}
	}
	m.namespaces[name] = n
	return n, nil
}

func (m *Migrator) readSources(ctx context.Context, name string, n *namespace) error {
	var resourceSets []*resourceSet
	var err error
	if len(m.ResourceSets) > 0 || len(m.ChartProxies) == 0 { // one who moves only proxies needs no right to the sets
		if resourceSets, err = m.resourceSetsIn(ctx, name); err != nil {
			return err
		}
	}
	wanted := n.UsedSources()
	for _, set := range resourceSets {
		for _, source := range set.Spec.Resources {
			wanted[input.Key{Kind: source.Kind, Namespace: name, Name: source.Name}] = true
		}
	}
	for source := range wanted {
		key := types.NamespacedName{Namespace: name, Name: source.Name}
		if source.Kind == "Secret" {
			err = appendFound(ctx, m.Client, key, &n.Secrets)
		} else {
			err = appendFound(ctx, m.Client, key, &n.ConfigMaps)
		}
		if err != nil {
			return fmt.Errorf("read the source %s: %w", key, err)
		}
	}
	return nil
}

func appendFound[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Client, key types.NamespacedName, found *[]T) error {
	var object T
	err := c.Get(ctx, key, P(&object))
	if err == nil {
		*found = append(*found, object)
	}
	return client.IgnoreNotFound(err)
}

// preview plans and renders a cluster as the manager would after an edit to the Addons and AddonSets in its reach.
func (m *Migrator) preview(ctx context.Context, c *clusterv1.Cluster, edit func(*input.Tree)) (preview.Result, error) {
	tree := input.Tree{Live: true}
	for _, name := range deliver.SetNamespaces(c) {
		n, err := m.namespace(ctx, name)
		if err != nil {
			return preview.Result{}, err
		}
		tree.Addons, tree.Sets, tree.Namespaces = append(tree.Addons, n.Addons...), append(tree.Sets, n.Sets...), append(tree.Namespaces, n.Namespaces...)
		tree.ConfigMaps, tree.Secrets = append(tree.ConfigMaps, n.ConfigMaps...), append(tree.Secrets, n.Secrets...)
	}
	edit(&tree)
	world, err := preview.FromTree(&tree)
	if err != nil {
		return preview.Result{}, err
	}
	world.Own = store.New(m.Client, m.Client).Own
	world.Describe = func(c *clusterv1.Cluster) cluster.View { return cluster.Describe(c, capi.NewReader(ctx, m.Client)) }
	return m.Previewer.Cluster(ctx, world, c), ctx.Err()
}
