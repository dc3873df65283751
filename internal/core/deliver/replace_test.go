package deliver_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// releases reads "step[=release][?]: object object; step: ...", where ? marks a partial render.
func releases(text string) []render.Release {
	objects := map[string]string{
		"map": "v1 ConfigMap x/map", "map2": "v1 ConfigMap x/map2", "ds": "apps/v1 DaemonSet x/ds", "ns": "v1 Namespace ns", "pvc": "v1 PersistentVolumeClaim x/pvc",
		"crd": "apiextensions.k8s.io/v1 CustomResourceDefinition crd", "pdb": "policy/v1 PodDisruptionBudget x/pdb", "oldpdb": "policy/v1beta1 PodDisruptionBudget x/pdb",
	}
	var all []render.Release
	for part := range strings.SplitSeq(text, ";") {
		head, list, found := strings.Cut(part, ":")
		if !found {
			continue
		}
		head, partial := strings.CutSuffix(strings.TrimSpace(head), "?")
		step, name, named := strings.Cut(head, "=")
		if !named {
			name = step
		}
		release := render.Release{Step: step, Name: name, Namespace: "x", Partial: partial}
		for object := range strings.FieldsSeq(list) {
			release.Objects = append(release.Objects, render.Object{Ref: inventory.Parse(objects[object])})
		}
		all = append(all, release)
	}
	return all
}

func recorded(text string) []v1alpha1.Release { return deliver.Recorded(releases(text)) }

func names(refs []inventory.Ref) string {
	var all []string
	for _, ref := range refs {
		all = append(all, ref.Name)
	}
	return strings.Join(all, " ")
}

func TestReplace(t *testing.T) {
	for name, c := range map[string]struct {
		from, to                           string
		bootstrap, prune                   bool
		leaving, protect, dropped, refusal string
	}{
		"a first install":                   {to: "a: map"},
		"no change":                         {from: "a: map ds", to: "a: ds map"},
		"a new API version":                 {from: "a: oldpdb", to: "a: pdb"},
		"an object goes":                    {from: "a: map ds", to: "a: map", leaving: "ds"},
		"data is protected":                 {from: "a: map ns pvc crd", to: "a: map", leaving: "crd ns pvc", protect: "crd ns pvc"},
		"a workload moves to another step":  {from: "a: map ds", to: "a: map; b: ds", bootstrap: true, leaving: "ds", protect: "ds"},
		"a bootstrap workload goes":         {from: "a: map ds", to: "a: map", bootstrap: true, leaving: "ds", refusal: "would drop DaemonSet x/ds"},
		"the same, with consent":            {from: "a: map ds", to: "a: map", bootstrap: true, prune: true, leaving: "ds"},
		"a bootstrap workload's step goes":  {from: "a: map; b: ds", to: "a: map", bootstrap: true, leaving: "ds", refusal: "would drop DaemonSet x/ds"},
		"an empty first render":             {to: "a:", refusal: "renders no objects"},
		"no steps are left":                 {from: "a: map", leaving: "map", refusal: "renders no objects"},
		"one step is emptied":               {from: "a: map; b: map2", to: "a: map; b:", leaving: "map2", refusal: "step b now renders no objects"},
		"an empty render, with consent":     {from: "a: map", to: "a:", prune: true, leaving: "map"},
		"a step goes and is kept":           {from: "a: map; b: map2", to: "a: map", leaving: "map2"},
		"a step goes, with consent":         {from: "a: map; b: map2 ns", to: "a: map", prune: true, leaving: "map2 ns", protect: "ns", dropped: "map2"},
		"a renamed release":                 {from: "a: map", to: "a=other: map", refusal: "from release x/a to x/other"},
		"a renamed release, chart not seen": {from: "a: map", to: "a=other?:", leaving: "map", refusal: "from release x/a to x/other"},
		"a chart that is not seen":          {from: "a: ds", to: "a?:", bootstrap: true, leaving: "ds"},
		"a renamed step keeps its release":  {from: "a: map ds", to: "b=a: ds", prune: true, leaving: "ds map", protect: "ds"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			got, problem := deliver.Replace(recorded(c.from), releases(c.to), c.bootstrap, c.prune)
			if c.refusal == "" {
				g.Expect(problem).To(BeNil())
			} else {
				g.Expect(problem).To(HaveField("Message", And(ContainSubstring(c.refusal), ContainSubstring("prune: true"))))
			}
			var dropped []inventory.Ref
			for _, release := range got.Releases {
				if release.Dropped {
					dropped = append(dropped, inventory.Of(release)...)
				}
			}
			g.Expect([]string{names(got.Leaving), names(got.Protect), names(dropped)}).To(Equal([]string{c.leaving, c.protect, c.dropped}))
		})
	}
}

func TestArrivingIsWhatTheAddonDidNotHave(t *testing.T) {
	got, _ := deliver.Replace(recorded("a: map oldpdb"), releases("a: pdb ds; b: map"), false, false)
	NewWithT(t).Expect(got.Arriving).To(ConsistOf(HaveField("Name", "ds")))
}
