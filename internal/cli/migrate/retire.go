package migrate

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Retire deletes each ClusterResourceSet whose clusters are all ready under fitout, and keeps its sources.
func (m *Migrator) Retire(ctx context.Context) (Report, error) {
	report := Report{Clusters: []ClusterReport{}}
	sets, err := m.setsToRetire(ctx, &report)
	if err != nil {
		return report, err
	}
	for _, set := range sets {
		move := Move{State: Pending}
		err := move.recordObstacle(m.mayRetire(ctx, set), Blocked)
		if err == nil && move.State == Pending && m.Apply {
			move.State = Retired
			err = move.recordObstacle(m.retire(ctx, set), Failed)
		}
		if err != nil {
			return report, err
		}
		report.ResourceSets = append(report.ResourceSets, SetReport{Namespace: set.Namespace, Name: set.Name, State: move.State, Reason: move.Reason})
	}
	return report, nil
}

// setsToRetire returns the chosen sets. A named set that is gone, but that an AddonSet was converted from,
// is reported as retired, so that running the command again is no error.
func (m *Migrator) setsToRetire(ctx context.Context, report *Report) ([]*resourceSet, error) {
	sets, err := m.originals(ctx)
	if err != nil || len(m.ResourceSets) == 0 {
		return sets, err
	}
	converted, err := m.list(ctx, v1alpha1.GroupVersion.Group, "AddonSet", client.InNamespace(m.Namespace))
	if err != nil {
		return nil, err
	}
	for _, successor := range converted {
		gone := &resourceSet{}
		gone.Namespace, gone.Name = successor.GetNamespace(), resourceset.ConvertedFrom(successor)
		if gone.Name != "" && !slices.ContainsFunc(sets, func(set *resourceSet) bool { return keyOf(set) == keyOf(gone) }) {
			sets = append(sets, gone)
		}
	}
	sets, err = preview.Pick(resourceset.Kind, sets, m.ResourceSets...)
	for _, set := range sets {
		if set.object == nil {
			report.ResourceSets = append(report.ResourceSets, SetReport{Namespace: set.Namespace, Name: set.Name, State: Retired})
		}
	}
	return slices.DeleteFunc(sets, func(set *resourceSet) bool { return set.object == nil }), err
}

func (m *Migrator) mayRetire(ctx context.Context, set *resourceSet) error {
	if set.DeletionTimestamp != nil && !set.Paused() {
		return nil // its deletion can no longer be held up
	}
	n, err := m.namespace(ctx, set.Namespace)
	if err != nil {
		return err
	}
	s := n.successorOf(set)
	if len(s.addons) == 0 || len(s.newAddons) > 0 || !slices.ContainsFunc(n.Sets, s.isGivenBy) {
		return obstaclef("no AddonSet has taken its place, so new clusters would get nothing; run fitout migrate --apply")
	}
	clusters, err := m.clustersIn(ctx, set.Namespace)
	if err != nil {
		return err
	}
	var staying []string
	var unready error
	for _, c := range slices.DeleteFunc(clusters, func(c *clusterv1.Cluster) bool { return !set.reaches(c) }) {
		record, err := m.record(ctx, c)
		if err != nil {
			return err
		}
		if set.Holds(c.Labels) {
			staying = append(staying, c.Name)
		} else if err := ready(record, s.addons...); err != nil && unready == nil {
			unready = obstaclef("on %s, %v", c.Name, err)
		}
	}
	switch {
	case len(staying) > 0 && set.DeletionTimestamp != nil:
		return obstaclef("it is being deleted and still serves %s, which fitout would then adopt unchecked; to allow that, take the set's name out of its sources' ownerReferences and unpause it", words.Some(staying))
	case len(staying) > 0:
		return obstaclef("it still serves %s; run fitout migrate --apply", words.Some(staying))
	}
	return unready
}

func (m *Migrator) retire(ctx context.Context, set *resourceSet) error {
	if err := m.dropStandIn(ctx, set); err != nil {
		return err
	}
	if err := m.remove(ctx, set); err != nil {
		return err
	}
	m.say("retired %s %s; its sources stay. If it is in Git, remove it there", resourceset.Kind, keyOf(set))
	return nil
}
