package migrate

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// origin is what clusters leave: a ClusterResourceSet or a HelmChartProxy.
type origin interface {
	metav1.Object
	kind() string
	// gone reports that nothing of it is left.
	gone() bool
	reaches(*clusterv1.Cluster) bool
	// holds reports that a cluster is not fitout's yet.
	holds(*clusterv1.Cluster) bool

	// successor takes its place. With a cluster, it is one that suits that cluster.
	successor(context.Context, *Migrator, *namespace, *clusterv1.Cluster) (*successor, error)
	// mayLeave returns an obstacle if its state lets the cluster not go.
	mayLeave(*clusterv1.Cluster) error
	// covered lists what it has delivered and the releases lack. It returns an obstacle if they cannot take its place.
	covered(departure, []render.Release) ([]Object, error)
	// handOver stops it on a cluster, and then gives the cluster to the manager.
	handOver(context.Context, *Migrator, *clusterv1.Cluster, *successor) error
	// settle finishes what an interrupted handOver may have left undone after that.
	settle(context.Context, *Migrator) error
	giveBack(context.Context, *Migrator, *clusterv1.Cluster, *Move) error
	retire(context.Context, *Migrator, *Move) error
}

func newMove(from origin, state State) Move {
	if from.kind() == chartproxy.Kind {
		return Move{ChartProxy: from.GetName(), Addons: []string{}, State: state}
	}
	return Move{ResourceSet: from.GetName(), Addons: []string{}, State: state}
}

// origins returns those that the options ask for. With retired, a name may be that of one which is gone.
func (m *Migrator) origins(ctx context.Context, retired bool) (chosen []origin, _ error) {
	for _, k := range []struct {
		kind   string
		wanted []string
		read   func(context.Context) ([]origin, error)
	}{{resourceset.Kind, m.ResourceSets, m.originals}, {chartproxy.Kind, m.ChartProxies, m.proxies}} {
		named := len(k.wanted) > 0
		if !named && len(m.ResourceSets)+len(m.ChartProxies) > 0 {
			continue
		}
		found, err := k.read(ctx)
		if k.kind == chartproxy.Kind && !named && apierrors.IsForbidden(err) {
			m.say("HelmChartProxies are passed over: %v", err) // that is no reason to stay on a ClusterResourceSet
			continue
		}
		if err == nil && named && retired {
			found, err = m.withRetired(ctx, k.kind, found)
		}
		if err == nil {
			found, err = preview.Pick(k.kind, found, k.wanted...)
		}
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return chosen, nil
}

func (*resourceSet) kind() string { return resourceset.Kind }

func (s *resourceSet) gone() bool { return s.object == nil }

func (s *resourceSet) holds(c *clusterv1.Cluster) bool { return s.Holds(c.Labels) }

func (s *resourceSet) successor(_ context.Context, _ *Migrator, n *namespace, _ *clusterv1.Cluster) (*successor, error) {
	return n.successorOf(s), nil
}

func (s *resourceSet) mayLeave(*clusterv1.Cluster) error {
	switch {
	case s.DeletionTimestamp != nil:
		return obstaclef("the ClusterResourceSet is being deleted; finish that with --retire")
	case s.Reconciles():
		return canPause(s)
	}
	return nil
}

func (*resourceSet) covered(d departure, releases []render.Release) ([]Object, error) {
	return uncovered(d.objects, objectsOf(releases)), nil
}

func (s *resourceSet) handOver(ctx context.Context, m *Migrator, c *clusterv1.Cluster, _ *successor) error {
	return m.handOver(ctx, c, s)
}

func (s *resourceSet) settle(ctx context.Context, m *Migrator) error { return m.serveTheRest(ctx, s) }
