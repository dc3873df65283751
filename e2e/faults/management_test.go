//go:build e2e

package faults

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab/faultproxy"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func killManager(w world) {
	w.publish()
	w.addSimulated(nil)
	for range 6 {
		w.afterSomeWrites()
		w.Must(w.Manager.Restart())
	}
}

func killLeader(w world) {
	alone := w.Manager
	alone.Stop()
	leader := w.StartManager("--leader-elect")
	first := w.awaitLeader("")
	standby := w.StartManager("--leader-elect")
	w.change()
	w.afterSomeWrites()
	leader.Kill()
	w.awaitLeader(first)
	w.awaitRecovery()
	standby.Stop()
	w.Must(alone.Restart())
}

// awaitLeader waits until the Lease is held, and not by former.
func (w world) awaitLeader(former string) (holder string) {
	w.Eventually("a new leader", func(ctx context.Context) error {
		var lease coordinationv1.Lease
		err := w.Management.Client.Get(ctx, rig.Key(rig.Namespace+"/fitout"), &lease)
		if holder = ptr.Deref(lease.Spec.HolderIdentity, ""); err == nil && (holder == "" || holder == former) {
			err = fmt.Errorf("the Lease is held by %q", holder)
		}
		return err
	})
	return holder
}

func restartAPIServer(w world) {
	w.change()
	w.afterSomeWrites()
	w.Management.StopServer()
	time.Sleep(time.Duration(w.random.IntN(5000)) * time.Millisecond)
	w.Must(w.Management.StartServer(w.T.Context()))
}

// refuseRequests wants the change to arrive while the refusals go on.
func refuseRequests(w world) {
	w.proxy.SetShare(0.3)
	defer w.proxy.SetShare(0)
	w.publish()
	w.addSimulated(nil)
	w.awaitRecovery()
	if injected := w.proxy.Injected(); len(injected) != len(faultproxy.Faults) {
		w.T.Errorf("not every kind of refusal was tried: %v", injected)
	}
}

// deleteByHand deletes all of a cluster's Fleet objects, or its record, in the middle of a rollout.
// First it deletes the Bundles that Fleet has derived, which a rollout would bring back by the way.
func deleteByHand(w world) {
	w.deleteChartBundles(realKey)
	w.awaitRecovery()
	w.change()
	for _, cluster := range append(w.some(2), realKey) {
		w.afterSomeWrites()
		for _, object := range w.FleetObjects(cluster) {
			w.Must(client.IgnoreNotFound(w.Management.Client.Delete(w.T.Context(), &object)))
		}
	}
	w.awaitRecovery()
	w.change()
	for _, cluster := range append(w.some(2), realKey) {
		w.afterSomeWrites()
		w.Must(w.Management.Client.Delete(w.T.Context(), w.Record(cluster)))
	}
}
