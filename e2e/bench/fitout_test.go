//go:build e2e

package bench

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// releases is how many each cluster gets: OLM has two.
const releases = 4

// workspaceSet has the default rollout, so a change goes to one cluster and then to a quarter at a time.
func workspaceSet(value, except string) string {
	overrides := "[]"
	if except != "" {
		overrides = "[{clusterNames: [" + except + "], values: {value: other}}]"
	}
	return fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: {name: about, namespace: %[1]s}
data:
  about.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: about}
    data:
      cluster: {{ .Cluster.metadata.name }}
      value: {{ .Values.value }}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: about, namespace: %[1]s}
spec: {namespace: default, steps: [{name: main, manifests: [{configMap: about, template: true}]}]}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: base, namespace: %[1]s}
spec:
  clusters: {selector: {}}
  addons: [{name: olm}, {name: aws-ebs-csi}, {name: about, values: {value: %s}, overrides: %s}]
`, workspaceName, value, overrides)
}

type withFitout struct {
	*workspace
	// peak is the most memory that the manager has had.
	peak atomic.Uint64
}

func (f *withFitout) fill() {
	f.deploys(releases*f.size, func() {
		f.Apply("", workspaceSet("first", ""))
		// Plain Fleet has no ClusterGroup and no copy of each Cluster's data either.
		f.StartManager("--registration=existing", fmt.Sprint("--no-cluster-data=", os.Getenv("CLUSTER_DATA") != "1"))
		f.T.Logf("profiles are at %s", f.ProfilerURL)
		go f.followMemory(f.T.Context())
	})
	f.awaitSet()
}

func (f *withFitout) change(value, except string) {
	f.deploys(f.changed(except), func() { f.Apply("", workspaceSet(value, except)) })
	f.awaitSet()
}

// changed is how many clusters a change reaches.
func (w *workspace) changed(except string) int {
	if except != "" {
		return 1
	}
	return w.size
}

func (f *withFitout) followMemory(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		usage, _ := process.UsageOf(f.Manager) // zero during a restart
		f.peak.Store(max(f.peak.Load(), usage.Memory))
	}
}

// awaitSet waits until every add-on is ready everywhere, and every rollout is over.
func (f *withFitout) awaitSet() {
	f.await("add-ons ready", func() (ready int, done bool) {
		var set v1alpha1.AddonSet
		f.Must(f.Management.Client.Get(f.T.Context(), rig.Key(workspaceName+"/base"), &set))
		f.Must(f.Manager.Crashed())
		done = set.Status.ObservedGeneration == set.Generation && int(set.Status.ReadyClusters) == f.size
		for _, entry := range set.Status.Addons {
			ready += int(entry.Ready)
			done = done && entry.Phase == v1alpha1.RolloutComplete
		}
		return ready, done
	})
}

func (f *withFitout) reportQuiet(b *testing.B) {
	before := f.used()
	f.reportWrites(b, fmt.Sprintf("Writes when idle for %s", idleFor), func() { time.Sleep(idleFor) })
	figure(b, "The manager's CPU in that time", seconds(f.used().fitout-before.fitout), "health checks, every minute")
	f.reportWrites(b, "Writes after a restart", func() {
		f.Manager.Kill()
		f.Must(f.Manager.Restart())
		f.await("passes", func() (int, bool) {
			passes, _ := f.Metric(b.Context(), `controller_runtime_reconcile_time_seconds_count{controller="clusteraddons"}`) // zero until it serves
			return int(passes), int(passes) >= f.size
		})
		time.Sleep(20 * time.Second) // a new manager neither advances nor halts a rollout at first
		f.awaitIdle()
	})
	figure(b, "The manager's CPU for that restart", seconds(f.used().fitout), "until it is idle again")
}

// reportWrites counts requests on the management cluster: events and failed requests too, but not Leases.
func (f *withFitout) reportWrites(b *testing.B, measure string, act func()) {
	simulated := f.simulated.Writes()
	writes := f.ManagerWrites(act)
	for _, write := range writes[:min(len(writes), 40)] {
		b.Log(write)
	}
	simulated = f.simulated.Writes() - simulated
	target(b, measure, float64(len(writes)+simulated), 0, "%d on the management cluster, %d on workload clusters", len(writes), simulated)
}
