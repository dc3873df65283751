package workload

import (
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestTheLookFindsOneCRDAmongMany(t *testing.T) {
	g := NewWithT(t)
	kubeconfig, err := os.ReadFile(testenv.Start(t, testenv.Fitout()).Kubeconfig)
	g.Expect(err).To(Succeed())
	client, err := NewClient(kubeconfig)
	g.Expect(err).To(Succeed())
	defer client.Close()

	const there = "addons.fitout.cluster.x-k8s.io"
	g.Expect(client.crdNames(t.Context(), 3)).To(And(HaveLen(3), HaveKey(there)))
	g.Expect(client.crdNames(t.Context(), 2)).To(BeNil(), "part of the list does not show that a CRD is absent")

	crd := func(name string) render.Object {
		return render.Object{
			Ref:  inventory.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name},
			JSON: []byte(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition"}`),
		}
	}
	objects := []render.Object{crd(there), {Ref: inventory.Ref{APIVersion: "v1", Kind: "Namespace", Name: "default"}}}
	for i := range manyCRDs {
		objects = append(objects, crd(fmt.Sprintf("absent%d.example.com", i)))
	}
	found, err := client.Look(t.Context(), objects, nil, func(*unstructured.Unstructured) bool { return false })
	g.Expect(err).To(Succeed())
	g.Expect(found).To(Equal(Findings{Foreign: []inventory.Ref{objects[0].Ref}, Namespaces: []string{"default"}}))
}
