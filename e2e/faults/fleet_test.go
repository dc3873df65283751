//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func removeFleetCRDs(w world) {
	ctx := w.T.Context()
	crds, err := lab.ReadCRDs(w.Fleet.CRDs)
	w.Must(err)
	w.Must(w.StopFleet(ctx))
	for _, crd := range crds {
		w.Must(w.Management.Client.Delete(ctx, crd))
	}
	for _, crd := range crds {
		w.Eventually(crd.Name+" to go", func(ctx context.Context) error { return w.clear(ctx, crd) })
	}
	w.Eventually("every cluster to show it", func(context.Context) error {
		for _, cluster := range append(slices.Clone(w.clusters), realKey) {
			if slices.ContainsFunc(w.Record(cluster).Status.Addons, func(s v1alpha1.AddonStatus) bool { return s.State == v1alpha1.StateReady }) {
				return fmt.Errorf("an add-on of %s is still called Ready", cluster)
			}
		}
		return nil
	})
	w.Must(errors.Join(w.Management.InstallCRDs(ctx, crds...), w.StartFleet(ctx)))
	w.awaitRecovery()
	w.change()
}

// clear removes the finalizers that hold a deleted CRD, as one does after uninstalling Fleet. It returns nil once that is gone.
func (w world) clear(ctx context.Context, crd *lab.CRD) error {
	if err := w.Management.Client.Get(ctx, rig.Key(crd.Name), &lab.CRD{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(rig.FleetAPI)
	list.SetKind(crd.Spec.Names.Kind + "List")
	errs := []error{errors.New("it exists"), w.Management.Client.List(ctx, list)}
	for _, object := range list.Items {
		errs = append(errs, w.Management.Client.Patch(ctx, &object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	}
	return errors.Join(errs...)
}

// emptyChartBundles does to the real cluster's Bundles what an upgrade of Fleet's CRDs from 0.12 does.
func emptyChartBundles(w world) {
	w.FleetProcesses[lab.HelmController("")].Kill()
	for _, bundle := range w.chartBundles(realKey) {
		w.Patch(w.Management, bundle, `{"spec":{"helmAppOptions":null,"helmOpOptions":null}}`)
	}
	for _, addon := range []string{"calico", "probe"} {
		if addon == "probe" && w.embedsProbe() {
			continue
		}
		w.AwaitAddon(realKey, addon, "refused by the agent", func(s v1alpha1.AddonStatus) bool {
			return s.State == v1alpha1.StateFailed && strings.Contains(s.Message, "without its chart")
		})
	}
	w.deleteChartBundles(realKey) // as the end of the upgrade does
	for _, bundle := range w.chartBundles(realKey) {
		w.AwaitGone(w.Management, bundle)
	}
	// Only this controller: a restart of all of Fleet 0.16 imports each cluster again, and the agent can lose the race to register.
	w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object("coordination.k8s.io/v1", "Lease", lab.FleetNamespace+"/fleet-helmops-leader-election-shard")))
	w.Must(w.FleetProcesses[lab.HelmController("")].Restart())
}

// chartBundles names the Bundles that Fleet derives from a cluster's HelmApps or HelmOps.
func (w world) chartBundles(cluster string) (bundles []*unstructured.Unstructured) {
	for _, object := range w.FleetObjects(cluster) {
		if object.GetKind() == w.HelmKind {
			bundles = append(bundles, rig.Object(rig.FleetAPI, "Bundle", client.ObjectKeyFromObject(&object).String()))
		}
	}
	return bundles
}

func (w world) deleteChartBundles(cluster string) {
	for _, bundle := range w.chartBundles(cluster) {
		w.Must(w.Management.Client.Delete(w.T.Context(), bundle))
	}
	w.AwaitState(cluster, v1alpha1.StateWaiting, "calico")
}

// loseFleetNamespace brings about for certain what a race does when a Fleet Cluster soon follows another of its name.
func loseFleetNamespace(w world) {
	name, err := strconv.Unquote(rig.Field(w.Get(w.Management, rig.FleetAPI, "Cluster", w.some(1)[0]), "status.namespace"))
	w.Must(err)
	old := w.Get(w.Management, "v1", "Namespace", name)
	w.Must(w.Management.Client.Delete(w.T.Context(), old))
	w.Eventually("Fleet to make it again", func(ctx context.Context) error {
		now := old.DeepCopy()
		if err := w.Management.Client.Get(ctx, rig.Key(name), now); err != nil || now.GetUID() != old.GetUID() {
			return err
		}
		return errors.New("the old one is still there")
	})
	w.change()
}
