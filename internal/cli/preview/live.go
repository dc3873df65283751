package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// Live is a management cluster as it is, and as it would be with files applied to it.
type Live struct {
	// Now has only Clusters, Records and Stored.
	Now, Next *World
	Statuses  map[types.NamespacedName]v1alpha1.ClusterAddonsStatus
	// GivenSets and GivenClusters are those that the files hold.
	GivenSets     map[string]bool
	GivenClusters map[types.NamespacedName]bool
	Management    *Management
	Warnings      []string
}

// LiveOptions say how much of the management cluster the files stand for.
type LiveOptions struct {
	// Namespace limits the Clusters. Empty is all.
	Namespace string
	// Prune counts as deleted each live AddonSet that the files lack, in the namespaces where they hold anything.
	Prune bool
}

// liveReader is the state of one ReadLive.
type liveReader struct {
	Live
	LiveOptions
	client client.Client
	store  *store.Store
	tree   *input.Tree
	given  *World
}

// ReadLive lays files over a management cluster as applying them would: what they do not hold stays as it is.
func ReadLive(ctx context.Context, c client.Client, tree *input.Tree, options LiveOptions) (*Live, error) {
	given, err := FromTree(tree)
	if err != nil {
		return nil, err
	}
	r := &liveReader{LiveOptions: options, client: c, store: store.New(c, c), tree: tree, given: given, Live: Live{
		Now: &World{Records: map[types.NamespacedName]v1alpha1.ClusterAddonsSpec{}}, Next: &World{},
		Statuses: map[types.NamespacedName]v1alpha1.ClusterAddonsStatus{}, GivenSets: map[string]bool{}, GivenClusters: map[types.NamespacedName]bool{},
	}}
	r.Next.Own = librariesOf(tree).ownOver(r.store.Own)
	if sealed := seq.Map(slices.Collect(maps.Keys(tree.Encrypted)), input.Key.String); len(sealed) > 0 {
		slices.Sort(sealed)
		r.Warnings = append(r.Warnings, "what is encrypted with SOPS ("+words.Some(sealed)+") is taken as it is live, so a change in it does not show")
	}
	if r.Management, err = ReadManagement(ctx, c); err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	for _, read := range []func(context.Context) error{r.readClusters, r.readRecords, r.readNamespaces, r.readSets} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	return &r.Live, nil
}

