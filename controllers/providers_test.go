package controllers_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestNeedsNoProviderAndFollowsOneInstalledLater(t *testing.T) {
	for version, ref := range map[string]string{
		"v1beta2": "apiGroup: infrastructure.cluster.x-k8s.io",
		"v1beta1": "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2",
	} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t, version)
			w.start(controllers.Options{})
			w.apply(w.management, "prod", `{apiVersion: cluster.x-k8s.io/%s, kind: Cluster, metadata: {name: a}, spec: {infrastructureRef: {%s, kind: AWSCluster, name: a}}}`, version, ref)
			w.Expect(w.management.WriteKubeconfigSecret(t.Context(), "prod", "a", w.workload)).To(Succeed())
			w.give("prod", "plain", "", configMap("plain", "a: b"), "")
			w.apply(w.management, "prod", `
{apiVersion: %[1]s, kind: Addon, metadata: {name: regional}, spec: {bootstrap: true, steps: [{name: main, manifests: [{template: true, inline: %[2]q}]}]}}
---
{apiVersion: %[1]s, kind: AddonSet, metadata: {name: regional}, spec: {clusters: {selector: {}}, addons: [{name: regional}]}}`,
				v1alpha1.GroupVersion, configMap("regional", `region: "{{ .Facts.Region }}", group: "{{ .Cluster.spec.infrastructureRef.apiGroup }}"`))

			w.Eventually(func() int { return len(w.bundles("prod")) }).Should(Equal(1), "what reads no provider's object is delivered")
			w.status("prod", "a", "regional").Should(says(v1alpha1.ReasonFactUnknown, "Region"))

			testenv.Install(t, w.management, testenv.Provider("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster"))
			w.apply(w.management, "prod", `{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: a}, spec: {region: eu-north-1}}`)
			w.Eventually(func() map[string]string { return w.configMap("default", "regional").Data }).
				Should(Equal(map[string]string{"region": "eu-north-1", "group": "infrastructure.cluster.x-k8s.io"}))
			w.Eventually(func() int { return len(w.bundles("prod")) }).Should(Equal(2))
		})
	}
}
