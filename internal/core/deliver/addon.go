package deliver

import (
	"cmp"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// addon is one add-on within a pass.
type addon struct {
	*pass
	*v1alpha1.Assignment
	// id identifies its target. rev is nil if the revision is lost.
	id  string
	rev *revision.Revision
	// before is its last status at this target, or empty.
	before v1alpha1.AddonStatus

	// rendering is its target's releases, once check has passed, and prepared says that they may be written.
	rendering []render.Release
	prepared  bool
	writes    []Write
	deletes   []inventory.Ref
	outcome   stop
	// status collects what is known beside the outcome.
	status v1alpha1.AddonStatus
	// needsFix says that, although the agent is silent, the add-on is known to be unhealthy.
	needsFix bool
}

func (p *pass) deliver(assignment *v1alpha1.Assignment) *addon {
	a := &addon{pass: p, Assignment: assignment, id: revision.TargetID(assignment.Target)}
	if last := p.Snapshot.Status.Addon(a.Name); last != nil {
		// Once the add-on has moved on, a return to that target must be able to go directly again.
		if (last.Direct == a.id || !a.Installed) && a.Removal != v1alpha1.RemovalKept {
			a.status.Direct = last.Direct
		}
		if last.Target == a.id {
			a.before = *last
		}
	}
	a.outcome = *cmp.Or(a.run(), &stop{State: v1alpha1.StateReady, Problem: plan.Problem{Reason: v1alpha1.ReasonReady}})
	a.allowForPause()
	a.status.Warnings = a.chartWarnings()
	a.outcome.Message, a.outcome.Next = render.Redact(a.rev, a.outcome.Message), render.Redact(a.rev, a.outcome.Next)
	p.Addons = append(p.Addons, Addon{
		Name: a.Name, State: a.outcome.State, Problem: a.outcome.Problem, Writes: a.writes, Releases: a.rendering, Deletes: a.deletes,
	})
	return a
}

// run takes the add-on as far as it can go now. It returns nil if it is ready.
func (a *addon) run() *stop {
	if a.forceKeep(); a.Removal == v1alpha1.RemovalKept {
		return a.kept()
	}
	var lost error
	a.rev, lost = a.revisionOf(a.Assignment)
	if stopped := a.awaitTurn(); stopped != nil {
		return stopped
	}
	held := a.held()
	if a.Removal == v1alpha1.RemovalUninstalling {
		if held != nil {
			return held
		}
		return a.uninstall()
	}
	if stopped := a.callOffUninstall(); stopped != nil {
		return cmp.Or(held, stopped)
	}
	if a.Paused {
		if a.setPaused(true); !a.begun() {
			a.listSteps() // diff must see that a change is still to come
		}
		if slices.ContainsFunc(a.releasesOf(a.Name), func(d Delivered) bool { return d.Lingers && !d.Going }) {
			return progressing("is being paused: waits for Fleet to take it from the agent")
		}
		return stopf(v1alpha1.StatePaused, v1alpha1.ReasonPaused, "paused by AddonSet %s; nothing is written or repaired", a.Set)
	}
	if lost != nil {
		return a.failed(plan.Problemf(v1alpha1.ReasonRevisionMissing, "%v; what runs is left alone until the revision is restored or a newer one is rolled out", lost))
	}
	if stopped := a.stepAside(); stopped != nil {
		return stopped
	}
	if held != nil {
		return a.awaitFleet(held)
	}
	a.setPaused(false)
	a.spareNewcomers()
	direct := a.goDirect()
	if direct != nil && !a.prepared {
		a.listSteps()
		return direct
	}
	stopped := a.throughFleet()
	a.listSteps()
	if stopped == nil {
		stopped = a.checkHealth()
	}
	if stopped != nil {
		stopped = cmp.Or(direct, stopped)
	}
	if stopped = a.allowForSilence(stopped); stopped == nil && !a.Installed {
		a.Installed, a.Found = true, nil // what it adopted is now its own
	}
	if stopped == nil {
		a.noteStep()
	}
	return stopped
}

func (a *addon) once() bool { return a.SyncPolicy == v1alpha1.SyncOnce }

func (a *addon) setPaused(paused bool) {
	for _, d := range a.releasesOf(a.Name) {
		switch {
		case d.Paused == paused || d.Going:
		case paused:
			a.ask(Pause, d)
		case a.rev.Entry.DriftPolicy != v1alpha1.DriftReport && !a.once():
			a.ask(Repair, d)
		default:
			a.ask(Resume, d)
		}
	}
}

// inFleet returns what Fleet has of a step, where the agent can see it.
func (a *addon) inFleet(step string) (Delivered, bool) {
	i := slices.IndexFunc(a.delivered, func(d Delivered) bool {
		return d.Addon == a.Name && d.Step == step && !d.Stray && !d.Misplaced && !d.Going
	})
	if i < 0 {
		return Delivered{}, false
	}
	return a.delivered[i], true
}

// current returns what Fleet has of a step if that needs no write. Nothing is rendered to tell.
func (a *addon) current(step string) (Delivered, bool) {
	d, ok := a.inFleet(step)
	// Without its inputs a target cannot be written again, so it runs on as it is.
	return d, ok && d.Target == a.id && (d.Once == a.once() && !d.Outdated || a.Hash != "")
}

// atTarget reports whether any step of an add-on has been written at a target.
func (p *pass) atTarget(addon, id string) bool {
	return slices.ContainsFunc(p.delivered, func(d Delivered) bool { return d.Addon == addon && d.Target == id && !d.Stray && !d.Going })
}

func (a *addon) begun() bool { return a.atTarget(a.Name, a.id) }

// throughFleet writes each step once those before it are ready at the target. It returns nil when all are.
func (a *addon) throughFleet() *stop {
	if len(a.Releases) == 0 && !a.ideal {
		// What is wrong with the add-on itself shows at once, whatever it waits for.
		if _, checked := a.Snapshot.Timers[Timer{a.Name, a.id, timerChecked}]; !checked || len(a.ResourceSets) > 0 {
			if _, stopped := a.check(); stopped != nil {
				return stopped
			}
		}
		a.since(timerChecked)
	}
	if a.Fleet.Cluster == "" {
		return a.awaitRegistration()
	}
	if a.listedAnother() {
		if stopped := a.mayWrite(); stopped != nil {
			return stopped
		}
	}
	for i := 0; i < len(a.Releases); i++ {
		if stopped := a.step(a.Releases[i]); stopped != nil {
			return stopped
		}
	}
	if stopped := a.sweep(); stopped != nil {
		return stopped
	}
	a.Releases = seq.Filter(a.Releases, func(r v1alpha1.Release) bool { return !r.Dropped })
	a.deletes = append(a.deletes, inventory.ParseAll(a.Leaving)...)
	a.Leaving, a.Spared, a.Recovered = nil, nil, a.Hash != ""
	return nil
}

const timerChecked = "checked"

// listedAnother reports whether the record's releases may be another target's, such as a change that never reached Fleet.
func (a *addon) listedAnother() bool {
	return a.Listed != "" && a.Listed != a.id || a.Recovered && a.Hash == "" ||
		!slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool { _, ok := a.current(r.Step); return ok })
}

