package plan_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const (
	before = "upgradeOrder: Before, "
	// overlapping prefers, on each minor, a version that does not fit the one before.
	overlapping = `versions: [{version: 1.1.0, kubernetes: ">=1.32 <1.35"}, {version: 1.4.0, kubernetes: ">=1.35 <1.38"},
		{version: 1.2.0, kubernetes: ">=1.34 <1.36"}, {version: 1.3.0, kubernetes: ">=1.34 <1.37"}]`
	disjoint = `versions: [{version: 1.1.0, kubernetes: "<1.35"}, {version: 1.2.0, kubernetes: ">=1.35"}]`
)

// bound is a cluster that runs one minor and is asked for another.
func bound(t *testing.T, minor, to string, documents ...string) plan.Input {
	in := inputOf(t, append(documents, shape{Minor: minor}.String())...)
	in.View.Upgrade.To = to
	return in
}

// settle plans until nothing moves, with each version ready at once, and returns the versions in turn.
func (h *history) settle(in plan.Input) (path, warnings string) {
	var versions []string
	for range 5 {
		warnings += messages(h.passWith(in))
		a := &h.record.Addons[0]
		if versions = append(versions, a.Version); a.StepsFrom != "" {
			a.StepsFrom = a.Version
		}
	}
	return strings.Join(slices.Compact(versions), " "), warnings
}

func TestWhatMovesBeforeTheControlPlane(t *testing.T) {
	for name, c := range map[string]struct{ addon, entry, to, path, says string }{
		"the first that fits both":   {before + overlapping, "", "1.35", "1.2.0", "it is to run 1.2.0 before the control plane goes to Kubernetes 1.35"},
		"no upgrade is asked for":    {before + overlapping, "", "", "1.1.0", ""},
		"the default order":          {overlapping, "", "1.35", "1.1.0", ""},
		"a jump, in one move":        {before + overlapping, "", "1.36", "1.3.0", "it is to run 1.3.0"},
		"as far as a version lasts":  {before + overlapping, "", "1.99999", "1.3.0", "it is to run 1.3.0"},
		"minor by minor":             {before + "maxMinorStep: 1, " + overlapping, "", "1.36", "1.2.0 1.3.0", "it is to run 1.3.0"},
		"a step would not fit":       {before + "maxMinorStep: 1, " + strings.Replace(overlapping, ">=1.34 <1.36", "<1.30", 1), "", "1.35", "1.1.0", "so it moves after"},
		"none fits both":             {before + disjoint, "", "1.35", "1.1.0", "no version that fits both Kubernetes 1.34 and 1.35"},
		"none fits the next":         {before + `versions: [{version: 1.1.0, kubernetes: "<1.35"}]`, "", "1.35", "1.1.0", ""},
		"a pin":                      {before + overlapping, "version: 1.1.0", "1.35", "1.1.0", ""},
		"a pause":                    {before + overlapping, "paused: true", "1.35", "1.1.0", "it is to run 1.2.0"},
		"once":                       {before + overlapping, "syncPolicy: Once", "1.35", "1.1.0", ""},
		"a cloud controller, though": {before + "role: ccm, " + overlapping, "", "1.35", "1.1.0", "must not be newer than its API servers"},
	} {
		t.Run(name, func(t *testing.T) {
			g, documents := NewWithT(t), []string{fixture.Addon("a", c.addon), fixture.Set("{name: a, " + c.entry + "}")}
			h := running(t, documents...)
			path, warnings := h.settle(bound(t, "1.34", c.to, documents...))
			g.Expect(path).To(Equal(c.path))
			g.Expect(warnings).To(ContainSubstring(c.says))
			g.Expect(warnings == "").To(Equal(c.says == ""), warnings)
			g.Expect(h.record.Addons[0].Kubernetes).To(Equal("1.34"))
			g.Expect(len(h.queued) > 0).To(Equal(name == "a pause"))

			moved := h.record
			h.passWith(bound(t, "1.34", "", documents...))
			g.Expect(h.record).To(Equal(moved), "the version is lowered again")
		})
	}
}

