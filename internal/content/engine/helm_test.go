package engine

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata: {" + data + "}\n"
}

func sampleChart(t testing.TB) []byte {
	sub := sourcetest.Package(t, "sub", "1.0.0", map[string]string{
		"templates/a.yaml":   configMap("{{ .Chart.Name }}", ""),
		"crds/b.yaml":        "kind: SubCRD",
		"values.schema.json": `{"properties": {"size": {"type": "integer"}}}`,
	})
	return sourcetest.Package(t, "app", "1.2.3", map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.2.3\nkubeVersion: '>=1.30.2'\n" +
			"dependencies: [{name: sub, alias: extra, version: 1.0.0, condition: extra.enabled}]",
		"values.yaml":          "extra: {enabled: true}\nlabels: {a: b, c: d}",
		"values.schema.json":   `{"properties": {"token": {"pattern": "^[0-9]+$"}}}`,
		"charts/sub-1.0.0.tgz": string(sub),
		"crds/a.yaml":          "kind: AppCRD",
		"templates/NOTES.txt":  "the notes",
		"templates/hook.yaml":  "kind: Job\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}",
		"templates/z.yaml":     "kind: Namespace\nmetadata:\n  name: {{ .Release.Namespace }}",
		"templates/a.yaml": configMap("{{ .Release.Name }}", ` labels: {{ toJson .Values.labels }}, kube: {{ .Capabilities.KubeVersion.Version }},`+
			` apps: {{ .Capabilities.APIVersions.Has "apps/v1" }}, dns: "{{ getHostByName "localhost" }}" `) + `{{ $_ := set .Values.labels "leak" "x" }}`,
	})
}

func names(stream []byte) string {
	var found []string
	for _, match := range regexp.MustCompile(`name: (\S+)`).FindAllSubmatch(stream, -1) {
		found = append(found, string(match[1]))
	}
	return strings.Join(found, " ")
}

func TestHelm(t *testing.T) {
	archive := sampleChart(t)
	for kind, engine := range bothEngines(t) {
		// One engine serves all the cases, so that anything that a render leaves in the cached chart shows.
		for _, c := range []struct{ values, kubernetes, names, data string }{
			{`{"extra": {"enabled": false}, "labels": {"a": null}}`, "1.34", "ns rel", `labels: {"c":"d"}, kube: v1.34.0, apps: true, dns: ""`},
			{``, "1.30", "ns extra rel", `labels: {"a":"b","c":"d"}, kube: v1.30.0`},
			{`null`, "", "ns extra rel", `labels: {"a":"b","c":"d"}, kube: v1.36.0`},
			{`{}`, "v1.33.4-eks-1", "ns extra rel", `kube: v1.33.4`},
		} {
			got, err := engine.Helm(t.Context(), render.HelmRequest{Archive: archive, Release: "rel", Namespace: "ns", Kubernetes: c.kubernetes, Values: []byte(c.values)})
			if err != nil || got.Name != "app" || got.Version != "1.2.3" || names(got.Manifests) != c.names ||
				!strings.Contains(string(got.Manifests), c.data) || strings.Contains(string(got.Manifests), "notes") {
				t.Errorf("%s %+v: got %s, %v", kind, c, got.Manifests, err)
			}
		}
	}
}

func TestChartCRDsAndFiles(t *testing.T) {
	archive := sampleChart(t)
	for kind, engine := range bothEngines(t) {
		for values, wantSub := range map[string]bool{`{}`: true, `{"extra": {"enabled": false}}`: false} {
			got, err := engine.ChartCRDs(t.Context(), archive, "digest", []byte(values))
			if err != nil || !strings.Contains(string(got), "AppCRD") || strings.Contains(string(got), "SubCRD") != wantSub {
				t.Errorf("%s %s: got %s, %v", kind, values, got, err)
			}
		}
		if files, err := engine.ChartFiles(t.Context(), archive); err != nil || string(files["crds/a.yaml"]) != "kind: AppCRD" || len(files) != 9 {
			t.Errorf("%s: %d files, %v", kind, len(files), err)
		}
	}
}

func TestFilesStayReadableBesideDeepCopy(t *testing.T) {
	const get, viaValues = `{{ .Files.Get "name.txt" }}`, `{{ tpl .Values.name (deepCopy $) }}`
	for _, c := range []struct{ template, defaults, values string }{
		{template: `{{ with deepCopy $ }}` + get + `{{ end }}`},
		{template: viaValues, defaults: "name: '" + get + "'"},
		{template: viaValues, values: fmt.Sprintf(`{"name": %q}`, get)},
	} {
		files := map[string]string{"name.txt": "from-file", "values.yaml": c.defaults, "templates/a.yaml": configMap(c.template, "")}
		got, err := Local().Helm(t.Context(), render.HelmRequest{Archive: sourcetest.Package(t, "app", "1.0.0", files), Values: []byte(c.values)})
		if err != nil || names(got.Manifests) != "from-file" {
			t.Errorf("%+v: got %s, %v", c, got.Manifests, err)
		}
	}
}

