//go:build e2e

package migrate

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/migrate"
)

const imagePath = "spec.template.spec.containers.0.image"

func TestLeavingResourceSets(t *testing.T) {
	w := start(t)
	for _, stage := range []struct {
		name string
		run  func(*world)
	}{
		{"the manager waits for its turn", waitsForItsTurn},
		{"dry run", dryRun},
		{"failed adoption and revert", failedAdoption},
		{"apply", apply},
		{"one writer on each cluster", oneWriter},
		{"drift", drift},
		{"retire", retire},
		{"CCM to the catalog", ccmToCatalog},
		{"EBS CSI to the catalog", ebsToCatalog},
		{"Calico to the catalog", calicoToCatalog},
		{"off a Bundle", offABundle},
		{"a class gives the same offline", sameAsTopologyController},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.run(w.in(t)) }) {
			return
		}
	}
}

// waitsForItsTurn applies one converted set as Git would, and an add-on that has an object of the Reconcile set's.
func waitsForItsTurn(w *world) {
	own := slices.DeleteFunc(slices.Clone(w.turtles), func(o *unstructured.Unstructured) bool {
		return o.GetName() != "crs-ccm" && o.GetName() != "cloud-controller-manager-addon"
	})
	converted := w.Fitout(w.Encode(own...), "convert", "-f", "-")
	if converted.Code != 0 {
		w.T.Fatalf("convert: %+v", converted)
	}
	w.Apply("prod", converted.Stdout+fmt.Sprintf(`
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: rival}
spec: {steps: [{name: all, manifests: [{inline: %q}]}]}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: rival}
spec: {clusters: {selector: {}}, addons: [{name: rival, adopt: true}]}
`, widgetCRD))
	for _, cluster := range []string{first, second} {
		w.AwaitReason(cluster, "crs-ccm", v1alpha1.ReasonResourceSetActive)
		w.contains(w.AwaitReason(cluster, "rival", v1alpha1.ReasonResourceSetActive).Message, "ClusterResourceSet widgets", "Widget default/one")
		if objects := w.FleetObjects(cluster); len(objects) > 0 {
			w.T.Fatalf("%s has %s before its turn", cluster, objects[0].GetName())
		}
	}
	for _, kind := range []string{"AddonSet", "Addon"} {
		w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object(v1alpha1.GroupVersion.String(), kind, "prod/rival")))
	}
}

// dryRun leaves the second cluster with older content, as ApplyOnce does.
func dryRun(w *world) {
	w.setImage(w.two, rig.Object("apps/v1", "DaemonSet", ccm), "example.com/ccm:old")
	w.Patch(w.two.Server, rig.Object("v1", "Secret", "default/widgets"), `{"stringData":{"password":"battery-staple"}}`)
	output, write := w.untilFirstWrite([]string{"migrate"})
	if write != "" || output.Code != 1 {
		w.T.Fatalf("want no write and exit code 1, got %q and %+v", write, output)
	}
	w.T.Log(output.Stdout)
	w.contains(output.Stdout, `- "example.com/ccm:old"`, `+ "registry.k8s.io/provider-aws/cloud-controller-manager:v1.28.3"`, "data.password", "--accept-differences")
	for _, secret := range []string{password, "battery-staple"} {
		if strings.Contains(output.Stdout, secret) || strings.Contains(output.Stdout, base64.StdEncoding.EncodeToString([]byte(secret))) {
			w.T.Errorf("the output shows a secret:\n%s", output.Stdout)
		}
	}
	report, unchanged := w.migrate(0, "--cluster", first), 0
	for _, set := range allSets {
		unchanged += len(w.move(report, first, set, migrate.Pending).Having(migrate.Unchanged))
	}
	if unchanged != len(w.objects) {
		w.T.Errorf("%d objects are unchanged, want %d", unchanged, len(w.objects))
	}
	output, write = w.untilFirstWrite(w.command([]string{"--cluster", second, "--apply"}))
	if write != "" {
		w.T.Fatalf("a blocked cluster led to %s", write)
	}
	w.move(w.report(1, output), second, "crs-ccm", migrate.Blocked)
}

