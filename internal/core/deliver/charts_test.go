package deliver_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestAnIncompleteRenderDeletesAndRefusesNothing(t *testing.T) {
	for name, c := range map[string]struct{ from, to, recorded, leaving, protect, refusal string }{
		"a workload is unseen":       {from: "a: map ds", to: "a: map map2", recorded: "ds map map2"},
		"all is unseen":              {from: "a: ds", to: "a:", recorded: "ds"},
		"an empty first render":      {to: "a:"},
		"data may really be dropped": {from: "a: map ns pvc", to: "a: map", recorded: "map ns pvc", protect: "ns pvc"},
		"an object moves":            {from: "a: map ds", to: "a: map; b: ds", recorded: "map ds", leaving: "ds", protect: "ds"},
		"another step is emptied":    {from: "a: map; b: map2", to: "a: map; b:", recorded: "map", leaving: "map2", refusal: "step b now renders no objects"},
	} {
		t.Run(name, func(t *testing.T) {
			g, rendered := NewWithT(t), releases(c.to)
			rendered[0].Incomplete, rendered[0].Open.LeftOut = true, []string{"a lookup found nothing"}
			got, problem := deliver.Replace(recorded(c.from), rendered, true, false)
			if c.refusal == "" {
				g.Expect(problem).To(BeNil())
				g.Expect(got.Doomed).To(BeEmpty())
			} else {
				g.Expect(problem).To(HaveField("Message", ContainSubstring(c.refusal)))
			}
			g.Expect([]string{names(inventory.Of(got.Releases...)), names(got.Leaving), names(got.Protect)}).To(Equal([]string{c.recorded, c.leaving, c.protect}))
		})
	}
}

func TestAChartThatIsInFleetKeepsItsObjectsWhileLaterStepsFollow(t *testing.T) {
	previewer := preview.New(engine.Local(), fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{"templates/a.yaml": fixture.ConfigMap("a", "")}}))
	w := fixture.World(t, fixture.Set("{name: app}"), fixture.Addon("app",
		`bootstrap: true, steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: app, version: 1.0.0}}, `+fixture.Step("later", fixture.ConfigMap("b", ""))+"]"))
	foresee := func(record v1alpha1.ClusterAddonsSpec, stepsInFleet int) deliver.Forecast {
		s := w.Snapshot(w.Clusters[0], w.Describe(w.Clusters[0]), record, v1alpha1.ClusterAddonsStatus{})
		s.Fleet.Releases = s.Fleet.Releases[:stepsInFleet]
		return deliver.Foresee(s, func(s *deliver.Snapshot, needs deliver.Needs) { previewer.Supply(t.Context(), s, needs) })
	}
	// The chart made this while the cluster lacked something, and no longer renders it.
	const once = "apps/v1 DaemonSet default/once"
	record := foresee(v1alpha1.ClusterAddonsSpec{}, 0).Record
	record.Addons[0].Releases[0].Objects = append(record.Addons[0].Releases[0].Objects, once)

	g, after := NewWithT(t), foresee(record, 1)
	g.Expect(after.Addons["app"]).To(And(HaveField("Problem", BeNil()), HaveField("Deletes", BeEmpty()), HaveField("Written", ConsistOf("later"))))
	g.Expect(after.Record.Addons[0].Releases[0].Objects).To(ContainElement(once))
	g.Expect(foresee(record, 0).Addons["app"].Problem).To(HaveField("Message", ContainSubstring("would drop DaemonSet")))
}
