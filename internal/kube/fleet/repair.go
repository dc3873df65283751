package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/deliver"
)

// Repairing reports whether the agent has yet to be told to leave one of a cluster's releases alone.
func (c *Client) Repairing(cluster types.NamespacedName) bool {
	return slices.ContainsFunc(c.Objects(cluster), func(object Written) bool {
		if object.Shared {
			return c.lingers(object) || object.pausable()
		}
		return slices.ContainsFunc(c.deployments.find(object.Namespace+"/"+object.Name), func(d Deployment) bool { return !d.Paused }) || object.pausable()
	})
}

func (w Written) pausable() bool { return !w.Paused && !w.Derived && !w.Deleting }

// lingers reports whether the agent could still write, although a shared object's member is or is to be paused.
func (c *Client) lingers(o Written) bool {
	if !o.Shared || o.Paused && !o.Parked {
		return false
	}
	_, deployed := c.groups.deployment(o.groupKey().NamespacedName, o.FleetCluster)
	return deployed || o.Unwritten
}

// StopRepair pauses all of a cluster's releases.
func (c *Client) StopRepair(ctx context.Context, cluster types.NamespacedName) error {
	var errs []error
	for _, object := range c.Objects(cluster) {
		switch {
		case !object.pausable():
		case object.Shared:
			c.groups.change(object.groupKey(), cluster, nil, asked(deliver.Pause, false))
		default:
			errs = append(errs, client.IgnoreNotFound(c.patch(ctx, object, types.MergePatchType, json.RawMessage(`{"spec":{"paused":true}}`))))
		}
	}
	return errors.Join(errs...)
}

// Pause stops the agent's work on everyone's Bundles. Nothing undoes it, so it is for a Fleet Cluster that is about to go.
func (c *Clusters) Pause(ctx context.Context, current Cluster) error {
	patch := map[string]any{"metadata": map[string]any{"uid": current.UID}, "spec": map[string]any{"paused": true}}
	return clusterError("pause", current.Namespace, current.Name, client.IgnoreNotFound(c.clusters.patch(ctx, current.Namespace, current.Name, types.MergePatchType, patch)))
}
