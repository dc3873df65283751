package workload

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/e2e/lab/simcluster"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

func TestAnInstallLeavesNoConnectionOpen(t *testing.T) {
	g := NewWithT(t)
	server := simcluster.Start(func(types.NamespacedName) {})
	defer server.Close()
	cluster := server.Add(types.NamespacedName{Namespace: "prod", Name: "a"})
	kubeconfig, err := cluster.Kubeconfig()
	g.Expect(err).To(Succeed())
	client, err := NewClient(kubeconfig)
	g.Expect(err).To(Succeed())
	object := render.Object{
		Ref:  inventory.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "a"},
		JSON: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`),
	}
	g.Expect(client.Get(t.Context(), object.Ref)).To(BeNil())
	g.Expect(server.Connections()).To(Equal(1))

	g.Expect(client.Install(t.Context(), Direct{
		Addon: "a", Releases: []render.Release{{Step: "main", Namespace: "default", Objects: []render.Object{object}}},
		Marks: func(string) Marks { return Marks{} },
	})).To(Succeed())
	g.Eventually(server.Connections, "10s").Should(BeZero())
	created, err := client.Get(t.Context(), object.Ref)
	g.Expect(err).To(Succeed())
	g.Expect(created.GetAnnotations()).To(HaveKeyWithValue(inventory.OwnerAnnotation, "a"))
}
