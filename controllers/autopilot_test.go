package controllers_test

import (
	"fmt"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func autopilot(w *world, ns string) {
	const group, kind = "infrastructure.cluster.x-k8s.io", "GCPManagedControlPlane"
	testenv.Install(w.t, w.management, testenv.Provider(group+"/v1beta1", kind))
	w.apply(w.management, ns, `
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a}, spec: {controlPlaneRef: {apiGroup: %s, kind: %s, name: a}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {all: %q}}
---
{apiVersion: %[4]s, kind: Addon, metadata: {name: login}, spec: {steps: [{name: main, manifests: [{secret: login}]}]}}
---
{apiVersion: %[4]s, kind: AddonSet, metadata: {name: login}, spec: {clusters: {selector: {}}, addons: [{name: login}]}}`,
		group, kind, configMap("login", "a: b"), v1alpha1.GroupVersion)
	w.Expect(w.management.WriteKubeconfigSecret(w.t.Context(), ns, "a", w.workload)).To(Succeed())
	w.status(ns, "a", "login").Should(says(v1alpha1.ReasonFactUnknown, "Autopilot"))

	w.apply(w.management, ns, "{apiVersion: %s/v1beta1, kind: %s, metadata: {name: a}, spec: {enableAutopilot: true}}", group, kind)
	w.status(ns, "a", "login").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
	var values corev1.SecretList
	w.Expect(w.workload.Client.List(w.t.Context(), &values, client.HasLabels{v1alpha1.Prefix + "values-for"})).To(Succeed())
	w.Expect(values.Items).To(ConsistOf(HaveField("Namespace", "fitout-addons")))
	w.Expect(fmt.Sprint(w.bundles(ns)[0].Object["spec"])).To(ContainSubstring("name:%s namespace:fitout-addons", values.Items[0].Name))
}
