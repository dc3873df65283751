package plan_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// ready does what delivery does when the recorded version has become ready.
func (h *history) ready() { h.record.Addons[0].StepsFrom = h.record.Addons[0].Version }

func TestCiliumWalksEveryKubernetesMinor(t *testing.T) {
	g, set := NewWithT(t), fixture.Set("{name: cilium}")
	h := running(t, set, shape{Minor: "1.30"}.String())
	for i, want := range []string{"1.18.12", "1.18.12", "1.18.12", "1.18.12", "1.19.6", "1.20.0", "1.20.0"} {
		p := h.pass(set, shape{Minor: fmt.Sprintf("1.%d", 30+i)}.String())
		g.Expect([]any{h.record.Addons[0].Version, p.Addons[0].Toward, stuck(p), len(h.queued)}).To(Equal([]any{want, "", i == 6, 0}))
		h.ready()
	}
}

func TestAMoveWithKubernetesWaitsForEachStepAndNoRollout(t *testing.T) {
	g := NewWithT(t)
	h := running(t, fixture.Set("{name: cilium}"), shape{Minor: "1.30"}.String())
	changed, later := fixture.Set("{name: cilium, values: {debug: {enabled: true}}}"), shape{Minor: "1.36"}.String()
	first := h.record.Addons[0].Revision
	for range 3 {
		g.Expect(h.pass(changed, later).Addons[0].Toward).To(Equal("1.20.0"))
		g.Expect([]string{h.record.Addons[0].Version, h.queued["cilium"].Target.Version}).To(HaveEach("1.19.6"))
	}
	h.ready()
	h.pass(changed, later)
	g.Expect(h.record.Addons[0].Target).To(And(HaveField("Version", "1.20.0"), HaveField("Kubernetes", "1.36"), HaveField("Revision", first)))

	// An undo brings back a target from before the upgrade, but not its version.
	a := &h.record.Addons[0]
	h.ready()
	a.Listed, a.Version, a.Kubernetes, a.Trial = "the later target", "1.18.12", "1.30", &v1alpha1.Trial{Result: v1alpha1.TrialRolledBack}
	h.pass(changed, later)
	g.Expect(h.record.Addons[0].Version).To(Equal("1.20.0"))
}

func TestTheNextStep(t *testing.T) {
	const all = "{version: 1.4.0}, {version: 1.3.1}, {version: 1.3.0}, {version: 1.2.0}, {version: 1.1.0}"
	for name, c := range map[string]struct {
		from, table, pin string
		step             int
		want, says       string
	}{
		"a pin":                     {"1.1.0", all, "1.4.0", 1, "Deliver 1.2.0", "on its way to 1.4.0"},
		"a longer step":             {"1.1.0", all, "1.4.0", 2, "Deliver 1.3.1", "on its way to 1.4.0"},
		"an unlisted pin in reach":  {"1.1.0", all, "1.2.9", 1, "Deliver 1.2.9", ""},
		"a fall":                    {"1.4.0", all, "1.1.0", 1, "Deliver 1.1.0", ""},
		"the end of a pin":          {"1.0.0", all, "", 1, "Deliver 1.1.0", ""},
		"through what does not fit": {"1.1.0", "{version: 1.3.0}, {version: 1.2.0, kubernetes: '<1.30'}", "", 1, "Deliver 1.2.0", "on its way to 1.3.0"},
		"a table with a gap":        {"1.1.0", "{version: 1.4.0}", "", 1, "Error NoCompatibleVersion", "pin a version of 1.2 first"},
		"a mistyped pin":            {"1.1.0", all, "1.40.0", 1, "Error NoCompatibleVersion", "no step after 1.4.0; pin 1.2.0 first"},
		"no table":                  {"v1.1.0", "", "v1.3.0", 1, "Error NoCompatibleVersion", "pin a version of 1.2 first"},
		"the next major":            {"1.4.0", all, "2.0.3", 1, "Deliver 2.0.3", ""},
		"that after the last minor": {"1.3.0", all, "2.0.3", 1, "Deliver 1.4.0", "on its way to 2.0.3"},
		"a word":                    {"1.1.0", all, "latest", 1, "Error NoCompatibleVersion", "no minor to count"},
	} {
		t.Run(name, func(t *testing.T) {
			g, h := NewWithT(t), running(t, fixture.Addon("a", ""), fixture.Set("{name: a, version: "+c.from+"}"))
			addon, entry := fmt.Sprintf("maxMinorStep: %d, versions: [%s]", c.step, c.table), "{name: a}"
			if c.pin != "" {
				entry = "{name: a, version: " + c.pin + "}"
			}
			p := h.pass(fixture.Addon("a", addon), fixture.Set(entry))
			g.Expect(summary(p)).To(Equal("a " + c.want))
			g.Expect(messages(p)).To(ContainSubstring(c.says))
			g.Expect(h.record.Addons[0].Version).To(Equal(c.from))
		})
	}
}

func TestAGapInTheTableStopsAnUpgrade(t *testing.T) {
	g, set := NewWithT(t), fixture.Set("{name: a}")
	addon := fixture.Addon("a", "maxMinorStep: 1, versions: [{version: 1.1.0, kubernetes: '<1.35'}, {version: 1.3.0}]")
	h := running(t, addon, set)
	g.Expect(stuck(h.pass(addon, set))).To(BeTrue())
	g.Expect(summary(h.pass(addon, set, shape{Minor: "1.35"}.String()))).To(Equal("a Error NoCompatibleVersion"))
	g.Expect(h.record.Addons[0].Version).To(Equal("1.1.0"))
}
