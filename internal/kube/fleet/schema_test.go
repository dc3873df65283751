package fleet

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestObjectsFitFleetsCRDs(t *testing.T) {
	t.Run("0.12.0", func(t *testing.T) { checkAgainst(t, testenv.Fleet(), KindHelmApp) })
	t.Run("0.16.1", func(t *testing.T) {
		checkAgainst(t, testenv.File(testdata.Path(t, "fleet-crds", "v0.16.1.yaml")), KindHelmOp)
	})
}

func checkAgainst(t *testing.T, source testenv.CRDs, helmKind Kind) {
	g := NewWithT(t)
	crds, err := source(t.Context())
	g.Expect(err).To(Succeed())
	uses := secretUses()
	uses["a chart"] = [2]string{inRepository, "version: v1"}
	uses["manifests"] = [2]string{fixture.Step("s", fixture.ConfigMap("m", "")), "driftPolicy: Report"}
	for name, use := range uses {
		for _, kind := range []Kind{KindBundle, helmKind} {
			object := mustBuild(t, use[0], use[1], func(r *Request) { r.HelmKind, r.Redeploy, r.Fleet.Shard = kind, 2, "one" }).Object
			g.Expect(apivalidation.ValidateObjectMeta(&object.ObjectMeta, true, apivalidation.NameIsDNSLabel, nil)).To(BeEmpty(), name)
			stored := admitted(t, lab.OnlyKinds(crds, object.Kind)[0], object)
			g.Expect(summarizeWritten(readAs[liveObject](t, stored)).Edited).To(BeFalse(), "%s: what the API server stores must not read as an edit", name)
		}
	}
}

// admitted does to an object what the API server does, and wants nothing refused or pruned.
func admitted(t *testing.T, crd *lab.CRD, object *Object) *unstructured.Unstructured {
	t.Helper()
	g := NewWithT(t)
	var props apiextensions.JSONSchemaProps
	g.Expect(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil)).To(Succeed())
	structural, err := schema.NewStructural(&props)
	g.Expect(err).To(Succeed())
	validator, _, err := validation.NewSchemaValidator(&props)
	g.Expect(err).To(Succeed())

	stored := unstructuredOf(t, object)
	g.Expect(pruning.PruneWithOptions(stored.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})).To(BeEmpty())
	defaulting.PruneNonNullableNullsWithoutDefaults(stored.Object, structural)
	g.Expect(stored).To(Equal(unstructuredOf(t, object)))
	defaulting.Default(stored.Object, structural)
	g.Expect(validation.ValidateCustomResource(nil, stored.Object, validator)).To(BeEmpty())
	return stored
}

func unstructuredOf(t *testing.T, object *Object) *unstructured.Unstructured {
	t.Helper()
	g, decoded := NewWithT(t), &unstructured.Unstructured{}
	encoded, err := json.Marshal(object)
	g.Expect(err).To(Succeed())
	g.Expect(decoded.UnmarshalJSON(encoded)).To(Succeed())
	return decoded
}
