package migrate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// departure is one cluster leaving one ClusterResourceSet.
type departure struct {
	*Move
	*successor
	set *resourceSet
	// revisions has, by add-on, what the cluster was compared with.
	revisions map[string]string
}

// Leave compares each cluster with its ClusterResourceSets' sources and, with Apply, hands it to fitout.
// A blocked cluster is passed over. After one has failed, the rest are only compared.
func (m *Migrator) Leave(ctx context.Context) (Report, error) {
	clusters, sets, err := m.chosen(ctx)
	if err != nil {
		return Report{}, err
	}
	halted := false
	report, err := eachCluster(clusters, func(c *clusterv1.Cluster) ([]Move, error) {
		selecting := slices.DeleteFunc(slices.Clone(sets), func(set *resourceSet) bool { return !set.reaches(c) })
		if len(selecting) == 0 {
			return nil, nil
		}
		moves := make([]Move, len(selecting))
		departures, err := m.assess(ctx, c, selecting, moves)
		if err == nil && m.Apply && !halted {
			err = m.depart(ctx, c, departures, anyIn(moves, Blocked))
			clear(m.namespaces) // it may have created Addons and AddonSets
		}
		for i := range moves {
			if halted && moves[i].State == Pending {
				moves[i].Reason = "not started, because an earlier cluster has failed"
			}
		}
		halted = halted || anyIn(moves, Failed)
		return moves, err
	})
	if err == nil && m.Apply && !halted && len(m.Clusters) == 0 {
		err = m.convertUnused(ctx, sets, clusters)
	}
	return report, err
}

