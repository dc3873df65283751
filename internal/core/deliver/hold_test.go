package deliver_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

func TestAClusterThatFleetHolds(t *testing.T) {
	paused, offSchedule, free := suffer(trouble{hold: deliver.FleetPaused}), suffer(trouble{hold: deliver.OffSchedule}), suffer(trouble{})
	// midway holds the cluster once a change has been admitted and written, and before the agent has it.
	midway := func(change func(*world)) func(*world) {
		return func(w *world) {
			change(w)
			for w.agentDown = true; w.record.Addons[0].Trial == nil; {
				w.round()
			}
			w.round()
			paused(w)
		}
	}
	// slowly lets the agent take longer than a manager's grace, and less than the timeout.
	slowly := func(w *world) {
		w.trouble = trouble{agentDown: true}
		for range 3 {
			w.round()
			w.wait(10 * time.Second)
		}
		free(w)
	}
	keep := edit("app", func(a *addon) { a.uninstall = false })
	tell(t, []story{{
		name: "paused", running: []addon{web}, then: do(paused, edition("web", "2"), writesNothing),
		ends: map[string]string{"web": "Paused Paused 1"}, says: "Fleet Cluster default/c is paused",
	}, {
		name: "off its Schedule", running: []addon{app}, then: do(offSchedule, drop("app")),
		ends: map[string]string{"app": "Paused Paused 1"}, says: "off its Schedule",
	}, {
		name: "it catches up", running: []addon{web, app}, then: do(paused, edition("web", "2"), drop("app"), free),
		ends: map[string]string{"web": "Ready Ready 2"}, deletes: []string{"Deployment default/app"},
	}, {
		name: "a change's timeout does not run meanwhile", running: []addon{web}, then: do(midway(edition("web", "2")), slowly),
		ends: map[string]string{"web": "Ready Ready 2"},
	}, {
		name: "an uninstall is called off meanwhile", running: []addon{app}, then: do(midway(drop("app")), give(app), keep, free),
		ends: map[string]string{"app": "Ready Ready 1"},
	}, {
		name: "a change that is reverted meanwhile is taken out of Fleet", running: []addon{web},
		then: do(midway(edition("web", broken)), edition("web", "1"), func(w *world) {
			if held := w.bundles[0].Target; held != revision.TargetID(w.record.Addons[0].Target) || !strings.Contains(string(w.bundles[0].content.Objects[0].JSON), "edition-1") {
				w.violate("Fleet still has target %s", held)
			}
		}, free),
		ends: map[string]string{"web": "Ready Ready 1"},
	}, {
		name: "no fix goes around it", running: []addon{network}, then: do(midway(edition(cni, "2")), edition(cni, "3")),
		ends: map[string]string{cni: "Paused Paused 1"},
	}})
}

func TestANewClusterGetsItsNetworkOffItsSchedule(t *testing.T) {
	for hold, want := range map[deliver.Hold]string{deliver.OffSchedule: "Paused Paused 1", deliver.FleetPaused: "Paused Paused"} {
		w := newWorld(t)
		w.trouble = trouble{hold: hold, agentDown: true}
		w.give(network)
		w.rest()
		if got := w.describe(w.status.Addons[0]); got != want {
			t.Errorf("hold %d: got %q, want %q", hold, got, want)
		}
	}
}

// windows opens a Schedule's window of four minutes that many times, an hour apart.
func (w *world) windows(count int) {
	for range count {
		for _, hold := range []deliver.Hold{deliver.NoHold, deliver.NoHold, deliver.NoHold, deliver.NoHold, deliver.OffSchedule} {
			w.trouble = trouble{hold: hold}
			w.round()
			w.round()
			w.wait(time.Minute)
		}
		w.wait(time.Hour)
	}
}

func TestATrialsClocksAddUpOverWindows(t *testing.T) {
	for edition, want := range map[string]v1alpha1.RolloutPhase{"2": v1alpha1.RolloutComplete, broken: v1alpha1.RolloutHalted} {
		w := newWorld(t)
		w.set.Spec.Rollout = &v1alpha1.Rollout{Soak: &metav1.Duration{Duration: 9 * time.Minute}, Timeout: &metav1.Duration{Duration: 10 * time.Minute}}
		w.give(web)
		w.rest()
		w.edit("web", func(a *addon) { a.edition = edition })
		if w.windows(2); w.record.Addons[0].Trial == nil || w.record.Addons[0].Trial.Result != "" {
			t.Errorf("edition %s: eight minutes have ended the trial: %+v", edition, w.record.Addons[0].Trial)
		}
		if w.windows(2); w.entryStatus("web").Phase != want {
			t.Errorf("edition %s: got %+v, want %s", edition, w.entryStatus("web"), want)
		}
	}
}

func TestAHoldDoesNotHideARelapse(t *testing.T) {
	w := newWorld(t)
	w.give(web)
	w.rest()
	w.objects[ref(web.main)].crashed = true
	w.round()
	w.round()
	w.record.Addons[0].Trial = &v1alpha1.Trial{Result: v1alpha1.TrialPassed}
	w.trouble = trouble{hold: deliver.OffSchedule}
	if trial := w.pass().Record.Addons[0].Trial; trial.Result != "" {
		t.Errorf("the next wave would go: %+v", trial)
	}
}
