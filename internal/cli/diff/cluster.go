package diff

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/cluster"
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
	// view is the cluster on the side that is being planned.
	view cluster.View
	// record is what the From side runs, and running has its revisions where they are at hand.
	record  v1alpha1.ClusterAddonsSpec
	running map[string]*revision.Revision
	// plan is the To side's, next is its record before any rollout, and queued waits for one.
	plan   plan.Plan
	next   v1alpha1.ClusterAddonsSpec
	queued map[string]v1alpha1.QueuedChange
	// arriving are the add-ons with a new target, rendered.
	arriving map[string]*arrival
}

// arrival is an add-on at a new target.
type arrival struct {
	releases    []render.Release
	replacement plan.Replacement
}

// unlisted stands for the releases of an add-on that has not been rendered yet. The planner asks only whether there are any.
const unlisted = "unlisted"

func (d *differ) cluster(ctx context.Context, p pair) outcome {
	c := &comparison{differ: d, pair: p, running: map[string]*revision.Revision{}, arriving: map[string]*arrival{}}
	if p.from != nil {
		c.settle(ctx)
	}
	if p.to != nil {
		if !d.SameProviders || !reflect.DeepEqual(p.from, p.to) {
			c.view = d.To.Describe(p.to)
		}
		c.plan = c.planOn(ctx, d.To)
		c.sets = c.plan.Sets
		c.renderArrivals(ctx)
		c.next, c.queued = plan.Record(c.record, c.plan, func(addon string) bool { return len(c.record.Addon(addon).Releases) > 0 })
	}
	for i := range c.record.Addons {
		was := &c.record.Addons[i]
		if decision := c.plan.Addon(was.Name); c.wants(was.Name) && was.Removal == "" && (decision == nil || decision.Action == plan.Skip) {
			c.remove(ctx, was, decision)
		}
	}
	for _, decision := range c.plan.Addons {
		if !c.wants(decision.Name) {
			continue
		}
		if decision.Action == plan.Error {
			c.fail(decision)
		}
		if c.arriving[decision.Name] != nil {
			c.arrive(ctx, decision)
		} else if decision.Action != plan.Skip {
			c.stay(ctx, decision)
		}
	}
	return c.outcome
}

func (c *comparison) planOn(ctx context.Context, w *preview.World) plan.Plan {
	return c.planner.For(ctx, plan.Input{
		View: c.view, NamespaceLabels: w.NamespaceLabels[c.key.Namespace], Sets: w.Sets, Recorded: c.record, Running: c.running,
	})
}

// settle finds what the From side runs: the live record, or what the manager ends up at with those files.
func (c *comparison) settle(ctx context.Context) {
	recorded := c.From.Records[c.key]
	c.record = *recorded.DeepCopy()
	for _, assignment := range c.record.Addons {
		c.running[assignment.Name] = c.From.Stored(assignment.Target)
	}
	if c.Live != nil {
		return
	}
	c.view = c.From.Describe(c.from)
	planned := c.planOn(ctx, c.From)
	var queued map[string]v1alpha1.QueuedChange
	c.record, queued = plan.Record(c.record, planned, func(string) bool { return true })
	c.record.Addons = slices.DeleteFunc(c.record.Addons, func(a v1alpha1.Assignment) bool { return queued[a.Name].Uninstall })
	for i := range c.record.Addons {
		a := &c.record.Addons[i]
		decision := planned.Addon(a.Name)
		if decision == nil || decision.Action != plan.Deliver || decision.Revision == nil || a.Paused && queued[a.Name].Target != nil {
			continue
		}
		a.Target, a.Role, a.Installed, a.Releases = decision.Target, decision.Revision.Addon.Role, true, []v1alpha1.Release{{Step: unlisted}}
		c.running[a.Name] = decision.Revision
	}
}

// before renders what an add-on runs.
func (c *comparison) before(ctx context.Context, was *v1alpha1.Assignment) ([]render.Release, error) {
	if c.running[was.Name] == nil {
		return nil, errors.New("its revision " + was.Revision + " is not at hand")
	}
	return c.renderer.Addon(ctx, c.running[was.Name], was.Target)
}

