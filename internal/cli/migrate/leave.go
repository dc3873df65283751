package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// departure is one cluster leaving one origin.
type departure struct {
	*Move
	*successor
	from origin
	// targets has, by add-on, what the cluster was compared with.
	targets map[string]v1alpha1.Target
}

// Leave compares each cluster with what its origins would become and, with Apply, hands it to fitout.
// A blocked cluster is passed over. After one has failed, the rest are only compared.
func (m *Migrator) Leave(ctx context.Context) (Report, error) {
	clusters, origins, err := m.chosen(ctx)
	if err != nil {
		return Report{}, err
	}
	halted := false
	report, err := eachCluster(clusters, func(c *clusterv1.Cluster) ([]Move, error) {
		selecting := slices.DeleteFunc(slices.Clone(origins), func(from origin) bool { return !from.reaches(c) })
		if len(selecting) == 0 {
			return nil, nil
		}
		moves := make([]Move, len(selecting))
		departures, err := m.assess(ctx, c, selecting, moves)
		if err == nil && m.Apply && !halted {
			err = m.depart(ctx, c, departures)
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
		err = m.convertUnused(ctx, origins, clusters)
	}
	return report, err
}

// convertUnused converts the origins that select no cluster yet, so that they can be retired.
func (m *Migrator) convertUnused(ctx context.Context, origins []origin, clusters []*clusterv1.Cluster) error {
	for _, from := range origins {
		if slices.ContainsFunc(clusters, from.reaches) {
			continue
		}
		s, _, err := m.successorOf(ctx, from)
		if err != nil {
			return err
		}
		if s.fault != nil {
			m.say("%s %s selects no cluster, and is passed over: %v", from.kind(), keyOf(from), s.fault)
		} else if err := m.create(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// successorOf returns an origin's successor for no cluster in particular.
func (m *Migrator) successorOf(ctx context.Context, from origin) (*successor, *namespace, error) {
	n, err := m.namespace(ctx, from.GetNamespace())
	if err != nil {
		return nil, nil, err
	}
	s, err := from.successor(ctx, m, n, nil)
	return s, n, err
}

// assess fills in a move for each origin. It writes nothing.
func (m *Migrator) assess(ctx context.Context, c *clusterv1.Cluster, origins []origin, moves []Move) ([]departure, error) {
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return nil, err
	}
	record, err := m.record(ctx, c)
	if err != nil {
		return nil, err
	}
	departures := make([]departure, len(origins))
	for i, from := range origins {
		s, err := from.successor(ctx, m, n, c)
		if err != nil {
			return nil, err
		}
		moves[i] = newMove(from, Pending)
		departures[i] = departure{Move: &moves[i], successor: s, from: from, targets: map[string]v1alpha1.Target{}}
	}
	result, err := m.preview(ctx, c, func(tree *input.Tree) {
		for _, d := range departures {
			if d.fault == nil {
				tree.Addons, tree.Sets = withNew(tree.Addons, d.newAddons), withNew(tree.Sets, d.newSets)
			}
		}
	})
	for _, d := range departures {
		if err != nil {
			return nil, err
		}
		d.Addons = append(d.Addons, serving(d.from, d.addons, func(addon string) bool {
			decision := result.Plan.Addon(addon)
			return decision == nil || decision.Action == plan.Skip
		})...)
		if !d.from.holds(c) && len(d.addons) > 0 && len(d.newAddons)+len(d.newSets) == 0 {
			d.State = Migrated
			err = d.recordObstacle(ready(record, d.Addons...), Moving)
		} else {
			err = d.recordObstacle(m.examine(ctx, c, d, result), Blocked)
		}
	}
	return departures, err
}

// withNew adds objects to a list, in place of any that they are new forms of.
func withNew[T any, P interface {
	*T
	client.Object
}](list, added []T) []T {
	for _, object := range added {
		list = append(slices.DeleteFunc(list, func(old T) bool { return keyOf(P(&old)) == keyOf(P(&object)) }), object)
	}
	return list
}

func unpaused(c *clusterv1.Cluster) error {
	if cluster.Paused(c) {
		return obstaclef("the Cluster is paused; unpause it")
	}
	return nil
}

func (m *Migrator) examine(ctx context.Context, c *clusterv1.Cluster, d departure, result preview.Result) error {
	if err := cmp.Or(d.fault, unpaused(c), d.from.mayLeave(c)); err != nil {
		return err
	}
	var releases []render.Release
	for _, addon := range d.Addons {
		decision := result.Plan.Addon(addon)
		if err := deliverable(addon, decision); err != nil {
			return err
		}
		d.targets[addon], releases = decision.Target, append(releases, result.Releases[addon]...)
	}
	lacking, err := d.from.covered(d, releases)
	if err != nil {
		return err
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
	d.Objects = append(objects, lacking...)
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

// depart hands a cluster over and waits for it. If any of its moves is blocked, none of that kind is started,
// and only those of an earlier run are finished.
func (m *Migrator) depart(ctx context.Context, c *clusterv1.Cluster, departures []departure) error {
	blocked := map[string]bool{}
	for _, d := range departures {
		blocked[d.from.kind()] = blocked[d.from.kind()] || d.State == Blocked
	}
	for _, d := range departures {
		if d.State == Pending && blocked[d.from.kind()] {
			d.Reason = "it waits for this cluster's other ClusterResourceSets; --resource-set moves it alone"
			if d.ChartProxy != "" {
				d.Reason = "it waits for this cluster's other HelmChartProxies; --chart-proxy moves it alone"
			}
		} else if d.State == Pending {
			if err := m.create(ctx, d.successor); err != nil {
				return err
			}
		}
	}
	for _, d := range departures {
		var err error
		if d.State == Pending && !blocked[d.from.kind()] {
			if err = m.awaitRecord(ctx, c, d.awaited); err == nil {
				err = d.from.handOver(ctx, m, c, d.successor)
			}
			d.State = Moving
		} else if d.State == Moving || d.State == Migrated {
			err = d.from.settle(ctx, m)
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
		err := m.awaitRecord(ctx, c, func(record *v1alpha1.ClusterAddons) error { return ready(record, d.Addons...) })
		if isObstacle(err) {
			err = obstaclef("%v; run this again to go on waiting, or with --revert to give the cluster back", err)
		}
		if err := d.recordObstacle(err, Failed); err != nil {
			return err
		}
		m.say("%s: %s: %s", keyOf(c), d.from.GetName(), d.State)
	}
	return nil
}

// awaited returns an obstacle until the manager has planned exactly the content that the cluster was compared with.
func (d departure) awaited(record *v1alpha1.ClusterAddons) error {
	for _, addon := range d.addons {
		assignment := record.Spec.Addon(addon)
		switch target, compared := d.targets[addon]; {
		case !compared && skippedIn(record)(addon): // it is for another cluster's release name
		case !compared || assignment == nil || record.Status.Addon(addon) == nil:
			return unreported(addon)
		case revision.Base(assignment.Revision) != revision.Base(target.Revision) || assignment.Version != target.Version:
			return obstaclef("%s would get other content than was compared; let the rollout of AddonSet %s finish", addon, assignment.Set)
		}
	}
	return nil
}

// create writes the Addons and AddonSets that are yet to be written. That changes no cluster:
// the manager leaves each one to its origin until it is handed over.
func (m *Migrator) create(ctx context.Context, s *successor) error {
	var objects []client.Object
	for i := range s.newAddons {
		objects = append(objects, s.newAddons[i].DeepCopy())
	}
	for i := range s.newSets {
		objects = append(objects, s.newSets[i].DeepCopy())
	}
	for _, object := range objects {
		if object.GetUID() != "" {
			if err := m.respecify(ctx, object); err != nil {
				return err
			}
			continue
		}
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

// respecify writes an object's spec, unless that has changed since it was read. A change of its status does not count.
func (m *Migrator) respecify(ctx context.Context, object client.Object) error {
	kind, _ := m.Client.GroupVersionKindFor(object) // it was read with this client
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/generation", "value": object.GetGeneration()}, {"op": "replace", "path": "/spec", "value": fields["spec"]},
	})
	if err == nil {
		err = m.Client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(fieldManager))
	}
	if err != nil {
		return fmt.Errorf("patch %s %s: %w", kind.Kind, keyOf(object), err)
	}
	m.say("extended %s %s", kind.Kind, keyOf(object))
	return nil
}
