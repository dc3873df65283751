package deliver

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// vetTakeover finds what adopt: true is no answer to: other software in the add-on's place, and a takeover that would break what runs.
func (a *addon) vetTakeover() *stop {
	spec, first := a.rev.Addon, len(a.Releases) == 0
	// An Addon that had no version leaves none in the record, so only the cluster can tell.
	if a.ideal || !first && (spec.MaxMinorStep == 0 || a.StepsFrom != "") {
		return nil
	}
	var objects []render.Object
	for _, release := range a.rendering {
		objects = append(objects, seq.Filter(release.Objects, func(o render.Object) bool {
			return (a.Adopt || !first) && (spec.MaxMinorStep > 0 && o.IsWorkload() || len(keptPaths(spec, o)) > 0)
		})...)
	}
	excluded := seq.Map(spec.Excludes, inventory.RefTo)
	live, stopped := a.live(append(refsOf(objects), excluded...))
	if stopped != nil {
		return stopped
	}
	if first {
		a.StepsFrom = "" // what an earlier look found may be gone
	}
	var problem *plan.Problem
	present := seq.Filter(excluded, func(ref inventory.Ref) bool { return live[len(objects)+slices.Index(excluded, ref)] != nil })
	if len(present) > 0 {
		problem = plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s shows software that %s can neither run beside nor adopt", some(present), a.Name).
			Then("remove that first, or give this cluster another add-on in AddonSet %s", a.Set)
	}
	for i, object := range objects {
		if wanted, err := object.Unstructured(); problem == nil && live[i] != nil && err == nil {
			if problem = a.versionLeap(object.Ref, live[i], wanted); problem == nil {
				problem = a.changedSettings(object, live[i], wanted)
			}
		}
	}
	if problem == nil {
		return nil
	}
	a.recheck(lookAgain)
	return blocked(problem)
}

// versionLeap reads the version that runs from the containers which are to get the add-on's version as their tag.
// Steps count from an earlier one until the add-on is ready, as its pods may run on for that long.
func (a *addon) versionLeap(ref inventory.Ref, live, wanted *unstructured.Unstructured) *plan.Problem {
	spec, running := a.rev.Addon, imageTags(live)
	for _, container := range imageTags(wanted) {
		i := slices.IndexFunc(running, func(c taggedContainer) bool { return c.name == container.name })
		if i < 0 || spec.MaxMinorStep == 0 || strings.TrimPrefix(container.tag, "v") != strings.TrimPrefix(a.Version, "v") {
			continue
		}
		switch from := running[i].tag; {
		case !plan.InReach(spec, from, a.Version):
			return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s runs %s, and %s is more than its maxMinorStep of %d above that", ref.Describe(), from, a.Version, spec.MaxMinorStep).
				Then("pin %s for this cluster, with an override in AddonSet %s, until it is ready", plan.NextStep(spec, from, a.Version), a.Set)
		case plan.CompareMinors(from, a.Version) > 0 && !a.Pinned:
			return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s runs %s, so %s would be a downgrade", ref.Describe(), from, a.Version).
				Then("pin the version that this cluster is to have, with an override in AddonSet %s", a.Set)
		case len(a.Releases) == 0 && plan.CompareMinors(from, a.Version) < 0:
			a.StepsFrom = from
		}
	}
	return nil
}

type taggedContainer struct{ name, tag string }

func imageTags(workload *unstructured.Unstructured) []taggedContainer {
	containers, _, _ := unstructured.NestedSlice(workload.Object, "spec", "template", "spec", "containers")
	return seq.Map(containers, func(item any) taggedContainer {
		container, _ := item.(map[string]any)
		image, _, _ := strings.Cut(fmt.Sprint(container["image"]), "@")
		_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		return taggedContainer{fmt.Sprint(container["name"]), tag}
	})
}

// changedSettings names the fields of keepOnAdoption that are set on the cluster, and that the add-on would change or drop.
func (a *addon) changedSettings(object render.Object, live, wanted *unstructured.Unstructured) *plan.Problem {
	var changed []string
	for _, pointer := range keptPaths(a.rev.Addon, object) {
		old := at(live, pointer)
		switch {
		case old == "" || old == at(wanted, pointer) || a.Prune:
		case object.Kind == "Secret":
			changed = append(changed, pointer)
		default:
			changed = append(changed, pointer+"="+old)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s has %s, which the add-on would change", object.Describe(), words.Some(changed)).
		Then("give values that keep it so, or set prune: true on the entry in AddonSet %s", a.Set)
}

func keptPaths(spec v1alpha1.AddonSpec, object render.Object) (pointers []string) {
	for _, fields := range spec.KeepOnAdoption {
		if inventory.RefTo(fields.ObjectReference).Is(object.Ref) {
			pointers = append(pointers, fields.Paths...)
		}
	}
	return pointers
}

// at returns what a JSON pointer names as text, or nothing.
func at(object *unstructured.Unstructured, pointer string) string {
	path := seq.Map(strings.Split(pointer, "/")[1:], strings.NewReplacer("~1", "/", "~0", "~").Replace)
	if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// noteStep lets the next rise count from a version that is ready, once its trial has passed.
func (a *addon) noteStep() {
	if a.StepsFrom != "" && a.StepsFrom != a.Version && !a.Unproven() {
		a.StepsFrom = a.Version
		a.recheck(0)
	}
}
