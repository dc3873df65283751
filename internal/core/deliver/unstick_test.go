package deliver_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

func TestLostValuesAreRestoredUnlessAppliedOnce(t *testing.T) {
	for _, once := range []bool{false, true} {
		g, w := NewWithT(t), newWorld(t)
		w.give(addon{name: "app", main: app.main, once: once})
		w.rest()
		w.bundles[0].ValuesLost, w.changes = true, nil
		if w.pass(); once {
			g.Expect(w.changes).To(BeEmpty())
		} else {
			g.Expect(w.changes).To(Equal([]change{{what: string(deliver.Repair), object: w.bundles[0].Object}}))
			w.bundles[0].Report, w.changes = deliver.Report{Applied: true, Ready: true, ValuesLost: true, Restoring: true}, nil
			w.pass()
			g.Expect(w.changes).To(BeEmpty(), "Fleet is asked once")
			g.Expect(w.status.Addon("app").State).To(Equal(v1alpha1.StateWaiting))
			w.bundles[0].Report = deliver.Report{}
		}
		w.rest()
		g.Expect(w.status.Addon("app").State).To(Equal(v1alpha1.StateReady))
	}
}
