package deliver_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// gateAfter runs one pass over the documents' cluster. With slow set, no template finishes in it.
func gateAfter(t *testing.T, last deliver.Decision, slow bool, documents ...string) deliver.Decision {
	files, previewer := fixture.World(t, documents...), preview.New(engine.Local(), nil)
	s := files.Snapshot(files.Clusters[0], files.Describe(files.Clusters[0]), last.Record, last.Status)
	return deliver.Resolve(&s, func(s *deliver.Snapshot, needs deliver.Needs) {
		if in := needs.Plan; in != nil && slow {
			in.Await = func(plan.Set, string, func(context.Context) plan.Decision) (plan.Decision, bool) {
				return plan.Decision{}, false
			}
		}
		previewer.Supply(t.Context(), s, needs)
	})
}

func limitsOf(d deliver.Decision) []string {
	if d.Status.UpgradeGate == nil {
		return nil
	}
	return seq.Map(d.Status.UpgradeGate.Limits, func(l v1alpha1.UpgradeLimit) string { return fmt.Sprint(l.Addon, " ", l.Kubernetes, " ", l.Action) })
}

func upTo(name, minor, more string) string {
	return fixture.Addon(name, `versions: [{version: v1.0.0, kubernetes: "<=`+minor+`"}], `+more)
}

func TestTheGateAndTheConditionShareTheirLimits(t *testing.T) {
	g := NewWithT(t)
	strict := fixture.Own("AddonSet", "strict", "clusters: {selector: {}}, kubernetesUpgrades: Deny, addons: [{name: far}]")
	addons := upTo("near", "1.34", "") + upTo("far", "1.36", "") + fixture.Addon("free", "")
	upgradeable := func(d deliver.Decision) string {
		return meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionUpgradeable).Message
	}

	both := gateAfter(t, deliver.Decision{}, false, addons, strict, fixture.Set("{name: near}, {name: free}"))
	g.Expect(limitsOf(both)).To(Equal([]string{"far 1.37 Deny", "near 1.35 Warn"}))
	g.Expect(upgradeable(both)).To(HavePrefix("no version of near is listed"))

	kept := gateAfter(t, both, false, addons, strict, fixture.Set("{name: free}"))
	g.Expect(limitsOf(kept)).To(Equal([]string{"far 1.37 Deny"}))
	g.Expect(upgradeable(kept)).To(BeEmpty())

	g.Expect(gateAfter(t, kept, false, addons, fixture.Set("{name: free}")).Status.UpgradeGate).To(BeNil())
}

func TestOnlyAControlPlaneWithoutAClassIsGated(t *testing.T) {
	const ref = "controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: RKE2ControlPlane, name: plane}"
	for spec, want := range map[string]string{ref: "RKE2ControlPlane/plane 1.35", ref + ", topology: {classRef: {name: class}, version: v1.34.0}": " "} {
		c := fixture.Cluster{Spec: spec, Annotations: v1alpha1.AllowKubernetesAnnotation + ": v1.35.2"}
		gate := gateAfter(t, deliver.Decision{}, false, c.String(), upTo("a", "1.34", ""), fixture.Set("{name: a}")).Status.UpgradeGate
		NewWithT(t).Expect(gate.ControlPlane + " " + gate.Allowed).To(Equal(want))
	}
}

func TestASlowTemplateLeavesTheGateAsItIs(t *testing.T) {
	skip := "skip: " + fixture.Quote(`{{ if eq .Facts.KubernetesMinor "1.35" }}not needed{{ end }}`)
	documents := []string{upTo("a", "1.34", skip), upTo("b", "1.34", ""), fixture.Set("{name: a}, {name: b}")}
	first := gateAfter(t, deliver.Decision{}, false, documents...)
	NewWithT(t).Expect(limitsOf(first)).To(Equal([]string{"a 1.36 Warn", "b 1.35 Warn"}))
	NewWithT(t).Expect(limitsOf(gateAfter(t, first, true, documents...))).To(Equal(limitsOf(first)))
}
