//go:build e2e

// Package faults breaks things around a running manager. docs/reliability.md lists the faults and what must hold after each.
package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/faultproxy"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	setKey = "prod/base"
	// realKey has a real API server and Fleet's real agent.
	realKey = "prod/real"
)

// world is a rig whose manager reaches the management cluster through a proxy that can fail requests.
type world struct {
	*rig.Rig
	*state
}

// state is what subtests share.
type state struct {
	random    *rand.Rand
	proxy     *faultproxy.Proxy
	mirrorDir string
	simulated *lab.Simulated
	witness   *witness
	// real is nil until addReal.
	real *lab.Workload
	// clusters are the simulated ones, and created counts all that there have been.
	clusters []string
	created  int
	// chart and value are the numbers of the probe's latest version and value.
	chart, value int
	// uids and realUIDs are the objects on the clusters when all was last Ready.
	uids     map[string]map[string]types.UID
	realUIDs rig.UIDs
}

// number reads a variable of the environment, which is 1 by default.
func number(t *testing.T, variable string) int {
	text, set := os.LookupEnv(variable)
	value, err := strconv.Atoi(text)
	if !set {
		return 1
	}
	if err != nil || value < 0 {
		t.Fatalf("%s=%s is not a whole number", variable, text)
	}
	return value
}

func start(t *testing.T, options lab.Options) world {
	seed := uint64(number(t, "FAULT_SEED"))
	t.Logf("the seed is %d", seed)
	w := world{state: &state{random: rand.New(rand.NewPCG(seed, 0)), mirrorDir: t.TempDir(), uids: map[string]map[string]types.UID{}}}
	const calico = "tigera-operator-v3.31.7.tgz"
	if err := os.Symlink(testdata.Path(t, "upstream", calico), filepath.Join(w.mirrorDir, calico)); err != nil {
		t.Fatal(err)
	}
	// Two workers for twenty clusters are fewer than a tenth of them can tie up.
	w.Rig = rig.Start(t, rig.Options{Lab: options, MirrorDir: w.mirrorDir, NoManager: true, ManagerArgs: []string{"--concurrency=2", "--health-interval=5s"}})
	var err error
	w.proxy, err = faultproxy.Start(w.Management.Config, seed)
	w.Must(err)
	t.Cleanup(w.proxy.Close)
	w.Must(w.proxy.Kubeconfig(w.ManagerKubeconfig, w.ManagerKubeconfig))
	w.witness = startWitness(t, w.Management)
	w.simulated, err = w.SimulateClusters(w.witness.agent)
	w.Must(err)
	w.StartManager()
	w.publish()
	return w
}

func (w world) in(t *testing.T) world { return world{w.In(t), w.state} }

// addSimulated creates a simulated cluster, and returns its key.
func (w world) addSimulated(labels map[string]string) string {
	w.created++
	key := fmt.Sprintf("prod/sim-%d", w.created)
	w.AddCluster(rig.Cluster{Key: key, Labels: labels, PodCIDR: fmt.Sprintf("10.%d.0.0/16", len(w.clusters))}, nil)
	w.Must(w.simulated.Attach(w.T.Context(), rig.Key(key)))
	w.clusters = append(w.clusters, key)
	return key
}

func (w world) addReal() {
	w.real = w.NewWorkload(lab.WorkloadOptions{Name: "real"})
	w.witness.real.Store(w.real)
	w.AddCluster(rig.Cluster{Key: realKey, Labels: map[string]string{"real": "yes"}}, w.real)
	w.Must(w.real.StartAgent(w.T.Context()))
}

// some picks simulated clusters at random.
func (w world) some(count int) []string {
	picked := slices.Clone(w.clusters)
	w.random.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	return picked[:count]
}

// afterSomeWrites returns as the manager makes one of its next few writes, or when it has none to make.
func (w world) afterSomeWrites() {
	until := w.proxy.Writes() + 1 + w.random.IntN(30)
	for end := time.Now().Add(10 * time.Second); w.proxy.Writes() < until && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

// awaitRecovery waits, without helping, until the latest change runs everywhere. Then it checks what must hold after any fault.
func (w world) awaitRecovery() {
	w.T.Helper()
	all := slices.Clone(w.clusters)
	if w.real != nil {
		all = append(all, realKey)
	}
	w.Eventually("the latest change to be Ready everywhere", func(ctx context.Context) error {
		var set v1alpha1.AddonSet
		if err := w.Management.Client.Get(ctx, rig.Key(setKey), &set); err != nil {
			return err
		}
		for _, entry := range set.Status.Addons {
			if entry.Failure != nil {
				w.T.Fatalf("the rollout of %s has halted, and needs a person: %s", entry.Name, entry.Message)
			}
		}
		if err := w.upToDate(ctx, all...); err != nil {
			return err
		}
		if int(set.Status.ReadyClusters) != len(all) || slices.ContainsFunc(set.Status.Addons, func(s v1alpha1.EntryStatus) bool { return s.Phase != v1alpha1.RolloutComplete }) {
			return fmt.Errorf("the set says %+v", set.Status)
		}
		return nil
	})
	w.Must(errors.Join(w.Manager.Crashed(), w.witness.lies()))
	for _, key := range w.clusters {
		now := w.simulated.Cluster(rig.Key(key)).UIDs()
		for _, path := range slices.Sorted(maps.Keys(w.uids[key])) {
			if now[path] != w.uids[key][path] {
				w.T.Fatalf("%s on %s was deleted or created anew", path, key)
			}
		}
		w.uids[key] = now
	}
	if w.real != nil {
		if got := rig.Field(w.Get(w.real.Server, "v1", "ConfigMap", "default/probe"), "data.value"); got != strconv.Quote(w.probeValue()) {
			w.T.Fatalf("all is Ready, and the real cluster has the value %s, not %s", got, w.probeValue())
		}
		if w.realUIDs != nil {
			w.SameUIDs(w.real, w.realUIDs)
		}
		w.realUIDs = w.UIDsOf(w.real, realKey)
	}
}

// upToDate checks that every add-on of those clusters is ready, the probe at the set's latest revision.
func (w world) upToDate(ctx context.Context, clusters ...string) error {
	var set v1alpha1.AddonSet
	if err := w.Management.Client.Get(ctx, rig.Key(setKey), &set); err != nil || set.Status.ObservedGeneration != set.Generation {
		return errors.Join(err, errors.New("the set's status is of an earlier change"))
	}
	latest := set.Status.Addons[len(set.Status.Addons)-1].Revision
	var behind []string
	for _, key := range clusters {
		var record v1alpha1.ClusterAddons
		if err := w.Management.Client.Get(ctx, rig.Key(key), &record); err != nil {
			return err
		}
		if probe := record.Spec.Addon("probe"); probe == nil || probe.Revision != latest || record.Status.ObservedGeneration != record.Generation {
			behind = append(behind, key+" is not at the latest revision")
		}
		for _, addon := range record.Status.Addons {
			if addon.State != v1alpha1.StateReady {
				behind = append(behind, fmt.Sprintf("%s on %s is %s (%s): %s", addon.Name, key, addon.State, addon.Reason, addon.Message))
			}
		}
	}
	if len(behind) > 0 {
		return errors.New(strings.Join(behind, "\n"))
	}
	return nil
}
