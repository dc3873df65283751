package deliver_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestAClimbNeedsOneApprovalAndOneWindow(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.manual, w.windowed = true, true
	w.give(addon{name: "web", main: web.main, pin: "1.1.0"})
	w.rest()
	w.edit("web", func(a *addon) { a.pin = "1.4.0" })
	g.Expect(climb(t, w)).To(Equal("1.1.0"))
	w.approve("web")
	g.Expect(climb(t, w)).To(Equal("1.1.0"))
	w.awaitHour(12)
	w.round()
	w.awaitHour(0)
	w.startedAt = w.now // or the jump of the clock would time the first step out
	g.Expect(climb(t, w)).To(Equal("1.1.0 1.2.0 1.3.0 1.4.0"))
	g.Expect(w.entryStatus("web").Phase).To(Equal(v1alpha1.RolloutComplete))
}

func TestAWavesOwnSoakAndTimeout(t *testing.T) {
	for edition, end := range map[string]v1alpha1.RolloutPhase{"2": v1alpha1.RolloutComplete, broken: v1alpha1.RolloutRolledBack} {
		g, w, hour := NewWithT(t), newWorld(t), &metav1.Duration{Duration: time.Hour}
		w.set.Spec.Rollout.Waves = []v1alpha1.Wave{{Name: "prod", Soak: hour, Timeout: hour}}
		w.give(web)
		w.rest()
		w.edit("web", func(a *addon) { a.edition = edition })
		w.rest()
		g.Expect(w.entryStatus("web").Phase).To(Equal(v1alpha1.RolloutProgressing), edition)
		w.wait(time.Hour)
		w.rest()
		g.Expect(w.entryStatus("web").Phase).To(Equal(end), edition)
	}
}
