//go:build e2e

package lifecycle

import (
	"fmt"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func init() { cases["Gate"] = gate }

// gatedSet gives an add-on of the set's name, which has versions below a minor.
func gatedSet(name, below string, action v1alpha1.KubernetesUpgrades) string {
	return fmt.Sprintf(`---
apiVersion: %[1]s
kind: Addon
metadata: {name: %[2]s}
spec:
  versions: [{version: v1.0.0, kubernetes: "<%[3]s"}]
  steps: [{name: main, manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[2]s}}"}]}]
---
{apiVersion: %[1]s, kind: AddonSet, metadata: {name: %[2]s}, spec: {clusters: {selector: {}}, kubernetesUpgrades: %[4]s, addons: [{name: %[2]s}]}}
`, v1alpha1.GroupVersion, name, below, action)
}

func gate(w world) {
	g, ctx := NewWithT(w.T), w.T.Context()
	w.Must(rig.InstallGate(ctx, w.Kubernetes.Helm, w.Management))
	w.addClass("gate", "")
	w.Apply("gate", gatedSet("logs", "1.34", v1alpha1.KubernetesUpgradesWarn)+gatedSet("cni", "1.35", v1alpha1.KubernetesUpgradesDeny))
	// Cluster API's own webhook refuses a version until it has seen the last upgrade end.
	raise := func(key, version string, options ...client.PatchOption) AsyncAssertion {
		patch := `{"spec": {"topology": {"version": "` + version + `"}}}`
		return g.Eventually(func() string {
			return rig.TryPatch(ctx, w.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", key), patch, options...)
		}, "1m", "200ms")
	}
	override := func(key string) {
		w.Patch(w.Management, w.cluster(key), `{"metadata": {"annotations": {"`+v1alpha1.AllowKubernetesAnnotation+`": "1.35"}}}`)
	}
	refused := And(HavePrefix("refused: "), ContainSubstring("denied request: cni cannot follow"), ContainSubstring("cni has no version for Kubernetes 1.35"))

	for _, runtimeSDK := range []bool{false, true} {
		key := fmt.Sprint("gate/sdk-", runtimeSDK)
		w.runtimeSDK(runtimeSDK)
		w.addClassCluster(key, "v1.33.1", nil)
		raise(key, "v1.34.0", client.DryRunAll).Should(ContainSubstring("logs has no version for Kubernetes 1.34"))
		plan := w.Fitout("", "plan", "--live", "--kubernetes", "1.34", "--cluster", key)
		g.Expect(plan).To(And(HaveField("Code", 1), HaveField("Stdout", MatchRegexp(`cni +v1.0.0 +Deliver.*\n.*logs +v1.0.0 -> none +Error`))))

		w.Manager.Kill()
		raise(key, "v1.34.0").Should(HavePrefix("warned: "))
		w.controlPlaneRuns(key, "v1.34.0")
		raise(key, "v1.35.0", client.DryRunAll).Should(refused)
		raise(key, "v1.34.1").Should(BeEmpty())
		w.controlPlaneRuns(key, "v1.34.1")
		override(key)
		raise(key, "v1.35.0").Should(BeEmpty())
		w.controlPlaneRuns(key, "v1.35.0")
		w.Must(w.Manager.Restart())
	}

	// Without a class, the Cluster's override reaches the control plane through the manager.
	w.AddCluster(rig.Cluster{Key: "gate/plain", Version: "v1.34.3"}, nil)
	raisePlane := func() string {
		controlPlane := rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "gate/plain")
		return rig.TryPatch(ctx, w.Management, controlPlane, `{"spec": {"version": "v1.35.0"}}`, client.DryRunAll)
	}
	g.Eventually(raisePlane, "1m", "200ms").Should(refused)
	w.Apply("gate", gatedSet("cni", "1.35", v1alpha1.KubernetesUpgradesWarn))
	g.Eventually(raisePlane, "1m", "200ms").Should(And(HavePrefix("warned: "), ContainSubstring("cni, logs cannot follow")))
	override("gate/plain")
	g.Eventually(raisePlane, "1m", "200ms").Should(BeEmpty())
}
