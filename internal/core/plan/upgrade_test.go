package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// stuck reports whether the first add-on cannot follow to the next minor.
func stuck(p plan.Plan) bool {
	limit := p.Addons[0].Course.Limit
	return limit != nil && limit.Kubernetes == plan.NextMinor(p.Minor)
}

// courseOf is where the first add-on ends, or where and why it stops.
func courseOf(p plan.Plan) string {
	course := p.Addons[0].Course
	if course.Limit != nil {
		return course.Limit.Kubernetes + " " + string(course.Limit.Reason)
	}
	return course.To
}

func TestAnUpgradeIsJudgedOnWhatRuns(t *testing.T) {
	const short = `versions: [{version: v2.0.0, kubernetes: ">=1.33 <1.36"}]`
	type state struct{ addon, entry string }
	for name, c := range map[string]struct {
		from, to state
		want     string
	}{
		"it would move by itself":        {state{addon: table}, state{addon: table}, "1.38 NoVersion"},
		"a longer table is queued":       {state{addon: short}, state{addon: table}, "1.36 Queued"},
		"a shorter table is queued":      {state{addon: table}, state{addon: short}, "1.38 NoVersion"},
		"it is pinned":                   {state{table, "version: v2.0.0"}, state{table, "version: v2.0.0"}, "1.36 Pinned"},
		"its pin is not listed":          {state{table, "version: v9.0.0"}, state{table, "version: v9.0.0"}, "v9.0.0"},
		"another pin is queued":          {state{table, "version: v2.0.0"}, state{table, "version: v3.0.0"}, "1.36 Queued"},
		"the end of a pin, queued":       {state{table, "version: v2.0.0"}, state{addon: table}, "1.36 Queued"},
		"the entry is broken":            {state{addon: short}, state{table, "valuesFrom: [{configMap: gone}]"}, "1.36 NoVersion"},
		"it is paused":                   {state{addon: table}, state{table, "paused: true"}, "1.36 Paused"},
		"ending its pause does not help": {state{addon: short}, state{short, "paused: true"}, "1.36 NoVersion"},
		"it is installed once":           {state{addon: table}, state{table, "syncPolicy: Once"}, "1.36 Once"},
		"it has come to be skipped":      {state{addon: short}, state{addon: short + ", skip: unwanted"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			documents := func(s state) []string {
				return []string{shape{Minor: "1.35"}.String(), fixture.Addon("a", s.addon), fixture.Set("{name: a, " + s.entry + "}")}
			}
			NewWithT(t).Expect(courseOf(running(t, documents(c.from)...).pass(documents(c.to)...))).To(Equal(c.want))
		})
	}
}

func TestACourseGoesThroughEveryMinor(t *testing.T) {
	const gap = `versions: [{version: v1.0.0, kubernetes: "<1.35"}, {version: v2.0.0, kubernetes: ">=1.36"}]`
	skip := func(minors string) string {
		return ", skip: " + fixture.Quote(`{{ if semverCompare "`+minors+`" .Facts.KubernetesMinor }}not needed{{ end }}`)
	}
	for name, c := range map[string]struct{ addon, from, goal, want string }{
		"what fits is kept":            {table, "1.30", "1.33", "v1.0.0"},
		"several moves":                {table, "1.30", "1.37", "v3.0.0"},
		"past the table":               {table, "1.30", "1.40", "1.38 NoVersion"},
		"the minor that it runs":       {table, "1.38", "1.38", "1.38 NoVersion"},
		"a lower minor":                {table, "1.37", "1.30", "v1.0.0"},
		"a gap on the way":             {gap, "1.34", "1.36", "1.35 NoVersion"},
		"an upgrade out of a gap":      {gap, "1.35", "", "v2.0.0"},
		"a gap that is skipped":        {gap + skip("1.35"), "1.34", "1.36", "v2.0.0"},
		"skipped until it has no row":  {gap + skip("<1.35"), "1.34", "", "1.35 NoVersion"},
		"a step is missing":            {"maxMinorStep: 1, versions: [{version: 1.1.0, kubernetes: '<1.37'}, {version: 1.3.0}]", "1.34", "", "1.37 MissingStep"},
		"steps end at the first fit":   {"maxMinorStep: 1, versions: [{version: 1.3.0, kubernetes: '>1.34'}, {version: 1.2.0, kubernetes: '>1.34'}, {version: 1.1.0, kubernetes: '<1.35'}]", "1.34", "1.36", "1.2.0"},
		"a table that names no minors": {"versions: [{version: v1.0.0}]", "1.34", "", "v1.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputOf(t, shape{Minor: c.from}.String(), fixture.Addon("a", c.addon), fixture.Set("{name: a}"))
			in.Goal = c.goal
			NewWithT(t).Expect(courseOf(planFor(t, in))).To(Equal(c.want))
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
	g.Expect(stuck(h.passWith(in))).To(BeTrue())
	h.record.Addons[0].Trial = nil
	g.Expect(stuck(h.passWith(in))).To(BeFalse())
}

func TestARunningBuiltinStaysOneMinorPastItsTable(t *testing.T) {
	g, set := NewWithT(t), fixture.Set("{name: calico}")
	h := running(t, set, shape{Minor: "1.36"}.String())
	before := h.record
	p := h.pass(set, shape{Minor: "1.37"}.String())
	g.Expect(summary(p)).To(Equal("calico Deliver v3.32.1"))
	g.Expect(stuck(p)).To(BeTrue())
	g.Expect(h.record).To(Equal(before))
	g.Expect(h.queued).To(BeEmpty())
}
