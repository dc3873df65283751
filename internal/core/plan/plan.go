// Package plan decides which add-ons a cluster gets, at which version and from which inputs.
// It has no client, network or clock of its own: the controller and the command line both call it.
package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Action is what a cluster gets of an add-on.
type Action string

// The actions.
const (
	Deliver Action = "Deliver"
	Skip    Action = "Skip"
	// Error leaves the add-on as it is on that cluster.
	Error Action = "Error"
)

// Set is an AddonSet with its entries resolved.
type Set struct {
	*v1alpha1.AddonSet
	UsesSecrets bool
	Entries     map[string]Resolved
}

// Key is the set's NAMESPACE/NAME.
func (s Set) Key() string { return s.Namespace + "/" + s.Name }

// Resolved is an entry's revision, or why it has none.
type Resolved struct {
	Revision *revision.Revision
	// LastGood is what a new cluster gets while Revision is unproven. It is nil if there is no other.
	LastGood *revision.Revision
	Problem  *Problem
	Warnings []string
}

// Input is all that a cluster's plan depends on.
type Input struct {
	View            cluster.View
	NamespaceLabels map[string]string
	// Sets may hold sets that do not select the cluster.
	Sets []Set
	// Recorded is empty for a new cluster.
	Recorded v1alpha1.ClusterAddonsSpec
	// Running has the revisions that Recorded names, by add-on, where they are known.
	Running map[string]*revision.Revision
	// Own reads the cluster's own sources, unless kept is set to a revision that has them.
	Own  OwnReader
	kept *revision.Revision
	// adopt is that of the entry being planned.
	adopt bool
	// Goal is the minor that each Course leads to. Left empty, the courses look for the first minor that is out of reach.
	Goal string
	// Await, if not nil, runs the templates of one add-on of a set. It returns false if it has stopped waiting for them.
	Await func(set Set, addon string, work func(context.Context) Decision) (Decision, bool)
}

// Decision is the plan for one add-on on one cluster.
type Decision struct {
	Name, Set string
	Action    Action
	// Problem says why, for Skip and Error.
	Problem
	Warnings []string
	Controls v1alpha1.Controls
	// Revision is nil if the entry could not be resolved, or if the add-on stays at one that is not at hand.
	Revision *revision.Revision
	// Target is what the cluster should end up at. It is set for Deliver.
	Target v1alpha1.Target
	// Toward is the version that Target is a step towards, if maxMinorStep keeps it from going there at once.
	Toward string
	// Now is where the cluster goes without waiting for a rollout: a first install, or a move with its Kubernetes minor.
	Now *v1alpha1.Target
	// Copies are the cluster's own data that Target and Now name. They must be stored before either is recorded.
	Copies []*revision.Revision
	// Recovered is the whole of a running target that the record knows only by its hash.
	Recovered *v1alpha1.Target
	// Course is how what runs would follow Kubernetes.
	Course Course
	// SkippedOn are the coming minors on which its skip holds.
	SkippedOn []string
	// Unchanged says of a pending add-on that its templates are running on the recorded target, so they will bring nothing new.
	Unchanged bool
}

// Fail turns the decision into an error.
func (d *Decision) Fail(problem *Problem) {
	d.Action, d.Problem, d.Now = Error, *problem, nil
}

// Pending reports whether the add-on's templates are still running. Until then it is left as it is.
func (d *Decision) Pending() bool { return d.Reason == pending.Reason }

var pending = Problemf(v1alpha1.ReasonProgressing, "its templates are still running")

// PausedWarning is for a plan that is shown, and would not be carried out.
const PausedWarning = "it is paused, so nothing is written until that ends"

// Miss says why a set does not select a cluster.
type Miss struct {
	Set    string `json:"set"`
	Reason string `json:"reason"`
}

// Plan is what one cluster gets.
type Plan struct {
	// Addons come after the ones that they depend on.
	Addons []Decision
	// Sets select the cluster.
	Sets   []string
	Misses []Miss
	// Minor is the Kubernetes minor that the courses start from, or empty if that is not known or there is none.
	Minor string
}

// Addon returns the decision about that add-on, or nil.
func (p *Plan) Addon(name string) *Decision {
	for i := range p.Addons {
		if p.Addons[i].Name == name {
			return &p.Addons[i]
		}
	}
	return nil
}

// Planner makes plans. It is safe for concurrent use.
type Planner struct {
	engine   render.Engine
	renderer *render.Renderer
	reads    *memo.Cache[reads]
	texts    *memo.Cache[string]
}

// New returns a Planner.
func New(e render.Engine, renderer *render.Renderer) *Planner {
	return &Planner{engine: e, renderer: renderer, reads: memo.New[reads](1024), texts: memo.New[string](8192)}
}

// For plans one cluster. A fault in one add-on leaves the others alone.
func (p *Planner) For(ctx context.Context, in Input) Plan {
	var result Plan
	offers := map[string][]Decision{}
	for _, set := range slices.SortedFunc(slices.Values(in.Sets), func(a, b Set) int { return strings.Compare(a.Key(), b.Key()) }) {
		match := Match(set.AddonSet, set.UsesSecrets, in.View.Cluster, in.NamespaceLabels)
		if match.Selected {
			result.Sets = append(result.Sets, set.Key())
		} else {
			result.Misses = append(result.Misses, Miss{Set: set.Key(), Reason: match.Reason})
		}
		if !match.Selected && !match.Faulty {
			continue
		}
		entries, unmet := entriesFor(in, set)
		for _, d := range unmet {
			if match.Selected || set.gave(in.Recorded.Addon(d.Name)) {
				offers[d.Name] = append(offers[d.Name], d)
			}
		}
		for _, entry := range entries {
			recorded := in.Recorded.Addon(entry.Name)
			switch {
			case match.Selected:
				offers[entry.Name] = append(offers[entry.Name], p.decide(ctx, in, set, entry))
			case set.gave(recorded):
				// A mistake in the set must not pass for a removal.
				held := Decision{Name: entry.Name, Set: set.Key(), Controls: recorded.Controls}
				held.Fail(Problemf(v1alpha1.ReasonInvalidEntry, "AddonSet %s: %s", set.Key(), match.Reason))
				offers[entry.Name] = append(offers[entry.Name], held)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(offers)) {
		result.Addons = append(result.Addons, oneOffer(offers[name], in.Recorded.Addon(name)))
	}
	refuseSharedRoles(result.Addons, in.Recorded)
	result.Addons = inDependencyOrder(result.Addons)
	if len(result.Addons) == 0 {
		return result
	}
	result.Minor = in.minor()
	ahead := in.minorsAhead()
	for i := range result.Addons {
		result.Addons[i].Course = judgeUpgrade(in, ahead, &result.Addons[i])
	}
	return result
}
