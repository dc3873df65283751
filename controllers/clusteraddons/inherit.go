package clusteraddons

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/succession"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// inherit readies the objects of kept add-ons for an add-on that adopts them at its first install.
// It changes nothing unless all of it can go ahead.
func (d *delivery) inherit(ctx context.Context, replacement plan.Replacement) error {
	if len(d.Releases) > 0 || !d.Adopt {
		return nil
	}
	arriving := replacement.Arriving
	refs := make([]inventory.Ref, len(arriving))
	for i, object := range arriving {
		refs[i] = object.Ref
	}
	installation, isCalico := succession.Installation(arriving)
	if isCalico {
		refs = append(refs, succession.CalicoWorkloads()...)
	}
	predecessors := succession.Predecessors(d.record.Spec, refs)
	for _, old := range predecessors {
		if len(d.objectsOf(old.Name)) > 0 {
			d.recheck(2 * time.Second)
			return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "waits for Fleet to let go of %s", old.Name)
		}
	}
	if len(predecessors) == 0 {
		return nil
	}
	if err := d.needWorkload(); err != nil {
		return err
	}
	inherited := func(ref inventory.Ref) bool {
		return slices.ContainsFunc(predecessors, func(old v1alpha1.Assignment) bool { return succession.Holds(old, ref) })
	}
	doomed, err := d.toRecreate(ctx, arriving, inherited)
	if err == nil && isCalico {
		err = d.readyCalico(ctx, installation)
	}
	if err == nil {
		err = d.onWorkload(d.rewrite(ctx, arriving, doomed, inherited))
	}
	if err != nil {
		return err
	}
	return d.disinherit(ctx, predecessors, replacement.Releases)
}

// disinherit leaves the predecessors no claim on the objects, in the record or in Helm.
func (d *delivery) disinherit(ctx context.Context, predecessors []v1alpha1.Assignment, own []v1alpha1.Release) error {
	for _, old := range predecessors {
		for _, release := range old.Releases {
			if slices.ContainsFunc(own, func(r v1alpha1.Release) bool { return r.Name == release.Name && r.Namespace == release.Namespace }) {
				continue // the release itself is taken over
			}
			if err := d.forget(ctx, old.Name, release); err != nil {
				return err
			}
		}
		d.record.Spec.Addon(old.Name).Releases = succession.Without(old.Releases, inventory.Of(own...))
	}
	return nil
}

// forget removes what Helm and fitout have stored on the cluster about a release that Fleet has let go of.
func (p *pass) forget(ctx context.Context, addon string, release v1alpha1.Release) error {
	if err := p.needWorkload(); err != nil {
		return err
	}
	err := p.workload.ForgetRelease(ctx, release)
	if err == nil {
		err = p.workload.DropValues(ctx, fleet.ObjectName(p.key, addon, release.Step), "")
	}
	return p.onWorkload(err)
}

// toRecreate lists the inherited workloads that cannot change in place, if the Cluster consents to deleting them.
func (d *delivery) toRecreate(ctx context.Context, arriving []render.Object, inherited func(inventory.Ref) bool) ([]inventory.Ref, error) {
	var doomed []inventory.Ref
	var found workload.Findings
	for _, object := range arriving {
		one, err := d.workload.Look(ctx, []render.Object{object}, nil, d.isOwn)
		switch {
		case err != nil:
			return nil, d.onWorkload(err)
		case len(one.Immutable) > 0 && object.IsWorkload() && inherited(object.Ref):
			doomed = append(doomed, object.Ref)
		default:
			found.Immutable = append(found.Immutable, one.Immutable...)
		}
	}
	if problem := refusal(found, d.Adopt, d.Set); problem != nil {
		d.recheck(30 * time.Second)
		return nil, stop{v1alpha1.StateBlocked, *problem}
	}
	if len(doomed) > 0 && !slices.Contains(succession.MayRecreate(d.cluster.Annotations), d.Name) {
		d.recheck(30 * time.Second)
		return nil, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonAdoptionBlocked,
			"an immutable field differs in %s; to delete and create them anew, run fitout migrate --to-catalog --recreate --apply --cluster %s",
			words.Some(inventory.Describe(doomed)), d.key)
	}
	return doomed, nil
}

// readyCalico checks that the operator will take the running network over, and strips the annotations that it would refuse.
func (d *delivery) readyCalico(ctx context.Context, installation render.Object) error {
	running, err := d.workload.GetAll(ctx, succession.CalicoWorkloads())
	if err != nil {
		return d.onWorkload(err)
	}
	move := succession.Calico{Running: running, Version: d.Version, Installation: installation, Offered: d.rev.Addon.Versions}
	if obstacles := move.Obstacles(); len(obstacles) > 0 {
		d.recheck(30 * time.Second)
		return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonAdoptionBlocked, "%s", strings.Join(obstacles, "; also, "))
	}
	return d.onWorkload(d.workload.Unmark(ctx, succession.CalicoWorkloads()))
}

// rewrite replaces workloads last, so that their new pods find their new rights and settings.
func (d *delivery) rewrite(ctx context.Context, arriving []render.Object, doomed []inventory.Ref, inherited func(inventory.Ref) bool) error {
	for _, workloads := range []bool{false, true} {
		for _, object := range arriving {
			if object.IsWorkload() != workloads || !succession.Rewritten(object.Ref) || !inherited(object.Ref) || slices.Contains(doomed, object.Ref) {
				continue
			}
			if err := d.workload.Replace(ctx, object); err != nil {
				return err
			}
		}
	}
	return d.workload.Delete(ctx, doomed)
}
