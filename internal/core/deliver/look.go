package deliver

import (
	"cmp"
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

// findings are what is already on a cluster where an add-on is about to go.
type findings struct {
	// foreign are not fitout's. shared are those that are used without asking, and never deleted.
	foreign, shared, rivals []inventory.Ref
	// histories are others' Helm releases that have the name of one of the add-on's.
	histories []inventory.Ref
	// immutable names each foreign object that cannot be changed into the add-on's, with the field.
	immutable []string
	// protect are the add-on's own leftovers, and what is in a Helm release that the record does not know of.
	protect []inventory.Ref
}

// look reads the cluster before the add-on gains an object or a release, because Helm's takeOwnership would take anything.
// It notes what was there first, so that no later change, rollback or uninstall deletes that.
func (a *addon) look(replacement Replacement, recreated []inventory.Ref) *stop {
	if a.ideal {
		return nil
	}
	var found findings
	arriving := seq.Filter(replacement.Arriving, func(o render.Object) bool { return !slices.Contains(recreated, o.Ref) })
	late, stopped := a.notYetArrived(replacement.Arriving)
	// All are asked for at once: a new cluster has no network until this is done.
	if stopped := cmp.Or(stopped, a.findObjects(append(arriving, late...), &found), a.findRivals(&found), a.findReleases(&found)); stopped != nil {
		return stopped
	}
	if stopped := a.refuse(found); stopped != nil {
		return stopped
	}
	// What a first install adopts becomes its own once it is ready, so until then only the record protects that.
	strangers := found.shared
	if a.Installed {
		strangers = append(strangers, found.foreign...)
	}
	if stopped := a.annotate(strangers, map[string]string{inventory.PolicyAnnotation: inventory.Keep, inventory.FoundAnnotation: "true"}); stopped != nil {
		return stopped
	}
	for _, namespace := range seq.Filter(found.shared, inventory.Ref.IsNamespace) {
		if !slices.Contains(a.FoundNamespaces, namespace.Name) {
			a.FoundNamespaces = append(a.FoundNamespaces, namespace.Name)
		}
	}
	a.Found, a.Spared = with(a.Found, append(found.foreign, found.histories...)), with(a.Spared, found.protect)
	return nil
}

// notYetArrived lists the objects that the record has and Helm has not, because their step has been waiting since the last look.
func (a *addon) notYetArrived(arriving []render.Object) (late []render.Object, _ *stop) {
	for _, release := range a.rendering {
		d, ok := a.inFleet(release.Step)
		// A change that has begun goes on through Fleet while the manager cannot reach the cluster.
		if len(a.Releases) == 0 || ok && d.Applied && (d.Target == a.Listed || a.Listed == "") || a.Listed == a.id && a.Workload.Problem != nil {
			continue
		}
		had, stopped := a.inHelm(release.Namespace, release.Name)
		if stopped != nil {
			return nil, stopped
		}
		known := claims{}.add(a.Name, slices.Concat(refsOf(arriving), had, inventory.ParseAll(a.Spared)))
		late = append(late, seq.Filter(release.Objects, func(o render.Object) bool { return known.holder(o.Ref) == "" })...)
	}
	return late, nil
}

func (a *addon) findObjects(arriving []render.Object, found *findings) *stop {
	live, stopped := a.live(refsOf(arriving))
	if stopped != nil {
		return stopped
	}
	known := len(a.Releases) > 0 || slices.ContainsFunc(live, a.owns)
	recorded, releaseOf := claims{}.add(a.Name, inventory.Of(a.Releases...)), map[inventory.Ref]render.Release{}
	for _, release := range a.rendering {
		for _, object := range release.Objects {
			releaseOf[object.Ref] = release
		}
	}
	for i, object := range arriving {
		release := releaseOf[object.Ref]
		switch other := a.droppedBy(object.Ref); {
		case live[i] == nil && other != "":
			// Nothing can protect an object that is not there yet from the upgrade that drops it.
			return awaitRelease(other, object.Ref)
		case live[i] == nil || a.passedOn[object.Key()] == a.Name:
		case a.owns(live[i]):
			// It was left behind, so a rollback must not take it. Or the step that dropped it has yet to be upgraded.
			onItsWayOut := slices.Contains(a.Leaving, object.String()) && a.Fleet.Marked(live[i].GetAnnotations(), a.Name, release.Step)
			if len(a.Releases) > 0 && !onItsWayOut && recorded.holder(object.Ref) == "" {
				found.protect = append(found.protect, object.Ref)
			}
		case object.IsNamespace(), recorded.holder(object.Ref) != "" && release.Step != a.rendering[0].Step && mayBeAByproduct(object.Ref):
			found.shared = append(found.shared, object.Ref)
		case object.IsCRD() && known && release.Chart != nil:
			// Nothing marks the CRDs that a crds folder or an operator has made, and a later chart may ship them, as Calico's does.
		default:
			found.foreign = append(found.foreign, object.Ref)
			if fields := immutableChanges(live[i], object); fields != "" {
				found.immutable = append(found.immutable, fields)
			}
		}
	}
	return nil
}

// mayBeAByproduct reports whether an earlier step can have caused an object: through its operator, or by making a Namespace.
func mayBeAByproduct(ref inventory.Ref) bool {
	_, builtin := ref.BuiltinScope()
	return !builtin || inEveryNamespace(ref.APIVersion+" "+ref.Kind, ref.Name)
}

// immutableChanges names an object with the fields that keep it from being changed in place, or is empty.
func immutableChanges(live *unstructured.Unstructured, object render.Object) string {
	wanted, err := object.Unstructured()
	if err != nil || len(inventory.ImmutableChanges(live, wanted)) == 0 {
		return "" // the API server will say what it cannot read
	}
	return object.Describe() + " (" + strings.Join(inventory.ImmutableChanges(live, wanted), ", ") + ")"
}

func (a *addon) findRivals(found *findings) *stop {
	var rivals []inventory.Ref
	for _, rival := range a.rev.Addon.Rivals {
		if len(a.Releases) == 0 {
			rivals = append(rivals, inventory.RefTo(rival))
		}
	}
	live, stopped := a.live(rivals)
	for i, rival := range rivals {
		if live[i] != nil && !a.owns(live[i]) {
			found.rivals = append(found.rivals, rival)
		}
	}
	return stopped
}

// findReleases looks for Helm releases that have the name of one which the add-on is about to begin.
func (a *addon) findReleases(found *findings) (stopped *stop) {
	for _, release := range a.rendering {
		if slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool {
			return r.Name == release.Name && r.Namespace == release.Namespace && len(r.Objects) > 0
		}) {
			continue
		}
		had, unlisted := a.inHelm(release.Namespace, release.Name)
		live, unread := a.live(had)
		if stopped = cmp.Or(stopped, unlisted, unread); len(had) > 0 && !slices.ContainsFunc(live, a.owns) {
			found.histories = append(found.histories, historyRef(release.Namespace, release.Name))
		}
		stays := claims{}.add(a.Name, refsOf(release.Objects))
		for i, ref := range had {
			if stays.holder(ref) != "" {
				continue
			}
			if found.protect = append(found.protect, ref); live[i] != nil && !a.owns(live[i]) && !kept(live[i]) {
				found.rivals = append(found.rivals, ref)
			}
		}
	}
	return stopped
}

