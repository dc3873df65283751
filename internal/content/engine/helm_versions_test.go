package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

func TestEachHelmRendersItsOwnWay(t *testing.T) {
	engines := bothEngines(t)
	for name, c := range map[string]struct{ values, data, helm3, helm41, helm42 string }{
		"a null default": {"a: {b: null}", "{{ toJson .Values }}", `{"a":{"b":null}}`, `{"a":{"b":null}}`, `{"a":{}}`},
		"a new function": {"a: 1", "{{ mustToYaml .Values.a }}", "not defined", "x: 1", "x: 1"},
		"two documents":  {"a: 1\n---\nb: 2", "{{ len .Values }}", "x: 1", "x: 2", "x: 2"},
		"its version":    {"", "{{ .Capabilities.HelmVersion.Version }}", "v3", "v4", "v4"},
		"no network":     {"", `"{{ getHostByName "localhost" }}"`, `x: ""`, `x: ""`, `x: ""`},
		"no environment": {"", `{{ env "HOME" }}`, "not defined", "not defined", "not defined"},
	} {
		archive := sourcetest.Package(t, "app", "1.0.0", map[string]string{"values.yaml": c.values, "templates/a.yaml": configMap("a", "x: "+c.data+" ")})
		for helm, want := range map[render.Helm]string{render.Helm3: c.helm3, render.Helm41: c.helm41, render.Helm42: c.helm42} {
			for kind, engine := range engines {
				result, err := engine.Helm(t.Context(), render.HelmRequest{Archive: archive, Helm: helm})
				if got := string(result.Manifests); !strings.Contains(got, want) && (err == nil || !strings.Contains(err.Error(), want)) {
					t.Errorf("%s, %s, Helm %d: got %s, %v; want %s", name, kind, helm, got, err, want)
				}
			}
		}
	}
}

func TestABlockAtTheEndOfADocument(t *testing.T) {
	archive := sourcetest.Package(t, "app", "1.0.0", map[string]string{"templates/a.yaml": "kind: A\ntext: |\n  a\n---\nkind: B\ntext: |\n  b\n"})
	engine := Local()
	for helm, want := range map[render.Helm]string{render.Helm3: "text: |\n  a\n", render.Helm42: "text: |-\n  a\n"} {
		result, err := engine.Helm(t.Context(), render.HelmRequest{Archive: archive, Helm: helm})
		if got := string(result.Manifests); !strings.Contains(got, want) || !strings.HasSuffix(got, "text: |\n  b\n") {
			t.Errorf("Helm %d: got %q, %v", helm, got, err)
		}
	}
}

func TestBuiltinAPIsFollowTheMinor(t *testing.T) {
	for api, minors := range map[string][]int{
		"v1/Pod": {25, 29, 31, 32, 34}, "flowcontrol.apiserver.k8s.io/v1beta3": {29, 31}, "policy/v1beta1": nil,
		"admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy": {31, 32, 34}, "storage.k8s.io/v1/VolumeAttributesClass": {34},
		"storage.k8s.io/v1beta1/VolumeAttributesClass": nil, "extensions/v1beta1": nil, "apps/v1/DeploymentList": nil,
	} {
		for _, minor := range []int{25, 29, 31, 32, 34} {
			if got := slices.Contains(builtinAPIs(minor).served, api); got != slices.Contains(minors, minor) {
				t.Errorf("%s at 1.%d: served is %t", api, minor, got)
			}
		}
	}
}

func TestSchemaOptions(t *testing.T) {
	request := func(schema string) render.HelmRequest {
		return render.HelmRequest{Archive: sourcetest.Package(t, "app", "1.0.0", map[string]string{"values.schema.json": schema})}
	}
	result, err := Local().Helm(t.Context(), request(`{"$id": "http://127.0.0.1:1/main.json", "$ref": "part.json"}`))
	if err != nil || !slices.Equal(result.Open.Schemas, []string{"http://127.0.0.1:1/part.json"}) {
		t.Errorf("a relative reference: got %v, %v", result.Open.Schemas, err)
	}
	skipped := request(`{"required": ["a"]}`)
	skipped.SkipSchema = true
	if _, err := Local().Helm(t.Context(), skipped); err != nil {
		t.Error(err)
	}
}
