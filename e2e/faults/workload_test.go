//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func hangClusters(w world) {
	// A manager that has just restarted would only be connecting, which holds no worker and proves nothing.
	w.change()
	w.awaitRecovery()
	hung := w.some((len(w.clusters) + 1) / 10)
	for _, key := range hung {
		w.simulated.SetHung(rig.Key(key), true)
		defer w.simulated.SetHung(rig.Key(key), false)
	}
	// waits passes if the manager waits on each of them, for a request that it sent between those times.
	waits := func(after, before time.Time) error {
		for _, key := range hung {
			if since := w.simulated.Cluster(rig.Key(key)).WaitingSince(); !since.After(after) || since.After(before) {
				return fmt.Errorf("it waits on %s since %s", key, since)
			}
		}
		return nil
	}
	w.Eventually("the manager to wait on each of them", func(context.Context) error { return waits(time.Time{}, time.Now()) })
	touched := time.Now()
	// Those reads are in the background, and hold no worker. A pass calls them off, and reads for itself.
	for _, key := range hung {
		w.Patch(w.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", key), fmt.Sprintf(`{"metadata":{"annotations":{"touched":"%d"}}}`, w.value))
	}
	w.Eventually("a pass to wait on each of them", func(context.Context) error { return waits(touched, time.Now()) })
	added := time.Now()
	w.awaitNetwork(w.addSimulated(nil))
	if err := waits(touched, added); err != nil {
		w.T.Errorf("a new cluster got its network only once the manager had given up on a hung one: %v", err)
	}

	for _, key := range hung {
		w.AwaitState(key, v1alpha1.StateUnknown, "calico", "aws-ccm")
	}
	w.change()
	healthy := slices.DeleteFunc(append(slices.Clone(w.clusters), realKey), func(key string) bool { return slices.Contains(hung, key) })
	w.Eventually("the change on every healthy cluster", func(ctx context.Context) error { return w.upToDate(ctx, healthy...) })
}

func killAgentInInstall(w world) {
	w.value++
	name := fmt.Sprintf("extra-%d", w.value)
	w.killAgentIn(name, "pending-install", func() {
		w.Apply("prod", w.probeAddon(name)+fmt.Sprintf(`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: %[1]s}
spec: {clusters: {selector: {matchLabels: {real: "yes"}}}, addons: [{name: %[1]s}]}
`, name))
	})
	begun := w.UIDsOf(w.real, realKey, name)
	w.AwaitState(realKey, v1alpha1.StateReady, name)
	w.SameUIDs(w.real, begun)
	w.change()
}

func killAgentInUpgrade(w world) { w.killAgentIn("probe", "pending-upgrade", w.publish) }

// killAgentIn holds a release's hook, so that the agent dies with its objects written and Helm's record still pending.
func (w world) killAgentIn(release, status string, begin func()) {
	hook := rig.Object("batch/v1", "Job", "default/"+release+"-hook")
	w.Must(client.IgnoreNotFound(w.real.Client.Delete(w.T.Context(), hook, client.PropagationPolicy("Background"))))
	w.real.SetHealth(lab.Named("default", hook.GetName(), lab.NoPods))
	defer w.real.SetHealth()
	begin()
	w.Eventually("the agent to wait for the hook", func(ctx context.Context) error {
		if len(w.List(w.real.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm", "name": release, "status": status})) == 0 {
			return errors.New("no release is " + status)
		}
		return w.real.Client.Get(ctx, client.ObjectKeyFromObject(hook), hook)
	})
	w.Must(w.real.RestartAgent(w.T.Context()))
}
