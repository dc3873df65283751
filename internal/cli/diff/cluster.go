package diff

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// outcome is what was found on one cluster. Each group has one change.
type outcome struct {
	groups           []*Group
	errors, warnings []Problem
	sets             []string
}

// comparison is one cluster being compared.
type comparison struct {
	*differ
	pair
	outcome
	// record and status are the From side's, and revisions has what that runs, where it is at hand.
	record    v1alpha1.ClusterAddonsSpec
	status    v1alpha1.ClusterAddonsStatus
	revisions map[types.NamespacedName]deliver.Answer[*revision.Revision]
	// was is the cluster as the From side's charts see it.
	was deliver.Snapshot
	// version is the To side's Kubernetes.
	version string
	// forecast is what the controller does from there with the To side.
	forecast deliver.Forecast
}

// unlisted stands for the releases of an add-on that has not been rendered. One that does not change never is.
var unlisted = []v1alpha1.Release{{Step: "unlisted"}}

func (d *differ) cluster(ctx context.Context, p pair) outcome {
	c := &comparison{differ: d, pair: p}
	if p.from != nil {
		recorded := d.From.Records[p.key]
		c.record = *recorded.DeepCopy()
	}
	c.revisions = d.From.Revisions(p.key.Namespace, c.record)
	c.was = deliver.Snapshot{Cluster: cmp.Or(p.from, p.to), APIs: render.APIsIn(c.record)}
	var view cluster.View
	if d.Live != nil {
		c.status = d.Live.Statuses[p.key]
	} else if p.from != nil {
		view = d.From.Describe(p.from)
		c.assumeDelivered(ctx, view)
	}
	c.was.View, c.was.Record, c.was.Revisions = view, c.record, c.revisions
	if p.to != nil {
		if !d.SameProviders || !reflect.DeepEqual(p.from, p.to) {
			view = d.To.Describe(p.to)
		}
		if d.Live != nil {
			c.was.View = view
		}
		c.foresee(ctx, view)
	}
	for i := range c.record.Addons {
		was := &c.record.Addons[i]
		if decision := c.forecast.Plan.Addon(was.Name); c.wants(was.Name) && was.Removal == "" && (decision == nil || decision.Action == plan.Skip) {
			c.remove(ctx, was, decision)
		} else if c.wants(was.Name) && was.Removal == v1alpha1.RemovalKept && c.to != nil {
			c.vacate(was)
		}
	}
	for _, decision := range c.forecast.Plan.Addons {
		foreseen := c.forecast.Addons[decision.Name]
		moves := decision.Action == plan.Deliver && decision.Revision != nil && c.moves(decision)
		if moves && foreseen.Problem != nil {
			decision.Fail(foreseen.Problem)
		}
		if !c.wants(decision.Name) || decision.Action == plan.Skip {
			continue
		}
		if decision.Action == plan.Error {
			c.fail(decision)
		}
		if moves && foreseen.Problem == nil && foreseen.Releases != nil {
			decision.Warnings = slices.Concat(decision.Warnings, preview.Unpreviewed(decision.Revision, foreseen.Releases))
			c.arrive(ctx, decision, foreseen)
		} else {
			c.stay(decision, foreseen)
		}
	}
	return c.outcome
}

// assumeDelivered makes the record what the manager ends up at with the From side's files, and renders nothing for that.
func (c *comparison) assumeDelivered(ctx context.Context, view cluster.View) {
	s := c.From.Snapshot(c.from, view, c.record, c.status)
	s.Revisions = c.revisions
	planned := c.previewer.Planner.For(ctx, *s.PlanInput(c.record))
	record, queued := plan.Record(c.record, planned, func(string) bool { return true })
	c.record.Addons = slices.DeleteFunc(record.Addons, func(a v1alpha1.Assignment) bool { return queued[a.Name].Uninstall })
	for i := range c.record.Addons {
		a := &c.record.Addons[i]
		if d := planned.Addon(a.Name); d != nil && d.Action == plan.Deliver && d.Revision != nil && (!a.Paused || queued[a.Name].Target == nil) {
			a.Target, a.Role, a.Installed, a.Releases = d.Target, d.Revision.Addon.Role, true, unlisted
			deliver.Answered(c.revisions, revisionKey(a.Target), d.Revision, nil)
		}
	}
}

func revisionKey(target v1alpha1.Target) types.NamespacedName {
	return types.NamespacedName{Namespace: target.RevisionNamespace, Name: target.Revision}
}

