package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestAnUpgradeIsJudgedOnWhatRuns(t *testing.T) {
	const short = `versions: [{version: v2.0.0, kubernetes: ">=1.33 <1.36"}]`
	type state struct{ addon, entry string }
	for name, c := range map[string]struct {
		from, to     state
		stuck, waits bool
	}{
		"it would move by itself":   {from: state{addon: table}, to: state{addon: table}},
		"a longer table is queued":  {state{addon: short}, state{addon: table}, true, true},
		"a shorter table is queued": {from: state{addon: table}, to: state{addon: short}},
		"another pin is queued":     {state{table, "version: v2.0.0"}, state{table, "version: v3.0.0"}, true, true},
		"the end of a pin, queued":  {state{table, "version: v2.0.0"}, state{addon: table}, true, true},
		"the entry is broken":       {state{addon: short}, state{table, "valuesFrom: [{configMap: gone}]"}, true, false},
		"it is paused":              {state{addon: table}, state{table, "paused: true"}, true, true},
		"it is installed once":      {state{addon: table}, state{table, "syncPolicy: Once"}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			documents := func(s state) []string {
				return []string{shape{Minor: "1.35"}.String(), fixture.Addon("a", s.addon), fixture.Set("{name: a, " + s.entry + "}")}
			}
			d := running(t, documents(c.from)...).pass(documents(c.to)...).Addons[0]
			NewWithT(t).Expect([]bool{d.NoNextVersion, d.NextVersionWaits}).To(Equal([]bool{c.stuck, c.waits}))
		})
	}
}

func TestAVersionOnTrialDoesNotYetAllowAnUpgrade(t *testing.T) {
	pinned := func(version string) plan.Input {
		return inputOf(t, shape{Minor: "1.35"}.String(), fixture.Addon("a", table), fixture.Set("{name: a, version: "+version+"}"))
	}
	g, h, old, in := NewWithT(t), &history{t: t}, pinned("v2.0.0"), pinned("v3.0.0")
	in.Sets[0].Entries["a"] = plan.Resolved{Revision: in.Sets[0].Entries["a"].Revision, LastGood: old.Sets[0].Entries["a"].Revision}
	h.passWith(old)
	h.install()
	h.passWith(in)
	a := &h.record.Addons[0]
	a.Previous, a.Target, a.Trial = a.Target.DeepCopy(), *h.queued["a"].Target, &v1alpha1.Trial{}
	g.Expect(h.passWith(in).Addons[0].NoNextVersion).To(BeTrue())
	h.record.Addons[0].Trial = nil
	g.Expect(h.passWith(in).Addons[0].NoNextVersion).To(BeFalse())
}

func TestARunningBuiltinStaysOneMinorPastItsTable(t *testing.T) {
	g, set := NewWithT(t), fixture.Set("{name: calico}")
	h := running(t, set, shape{Minor: "1.36"}.String())
	before := h.record
	p := h.pass(set, shape{Minor: "1.37"}.String())
	g.Expect(summary(p)).To(Equal("calico Deliver v3.32.1"))
	g.Expect(p.Addons[0].NoNextVersion).To(BeTrue())
	g.Expect(h.record).To(Equal(before))
	g.Expect(h.queued).To(BeEmpty())
}
