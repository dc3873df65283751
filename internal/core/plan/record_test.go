package plan_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestChangesToARunningAddon(t *testing.T) {
	const addon = table + `, role: cni, valuesTemplate: 'env: {{ dig "metadata" "labels" "env" "" .Cluster }}'`
	type state struct {
		entry   string
		cluster shape
	}
	old := shape{Minor: "1.33"}
	for name, c := range map[string]struct {
		from, to state
		want     string
		// runs is the version and minor in the record afterwards.
		runs   string
		queued bool
	}{
		"nothing":                     {want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"a label that is not read":    {to: state{cluster: shape{Labels: "team: x"}}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"a label that is read":        {to: state{cluster: shape{Labels: "env: x"}}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34", queued: true},
		"values":                      {to: state{entry: "values: {a: 1}"}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34", queued: true},
		"controls":                    {to: state{entry: "adopt: true, prune: true, removalPolicy: Uninstall, driftPolicy: Correct"}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"another cluster's override":  {to: state{entry: "overrides: [{clusterNames: [d], values: {a: 1}}]"}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"its own override":            {to: state{entry: "overrides: [{clusterNames: [c], values: {a: 1}}]"}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34", queued: true},
		"it keeps a version that fit": {from: state{cluster: shape{Minor: "1.32"}}, to: state{cluster: old}, want: "a Deliver v1.0.0", runs: "v1.0.0 1.33"},
		"a new minor skips the queue": {to: state{cluster: shape{Minor: "1.36"}}, want: "a Deliver v3.0.0", runs: "v3.0.0 1.36"},
		"a new minor, and values":     {to: state{"values: {a: 1}", shape{Minor: "1.36"}}, want: "a Deliver v3.0.0", runs: "v3.0.0 1.36", queued: true},
		"a new minor, a broken entry": {to: state{"valuesFrom: [{configMap: gone}]", shape{Minor: "1.36"}}, want: "a Error InvalidEntry", runs: "v3.0.0 1.36"},
		"a new minor, a pin":          {from: state{"version: v2.0.0", old}, to: state{"version: v2.0.0", shape{Minor: "1.36"}}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.36"},
		"a new minor, paused":         {to: state{"paused: true", shape{Minor: "1.36"}}, want: "a Deliver v3.0.0", runs: "v2.0.0 1.34", queued: true},
		"a minor outside the table":   {to: state{cluster: shape{Minor: "1.40"}}, want: "a Error NoCompatibleVersion", runs: "v2.0.0 1.34"},
		"an unknown minor":            {to: state{cluster: shape{Minor: "soon"}}, want: "a Error FactUnknown", runs: "v2.0.0 1.34"},
		"Once":                        {to: state{"syncPolicy: Once, values: {a: 1}", shape{Minor: "1.36", CIDR: "10.2.0.0/16"}}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"Once, its source gone":       {to: state{entry: "syncPolicy: Once, valuesFrom: [{configMap: gone}]"}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
		"a new pod CIDR":              {to: state{cluster: shape{CIDR: "10.2.0.0/16"}}, want: "a Error ConsentNeeded", runs: "v2.0.0 1.34"},
		"a new pod CIDR, and consent": {to: state{"prune: true", shape{CIDR: "10.2.0.0/16"}}, want: "a Deliver v2.0.0", runs: "v2.0.0 1.34"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			documents := func(s state) []string {
				return []string{s.cluster.String(), fixture.Addon("a", addon), fixture.Set("{name: a, " + s.entry + "}")}
			}
			h := running(t, documents(c.from)...)
			before := h.record.Addons[0]
			slow := inputOf(t, documents(c.to)...)
			slow.Recorded, slow.Await = h.record, func(plan.Set, string, func(context.Context) plan.Decision) (plan.Decision, bool) {
				return plan.Decision{}, false
			}
			p := h.pass(documents(c.to)...)
			same := p.Addons[0].Action == plan.Deliver && revision.TargetID(p.Addons[0].Target) == revision.TargetID(before.Target)
			g.Expect(planFor(t, slow).Addons[0].Unchanged).To(Equal(same), "while its templates run")
			after := h.record.Addons[0]
			g.Expect(summary(p)).To(Equal(c.want), messages(p))
			g.Expect(after.Version + " " + after.Kubernetes).To(Equal(c.runs))
			g.Expect(h.queued["a"].Target != nil).To(Equal(c.queued))
			g.Expect([]string{after.Revision, after.Inputs}).To(Equal([]string{before.Revision, before.Inputs}), "only a rollout changes these")
		})
	}
}

func TestTheMinorInTheInputsMovesToo(t *testing.T) {
	addon := fixture.Addon("a", `valuesTemplate: "x: {{ .Facts.KubernetesMinor }}-{{ .Cluster.metadata.labels.env }}"`)
	h := running(t, addon, fixture.Set("{name: a}"), shape{Labels: "env: old"}.String())
	h.pass(addon, fixture.Set("{name: a}"), shape{Labels: "env: new", Minor: "1.35"}.String())
	g := NewWithT(t)
	g.Expect(h.record.Addons[0].Inputs).To(Equal(`{"Cluster":{"metadata":{"labels":{"env":"old"}}},"Facts":{"KubernetesMinor":"1.35"}}`))
	g.Expect(h.queued["a"].Target.Inputs).To(ContainSubstring(`"new"`))
}

func TestANewClusterGetsTheLastGoodRevision(t *testing.T) {
	g := NewWithT(t)
	good := inputOf(t, fixture.Addon("a", ""), fixture.Set("{name: a, version: v1}")).Sets[0].Entries["a"].Revision
	in := inputOf(t, fixture.Addon("a", ""), fixture.Set("{name: a, version: v2}"))
	in.Sets[0].Entries["a"] = plan.Resolved{Revision: in.Sets[0].Entries["a"].Revision, LastGood: good}
	h := &history{t: t}
	h.passWith(in)
	g.Expect(h.record.Addons[0].Version).To(Equal("v1"))
	g.Expect(h.queued["a"].Target.Version).To(Equal("v2"))
}

func TestALastGoodRevisionWithSecretsStaysInItsNamespace(t *testing.T) {
	documents := func(entry string) []string {
		return []string{ofClass("team/c", "platform").String(), fixture.Addon("platform/a", ""), fixture.Secret("platform/s", "values.yaml: 'a: b'"),
			fixture.Own("AddonSet", "platform/set", "clusters: {classes: [{name: aws}]}, addons: [{name: a, "+entry+"}]")}
	}
	secret := inputOf(t, documents("valuesFrom: [{secret: s}]")...).Sets[0].Entries["a"].Revision
	in := inputOf(t, documents("")...)
	public := in.Sets[0].Entries["a"].Revision
	in.Sets[0].Entries["a"] = plan.Resolved{Revision: public, LastGood: secret}
	NewWithT(t).Expect(planFor(t, in).Addons[0].Now.Revision).To(Equal(public.Name))
}

func TestLeaving(t *testing.T) {
	for name, c := range map[string]struct {
		entry                  string
		skip, moved, uninstall bool
	}{
		"Keep is the default":  {},
		"Uninstall":            {entry: "removalPolicy: Uninstall", uninstall: true},
		"never through a skip": {entry: "removalPolicy: Uninstall", skip: true},
		"never while paused":   {entry: "removalPolicy: Uninstall, paused: true"},
		"never after a move":   {entry: "removalPolicy: Uninstall", moved: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			set := fixture.Set("{name: a, " + c.entry + "}")
			h := running(t, set, fixture.Addon("a", ""))
			before := h.record
			if h.moved = c.moved; c.skip {
				h.pass(set, fixture.Addon("a", "skip: unwanted"))
			} else {
				h.pass(fixture.Set(""))
			}
			g.Expect(h.queued["a"].Uninstall).To(Equal(c.uninstall))
			g.Expect(h.record.Addons[0].Removal == v1alpha1.RemovalKept).To(Equal(!c.uninstall))

			h.pass(set, fixture.Addon("a", ""))
			g.Expect(h.record).To(Equal(before), "given again, it is taken up as it was")
			g.Expect(h.queued).To(BeEmpty())
		})
	}
}

func TestWhatWasNeverDeliveredLeavesNoRecord(t *testing.T) {
	g, h := NewWithT(t), &history{t: t}
	h.pass(fixture.Set("{name: a}, {name: missing}"), fixture.Addon("a", ""))
	g.Expect(h.record.Addons).To(HaveLen(1))
	h.pass(fixture.Set(""))
	g.Expect(h.record.Addons).To(BeEmpty())
}

func TestAnAddonMovesBetweenSets(t *testing.T) {
	g := NewWithT(t)
	addon, first := fixture.Addon("a", ""), fixture.Set("{name: a, removalPolicy: Uninstall}")
	second := fixture.Own("AddonSet", "another", "clusters: {selector: {}}, addons: [{name: a}]")
	h := running(t, addon, first)
	before := h.record
	g.Expect(summary(h.pass(addon, first, second))).To(Equal("a Error Conflict"))
	g.Expect(h.record).To(Equal(before), "in a conflict, what runs stays")

	h.pass(addon, second)
	g.Expect(h.queued).To(BeEmpty())
	g.Expect(h.record.Addons[0].Set).To(Equal("default/another"))
	g.Expect(h.record.Addons[0].Target).To(Equal(before.Addons[0].Target))
}

func TestAKeptAddonHoldsItsRole(t *testing.T) {
	g := NewWithT(t)
	addons := fixture.Addon("a", "role: cni") + fixture.Addon("b", "role: cni")
	h := running(t, addons, fixture.Set("{name: a}"))
	g.Expect(messages(h.pass(addons, fixture.Set("{name: b}")))).To(ContainSubstring("a is still on the cluster and has the role cni"))
	g.Expect(h.record.Addon("b")).To(BeNil())
	g.Expect(summary(h.pass(addons, fixture.Set("{name: b, adopt: true}")))).To(Equal("b Deliver"))
}

func TestAnUninstallThatHasBegunIsCalledOff(t *testing.T) {
	h := running(t, fixture.Addon("a", ""), fixture.Set("{name: a}"))
	before := *h.record.DeepCopy()
	h.record.Addons[0].Removal = v1alpha1.RemovalUninstalling
	h.pass(fixture.Addon("a", ""), fixture.Set("{name: a, version: v2}"))
	NewWithT(t).Expect(h.record).To(Equal(before))
}