func (r *liveReader) readClusters(ctx context.Context) error {
	all, err := capi.ReadClusters(ctx, r.client, client.InNamespace(r.Namespace))
	if err != nil {
		return err
	}
	live, next := map[string]*overlaid{}, map[string]*overlaid{}
	for _, c := range all {
		if live[Key(c).String()] = (&overlaid{cluster: c}); c.DeletionTimestamp == nil {
			r.Now.Clusters, next[Key(c).String()] = append(r.Now.Clusters, c), live[Key(c).String()]
		}
	}
	for _, c := range r.given.Clusters {
		key := Key(c)
		if now := live[key.String()]; r.Namespace != "" && c.Namespace != r.Namespace || now != nil && now.cluster.DeletionTimestamp != nil {
			continue
		}
		r.GivenClusters[key] = true
		if next[key.String()], err = overlayCluster(live[key.String()], c); err != nil {
			return fmt.Errorf("Cluster %s: %w", key, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(next)) {
		r.Next.Clusters = append(r.Next.Clusters, next[key].cluster)
	}
	r.Next.Describe = r.Next.describeOverlaid(next, overlay{live: capi.NewBulkReader(ctx, r.client), files: cluster.NewIndex(r.tree.Others)})
	return nil
}

// readRecords loads every revision at once, so that one which may not be read fails the command.
func (r *liveReader) readRecords(ctx context.Context) error {
	var records v1alpha1.ClusterAddonsList
	if err := r.client.List(ctx, &records, client.InNamespace(r.Namespace)); err != nil {
		return fmt.Errorf("list ClusterAddons: %w", err)
	}
	stored := map[[2]string]*revision.Revision{}
	for _, record := range records.Items {
		key := types.NamespacedName{Namespace: record.Namespace, Name: record.Name}
		r.Now.Records[key], r.Statuses[key] = record.Spec, record.Status
		for _, a := range record.Spec.Addons {
			previous := ptr.Deref(a.Previous, a.Target)
			for _, target := range []v1alpha1.Target{a.Target, previous, CopyOf(record.Namespace, a.Target), CopyOf(record.Namespace, previous)} {
				name := [2]string{target.RevisionNamespace, target.Revision}
				if _, tried := stored[name]; tried || target.Revision == "" {
					continue
				}
				var err error
				if stored[name], err = r.store.Load(ctx, target.RevisionNamespace, target.Revision); errors.As(err, &store.ReadError{}) {
					return fmt.Errorf("%w; revisions are Secrets, so --live needs to get Secrets in namespace %s", err, target.RevisionNamespace)
				}
			}
		}
	}
	r.Now.Stored = func(target v1alpha1.Target) *revision.Revision {
		return stored[[2]string{target.RevisionNamespace, target.Revision}]
	}
	return nil
}

func (r *liveReader) readNamespaces(ctx context.Context) error {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
	if err := r.client.List(ctx, list); apierrors.IsForbidden(err) {
		r.Warnings = append(r.Warnings, "you may not list Namespaces, so a namespaceSelector sees only the labels in the files")
	} else if err != nil {
		return fmt.Errorf("list Namespaces: %w", err)
	}
	r.Next.NamespaceLabels = maps.Clone(r.given.NamespaceLabels)
	for _, namespace := range list.Items {
		if given, ok := r.given.NamespaceLabels[namespace.Name]; ok {
			namespace.Labels = applied(namespace.Labels, given, namespace.ManagedFields, "labels", isApply)
		}
		r.Next.NamespaceLabels[namespace.Name] = namespace.Labels
	}
	return nil
}

// liveSets lists the sets that can reach the clusters.
func (r *liveReader) liveSets(ctx context.Context) (map[string]*v1alpha1.AddonSet, error) {
	namespaces := map[string]bool{r.Namespace: true}
	for _, c := range slices.Concat(r.Now.Clusters, r.Next.Clusters) {
		if class, ok := cluster.ClassOf(c); ok && r.Namespace != "" {
			namespaces[class.Namespace] = true
		}
	}
	sets := map[string]*v1alpha1.AddonSet{}
	for namespace := range namespaces {
		var list v1alpha1.AddonSetList
		if err := r.client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("list AddonSets: %w", err)
		}
		for i, set := range list.Items {
			if set.DeletionTimestamp == nil {
				sets[set.Namespace+"/"+set.Name] = &list.Items[i]
			}
		}
	}
	return sets, nil
}

func (r *liveReader) readSets(ctx context.Context) error {
	sets, err := r.liveSets(ctx)
	if err != nil {
		return err
	}
	for _, given := range r.tree.Sets {
		key, set := given.Namespace+"/"+given.Name, given.DeepCopy()
		if set.Status = (v1alpha1.AddonSetStatus{}); sets[key] != nil {
			set.Status, set.Annotations = sets[key].Status, applied(sets[key].Annotations, set.Annotations, sets[key].ManagedFields, "annotations", isApply)
		}
		sets[key], r.GivenSets[key] = set, true
	}
	r.dropAbsent(sets)
	libraries, files := map[string]layered{}, librariesOf(r.tree)
	for _, key := range slices.Sorted(maps.Keys(sets)) {
		set := sets[key]
		library, known := libraries[set.Namespace]
		if !known {
			live, err := r.store.Library(ctx, set.Namespace)
			if err != nil {
				return err
			}
			library = layer(files.of(set.Namespace), live)
			libraries[set.Namespace] = library
		}
		frozen := map[string]*revision.Revision{}
		for _, entry := range set.Status.Addons {
			if frozen[entry.Name], err = r.store.FrozenBuiltin(ctx, set, entry); err != nil {
				return err
			}
		}
		if r.Next.Sets = append(r.Next.Sets, Resolve(set, library, frozen)); library.live.Err != nil {
			return library.live.Err
		}
	}
	return nil
}

// dropAbsent deals with the live sets that the files might have been expected to hold.
func (r *liveReader) dropAbsent(sets map[string]*v1alpha1.AddonSet) {
	covered := map[string]bool{}
	for _, set := range r.tree.Sets {
		covered[set.Namespace] = true
	}
	if r.Prune {
		for namespace := range librariesOf(r.tree).byNamespace {
			covered[namespace] = true
		}
		for _, object := range r.tree.Others {
			covered[object.GetNamespace()] = true
		}
		for _, namespace := range r.tree.Namespaces {
			covered[namespace.Name] = true
		}
	}
	var absent []string
	for _, key := range slices.Sorted(maps.Keys(sets)) {
		if r.GivenSets[key] || !covered[sets[key].Namespace] {
			continue
		}
		if r.Prune {
			delete(sets, key)
		} else {
			absent = append(absent, key)
		}
	}
	if len(absent) > 0 {
		r.Warnings = append(r.Warnings, "AddonSets that are not in the files are taken to stay ("+words.Some(absent)+"); --prune counts them as deleted")
	}
}
