package registration

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// doomed returns the Fleet Cluster if it will go with the Cluster and is not yet paused.
// One that outlives the Cluster is never paused: the next cluster of that name would get nothing.
func (r *Registry) doomed(ctx context.Context, c *clusterv1.Cluster) (*fleet.Cluster, error) {
	f, err := r.observe(ctx, c)
	if err != nil {
		return nil, err
	}
	if found := locate(r.options.Mode, f).found; found != nil && found.OwnedBy(c.UID) && found.Hold != deliver.FleetPaused {
		return found, nil
	}
	return nil, nil
}

// Repairing reports whether StopRepair has something to do.
func (r *Registry) Repairing(ctx context.Context, c *clusterv1.Cluster) bool {
	found, err := r.doomed(ctx, c)
	return found != nil || err != nil
}

// StopRepair pauses the Fleet Cluster of a Cluster that is being deleted, so that users' own Bundles bring nothing back.
func (r *Registry) StopRepair(ctx context.Context, c *clusterv1.Cluster) error {
	found, err := r.doomed(ctx, c)
	if found == nil {
		return err
	}
	return r.fleet.Pause(ctx, *found)
}
