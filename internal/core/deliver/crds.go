package deliver

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// upgradeCRDs writes the CRDs of a chart's crds folders before the chart goes to Fleet: Helm only creates them, at a first install.
func (a *addon) upgradeCRDs(release render.Release) *stop {
	crds := seq.Filter(release.Objects, func(o render.Object) bool { return o.InCRDs && (o.IsCRD() || o.Patched) })
	i := slices.IndexFunc(a.Releases, func(r v1alpha1.Release) bool { return r.Step == release.Step })
	id := digest.Of(12, seq.Map(crds, func(o render.Object) string { return string(o.JSON) })...)
	if len(crds) == 0 || a.Releases[i].CRDs == id || a.goingBack() && a.Workload.Problem != nil {
		return nil
	}
	// A Fleet object is also written again when it was lost or edited. That is no change of the add-on.
	old, inFleet := a.inFleet(release.Step)
	onTrial := a.Trial != nil && a.Trial.Result == ""
	if inFleet && old.Target == a.id || !inFleet && a.Installed && !onTrial && a.Releases[i].CRDs == "" {
		return nil
	}
	live, stopped := a.live(refsOf(crds))
	if stopped != nil {
		return stopped
	}
	firstInstall := !inFleet && !a.Installed && !a.Adopt
	var due []render.Object
	for j, crd := range crds {
		switch {
		case live[j] == nil && firstInstall && !crd.Patched: // Helm creates it
		case a.owns(live[j]) && a.status.Direct == a.id && !a.Installed: // it has just been installed
		case live[j] != nil && a.goingBack() && servesAll(live[j], crd): // objects may already use what the newer one added
		case live[j] != nil && inAnotherRelease(live[j], release) && !a.owns(live[j]) && !a.Adopt:
		default:
			due = append(due, crd)
		}
	}
	if len(due) > 0 {
		if stopped := a.do(UpgradeCRDs{due}); stopped != nil {
			return stopped
		}
	}
	a.Releases[i].CRDs = id
	return nil
}

func inAnotherRelease(object *unstructured.Unstructured, release render.Release) bool {
	name := object.GetAnnotations()["meta.helm.sh/release-name"]
	return name != "" && name != release.Name
}

// servesAll reports whether a live CRD serves each version that the wanted one does.
func servesAll(live *unstructured.Unstructured, crd render.Object) bool {
	served := func(object *unstructured.Unstructured) sets.Set[string] {
		names := sets.New[string]()
		versions, _, _ := unstructured.NestedSlice(object.Object, "spec", "versions")
		for _, version := range versions {
			if fields, _ := version.(map[string]any); fields["served"] == true {
				names.Insert(fmt.Sprint(fields["name"]))
			}
		}
		return names
	}
	wanted, err := crd.Unstructured()
	return err != nil || served(live).IsSuperset(served(wanted))
}
