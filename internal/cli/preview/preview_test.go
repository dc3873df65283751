package preview_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestAheadKeepsTheOrder(t *testing.T) {
	items := []int{9, 1, 5, 0, 3, 8, 2, 7, 4, 6}
	slow := func(n int) int { time.Sleep(time.Duration(n) * time.Millisecond); return n }
	NewWithT(t).Expect(slices.Collect(preview.Ahead(items, slow))).To(Equal(items))
}

func TestTwoAddonsRenderOneObject(t *testing.T) {
	steps := "steps: [" + fixture.Step("main", fixture.ConfigMap("m", "")) + "]"
	record := fixture.Own("ClusterAddons", "c", `addons: [{name: a, set: default/set, revision: v1-old, revisionNamespace: default, installed: true,
		releases: [{step: main, name: a-main, namespace: default, objects: ["v1 ConfigMap default/m"]}]}]`)
	for name, c := range map[string]struct{ entry, record, a, b string }{
		"on a new cluster":              {a: "a and b both render ConfigMap default/m", b: "b and a both render ConfigMap default/m"},
		"what runs stays":               {record: record, b: "b and a both render"},
		"also when it has an error now": {entry: "valuesFrom: [{configMap: gone}]", record: record, a: "does not exist", b: "b and a both render"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			result := fixture.Preview(t, nil, fixture.Set("{name: a, "+c.entry+"}, {name: b}"), fixture.Addon("a", steps), fixture.Addon("b", steps), c.record)
			for addon, want := range map[string]string{"a": c.a, "b": c.b} {
				g.Expect(result.Plan.Addon(addon).Message).To(ContainSubstring(want))
				g.Expect(result.Releases[addon] != nil).To(Equal(want == ""))
			}
		})
	}
}
