package deliver

import (
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/succession"
)

// inherit readies the objects of kept add-ons for an add-on that adopts them at its first install.
// It changes nothing unless all of it can go ahead, and returns the workloads that it has deleted to be created anew.
func (a *addon) inherit(replacement Replacement) (recreated []inventory.Ref, stopped *stop) {
	if len(a.Releases) > 0 || !a.Adopt {
		return nil, nil
	}
	arriving, refs := replacement.Arriving, refsOf(replacement.Arriving)
	installation, isCalico := succession.Installation(arriving)
	if isCalico {
		refs = append(refs, succession.CalicoWorkloads()...)
	}
	predecessors := succession.Predecessors(a.record, refs)
	for _, old := range predecessors {
		if len(a.releasesOf(old.Name)) > 0 {
			a.recheck(2 * time.Second)
			return nil, progressing("waits for Fleet to let go of %s", old.Name)
		}
	}
	if len(predecessors) == 0 {
		return nil, nil
	}
	inherited := func(ref inventory.Ref) bool {
		return slices.ContainsFunc(predecessors, func(old v1alpha1.Assignment) bool { return succession.Holds(old, ref) })
	}
	if recreated, stopped = a.toRecreate(arriving, inherited); stopped == nil && isCalico {
		stopped = a.readyCalico(installation)
	}
	// Workloads are replaced last, so that their new pods find their new rights and settings.
	for _, workloads := range []bool{false, true} {
		for _, object := range arriving {
			if stopped == nil && object.IsWorkload() == workloads && succession.Rewritten(object.Ref) && inherited(object.Ref) && !slices.Contains(recreated, object.Ref) {
				stopped = a.do(Rewrite{object})
			}
		}
	}
	if stopped == nil {
		stopped = a.delete(recreated)
	}
	if stopped == nil {
		stopped = a.disinherit(predecessors, replacement.Releases)
	}
	return recreated, stopped
}

// disinherit leaves the predecessors no claim on the objects, in the record or in Helm.
func (a *addon) disinherit(predecessors []v1alpha1.Assignment, own []v1alpha1.Release) *stop {
	for _, old := range predecessors {
		for _, release := range old.Releases {
			if slices.ContainsFunc(own, func(r v1alpha1.Release) bool { return r.Name == release.Name && r.Namespace == release.Namespace }) {
				continue // the release itself is taken over
			}
			if stopped := a.forget(old.Name, release); stopped != nil {
				return stopped
			}
		}
		a.record.Addon(old.Name).Releases = succession.Without(old.Releases, inventory.Of(own...))
	}
	return nil
}

// toRecreate lists the inherited workloads that cannot change in place, if the Cluster consents to deleting them.
func (a *addon) toRecreate(arriving []render.Object, inherited func(inventory.Ref) bool) ([]inventory.Ref, *stop) {
	live, stopped := a.live(refsOf(arriving))
	if stopped != nil {
		return nil, stopped
	}
	var doomed []inventory.Ref
	var found findings
	for i, object := range arriving {
		if live[i] == nil || a.owns(live[i]) {
			continue
		}
		if fields := immutableChanges(live[i], object); fields != "" && object.IsWorkload() && inherited(object.Ref) {
			doomed = append(doomed, object.Ref)
		} else if fields != "" {
			found.immutable = append(found.immutable, fields)
		}
	}
	if stopped := a.refuse(found); stopped != nil {
		return nil, stopped
	}
	if len(doomed) > 0 && !slices.Contains(succession.MayRecreate(a.Cluster.Annotations), a.Name) {
		a.recheck(lookAgain)
		return nil, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonAdoptionBlocked, "an immutable field differs in %s", some(doomed)).
			then("to delete and create them anew, run fitout migrate --to-catalog --recreate --apply --cluster %s/%s", a.Cluster.Namespace, a.Cluster.Name)
	}
	return doomed, nil
}

// readyCalico checks that the operator will take the running network over, and strips the annotations that it would refuse.
func (a *addon) readyCalico(installation render.Object) *stop {
	running, stopped := a.live(succession.CalicoWorkloads())
	if stopped != nil {
		return stopped
	}
	move := succession.Calico{Running: running, Version: a.Version, Installation: installation, Offered: a.rev.Addon.Versions}
	if obstacles := move.Obstacles(); len(obstacles) > 0 {
		a.recheck(lookAgain)
		return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonAdoptionBlocked, "%s", strings.Join(obstacles, "; also, "))
	}
	return a.do(Unmark{succession.CalicoWorkloads()})
}
