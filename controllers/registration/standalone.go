package registration

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// syncOwn creates or updates the Fleet Cluster that is fitout's. own is nil if there is none yet.
func (r *reconciler) syncOwn(ctx context.Context, f facts, own *fleet.Cluster, n *note) error {
	c := f.cluster
	switch {
	case own != nil && own.Deleting:
		return nil
	case f.handsOff().message != "":
		if own == nil || own.Origin.UID != c.UID {
			return nil
		}
		_, _, err := r.claim(ctx, c, own)
		return err
	}
	secret, err := r.kubeconfigFor(ctx, f, own, n)
	if err != nil || own == nil && (secret == "" || f.badAnnotation().stuck) {
		return err
	}
	identity, moved, err := r.claim(ctx, c, own)
	if err != nil {
		return err
	}
	if isFormer(c, own, identity) {
		return r.fleet.Delete(ctx, *own)
	}
	target := standaloneTarget(c)
	intent := r.intent(ctx, c, target)
	intent.Standalone = &fleet.Standalone{
		Owner: ownerReference(c, r.clusters.APIVersion()), Identity: identity, KubeconfigSecret: secret, Shard: target.Shard,
		Agent: agentFor(own, moved, func() cluster.View { return r.clusters.Describe(ctx, c) }).AsStated(c),
	}
	return r.fleet.Apply(ctx, own, intent)
}

// kubeconfigFor returns the Secret that Fleet may be told to read, if any. While it is absent, nothing changes.
func (r *reconciler) kubeconfigFor(ctx context.Context, f facts, own *fleet.Cluster, n *note) (string, error) {
	name := kubeconfigKey(f.cluster).Name
	if f.kubeconfigVersion == "" {
		if own == nil || own.KubeconfigSecret == "" {
			return "", nil
		}
		return name, nil
	}
	if err := r.checkKubeconfig(ctx, f, n); err != nil || n.refusal.message != "" {
		return "", err
	}
	return name, nil
}

// claim raises the guard, makes the Cluster own its Fleet Cluster if that is an orphan, and returns its identity.
// It also returns the agent's settings that came with a move, if any.
func (r *reconciler) claim(ctx context.Context, c *clusterv1.Cluster, own *fleet.Cluster) (identity string, moved *cluster.Agent, err error) {
	alreadyOwned := own != nil && own.Origin.UID == c.UID && own.OwnedBy(c.UID)
	from := r.guards
	if !alreadyOwned {
		from = r.live // a guard that the cache has yet to see would make a returning cluster look new
	}
	g, err := readGuard(ctx, from, c)
	if err != nil {
		return "", nil, err
	}
	if identity = identityOf(c, own, g); g != nil && g.identity == identity {
		moved = g.agent
	}
	if c.DeletionTimestamp == nil {
		err = r.raiseGuard(ctx, c, g, identity)
	}
	if err != nil || alreadyOwned {
		return identity, moved, err
	}
	if err := r.confirm(ctx, c); err != nil || own == nil || isFormer(c, own, identity) {
		return identity, moved, err
	}
	return identity, moved, r.fleet.Own(ctx, *own, ownerReference(c, r.clusters.APIVersion()))
}

// confirm fails if the cached Cluster has since been replaced, or paused for a move that did not see the guard.
func (r *reconciler) confirm(ctx context.Context, c *clusterv1.Cluster) error {
	key := client.ObjectKeyFromObject(c)
	now, err := r.clusters.LiveCluster(ctx, key)
	switch {
	case apierrors.IsNotFound(err), err == nil && (now.UID != c.UID || mayBeMoving(now)):
		return fleet.ErrStale
	case err != nil:
		return fmt.Errorf("read Cluster %s: %w", key, err)
	}
	return nil
}

// allowMove orphans fitout's Fleet Cluster, and only then lets clusterctl go on.
func (r *reconciler) allowMove(ctx context.Context, c *clusterv1.Cluster, own *fleet.Cluster) error {
	g, err := readGuard(ctx, r.guards, c)
	if g != nil && g.blocking {
		g, err = readGuard(ctx, r.live, c) // the pass before may just have lowered it
	}
	if err != nil {
		return err
	}
	blocking := g != nil && g.blocking
	if !blocking && (own == nil || !own.OwnedBy(c.UID)) {
		return nil
	}
	if err := r.fleet.Orphan(ctx, c.Namespace, standaloneTarget(c).Name, c.UID); err != nil || !blocking {
		return err
	}
	return r.lowerGuard(ctx, c, g.identity, own)
}
