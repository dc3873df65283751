package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// cacheWait is how long Fleet's objects may take to be listed before the status says that they cannot be.
const cacheWait = time.Minute

// readCluster begins the Snapshot, and reports whether there is a Cluster to follow.
func (p *pass) readCluster(ctx context.Context) (bool, error) {
	c, err := p.Clusters.Cluster(ctx, p.key)
	if apierrors.IsNotFound(err) {
		return false, p.cleanUp(ctx)
	}
	if err == nil && (!p.Handles(c) || c.DeletionTimestamp != nil) {
		p.memories.Delete(p.key)
		return false, nil
	}
	p.snapshot = deliver.Snapshot{
		Settings: deliver.Settings{AgentTimeout: p.AgentTimeout, RescueAfter: p.RescueAfter, HealthInterval: p.HealthInterval},
		Now:      time.Now(), Cluster: c, Timers: p.memory.timers, Workload: deliver.Workload{Health: p.memory.health}, Refused: map[deliver.Attempt]*plan.Problem{},
	}
	if err != nil {
		return false, errors.Join(fmt.Errorf("read Cluster %s: %w", p.key, err), p.readRecord(ctx))
	}
	if err := p.readRecord(ctx); err != nil {
		return false, err
	}
	return true, p.dropEarlierRecord(ctx)
}

// observe completes the Snapshot with all that can be read from caches.
func (p *pass) observe(ctx context.Context) error {
	s, namespace := &p.snapshot, store.Metadata("Namespace")
	if err := p.Client.Get(ctx, types.NamespacedName{Name: p.key.Namespace}, namespace); err != nil {
		return fmt.Errorf("read namespace %s: %w", p.key.Namespace, err)
	}
	s.NamespaceLabels, s.View = namespace.Labels, cluster.View{Cluster: s.Cluster}
	for _, read := range []func(context.Context) error{p.readSets, p.readFleet, p.readRevisions} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	if len(s.Sets) > 0 {
		s.View = p.Clusters.Describe(ctx, s.Cluster)
	} else if len(s.Record.Addons)+len(s.Fleet.Releases) == 0 {
		return nil // most clusters of a management cluster may be none of fitout's business
	}
	return errors.Join(p.connect(ctx), p.readResourceSets(ctx))
}

// readSets reads the sets that select the cluster, with the revisions that their status names.
func (p *pass) readSets(ctx context.Context) error {
	s := &p.snapshot
	for _, namespace := range deliver.SetNamespaces(s.Cluster) {
		if p.Watches != nil && !p.Watches(namespace) {
			return stopped{plan.Problemf(v1alpha1.ReasonNamespaceNotWatched, "its ClusterClass is in namespace %s, which the manager does not watch", namespace).
				Then("add %s to the manager's --namespace", namespace)}
		}
		var list v1alpha1.AddonSetList
		if err := p.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("list the AddonSets of namespace %s: %w", namespace, err)
		}
		for i := range list.Items {
			set := &list.Items[i]
			if match := plan.Match(set, false, s.Cluster, s.NamespaceLabels); !match.Selected && !match.Faulty || set.DeletionTimestamp != nil {
				continue
			}
			if set.Status.ObservedGeneration != set.Generation && p.Handles(set) {
				return notYet("AddonSet %s/%s to be resolved", set.Namespace, set.Name)
			}
			published, err := p.Store.Published(ctx, set)
			if err != nil {
				return err
			}
			s.Sets = append(s.Sets, published)
		}
	}
	return nil
}

func (p *pass) awaitFleet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	return p.Fleet.WaitForCache(ctx)
}

func (p *pass) readFleet(ctx context.Context) error {
	if err := p.awaitFleet(ctx); err != nil {
		return err
	}
	registration, err := p.Registry.Lookup(ctx, p.snapshot.Cluster)
	if err != nil {
		return fmt.Errorf("find the Fleet Cluster of %s: %w", p.key, err)
	}
	p.site = fleet.Site{Client: p.Fleet, Builder: p.builder, Cluster: p.key, ClusterUID: p.snapshot.Cluster.UID, Registration: registration, MirrorURL: p.MirrorURL, Share: p.Share}
	p.site.HelmKind = sync.OnceValue(func() fleet.Kind { return p.Fleet.HelmKind(ctx, p.HelmKind) })
	p.snapshot.Fleet = p.site.Observe()
	p.snapshot.Helm, err = p.helm.Get("", func() (render.Helm, error) { return bundle.ReadHelm(ctx, p.Client) })
	return err
}

func (p *pass) readRevisions(ctx context.Context) error {
	for _, key := range p.snapshot.RevisionsNamed() {
		rev, err := p.Store.Load(ctx, key.Namespace, key.Name)
		if errors.As(err, &store.ReadError{}) {
			return err
		}
		p.snapshot.Revisions = deliver.Answered(p.snapshot.Revisions, key, rev, err)
	}
	return nil
}

// connect finds the cluster's API server. The kubeconfig is read afresh: EKS rotates it.
func (p *pass) connect(ctx context.Context) error {
	reached, name := &p.snapshot.Workload, types.NamespacedName{Namespace: p.key.Namespace, Name: workload.KubeconfigSecret(p.key.Name)}
	secret, err := p.Store.Secret(ctx, name)
	if err != nil {
		return err
	}
	if len(secret[workload.KubeconfigKey]) == 0 {
		p.workloads.Forget(p.key)
		reached.Problem = plan.Problemf(v1alpha1.ReasonNoKubeconfig, "there is no kubeconfig in Secret %s", name).
			Then("the control plane provider writes it, so check the Cluster's conditions")
		return nil
	}
	p.workload, err = p.workloads.Get(ctx, p.key, secret[workload.KubeconfigKey])
	switch {
	case errors.Is(err, workload.ErrConnecting):
		return notYet("the cluster's API server to answer") // a restart must not show as a change
	case errors.As(err, &workload.UnreachableError{}):
		p.onWorkload(err)
	case err != nil:
		reached.Refused, reached.Problem = true, plan.Problemf(v1alpha1.ReasonNoKubeconfig, "the kubeconfig in Secret %s is refused: %v", name, err)
	}
	return nil
}
