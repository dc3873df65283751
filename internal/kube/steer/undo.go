package steer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// records returns the ClusterAddons that the set selects or that have an add-on from it, by cluster.
func (s Set) records(ctx context.Context) (map[string]*v1alpha1.ClusterAddons, error) {
	var list v1alpha1.ClusterAddonsList
	err := s.Client.List(ctx, &list)
	if apierrors.IsForbidden(err) {
		err = s.Client.List(ctx, &list, client.InNamespace(s.Key.Namespace)) // a tenant sees its own clusters
	}
	if err != nil {
		return nil, fmt.Errorf("list the clusters of AddonSet %s: %w", s.Key, err)
	}
	records := map[string]*v1alpha1.ClusterAddons{}
	for i := range list.Items {
		if record := &list.Items[i]; slices.ContainsFunc(record.Spec.Addons, s.gives) || slices.Contains(record.Status.Sets, s.Key.String()) {
			records[client.ObjectKeyFromObject(record).String()] = record
		}
	}
	return records, nil
}

func (s Set) gives(a v1alpha1.Assignment) bool {
	return a.Set == s.Key.String() && a.Removal != v1alpha1.RemovalKept
}

func (s Set) assignments(records map[string]*v1alpha1.ClusterAddons, addon string) map[string]*v1alpha1.Assignment {
	found := map[string]*v1alpha1.Assignment{}
	for cluster, record := range records {
		if a := record.Spec.Addon(addon); a != nil && s.gives(*a) {
			found[cluster] = a
		}
	}
	return found
}

// Undo takes back one add-on's present rollout or, if none is under way, its last one.
func (s Set) Undo(ctx context.Context) ([]string, error) {
	return retrying(func() ([]string, error) { return s.undo(ctx, time.Now()) })
}

func (s Set) undo(ctx context.Context, now time.Time) ([]string, error) {
	set, entries, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	records, err := s.records(ctx)
	if err != nil {
		return nil, err
	}
	// A rollout that is under way, or was taken back, is what is meant: a second undo must not reach for another add-on.
	if open := slices.DeleteFunc(slices.Clone(entries), func(e v1alpha1.EntryStatus) bool { return !rollout.Open(e.Phase) }); len(open) > 0 {
		entries = open
	}
	var changes []rollout.Change
	var names, back []string
	for _, entry := range entries {
		at := rollout.After(rollout.ResumedAt(set.Annotations, entry.Name), now)
		if entry.Phase == v1alpha1.RolloutRolledBack {
			back = append(back, entry.Name+": already rolled back")
		} else if change, ok := rollout.Undo(s.assignments(records, entry.Name), entry, at); ok {
			changes, names = append(changes, change), append(names, entry.Name)
		}
	}
	switch {
	case len(changes) == 0 && len(back) > 0:
		return back, nil
	case len(changes) == 0:
		return nil, fmt.Errorf("%s: there is nothing to undo, as no cluster has come to the present revision from another; to call a change off, revert it", s.subject())
	case len(changes) > 1:
		return nil, fmt.Errorf("AddonSet %s has more than one add-on to undo (%s); choose with --addon", s.Key, strings.Join(names, ", "))
	}
	marked, record := changes[0].Assignment, records[changes[0].Cluster]
	before := record.DeepCopy()
	*record.Spec.Addon(marked.Name) = marked
	if err := s.Client.Patch(ctx, record, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w; undo needs that permission, and reverting the change in the set does not", err)
	} else if err != nil {
		return nil, fmt.Errorf("write ClusterAddons %s: %w", changes[0].Cluster, err)
	}
	line := fmt.Sprintf("%s: going back from revision %s to %s; the set still asks for the change, so fix or revert it", marked.Name, marked.Revision, marked.Previous.Revision)
	if marked.Revision == marked.Previous.Revision && marked.Version != marked.Previous.Version {
		line = fmt.Sprintf("%s: going back from version %s to %s; the set still asks for the change, so fix or revert it", marked.Name, marked.Version, marked.Previous.Version)
	}
	if marked.Trial.Rotation {
		line = fmt.Sprintf("%s: %s goes back to the earlier content of its own sources; those still have the change, so fix or revert it", marked.Name, changes[0].Cluster)
	}
	return append([]string{line}, stillPaused(set)...), nil
}
