package migrate

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// Revert gives clusters back to their origins. It deletes nothing on them.
func (m *Migrator) Revert(ctx context.Context) (Report, error) {
	clusters, origins, err := m.chosen(ctx)
	if err != nil {
		return Report{}, err
	}
	return eachCluster(clusters, func(c *clusterv1.Cluster) (moves []Move, _ error) {
		for _, from := range origins {
			if !from.reaches(c) {
				continue
			}
			move := newMove(from, Reverted)
			if err := move.recordObstacle(from.giveBack(ctx, m, c, &move), Failed); err != nil {
				return nil, err
			}
			moves = append(moves, move)
		}
		return moves, nil
	})
}

func (s *resourceSet) giveBack(ctx context.Context, m *Migrator, c *clusterv1.Cluster, move *Move) error {
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return err
	}
	next, label := n.successorOf(s), resourceset.Label(s.Name)
	move.Addons = append(move.Addons, next.addons...)
	value, labelled := c.Labels[label]
	switch {
	case s.DeletionTimestamp != nil:
		move.State, move.Reason = Blocked, "the ClusterResourceSet is being deleted; finish that with --retire"
		return nil
	case !m.Apply && labelled:
		move.State = Pending
		return nil
	case !m.Apply:
		return nil
	case !labelled:
		return m.restore(ctx, s)
	case value != resourceset.Returning:
		if err := m.patchCluster(ctx, c, "labels", label, resourceset.Returning); err != nil {
			return err
		}
	}
	if err := m.awaitLetGo(ctx, c, next.addons); err != nil {
		return err
	}
	if err := m.unmark(ctx, c, next); isObstacle(err) {
		move.Notes = append(move.Notes, "Helm's and Fleet's annotations stay on its objects: "+err.Error())
	} else if err != nil {
		return err
	}
	if err := m.patchCluster(ctx, c, "labels", label, ""); err != nil {
		return err
	}
	m.say("%s: back on %s %s", keyOf(c), resourceset.Kind, s.Name)
	return m.restore(ctx, s)
}

func (m *Migrator) awaitLetGo(ctx context.Context, c *clusterv1.Cluster, addons []string) error {
	return m.awaitRecord(ctx, c, func(record *v1alpha1.ClusterAddons) error { return m.hasLetGo(ctx, c, record, addons) })
}

// hasLetGo returns an obstacle while the agent may still write one of the add-ons.
func (m *Migrator) hasLetGo(ctx context.Context, c *clusterv1.Cluster, record *v1alpha1.ClusterAddons, addons []string) error {
	for _, addon := range addons {
		if a := record.Spec.Addon(addon); a != nil && a.Removal != v1alpha1.RemovalKept {
			if status := record.Status.Addon(addon); len(a.Releases) > 0 || status == nil || status.Reason != v1alpha1.ReasonResourceSetActive && status.Reason != v1alpha1.ReasonChartProxyActive && !status.Held {
				return obstaclef("the manager has not let go of %s; check that it runs, that it reaches the cluster and that the Cluster is not paused", addon)
			}
		}
		deployments, err := m.list(ctx, fleet.GroupVersion.Group, "BundleDeployment",
			client.MatchingLabels{v1alpha1.ClusterNamespaceLabel: c.Namespace, v1alpha1.ClusterNameLabel: c.Name, v1alpha1.AddonLabel: addon})
		if err != nil {
			return err
		}
		if len(deployments) > 0 {
			return obstaclef("Fleet has not deleted BundleDeployment %s", keyOf(deployments[0]))
		}
	}
	return nil
}

func (m *Migrator) unmark(ctx context.Context, c *clusterv1.Cluster, s *successor) error {
	connection, err := m.connect(ctx, c)
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := connection.Unmark(ctx, s.objects); err != nil && ctx.Err() == nil {
		return obstaclef("%v", err)
	}
	return ctx.Err()
}

// restore resumes the set once all its clusters are back, and until then keeps its stand-in running.
func (m *Migrator) restore(ctx context.Context, set *resourceSet) error {
	if !set.pausedByMigrate() {
		return nil
	}
	clusters, err := m.clustersIn(ctx, set.Namespace)
	if err != nil {
		return err
	}
	away := func(c *clusterv1.Cluster) bool { return set.reaches(c) && c.Labels[resourceset.Label(set.Name)] != "" }
	if set.Reconciles() && slices.ContainsFunc(clusters, away) {
		return m.serveTheRest(ctx, set)
	}
	if err := m.dropStandIn(ctx, set); err != nil {
		return err
	}
	m.say("%s %s runs again", resourceset.Kind, keyOf(set))
	return m.resume(ctx, set)
}
