package addonset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// member is a cluster that names the set. Its record and Cluster are the cache's own, and must not be changed.
type member struct {
	record  *v1alpha1.ClusterAddons
	cluster *clusterv1.Cluster
	// selected says that the set selects it now, or would but for a mistake. It is worked out only if an uninstall is queued.
	selected bool
}

func (r *Reconciler) clustersOf(ctx context.Context, set *v1alpha1.AddonSet, exists bool) (map[string]*member, error) {
	var records v1alpha1.ClusterAddonsList
	key := client.ObjectKeyFromObject(set).String()
	if err := r.Client.List(ctx, &records, client.MatchingFields{shared.BySet: key}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the clusters of AddonSet %s: %w", key, err)
	}
	members := make(map[string]*member, len(records.Items))
	for i := range records.Items {
		name := client.ObjectKeyFromObject(&records.Items[i])
		c, err := r.Clusters.PeekCluster(ctx, name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read Cluster %s: %w", name, err)
		}
		m := &member{record: &records.Items[i], cluster: c}
		if exists && slices.ContainsFunc(m.record.Status.Addons, func(s v1alpha1.AddonStatus) bool { return s.Queued != nil && s.Queued.Uninstall }) {
			if m.selected, err = r.selects(ctx, set, c); err != nil {
				return nil, err
			}
		}
		if exists || r.Handles(c) {
			members[name.String()] = m
		}
	}
	return members, nil
}

func (r *Reconciler) selects(ctx context.Context, set *v1alpha1.AddonSet, c *clusterv1.Cluster) (bool, error) {
	namespace := store.Metadata("Namespace")
	if err := r.Client.Get(ctx, client.ObjectKey{Name: c.Namespace}, namespace); err != nil {
		return false, fmt.Errorf("read namespace %s: %w", c.Namespace, err)
	}
	match := plan.Match(set, false, c, namespace.Labels)
	return (match.Selected || match.Faulty) && set.DeletionTimestamp == nil, nil
}

// entry is one add-on of the set, resolved.
type entry struct {
	status v1alpha1.EntryStatus
	// revision is nil if the entry has an error.
	revision      *revision.Revision
	removal       v1alpha1.RemovalPolicy
	failedToStore bool
}

// resolve freezes and stores every entry. A fault of the API server fails the pass, so that it is never recorded as the user's.
func (r *Reconciler) resolve(ctx context.Context, set *v1alpha1.AddonSet, clusters map[string]*member, status *v1alpha1.AddonSetStatus) ([]entry, error) {
	library, err := r.Store.Library(ctx, set.Namespace)
	if err != nil {
		return nil, err
	}
	status.UsesSecrets = revision.UsesSecrets(set, library.Addons())
	var entries []entry
	for _, given := range revision.MembersIn(set, library) {
		spec := given.Entry
		e := entry{status: knownStatus(set, spec.Name, clusters), removal: spec.RemovalPolicy}
		e.status.Alias = given.Alias
		frozen, err := r.Store.FrozenBuiltin(ctx, set, e.status)
		if err != nil {
			return nil, err
		}
		if err = plan.Validate(set); err == nil {
			e.revision, err = revision.Resolve(set, spec, library, frozen)
		}
		e.status.Warnings = revision.BundleWarnings(set.Namespace, spec, library)
		if library.Err != nil {
			return nil, library.Err
		}
		if err == nil {
			err = r.Store.Save(ctx, e.revision)
			if e.failedToStore = err != nil; e.failedToStore && e.revision.Name == e.status.Revision {
				return nil, err
			}
		}
		e.record(err)
		// A policy that forbids the label costs a move its sources, which must not cost anything today.
		if err := r.Store.MarkForMove(ctx, set.Namespace, revision.References(spec, library.Addons()[spec.Name])); err != nil {
			log.FromContext(ctx).Error(err, "A source will not travel with its set")
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (e *entry) record(err error) {
	e.status.Error, e.status.OfferedBuiltin = "", ""
	if err != nil {
		e.revision, e.status.Error = nil, words.Line(err.Error())
		if errors.Is(err, revision.ErrAddonGone) {
			e.status.OfferedBuiltin = revision.BuiltinID(e.status.Name)
		}
		return
	}
	if e.status.Revision != e.revision.Name || e.status.ChangedAt == nil {
		e.status.Revision, e.status.ChangedAt = e.revision.Name, new(metav1.Now().Rfc3339Copy())
	}
	if carried := revision.BuiltinID(e.status.Name); e.revision.Builtin != "" && e.revision.Builtin != carried {
		e.status.OfferedBuiltin = carried
	}
}

// knownStatus is an entry's last status. After a move or a restore there is none, and the clusters' records stand in.
func knownStatus(set *v1alpha1.AddonSet, addon string, clusters map[string]*member) v1alpha1.EntryStatus {
	status := *cmp.Or(set.Status.Addon(addon).DeepCopy(), &v1alpha1.EntryStatus{Name: addon})
	if status.LastGoodRevision == "" {
		var targets []v1alpha1.Target
		for _, m := range clusters {
			if assignment := m.record.Spec.Addon(addon); rollout.Vouches(status, assignment, m.record.Status.Addon(addon)) {
				targets = append(targets, rollout.LastGood(assignment))
			}
		}
		status.LastGoodRevision = rollout.CommonRevision(targets, set.Namespace)
	}
	return status
}