// step returns nil when one release is ready, or gone if the add-on has dropped it.
func (a *addon) step(release v1alpha1.Release) *stop {
	if release.Dropped {
		return a.remove(release)
	}
	if _, ok := a.current(release.Step); !ok {
		if stopped := a.mayWrite(); stopped != nil {
			return stopped
		}
		// The agent still retries a failed step that is no longer wanted, and would overwrite an object that has moved here.
		if slices.ContainsFunc(a.releasesOf(a.Name), func(d Delivered) bool { return d.Fault == NotApplied && !d.Going && !staysInFleet(a.Assignment, d) }) {
			return progressing("waits for Fleet to let go of a step that it no longer has")
		}
		if stopped := a.put(release.Step); stopped != nil {
			return stopped
		}
	}
	d, _ := a.current(release.Step)
	a.restoreBundle(d)
	if stopped := a.restoreValues(d); stopped != nil {
		return stopped
	}
	if stopped := a.restartInstall(release, d); stopped != nil {
		return stopped
	}
	if stopped := a.whileHelmWaits(release, d); stopped != nil {
		return stopped
	}
	if stopped := a.stepReady(d); stopped != nil {
		return stopped
	}
	return a.missingWorkloads(release, d)
}

func (a *addon) awaitRegistration() *stop {
	if stopped := a.needWorkload(); stopped != nil && (!a.Fleet.Stuck || a.Workload.Refused) {
		return stopped
	}
	if a.Fleet.Stuck {
		return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonNotRegistered, "%s", a.Fleet.Unregistered)
	}
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonNotRegistered, "%s", a.Fleet.Unregistered)
}

