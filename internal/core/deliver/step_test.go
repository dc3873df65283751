package deliver_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

var versionIn = regexp.MustCompile(`version ([\d.]+)`)

// climb runs a world to rest, and returns the versions that the cluster had in turn.
// The set may call its revision good, and its rollout complete, only at the pinned version.
func climb(t *testing.T, w *world) string {
	var seen []string
	for range 60 {
		seen = append(seen, versionIn.FindStringSubmatch(w.objects[ref(web.main)].content)[1])
		if !w.round() {
			w.wait(20 * time.Second)
		}
		status := w.entryStatus("web")
		done := status.Phase == v1alpha1.RolloutComplete || status.LastGoodRevision == status.Revision || w.status.Addon("web").State == v1alpha1.StateReady
		if version := w.record.Addon("web").Version; done && version != w.given("web").pin {
			t.Fatalf("done at %s: %+v", version, status)
		}
	}
	return strings.Join(slices.Compact(seen), " ")
}

func TestAPinIsReachedMinorByMinor(t *testing.T) {
	for name, c := range map[string]struct {
		bad   string
		halt  bool
		path  string
		phase v1alpha1.RolloutPhase
	}{
		"each step passes":          {path: "1.1.0 1.2.0 1.3.0 1.4.0", phase: v1alpha1.RolloutComplete},
		"a failed step is the last": {"1.2.0", true, "1.1.0 1.2.0", v1alpha1.RolloutHalted},
		"the first is rolled back":  {"1.2.0", false, "1.1.0 1.2.0 1.1.0", v1alpha1.RolloutRolledBack},
		"a rollback is one step":    {"1.4.0", false, "1.1.0 1.2.0 1.3.0 1.4.0 1.3.0", v1alpha1.RolloutRolledBack},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld(t)
			if w.set.Spec.Rollout.Soak = (&metav1.Duration{Duration: 10 * time.Second}); c.halt {
				halting(w)
			}
			w.give(addon{name: "web", main: web.main, pin: "1.1.0", bad: c.bad})
			w.rest()
			w.edit("web", func(a *addon) { a.pin = "1.4.0" })
			g.Expect(climb(t, w)).To(Equal(c.path))
			g.Expect(w.entryStatus("web").Phase).To(Equal(c.phase))
			g.Expect(w.violations).To(BeEmpty())
		})
	}
}

func TestUndoTakesBackTheLastStep(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.give(addon{name: "web", main: web.main, pin: "1.1.0"})
	w.rest()
	w.edit("web", func(a *addon) { a.pin = "1.3.0" })
	w.rest()
	change, found := rollout.Undo(map[string]*v1alpha1.Assignment{"c": w.record.Addon("web")}, w.entryStatus("web"), w.now)
	g.Expect(found).To(BeTrue())
	*w.record.Addon("web") = change.Assignment
	w.rest()
	g.Expect(w.objects[ref(web.main)].content).To(ContainSubstring("version 1.2.0"))
	g.Expect(w.entryStatus("web").Phase).To(Equal(v1alpha1.RolloutRolledBack))
}

func TestAFirstInstallThatWasNeverReadySkipsNoMinor(t *testing.T) {
	w := newWorld(t)
	w.give(addon{name: "web", main: web.main, pin: "1.1.0", bad: "1.1.0"})
	w.rest()
	w.edit("web", func(a *addon) { a.pin = "1.3.0" })
	NewWithT(t).Expect(climb(t, w)).To(Equal("1.1.0 1.2.0 1.3.0"))
}

func TestAClimbOutlivesItsRecord(t *testing.T) {
	for bad, want := range map[string]string{"": "1.2.0 1.3.0 1.4.0", "1.2.0": "1.2.0"} {
		g, w := NewWithT(t), newWorld(t)
		halting(w)
		w.give(addon{name: cni, main: web.main, pin: "1.1.0", bad: bad})
		w.rest()
		w.edit(cni, func(a *addon) { a.pin = "1.4.0" })
		version := func() string { return versionIn.FindStringSubmatch(w.objects[ref(web.main)].content)[1] }
		for range 20 {
			if version() == "1.1.0" {
				w.round()
			}
		}
		w.loseRecord()
		var seen []string
		for range 60 {
			if seen = append(seen, version()); !w.round() {
				w.wait(20 * time.Second)
			}
		}
		g.Expect(strings.Join(slices.Compact(seen), " ")).To(Equal(want))
		g.Expect(w.status.Addon(cni).Reason).NotTo(BeEquivalentTo(v1alpha1.ReasonConsentNeeded))
	}
}
