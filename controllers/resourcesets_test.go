package controllers_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// The CRD comes while the manager runs, and then a set that writes an object of an add-on which is already delivered.
func TestResourceSetsComeAndGo(t *testing.T) {
	const ns = "crs"
	const set = `{apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSet, metadata: {name: %s}, spec: {strategy: %s,
  clusterSelector: {matchExpressions: [{key: absent, operator: DoesNotExist}]}, resources: [{kind: ConfigMap, name: source}]}}`
	w := newWorld(t, "v1beta2")
	w.start(controllers.Options{})
	paused := func() bool {
		bundles := w.bundles(ns)
		w.Expect(bundles).To(HaveLen(1))
		value, _, _ := unstructured.NestedBool(bundles[0].Object, "spec", "paused")
		return value
	}
	w.addCluster(ns, "a")
	w.give(ns, "app", "", configMap("shared", "a: b"), "adopt: true")
	w.status(ns, "a", "app").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))

	testenv.Install(t, w.management, func(ctx context.Context) ([]*lab.CRD, error) {
		return lab.CAPICRDs(ctx, "v1beta2", "ClusterResourceSet")
	})
	w.apply(w.management, ns, "%s", configMap("source", `all: "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: crs}}"`))
	w.apply(w.management, ns, set, "once", "ApplyOnce")
	w.apply(w.management, ns, set, "writer", "Reconcile")
	w.status(ns, "a", "app").Should(says(v1alpha1.ReasonResourceSetActive, "ClusterResourceSet writer still writes ConfigMap crs/shared"))
	w.Expect(paused()).To(BeTrue())

	writer := &unstructured.Unstructured{}
	writer.SetAPIVersion("addons.cluster.x-k8s.io/v1beta2")
	writer.SetKind("ClusterResourceSet")
	writer.SetNamespace(ns)
	writer.SetName("writer")
	w.Expect(w.management.Client.Delete(t.Context(), writer)).To(Succeed())
	w.status(ns, "a", "app").WithTimeout(20*time.Second).Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent), "sooner than its periodic check")
	w.Expect(paused()).To(BeFalse())
}
