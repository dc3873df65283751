package deliver_test

import (
	"testing"
	"time"

	"github.com/fitout-dev/fitout/internal/core/deliver"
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
		name: "a change has its whole timeout afterwards", running: []addon{web}, then: do(midway(edition("web", "2")), slowly),
		ends: map[string]string{"web": "Ready Ready 2"},
	}, {
		name: "an uninstall is called off meanwhile", running: []addon{app}, then: do(midway(drop("app")), give(app), keep, free),
		ends: map[string]string{"app": "Ready Ready 1"},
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
