package steer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// records returns the ClusterAddons that the set selects or that have an add-on from it, by cluster.
func (s Set) records(ctx context.Context) (map[string]*v1alpha1.ClusterAddons, error) {
	records, err := s.recordsIn(ctx, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		return s.recordsIn(ctx, s.Key.Namespace) // a tenant sees its own clusters
	}
	return records, err
}

func (s Set) recordsIn(ctx context.Context, namespace string) (map[string]*v1alpha1.ClusterAddons, error) {
	var list v1alpha1.ClusterAddonsList
	if err := s.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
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

// Undo asks the manager to take back one add-on's present rollout or, if none is under way, its last one.
func (s Set) Undo(ctx context.Context) ([]string, error) {
	return retrying(func() ([]string, error) { return s.undo(ctx, time.Now()) })
}

// undoing is a request for one add-on, and what will come of it.
type undoing struct {
	addon, line string
	request     rollout.UndoRequest
}

func (s Set) undo(ctx context.Context, now time.Time) ([]string, error) {
	set, entries, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	records, err := s.recordsIn(ctx, metav1.NamespaceAll)
	partial := apierrors.IsForbidden(err)
	if partial {
		records, err = s.recordsIn(ctx, s.Key.Namespace)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	// A rollout that is under way, or was taken back, is what is meant: a second undo must not reach for another add-on.
	if open := slices.DeleteFunc(slices.Clone(entries), func(e v1alpha1.EntryStatus) bool { return !rollout.Open(e.Phase) || rollout.Finished(e) }); len(open) > 0 {
		entries = open
	}
	var found []undoing
	var back []string
	whyNot := rollout.NothingToUndo(nil, v1alpha1.EntryStatus{})
	for _, entry := range entries {
		assignments := s.assignments(records, entry.Name)
		request := rollout.NewUndoRequest(assignments, entry)
		unseen := partial && int(entry.Clusters) > len(assignments) && entry.Phase != v1alpha1.RolloutInstalling
		if unseen && now.After(request.At) {
			request.At = now // those clusters may have changed since any time that can be read
		}
		switch change, ok := rollout.Undo(assignments, entry, now); {
		case entry.Phase == v1alpha1.RolloutRolledBack:
			back = append(back, entry.Name+": already rolled back")
		case ok:
			found = append(found, undoing{entry.Name, goingBack(change), request})
		case unseen:
			line := fmt.Sprintf(`%s: asked to go back from revision %s; you may not read its clusters, so see "kubectl describe addonset %s -n %s"`, entry.Name, entry.Revision, s.Key.Name, s.Key.Namespace)
			found = append(found, undoing{entry.Name, line, request})
		case len(entries) == 1:
			whyNot = rollout.NothingToUndo(assignments, entry)
		}
	}
	switch {
	case len(found) == 0 && len(back) > 0:
		return back, nil
	case len(found) == 0:
		return nil, fmt.Errorf("%s: there is nothing to undo, as %s", s.subject(), whyNot)
	case len(found) > 1:
		names := seq.Map(found, func(u undoing) string { return u.addon })
		return nil, fmt.Errorf("AddonSet %s has more than one add-on to undo (%s); choose with --addon", s.Key, strings.Join(names, ", "))
	}
	before := set.DeepCopy()
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.UndoAnnotation, rollout.WithUndo(set.Annotations[v1alpha1.UndoAnnotation], found[0].addon, found[0].request))
	if err := s.Client.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, fmt.Errorf("annotate AddonSet %s: %w", s.Key, err)
	}
	return append([]string{found[0].line}, stillPaused(set)...), nil
}

func goingBack(change rollout.Change) string {
	switch a := change.Assignment; {
	case a.Trial.Rotation:
		return fmt.Sprintf("%s: %s goes back to the earlier content of its own sources; those still have the change, so fix or revert it", a.Name, change.Cluster)
	case a.Revision == a.Previous.Revision && a.Version != a.Previous.Version:
		return fmt.Sprintf("%s: going back from version %s to %s; the set still asks for the change, so fix or revert it", a.Name, a.Version, a.Previous.Version)
	default:
		return fmt.Sprintf("%s: going back from revision %s to %s; the set still asks for the change, so fix or revert it", a.Name, a.Revision, a.Previous.Revision)
	}
}
