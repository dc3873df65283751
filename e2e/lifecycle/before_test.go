//go:build e2e

package lifecycle

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func init() { cases["Before"] = testBefore }

// On Kubernetes 1.35, net prefers a version that does not fit 1.34. ccm asks to go first, and must not.
const leadingSet = `---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: net, namespace: before}
spec:
  upgradeOrder: Before
  versions:
    - {version: 1.1.0, kubernetes: "<1.35"}
    - {version: 1.4.0, kubernetes: ">=1.35"}
    - {version: 1.2.0, kubernetes: ">=1.34 <1.36"}
    - {version: 1.3.0, kubernetes: ">=1.34 <1.37"}
  steps: [{name: main, manifests: [{template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: net}, data: {version: '{{ .Version }}'}}"}]}]
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: ccm, namespace: before}
spec:
  role: ccm
  upgradeOrder: Before
  versions: [{version: 1.34.0, kubernetes: "<1.35"}, {version: 1.35.0, kubernetes: ">=1.34"}]
  steps: [{name: main, manifests: [{template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: ccm}, data: {version: '{{ .Version }}'}}"}]}]
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: set, namespace: before}
spec:
  clusters: {selector: {matchExpressions: [{key: left, operator: DoesNotExist}]}}
  addons: [{name: net}, {name: ccm}]
`

