package clusteraddons

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// existing lists the Fleet objects that have a step's name, whatever their kind or owner.
func (d *delivery) existing(step string) []fleet.Written {
	name := fleet.ObjectName(d.key, d.Name, step)
	var named []fleet.Written
	for _, o := range d.objects {
		if o.Name == name && o.Namespace == d.registration.Target.Namespace {
			named = append(named, o)
		}
	}
	return named
}

// current returns a step's Fleet object if it needs no write. Nothing is rendered to tell.
func (d *delivery) current(step string) (fleet.Written, bool) {
	for _, o := range d.existing(step) {
		if d.owns(o) && o.Target == d.id && o.Options == d.request.Options() && !o.Edited && !o.Derived && !o.Deleting {
			return o, true
		}
	}
	return fleet.Written{}, false
}

// write applies one step's Fleet object, after what it needs on the workload cluster.
func (d *delivery) write(ctx context.Context, step string) (fleet.Written, error) {
	if err := d.prepare(ctx); err != nil {
		return fleet.Written{}, err
	}
	i := slices.IndexFunc(d.releases, func(r render.Release) bool { return r.Step == step })
	if i < 0 {
		d.recheck(0) // prepare has just replaced the list of steps
		return fleet.Written{}, stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "its steps have changed")
	}
	request, existing := d.request, d.existing(step)
	if request.HelmKind == "" {
		request.HelmKind = d.Fleet.HelmKind(ctx)
	}
	if len(existing) > 0 && existing[0].Target != d.id {
		if report, _ := d.Fleet.Deployment(existing[0]); !report.Applied && (d.Installed || report.Failure != "") {
			request.Redeploy = existing[0].Generation
		}
	}
	built, err := d.builder.Build(request, d.releases[i])
	if err != nil {
		return fleet.Written{}, d.onRender(err)
	}
	if err := d.makeRoom(ctx, existing, fleet.Kind(built.Object.Kind)); err != nil {
		return fleet.Written{}, err
	}
	if err := d.furnish(ctx, built, d.releases[i], len(existing) == 0); err != nil {
		return fleet.Written{}, err
	}
	written, err := d.Fleet.Apply(ctx, built.Object)
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) {
		d.recheck(retrySoon)
		return written, stopf(v1alpha1.StateFailed, v1alpha1.ReasonWriteFailed, "%v; check that Fleet is installed and serves that kind", err)
	}
	d.objects = d.Fleet.Objects(d.key)
	return written, err
}

// makeRoom deletes an object that holds the name and cannot become the new one. The cluster keeps what it delivered.
func (d *delivery) makeRoom(ctx context.Context, existing []fleet.Written, kind fleet.Kind) error {
	for _, o := range existing {
		if o.Kind != kind || o.Derived || o.Deleting || !d.owns(o) {
			if err := d.Fleet.Delete(ctx, o); err != nil {
				return err
			}
			d.recheck(retrySoon)
			return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "waits for Fleet to release the old %s %s/%s", o.Kind, o.Namespace, o.Name)
		}
	}
	return nil
}

// furnish puts a step's secret values on the cluster, and marks the custom resources that its first release will find there.
func (d *delivery) furnish(ctx context.Context, built fleet.Delivery, release render.Release, first bool) error {
	var found []inventory.Ref
	for _, object := range release.Objects {
		if _, builtin := object.BuiltinScope(); first && !builtin && (d.Adopt || d.rev.Addon.Bootstrap) {
			found = append(found, object.Ref)
		}
	}
	if built.Values == nil && len(found) == 0 {
		return nil
	}
	if err := d.needWorkload(); err != nil {
		return err
	}
	err := d.workload.Mark(ctx, found, d.marks(release.Step))
	if from := built.Object.Spec.Helm.ValuesFrom; err == nil && built.Values != nil {
		err = d.workload.PutValues(ctx, built.Object.Name, from[0].SecretKeyRef.Name, from[0].SecretKeyRef.Key, built.Values)
	}
	return d.onWorkload(err)
}
