package testenv_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestServesTheChosenCRDsAtOneVersion(t *testing.T) {
	for _, version := range []string{"v1beta1", "v1beta2"} {
		t.Run(version, func(t *testing.T) {
			g, ctx := NewWithT(t), t.Context()
			server := testenv.Start(t, testenv.Fitout(), testenv.CAPI(version), testenv.Fleet())
			mapper := server.Client.RESTMapper()

			clusters, err := mapper.RESTMappings(schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(clusters).To(ConsistOf(HaveField("GroupVersionKind.Version", version)))
			g.Expect(mapper.RESTMapping(schema.GroupKind{Group: "fleet.cattle.io", Kind: "HelmApp"})).NotTo(BeNil())
			g.Expect(mapper.RESTMapping(schema.GroupKind{Group: "fitout.cluster.x-k8s.io", Kind: "AddonSet"})).NotTo(BeNil())

			infra := []byte("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster, metadata: {name: a}}")
			g.Expect(server.Apply(ctx, "prod", infra)).To(MatchError(ContainSubstring("AWSCluster")))
			testenv.Install(t, server, testenv.Provider("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster"))
			g.Expect(server.Apply(ctx, "prod", infra)).To(Succeed())

			cluster := "{apiVersion: cluster.x-k8s.io/" + version + ", kind: Cluster, metadata: {name: a}, spec: {paused: false}}"
			g.Expect(server.Apply(ctx, "prod", []byte(cluster))).To(Succeed())
			g.Expect(server.MarkProvisioned(ctx, "prod", "a")).To(Succeed())
			g.Expect(server.WriteKubeconfigSecret(ctx, "prod", "a", server)).To(Succeed())
			var secret corev1.Secret
			g.Expect(server.Client.Get(ctx, client.ObjectKey{Namespace: "prod", Name: "a-kubeconfig"}, &secret)).To(Succeed())
			g.Expect(secret.OwnerReferences).To(ConsistOf(HaveField("Kind", "Cluster")))
		})
	}
}
