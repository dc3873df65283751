package controllers_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// The tests play Cluster API, clusterctl and the garbage collector. All clusters lead to one API server, with one Service.
func TestMachineHolds(t *testing.T) {
	const machine = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: m, %s},
  spec: {clusterName: a, bootstrap: {dataSecretName: none}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: m}}}`
	const set = `{apiVersion: %s, kind: AddonSet, metadata: {name: all}, spec: {clusters: {selector: {}}, onClusterDeletion: {loadBalancers: %s}}}`
	w := &world{management: testenv.Start(t, testenv.Fitout(), testenv.Fleet(), testenv.CAPI("v1beta2", "Machine")), workload: testenv.Start(t)}
	w = w.in(t)
	w.apply(w.workload, "default", "{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: LoadBalancer, ports: [{port: 80}]}}")
	w.apply(w.management, "left", machine, "labels: {"+v1alpha1.MachineHoldLabel+": a}, annotations: {"+v1alpha1.MachineHoldAnnotation+": x}")
	w.start(controllers.Options{})

	held := func(w *world, ns string) AsyncAssertion {
		return w.Eventually(func() (bool, error) {
			var m clusterv1.Machine
			err := w.management.Client.Get(t.Context(), types.NamespacedName{Namespace: ns, Name: "m"}, &m)
			return metav1.HasAnnotation(m.ObjectMeta, v1alpha1.MachineHoldAnnotation) || m.Labels[v1alpha1.MachineHoldLabel] != "", err
		})
	}
	reason := func(w *world, ns string) AsyncAssertion {
		return w.Eventually(func() (string, error) {
			var record v1alpha1.ClusterAddons
			err := w.management.Client.Get(t.Context(), types.NamespacedName{Namespace: ns, Name: "a"}, &record)
			if clean := meta.FindStatusCondition(record.Status.Conditions, v1alpha1.ConditionCleanDeletion); clean != nil {
				return clean.Reason, err
			}
			return "", err
		})
	}
	service := func() error {
		return w.workload.Client.Get(t.Context(), types.NamespacedName{Namespace: "default", Name: "shop"}, &corev1.Service{})
	}
	named := func(ns, name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: ns, Name: name} }
	patch := func(w *world, object client.Object, text string) {
		w.Expect(w.management.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text)))).To(Succeed())
	}
	// run starts with a cluster whose Machine is held.
	run := func(ns string, test func(w *world, c *clusterv1.Cluster)) {
		t.Run(ns, func(t *testing.T) {
			w, c := w.in(t), &clusterv1.Cluster{ObjectMeta: named(ns, "a")}
			w.addCluster(ns, "a")
			patch(w, c, `{"metadata": {"finalizers": ["`+clusterv1.ClusterFinalizer+`"]}}`)
			w.apply(w.management, ns, set, v1alpha1.GroupVersion, "Delete")
			reason(w, ns).Should(Equal(v1alpha1.ReasonNothingToHold))
			w.apply(w.management, ns, machine, "finalizers: ["+clusterv1.MachineFinalizer+"]")
			held(w, ns).Should(BeTrue())
			reason(w, ns).Should(Equal(v1alpha1.ReasonMachinesHeld))
			test(w, c)
			held(w, ns).Should(BeFalse())
			if ns != "deleted" {
				w.Expect(service()).To(Succeed())
			}
		})
	}

	held(w, "left").Should(BeFalse(), "its Cluster went while no manager ran")
	run("unasked", func(w *world, c *clusterv1.Cluster) {
		w.apply(w.management, c.Namespace, set, v1alpha1.GroupVersion, "Keep")
		reason(w, c.Namespace).Should(BeEmpty())
	})
	run("scaled", func(w *world, c *clusterv1.Cluster) {
		w.Expect(w.management.Client.Delete(t.Context(), &clusterv1.Machine{ObjectMeta: named(c.Namespace, "m")})).To(Succeed())
		reason(w, c.Namespace).Should(Equal(v1alpha1.ReasonNothingToHold))
	})
	run("moved", func(w *world, c *clusterv1.Cluster) {
		patch(w, c, `{"spec": {"paused": true}}`)
		w.Expect(w.management.Client.Delete(t.Context(), c)).To(Succeed())
		reason(w, c.Namespace).Should(Equal(v1alpha1.ReasonPaused))
		w.Consistently(service, time.Second).Should(Succeed())
		patch(w, c, `{"metadata": {"finalizers": null}}`)
	})
	run("orphaned", func(w *world, c *clusterv1.Cluster) {
		w.Expect(w.management.Client.Delete(t.Context(), c, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		reason(w, c.Namespace).Should(Equal(v1alpha1.ReasonSkipped))
	})
	run("blocked", func(w *world, c *clusterv1.Cluster) {
		patch(w, c, `{"spec": {"topology": {"classRef": {"name": "class"}, "version": "v1.34.0"}}}`)
		w.Expect(w.management.Client.Status().Patch(t.Context(), c, client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": [{"type": "Deleting",
			"status": "True", "reason": "WaitingForBeforeDeleteHook", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)))).To(Succeed())
		w.Expect(w.management.Client.Delete(t.Context(), c)).To(Succeed())
		reason(w, c.Namespace).Should(Equal(v1alpha1.ReasonProgressing))
		w.Consistently(service, time.Second).Should(Succeed())
		patch(w, c, `{"metadata": {"finalizers": null}}`)
	})
	run("deleted", func(w *world, c *clusterv1.Cluster) {
		w.give(c.Namespace, "app", "", configMap("app", "a: b"), "")
		w.Eventually(w.bundles).WithArguments(c.Namespace).Should(HaveLen(1))
		for _, object := range []client.Object{
			&v1alpha1.AddonSet{ObjectMeta: named(c.Namespace, "all")}, &corev1.Secret{ObjectMeta: named(c.Namespace, "a-kubeconfig")}, c,
		} {
			w.Expect(w.management.Client.Delete(t.Context(), object)).To(Succeed())
		}
		w.Eventually(service).Should(MatchError(ContainSubstring("not found")))
		w.Expect(w.bundles(c.Namespace)[0].Object["spec"]).To(HaveKeyWithValue("paused", true))
	})
}
