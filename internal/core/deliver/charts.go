package deliver

import (
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// ForCharts is what an add-on's charts can be told of the cluster without asking it.
func (s *Snapshot) ForCharts(rev *revision.Revision) render.Cluster {
	if !rev.HasCharts() {
		return render.Cluster{}
	}
	known := render.Cluster{Helm: s.Helm, Version: s.View.Version, Expected: s.APIs}
	others := s.given()
	for waiting := []*revision.Revision{rev}; len(waiting) > 0; waiting = waiting[1:] {
		others = slices.DeleteFunc(others, func(other render.Dependency) bool {
			name := other.Revision.Entry.Name
			needed := name != rev.Entry.Name && plan.DependsOn(waiting[0].Addon, name, other.Revision.Addon.Role)
			if needed && !s.shows(name, other.Target) {
				known.Dependencies, waiting = append(known.Dependencies, other), append(waiting, other.Revision)
			}
			return needed
		})
	}
	return known
}

// given lists the cluster's add-ons as planned or, with no plan, as recorded.
func (s *Snapshot) given() (all []render.Dependency) {
	if s.Plan != nil {
		for _, d := range s.Plan.Addons {
			if d.Action == plan.Deliver && d.Revision != nil {
				all = append(all, render.Dependency{Revision: d.Revision, Target: d.Target})
			}
		}
		return all
	}
	for i, a := range s.Record.Addons {
		if rev, err := s.revisionOf(&s.Record.Addons[i]); err == nil && a.Hash == "" {
			all = append(all, render.Dependency{Revision: rev, Target: a.Target})
		}
	}
	return all
}

// shows reports whether the cluster will be asked and already serves an add-on's APIs, so that it need not be rendered.
func (s *Snapshot) shows(addon string, target v1alpha1.Target) bool {
	last := s.Status.Addon(addon)
	return s.Reachable && last != nil && last.Health == v1alpha1.StateReady && last.Target == revision.TargetID(target)
}

// settled marks as Incomplete each chart that Fleet already has at this target and that now renders fewer objects.
// The cluster has changed under the chart, as by its own install, and Helm keeps what it installed then.
func (a *addon) settled(releases []render.Release) []render.Release {
	return seq.Map(releases, func(release render.Release) render.Release {
		if _, written := a.current(release.Step); written && a.Listed == a.id && release.Chart != nil {
			release.Incomplete = true
		}
		return release
	})
}

// withUnseen gives each Incomplete release the recorded objects that no release renders: the agent may still render them.
// It also returns those that must survive if it does not.
func withUnseen(recorded []v1alpha1.Release, rendered []render.Release) (_ []render.Release, protect []inventory.Ref) {
	seen := claims{}.add("seen", claimsOf(rendered))
	rendered = slices.Clone(rendered)
	for _, old := range recorded {
		i := slices.IndexFunc(rendered, func(r render.Release) bool { return r.Step == old.Step && r.Incomplete })
		if i < 0 || rendered[i].Name != old.Name || rendered[i].Namespace != old.Namespace {
			continue
		}
		for _, ref := range seq.Filter(inventory.Of(old), func(ref inventory.Ref) bool { return seen.holder(ref) == "" }) {
			rendered[i].Objects = append(slices.Clip(rendered[i].Objects), render.Object{Ref: ref})
			if len(rendered[i].Open.LeftOut) > 0 && (ref.IsNamespace() || ref.IsVolume()) {
				protect = append(protect, ref)
			}
		}
	}
	return rendered, protect
}

// mayYetRender reports whether a chart that has never had objects may get some from what it asks of the cluster.
func mayYetRender(recorded []v1alpha1.Release, rendered []render.Release) bool {
	return len(inventory.Of(recorded...)) == 0 && slices.ContainsFunc(rendered, func(r render.Release) bool { return r.Open.Asked() })
}

// chartWarnings are those of this pass's render. Most passes render nothing, and repeat the last.
func (a *addon) chartWarnings() (warnings []string) {
	if a.rendering == nil {
		return seq.Filter(a.before.Warnings, func(warning string) bool { return strings.HasPrefix(warning, render.WarningPrefix) })
	}
	for _, release := range a.rendering {
		warnings = append(warnings, release.Lasting(a.rev)...)
	}
	return warnings
}
