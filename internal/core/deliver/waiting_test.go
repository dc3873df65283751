package deliver_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

func TestWhileHelmWaits(t *testing.T) {
	const why = "step main: Deployment default/app is not ready: "
	timedOut := deliver.Report{Fault: deliver.NotApplied, TimedOut: true, Message: "context deadline exceeded"}
	failed := deliver.Report{Fault: deliver.NotApplied, Message: "failed pre-install"}
	for name, c := range map[string]struct {
		report              deliver.Report
		created, redeployed bool
		after               time.Duration
		state               v1alpha1.State
		message             string
	}{
		"for a hook":                      {state: v1alpha1.StateWaiting, message: "Helm gives each hook up to 30s"},
		"for a workload":                  {created: true, state: v1alpha1.StateWaiting, message: why},
		"and tries again":                 {report: timedOut, created: true, state: v1alpha1.StateWaiting, message: why},
		"for something else":              {report: timedOut, state: v1alpha1.StateWaiting, message: "context deadline exceeded"},
		"past the rollout's timeout":      {report: timedOut, created: true, after: 2 * time.Minute, state: v1alpha1.StateFailed, message: why},
		"and a hook fails":                {report: failed, state: v1alpha1.StateFailed, message: "failed pre-install"},
		"with the last content's failure": {report: failed, redeployed: true, state: v1alpha1.StateWaiting, message: "tries again after: failed pre-install"},
		"and that failure stays":          {report: failed, redeployed: true, after: 31 * time.Second, state: v1alpha1.StateFailed, message: "failed pre-install"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.agent()
			w.give(addon{name: "app", main: "Deployment default/app"})
			w.pass()
			b := w.bundles[0]
			if b.Timeout, b.Report, b.Redeployed = 30*time.Second, c.report, c.redeployed; c.created {
				w.upgrade(b)
			}
			w.pass()
			w.wait(c.after)
			decision := w.pass()
			got := decision.Addons[0]
			if got.State != c.state || !strings.Contains(got.Message, c.message) || got.State == v1alpha1.StateWaiting && decision.RecheckIn > 5*time.Second {
				t.Errorf("got %s: %s, and another look in %s", got.State, got.Message, decision.RecheckIn)
			}
		})
	}
}

func TestWhatOnlyAFailedUpgradeAddedGoes(t *testing.T) {
	w := newWorld(t)
	w.give(addon{name: "app", main: "Deployment default/app"})
	w.rest()
	w.edit("app", func(a *addon) { a.main += ", Deployment default/new, ConfigMap nowhere/fails" })
	w.changes = nil
	w.rest()
	if len(only(w.changes, func(c change) bool { return c.object == ref("Deployment default/new") })) != 2 || w.objects[ref("Deployment default/app")] == nil {
		t.Errorf("want the new Deployment written and deleted by the rollback, got %v", w.changes)
	}
}