func testBefore(w world) {
	const held, jump, released, ignored = "before/held", "before/jump", "before/released", "before/ignored"
	g := NewWithT(w.T)
	w.runtimeSDK(true)
	w.addClass("before", "kubernetesVersions: [v1.34.3, v1.34.4, v1.35.0, v1.36.0]")
	w.Apply("before", leadingSet)
	agents, err := w.SimulateAgents(func(key types.NamespacedName) bool { return key.Namespace == "before" }, nil)
	w.Must(err)
	w.T.Cleanup(agents.Stop)
	netUnready := func() {
		agents.SetOutcome(func(d lab.Delivery) (outcome lab.Outcome) {
			if d.Labels[v1alpha1.AddonLabel] == "net" {
				outcome.NotReady = "its pods are starting"
			}
			return outcome
		})
	}
	workload := w.NewWorkload(lab.WorkloadOptions{Name: "before"})
	all := []string{held, jump, released, ignored}
	for _, key := range all {
		w.addClassCluster(key, "v1.34.3", workload)
	}
	for _, key := range all {
		w.awaitHold(key, v1alpha1.ReasonHookSet)
		w.awaitRunning(key, "ccm", "1.34.0")
	}

	// Cluster API and Fleet are still taking the last cluster in.
	g.Eventually(func() []lab.Write { return w.ManagerWrites(func() { time.Sleep(3 * time.Second) }) }, "2m").Should(BeEmpty())
	for _, key := range all {
		g.Expect(w.cluster(key).Annotations).To(HaveKeyWithValue(v1alpha1.UpgradeHookAnnotation, "net"), key)
	}

	// Applying the Cluster from Git leaves the hook, and a restart does not write it again.
	g.Expect(w.ManagerWrites(func() {
		w.Apply("", classCluster(held, "v1.34.3"))
		w.Must(w.Manager.Restart())
		time.Sleep(4 * time.Second)
	})).NotTo(ContainElement(HaveField("Group", clusterv1.GroupVersion.Group)))
	g.Expect(w.cluster(held).Annotations).To(HaveKeyWithValue(v1alpha1.UpgradeHookAnnotation, "net"))

	// A patch goes through, and the hook comes back.
	w.raise(held, "v1.34.4")
	w.controlPlaneRuns(held, "v1.34.4")
	w.Eventually("the patch upgrade to end", func(context.Context) error {
		// Cluster API notes its pending hooks before it gives the control plane a version, and the step only after that.
		annotations := w.cluster(held).Annotations
		if annotations[runtimev1.PendingHooksAnnotation]+annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation] != "" || annotations[v1alpha1.UpgradeHookAnnotation] != "net" {
			return fmt.Errorf("the Cluster has %v", annotations)
		}
		return nil
	})

	diff := w.Fitout(classCluster(held, "v1.35.0"), "diff", "--live", "--to", "-", "--addon", "net")
	g.Expect(diff.Stdout + diff.Stderr).To(ContainSubstring("it is to run 1.2.0 before the control plane"))
	g.Expect(diff.Stdout).NotTo(ContainSubstring("1.4.0"))

	// The hold needs no manager.
	w.Manager.Kill()
	netUnready()
	for key, version := range map[string]string{held: "v1.35.0", jump: "v1.36.0", released: "v1.35.0"} {
		w.raise(key, version)
		w.Eventually("Cluster API to wait for the hook on "+key, func(context.Context) error {
			topology := meta.FindStatusCondition(w.cluster(key).Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
			if topology == nil || !strings.Contains(topology.Message, v1alpha1.UpgradeHookAnnotation) {
				return fmt.Errorf("it says %v", topology)
			}
			return nil
		})
	}
	w.Must(w.Manager.Restart())
	w.AwaitAddon(held, "net", "unhealthy at 1.2.0", func(s v1alpha1.AddonStatus) bool { return s.Version == "1.2.0" && s.Reason == v1alpha1.ReasonUnhealthy })
	w.Must(w.Manager.Restart())
	w.Consistently("the control plane to wait", 3*time.Second, func(ctx context.Context) error {
		_, err := w.controlPlaneAt(ctx, held, "v1.34.4")
		return err
	})
	g.Expect(w.Fitout("", "status", held).Stdout).To(MatchRegexp(`net\s+1.2.0\s+is\s+Waiting`))

	// The command in the message releases a hold, and the manager does not put it back.
	_, command, _ := strings.Cut(w.awaitHold(released, v1alpha1.ReasonWaitingForAddons), ": kubectl ")
	kubectl, err := w.Run("kubectl", w.Kubernetes.Kubectl, append(strings.Fields(command), "--kubeconfig", w.Management.Kubeconfig, "--cache-dir", w.T.TempDir()), nil)
	w.Must(err)
	w.Must(kubectl.Wait())
	w.awaitHold(released, v1alpha1.ReasonHookMissed)
	w.controlPlaneRuns(released, "v1.35.0")

	agents.SetOutcome(nil)
	w.Eventually("the control plane to be let go", func(ctx context.Context) error {
		_, err := w.controlPlaneAt(ctx, held, "v1.35.0")
		return err
	})
	g.Expect(w.Record(held).Spec.Addon("ccm").Version).To(Equal("1.34.0"))
	w.controlPlaneRuns(held, "v1.35.0")
	w.awaitRunning(held, "ccm", "1.35.0")
	w.awaitRunning(held, "net", "1.2.0")
	w.awaitHold(held, v1alpha1.ReasonHookSet)

	// The hook is read once in a jump, so one move lasts for all of it.
	w.controlPlaneRuns(jump, "v1.35.0")
	g.Expect(w.Record(jump).Spec.Addon("net").Version).To(Equal("1.3.0"))
	w.controlPlaneRuns(jump, "v1.36.0")

	// A cluster that leaves the set keeps no hook.
	w.Patch(w.Management, rig.Object(clusterv1.GroupVersion.String(), "Cluster", held), `{"metadata": {"labels": {"left": "yes"}}}`)
	g.Eventually(func() map[string]string { return w.cluster(held).Annotations }, "1m", "200ms").ShouldNot(HaveKey(v1alpha1.UpgradeHookAnnotation))

	w.runtimeSDK(false)
	netUnready()
	w.raise(ignored, "v1.35.0")
	w.awaitHold(ignored, v1alpha1.ReasonHookIgnored)
	g.Expect(w.Fitout("", "status", ignored).Stdout).To(ContainSubstring("RuntimeSDK"))
	agents.SetOutcome(nil)
	w.awaitRunning(ignored, "net", "1.2.0")
	w.controlPlaneRuns(ignored, "v1.35.0")
	w.awaitHold(ignored, v1alpha1.ReasonHookSet)
}

func (w world) awaitRunning(key, addon, version string) {
	w.T.Helper()
	w.AwaitAddon(key, addon, "ready at "+version, func(s v1alpha1.AddonStatus) bool { return s.Version == version && s.State == v1alpha1.StateReady })
}

// awaitHold waits for a reason of the condition ControlPlaneHeld, and returns its message.
func (w world) awaitHold(key, reason string) (message string) {
	w.T.Helper()
	w.Eventually(reason+" on "+key, func(ctx context.Context) error {
		var record v1alpha1.ClusterAddons
		if err := w.Management.Client.Get(ctx, rig.Key(key), &record); err != nil {
			return err
		}
		held := meta.FindStatusCondition(record.Status.Conditions, v1alpha1.ConditionControlPlaneHeld)
		if held == nil || held.Reason != reason {
			return fmt.Errorf("the condition is %v", held)
		}
		message = held.Message
		return nil
	})
	return message
}
