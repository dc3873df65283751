//go:build e2e

package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/diff"
)

const (
	promotedSet = "classes/web"
	dev         = "dev/one"
)

// promoted is an add-on whose wave prod needs an approval, and a daily window that opens at that time.
func promoted(image string, opens time.Time) string {
	return addon("web", "", workload("Deployment", "web")) + addonSet("web",
		"clusters: {classes: [{name: a}]}", fmt.Sprintf("addons: [{name: web, values: {image: %s}}]", image), fmt.Sprintf(`rollout: {waves: [
  {name: dev, selector: {matchLabels: {env: dev}}},
  {name: prod, selector: {matchLabels: {env: prod}}, approval: Manual, soak: 5s, windows: [{schedule: "%s * * *", duration: 1h}]}]}`, opens.UTC().Format("4 15")))
}

// TestPromotion takes a change through dev, an approval and a window to prod, which has the real agent.
// It has a lab of its own, so that only time can wake the manager when the window opens.
func TestPromotion(t *testing.T) {
	w, far := world{Rig: rig.Start(t, rig.Options{})}, time.Now().Add(12*time.Hour)
	w.real = w.NewWorkload(lab.WorkloadOptions{Name: "eu-1", Controllers: true})
	var err error
	w.agents, err = w.SimulateAgents(func(cluster types.NamespacedName) bool { return cluster == rig.Key(dev) }, nil)
	w.Must(err)
	w.AddCluster(rig.Cluster{Key: eu, Class: "classes/a", Labels: map[string]string{"env": "prod"}}, w.real)
	w.shared = w.NewWorkload(lab.WorkloadOptions{Name: "dev"})
	w.addSimulated(rig.Cluster{Key: dev, Class: "classes/a", Labels: map[string]string{"env": "dev"}})
	w.Apply("classes", promoted("one", far))
	w.Must(w.real.StartAgent(t.Context()))
	good := w.awaitComplete(promotedSet, 2).Revision
	untouched := func(ctx context.Context) error {
		if a := w.Record(eu).Spec.Addon("web"); a.Revision != good {
			return fmt.Errorf("prod is given revision %s", a.Revision)
		}
		return w.runs("web", "one")(ctx)
	}
	waitsFor := func(reason string) v1alpha1.EntryStatus {
		return w.awaitEntry(promotedSet, reason, func(s v1alpha1.EntryStatus) bool { return s.Waiting != nil && s.Waiting.Reason == reason })
	}

	t.Log("diff says what prod will wait for")
	foreseen := w.prodWaitsFor(promoted("two", far))
	if foreseen.Approval == nil || !foreseen.OpensAt.Equal(far.Truncate(time.Minute)) {
		t.Fatalf("want an approval and a window at %s, got %+v", far, foreseen)
	}

	t.Log("dev is in the middle of its change")
	began, open := time.Now(), time.Now().Add(-time.Minute)
	w.agents.SetOutcome(func(lab.Delivery) lab.Outcome { return lab.Outcome{Hold: true} })
	w.Apply("classes", promoted("two", open))
	next := w.awaitEntry(promotedSet, "changing", func(s v1alpha1.EntryStatus) bool { return s.Revision != good }).Revision
	w.Eventually("dev to get it", w.deployedTo(next, 1))
	w.replaceManager(nil)
	w.agents.SetOutcome(nil)

	t.Log("prod waits for its approval, although its window is open")
	if waiting := waitsFor(v1alpha1.ReasonWaitingForApproval); waiting.Ready != 1 || !strings.Contains(waiting.Message, foreseen.Approval.Command) {
		t.Errorf("want dev ready, and diff's command %q: %+v", foreseen.Approval.Command, waiting)
	}
	w.replaceManager(nil)
	w.Consistently("prod without approval", 3*time.Second, untouched)

	t.Log("it is approved while no manager runs, and then waits for its window")
	w.Apply("classes", promoted("two", far))
	waitsFor(v1alpha1.ReasonWaitingForApproval)
	w.replaceManager(func() { w.rollout(0, strings.Fields(foreseen.Approval.Command)[2:]...) })
	waitsFor(v1alpha1.ReasonWaitingForWindow)
	// Cron counts in minutes. The margin is for one more restart.
	opens := time.Now().Add(time.Minute + 15*time.Second).Truncate(time.Minute)
	w.Apply("classes", promoted("two", opens))
	if at := waitsFor(v1alpha1.ReasonWaitingForWindow).Waiting.OpensAt; !at.Time.Equal(opens) {
		t.Errorf("the status says that the window opens at %s, want %s", at, opens)
	}
	w.replaceManager(nil)
	w.Consistently("prod before its window", time.Until(opens)-2*time.Second, untouched)

	t.Log("the window opens by time alone")
	w.Eventually("prod to get it", w.deployedTo(next, 2))
	if admitted := w.Record(eu).Spec.Addon("web").AdmittedAt.Time; admitted.Before(opens) || admitted.After(opens.Add(20*time.Second)) {
		t.Errorf("prod was admitted at %s, and its window opened at %s", admitted, opens)
	}
	w.replaceManager(nil)
	w.Eventually("the new content on prod", w.runs("web", "two"))
	w.awaitComplete(promotedSet, 2)
	w.rollout(0, "status", promotedSet)
	if all, inWindow := w.prodBundleWrites(began), w.prodBundleWrites(opens); len(inWindow) == 0 || len(all) != len(inWindow) {
		t.Errorf("of the writes to prod's Bundle %v, only %v came in its window", all, inWindow)
	}
}

// replaceManager kills the manager, and returns once another has been over the sets and clusters. meanwhile may be nil.
func (w world) replaceManager(meanwhile func()) {
	w.T.Helper()
	w.Manager.Kill()
	if meanwhile != nil {
		meanwhile()
	}
	w.Must(w.Manager.Restart())
	w.Eventually("a new manager's passes", func(ctx context.Context) error {
		for _, controller := range []string{"addonset", "clusteraddons"} {
			if passes, err := w.Metric(ctx, fmt.Sprintf("controller_runtime_reconcile_time_seconds_count{controller=%q}", controller)); passes == 0 {
				return errors.Join(err, errors.New("none of "+controller+" has ended"))
			}
		}
		return nil
	})
}

// prodWaitsFor asks "fitout diff --live" about files that change both clusters.
func (w world) prodWaitsFor(files string) diff.Wait {
	w.T.Helper()
	files = strings.ReplaceAll(files, "metadata: {name: web}", "metadata: {name: web, namespace: classes}")
	output := w.Fitout(files, "diff", "--live", "--to", "-", "-o", "json", "--mirror", w.Mirror.URL)
	var report diff.Report
	if json.Unmarshal([]byte(output.Stdout), &report) != nil || len(report.Changes) != 2 || report.Changes[0].WaitsFor != nil || report.Changes[1].WaitsFor == nil {
		w.T.Fatalf("want a change on dev that waits for nothing, and one on prod that does: %+v", output)
	}
	return *report.Changes[1].WaitsFor
}

func (w world) prodBundleWrites(since time.Time) []lab.Write {
	writes, err := w.Management.Writes(rig.ManagerUser, since)
	w.Must(err)
	return slices.DeleteFunc(writes, func(write lab.Write) bool {
		return write.Resource != "bundles" || write.Namespace != rig.Key(eu).Namespace
	})
}