// mayWrite holds a step back until the add-on's dependencies are ready and the change is prepared.
func (a *addon) mayWrite() *stop {
	// A fix goes in whatever else is broken: that may be what it mends.
	exempt := a.ideal || (a.Installed || len(a.releasesOf(a.Name)) > 0) && a.Trial != nil && a.Trial.Fix
	var awaited []string
	for _, other := range a.Plan.Addons {
		role := ""
		if assignment := a.record.Addon(other.Name); assignment != nil {
			role = assignment.Role
		} else if other.Revision != nil {
			role = other.Revision.Addon.Role
		}
		if !exempt && other.Name != a.Name && other.Action != plan.Skip && plan.DependsOn(a.rev.Addon, other.Name, role) && !a.isReady(other.Name) {
			awaited = append(awaited, other.Name)
		}
	}
	if len(awaited) > 0 {
		stopped := stopf(v1alpha1.StateWaiting, v1alpha1.ReasonWaitingForDependency, "waits for %s to be ready", words.Some(awaited))
		stopped.waitsFor = awaited
		return stopped
	}
	return a.prepare()
}

// isReady counts a paused dependency that has been ready as ready: nobody is going to make it so.
func (p *pass) isReady(name string) bool {
	if a := p.decided[name]; a != nil {
		return a.outcome.State == v1alpha1.StateReady || a.outcome.State == v1alpha1.StatePaused && a.Installed
	}
	last := p.Snapshot.Status.Addon(name)
	return last != nil && last.Health == v1alpha1.StateReady
}

// put hands one prepared step to Fleet.
func (a *addon) put(step string) *stop {
	i := slices.IndexFunc(a.rendering, func(r render.Release) bool { return r.Step == step })
	if i < 0 {
		a.recheck(0) // prepare has just replaced the list of steps
		return progressing("its steps have changed")
	}
	release := a.rendering[i]
	old, exists := a.inFleet(step)
	// An object that is only written again keeps its form. One that reads no Secret has no generated values to keep.
	if a.status.Direct == a.id && (old.Target != a.id || old.Values != "") {
		release = a.asDirect(release)
	}
	if stopped := a.upgradeCRDs(release); stopped != nil {
		return stopped
	}
	redeploy := exists && old.Target != a.id && !old.Applied && (a.Installed || old.agentFailed())
	valuesNamespace, _ := a.View.SystemNamespace() // storing values fails while it is unknown
	put := Put{Release: release, Revision: a.rev, Target: a.Target, Once: a.once(), Redeploy: redeploy, ValuesNamespace: valuesNamespace}
	carrier := a.Fleet.Carrier(put)
	// Only the object that is about to go says which labels the Namespace had.
	if exists && old.Object.Name != carrier.Name {
		if stopped := a.label(release); stopped != nil {
			return stopped
		}
	}
	if stopped := a.makeRoom(step, carrier); stopped != nil {
		return stopped
	}
	if stopped := a.label(release); stopped != nil {
		return stopped
	}
	// Fleet 0.12 does not mark a custom resource that was there first, and then reports drift for ever.
	custom := seq.Filter(refsOf(release.Objects), func(ref inventory.Ref) bool { _, builtin := ref.BuiltinScope(); return !builtin })
	if !exists && len(custom) > 0 && (a.Adopt || a.rev.Addon.Bootstrap) {
		// A fix that passes to another object must get there also while the cluster is out of reach.
		if stopped := a.do(Mark{custom, step}); stopped != nil && (!a.Installed || !a.fixing()) {
			return stopped
		}
	}
	if stopped := a.do(put); stopped != nil {
		return stopped
	}
	a.delivered = slices.DeleteFunc(a.delivered, func(d Delivered) bool { return d.Addon == a.Name && d.Step == step && !d.Misplaced })
	a.delivered = append(a.delivered, Delivered{Addon: a.Name, Step: step, Object: carrier, Target: a.id, Once: a.once(), Report: a.newReport()})
	return nil
}

// makeRoom withdraws an object that has the carrier's name or step and cannot become it. The cluster keeps what that delivered.
func (a *addon) makeRoom(step string, carrier inventory.Ref) *stop {
	for _, d := range a.delivered {
		inTheWay := d.Object.Name == carrier.Name || d.Addon == a.Name && (d.Step == step || d.Step == "" && d.Going)
		if !a.ideal && d.Object.Namespace == carrier.Namespace && inTheWay && (d.Object != carrier || d.Going || d.Stray) {
			a.ask(Withdraw, d)
			a.recheck(retrySoon)
			return progressing("waits for Fleet to release the old %s", d.Object.Describe())
		}
	}
	return nil
}

// handsOver reports whether Fleet has yet to let go of a step before it can be written.
func (a *addon) handsOver(step string) bool {
	_, present := a.inFleet(step)
	return !present && slices.ContainsFunc(a.releasesOf(a.Name), func(d Delivered) bool { return d.Step == step && d.Going })
}

func refsOf(objects []render.Object) []inventory.Ref {
	return seq.Map(objects, func(object render.Object) inventory.Ref { return object.Ref })
}