// releasesOf lists what an add-on has on the cluster. One that cannot be rendered has nothing that is known.
func (c *comparison) releasesOf(ctx context.Context, was *v1alpha1.Assignment) []v1alpha1.Release {
	if was == nil {
		return nil
	}
	if len(was.Releases) != 1 || was.Releases[0].Step != unlisted || was.Releases[0].Name != "" {
		return was.Releases
	}
	releases, _ := c.before(ctx, was) // compare says so
	listed, _ := plan.Replace(nil, releases, false, true)
	return listed.Releases
}

// moves reports whether a decision gives the cluster something that it does not run.
func moves(was *v1alpha1.Assignment, decision plan.Decision) bool {
	return was == nil || was.Removal != "" || revision.TargetID(was.Target) != revision.TargetID(decision.Target) ||
		len(was.Releases) == 0 && decision.Controls.Adopt && !was.Adopt
}

// renderArrivals renders each new target, and refuses what the manager would refuse before writing it.
func (c *comparison) renderArrivals(ctx context.Context) {
	gains := map[string]bool{}
	for i := range c.plan.Addons {
		decision := &c.plan.Addons[i]
		was := c.record.Addon(decision.Name)
		if decision.Action != plan.Deliver || decision.Revision == nil || !moves(was, *decision) {
			continue
		}
		releases, err := c.renderer.Addon(ctx, decision.Revision, decision.Target)
		if err != nil {
			decision.Fail(renderProblem(err))
			continue
		}
		had := c.releasesOf(ctx, was)
		replacement, problem := plan.Replace(had, releases, decision.Revision.Addon.Bootstrap, decision.Controls.Prune)
		if problem != nil {
			decision.Fail(problem)
			continue
		}
		c.arriving[decision.Name] = &arrival{releases, replacement}
		if len(plan.Gained(plan.Claims(releases), had)) > 0 || was != nil && was.Removal != "" {
			gains[decision.Name] = true
		}
	}
	if len(gains) > 0 {
		c.refuseOverlaps(ctx, gains)
	}
}

func renderProblem(err error) *plan.Problem {
	if errors.As(err, &render.SourceError{}) {
		return plan.Problemf(v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	return plan.Problemf(v1alpha1.ReasonRenderFailed, "%v", err)
}

// refuseOverlaps is the only step that needs the objects of add-ons that do not change.
func (c *comparison) refuseOverlaps(ctx context.Context, gains map[string]bool) {
	holders := map[string][]string{}
	for _, decision := range c.plan.Addons {
		was := c.record.Addon(decision.Name)
		if arrived := c.arriving[decision.Name]; arrived != nil {
			for _, claim := range plan.Claims(arrived.releases) {
				holders[claim.Key()] = append(holders[claim.Key()], decision.Name)
			}
		} else if was != nil && was.Removal == "" && decision.Action != plan.Skip {
			for _, claim := range plan.Claimed(c.releasesOf(ctx, was)) {
				holders[claim.Key()] = append(holders[claim.Key()], decision.Name)
			}
		}
	}
	for name := range gains {
		claims := plan.Claims(c.arriving[name].releases)
		if was := c.record.Addon(name); was != nil && was.Removal == "" {
			claims = plan.Gained(claims, c.releasesOf(ctx, was))
		}
		if problem := plan.Overlap(name, claims, holders); problem != nil {
			c.plan.Addon(name).Fail(problem)
			delete(c.arriving, name)
		}
	}
}

// fail reports an error. One that a live cluster already has, in a set and a Cluster that the files do not hold, is not the change's fault.
func (c *comparison) fail(decision plan.Decision) {
	problem := Problem{Addon: decision.Name, Reason: decision.Reason, Message: decision.Message, Clusters: []string{c.key.String()}}
	if c.Live != nil && !c.Live.GivenSets[decision.Set] && !c.Live.GivenClusters[c.key] {
		status := c.Live.Statuses[c.key]
		if now := status.Addon(decision.Name); now != nil && now.Reason == decision.Reason {
			problem.Message = "fails already: " + problem.Message
			c.warnings = append(c.warnings, problem)
			return
		}
	}
	c.errors = append(c.errors, problem)
}