const refuseTheAgent = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [daemonsets], resourceNames: [ebs-csi-node]}]
  validations: [{expression: "!request.userInfo.username.startsWith('system:serviceaccount:')", message: it is frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}
`

// failedAdoption has the cluster refuse one object to the agent, after Helm has taken others.
func failedAdoption(w *world) {
	w.Must(w.one.Apply(w.T.Context(), "default", []byte(refuseTheAgent)))
	w.migrate(0, "--cluster", first, "--resource-set", "widgets", "--apply")
	w.resourceSets("crs-ccm", "crs-cni", "crs-csi", "widgets (paused)", "widgets-unmigrated")
	w.Eventually("the adoption to fail", func(context.Context) error {
		move := w.move(w.migrate(1, "--cluster", first, "--resource-set", "crs-csi", "--apply", "--timeout", "2s"), first, "crs-csi", migrate.Failed)
		if !strings.Contains(move.Reason, "it is frozen") {
			return errors.New(move.Reason)
		}
		return nil
	})
	w.contains(rig.Field(w.Get(w.one.Server, "v1", "ServiceAccount", "kube-system/ebs-csi-node-sa"), "metadata.annotations"), "meta.helm.sh/release-name")

	capiOnSecond := w.watchCAPI(w.two)
	report := w.killedAtEachWrite(8, "--cluster", first, "--revert", "--apply")
	w.move(report, first, "crs-csi", migrate.Reverted)
	w.move(report, first, "widgets", migrate.Reverted)
	w.resourceSets(allSets...)
	w.Eventually("the releases to be forgotten", func(context.Context) error {
		// The agent finishes the attempt that it is in, so a failed revision may come late.
		for _, release := range w.List(w.one.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm", "status": "deployed"}) {
			if !strings.Contains(release.GetName(), "fleet-agent") {
				return fmt.Errorf("%s is there", release.GetName())
			}
		}
		return nil
	})
	w.untouched()
	if objects, writes := w.FleetObjects(first), capiOnSecond(); len(objects)+len(writes) > 0 {
		w.T.Errorf("%d Fleet objects are left, and Cluster API wrote %v on the other cluster", len(objects), writes)
	}
	if annotations := w.Get(w.one.Server, "apps/v1", "Deployment", "default/widgets").GetAnnotations(); annotations["meta.helm.sh/release-name"] != "" {
		w.T.Errorf("Helm's annotations are left: %v", annotations)
	}
	w.Must(w.one.Client.Delete(w.T.Context(), rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "frozen")))
}

func apply(w *world) {
	capiOnSecond := w.watchCAPI(w.two)
	report := w.killedAtEachWrite(8, "--cluster", first, "--apply")
	for _, set := range allSets {
		w.move(report, first, set, migrate.Migrated)
	}
	w.AwaitState(first, v1alpha1.StateReady, allSets...)
	w.untouched()
	for _, object := range w.objects {
		if live := w.live(w.one, object); live.GetAnnotations()["objectset.rio.cattle.io/id"] == "" {
			w.T.Errorf("Fleet has not adopted %s %s", live.GetKind(), live.GetName())
		}
	}
	w.resourceSets("crs-ccm", "crs-cni", "crs-csi", "widgets (paused)", "widgets-unmigrated")
	for _, set := range allSets {
		w.AwaitReason(second, set, v1alpha1.ReasonResourceSetActive)
	}
	if objects, writes := w.FleetObjects(second), capiOnSecond(); len(objects)+len(writes) > 0 {
		w.T.Errorf("the cluster that stays has %d Fleet objects, and Cluster API wrote %v on it", len(objects), writes)
	}
}

// oneWriter syncs the Cluster and the set from Git, with an edit of the Secret that both sides read.
func oneWriter(w *world) {
	capiOnFirst, capiOnSecond := w.watchCAPI(w.one), w.watchCAPI(w.two)
	w.Apply("prod", rig.Cluster{Key: first, Labels: labels}.YAML()+widgetSet(strings.Replace(widgetServer, "widgets:1", "widgets:2", 1)))
	for _, on := range []*lab.Workload{w.one, w.two} {
		w.awaitField(on, rig.Object("apps/v1", "Deployment", "default/widgets"), imagePath, "widgets:2")
	}
	w.AwaitState(first, v1alpha1.StateReady, "widgets")
	if onFirst, onSecond := capiOnFirst(), capiOnSecond(); len(onFirst) > 0 || len(onSecond) == 0 {
		w.T.Errorf("Cluster API wrote %v on the cluster that left, and %v on the one that stays", onFirst, onSecond)
	}
}

func drift(w *world) {
	once, continuous := rig.Object("apps/v1", "Deployment", "kube-system/ebs-csi-controller"), rig.Object("apps/v1", "DaemonSet", ccm)
	widget := rig.Object("example.com/v1", "Widget", "default/one")
	w.setEntry("crs-ccm", `{"name":"crs-ccm","adopt":true}`)
	w.setImage(w.one, once, "example.com/by-hand:1")
	w.setImage(w.one, continuous, "example.com/by-hand:1")
	w.Must(w.one.Client.Delete(w.T.Context(), widget.DeepCopy()))
	w.awaitField(w.one, continuous, imagePath, "cloud-controller-manager:v1.28.3")
	w.Eventually("the Widget to come back", func(ctx context.Context) error { return w.one.Client.Get(ctx, rig.Key("default/one"), widget) })
	w.AwaitAddon(first, "crs-csi", "drifted", func(s v1alpha1.AddonStatus) bool { return len(s.Drifted) > 0 })
	w.contains(rig.Field(w.live(w.one, once), imagePath), "by-hand")
}

func retire(w *world) {
	for _, set := range w.migrate(1, "--retire", "--apply").ResourceSets {
		w.contains(set.Reason, "still serves eu-2")
	}
	w.resourceSets("crs-ccm", "crs-cni", "crs-csi", "widgets (paused)", "widgets-unmigrated")
	w.migrate(0, "--apply", "--accept-differences")
	w.AwaitState(first, v1alpha1.StateReady, allSets...)
	before := w.snapshot(w.one)

	report := w.killedAtEachWrite(16, "--retire", "--apply", "--resource-set", strings.Join(allSets, ","))
	if len(report.ResourceSets) != len(allSets) {
		w.T.Errorf("want each set retired, got %+v", report.ResourceSets)
	}
	w.resourceSets()
	w.Consistently("the sources", 2*time.Second, func(context.Context) error {
		for name, kind := range map[string]string{
			"calico-cni": "ConfigMap", "cloud-controller-manager-addon": "ConfigMap", "aws-ebs-csi-driver-addon": "ConfigMap",
			"widget-crd": "ConfigMap", "widget-server": "Secret",
		} {
			if owners := w.Get(w.Management, "v1", kind, "prod/"+name).GetOwnerReferences(); len(owners) > 0 {
				return fmt.Errorf("%s is owned by %v", name, owners)
			}
		}
		return nil
	})
	if bindings := w.List(w.Management, addonsAPI, "ClusterResourceSetBinding"); len(bindings) > 0 {
		w.T.Errorf("a binding is left: %s", rig.Field(&bindings[0], "spec"))
	}
	w.AwaitState(first, v1alpha1.StateReady, allSets...)
	w.before = before
	w.untouched()
}
