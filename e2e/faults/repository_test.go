//go:build e2e

package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// outage is longer than a rollout puts up with an error of the change itself.
const outage = 17 * time.Second

// breakRepository first keeps a new chart from the manager, and then one that the manager has from Fleet.
func breakRepository(fault mirror.Fault) func(world) {
	return func(w world) {
		for i, begin := range []func(){w.publish, w.change} {
			w.Mirror.SetFault(fault)
			begin()
			if i == 1 && w.embedsProbe() { // Fleet needs no repository for it
				w.awaitRecovery()
				w.Mirror.SetFault("")
				return
			}
			w.Eventually("a cluster to name the repository", func(ctx context.Context) error {
				var records v1alpha1.ClusterAddonsList
				err := w.Management.Client.List(ctx, &records, client.InNamespace("prod"))
				if err == nil && !slices.ContainsFunc(records.Items, lacksSource) {
					err = errors.Join(errors.New("none does"), w.upToDate(ctx, realKey))
				}
				return err
			})
			time.Sleep(outage)
			w.Mirror.SetFault("")
			w.awaitRecovery()
		}
	}
}

func lacksSource(record v1alpha1.ClusterAddons) bool {
	return record.Status.Addon("probe").Reason == v1alpha1.ReasonSourceUnavailable
}

// slowRepository also wants a new cluster to get its network before the repository has answered for the new chart.
func slowRepository(w world) {
	w.awaitNetwork(w.addSimulated(nil)) // the manager may have restarted since it last rendered Calico
	w.awaitRecovery()
	w.Mirror.SetFault(mirror.Slow)
	defer w.Mirror.SetFault("")
	asked := len(w.Mirror.Requests())
	w.publish()
	w.Eventually("the manager to ask the repository", func(context.Context) error {
		if len(w.Mirror.Requests()) == asked {
			return errors.New("it has not")
		}
		return nil
	})
	w.awaitNetwork(w.addSimulated(nil))
	for _, object := range w.List(w.Management, rig.FleetAPI, w.HelmKind) {
		if rig.Field(&object, "spec.helm.version") == `"`+probeVersion(w.chart)+`"` {
			w.T.Fatalf("a new cluster's network came only after the slow chart, which %s has", object.GetName())
		}
	}
	time.Sleep(outage)
}

func (w world) awaitNetwork(cluster string) {
	w.Eventually("the network of "+cluster, func(context.Context) error {
		if !w.simulated.Cluster(rig.Key(cluster)).HasNetwork() {
			return errors.New("it has none")
		}
		return nil
	})
}
