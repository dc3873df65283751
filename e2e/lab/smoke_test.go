//go:build e2e

package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func expect(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(4 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	return g
}

func workloadYAML(kind, name string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: example}]}
`, kind, name)
}

func fleetYAML(kind, name, spec string) []byte {
	return fmt.Appendf(nil, "apiVersion: fleet.cattle.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func bundleYAML(name, manifests string) []byte {
	return fleetYAML("Bundle", name, "targets: [{clusterSelector: {}}], resources: [{name: all.yaml, content: "+strconv.Quote(manifests)+"}]")
}

func chartYAML(l *lab.Lab, name, namespace, helm string) []byte {
	return fleetYAML(l.HelmKind, name, "targets: [{clusterSelector: {}}], defaultNamespace: "+namespace+", helm: {"+helm+"}")
}

// state sums up the BundleDeployment of a bundle on a cluster.
func state(t *testing.T, l *lab.Lab, cluster, bundle string) func() (string, error) {
	return func() (string, error) {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion("fleet.cattle.io/v1alpha1")
		list.SetKind("BundleDeploymentList")
		labels := client.MatchingLabels{"fleet.cattle.io/cluster": cluster, "fleet.cattle.io/bundle-name": bundle}
		if err := l.Management.Client.List(t.Context(), list, labels); err != nil || len(list.Items) == 0 {
			return "absent", err
		}
		bd := list.Items[0].Object
		wanted, _, _ := unstructured.NestedString(bd, "spec", "deploymentID")
		applied, _, _ := unstructured.NestedString(bd, "status", "appliedDeploymentID")
		ready, _, _ := unstructured.NestedBool(bd, "status", "ready")
		conditions, _, _ := unstructured.NestedSlice(bd, "status", "conditions")
		switch {
		case wanted == "" || applied != wanted:
			return fmt.Sprint("not applied: ", conditions), nil
		case !ready:
			return fmt.Sprint("not ready: ", conditions), nil
		default:
			return "ready", nil
		}
	}
}

func serve(t *testing.T, dir string) *mirror.Server {
	server, err := mirror.Start(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(server.Close)
	return server
}

func TestRealAgent(t *testing.T) {
	g, ctx := expect(t), t.Context()
	l := labtest.Start(t, lab.Options{NoFleetCleanup: true})
	w, err := l.AddWorkload(ctx, lab.WorkloadOptions{Name: "one"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(l.Management.WriteKubeconfigSecret(ctx, "prod", "one", w.Server)).To(Succeed())
	g.Expect(l.Management.Apply(ctx, "prod", fleetYAML("Cluster", "one", "kubeConfigSecret: one-kubeconfig"))).To(Succeed())
	g.Expect(w.StartAgent(ctx)).To(Succeed())

	t.Run("a Bundle and a chart become ready", func(t *testing.T) { deliverBundleAndChart(t, l, w) })
	t.Run("health reaches Fleet", func(t *testing.T) {
		g := expect(t)
		w.SetHealth(lab.Named("default", "raw", lab.Unhealthy))
		g.Eventually(state(t, l, "one", "raw")).Should(HavePrefix("not ready"))
		w.SetHealth()
		g.Eventually(state(t, l, "one", "raw")).Should(Equal("ready"))
	})
	t.Run("the official add-ons become ready", func(t *testing.T) { deliverOfficialAddons(t, l, w) })
	t.Run("work resumes after an outage", func(t *testing.T) {
		g := expect(t)
		w.StopAgent()
		w.StopServer()
		g.Expect(w.Client.List(ctx, &appsv1.DeploymentList{})).NotTo(Succeed())
		g.Expect(l.Management.Apply(ctx, "prod", bundleYAML("late", workloadYAML("StatefulSet", "late")))).To(Succeed())
		g.Eventually(state(t, l, "one", "late")).Should(HavePrefix("not applied"))
		g.Expect(w.StartServer(ctx)).To(Succeed())
		g.Expect(w.StartAgent(ctx)).To(Succeed())
		g.Expect(w.RestartAgent(ctx)).To(Succeed())
		g.Eventually(state(t, l, "one", "late")).Should(Equal("ready"))
	})
}

func deliverBundleAndChart(t *testing.T, l *lab.Lab, w *lab.Workload) {
	g, ctx := expect(t), t.Context()
	dir := t.TempDir()
	hook := `apiVersion: batch/v1
