package preview

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/memo"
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
	// ForCharts is what an add-on's charts are told of the cluster.
	ForCharts func(*revision.Revision) render.Cluster
}

// Previewer plans and renders.
type Previewer struct {
	Planner  *plan.Planner
	Renderer *render.Renderer
	// Only, if set, is the one add-on that is rendered.
	Only string
	// Helm is the one that charts are rendered with.
	Helm render.Helm

	management *Management
}

// New returns a Previewer. With no sources it downloads nothing, and cannot see inside charts or URLs.
func New(e engine.Engine, sources render.Sources) *Previewer {
	renderer := render.New(e, sources)
	return &Previewer{Planner: plan.New(e, renderer), Renderer: renderer}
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

// Snapshot is one cluster of a world, with what its record says that Fleet has.
func (w *World) Snapshot(c *clusterv1.Cluster, view cluster.View, record v1alpha1.ClusterAddonsSpec, status v1alpha1.ClusterAddonsStatus) deliver.Snapshot {
	own := w.Own
	if own == nil {
		own = libraries{}.own
	}
	return deliver.Snapshot{
		Cluster: c, View: view, NamespaceLabels: w.NamespaceLabels[c.Namespace], Sets: w.Sets, Own: own,
		Record: record, APIs: render.APIsIn(record), Status: status, Fleet: deliver.Fleet{Releases: deliver.AsRecorded(record, status)},
	}
}

// Revisions returns those of a record's revisions that the world has.
func (w *World) Revisions(namespace string, record v1alpha1.ClusterAddonsSpec) map[types.NamespacedName]deliver.Answer[*revision.Revision] {
	found := map[types.NamespacedName]deliver.Answer[*revision.Revision]{}
	for _, a := range record.Addons {
		deliver.Answered(found, types.NamespacedName{Namespace: a.RevisionNamespace, Name: a.Revision}, w.Stored(a.Target), nil)
		if a.Sources != "" {
			deliver.Answered(found, types.NamespacedName{Namespace: namespace, Name: a.Sources}, w.Stored(CopyOf(namespace, a.Target)), nil)
		}
	}
	return found
}

// CopyOf names a target's copy of the own data of a cluster in that namespace, as a target names its revision.
func CopyOf(namespace string, target v1alpha1.Target) v1alpha1.Target {
	return v1alpha1.Target{RevisionNamespace: namespace, Revision: target.Sources}
}

// Supply plans and renders what a Decision asks for.
func (p *Previewer) Supply(ctx context.Context, s *deliver.Snapshot, needs deliver.Needs) {
	if needs.Plan != nil {
		s.Plan = new(p.Planner.For(ctx, *needs.Plan))
	}
	for _, need := range needs.Renders {
		releases, err := p.Render(ctx, s, need.Revision, need.Target)
		s.Renders = deliver.Answered(s.Renders, revision.TargetID(need.Target), releases, err)
	}
}

var errNotShown = errors.New("it is not shown")

// Cluster plans one cluster and renders what it gets. What cannot be rendered or delivered becomes an error in the plan.
func (p *Previewer) Cluster(ctx context.Context, w *World, c *clusterv1.Cluster) Result {
	return p.cluster(ctx, w, w.snapshotOf(c))
}

func (w *World) snapshotOf(c *clusterv1.Cluster) deliver.Snapshot {
	s := w.Snapshot(c, w.Describe(c), w.Records[Key(c)], v1alpha1.ClusterAddonsStatus{})
	s.Revisions = w.Revisions(c.Namespace, s.Record)
	return s
}

func (p *Previewer) cluster(ctx context.Context, w *World, s deliver.Snapshot) Result {
	for i := range s.Fleet.Releases {
		s.Fleet.Releases[i].Outdated = true // so that what already runs is rendered too
	}
	shown := func(d *plan.Decision) bool {
		return d != nil && d.Action == plan.Deliver && (p.Only == "" || revision.GoesBy(d.Name, p.Only))
	}
	forecast := deliver.Foresee(s, func(s *deliver.Snapshot, needs deliver.Needs) {
		needs.Renders = slices.DeleteFunc(needs.Renders, func(need deliver.Render) bool {
			d, id := s.Plan.Addon(need.Revision.Entry.Name), revision.TargetID(need.Target)
			s.Renders = deliver.Answered(s.Renders, id, nil, errNotShown)
			return !shown(d) || revision.TargetID(d.Target) != id
		})
		p.Supply(ctx, s, needs)
	})
	w.NoteStandIns(forecast.Plan)
	s.Plan, s.Helm = &forecast.Plan, p.Helm
	result := Result{View: s.View, ForCharts: s.ForCharts, Plan: forecast.Plan, Releases: map[string][]render.Release{}}
	for i := range result.Plan.Addons {
		switch d := &result.Plan.Addons[i]; {
		case !shown(d):
		case d.Revision == nil:
			d.Warnings = append(d.Warnings, "syncPolicy is Once, so it stays at a revision that is not in the input")
		case forecast.Addons[d.Name].Problem != nil:
			d.Fail(forecast.Addons[d.Name].Problem)
		default:
			result.Releases[d.Name] = forecast.Addons[d.Name].Releases
			d.Warnings = slices.Concat(d.Warnings, Unpreviewed(d.Revision, result.Releases[d.Name]))
		}
	}
	return result
}

// UseEngine runs the templates of the classes' patches in an engine, which can stop an endless one. Call it before Describe.
func (w *World) UseEngine(ctx context.Context, e engine.Engine) {
	reads, results := memo.New[[][]string](1024), memo.New[[]byte](4096)
	w.templater = func(text string, variables map[string]any) ([]byte, error) {
		// Clusters differ in few of the variables that one template reads, so most results are shared.
		if paths, err := reads.Get(text, func() ([][]string, error) { return engine.Reads(text) }); err == nil {
			variables = render.Project(variables, paths)
		}
		data, err := json.Marshal(variables)
		if err != nil {
			return nil, err
		}
		return results.Get(digest.Of(32, text, string(data)), func() ([]byte, error) { return e.ClassPatch(ctx, text, data) })
	}
}
