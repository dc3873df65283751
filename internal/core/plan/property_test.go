package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// drawInput draws two sets of up to four add-ons, with conflicts, cycles, skips and faults among them.
func drawInput(t testing.TB, r *rapid.T) plan.Input {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(r, "choice") }
	names := []string{"a", "b", "c", "d"}
	documents := []string{shape{Minor: one("1.32", "1.34", "1.36", "1.40", "soon"), CIDR: one("", "", "10.2.0.0/16"), Labels: one("env: dev", "env: prod")}.String()}
	for _, name := range names {
		documents = append(documents, fixture.Addon(name, one("", "", "role: cni, ")+one("", table+", ")+one("", "", "", "skip: unwanted, ")+
			one("", `valuesTemplate: "x: {{ .Cluster.metadata.labels.env }}", `)+"dependsOn: ["+one("", "", "a", "b, c", "cni")+"]"))
	}
	for _, set := range []string{"one", "two"} {
		var entries []string
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID).Draw(r, "entries") {
			entries = append(entries, fmt.Sprintf("{name: %s, %s}", name,
				one("", "", "version: v1.0.0", "values: {a: 1}", "syncPolicy: Once", "paused: true", "prune: true", "adopt: true", "valuesFrom: [{configMap: gone}]")))
		}
		documents = append(documents, fixture.Own("AddonSet", set, "clusters: {selector: {"+one("", "matchLabels: {env: dev}")+"}}, addons: ["+strings.Join(entries, ", ")+"]"))
	}
	return inputOf(t, documents...)
}

func TestTheOrderOfSetsAndEntriesIsIrrelevant(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		in := drawInput(t, r)
		want := planFor(t, in)
		slices.Reverse(in.Sets)
		for _, set := range in.Sets {
			set.Spec.Addons = rapid.Permutation(set.Spec.Addons).Draw(r, "order")
		}
		if diff := cmp.Diff(want, planFor(t, in), cmp.AllowUnexported(revision.Revision{})); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestASecondPassChangesNothingAndNothingIsUninstalled(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		h := &history{t: t}
		for range 3 {
			in, before := drawInput(t, r), h.record
			h.passWith(in)
			record, queued := h.record, h.queued
			h.passWith(in)
			if diff := cmp.Diff(record, h.record) + cmp.Diff(queued, h.queued); diff != "" {
				r.Fatal(diff)
			}
			for _, was := range before.Addons {
				if len(was.Releases) > 0 && (record.Addon(was.Name) == nil || queued[was.Name].Uninstall) {
					r.Fatalf("%s was removed under the policy Keep", was.Name)
				}
			}
			if rapid.Bool().Draw(r, "installed") {
				h.install()
			}
		}
	})
}
