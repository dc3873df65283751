//go:build e2e

package faults

import (
	"os"
	"slices"
	"testing"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// simulatedClusters and the real one make twenty.
const simulatedClusters = 19

// A fault starts a change, breaks something in its way, and stops breaking it. It mends nothing of fitout's.
var faults = []struct {
	name   string
	inject func(world)
}{
	{"the manager is killed", killManager},
	{"the leader is killed", killLeader},
	{"the API server restarts", restartAPIServer},
	{"the API server refuses requests", refuseRequests},
	{"the repository is down", breakRepository(mirror.Down)},
	{"the repository is corrupt", breakRepository(mirror.Corrupt)},
	{"the repository is slow", slowRepository},
	{"a tenth of the clusters hang", hangClusters},
	{"the agent is killed in an install", killAgentInInstall},
	{"the agent is killed in an upgrade", killAgentInUpgrade},
	{"objects are deleted by hand", deleteByHand},
	{"Fleet's CRDs go and come back", removeFleetCRDs},
	{"a cluster's namespace in Fleet is lost", loseFleetNamespace},
	{"a chart's Bundle loses its chart", emptyChartBundles},
	{"Fleet loses a release's values", loseValues},
}

// TestFaults injects every fault once in each round, in an order that the seed gives.
func TestFaults(t *testing.T) {
	w := start(t, lab.Options{})
	for range simulatedClusters {
		w.addSimulated(nil)
	}
	w.addReal()
	w.awaitRecovery()
	for range number(t, "FAULT_ROUNDS") {
		for _, i := range w.random.Perm(len(faults)) {
			survived := t.Run(faults[i].name, func(t *testing.T) {
				faults[i].inject(w.in(t))
				w.in(t).awaitRecovery()
			})
			if !survived {
				return
			}
		}
	}
}

// TestFleetUpgrade replaces HelmApp with HelmOp under a running manager, as a Rancher upgrade does.
func TestFleetUpgrade(t *testing.T) {
	if os.Getenv("FLEET_DIR") == "" {
		t.Skip("skipped: set FLEET_DIR to a Fleet that has HelmOps")
	}
	w := start(t, lab.Options{PinnedFleet: true})
	newer, err := tools.FindFleet(t.Context(), t.Output())
	w.Must(err)
	for range 4 {
		w.addSimulated(nil)
	}
	w.addReal()
	w.awaitRecovery()
	before := w.charts()

	w.Must(w.UpgradeFleet(t.Context(), newer))
	w.real.StopAgent()
	w.Must(w.real.StartAgent(t.Context()))
	w.AwaitGone(w.Management, rig.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "helmapps.fleet.cattle.io"))
	w.change()
	w.awaitRecovery()
	// On the newer Fleet the probe is never embedded.
	if after := w.charts(); after != 2*5 || before != after && (!w.Share || before != 5) {
		t.Errorf("%d charts came as HelmApps and %d come as HelmOps, want two for each of five clusters", before, after)
	}
}

// charts counts the releases that are delivered as HelmApps or HelmOps.
func (w world) charts() (count int) {
	for _, cluster := range append(slices.Clone(w.clusters), realKey) {
		count += len(w.chartBundles(cluster))
	}
	return count
}