func TestHelmErrors(t *testing.T) {
	with := func(path, text string) []byte {
		return sourcetest.Package(t, "app", "1.0.0", map[string]string{path: text})
	}
	const head = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	for want, request := range map[string]render.HelmRequest{
		"needs Kubernetes >=1.30.2 and the cluster runs 1.29": {Archive: sampleChart(t), Kubernetes: "1.29"},
		"values.extra.size: got string, want integer; values.token: does not match the pattern ^[0-9]+$": {
			Archive: sampleChart(t), Values: []byte(`{"token": "MARKER", "extra": {"size": "MARKER"}}`)},
		"app/templates/a.yaml:1:3): give a region": {Archive: with("templates/a.yaml", `{{ fail "give a region" }}`)},
		"YAML parse error on app/templates/a.yaml": {Archive: with("templates/a.yaml", `a: b: c`)},
		"library chart":                           {Archive: with("Chart.yaml", head+"type: library")},
		"dependency sub is not in the archive":    {Archive: with("Chart.yaml", head+"dependencies: [{name: sub}]")},
		"file:///other.json, which is never read": {Archive: with("values.schema.json", `{"$ref": "other.json"}`)},
		"unpack the chart":                        {Archive: []byte("<html>")},
		"archive is empty":                        {},
	} {
		_, err := Local().Helm(t.Context(), request)
		if wantError(t, err, want); strings.Contains(err.Error(), "MARKER") {
			t.Errorf("error %q repeats a value", err)
		}
	}
}

func TestRemoteSchemaIsNotFetched(t *testing.T) {
	server := sourcetest.NewRepository(t, sourcetest.Options{})
	schema := fmt.Sprintf(`{"properties": {"a": {"$ref": "%s/s.json#/definitions/a"}, "b": {"type": "integer"}}}`, server.URL)
	request := render.HelmRequest{Archive: sourcetest.Package(t, "app", "1.0.0", map[string]string{"values.schema.json": schema}), Values: []byte(`{"a": 1, "b": 2}`)}
	if _, err := Local().Helm(t.Context(), request); err != nil {
		t.Error(err)
	}
	request.Values = []byte(`{"b": "x"}`)
	_, err := Local().Helm(t.Context(), request)
	wantError(t, err, "values.b")
	if server.Requests() != 0 {
		t.Errorf("the server got %d requests", server.Requests())
	}
}

func TestPackedSubchartsCountTowardsTheSizeLimit(t *testing.T) {
	sub := string(sourcetest.Package(t, "sub", "1.0.0", map[string]string{"big": strings.Repeat("x", 600<<10)}))
	files := map[string]string{"charts/a.tgz": sub}
	if _, _, err := unpack(sourcetest.Package(t, "app", "1.0.0", files), 1<<20); err != nil {
		t.Error(err)
	}
	files["charts/b.tgz"] = sub
	if _, _, err := unpack(sourcetest.Package(t, "app", "1.0.0", files), 1<<20); !errors.Is(err, ErrLimit) {
		t.Errorf("error %v, want ErrLimit", err)
	}
}

func officialChart(t testing.TB, name string) render.HelmRequest {
	archive, err := os.ReadFile(testdata.Path(t, "upstream", name+".tgz"))
	if err != nil {
		t.Fatal(err)
	}
	return render.HelmRequest{Archive: archive, Digest: name, Release: "rel", Namespace: "kube-system", Kubernetes: "1.34"}
}

func TestOfficialCharts(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{Timeout: 4 * DefaultTimeout})
	for name, want := range map[string]string{
		"aws-ebs-csi-driver-2.64.0":        "kind: CSIDriver",
		"tigera-operator-v3.31.7":          "kind: Installation",
		"crd.projectcalico.org.v1-v3.32.1": "name: ippools.crd.projectcalico.org",
	} {
		got, err := sandbox.Helm(t.Context(), officialChart(t, name))
		if err != nil || !strings.Contains(string(got.Manifests), want) || strings.Contains(string(got.Manifests), "helm.sh/hook") {
			t.Errorf("%s: error %v, or a hook, or no %q", name, err, want)
		}
	}
}

func BenchmarkHelm(b *testing.B) {
	for name, values := range map[string]string{
		"aws-ebs-csi-driver-2.64.0":        `{"controller": {"region": "r-%d"}}`,
		"tigera-operator-v3.31.7":          `{"installation": {"calicoNetwork": {"mtu": %d}}}`,
		"crd.projectcalico.org.v1-v3.32.1": `{"unused": %d}`,
	} {
		b.Run(name, func(b *testing.B) {
			sandbox, request := newTestSandbox(b, Limits{}), officialChart(b, name)
			for i := 0; b.Loop(); i++ {
				request.Values = fmt.Appendf(nil, values, i)
				if _, err := sandbox.Helm(b.Context(), request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