kind: Job
metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example}]}}}`
	g.Expect(chartutil.Save(&chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: "hello", Version: "1.0.0"},
		Templates: []*chart.File{
			{Name: "templates/all.yaml", Data: []byte(workloadYAML("Deployment", "hello"))},
			{Name: "templates/hook.yaml", Data: []byte(hook)},
		},
	}, dir)).To(BeARegularFile())
	repo := serve(t, dir)

	g.Expect(l.Management.Apply(ctx, "prod", bundleYAML("raw", workloadYAML("DaemonSet", "raw")))).To(Succeed())
	g.Expect(l.Management.Apply(ctx, "prod", chartYAML(l, "hello", "apps", "chart: hello, version: 1.0.0, repo: '"+repo.URL+"'"))).To(Succeed())
	g.Eventually(state(t, l, "one", "raw")).Should(Equal("ready"))
	g.Eventually(state(t, l, "one", "hello")).Should(Equal("ready"))

	g.Expect(w.Client.Get(ctx, client.ObjectKey{Namespace: "apps", Name: "hello"}, &appsv1.Deployment{})).To(Succeed())
	g.Expect(w.Writes(lab.ServiceAccountUser(lab.FleetNamespace, "fleet-agent"), time.Time{})).To(
		ContainElement(And(HaveField("Resource", "daemonsets"), HaveField("Name", "raw"))))
}

func deliverOfficialAddons(t *testing.T, l *lab.Lab, w *lab.Workload) {
	g, ctx := expect(t), t.Context()
	upstream := testdata.Path(t, "upstream")
	repo := "repo: '" + serve(t, upstream).URL + "'"
	olm := func(name string) {
		text, err := os.ReadFile(filepath.Join(upstream, "olm-v0.28.0", name+".yaml"))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(l.Management.Apply(ctx, "prod", bundleYAML(name, strings.TrimSpace(string(text))))).To(Succeed())
		g.Eventually(state(t, l, "one", name)).Should(Equal("ready"))
	}
	calico := func(mtu string) {
		helm := repo + ", chart: tigera-operator, version: v3.31.7, values: {installation: {calicoNetwork: {mtu: " + mtu + "}}}"
		g.Expect(l.Management.Apply(ctx, "prod", chartYAML(l, "calico", "tigera-operator", helm))).To(Succeed())
	}
	calico("1440")
	g.Expect(l.Management.Apply(ctx, "prod", chartYAML(l, "ebs", "kube-system", repo+", chart: aws-ebs-csi-driver, version: 2.64.0"))).To(Succeed())
	olm("crds")
	olm("olm")
	g.Eventually(state(t, l, "one", "ebs")).Should(Equal("ready"))
	g.Eventually(state(t, l, "one", "calico")).Should(Equal("ready"))

	unavailable := func() (int32, error) {
		var node appsv1.DaemonSet
		err := w.Client.Get(ctx, client.ObjectKey{Namespace: lab.CalicoNamespace, Name: lab.CalicoNode}, &node)
		return 3 - node.Status.NumberAvailable, err
	}
	w.SetHealth(lab.CalicoBrokenWhen(func(spec map[string]any) bool {
		mtu, _, _ := unstructured.NestedInt64(spec, "calicoNetwork", "mtu")
		return mtu == 9000
	}))
	g.Eventually(unavailable).Should(BeZero())
	calico("9000")
	g.Eventually(unavailable).Should(BeEquivalentTo(3))
	calico("1440")
	g.Eventually(unavailable).Should(BeZero())
}
