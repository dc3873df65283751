package convert_test

// This file says what CAAPH and Sveltos have Helm install. It uses none of fitout's code.

import (
	"maps"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	"sigs.k8s.io/yaml"
)

func execute(t *testing.T, text, missingKey string, data object) []byte {
	t.Helper()
	toYAML := func(value any) (string, error) {
		out, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(out), "\n"), err
	}
	parsed, err := template.New("").Funcs(sprig.TxtFuncMap()).Funcs(template.FuncMap{"toYaml": toYAML}).Option("missingkey=" + missingKey).Parse(text)
	must(t, err)
	var out strings.Builder
	must(t, parsed.Execute(&out, data))
	return []byte(out.String())
}

func (s site) caaphValues(t *testing.T, text string) (values object) {
	t.Helper()
	data := object{"Cluster": s.cluster, "ControlPlane": s.controlPlane, "InfraCluster": s.infrastructure}
	must(t, yaml.Unmarshal(execute(t, text, "default", data), &values))
	return values
}

// sveltosValues runs the text in its YAML form, and then what that gives.
func (s site) sveltosValues(t *testing.T, text string) (values object) {
	t.Helper()
	data := object{"Cluster": s.cluster, "KubeadmControlPlane": s.controlPlane, "InfrastructureProvider": s.infrastructure}
	block, err := yaml.Marshal(text)
	must(t, err)
	must(t, yaml.Unmarshal(execute(t, string(block), "error", data), &text))
	must(t, yaml.Unmarshal(execute(t, text, "error", data), &values))
	return values
}

// helmRenders returns a chart's objects, with its CRDs and without its hooks.
func helmRenders(t *testing.T, archive, name, namespace string, values object) []object {
	t.Helper()
	chart, err := loader.Load(archive)
	must(t, err)
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartutil.KubeVersion{Version: "v1.34.1", Major: "1", Minor: "34"}
	data, err := chartutil.ToRenderValues(chart, values, chartutil.ReleaseOptions{Name: name, Namespace: namespace, Revision: 1, IsInstall: true}, capabilities)
	must(t, err)
	files, err := engine.Render(chart, data)
	must(t, err)
	maps.DeleteFunc(files, func(file, _ string) bool { return strings.HasSuffix(file, "NOTES.txt") })
	_, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	must(t, err)
	var objects []object
	for _, crd := range chart.CRDObjects() {
		objects = append(objects, documents(t, string(crd.File.Data))...)
	}
	for _, m := range manifests {
		objects = append(objects, documents(t, m.Content+"\n")...)
	}
	return objects
}
