package controllers_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// The manager follows a HelmReleaseProxy through what migrate writes, up to a second one that runs.
func TestAChartProxyHoldsItsCluster(t *testing.T) {
	const ns, api = "caaph", "addons.cluster.x-k8s.io/v1alpha1"
	const release = `{apiVersion: ` + api + `, kind: HelmReleaseProxy, metadata: {name: %s, finalizers: [fitout.cluster.x-k8s.io/stopped],
  annotations: {fitout.cluster.x-k8s.io/migrated: "true"},
  labels: {cluster.x-k8s.io/cluster-name: a, helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name: old}}}`
	w := newWorld(t, "v1beta2")
	testenv.Install(t, w.management, func(context.Context) ([]*lab.CRD, error) {
		return lab.ProviderCRDs(api, "HelmChartProxy", "HelmReleaseProxy"), nil
	})
	w.start(controllers.Options{})
	w.addCluster(ns, "a")
	w.give(ns, "app", "", configMap("shared", "a: b"), "adopt: true")
	w.apply(w.management, ns, `{apiVersion: %s, kind: HelmChartProxy, metadata: {name: old}, spec: {clusterSelector: {}}}`, api)
	w.apply(w.management, ns, release, "first")
	origin := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"fitout.cluster.x-k8s.io/converted-from":"HelmChartProxy/old"}}}`))
	for _, object := range []client.Object{&v1alpha1.Addon{}, &v1alpha1.AddonSet{}} {
		object.SetNamespace(ns)
		object.SetName("app")
		w.Expect(w.management.Client.Patch(t.Context(), object, origin)).To(Succeed())
	}
	held := says(v1alpha1.ReasonChartProxyActive, "HelmChartProxy old still serves this cluster")
	w.status(ns, "a", "app").Should(held)
	w.Expect(w.bundles(ns)).To(BeEmpty())

	first := &unstructured.Unstructured{}
	first.SetAPIVersion(api)
	first.SetKind("HelmReleaseProxy")
	first.SetNamespace(ns)
	first.SetName("first")
	w.Expect(w.management.Client.Delete(t.Context(), first)).To(Succeed())
	w.status(ns, "a", "app").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))

	w.apply(w.management, ns, release, "second")
	w.status(ns, "a", "app").Should(held)
	w.Expect(w.bundles(ns)).To(BeEmpty())
}
