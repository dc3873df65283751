package workload

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAnUpgradedCRDKeepsWhatItsObjectsNeed(t *testing.T) {
	crd := func(body string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		NewWithT(t).Expect(yaml.Unmarshal([]byte("{kind: CustomResourceDefinition, metadata: {name: a}, "+body+"}"), &object.Object)).To(Succeed())
		return object
	}
	const webhook = "conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: injected}}}"
	live := crd("spec: {" + webhook + ", versions: [{name: unused}, {name: v1, served: true, storage: true}]}, status: {storedVersions: [v1]}")
	for wanted, want := range map[string]string{
		"versions: [{name: v2, storage: true}]":                   webhook + ", versions: [{name: v2, storage: true}, {name: v1, served: true, storage: false}]",
		"conversion: {strategy: Webhook}, versions: [{name: v1}]": webhook + ", versions: [{name: v1}]",
		"conversion: {strategy: None}, versions: [{name: v1}]":    "conversion: {strategy: None}, versions: [{name: v1}]",
	} {
		NewWithT(t).Expect(upgraded(live, crd("spec: {"+wanted+"}")).Object["spec"]).To(Equal(crd("spec: {" + want + "}").Object["spec"]))
	}
}
