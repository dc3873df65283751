package deliver_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

func TestAPolicyIsAskedAgainAndNotGotAround(t *testing.T) {
	w := newWorld(t)
	w.give(network)
	w.rest()
	w.agentDown = true
	w.edit(cni, func(a *addon) { a.edition = "2" })
	for range 5 {
		w.round()
	}
	w.record.Addon(cni).Trial.Fix = true
	w.bundles[0].Report = deliver.Report{Fault: deliver.AccountRefused, Message: "it has none"}
	w.changes = nil
	w.pass()
	w.now = w.now.Add(3 * time.Minute)
	w.pass()
	if got := w.status.Addon(cni); got.State != v1alpha1.StateBlocked || got.Reason != v1alpha1.ReasonPolicyRefused ||
		!strings.Contains(got.Message, "it has none; set serviceAccount in AddonSet default/set") {
		t.Errorf("the refusal is not the reason: %+v", got)
	}
	if len(w.changes) != 1 || w.changes[0].what != string(deliver.Nudge) {
		t.Errorf("want one nudge and no write to the cluster, got %v", w.changes)
	}
}
