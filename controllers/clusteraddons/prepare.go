package clusteraddons

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// check renders the add-on and finds what forbids delivering it. It writes nothing.
func (d *delivery) check(ctx context.Context) ([]render.Release, plan.Replacement, error) {
	if !d.reaches(d.RevisionNamespace) {
		return nil, plan.Replacement{}, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonNotSelected,
			"its revision is in namespace %s, where no set selects this cluster; what runs is left alone", d.RevisionNamespace)
	}
	releases, err := d.renders.get(ctx, d.key, d.rev, d.Target)
	if errors.Is(err, errRendering) && d.before.Health == v1alpha1.StateFailed && !d.before.Held {
		return nil, plan.Replacement{}, stopf(d.before.Health, d.before.Reason, "%s", d.before.Message) // a retry is no news
	}
	if err != nil {
		return nil, plan.Replacement{}, d.onRender(err)
	}
	replacement, problem := plan.Replace(d.Releases, releases, d.rev.Addon.Bootstrap, d.Prune || d.goingBack())
	if problem == nil {
		claimed := plan.Claims(releases)
		if len(d.objectsOf(d.Name)) > 0 || d.direct != "" {
			claimed = plan.Gained(claimed, d.Releases)
		}
		if len(claimed) > 0 {
			holders, _ := d.holders(ctx, false) // it fails only for the future
			problem = plan.Overlap(d.Name, claimed, holders)
		}
	}
	if problem != nil {
		return nil, replacement, stop{v1alpha1.StateBlocked, *problem}
	}
	return releases, replacement, d.refuseSecondWriter(ctx, plan.Claims(releases))
}

// goingBack reports whether the target is the one that ran before. Removing what a bad change added needs no consent.
func (d *delivery) goingBack() bool {
	return d.Trial != nil && d.Trial.Fix && d.Previous != nil && d.id == revision.TargetID(*d.Previous)
}

// holders maps each object to the other add-ons that have it or are about to. With future, queued changes count too,
// and the error is a stop while one of them is still being rendered: what it would take up must not be deleted meanwhile.
func (d *delivery) holders(ctx context.Context, future bool) (map[string][]string, error) {
	holders := map[string][]string{}
	add := func(addon string, refs []inventory.Ref) {
		for _, ref := range refs {
			holders[ref.Key()] = append(holders[ref.Key()], addon)
		}
	}
	var unfinished error
	// An add-on that cannot be rendered claims nothing new, and checks for itself when it can.
	addRendered := func(addon string, rev *revision.Revision, target v1alpha1.Target) {
		releases, err := d.renders.get(ctx, d.key, rev, target)
		if future && errors.Is(err, errRendering) {
			unfinished = stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "waits to see whether %s takes up what it drops", addon)
		}
		add(addon, plan.Claims(releases))
	}
	for i := range d.record.Spec.Addons {
		other := &d.record.Spec.Addons[i]
		if other.Name == d.Name || other.Removal == v1alpha1.RemovalKept {
			continue
		}
		add(other.Name, plan.Claimed(other.Releases))
		if rev, err := d.revisionOf(ctx, other); err == nil && other.Removal == "" && (future || len(other.Releases) == 0) {
			addRendered(other.Name, rev, other.Target)
		}
		if decision := d.plan.Addon(other.Name); future && decision != nil && decision.Action == plan.Deliver && decision.Revision != nil {
			addRendered(other.Name, decision.Revision, decision.Target)
		}
	}
	return holders, unfinished
}

