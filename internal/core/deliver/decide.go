package deliver

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// pass is a Decision in the making.
type pass struct {
	Snapshot
	Decision
	// record and delivered are the Snapshot's with the writes so far, and saved is the record as last stored.
	record, saved v1alpha1.ClusterAddonsSpec
	delivered     []Delivered
	queued        map[string]v1alpha1.QueuedChange
	hasAgent      bool
	decided       map[string]*addon
	// passedOn names the add-on that an object has just been left to, by the object's key.
	passedOn map[string]string
}

// Decide takes each add-on of a cluster as far as it can go now.
func Decide(s Snapshot) Decision { return decide(s).Decision }

func decide(s Snapshot) *pass {
	p := &pass{Snapshot: s, saved: s.Record, Decision: Decision{Record: s.Record, Timers: Timers{}}}
	switch {
	case s.Failure != nil:
		p.reportFailure()
		return p
	case cluster.Paused(s.Cluster) && !s.ideal:
		p.reportPaused()
		return p
	}
	p.delivered = slices.Clone(s.Fleet.Releases)
	// The agent's work counts too: its first check-in can be late or lost.
	p.hasAgent = s.ideal || !s.Fleet.AgentLastSeen.IsZero() || slices.ContainsFunc(p.delivered, func(d Delivered) bool { return !d.Stray && d.answered() })
	recorded := p.recoverRecord()
	if s.Plan == nil {
		p.Needs.Plan = p.PlanInput(recorded)
		return p
	}
	p.record, p.queued = plan.Record(recorded, *s.Plan, func(addon string) bool { return len(p.releasesOf(addon)) > 0 })
	p.decided, p.passedOn = map[string]*addon{}, map[string]string{}
	for i, a := range p.record.Addons {
		if a.Recovered && len(inventory.Of(a.Releases...)) == 0 {
			_ = p.relist(&p.record.Addons[i]) // so that other add-ons see its objects; prepare and uninstall insist on it
		}
	}
	for _, name := range p.order() {
		if assignment := p.record.Addon(name); assignment != nil {
			p.decided[name] = p.deliver(assignment)
		}
	}
	if p.Needs.Any() {
		return p
	}
	p.record.Addons = slices.DeleteFunc(slices.Clone(p.record.Addons), plan.Gone)
	p.dropStrays()
	p.Decision.Record, p.Unwanted = p.record, len(s.Plan.Sets)+len(p.record.Addons) == 0
	p.report()
	p.holdControlPlane()
	return p
}

// PlanInput is what the planner needs for a cluster with that record.
func (s *Snapshot) PlanInput(recorded v1alpha1.ClusterAddonsSpec) *plan.Input {
	in := &plan.Input{View: s.View, NamespaceLabels: s.NamespaceLabels, Sets: s.Sets, Own: s.Own, Recorded: recorded, Running: map[string]*revision.Revision{}}
	for i := range recorded.Addons {
		in.Running[recorded.Addons[i].Name], _ = s.revisionOf(&recorded.Addons[i]) // the add-on reports one that is lost
	}
	return in
}

// order lists every add-on of the plan, dependencies first, and then those that only the record has.
func (p *pass) order() []string {
	names := seq.Map(p.Plan.Addons, func(planned plan.Decision) string { return planned.Name })
	return append(names, seq.Filter(namesOf(p.record), func(name string) bool { return !slices.Contains(names, name) })...)
}

// releasesOf lists what Fleet has of an add-on.
func (p *pass) releasesOf(addon string) []Delivered {
	return seq.Filter(p.delivered, func(d Delivered) bool { return d.Addon == addon && !d.Stray })
}

// setOf returns the set of an assignment, or nil if it is not at hand.
func (s *Snapshot) setOf(a *v1alpha1.Assignment) *v1alpha1.AddonSet {
	if i := slices.IndexFunc(s.Sets, func(set plan.Set) bool { return set.Key() == a.Set }); i >= 0 {
		return s.Sets[i].AddonSet
	}
	return nil
}

// dropStrays withdraws from Fleet what no record explains. Its objects stay on the cluster.
func (p *pass) dropStrays() {
	for _, d := range slices.Clone(p.delivered) {
		a := p.record.Addon(d.Addon)
		var stray bool
		switch {
		case d.Stray || a == nil || a.Removal == v1alpha1.RemovalKept:
			stray = true
		case a.Paused:
		default:
			stray = d.Misplaced || len(a.Releases) > 0 && !staysInFleet(a, d) || p.isSecond(a, d)
		}
		if verb := letGo(d); stray && verb != "" {
			p.Strays = append(p.Strays, Ask{verb, d})
			p.expect(verb, d)
		}
	}
}

// isSecond reports whether another object has a release's step at the target. The two would repair each other's work.
func (p *pass) isSecond(a *v1alpha1.Assignment, d Delivered) bool {
	first, ok := (&addon{pass: p, Assignment: a}).inFleet(d.Step)
	return ok && first.Object.Name != d.Object.Name && first.Target == revision.TargetID(a.Target)
}

// staysInFleet reports whether the record has a release's step. One that is pruned stays until the others are ready, unless it has failed.
func staysInFleet(a *v1alpha1.Assignment, d Delivered) bool {
	return slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool { return r.Step == d.Step && (!r.Dropped || d.Fault != NotApplied) })
}

// letGo is the next thing to ask so that a release leaves Fleet and its objects stay, or nothing while the agent is awaited.
func letGo(d Delivered) Verb {
	switch {
	case d.Stray || d.Misplaced || d.Going:
	case d.Target == Unkept:
		return Keep
	case d.Target == Kept && !d.Applied:
		return ""
	}
	return Withdraw
}
