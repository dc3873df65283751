//go:build e2e

package lab_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

func TestSimulatedAgents(t *testing.T) {
	g, ctx := expect(t), t.Context()
	l := labtest.Start(t, lab.Options{NoHelmController: true, NoFleetCleanup: true})
	outcomes := map[string]lab.Outcome{"slow": {Delay: 2 * time.Second}, "failing": {ApplyError: "no room"}, "sick": {NotReady: "crash loop"}}
	agents, err := l.SimulateAgents(
		func(cluster types.NamespacedName) bool { return cluster.Name != "other" },
		func(delivery lab.Delivery) lab.Outcome { return outcomes[delivery.Cluster.Name] })
	g.Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{"slow", "failing", "sick", "other"} {
		g.Expect(l.Management.Apply(ctx, "prod", fleetYAML("Cluster", name, ""))).To(Succeed())
	}
	began := time.Now()
	g.Expect(l.Management.Apply(ctx, "prod", bundleYAML("raw", workloadYAML("DaemonSet", "raw")))).To(Succeed())

	g.Eventually(state(t, l, "slow", "raw")).Should(Equal("ready"))
	g.Expect(time.Since(began)).To(BeNumerically(">=", outcomes["slow"].Delay))
	g.Eventually(state(t, l, "failing", "raw")).Should(MatchRegexp("^not applied.*no room"))
	g.Eventually(state(t, l, "sick", "raw")).Should(MatchRegexp("^not ready.*crash loop"))
	agents.SetOutcome(nil)
	g.Eventually(state(t, l, "failing", "raw")).Should(Equal("ready"))
	g.Eventually(state(t, l, "sick", "raw")).Should(Equal("ready"))
	g.Eventually(state(t, l, "other", "raw")).Should(HavePrefix("not applied"))

	cluster := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Cluster"}}
	g.Expect(l.Management.Client.Get(ctx, client.ObjectKey{Namespace: "prod", Name: "slow"}, cluster)).To(Succeed())
	g.Expect(cluster.Object["status"]).To(HaveKeyWithValue("agent", HaveKeyWithValue("lastSeen", Not(BeEmpty()))))
	g.Eventually(func() ([]lab.Write, error) {
		mark := time.Now()
		time.Sleep(2 * time.Second)
		return l.Management.Writes(lab.SimulatorUser, mark)
	}).Should(BeEmpty(), "the simulation stops writing")
}

func TestServiceAccountIsLimitedAndAudited(t *testing.T) {
	g, ctx := expect(t), t.Context()
	t.Setenv("FITOUT_LAB_LOGS", "")
	l := labtest.Start(t, lab.Options{Bare: true})
	g.Expect(l.Management.Apply(ctx, "apps", []byte("{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody}}"))).To(Succeed())
	kubeconfig, err := l.Management.ServiceAccountKubeconfig(ctx, "apps", "nobody")
	g.Expect(err).NotTo(HaveOccurred())
	writes := func(since time.Time) func() ([]lab.Write, error) {
		return func() ([]lab.Write, error) {
			return l.Management.Writes(lab.ServiceAccountUser("apps", "nobody"), since)
		}
	}

	kubectl, err := l.Run("kubectl", l.Kubernetes.Kubectl,
		[]string{"create", "configmap", "a", "--cache-dir", t.TempDir()}, []string{"KUBECONFIG=" + kubeconfig})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(kubectl.Wait()).To(HaveOccurred())
	g.Eventually(writes(time.Time{})).Should(ConsistOf(And(HaveField("Resource", "configmaps"), HaveField("Code", 403))))
	mark := time.Now()
	g.Expect(writes(mark)()).To(BeEmpty())

	g.Expect(l.Stop()).To(Succeed())
	g.Expect(l.Dir).NotTo(BeADirectory())
	g.Expect(l.Management.Client.List(ctx, &corev1.NamespaceList{})).To(MatchError(ContainSubstring("refused")))
}

func TestImportWorksWithoutControllerManager(t *testing.T) {
	g, ctx, assets := expect(t), t.Context(), t.TempDir()
	kube, err := tools.FindKubernetes(ctx, t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range []string{kube.Etcd, kube.APIServer} {
		g.Expect(os.Symlink(path, filepath.Join(assets, filepath.Base(path)))).To(Succeed())
	}
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	l := labtest.Start(t, lab.Options{NoHelmController: true, NoFleetCleanup: true})
	if l.Kubernetes.ControllerManager != "" {
		t.Skip("kube-controller-manager is on PATH")
	}
	w, err := l.AddWorkload(ctx, lab.WorkloadOptions{Name: "one"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(l.Management.WriteKubeconfigSecret(ctx, "prod", "one", w.Server)).To(Succeed())
	g.Expect(l.Management.Apply(ctx, "prod", fleetYAML("Cluster", "one", "kubeConfigSecret: one-kubeconfig"))).To(Succeed())
	g.Expect(l.Management.Apply(ctx, "prod", bundleYAML("raw", workloadYAML("DaemonSet", "raw")))).To(Succeed())
	g.Expect(w.StartAgent(ctx)).To(Succeed())
	g.Eventually(state(t, l, "one", "raw")).Should(Equal("ready"))
}

func TestCAPIManagerAppliesAClusterResourceSet(t *testing.T) {
	g, ctx := expect(t), t.Context()
	l := labtest.Start(t, lab.Options{
		CAPIManager: true, NoHelmController: true,
		CRDs: lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster"),
	})
	w, err := l.AddWorkload(ctx, lab.WorkloadOptions{Name: "one", Controllers: true})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(l.Management.WriteKubeconfigSecret(ctx, "prod", "one", w.Server)).To(Succeed())
	// The Cluster is v1beta1, to pass through the conversion webhook.
	g.Expect(l.Management.Apply(ctx, "prod", []byte(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: one}
spec: {controlPlaneEndpoint: {host: 127.0.0.1, port: 6443}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: one, labels: {crs: "yes"}}
spec: {infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, name: one}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: source}
data: {all: `+strconv.Quote("apiVersion: v1\nkind: Namespace\nmetadata: {name: delivered}\n")+`}
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata: {name: set}
spec: {clusterSelector: {matchLabels: {crs: "yes"}}, resources: [{kind: ConfigMap, name: source}]}
`))).To(Succeed())
	g.Expect(w.Attach(ctx, "prod", "one")).To(Succeed())

	var delivered corev1.Namespace
	get := func() error { return w.Client.Get(ctx, client.ObjectKey{Name: "delivered"}, &delivered) }
	g.Eventually(get).Should(Succeed())
	g.Expect(w.Client.Delete(ctx, &delivered)).To(Succeed())
	g.Eventually(get).Should(MatchError(ContainSubstring("not found")))
}