// prepare does all that must come before the first write at a target: the checks, the look at the cluster,
// the protection of what must not be pruned, and the record of what is about to be delivered.
func (d *delivery) prepare(ctx context.Context) error {
	if d.releases != nil {
		return nil
	}
	releases, replacement, err := d.check(ctx)
	if d.note.sound = err == nil; err != nil {
		return err
	}
	if err := d.inherit(ctx, replacement); err != nil {
		return err
	}
	if err := d.look(ctx, replacement.Arriving); err != nil {
		return err
	}
	protect, doomed := replacement.Protect, []inventory.Ref{}
	if len(replacement.Leaving) > 0 {
		holders, err := d.holders(ctx, true)
		if err != nil {
			return err
		}
		for _, ref := range replacement.Leaving {
			if len(holders[ref.Key()]) > 0 {
				protect = append(protect, ref)
			} else if !slices.Contains(protect, ref) {
				doomed = append(doomed, ref)
			}
		}
	}
	if len(protect) > 0 {
		if err := d.needWorkload(); err != nil {
			return err
		}
		if err := d.onWorkload(d.workload.Protect(ctx, protect)); err != nil {
			return err
		}
	}
	if d.rev.Addon.Bootstrap {
		d.Leaving = plan.StillLeaving(d.Leaving, doomed, d.Releases, replacement.Releases)
	}
	d.Releases = replacement.Releases
	if err := d.save(ctx); err != nil {
		return err
	}
	d.releases = append([]render.Release{}, releases...)
	return nil
}

// look reads the cluster before a first install, because Helm's takeOwnership would take anything.
// Later it notes only which of the arriving Namespaces are already there.
func (d *delivery) look(ctx context.Context, arriving []render.Object) error {
	first := len(d.Releases) == 0
	var rivals []inventory.Ref
	if first {
		for _, rival := range d.rev.Addon.Rivals {
			rivals = append(rivals, inventory.Ref(rival))
		}
	} else if arriving = slices.DeleteFunc(slices.Clone(arriving), func(o render.Object) bool { return !o.IsNamespace() }); len(arriving) == 0 {
		return nil
	}
	if err := d.needWorkload(); err != nil {
		return err
	}
	found, err := d.workload.Look(ctx, arriving, rivals, d.isOwn)
	if err != nil {
		return d.onWorkload(err)
	}
	if problem := refusal(found, d.Adopt, d.Set); problem != nil {
		d.recheck(30 * time.Second)
		return stop{v1alpha1.StateBlocked, *problem}
	}
	for _, namespace := range found.Namespaces {
		if !slices.Contains(d.FoundNamespaces, namespace) {
			d.FoundNamespaces = append(d.FoundNamespaces, namespace)
		}
	}
	return nil
}

func refusal(found workload.Findings, adopt bool, set string) *plan.Problem {
	switch {
	case len(found.Rivals) > 0 && !adopt:
		return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s shows another installation of this add-on; remove it, or set adopt: true on the entry in AddonSet %s",
			words.Some(inventory.Describe(found.Rivals)), set)
	case len(found.Immutable) > 0:
		return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "an immutable field differs in %s; delete those objects so that they can be created anew, and set adopt: true for the rest",
			words.Some(found.Immutable))
	case len(found.Foreign) > 0 && !adopt:
		return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "the cluster already has %s; set adopt: true on the entry in AddonSet %s to take over what is there",
			words.Some(inventory.Describe(found.Foreign)), set)
	}
	return nil
}

// isOwn reports whether fitout put an object there for this add-on, directly or through Fleet.
func (d *delivery) isOwn(object *unstructured.Unstructured) bool {
	annotations := object.GetAnnotations()
	if annotations[workload.StampAnnotation] == d.Name {
		return true
	}
	var steps []string
	for _, release := range d.Releases {
		steps = append(steps, release.Step)
	}
	if d.rev != nil {
		for _, step := range d.rev.Addon.Steps {
			steps = append(steps, step.Name, step.Name+"-crds")
		}
	}
	return slices.ContainsFunc(steps, func(step string) bool {
		return fleet.DeliveredBy(annotations, fleet.ObjectName(d.key, d.Name, step), d.registration.AgentScope)
	})
}

func (d *delivery) marks(step string) workload.Marks {
	labels, annotations := fleet.AgentMarks(fleet.ObjectName(d.key, d.Name, step), d.registration.AgentScope)
	return workload.Marks{Labels: labels, Annotations: annotations}
}
