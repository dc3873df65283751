package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// observe reads all that the plan depends on.
func (p *pass) observe(ctx context.Context) (plan.Input, error) {
	namespace := store.Metadata("Namespace")
	if err := p.Client.Get(ctx, types.NamespacedName{Name: p.key.Namespace}, namespace); err != nil {
		return plan.Input{}, fmt.Errorf("read namespace %s: %w", p.key.Namespace, err)
	}
	if err := p.readSets(ctx, namespace.Labels); err != nil {
		return plan.Input{}, err
	}
	p.objects = p.Fleet.Objects(p.key)
	p.running = map[string]*revision.Revision{}
	for _, assignment := range p.record.Spec.Addons {
		if _, err := p.revisionOf(ctx, &assignment); errors.As(err, &store.ReadError{}) {
			return plan.Input{}, err
		}
	}
	input := plan.Input{NamespaceLabels: namespace.Labels, Sets: p.sets, Recorded: *p.record.Spec.DeepCopy(), Running: p.running}
	input.View = cluster.View{Cluster: p.cluster}
	if len(p.sets) > 0 {
		input.View = p.Clusters.Describe(ctx, p.cluster)
	}
	// If the record was deleted by hand, the Fleet objects still say which version runs.
	for _, object := range p.objects {
		if p.owns(object) && input.Recorded.Addon(object.Addon) == nil {
			input.Recorded.Addons = append(input.Recorded.Addons, v1alpha1.Assignment{Name: object.Addon, Target: v1alpha1.Target{Version: object.Version}})
		}
	}
	return input, nil
}

// readSets reads the sets that select the cluster, with the revisions that their status names.
func (p *pass) readSets(ctx context.Context, namespaceLabels map[string]string) error {
	namespaces := []string{p.key.Namespace}
	if class, ok := cluster.ClassOf(p.cluster); ok && class.Namespace != p.key.Namespace {
		namespaces = append(namespaces, class.Namespace)
	}
	for _, namespace := range namespaces {
		var list v1alpha1.AddonSetList
		if err := p.Client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("list the AddonSets of namespace %s: %w", namespace, err)
		}
		for i := range list.Items {
			set := &list.Items[i]
			if match := plan.Match(set, false, p.cluster, namespaceLabels); !match.Selected && !match.Faulty || set.DeletionTimestamp != nil {
				continue
			}
			if set.Status.ObservedGeneration != set.Generation && p.Handles(set) {
				return errNotYet
			}
			published, err := p.Store.Published(ctx, set)
			if err != nil {
				return err
			}
			p.sets = append(p.sets, published)
		}
	}
	return nil
}

// revisionOf loads the revision that an assignment names.
func (p *pass) revisionOf(ctx context.Context, a *v1alpha1.Assignment) (*revision.Revision, error) {
	if rev := p.running[a.Name]; rev != nil && rev.Name == a.Revision && rev.Namespace == a.RevisionNamespace {
		return rev, nil
	}
	delete(p.running, a.Name)
	rev, err := p.Store.Load(ctx, a.RevisionNamespace, a.Revision)
	if err == nil {
		p.running[a.Name] = rev
	}
	return rev, err
}

// reaches reports whether a revision's namespace may still give content to this cluster.
func (p *pass) reaches(namespace string) bool {
	return namespace == p.key.Namespace || slices.ContainsFunc(p.plan.Sets, func(set string) bool { return shared.Key(set).Namespace == namespace })
}

// owns tells this Cluster's Fleet objects from those of an earlier one of its name.
func (p *pass) owns(object fleet.Written) bool { return object.ClusterUID == p.cluster.UID }

// objectsOf lists an add-on's Fleet objects.
func (p *pass) objectsOf(addon string) []fleet.Written {
	return slices.DeleteFunc(slices.Clone(p.objects), func(o fleet.Written) bool { return o.Addon != addon || !p.owns(o) })
}

// connect finds the cluster's place in Fleet and its API server. The kubeconfig is read afresh: EKS rotates it.
func (p *pass) connect(ctx context.Context) error {
	var err error
	if p.registration, err = p.Registry.Lookup(ctx, p.cluster); err != nil {
		return fmt.Errorf("find the Fleet Cluster of %s: %w", p.key, err)
	}
	name := types.NamespacedName{Namespace: p.key.Namespace, Name: workload.KubeconfigSecret(p.key.Name)}
	secret, err := p.Store.Secret(ctx, name)
	if err != nil {
		return err
	}
	if len(secret[workload.KubeconfigKey]) == 0 {
		p.workloads.Forget(p.key)
		p.unreached = plan.Problemf(v1alpha1.ReasonNoKubeconfig,
			"there is no kubeconfig in Secret %s; the control plane provider writes it, so check the Cluster's conditions", name)
		return nil
	}
	p.workload, err = p.workloads.Get(ctx, p.key, secret[workload.KubeconfigKey])
	switch {
	case errors.Is(err, workload.ErrConnecting):
		return errNotYet // a restart must not show as a change
	case errors.As(err, &workload.UnreachableError{}):
		p.unreached = unreachable(err)
	case err != nil:
		p.refused = true
		p.unreached = plan.Problemf(v1alpha1.ReasonNoKubeconfig, "the kubeconfig in Secret %s is refused: %v", name, err)
	}
	return nil
}

func unreachable(err error) *plan.Problem {
	var cause workload.UnreachableError
	errors.As(err, &cause)
	return plan.Problemf(v1alpha1.ReasonUnreachable, "%v; check the control plane and the route to it", cause)
}

// setOf returns the set of an assignment, or nil if it no longer selects the cluster.
func (p *pass) setOf(a *v1alpha1.Assignment) *v1alpha1.AddonSet {
	if i := slices.IndexFunc(p.sets, func(set plan.Set) bool { return set.Key() == a.Set }); i >= 0 {
		return p.sets[i].AddonSet
	}
	return nil
}