func TestAStepAheadWaitsForTheOneBefore(t *testing.T) {
	g, documents := NewWithT(t), []string{fixture.Addon("a", before+"maxMinorStep: 1, "+overlapping), fixture.Set("{name: a}")}
	h, in := running(t, documents...), bound(t, "1.34", "1.36", documents...)
	h.passWith(in)
	g.Expect(h.passWith(in).Addons[0].Toward).To(Equal("1.3.0"))
	g.Expect(h.record.Addons[0].Version).To(Equal("1.2.0"))
	g.Expect(h.queued).To(BeEmpty())
}

func TestAMoveAheadTakesNoQueuedChangeAlong(t *testing.T) {
	g, addon := NewWithT(t), fixture.Addon("a", before+overlapping)
	h := running(t, addon, fixture.Set("{name: a}"))
	ran := h.record.Addons[0].Revision
	h.passWith(bound(t, "1.34", "1.35", addon, fixture.Set("{name: a, values: {x: 1}}")))
	g.Expect(h.record.Addons[0].Target).To(And(HaveField("Revision", ran), HaveField("Version", "1.2.0")))
	g.Expect(h.queued["a"].Target).To(And(HaveField("Revision", Not(Equal(ran))), HaveField("Version", "1.2.0")))
}

// plan, diff and a manager that was down, see only the start and the end.
func TestAnUpgradeEndsTheSameIfNobodyWatched(t *testing.T) {
	for _, addon := range []string{overlapping, "maxMinorStep: 1, " + overlapping, disjoint} {
		for n, minors := 1, []string{"1.34", "1.35", "1.36", "1.37"}; n < len(minors); n++ {
			documents := []string{fixture.Addon("a", before+addon), fixture.Set("{name: a}")}
			watched, unwatched := running(t, documents...), running(t, documents...)
			asked := bound(t, minors[0], "", documents...)
			asked.Goal = minors[n]
			foreseen := unwatched.passWith(asked).Addons[0].Course.To
			for _, minor := range minors[:n] {
				watched.settle(bound(t, minor, minors[n], documents...))
			}
			watched.settle(bound(t, minors[n], "", documents...))
			unwatched.settle(bound(t, minors[n], "", documents...))
			NewWithT(t).Expect(unwatched.record.Addons[0].Target).To(Equal(watched.record.Addons[0].Target), "%s to %s", addon, minors[n])
			NewWithT(t).Expect(foreseen).To(Equal(watched.record.Addons[0].Version), "%s to %s", addon, minors[n])
		}
	}
}

func TestALostRecordStillMovesAhead(t *testing.T) {
	documents := []string{fixture.Addon("a", before+overlapping), fixture.Set("{name: a}")}
	h := running(t, documents...)
	a := &h.record.Addons[0]
	a.Hash, a.Kubernetes = revision.TargetID(a.Target), ""
	h.passWith(bound(t, "1.34", "1.35", documents...))
	NewWithT(t).Expect(h.record.Addons[0].Target).To(And(HaveField("Hash", ""), HaveField("Version", "1.2.0")))
}

func TestTheBuiltinNetworksGoFirst(t *testing.T) {
	for _, c := range []struct{ name, minor, to, path string }{{"calico", "1.35", "1.36", "v3.32.1"}, {"cilium", "1.34", "1.35", "1.20.0"}} {
		set := fixture.Set("{name: " + c.name + "}")
		h := running(t, set, shape{Minor: c.minor}.String())
		NewWithT(t).Expect(h.record.Addons[0].Version).NotTo(Equal(c.path))
		path, _ := h.settle(bound(t, c.minor, c.to, set))
		NewWithT(t).Expect(path).To(Equal(c.path))
	}
}
