package preview

import (
	"context"
	"errors"
	"iter"
	"runtime"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Result is one cluster, planned and rendered.
type Result struct {
	View cluster.View
	Plan plan.Plan
	// Releases has each add-on whose action is Deliver.
	Releases map[string][]render.Release
}

// Previewer plans and renders.
type Previewer struct {
	planner  *plan.Planner
	renderer *render.Renderer
	// Only, if set, is the one add-on that is rendered.
	Only string
}

// New returns a Previewer. With no sources it downloads nothing, and cannot see inside charts or URLs.
func New(e engine.Engine, sources render.Sources) *Previewer {
	renderer := render.New(e, sources)
	return &Previewer{planner: plan.New(e, renderer), renderer: renderer}
}

// Each yields the clusters' results in order. It works a little ahead, in parallel, so memory does not grow with their number.
func (p *Previewer) Each(ctx context.Context, w *World, clusters []*clusterv1.Cluster) iter.Seq[Result] {
	return Ahead(clusters, func(c *clusterv1.Cluster) Result { return p.Cluster(ctx, w, c) })
}

// Ahead yields work's result for each item, in order, while the next few are being worked on.
func Ahead[In, Out any](items []In, work func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		var pending []chan Out
		for next := 0; next < len(items) || len(pending) > 0; {
			for ; next < len(items) && len(pending) < 2*runtime.GOMAXPROCS(0); next++ {
				result := make(chan Out, 1)
				go func(item In) { result <- work(item) }(items[next])
				pending = append(pending, result)
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
	}
}

// Cluster plans one cluster and renders what it gets. What cannot be rendered or delivered becomes an error in the plan.
func (p *Previewer) Cluster(ctx context.Context, w *World, c *clusterv1.Cluster) Result {
	recorded := w.Records[Key(c)]
	in := plan.Input{View: w.Describe(c), NamespaceLabels: w.NamespaceLabels[c.Namespace], Sets: w.Sets, Recorded: recorded, Running: map[string]*revision.Revision{}}
	for _, assignment := range recorded.Addons {
		in.Running[assignment.Name] = w.Stored(assignment.Target)
	}
	result := Result{View: in.View, Plan: p.planner.For(ctx, in), Releases: map[string][]render.Release{}}
	holders := map[string][]string{}
	for i := range result.Plan.Addons {
		d := &result.Plan.Addons[i]
		if d.Action != plan.Deliver || p.Only != "" && d.Name != p.Only {
			continue
		}
		if d.Revision == nil {
			d.Warnings = append(d.Warnings, "syncPolicy is Once, so it stays at a revision that is not in the input")
			continue
		}
		releases, problem := p.render(ctx, *d, recorded.Addon(d.Name))
		if problem != nil {
			d.Fail(problem)
			continue
		}
		result.Releases[d.Name] = releases
		for _, claim := range plan.Claims(releases) {
			holders[claim.Key()] = append(holders[claim.Key()], d.Name)
		}
	}
	for _, assignment := range recorded.Addons {
		if d := result.Plan.Addon(assignment.Name); d != nil && d.Action != plan.Skip && assignment.Removal == "" && result.Releases[d.Name] == nil {
			for _, claim := range plan.Claimed(assignment.Releases) { // it keeps what it runs
				holders[claim.Key()] = append(holders[claim.Key()], d.Name)
			}
		}
	}
	result.refuseOverlaps(recorded, holders)
	return result
}

func (result *Result) refuseOverlaps(recorded v1alpha1.ClusterAddonsSpec, holders map[string][]string) {
	for name, releases := range result.Releases {
		claims := plan.Claims(releases)
		if assignment := recorded.Addon(name); assignment != nil && assignment.Removal == "" {
			claims = plan.Gained(claims, assignment.Releases)
		}
		if problem := plan.Overlap(name, claims, holders); problem != nil {
			result.Plan.Addon(name).Fail(problem)
			delete(result.Releases, name)
		}
	}
}

func (p *Previewer) render(ctx context.Context, d plan.Decision, recorded *v1alpha1.Assignment) ([]render.Release, *plan.Problem) {
	releases, err := p.renderer.Addon(ctx, d.Revision, d.Target)
	if errors.As(err, &render.SourceError{}) {
		return nil, plan.Problemf(v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	if err != nil {
		return nil, plan.Problemf(v1alpha1.ReasonRenderFailed, "%v", err)
	}
	var before []v1alpha1.Release
	if recorded != nil {
		before = recorded.Releases
	}
	_, problem := plan.Replace(before, releases, d.Revision.Addon.Bootstrap, d.Controls.Prune)
	return releases, problem
}
