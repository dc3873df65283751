package clusteraddons

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

func (p *pass) readRecord(ctx context.Context) error {
	stored := &v1alpha1.ClusterAddons{}
	if err := p.Client.Get(ctx, p.key, stored); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read ClusterAddons %s: %w", p.key, err)
	}
	p.stored, p.snapshot.Record, p.snapshot.Status = stored, stored.Spec, stored.Status
	return nil
}

// dropEarlierRecord deletes a ClusterAddons that an earlier Cluster of this name left behind.
func (p *pass) dropEarlierRecord(ctx context.Context) error {
	if p.stored == nil || metav1.GetControllerOf(p.stored) == nil || metav1.IsControlledBy(p.stored, p.snapshot.Cluster) {
		return nil
	}
	// The cache may still hold the earlier Cluster.
	live, err := p.Clusters.LiveCluster(ctx, p.key)
	if err == nil && live.UID == p.snapshot.Cluster.UID {
		err = p.dropRecord(ctx)
	}
	p.stored = nil
	return cmp.Or(client.IgnoreNotFound(err), notYet("the ClusterAddons of an earlier Cluster to go"))
}

// save stores the record if it has changed.
func (p *pass) save(ctx context.Context, spec v1alpha1.ClusterAddonsSpec) error {
	record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}, Spec: spec}
	if p.stored != nil {
		record.ObjectMeta = *p.stored.ObjectMeta.DeepCopy()
	}
	// With no finalizer and no blockOwnerDeletion, deleting a Cluster never waits for fitout.
	if metav1.GetControllerOf(record) == nil {
		record.OwnerReferences = append(record.OwnerReferences, metav1.OwnerReference{
			APIVersion: p.Clusters.APIVersion(), Kind: "Cluster", Name: p.key.Name, UID: p.snapshot.Cluster.UID, Controller: new(true),
		})
	}
	metav1.SetMetaDataLabel(&record.ObjectMeta, v1alpha1.ClusterNameLabel, p.key.Name)
	var err error
	switch {
	case p.stored == nil:
		created := record.DeepCopy()
		if err = p.Client.Create(ctx, created); err == nil {
			p.stored = created
		}
	case equality.Semantic.DeepEqual(p.stored.Spec, spec) && equality.Semantic.DeepEqual(p.stored.ObjectMeta, record.ObjectMeta):
		return nil
	default:
		err = p.putSpec(ctx, record)
	}
	if err != nil {
		return fmt.Errorf("write ClusterAddons %s: %w", p.key, err)
	}
	return p.awaitStored(ctx)
}

func (p *pass) dropRecord(ctx context.Context) error {
	p.workloads.Forget(p.key)
	p.memories.Delete(p.key)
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

// cleanUp removes what is left of a Cluster that is gone. Fleet objects can be in another namespace, so no owner reference does it.
func (p *pass) cleanUp(ctx context.Context) error {
	if err := p.awaitFleet(ctx); err != nil {
		return err
	}
	objects := p.Fleet.Objects(p.key)
	if err := p.dropRecord(ctx); err != nil || len(objects) == 0 { // the garbage collector deletes the ClusterAddons
		return err
	}
	// The cache may lag, or be limited to one namespace.
	if _, err := p.Clusters.LiveCluster(ctx, p.key); !apierrors.IsNotFound(err) {
		return err
	}
	return errors.Join(seq.Map(objects, func(object fleet.Written) error { return p.Fleet.Delete(ctx, object) })...)
}
