package clusteraddons

import (
	"context"
	"errors"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// delivery is one add-on within a pass.
type delivery struct {
	*pass
	*v1alpha1.Assignment
	verdict
	id  string
	rev *revision.Revision
	// before is its last status at this target, or empty.
	before  v1alpha1.AddonStatus
	note    *note
	request fleet.Request
	// releases is nil until prepare has passed.
	releases []render.Release
}

// order lists every add-on of the plan, dependencies first, and then those that only the record has.
func (p *pass) order() []string {
	var names []string
	for _, decision := range p.plan.Addons {
		names = append(names, decision.Name)
	}
	for _, assignment := range p.record.Spec.Addons {
		if !slices.Contains(names, assignment.Name) {
			names = append(names, assignment.Name)
		}
	}
	return names
}

func (p *pass) deliverAll(ctx context.Context) error {
	for _, name := range p.order() {
		assignment := p.record.Spec.Addon(name)
		if assignment == nil {
			continue
		}
		d := &delivery{pass: p, Assignment: assignment, id: revision.TargetID(assignment.Target)}
		d.note = p.notes.of(p.key, name, d.id)
		if last := p.record.Status.Addon(name); last != nil {
			// Once the add-on has moved on, a return to that target must be able to go directly again.
			if last.Direct == d.id || !d.Installed {
				d.direct = last.Direct
			}
			if last.Target == d.id {
				d.before = *last
			}
		}
		var stopped stop
		if err := d.run(ctx); errors.As(err, &stopped) {
			d.state, d.Problem = stopped.state, stopped.Problem
		} else if err != nil {
			return err
		}
		d.Message = words.Line(render.Redact(d.rev, d.Message))
		p.verdicts[name] = d.verdict
	}
	p.record.Spec.Addons = slices.DeleteFunc(p.record.Spec.Addons, func(a v1alpha1.Assignment) bool { return a.Removal != "" && len(a.Releases) == 0 })
	return nil
}

// run takes the add-on as far as it can go now. It returns a stop unless the add-on is ready.
func (d *delivery) run(ctx context.Context) error {
	if d.Removal == v1alpha1.RemovalKept {
		return stopf(v1alpha1.StateKept, v1alpha1.ReasonNotSelected, "no set gives it any more; its objects stay on the cluster, unmanaged")
	}
	var lost error
	if d.rev, lost = d.revisionOf(ctx, d.Assignment); errors.As(lost, &store.ReadError{}) {
		return lost
	}
	if err := d.awaitTurn(ctx); err != nil {
		return err
	}
	if d.Paused {
		if err := d.setPaused(ctx, true); err != nil {
			return err
		}
		return stopf(v1alpha1.StatePaused, v1alpha1.ReasonPaused, "paused by AddonSet %s; nothing is written or repaired", d.Set)
	}
	if d.Removal == v1alpha1.RemovalUninstalling {
		return d.uninstall(ctx)
	}
	if lost != nil {
		d.recheck(retrySoon)
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonRevisionMissing, "%v; what runs is left alone until the revision is restored or a newer one is rolled out", lost)
	}
	d.request = fleet.Request{
		Cluster: d.key, ClusterUID: d.cluster.UID, Fleet: d.registration.Target, Revision: d.rev, Target: d.Target,
		Once: d.SyncPolicy == v1alpha1.SyncOnce, HelmKind: d.HelmKind, MirrorURL: d.MirrorURL,
	}
	if err := d.stepAside(ctx); err != nil {
		return err
	}
	if err := d.setPaused(ctx, false); err != nil {
		return err
	}
	directErr := d.goDirect(ctx)
	if directErr != nil && (d.releases == nil || !errors.As(directErr, &stop{})) {
		return directErr
	}
	err := d.throughFleet(ctx)
	if err == nil {
		err = d.checkHealth(ctx)
	}
	if directErr != nil && errors.As(err, &stop{}) {
		err = directErr
	}
	return d.allowForSilence(ctx, err)
}

func (d *delivery) setPaused(ctx context.Context, paused bool) error {
	for _, object := range d.objectsOf(d.Name) {
		var err error
		switch {
		case object.Paused == paused || object.Derived || object.Deleting:
		case !paused && d.rev.Entry.DriftPolicy != v1alpha1.DriftReport && d.SyncPolicy != v1alpha1.SyncOnce:
			err = d.Fleet.ResumeAndRepair(ctx, object)
		default:
			err = d.Fleet.SetPaused(ctx, object, paused)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// throughFleet writes each step once those before it are ready at the target. It returns nil when all are.
func (d *delivery) throughFleet(ctx context.Context) error {
	defer d.listSteps()
	if len(d.Releases) == 0 && (!d.note.sound || len(d.resourceSets) > 0) {
		// What is wrong with the add-on itself shows at once, whatever it waits for. prepare checks again.
		if _, _, err := d.check(ctx); err != nil {
			return err
		}
		d.note.sound = true
	}
	if !d.registration.Registered {
		return d.mayWrite()
	}
	if !slices.ContainsFunc(d.Releases, func(r v1alpha1.Release) bool { _, ok := d.current(r.Step); return ok }) {
		// The record may be of an earlier target, with other steps.
		if err := d.mayWrite(); err != nil {
			return err
		}
		if err := d.prepare(ctx); err != nil {
			return err
		}
	}
	for _, release := range slices.Clone(d.Releases) {
		if release.Dropped {
			if err := d.prune(ctx, release); err != nil {
				return err
			}
			continue
		}
		object, ok := d.current(release.Step)
		if !ok {
			err := d.mayWrite()
			if err == nil {
				object, err = d.write(ctx, release.Step)
			}
			if err != nil {
				return err
			}
		}
		if err := d.unstick(ctx, release, object); err != nil {
			return err
		}
		if err := d.stepReady(object); err != nil {
			return err
		}
	}
	d.Leaving = nil
	return nil
}

// mayWrite holds a step back until the cluster is in Fleet and the add-on's dependencies are ready.
func (d *delivery) mayWrite() error {
	if !d.registration.Registered {
		if d.workload == nil && (!d.registration.Stuck || d.refused) {
			return d.needWorkload()
		}
		state := v1alpha1.StateWaiting
		if d.registration.Stuck {
			state = v1alpha1.StateBlocked
		}
		return stopf(state, v1alpha1.ReasonNotRegistered, "%s", d.registration.Message)
	}
	// A fix goes in whatever else is broken: that may be what it mends.
	if d.Trial != nil && d.Trial.Fix && len(d.objectsOf(d.Name)) > 0 {
		return nil
	}
	var awaited []string
	for _, other := range d.plan.Addons {
		role := ""
		if assignment := d.record.Spec.Addon(other.Name); assignment != nil {
			role = assignment.Role
		} else if other.Revision != nil {
			role = other.Revision.Addon.Role
		}
		if other.Name != d.Name && other.Action != plan.Skip && plan.DependsOn(d.rev.Addon, other.Name, role) && !d.isReady(other.Name) {
			awaited = append(awaited, other.Name)
		}
	}
	if len(awaited) > 0 {
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonWaitingForDependency, "waits for %s to be ready", words.Some(awaited))
	}
	return nil
}

// isReady counts a paused dependency that has been ready as ready: nobody is going to make it so.
func (p *pass) isReady(addon string) bool {
	if v, judged := p.verdicts[addon]; judged {
		return v.state == v1alpha1.StateReady || v.state == v1alpha1.StatePaused && p.record.Spec.Addon(addon).Installed
	}
	last := p.record.Status.Addon(addon)
	return last != nil && last.Health == v1alpha1.StateReady
}