func (c *comparison) foresee(ctx context.Context, view cluster.View) {
	s := c.To.Snapshot(c.to, view, *c.record.DeepCopy(), c.status)
	s.Revisions, s.APIs, c.version = c.revisions, c.was.APIs, view.Version
	s.Plan = new(c.previewer.Planner.For(ctx, *s.PlanInput(s.Record)))
	for i := range s.Record.Addons {
		a := &s.Record.Addons[i]
		if d := s.Plan.Addon(a.Name); d == nil || d.Action == plan.Skip || d.Controls != a.Controls || d.Now != nil || d.Action == plan.Deliver && c.moves(*d) {
			a.Releases = c.releasesOf(ctx, a)
		}
	}
	s.Fleet.Releases = deliver.AsRecorded(s.Record, c.status)
	c.forecast = deliver.Foresee(s, func(s *deliver.Snapshot, needs deliver.Needs) { c.previewer.Supply(ctx, s, needs) })
	c.To.NoteStandIns(c.forecast.Plan)
	c.sets = c.forecast.Plan.Sets
}

// running is the target whose objects are on the cluster. The record's may have been admitted and then held.
func (c *comparison) running(was *v1alpha1.Assignment) v1alpha1.Target {
	if was.Previous != nil && len(was.Releases) > 0 && deliver.Behind(*was, c.status, was.Releases[0].Step) {
		return *was.Previous
	}
	return was.Target
}

// moves reports whether a decision gives the cluster something that it does not run. A first install that is under way is no news.
func (c *comparison) moves(decision plan.Decision) bool {
	was := c.record.Addon(decision.Name)
	if was == nil || was.Removal != "" || revision.TargetID(was.Target) != revision.TargetID(decision.Target) {
		return true
	}
	// A change to another add-on may let it go ahead.
	last, foreseen := c.status.Addon(was.Name), c.forecast.Addons[was.Name]
	if last != nil && (last.Reason == v1alpha1.ReasonConflict || last.Reason == v1alpha1.ReasonAdoptionBlocked && foreseen != nil && foreseen.Inherits) {
		return true
	}
	behind := slices.ContainsFunc(was.Releases, func(r v1alpha1.Release) bool { return deliver.Behind(*was, c.status, r.Step) })
	return behind && was.Installed || (behind || len(was.Releases) == 0) && was.Controls != decision.Controls
}

// before renders what an add-on runs.
func (c *comparison) before(ctx context.Context, was *v1alpha1.Assignment) (*revision.Revision, []render.Release, error) {
	target := c.running(was)
	rev := c.revisions[revisionKey(target)].Value
	if rev == nil {
		rev = c.From.Stored(target)
	}
	if rev != nil && rev.OwnName() != target.Sources {
		if rev = rev.With(c.From.Stored(preview.CopyOf(c.key.Namespace, target))); rev.OwnName() != target.Sources {
			return nil, nil, errors.New("its copy " + target.Sources + " of the cluster's own sources is not at hand")
		}
	}
	if was.Listed != "" && was.Listed != revision.TargetID(was.Target) && was.Listed != revision.TargetID(target) {
		return nil, nil, errors.New("it is another target than the record names")
	}
	if rev == nil || target.Hash != "" {
		return nil, nil, errors.New("its revision " + target.Revision + " is not at hand")
	}
	releases, err := c.previewer.Render(ctx, &c.was, rev, target)
	return rev, releases, err
}

// seenBy is the part of a comparison's key that stands for what charts see of the cluster.
func (c *comparison) seenBy(releases []render.Release) string {
	switch {
	case slices.ContainsFunc(releases, func(r render.Release) bool { return r.Open.Particular() }):
		return c.key.String()
	case slices.ContainsFunc(releases, func(r render.Release) bool { return r.Chart != nil }):
		return c.was.View.Version + " " + c.version
	}
	return ""
}

// releasesOf lists what an add-on has on the cluster. One that cannot be rendered has nothing that is known.
func (c *comparison) releasesOf(ctx context.Context, was *v1alpha1.Assignment) []v1alpha1.Release {
	if !reflect.DeepEqual(was.Releases, unlisted) {
		return was.Releases
	}
	_, releases, _ := c.before(ctx, was) // updated says so
	return deliver.Recorded(releases)
}

// fail reports an error. One that a live cluster already has, in a set and a Cluster that the files do not hold, is not the change's fault.
func (c *comparison) fail(decision plan.Decision) {
	problem := Problem{Addon: decision.Name, Reason: string(decision.Reason), Message: decision.Message, Clusters: []string{c.key.String()}}
	if c.Live != nil && !c.Live.GivenSets[decision.Set] && !c.Live.GivenClusters[c.key] {
		if now := c.status.Addon(decision.Name); now != nil && now.Reason == problem.Reason {
			problem.Message = "fails already: " + problem.Message
			c.warnings = append(c.warnings, problem)
			return
		}
	}
	c.errors = append(c.errors, problem)
}
