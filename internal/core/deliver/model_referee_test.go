package deliver_test

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// This file states fitout's promises in terms of what the user wrote and what is on the cluster.

type referee struct {
	violations []string
	// permits has, for each add-on, what its entries have allowed since the world was last at rest.
	permits map[string]permit
	// rollbacks counts the changes that were taken back.
	rollbacks int
}

type permit struct {
	uninstall, prune bool
	// wentBack says that a change was taken back, by a rollback or by the user in the middle of its rollout.
	wentBack bool
	// versions are its contents that may still be on their way to the cluster.
	versions []version
}

type version struct {
	addon
	shape
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

// grantConsent notes what the set now allows.
func (w *world) grantConsent() {
	if w.permits == nil {
		w.permits = map[string]permit{}
	}
	for _, a := range w.addons {
		p := w.permits[a.name]
		w.permits[a.name] = permit{p.uninstall || a.uninstall, p.prune || a.prune, p.wentBack, append(p.versions, version{a, w.shape})}
	}
	// An uninstall cannot be called off once the agent has been told to go ahead.
	for _, history := range w.helm {
		if b := w.bundle(history.bundle); !history.keep && (b == nil || b.Going) {
			for _, r := range history.latest {
				if o := w.objects[r]; o != nil && w.permits[o.addon].uninstall {
					o.consent = true
				}
			}
		}
	}
}

// checkDeletion is called for every object that goes, whoever deletes it.
func (w *world) checkDeletion(r inventory.Ref, o *object) {
	p := w.permits[o.addon]
	drops := func(v version) bool {
		if r.IsNamespace() || r.IsVolume() || slices.Contains(v.objects(v.shape, stepNames...), r) {
			return false
		}
		return p.prune || len(v.objects(v.shape, o.step)) > 0 && (o.addon != cni || !r.IsWorkload())
	}
	switch {
	case o.foreign:
		w.violate("someone else's %s is deleted", r.Describe())
	case o.consent, w.given(o.addon) == nil && p.uninstall, slices.ContainsFunc(p.versions, drops):
	case !o.proven && p.wentBack && !r.IsNamespace() && !r.IsVolume():
	default:
		w.violate("%s of %s is deleted without consent", r.Describe(), o.addon)
	}
}

// recorded is called before a record is stored.
func (w *world) recorded(record v1alpha1.ClusterAddonsSpec) {
	for _, a := range record.Addons {
		was := w.record.Addon(a.Name)
		if rolledBack(&a) && !rolledBack(was) {
			w.rollbacks++
		}
		if p := w.permits[a.Name]; rolledBack(&a) || a.Trial != nil && a.Trial.Fix && a.Previous != nil && revision.TargetID(*a.Previous) == revision.TargetID(a.Target) {
			p.wentBack = true
			w.permits[a.Name] = p
		}
		// What a first install has adopted is the add-on's own from then on.
		for r, o := range w.objects {
			adopted := a.Installed && (was == nil || !was.Installed) && o.addon == a.Name && !r.IsNamespace() && o.annotations[inventory.FoundAnnotation] == ""
			o.foreign = o.foreign && !adopted
		}
	}
}

func rolledBack(a *v1alpha1.Assignment) bool {
	return a != nil && a.Trial != nil && a.Trial.Result == v1alpha1.TrialRolledBack
}

// checkReady holds each Ready to the set. News of a crash, or of passes that fail, takes a while, so those count only at rest.
func (w *world) checkReady(atRest bool) {
	if w.failure != nil && !atRest {
		return
	}
	for _, a := range w.addons {
		status := w.status.Addon(a.name)
		if status == nil || status.State != v1alpha1.StateReady {
			if meta.IsStatusConditionTrue(w.status.Conditions, v1alpha1.ConditionReady) {
				w.violate("the cluster is Ready, and %s is not", a.name)
			}
			continue
		}
		for _, r := range a.objects(w.shape, stepNames...) {
			o := w.objects[r]
			wanted := o != nil && strings.Contains(o.content, a.mark()) && (a.name != cni || strings.Contains(o.content, w.shape.cidr()))
			// A Namespace that was there first is shared, and a Once add-on stays at what it was given first.
			if !a.once && (!wanted || atRest && !o.works()) {
				w.violate("%s is Ready, and its %s is %+v", a.name, r.Describe(), o)
			}
		}
	}
}

// atRest ends the consent that has been used, or that has been taken back in time.
func (w *world) atRest() {
	w.checkReady(true)
	for _, a := range w.addons {
		if status := w.status.Addon(a.name); status == nil || status.State != v1alpha1.StateReady || a.once {
			continue
		}
		w.permits[a.name] = permit{a.uninstall, a.prune, false, []version{{a, w.shape}}}
		for _, r := range a.objects(w.shape, stepNames...) {
			if o := w.objects[r]; o != nil {
				o.consent, o.proven = false, true
			}
		}
	}
}

// diff is fitout diff --live, for the set and the Cluster as they now are.
func (w *world) diff() *diff.Report {
	view := w.shape.view(w.t)
	files := &preview.World{
		Clusters: []*clusterv1.Cluster{view.Cluster}, Sets: []plan.Set{w.set},
		Describe: func(*clusterv1.Cluster) cluster.View { return view },
		Records:  map[types.NamespacedName]v1alpha1.ClusterAddonsSpec{clusterKey: w.record},
		Stored:   func(target v1alpha1.Target) *revision.Revision { return w.revisions[target.Revision] },
	}
	live := &preview.Live{Statuses: map[types.NamespacedName]v1alpha1.ClusterAddonsStatus{clusterKey: w.status}, Management: &preview.Management{}}
	report, err := diff.Compare(w.t.Context(), engine.Local(), nil, diff.Input{From: files, To: files, Live: live})
	if err != nil {
		w.t.Fatal(err)
	}
	return report
}

// restAsForetold runs diff, lets the edit that was just made take effect, and checks each write against the report.
// A diff takes for granted that the change works, so it says nothing of a rollback.
func (w *world) restAsForetold() *diff.Report {
	report, from, rollbacks := w.diff(), len(w.changes), w.rollbacks
	shown := map[change]bool{}
	for _, c := range slices.Concat(report.Changes, report.Bookkeeping) {
		for _, o := range c.FleetObjects {
			shown[change{"Fleet", inventory.Ref{Kind: "Bundle", Name: o.Name}}] = true
		}
	}
	for _, group := range report.Groups {
		for _, o := range group.Objects {
			r := inventory.Ref{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
			if o.Change != diff.Remove {
				shown[change{"write", r}] = group.Held == ""
			} else if !o.Kept {
				shown[change{"delete", r}] = group.Held == ""
			}
		}
	}
	// The rest of an earlier change that is stuck may go in too, which is not this edit's doing, and a diff with errors is not whole.
	// Deletions must show even then, but for those that an earlier diff has shown.
	stuck := slices.ContainsFunc(w.status.Addons, func(s v1alpha1.AddonStatus) bool {
		return s.Health == v1alpha1.StateFailed || s.Health == v1alpha1.StatePaused || s.Reason == v1alpha1.ReasonConflict
	}) || slices.ContainsFunc(w.bundles, func(b *bundle) bool { return !b.Applied }) || len(report.Errors) > 0
	for _, a := range w.record.Addons {
		for _, r := range inventory.ParseAll(a.Leaving) {
			// Fleet has had this deletion since an earlier edit, whose diff showed it.
			unedited := w.given(a.Name) != nil && w.set.Entries[a.Name].Revision.Name == a.Revision
			shown[change{"delete", r}] = shown[change{"delete", r}] || unedited && w.status.Addon(a.Name).Reason == v1alpha1.ReasonApplyFailed
		}
	}
	goingBack := slices.ContainsFunc(w.record.Addons, func(a v1alpha1.Assignment) bool { return rolledBack(&a) && a.Listed != revision.TargetID(a.Target) })
	w.rest()
	for _, c := range w.changes[from:] {
		what := c.what
		if c.object.Kind == "Bundle" {
			c.what = "Fleet"
		}
		if !shown[c] && w.rollbacks == rollbacks && !goingBack && (what == "delete" || !stuck) {
			w.violate("diff did not foretell: %s %s", what, c.object.Describe())
		}
	}
	return report
}
