package addonset

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// paced is the outcome of the rollouts of all a set's add-ons.
type paced struct {
	statuses  []v1alpha1.EntryStatus
	changes   [][]rollout.Change
	recheckIn time.Duration
	changing  bool
}

// recheck asks for another pass within that time, unless it is zero.
func (p *paced) recheck(in time.Duration) {
	if in > 0 && (p.recheckIn == 0 || in < p.recheckIn) {
		p.recheckIn = in
	}
}

func pace(set *v1alpha1.AddonSet, entries []entry, clusters map[string]*member, watchedSince, now time.Time) paced {
	key := client.ObjectKeyFromObject(set).String()
	var result paced
	for i, e := range append(slices.Clone(entries), leaving(key, entries, clusters)...) {
		var addon *v1alpha1.AddonSpec
		if e.revision != nil {
			addon = &e.revision.Addon
		}
		in := rollout.Input{
			Policy: rollout.PolicyOf(set.Spec.Rollout, addon), Status: e.status, Annotations: set.Annotations, WatchedSince: watchedSince, Now: now,
			Hold: rollout.Held(set.Annotations, e.status.Name, e.status.Alias), ResumedAt: rollout.ResumedAt(set.Annotations, e.status.Name),
			Undo: rollout.UndoRequested(set.Annotations, e.status.Name),
		}
		listed := i < len(entries)
		for name, m := range clusters {
			assignment := m.record.Spec.Addon(e.status.Name)
			if assignment == nil || assignment.Set != key || assignment.Removal == v1alpha1.RemovalKept || m.cluster.DeletionTimestamp != nil {
				continue
			}
			status := m.record.Status.Addon(e.status.Name)
			in.Members = append(in.Members, rollout.Member{
				Cluster: name, Wave: in.Policy.WaveOf(m.cluster.Labels), Group: fleet.SharedObjectOf(status), Assignment: assignment, Status: status,
				Frozen:      set.Spec.Paused || assignment.Paused || cluster.Paused(m.cluster),
				Unreachable: meta.IsStatusConditionFalse(m.record.Status.Conditions, v1alpha1.ConditionWorkloadReachable),
				Given:       listed && m.selected, Keep: listed && e.removal != v1alpha1.RemovalUninstall,
				Follows: func(target v1alpha1.Target) bool {
					if e.revision == nil {
						return target.Revision == assignment.Revision // nothing newer is known to be wanted
					}
					return plan.Follows(target, e.revision, m.cluster)
				},
			})
		}
		outcome := rollout.Decide(in)
		if listed || outcome.Status.Phase != v1alpha1.RolloutComplete {
			result.statuses = append(result.statuses, outcome.Status)
		}
		result.changes = append(result.changes, outcome.Changes)
		result.changing = result.changing || outcome.Changing
		if e.failedToStore {
			result.recheck(30 * time.Second)
		}
		result.recheck(outcome.RecheckIn)
	}
	return result
}

// leaving lists the add-ons that the set no longer names and that clusters still have from it.
func leaving(set string, entries []entry, clusters map[string]*member) []entry {
	names := map[string]bool{}
	for _, m := range clusters {
		for _, assignment := range m.record.Spec.Addons {
			if assignment.Set == set && assignment.Removal != v1alpha1.RemovalKept {
				names[assignment.Name] = true
			}
		}
	}
	for _, e := range entries {
		delete(names, e.status.Name)
	}
	return seq.Map(slices.Sorted(maps.Keys(names)), func(name string) entry { return entry{status: v1alpha1.EntryStatus{Name: name}} })
}
