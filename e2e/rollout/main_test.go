//go:build e2e

// Package rollout tests changes, halts, rollbacks and removals through real Fleet.
package rollout

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// eu has the real agent, and is alone in its namespace.
const eu = "prod/eu-1"

// world is a rig with a workload cluster for the real agent, and one that all simulated agents share.
type world struct {
	*rig.Rig
	real, shared *lab.Workload
	agents       *lab.Agents
	// silenced stops the simulated agents of the namespace "silent".
	silenced *atomic.Bool
}

type steps map[string]func(*testing.T, world)

// together runs steps side by side, whatever -parallel says: they mostly wait.
func (w world) together(t *testing.T, all steps) {
	var running sync.WaitGroup
	for name, step := range all {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				inner := w
				inner.Rig = w.In(t)
				step(t, inner)
			})
		})
	}
	running.Wait()
}

// TestRollouts shares one lab, because a real agent takes a while to start. Each step has add-ons and sets of its own.
func TestRollouts(t *testing.T) {
	w := start(t)
	w.together(t, steps{
		"the simulated clusters install": installApp,
		"a silent agent":                 silentAgent,
		"a failed first install":         failedFirstInstall,
		"a Fleet Policy":                 policy,
		"a Kubernetes upgrade":           kubernetesUpgrade,
		"a changed built-in":             changedBuiltin,
		"history is bounded":             boundedHistory,
		"undo by a tenant":               undoByTenant,
		"undo by a class owner":          undoByClassOwner,
	})
	w.Must(w.real.StartAgent(t.Context()))
	w.together(t, steps{
		"fifty clusters":                   fiftyClusters,
		"add-ons with no repair install":   installUnrepaired,
		"uninstall":                        uninstall,
		"prune":                            prune,
		"pause":                            pause,
		"handovers keep the UIDs":          handovers,
		"a DaemonSet with no pods":         noPods,
		"a bad Calico change is not ready": breakCalico,
	})
	w.together(t, steps{"a missing workload is not ready": missingWorkloads})
	w.together(t, steps{"a paused Cluster": pausedCluster})
	w.together(t, steps{"removing the chart": removeChart})
	w.together(t, steps{"Calico is rolled back with the agent stopped": rescueCalico})
}

func start(t *testing.T) world {
	r := rig.Start(t, rig.Options{
		Lab: lab.Options{NoFitoutCRDs: true}, NoManager: true,
		ManagerArgs: []string{"--rescue-after=5s", "--revision-grace=4s"},
	})
	w := world{Rig: r, silenced: &atomic.Bool{}}
	w.installChart()
	r.StartManager()
	w.real = r.NewWorkload(lab.WorkloadOptions{Name: "eu-1", Controllers: true})
	w.real.SetHealth(byImage, lab.CalicoBrokenWhen(func(spec map[string]any) bool {
		mtu, _, _ := unstructured.NestedInt64(spec, "calicoNetwork", "mtu")
		return mtu == badMTU
	}))
	r.AddCluster(rig.Cluster{Key: eu, Class: "classes/a", Labels: map[string]string{"env": "dev"}}, w.real)
	w.shared = r.NewWorkload(lab.WorkloadOptions{Name: "shared"})
	var err error
	w.agents, err = r.SimulateAgents(func(cluster types.NamespacedName) bool {
		return cluster != rig.Key(eu) && (cluster.Namespace != "silent" || !w.silenced.Load())
	}, nil)
	r.Must(err)
	for i := range simulated {
		w.addSimulated(rig.Cluster{Key: fmt.Sprintf("edge/c-%02d", i), Class: "classes/a"})
	}
	return w
}

// addSimulated makes the Fleet Cluster first and with no kubeconfig, so that Fleet does not import the shared API server.
func (w world) addSimulated(c rig.Cluster) {
	key := rig.Key(c.Key)
	w.Apply(key.Namespace, fmt.Sprintf("{apiVersion: %s, kind: Cluster, metadata: {name: %s}, spec: {}}", rig.FleetAPI, key.Name))
	w.AddCluster(c, w.shared)
}

// byImage lets a change of values break a workload.
func byImage(object *unstructured.Unstructured) lab.Health {
	switch strings.Trim(rig.Field(object, imagePath), `"`) {
	case "broken":
		return lab.Unhealthy
	case "nowhere":
		return lab.NoPods
	}
	return lab.Healthy
}
