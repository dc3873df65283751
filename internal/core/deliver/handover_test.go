package deliver_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// sharing is a world at rest in which each change passes a release to another Fleet object.
func sharing(t *testing.T, running addon) (*WithT, *world) {
	w := newWorld(t)
	w.layout.shares = true
	w.give(running)
	w.rest()
	return NewWithT(t), w
}

func TestAHandoverTakesLabelsOff(t *testing.T) {
	g, w := sharing(t, addon{name: "app", main: app.main, tier: "a"})
	w.edit("app", func(a *addon) { a.tier = "" })
	g.Expect(w.did()).To(ContainElement("label map[]"))
}

func TestARollbackByHandoverRemovesWhatAFailedChangeAdded(t *testing.T) {
	g, w := sharing(t, app)
	w.edit("app", func(a *addon) { a.main += ", ConfigMap default/new, ConfigMap shared/one" })
	w.rest()
	g.Expect(w.deleted()).To(Equal([]string{"ConfigMap default/new"}))
}

func TestARescueWaitsForNoHandover(t *testing.T) {
	g, w := sharing(t, addon{name: cni, main: "DaemonSet default/node", extra: "ConfigMap default/net"})
	w.crash(cni)
	w.rest()
	w.fleetDown = true
	patient(w)
	edition(cni, "2")(w)
	w.rest()
	g.Expect(w.objects[ref("DaemonSet default/node")].content).To(ContainSubstring("edition-2"))
	w.fleetDown = false
	w.rest()
	g.Expect(w.describe(w.status.Addons[0])).To(Equal("Ready Ready 2"))
	g.Expect(w.violations).To(BeEmpty())
}

func TestASecondObjectOfAStepIsWithdrawn(t *testing.T) {
	g, w := sharing(t, app)
	second := *w.bundles[0]
	second.Object.Name, second.Target = second.Object.Name+"-second", "earlier"
	w.bundles = append(w.bundles, &second)
	w.rest()
	g.Expect(w.bundles).To(ConsistOf(HaveField("Target", Not(Equal("earlier")))))
}

func TestAFixByHandoverNeedsNoRouteToTheCluster(t *testing.T) {
	g, w := sharing(t, addon{name: cni, main: "DaemonSet default/node"})
	w.edit(cni, func(a *addon) { a.main += ", Widget default/config" })
	w.rest()
	w.crash(cni)
	w.rest()
	patient(w)
	edition(cni, "2")(w)
	for i := 0; i < 20 && len(w.bundles) > 0; i++ {
		w.round()
	}
	w.problem = plan.Problemf(v1alpha1.ReasonUnreachable, "no answer")
	g.Expect(w.did()).To(ContainElement("put"))
}
