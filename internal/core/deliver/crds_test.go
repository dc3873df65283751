package deliver

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

func TestWhenACRDFolderIsWritten(t *testing.T) {
	ref := inventory.Parse("apiextensions.k8s.io/v1 CustomResourceDefinition as.example.com")
	serving := func(version string) render.Object {
		text := fmt.Appendf(nil, `{"kind": "CustomResourceDefinition", "spec": {"versions": [{"name": %q, "served": true}]}}`, version)
		return render.Object{Ref: ref, InCRDs: true, JSON: text}
	}
	type scene struct {
		*addon
		live *unstructured.Unstructured
		crd  *render.Object
	}
	absent := func(s scene) { s.Workload.Objects[ref] = Answer[*unstructured.Unstructured]{} }
	first := func(s scene) { absent(s); s.Installed, s.delivered = false, nil }
	unreachable := func(s scene) { s.Workload.Problem = &plan.Problem{Reason: v1alpha1.ReasonUnreachable} }
	back := func(s scene) { s.Trial, s.Previous = &v1alpha1.Trial{Fix: true}, &s.Target }
	foreign := func(s scene) { s.live.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "theirs"}) }
	direct := func(s scene) {
		s.live.SetAnnotations(map[string]string{inventory.OwnerAnnotation: "a"})
		s.status.Direct = s.id
	}
	written := func(s scene) {
		s.upgradeCRDs(render.Release{Step: "s", Objects: []render.Object{*s.crd}})
		s.Releases, s.writes = replaced(s.Releases), nil
	}
	for name, c := range map[string]struct {
		given        []func(scene)
		writes, wait bool
	}{
		"it has changed":                             {writes: true},
		"it is new in this version":                  {given: []func(scene){absent}, writes: true},
		"the cluster cannot be reached":              {given: []func(scene){unreachable}, wait: true},
		"it is as it was, so that does not matter":   {given: []func(scene){written, unreachable}},
		"the Fleet object was edited":                {given: []func(scene){func(s scene) { s.delivered[0].Target = s.id }}},
		"the Fleet object was lost":                  {given: []func(scene){func(s scene) { s.delivered = nil }}},
		"a change has withdrawn it":                  {given: []func(scene){func(s scene) { s.delivered, s.Trial = nil, &v1alpha1.Trial{} }}, writes: true},
		"a first install":                            {given: []func(scene){first}},
		"a first install of a patched one":           {given: []func(scene){first, func(s scene) { s.crd.Patched = true }}, writes: true},
		"it is in a template":                        {given: []func(scene){func(s scene) { s.crd.InCRDs = false }}},
		"it is in someone's release":                 {given: []func(scene){foreign}},
		"it is adopted from there":                   {given: []func(scene){foreign, func(s scene) { s.Adopt = true }}, writes: true},
		"a direct install has just made it":          {given: []func(scene){direct, func(s scene) { s.Installed = false }}},
		"a rescue has left it as it was":             {given: []func(scene){direct}, writes: true},
		"a rollback":                                 {given: []func(scene){back}},
		"a rollback with no route to the cluster":    {given: []func(scene){back, unreachable}},
		"a rollback to a version that is not served": {given: []func(scene){back, func(s scene) { *s.crd = serving("v1beta1") }}, writes: true},
	} {
		crd := serving("v1")
		live, _ := crd.Unstructured()
		p := &pass{delivered: []Delivered{{Addon: "a", Step: "s", Target: "the last"}}}
		p.Fleet.Layout, p.Workload.Objects = noLayout{}, Answered(p.Workload.Objects, ref, live, nil)
		a := &addon{pass: p, Assignment: &v1alpha1.Assignment{Name: "a", Installed: true, Releases: []v1alpha1.Release{{Step: "s"}}}}
		a.id = revision.TargetID(a.Target)
		for _, given := range c.given {
			given(scene{a, live, &crd})
		}
		stopped := a.upgradeCRDs(render.Release{Step: "s", Objects: []render.Object{crd}})
		if len(a.writes) > 0 != c.writes || stopped != nil != c.wait {
			t.Errorf("%s: writes %v, stop %+v", name, a.writes, stopped)
		}
	}
}

// replaced is the record after a change that keeps the step.
func replaced(recorded []v1alpha1.Release) []v1alpha1.Release {
	replacement, _ := Replace(recorded, []render.Release{{Step: "s"}}, false, true)
	return replacement.Releases
}
