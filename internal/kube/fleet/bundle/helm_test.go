package bundle

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/render"
)

func TestHelmFollowsTheBundleCRD(t *testing.T) {
	for fields, want := range map[string]render.Helm{
		`"helm": {}`:       render.Helm3,
		`"overwrites": {}`: render.Helm41,
		`"overwrites": {}, "targetCustomizationMode": {}`: render.Helm42,
	} {
		crd := &unstructured.Unstructured{}
		if err := crd.UnmarshalJSON([]byte(`{"kind": "CRD", "spec": {"versions": [{"schema": {"openAPIV3Schema": {"properties": {"spec": {"properties": {` + fields + `}}}}}}]}}`)); err != nil {
			t.Fatal(err)
		}
		if got := helmOf(crd); got != want {
			t.Errorf("%s: got %d, want %d", fields, got, want)
		}
	}
	if got := helmOf(&unstructured.Unstructured{}); got != render.Helm42 {
		t.Errorf("without Fleet: got %d", got)
	}
}
