package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/teardown"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// observe reads the caches, and reports whether there is anything to decide. For most clusters there is not.
func (p *pass) observe(ctx context.Context) (concerned bool, err error) {
	s := &p.snapshot
	_, known := p.memories.Load(p.key)
	if s.Cluster, err = p.Clusters.PeekCluster(ctx, p.key); apierrors.IsNotFound(err) {
		return false, p.releaseAll(ctx, known)
	} else if err != nil || !p.Handles(s.Cluster) {
		return false, err
	}
	if err := errors.Join(p.readSets(ctx), p.readRecord(ctx, p.Client)); err != nil {
		return false, err
	}
	// Delivery reads the Machines of a cluster with a ClusterAddons anyway, and a move may have brought holds without their set.
	if !known && s.Record == nil && !slices.ContainsFunc(s.Sets, teardown.Asks) {
		return false, nil
	}
	namespace := store.Metadata("Namespace")
	if err := p.Client.Get(ctx, types.NamespacedName{Name: p.key.Namespace}, namespace); err != nil {
		return false, fmt.Errorf("read namespace %s: %w", p.key.Namespace, err)
	}
	s.Now, s.NamespaceLabels = time.Now(), namespace.Labels
	s.Machines, err = p.Clusters.Machines(ctx, p.key)
	if first := teardown.Decide(*s); !known && !first.NeedsWorkload && first.Condition == nil && len(first.Release) == 0 {
		return false, p.report(ctx, nil) // Machines that cannot be read wake it once they can
	}
	remembered, _ := p.memories.LoadOrStore(p.key, &memory{})
	if p.memory = remembered.(*memory); p.memory.uid != s.Cluster.UID {
		*p.memory = memory{uid: s.Cluster.UID}
	}
	if s.Memory = p.memory.Memory; err != nil {
		blind := &metav1.Condition{Type: v1alpha1.ConditionCleanDeletion, Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonReconcileFailed, Message: err.Error()}
		return false, errors.Join(err, p.report(ctx, blind))
	}
	// A Secret that cannot be read must not delay a release. It shows as a cluster without a kubeconfig.
	secret, _ := p.Store.Secret(ctx, types.NamespacedName{Namespace: p.key.Namespace, Name: workload.KubeconfigSecret(p.key.Name)})
	if kubeconfig := secret[workload.KubeconfigKey]; len(kubeconfig) > 0 {
		p.memory.kubeconfig = kubeconfig
	}
	return true, nil
}

func (p *pass) readSets(ctx context.Context) error {
	for _, namespace := range seq.Filter(deliver.SetNamespaces(p.snapshot.Cluster), p.Watches) {
		var list v1alpha1.AddonSetList
		if err := p.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("list the AddonSets of namespace %s: %w", namespace, err)
		}
		for i := range list.Items {
			p.snapshot.Sets = append(p.snapshot.Sets, &list.Items[i])
		}
	}
	return nil
}

func (p *pass) readRecord(ctx context.Context, from client.Reader) error {
	p.snapshot.Record = &v1alpha1.ClusterAddons{}
	if err := from.Get(ctx, p.key, p.snapshot.Record, client.UnsafeDisableDeepCopy); err != nil {
		p.snapshot.Record = nil
		return client.IgnoreNotFound(fmt.Errorf("read ClusterAddons %s: %w", p.key, err))
	}
	return nil
}

// confirm reads the Cluster from the API server, and reports whether it is still the same one. If not, the cache will say so.
// The ClusterAddons comes second: an orphaning delete shows in one of them at any moment, in that order.
func (p *pass) confirm(ctx context.Context) (bool, error) {
	live, err := p.Clusters.LiveCluster(ctx, p.key)
	if err != nil || live.UID != p.snapshot.Cluster.UID {
		return false, client.IgnoreNotFound(err)
	}
	if p.snapshot.Cluster = live; live.DeletionTimestamp == nil {
		return true, nil
	}
	return true, p.readRecord(ctx, p.Live)
}

// patience is how long a pass waits for the caches of Fleet's objects.
const patience = 10 * time.Second

func (p *pass) readWorkload(ctx context.Context) *teardown.Workload {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w := &teardown.Workload{Repairing: p.Fleet.WaitForCache(limited) != nil || p.Fleet.Repairing(p.key) || p.Registry.Repairing(limited, p.snapshot.Cluster)}
	var err error
	if p.memory.kubeconfig == nil {
		err = fmt.Errorf("there is no kubeconfig in Secret %s/%s", p.key.Namespace, workload.KubeconfigSecret(p.key.Name))
	} else if p.workload, err = p.workloads.Get(ctx, p.key, p.memory.kubeconfig); err == nil {
		w.Services, err = p.workload.LoadBalancers(ctx)
	}
	if w.Connecting = errors.Is(err, workload.ErrConnecting); err != nil {
		w.Problem = err.Error()
	}
	return w
}

// releaseAll frees the Machines that a Cluster has left behind.
func (p *pass) releaseAll(ctx context.Context, known bool) error {
	if !known {
		return nil
	}
	p.workloads.Forget(p.key)
	held, err := p.Clusters.HeldMachines(ctx, p.key)
	if err != nil {
		return err
	}
	// The cache may have yet to see a Cluster that has just come.
	if _, err = p.Clusters.LiveCluster(ctx, p.key); !apierrors.IsNotFound(err) {
		return err
	}
	if err = p.setHolds(ctx, held[p.key], ""); err == nil {
		p.memories.Delete(p.key)
	}
	return err
}
