//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	w.settle()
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
	for _, chart := range w.List(w.Management, rig.FleetAPI, w.HelmKind, rig.Of(realKey)) {
		bundle := rig.Object(rig.FleetAPI, "Bundle", client.ObjectKeyFromObject(&chart).String())
		w.Patch(w.Management, bundle, `{"spec":{"helmAppOptions":null,"helmOpOptions":null}}`)
	}
	for _, addon := range []string{"calico", "probe"} {
		w.AwaitAddon(realKey, addon, "refused by the agent", func(s v1alpha1.AddonStatus) bool {
			return s.State == v1alpha1.StateFailed && strings.Contains(s.Message, "without its chart")
		})
	}
	w.Must(errors.Join(w.StopFleet(w.T.Context()), w.StartFleet(w.T.Context())))
}
