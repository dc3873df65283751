package clusteraddons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// readRecord reads the ClusterAddons. One that an earlier Cluster of this name left behind is deleted.
func (p *pass) readRecord(ctx context.Context) error {
	stored := &v1alpha1.ClusterAddons{}
	err := p.Client.Get(ctx, p.key, stored)
	if apierrors.IsNotFound(err) {
		p.record = &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}}
		return nil
	}
	if err != nil {
		return fmt.Errorf("read ClusterAddons %s: %w", p.key, err)
	}
	p.stored, p.record = stored, stored.DeepCopy()
	if owner := metav1.GetControllerOf(stored); owner != nil && owner.UID != p.cluster.UID {
		// The cache may still hold the earlier Cluster.
		if live, err := p.Clusters.LiveCluster(ctx, p.key); err != nil || live.UID != p.cluster.UID {
			return cmp.Or(client.IgnoreNotFound(err), errNotYet)
		}
		return cmp.Or(p.dropRecord(ctx), errNotYet)
	}
	return nil
}

// save writes the spec if it has changed. It comes before each write that the spec must explain after a crash.
func (p *pass) save(ctx context.Context) error {
	// With no finalizer and no blockOwnerDeletion, deleting a Cluster never waits for fitout.
	if metav1.GetControllerOf(p.record) == nil {
		p.record.OwnerReferences = append(p.record.OwnerReferences, metav1.OwnerReference{
			APIVersion: p.Clusters.APIVersion(), Kind: "Cluster", Name: p.cluster.Name, UID: p.cluster.UID, Controller: ptr.To(true),
		})
	}
	metav1.SetMetaDataLabel(&p.record.ObjectMeta, v1alpha1.ClusterNameLabel, p.key.Name)
	var err error
	switch {
	case p.stored == nil:
		created := p.record.DeepCopy()
		if err = p.Client.Create(ctx, created); err == nil {
			p.stored = created
		}
	case equality.Semantic.DeepEqual(p.stored.Spec, p.record.Spec) && equality.Semantic.DeepEqual(p.stored.ObjectMeta, p.record.ObjectMeta):
		return nil
	default:
		err = p.putSpec(ctx)
	}
	if err != nil {
		return fmt.Errorf("write ClusterAddons %s: %w", p.key, err)
	}
	p.record.ObjectMeta = *p.stored.ObjectMeta.DeepCopy()
	return p.awaitStored(ctx)
}

func (p *pass) dropRecord(ctx context.Context) error {
	p.workloads.Forget(p.key)
	p.notes.forget(p.key)
	p.Store.Forget(types.NamespacedName{Namespace: p.key.Namespace, Name: workload.KubeconfigSecret(p.key.Name)})
	if p.stored == nil {
		return nil
	}
	err := p.Client.Delete(ctx, p.stored, client.Preconditions{UID: &p.stored.UID, ResourceVersion: &p.stored.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete ClusterAddons %s: %w", p.key, err)
	}
	return nil
}

// dropStrays deletes Fleet objects that no record explains. They keep their resources, so nothing is uninstalled.
func (p *pass) dropStrays(ctx context.Context) error {
	var errs []error
	for _, object := range p.objects {
		assignment := p.record.Spec.Addon(object.Addon)
		var stray bool
		switch {
		case !p.owns(object):
			stray = true
		case assignment == nil:
			stray = p.plan.Addon(object.Addon) == nil
		case assignment.Removal == v1alpha1.RemovalKept:
			stray = true
		case assignment.Paused:
		case p.registration.Registered && object.Namespace != p.registration.Target.Namespace:
			stray = true // Rancher has moved the cluster to another workspace
		default:
			stray = len(assignment.Releases) > 0 && !slices.ContainsFunc(assignment.Releases, func(r v1alpha1.Release) bool { return r.Step == object.Step })
		}
		if stray {
			errs = append(errs, p.Fleet.Delete(ctx, object))
		}
	}
	return errors.Join(errs...)
}

// cleanUp removes what is left of a Cluster that is gone. Fleet objects can be in another namespace, so no owner reference does it.
func (p *pass) cleanUp(ctx context.Context) error {
	objects := p.Fleet.Objects(p.key)
	if err := p.dropRecord(ctx); err != nil || len(objects) == 0 { // the garbage collector deletes the ClusterAddons
		return err
	}
	// The cache may lag, or be limited to one namespace.
	if _, err := p.Clusters.LiveCluster(ctx, p.key); !apierrors.IsNotFound(err) {
		return err
	}
	var errs []error
	for _, object := range objects {
		errs = append(errs, p.Fleet.Delete(ctx, object))
	}
	return errors.Join(errs...)
}
