package deliver

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Replacement is what it takes to go from an add-on's recorded releases to newly rendered ones.
type Replacement struct {
	// Releases is the new record. It keeps, as dropped, those that are to be pruned.
	Releases []v1alpha1.Release
	// Leaving are the objects that leave a release.
	Leaving []inventory.Ref
	// Protect are those among them that must survive: Namespaces, volumes, CRDs and what moves to another step.
	Protect []inventory.Ref
	// Doomed are those that go unless they are spared. The rest belong to a step that is gone without consent to prune, and stay.
	Doomed []inventory.Ref
	// Arriving are the objects that the add-on did not have before.
	Arriving []render.Object
}

// Recorded lists rendered releases as the record has them.
func Recorded(rendered []render.Release) []v1alpha1.Release {
	return seq.Map(rendered, func(r render.Release) v1alpha1.Release {
		return v1alpha1.Release{Step: r.Step, Name: r.Name, Namespace: r.Namespace, Objects: r.Inventory()}
	})
}

// Replace compares the object lists, and refuses a change that needs the entry's consent.
func Replace(recorded []v1alpha1.Release, rendered []render.Release, bootstrap, prune bool) (Replacement, *plan.Problem) {
	rendered, unseen := withUnseen(recorded, rendered)
	result := Replacement{Releases: Recorded(rendered), Protect: unseen}
	had, steps := claims{}.add("had", inventory.Of(recorded...)), claims{}
	for _, release := range rendered {
		steps.add(release.Step, refsOf(release.Objects))
		result.Arriving = append(result.Arriving, seq.Filter(release.Objects, func(o render.Object) bool { return had.holder(o.Ref) == "" })...)
	}
	for _, old := range recorded {
		if i := slices.IndexFunc(rendered, func(r render.Release) bool { return r.Step == old.Step }); i >= 0 {
			result.Releases[i].CRDs = old.CRDs
		}
		var doomed []inventory.Ref
		for _, ref := range inventory.Of(old) {
			step := steps.holder(ref)
			if step == old.Step {
				continue
			}
			result.Leaving = append(result.Leaving, ref)
			if step != "" || ref.IsNamespace() || ref.IsVolume() || ref.IsCRD() {
				result.Protect = append(result.Protect, ref)
			} else {
				doomed = append(doomed, ref)
			}
		}
		// A renamed step that keeps its release is upgraded in place. Uninstalling the old step would take the new one with it.
		gone := !slices.ContainsFunc(rendered, func(r render.Release) bool {
			return r.Step == old.Step || r.Name == old.Name && r.Namespace == old.Namespace
		})
		if !gone || prune {
			result.Doomed = append(result.Doomed, doomed...)
		}
		if gone && prune && len(doomed) > 0 {
			old.Objects, old.Dropped = with(nil, doomed), true
			result.Releases = append(result.Releases, old)
		}
	}
	if prune {
		return result, nil
	}
	if problem := renamed(recorded, rendered); problem != nil || slices.ContainsFunc(rendered, func(r render.Release) bool { return r.Partial }) {
		return result, problem
	}
	if problem := needsConsent(recorded, rendered, result, bootstrap); problem != nil {
		return result, problem.Then("check its sources and conditions, " + consent)
	}
	return result, nil
}

const consent = "or set prune: true on the entry if that is meant"

func renamed(recorded []v1alpha1.Release, rendered []render.Release) *plan.Problem {
	for _, old := range recorded {
		for _, now := range rendered {
			// A release that was refused its old namespace leaves nothing there.
			if now.Step == old.Step && (now.Name != old.Name || now.Namespace != old.Namespace && !now.Displaced) {
				return plan.Problemf(v1alpha1.ReasonConsentNeeded, "step %s would change from release %s/%s to %s/%s",
					old.Step, old.Namespace, old.Name, now.Namespace, now.Name).Then("change it back, " + consent)
			}
		}
	}
	return nil
}

func needsConsent(recorded []v1alpha1.Release, rendered []render.Release, r Replacement, bootstrap bool) *plan.Problem {
	unprotected := func(ref inventory.Ref) bool { return !slices.Contains(r.Protect, ref) }
	if len(inventory.Of(r.Releases...)) == 0 && !mayYetRender(recorded, rendered) {
		return plan.Problemf(v1alpha1.ReasonConsentNeeded, "it renders no objects")
	}
	for _, old := range recorded {
		i := slices.IndexFunc(rendered, func(r render.Release) bool { return r.Step == old.Step })
		if i >= 0 && len(rendered[i].Objects) == 0 && slices.ContainsFunc(inventory.Of(old), unprotected) {
			return plan.Problemf(v1alpha1.ReasonConsentNeeded, "step %s now renders no objects, which would delete %s", old.Step, words.Count(len(old.Objects), "object"))
		}
	}
	if workloads := seq.Filter(r.Leaving, func(ref inventory.Ref) bool { return bootstrap && ref.IsWorkload() && unprotected(ref) }); len(workloads) > 0 {
		return plan.Problemf(v1alpha1.ReasonConsentNeeded, "this would drop %s from a bootstrap add-on", some(workloads))
	}
	return nil
}

func some(refs []inventory.Ref) string { return words.Some(inventory.Describe(refs)) }
