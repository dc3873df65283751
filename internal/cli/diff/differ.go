package diff

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Input is the two sides of a change.
type Input struct {
	From, To *preview.World
	// Live is set if From is a management cluster. Its records then say what runs, and it is not planned.
	Live *preview.Live
	// SameProviders says that both sides have the same classes and provider objects, so that an unchanged Cluster is described once.
	SameProviders bool
	// Mistakes are known of the To side beforehand.
	Mistakes []preview.Mistake
	// Cluster, as NAMESPACE/NAME, and Addon narrow the report if they are set.
	Cluster, Addon string
	// Content shows the objects of a new add-on, and not only their names.
	Content     bool
	ShowSecrets bool
}

// differ compares clusters. It is safe for concurrent use.
type differ struct {
	Input
	previewer *preview.Previewer
	// contents and objects remember comparisons, of two targets and of two objects.
	contents *memo.Cache[content]
	objects  *memo.Cache[*Object]
	seed     maphash.Seed
	// now shows only in a report on a management cluster.
	now time.Time
}

// steady renders charts without their generated values, which would differ between any two renders.
type steady struct{ engine.Engine }

func (s steady) Helm(ctx context.Context, request render.HelmRequest) (render.HelmResult, error) {
	request.Steady = true
	result, err := s.Engine.Helm(ctx, request)
	if err == nil || memo.Interrupted(err) {
		return result, err
	}
	request.Steady = false // a chart that checks its keys fails on stand-ins, and the manager uses none
	return s.Engine.Helm(ctx, request)
}

// Compare plans every cluster on both sides, and renders only where the plans differ.
func Compare(ctx context.Context, e engine.Engine, sources render.Sources, in Input) (*Report, error) {
	d := &differ{
		Input: in, previewer: preview.New(steady{e}, sources),
		contents: memo.New[content](2048), objects: memo.New[*Object](4096), seed: maphash.MakeSeed(), now: time.Now(),
	}
	if in.Live != nil {
		d.previewer.Use(in.Live.Management)
	}
	all := collector{byKey: map[string]*Group{}}
	clusters, selecting := d.pairs(), map[string]bool{}
	for found := range preview.Ahead(clusters, func(p pair) outcome { return d.cluster(ctx, p) }) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		all.add(found)
		for _, set := range found.sets {
			selecting[set] = true
		}
	}
	all.add(d.setProblems(selecting))
	report := all.report(len(clusters))
	report.Sets = d.setChanges(clusters)
	return report, nil
}

// pair is one cluster on both sides. It is nil on a side that lacks it.
type pair struct {
	key      types.NamespacedName
	from, to *clusterv1.Cluster
}

func (d *differ) pairs() []pair {
	byKey := map[string]pair{}
	for _, c := range d.From.Clusters {
		byKey[preview.Key(c).String()] = pair{key: preview.Key(c), from: c}
	}
	for _, c := range d.To.Clusters {
		key := preview.Key(c)
		byKey[key.String()] = pair{key: key, from: byKey[key.String()].from, to: c}
	}
	var pairs []pair
	for _, key := range slices.SortedFunc(maps.Keys(byKey), strings.Compare) {
		if d.Cluster == "" || d.Cluster == key {
			pairs = append(pairs, byKey[key])
		}
	}
	return pairs
}

// setProblems finds what is wrong with the sets themselves, also where no cluster shows it.
func (d *differ) setProblems(selecting map[string]bool) outcome {
	var found outcome
	for _, mistake := range d.Mistakes {
		if mistake.Warning {
			found.warnings = append(found.warnings, Problem{Message: mistake.Message})
		} else {
			found.errors = append(found.errors, Problem{Message: mistake.Message})
		}
	}
	for _, set := range d.To.Sets {
		if selecting[set.Key()] || d.Cluster != "" || d.Live != nil && !d.Live.GivenSets[set.Key()] {
			continue
		}
		found.warnings = append(found.warnings, Problem{Message: "AddonSet " + set.Key() + " matches no cluster"})
		for _, entry := range set.Members() {
			if problem := set.Entries[entry.Name].Problem; problem != nil && d.wants(entry.Name) {
				found.errors = append(found.errors, Problem{Addon: entry.Name, Reason: string(problem.Reason), Message: "AddonSet " + set.Key() + ": " + problem.Message})
			}
		}
	}
	return found
}

func (d *differ) wants(addon string) bool { return d.Addon == "" || revision.GoesBy(addon, d.Addon) }

func setOf(w *preview.World, key string) *plan.Set {
	namespace, name, _ := strings.Cut(key, "/")
	for i := range w.Sets {
		if w.Sets[i].Name == name && w.Sets[i].Namespace == namespace {
			return &w.Sets[i]
		}
	}
	return nil
}
