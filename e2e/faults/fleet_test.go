//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

// loseValues makes the real cluster's values disagree with their hash before the agent has applied them, as a failed write of Fleet's does.
func loseValues(w world) {
	if w.HelmKind == "HelmApp" {
		w.T.Skip("Fleet 0.12.0 keeps values in the BundleDeployment")
	}
	w.real.StopAgent()
	w.change()
	var secret corev1.Secret
	w.Eventually("Fleet to pass the new value on", func(ctx context.Context) error {
		for _, d := range w.Deployments(realKey) {
			err := w.Management.Client.Get(ctx, client.ObjectKeyFromObject(&d), &secret)
			if err == nil && strings.Contains(string(secret.Data["values"]), w.probeValue()) && rig.Field(&d, "spec.deploymentID") != rig.Field(&d, "status.appliedDeploymentID") {
				return nil
			}
		}
		return errors.New("no BundleDeployment has it")
	})
	w.Patch(w.Management, &secret, `{"stringData":{"values":"{}"}}`)
	w.Patch(w.Management, rig.Object(rig.FleetAPI, "Bundle", "prod/"+secret.Name), fmt.Sprintf(`{"metadata":{"annotations":{"look-again":%q}}}`, w.probeValue()))
	w.Eventually("Fleet to write the Secret again", func(ctx context.Context) error {
		err := w.Management.Client.Get(ctx, client.ObjectKeyFromObject(&secret), &secret)
		if err == nil && string(secret.Data["values"]) == "{}" {
			err = errors.New("it has not")
		}
		return err
	})
	w.Must(w.real.StartAgent(w.T.Context()))
}
