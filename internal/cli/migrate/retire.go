package migrate

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Retire deletes each origin whose clusters are all ready under fitout. Its sources and releases stay.
func (m *Migrator) Retire(ctx context.Context) (Report, error) {
	report := Report{Clusters: []ClusterReport{}}
	origins, err := m.origins(ctx, true)
	if err != nil {
		return report, err
	}
	for _, from := range origins {
		move := Move{State: Retired}
		if !from.gone() {
			move.State = Pending
			err = move.recordObstacle(m.mayRetire(ctx, from), Blocked)
		}
		if err == nil && move.State == Pending && m.Apply {
			move.State = Retired
			err = move.recordObstacle(from.retire(ctx, m, &move), Failed)
		}
		if err != nil {
			return report, err
		}
		list := &report.ResourceSets
		if from.kind() == chartproxy.Kind {
			list = &report.ChartProxies
		}
		*list = append(*list, SetReport{Namespace: from.GetNamespace(), Name: from.GetName(), State: move.State, Reason: move.Reason})
	}
	return report, nil
}

// withRetired adds the origins of a kind that are gone, but that an AddonSet was converted from,
// so that running the command again with such a name is no error.
func (m *Migrator) withRetired(ctx context.Context, kind string, origins []origin) ([]origin, error) {
	converted, err := m.list(ctx, v1alpha1.GroupVersion.Group, "AddonSet", client.InNamespace(m.Namespace))
	for _, successor := range converted {
		var gone origin = goneProxy(successor.GetNamespace(), chartproxy.ConvertedFrom(successor))
		if kind == resourceset.Kind {
			gone = &resourceSet{Set: resourceset.Set{ObjectMeta: metav1.ObjectMeta{Namespace: successor.GetNamespace(), Name: resourceset.ConvertedFrom(successor)}}}
		}
		if gone.GetName() != "" && !slices.ContainsFunc(origins, func(from origin) bool { return keyOf(from) == keyOf(gone) }) {
			origins = append(origins, gone)
		}
	}
	return origins, err
}

func (m *Migrator) mayRetire(ctx context.Context, from origin) error {
	set, _ := from.(*resourceSet)
	deleted := set != nil && set.DeletionTimestamp != nil
	if deleted && !set.Paused() {
		return nil // its deletion can no longer be held up
	}
	s, n, err := m.successorOf(ctx, from)
	if err != nil {
		return err
	}
	if len(s.addons) == 0 || len(s.newAddons) > 0 || !slices.ContainsFunc(n.Sets, s.isGivenBy) {
		return obstaclef("no AddonSet has taken its place, so new clusters would get nothing; run fitout migrate --apply")
	}
	clusters, err := m.clustersIn(ctx, from.GetNamespace())
	if err != nil {
		return err
	}
	var staying []string
	var unready error
	for _, c := range slices.DeleteFunc(clusters, func(c *clusterv1.Cluster) bool { return !from.reaches(c) }) {
		record, err := m.record(ctx, c)
		if err != nil {
			return err
		}
		if from.holds(c) {
			staying = append(staying, c.Name)
		} else if err := ready(record, serving(from, s.addons, skippedIn(record))...); err != nil && unready == nil {
			unready = obstaclef("on %s, %v", c.Name, err)
		}
	}
	switch {
	case len(staying) > 0 && deleted:
		return obstaclef("it is being deleted and still serves %s, which fitout would then adopt unchecked; to allow that, take the set's name out of its sources' ownerReferences and unpause it", words.Some(staying))
	case len(staying) > 0:
		return obstaclef("it still serves %s; run fitout migrate --apply", words.Some(staying))
	}
	return unready
}

func (s *resourceSet) retire(ctx context.Context, m *Migrator, _ *Move) error {
	if err := m.dropStandIn(ctx, s); err != nil {
		return err
	}
	if err := m.remove(ctx, s); err != nil {
		return err
	}
	m.say("retired %s %s; its sources stay. If it is in Git, remove it there", resourceset.Kind, keyOf(s))
	return nil
}