// refuse blocks the add-on if the findings call for it.
func (a *addon) refuse(found findings) *stop {
	var problem *plan.Problem
	switch {
	case len(found.rivals) > 0 && !a.Adopt:
		problem = plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "%s shows another installation of this add-on", some(found.rivals)).
			Then("remove it, or set adopt: true on the entry in AddonSet %s", a.Set)
	case len(found.immutable) > 0:
		problem = plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "an immutable field differs in %s", words.Some(found.immutable)).
			Then("delete those objects so that they can be created anew, and set adopt: true for the rest")
	case len(found.foreign) > 0 && !a.Adopt:
		problem = plan.Problemf(v1alpha1.ReasonAdoptionBlocked, "the cluster already has %s", some(found.foreign)).
			Then("set adopt: true on the entry in AddonSet %s to take over what is there", a.Set)
	default:
		return nil
	}
	a.recheck(lookAgain)
	return blocked(problem)
}

// owns reports whether fitout put an object there for this add-on, directly or through Fleet.
func (a *addon) owns(object *unstructured.Unstructured) bool {
	if object == nil {
		return false
	}
	annotations := object.GetAnnotations()
	return annotations[inventory.OwnerAnnotation] == a.Name ||
		slices.ContainsFunc(a.steps(), func(step string) bool { return a.Fleet.Marked(annotations, a.Name, step) })
}

// steps lists every step that the add-on's objects may have come from.
func (a *addon) steps() []string {
	steps := seq.Map(a.Releases, func(release v1alpha1.Release) string { return release.Step })
	if a.rev != nil {
		for _, step := range a.rev.Addon.Steps {
			steps = append(steps, step.Name, step.Name+"-crds")
		}
	}
	return steps
}
