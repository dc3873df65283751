package plan

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Replacement is what it takes to go from an add-on's recorded releases to newly rendered ones.
type Replacement struct {
	// Releases is the new record. It keeps, as dropped, those that are to be pruned.
	Releases []v1alpha1.Release
	// Leaving are the objects that leave a release. Helm deletes them unless they are protected first.
	Leaving []inventory.Ref
	// Protect are those among them that must survive: Namespaces, volumes, CRDs and what moves to another step.
	Protect []inventory.Ref
	// Arriving are the objects that the add-on did not have before.
	Arriving []render.Object
}

// Replace compares the object lists, and refuses a change that needs the entry's consent.
func Replace(recorded []v1alpha1.Release, rendered []render.Release, bootstrap, prune bool) (Replacement, *Problem) {
	var result Replacement
	had, stepOf := map[string]bool{}, map[string]string{}
	for _, ref := range inventory.Of(recorded...) {
		had[ref.Key()] = true
	}
	for _, release := range rendered {
		result.Releases = append(result.Releases, v1alpha1.Release{Step: release.Step, Name: release.Name, Namespace: release.Namespace, Objects: release.Inventory()})
		for _, object := range release.Objects {
			stepOf[object.Key()] = release.Step
			if !had[object.Key()] {
				result.Arriving = append(result.Arriving, object)
			}
		}
	}
	for _, old := range recorded {
		var doomed []string
		for _, ref := range inventory.Of(old) {
			step, stays := stepOf[ref.Key()]
			if step == old.Step {
				continue
			}
			result.Leaving = append(result.Leaving, ref)
			if stays || ref.IsNamespace() || ref.IsVolume() || ref.IsCRD() {
				result.Protect = append(result.Protect, ref)
			} else {
				doomed = append(doomed, ref.String())
			}
		}
		// A renamed step that keeps its release is upgraded in place. Uninstalling the old step would take the new one with it.
		gone := !slices.ContainsFunc(rendered, func(r render.Release) bool {
			return r.Step == old.Step || r.Name == old.Name && r.Namespace == old.Namespace
		})
		if gone && prune && len(doomed) > 0 {
			old.Objects, old.Dropped = doomed, true
			result.Releases = append(result.Releases, old)
		}
	}
	if prune {
		return result, nil
	}
	if problem := renamed(recorded, rendered); problem != nil || slices.ContainsFunc(rendered, func(r render.Release) bool { return r.Partial }) {
		return result, problem
	}
	return result, needsConsent(recorded, rendered, result, bootstrap)
}

const consent = "or set prune: true on the entry if that is meant"

func renamed(recorded []v1alpha1.Release, rendered []render.Release) *Problem {
	for _, old := range recorded {
		for _, now := range rendered {
			if now.Step == old.Step && (now.Name != old.Name || now.Namespace != old.Namespace) {
				return Problemf(v1alpha1.ReasonConsentNeeded, "step %s would change from release %s/%s to %s/%s; change it back, %s",
					old.Step, old.Namespace, old.Name, now.Namespace, now.Name, consent)
			}
		}
	}
	return nil
}

func needsConsent(recorded []v1alpha1.Release, rendered []render.Release, r Replacement, bootstrap bool) *Problem {
	if len(inventory.Of(r.Releases...)) == 0 {
		return Problemf(v1alpha1.ReasonConsentNeeded, "it renders no objects; check its sources and conditions, %s", consent)
	}
	for _, old := range recorded {
		i := slices.IndexFunc(rendered, func(r render.Release) bool { return r.Step == old.Step })
		if i >= 0 && len(rendered[i].Objects) == 0 && slices.ContainsFunc(inventory.Of(old), func(ref inventory.Ref) bool { return !slices.Contains(r.Protect, ref) }) {
			return Problemf(v1alpha1.ReasonConsentNeeded, "step %s now renders no objects, which would delete %s; check its sources and conditions, %s",
				old.Step, words.Count(len(old.Objects), "object"), consent)
		}
	}
	var workloads []string
	for _, ref := range r.Leaving {
		if bootstrap && ref.IsWorkload() && !slices.Contains(r.Protect, ref) {
			workloads = append(workloads, ref.Describe())
		}
	}
	if len(workloads) > 0 {
		return Problemf(v1alpha1.ReasonConsentNeeded, "this would drop %s from a bootstrap add-on; check its sources and conditions, %s", words.Some(workloads), consent)
	}
	return nil
}

// StillLeaving updates the list of objects that an add-on has dropped and that may still be on the cluster.
// Those of a step that is gone without consent to prune are kept, so they are not listed.
func StillLeaving(leaving []string, doomed []inventory.Ref, before, after []v1alpha1.Release) []string {
	leaving = slices.Clone(leaving)
	for _, old := range before {
		if slices.ContainsFunc(after, func(r v1alpha1.Release) bool { return r.Step == old.Step }) {
			for _, ref := range doomed {
				if slices.Contains(old.Objects, ref.String()) {
					leaving = append(leaving, ref.String())
				}
			}
		}
	}
	wanted := inventory.Of(slices.DeleteFunc(slices.Clone(after), func(r v1alpha1.Release) bool { return r.Dropped })...)
	leaving = slices.DeleteFunc(leaving, func(line string) bool {
		return slices.ContainsFunc(wanted, func(ref inventory.Ref) bool { return ref.Key() == inventory.Parse(line).Key() })
	})
	slices.Sort(leaving)
	return slices.Compact(leaving)
}
