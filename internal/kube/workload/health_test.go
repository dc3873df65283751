package workload

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// No API server makes such a CRD now, but each still serves those that it has.
func TestACRDWithNoSchemaHasNoStatus(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1"}, {Name: "v2", Schema: &apiextensionsv1.CustomResourceValidation{}}}
	NewWithT(t).Expect(definesStatus(crd, "v2")).To(BeFalse())
}

func TestHealthOnARealServer(t *testing.T) {
	g, server := NewWithT(t), testenv.Start(t)
	var objects strings.Builder
	for kind, version := range map[string]string{
		"Subresource": "subresources: {status: {}}, schema: {openAPIV3Schema: {type: object}}",
		"Field":       "schema: {openAPIV3Schema: {type: object, properties: {status: {type: object}}}}",
		"Setting":     "schema: {openAPIV3Schema: {type: object}}",
	} {
		fmt.Fprintf(&objects, `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: v1, served: true, storage: true, %[3]s}]}}
---
{apiVersion: example.com/v1, kind: %[1]s, metadata: {name: a}}
`, kind, strings.ToLower(kind), version)
	}
	for i := range pageSize {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a%d, namespace: many, labels: {app: a}}, data: {ok: 'yes'}}\n", i)
	}
	objects.WriteString("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: last, namespace: other, labels: {app: a}}}")
	g.Expect(server.Apply(t.Context(), "default", []byte(objects.String()))).To(Succeed())

	client := connect(t, server)
	const labelled = "apiVersion: v1, kind: ConfigMap, selector: {matchLabels: {app: a}}, readyWhen: has(self.data)"
	for fields, want := range map[string]string{
		"apiVersion: example.com/v1, kind: Subresource, name: a": "^Subresource a has no status yet",
		"apiVersion: example.com/v1, kind: Field, selector: {}":  "^Field a has no status yet",
		"apiVersion: example.com/v1, kind: Setting, name: a":     "^$",
		"apiVersion: example.com/v1, kind: Unknown, name: a":     "^Unknown a does not exist",
		"apiVersion: example.org/v1, kind: Other, selector: {}":  "^there is no Other",
		labelled + ", namespace: many":                           "^$",
		labelled + ", namespace: default":                        "^there is no ConfigMap in default with labels app=a",
		labelled:                                                 "^ConfigMap other/last is not ready", // it is on the second page
	} {
		var check health.Check
		g.Expect(yaml.UnmarshalStrict([]byte("{"+fields+"}"), &check)).To(Succeed())
		verdict, err := client.Health(t.Context(), []health.Check{check}, func(_ context.Context, q health.Question) ([]health.Verdict, error) { return health.Judge(q), nil })
		g.Expect(err).To(Succeed())
		g.Expect(verdict.Fault).To(MatchRegexp(want), fields)
	}
}
