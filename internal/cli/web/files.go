package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// slowPlan is when the pages begin to say that they are behind the files.
const slowPlan = time.Second

// files is the plan of some files, made again after each edit.
type files struct {
	paths   []string
	load    func() (*input.Tree, error)
	engine  engine.Engine
	watcher *input.Watcher
	changes *changes
	last    atomic.Pointer[state]
}

// Files returns the Server of the files that load reads from those paths. It fails if they cannot be read at first.
func Files(ctx context.Context, paths []string, load func() (*input.Tree, error), e engine.Engine) (_ *Server, err error) {
	f := &files{paths: paths, load: load, engine: e, changes: newChanges()}
	if f.watcher, err = input.NewWatcher(ctx); err != nil {
		return nil, err
	}
	tree, world, err := f.read()
	if err != nil {
		return nil, err
	}
	f.last.Store(&state{Loading: true})
	go f.follow(ctx, tree, world)
	return &Server{name: strings.Join(paths, ", "), read: f.last.Load, changes: f.changes}, nil
}

func (f *files) read() (*input.Tree, *preview.World, error) {
	unwatched := f.watcher.Add(f.paths) // first, or an edit during the read would be missed
	tree, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(unwatched, f.watcher.Add(tree.Files)); err != nil {
		tree.Warnings = append(tree.Warnings, fmt.Sprintf("some edits will not show: %v; give -f fewer folders, or raise the system's limit of watches", err))
	}
	world, err := preview.FromTree(tree)
	return tree, world, err
}

func (f *files) follow(ctx context.Context, tree *input.Tree, world *preview.World) {
	f.show(f.plan(ctx, tree, world))
	for f.watcher.Await(ctx) {
		behind, edited := *f.last.Load(), time.Now()
		behind.StaleSince = cmp.Or(behind.StaleSince, edited)
		planned := make(chan *state, 1)
		go func(next state) {
			tree, world, err := f.read()
			if err == nil {
				next = *f.plan(ctx, tree, world)
			} else {
				next.Stale = &status.Blocker{Message: err.Error(), Next: "mend the files; until then this is their last plan"}
			}
			planned <- &next
		}(behind)
		select {
		case next := <-planned:
			f.show(next)
		case <-time.After(slowPlan):
			behind.Stale = &status.Blocker{Message: "the files have changed, and are being planned again"}
			f.show(&behind)
			f.show(<-planned)
		}
	}
}

func (f *files) show(next *state) {
	f.last.Store(next)
	f.changes.announce()
}

func (f *files) plan(ctx context.Context, tree *input.Tree, world *preview.World) *state {
	world.UseEngine(ctx, f.engine)
	var clusters []status.Cluster
	definitions := map[[2]string]*v1alpha1.AddonSpec{}
	for result := range preview.New(f.engine, nil).Each(ctx, world, world.Clusters) {
		clusters = append(clusters, status.OfPlan(result.View, result.Plan))
		for _, d := range seq.Filter(result.Plan.Addons, func(d plan.Decision) bool { return d.Revision != nil }) {
			definitions[[2]string{d.Set, d.Name}] = &d.Revision.Addon
		}
	}
	s := &state{Report: status.Sorted(clusters), Notes: preview.LintWhole(tree, world, world.Clusters), Sets: seq.Map(world.Sets, func(set plan.Set) *v1alpha1.AddonSet {
		planned := *set.AddonSet
		planned.Status = v1alpha1.AddonSetStatus{} // a file that was exported has an old one
		return &planned
	})}
	for _, warning := range slices.Concat(tree.Warnings, world.StandInWarnings()) {
		s.Notes = append(s.Notes, preview.Mistake{Warning: true, Message: warning})
	}
	report := s.Report
	s.rollouts = func(set *v1alpha1.AddonSet) steer.Report {
		return steer.PlannedReport(world.Sets[slices.IndexFunc(world.Sets, func(known plan.Set) bool { return known.Key() == keyOf(set) })], report)
	}
	s.details = func(c *status.Cluster) details {
		object := world.Clusters[slices.IndexFunc(world.Clusters, func(known *clusterv1.Cluster) bool { return keyOf(known) == c.Key() })]
		d := details{Facts: world.Describe(object).ListFacts(), definitions: map[string]*v1alpha1.AddonSpec{}}
		for _, addon := range c.Addons {
			d.definitions[addon.Name] = definitions[[2]string{addon.Set, addon.Name}]
		}
		return d
	}
	return s
}