// convertUnused converts the sets that select no cluster yet, so that they can be retired.
func (m *Migrator) convertUnused(ctx context.Context, sets []*resourceSet, clusters []*clusterv1.Cluster) error {
	for _, set := range sets {
		if slices.ContainsFunc(clusters, set.reaches) {
			continue
		}
		n, err := m.namespace(ctx, set.Namespace)
		if err != nil {
			return err
		}
		if s := n.successorOf(set); s.fault != nil {
			m.say("%s %s selects no cluster, and is passed over: %v", resourceset.Kind, keyOf(set), s.fault)
		} else if err := m.create(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// assess fills in a move for each set. It writes nothing.
func (m *Migrator) assess(ctx context.Context, c *clusterv1.Cluster, sets []*resourceSet, moves []Move) ([]departure, error) {
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return nil, err
	}
	record, err := m.record(ctx, c)
	if err != nil {
		return nil, err
	}
	departures := make([]departure, len(sets))
	for i, set := range sets {
		s := n.successorOf(set)
		moves[i] = Move{ResourceSet: set.Name, Addons: append([]string{}, s.addons...), State: Pending}
		departures[i] = departure{Move: &moves[i], successor: s, set: set, revisions: map[string]string{}}
	}
	result, err := m.preview(ctx, c, func(tree *input.Tree) {
		for _, d := range departures {
			if d.fault == nil {
				tree.Addons, tree.Sets = append(tree.Addons, d.newAddons...), append(tree.Sets, d.newSets...)
			}
		}
	})
	for _, d := range departures {
		switch {
		case err != nil:
			return nil, err
		case !d.set.Holds(c.Labels) && len(d.addons) > 0 && len(d.newAddons)+len(d.newSets) == 0:
			d.State = Migrated
			err = d.recordObstacle(ready(record, d.addons...), Moving)
		default:
			err = d.recordObstacle(m.examine(ctx, c, d, result), Blocked)
		}
	}
	return departures, err
}

func (m *Migrator) examine(ctx context.Context, c *clusterv1.Cluster, d departure, result preview.Result) error {
	switch {
	case d.fault != nil:
		return d.fault
	case cluster.Paused(c):
		return obstaclef("the Cluster is paused; unpause it")
	case d.set.DeletionTimestamp != nil:
		return obstaclef("the ClusterResourceSet is being deleted; finish that with --retire")
	}
	if err := canPause(d.set); err != nil && d.set.Reconciles() {
		return err
	}
	var releases []render.Release
	for _, addon := range d.addons {
		decision := result.Plan.Addon(addon)
		if err := deliverable(addon, decision); err != nil {
			return err
		}
		d.revisions[addon], releases = decision.Target.Revision, append(releases, result.Releases[addon]...)
	}
	connection, err := m.connect(ctx, c)
	if err != nil {
		return err
	}
	defer connection.Close()
	objects, err := m.inspect(ctx, connection, releases)
	if err != nil {
		return err
	}
	d.Objects = append(objects, uncovered(d.objects, objectsOf(releases))...)
	return checkObjects(*d.Move, m.AcceptDifferences)
}

// deliverable returns an obstacle unless the manager would deliver the add-on and adopt its objects.
func deliverable(addon string, decision *plan.Decision) error {
	switch {
	case decision == nil:
		return obstaclef("no AddonSet gives %s to this cluster; check its selector", addon)
	case decision.Action != plan.Deliver:
		return obstaclef("%s: %s", addon, decision.Message)
	case !decision.Controls.Adopt:
		return obstaclef("set adopt: true on %s in AddonSet %s", addon, decision.Set)
	case decision.Controls.Paused:
		return obstaclef("%s is paused for this cluster; resume it in AddonSet %s", addon, decision.Set)
	}
	return nil
}

// depart hands a cluster over and waits for it. If any of its moves is blocked, none is started,
// and only those of an earlier run are finished.
func (m *Migrator) depart(ctx context.Context, c *clusterv1.Cluster, departures []departure, blocked bool) error {
	for _, d := range departures {
		if d.State == Pending && blocked {
			d.Reason = "it waits for this cluster's other ClusterResourceSets; --resource-set moves it alone"
		} else if d.State == Pending {
			if err := m.create(ctx, d.successor); err != nil {
				return err
			}
		}
	}
	for _, d := range departures {
		var err error
		if d.State == Pending && !blocked {
			if err = m.awaitRecord(ctx, c, d.awaited); err == nil {
				err = m.handOver(ctx, c, d.set)
			}
			d.State = Moving
		} else if d.State == Moving || d.State == Migrated {
			err = m.serveTheRest(ctx, d.set)
		}
		if err := d.recordObstacle(err, Failed); err != nil || d.State == Failed {
			return err
		}
	}
	for _, d := range departures {
		if d.State != Moving {
			continue
		}
		d.State, d.Reason = Migrated, ""
		err := m.awaitRecord(ctx, c, func(record *v1alpha1.ClusterAddons) error { return ready(record, d.addons...) })
		if isObstacle(err) {
			err = obstaclef("%v; run this again to go on waiting, or with --revert to give the cluster back", err)
		}
		if err := d.recordObstacle(err, Failed); err != nil {
			return err
		}
		m.say("%s: %s: %s", keyOf(c), d.ResourceSet, d.State)
	}
	return nil
}

// awaited returns an obstacle until the manager has planned exactly the content that the cluster was compared with.
func (d departure) awaited(record *v1alpha1.ClusterAddons) error {
	for _, addon := range d.addons {
		assignment := record.Spec.Addon(addon)
		switch {
		case assignment == nil || record.Status.Addon(addon) == nil:
			return unreported(addon)
		case revision.Base(assignment.Revision) != revision.Base(d.revisions[addon]):
			return obstaclef("%s would get other content than was compared; let the rollout of AddonSet %s finish", addon, assignment.Set)
		}
	}
	return nil
}

// create writes the Addons and AddonSets that do not exist yet. That changes no cluster:
// the manager leaves each one to its ClusterResourceSet until it is handed over.
func (m *Migrator) create(ctx context.Context, s *successor) error {
	var objects []client.Object
	for i := range s.newAddons {
		objects = append(objects, s.newAddons[i].DeepCopy())
	}
	for i := range s.newSets {
		objects = append(objects, s.newSets[i].DeepCopy())
	}
	for _, object := range objects {
		kind := object.GetObjectKind().GroupVersionKind().Kind
		if err := m.Client.Create(ctx, object, client.FieldOwner(fieldManager)); meta.IsNoMatchError(err) {
			return fmt.Errorf("create %s %s: %w; install fitout first", kind, keyOf(object), err)
		} else if err != nil {
			return fmt.Errorf("create %s %s: %w", kind, keyOf(object), err)
		}
		m.say("created %s %s", kind, keyOf(object))
	}
	s.newAddons, s.newSets = nil, nil
	return nil
}
