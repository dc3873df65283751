package workload

import (
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/inventory"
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
	crd := func(name string) inventory.Ref {
		return inventory.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
	}
	refs := []inventory.Ref{crd(there), {APIVersion: "v1", Kind: "Namespace", Name: "default"}}
	for i := range 5 {
		refs = append(refs, crd(fmt.Sprintf("absent%d.example.com", i)))
	}
	found, err := client.GetAll(t.Context(), refs)
	g.Expect(err).To(Succeed())
	g.Expect([]string{found[0].GetName(), found[1].GetName()}).To(Equal([]string{there, "default"}))
	g.Expect(found[2:]).To(HaveEach(BeNil()))
}
