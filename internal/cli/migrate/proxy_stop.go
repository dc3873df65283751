package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
)

// get reads an object again. It returns an obstacle if the object is gone or is another of that name.
func (m *Migrator) get(ctx context.Context, object *unstructured.Unstructured) error {
	fresh := named(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(object), fresh)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return fmt.Errorf("read %s %s: %w", object.GetKind(), keyOf(object), err)
	case fresh.GetUID() != object.GetUID():
		return fmt.Errorf("%s %s %w", object.GetKind(), keyOf(object), errGone)
	}
	*object = *fresh
	return nil
}

const errGone = obstacle("has been deleted meanwhile; run this again")

func ignoreGone(err error) error {
	if errors.Is(err, errGone) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func (m *Migrator) refresh(ctx context.Context, r *releaseProxy) (err error) {
	if err = m.get(ctx, r.object); err == nil {
		r.Release, err = chartproxy.Decode[chartproxy.Release](r.object)
	}
	return err
}

// edit changes the newest form of an object, and writes it if that is a change.
func (m *Migrator) edit(ctx context.Context, object *unstructured.Unstructured, change func()) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := m.get(ctx, object); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		before := fmt.Sprint(object.GetAnnotations(), object.GetFinalizers())
		if change(); before == fmt.Sprint(object.GetAnnotations(), object.GetFinalizers()) {
			return nil
		}
		if err := m.Client.Patch(ctx, object, patch, client.FieldOwner(fieldManager)); err != nil {
			return fmt.Errorf("patch %s %s: %w", object.GetKind(), keyOf(object), err)
		}
		return nil
	})
}

// annotate sets an annotation, or removes it if the value is empty.
func annotate(object *unstructured.Unstructured, key, value string) {
	if unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key); value != "" {
		_ = unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key) // fails only where a parent is no map
	}
}

// deleteUnseen deletes one of CAAPH's objects so that CAAPH uninstalls nothing: only while it lacks CAAPH's finalizer.
// The pause keeps CAAPH from putting that back at once, and the precondition covers the times when it does.
// keep are finalizers that hold the object in place.
func (m *Migrator) deleteUnseen(ctx context.Context, object *unstructured.Unstructured, finalizer string, keep ...string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		err := m.edit(ctx, object, func() {
			if controllerutil.RemoveFinalizer(object, finalizer); object.GetDeletionTimestamp() != nil {
				return
			}
			annotate(object, clusterv1.PausedAnnotation, chartproxy.Pauser)
			annotate(object, chartproxy.TurnAnnotation, "")
			for _, ours := range keep {
				controllerutil.AddFinalizer(object, ours)
			}
		})
		if err != nil || object.GetDeletionTimestamp() != nil {
			return err
		}
		// Orphaning spares a HelmReleaseProxy that CAAPH has made at the last moment.
		policy := metav1.DeletePropagationOrphan
		if object.GetKind() == chartproxy.ReleaseKind {
			policy = metav1.DeletePropagationBackground
		}
		err = m.Client.Delete(ctx, object, client.PropagationPolicy(policy), client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
		if err != nil {
			return fmt.Errorf("delete %s %s: %w", object.GetKind(), keyOf(object), err)
		}
		return nil
	})
}

func unpause(object *unstructured.Unstructured) {
	if object.GetAnnotations()[clusterv1.PausedAnnotation] == chartproxy.Pauser {
		annotate(object, clusterv1.PausedAnnotation, "")
	}
}

// stop has CAAPH begin nothing more on a release. The pause is lifted so that CAAPH sees the deletion, and confirms it.
func (m *Migrator) stop(ctx context.Context, r *releaseProxy) error {
	if err := m.refresh(ctx, r); err != nil {
		return err
	}
	if r.DeletionTimestamp != nil && !r.Stopped() {
		return obstaclef("CAAPH has begun to delete %s %s; run this again when it has finished", chartproxy.ReleaseKind, r.Name)
	}
	if err := m.deleteUnseen(ctx, r.object, chartproxy.ReleaseFinalizer, chartproxy.StopFinalizer); apierrors.IsForbidden(err) {
		return errors.Join(err, m.unstop(ctx, r)) // do not leave it paused
	} else if err != nil {
		return err
	}
	return m.edit(ctx, r.object, func() { unpause(r.object) })
}

// unstop takes back all that stop has written. An object that was deleted then goes, and CAAPH takes up one that was not.
func (m *Migrator) unstop(ctx context.Context, r *releaseProxy) error {
	return ignoreGone(m.edit(ctx, r.object, func() {
		unpause(r.object)
		annotate(r.object, chartproxy.TurnAnnotation, "")
		controllerutil.RemoveFinalizer(r.object, chartproxy.StopFinalizer)
	}))
}

// drop removes a HelmReleaseProxy and leaves its release.
func (m *Migrator) drop(ctx context.Context, r *releaseProxy) error {
	if r.DeletionTimestamp == nil {
		if err := ignoreGone(m.deleteUnseen(ctx, r.object, chartproxy.ReleaseFinalizer)); err != nil {
			return err
		}
	}
	return m.unstop(ctx, r)
}

// replace makes a running copy of a stopped HelmReleaseProxy. One of CAAPH's own making would generate another
// release name, and would not know that InstallOnce has been done.
func (m *Migrator) replace(ctx context.Context, p *proxy, r *releaseProxy) error {
	if err := m.refresh(ctx, r); err != nil {
		return err
	}
	fresh := named(r.object.GroupVersionKind(), r.Namespace, "")
	fresh.SetGenerateName(cmp.Or(r.GenerateName, r.Name+"-"))
	fresh.SetLabels(r.Labels)
	fresh.SetAnnotations(r.Annotations)
	// The old owner may be an earlier proxy of this name, and the garbage collector would then delete the copy.
	fresh.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(p, p.object.GroupVersionKind())})
	fresh.Object["spec"] = r.object.Object["spec"]
	unpause(fresh)
	annotate(fresh, chartproxy.TurnAnnotation, "")
	if err := m.Client.Create(ctx, fresh, client.FieldOwner(fieldManager)); err != nil {
		return fmt.Errorf("create a copy of %s %s: %w", chartproxy.ReleaseKind, keyOf(r), err)
	}
	return nil
}
