package convert_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

func bundle(t *testing.T, name, spec string, namesAndContents ...string) string {
	t.Helper()
	fields := documents(t, "targets: [{clusterSelector: {}}]\n"+spec)[0]
	var resources []any
	for pair := range slices.Chunk(namesAndContents, 2) {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := writer.Write([]byte(pair[1]))
		must(t, err)
		must(t, writer.Close())
		resources = append(resources, object{"name": pair[0], "encoding": "base64+gz", "content": base64.StdEncoding.EncodeToString(packed.Bytes())})
	}
	return stream(t, object{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Bundle", "metadata": object{"name": name}, "spec": with(fields, "resources", resources)})
}

func TestBundlesDeliverFleetsObjects(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"raw": {bundle(t, "b", "", "a.yaml", item("a", "${ x } {{ y }}"), "b.txt", item("b", ""), "fleet.yaml", "{}", "values.yaml", "a: 1", "sub/fleet.yaml", "{}", "sub/c.yaml", item("c", "")),
			"x/a=${ x } {{ y }}"},
		"overlays":         {bundle(t, "b", "yaml: {overlays: [prod]}", "a.yaml", item("a", "base"), "overlays/prod/a.yaml", item("a", "prod"), "overlays/dev/b.yaml", item("b", "")), "x/a=prod"},
		"forced namespace": {bundle(t, "b", "namespace: forced", "a.yaml", item("a", "1")), "forced/a=1"},
		"kustomize":        {bundle(t, "b", "", "kustomization.yaml", "resources: [a.yaml]\nnamePrefix: k-", "a.yaml", item("a", "1"), "b.yaml", item("b", "")), "x/k-a=1"},
		"kustomize folder": {bundle(t, "b", "kustomize: {dir: ./prod/}", "prod/kustomization.yaml", "resources: [../base]\nnamespace: p",
			"base/kustomization.yaml", "resources: [a.yaml]", "base/a.yaml", item("a", "1")), "p/a=1"},
	} {
		t.Run(name, func(t *testing.T) {
			texts := []string{c.text, stream(t, plainCluster("default", nil))}
			var got []string
			for _, o := range rendered(t, append(texts, fitout(t, texts, "convert").want(t, 0).stdout), t.TempDir(), "--manifests") {
				got = append(got, namespaceOf(o)+"/"+textAt(o, "metadata", "name")+"="+textAt(o, "data", "v"))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFleetFields(t *testing.T) {
	s := someSites()[0]
	const chart = "name: app\nversion: 4.5.6"
	values := stream(t, configMap("tuning", "values.yaml", "a: 1"))
	for name, c := range map[string]struct {
		text, flags     string
		code            int
		message, output string
	}{
		"no equivalent": {text: helmOp("atomic: true", "deleteNamespace: true"), code: 1, message: `spec.deleteNamespace is left out(?s:.*)spec.helm.atomic is left out`, output: "chart: app"},
		"Helm's options": {
			text:   helmOp("maxHistory: 5\ntimeoutSeconds: 600\nskipSchemaValidation: true", ""),
			output: "maxHistory: 5\n      repo: https://charts.example.com\n      skipSchemaValidation: true\n      timeout: 10m0s\n",
		},
		"a target's options": {
			text:    helmOp("timeoutSeconds: 600", "targets: [{clusterName: a, helm: {timeoutSeconds: 90, maxHistory: 3}}]"),
			message: `Fleet ignores them there`, output: "chart: app\n      repo: https://charts.example.com\n      timeout: 1m30s\n",
		},
		"options with no chart": {text: bundle(t, "b", "helm: {maxHistory: 5}", "a.yaml", item("a", "")), code: 1, message: `maxHistory are left out`, output: "manifests:"},
		"the namespace's metadata": {
			text:    helmOp("", "namespaceLabels: {pod-security.kubernetes.io/enforce: privileged}\ntargets: [{clusterName: a, namespaceAnnotations: {owner: us}}]"),
			message: `which Fleet 0.16 ignores`, output: "namespaceAnnotations:\n    owner: us\n  namespaceLabels:\n    pod-security.kubernetes.io/enforce: privileged\n",
		},
		"an invalid label": {text: helmOp("", "namespaceLabels: {a: b c}"), code: 1, message: `not converted: spec.namespaceLabels: .*"b c"`},
		"a peer's object": {
			text: helmOp("", "") + "---\n{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmChartProxy, metadata: {name: m}, spec: {chartName: app}}",
			code: 1, message: `HelmChartProxy default/m: not converted`, output: "chart: app",
		},
		"Flux for the management cluster": {text: helmOp("", "") + "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: m}, spec: {}}", output: "chart: app"},
		"Flux for another": {
			text: "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: m}, spec: {kubeConfig: {secretRef: {name: k}}}}", code: 1, message: `HelmRelease default/m: not converted`,
		},
		"serviceAccount":     {text: helmOp("", "serviceAccount: x"), output: "serviceAccount: x"},
		"a target's account": {text: helmOp("", "targets: [{clusterName: a, serviceAccount: x}]"), output: "serviceAccount: x"},
		"several accounts":   {text: helmOp("", "targets: [{clusterName: a, serviceAccount: x}, {clusterName: b}]"), code: 1, message: `write a set for each`, output: "paused: true"},
		"in a target":        {text: helmOp("", "targets: [{clusterName: a, helm: {force: true}}]"), code: 1, message: `spec.targets\[0\].helm.force`, output: "chart: app"},
		"bad YAML":           {text: helmOp("values: {a: ${ .ClusterName }}", ""), code: 1, message: `error: .*HelmOp: not converted: not valid YAML`},
		"zero values":        {text: helmOp("force: false", "ignore: {}"), output: "driftPolicy: Report"},
		"misspelt":           {text: helmOp("", "targets: [{clusterSelector: {matchLabel: {a: b}}}]"), code: 1, message: `matchLabel is not a known field`},
		"wrong type":         {text: helmOp("templateValues: {a: 1}", ""), code: 1, message: `spec.helm.templateValues.* has the wrong type`},
		"range":              {text: helmOp("", "targets: [{clusterName: a, helm: {version: 1.x}}]"), code: 1, message: `version 1.x, which is not exact`},
		"chart's name":       {text: strings.Replace(helmOp("", ""), "1.0.0", `""`, 1), flags: "--chart-version app=2.0.0", output: "version: 2.0.0"},
		"status":             {text: strings.Replace(helmOp("", ""), "1.0.0", "1.x", 1) + "status: {version: 1.7.0}", output: "version: 1.7.0"},
		"invalid result":     {text: helmOp("releaseName: Not_Valid", ""), code: 1, message: `would be invalid: .*releaseName`},
		"own values":         {text: helmOp("templateValues: {a: '${ .ClusterValues.own }'}", ""), code: 1, message: `templateValues.a is left out: .ClusterValues.own`, output: "paused: true"},
		"random":             {text: helmOp("values: {a: '${ randAlpha 3 }'}", ""), code: 1, message: `values.a is left out: .*randAlpha`, output: "paused: true"},
		"v1beta1 paths":      {text: helmOp("values: {a: 'x${ .ClusterValues.Cluster.spec.topology.class }'}", ""), output: ".Cluster.spec.topology.classRef.name"},
		"valuesFrom":         {text: helmOp("valuesFrom: [{configMapKeyRef: {name: tuning}}]", "") + values, message: `now read in namespace default`, output: "- configMap: tuning"},
		"downstream":         {text: helmOp("valuesFrom: [{secretKeyRef: {name: keys}}]", ""), code: 1, message: `valuesFrom Secret keys is left out`, output: "paused: true"},
		"comparePatches": {
			text: helmOp("", "diff: {comparePatches: [{apiVersion: v1, kind: Service, name: a, jsonPointers: [/a], operations: [{op: remove, path: /b}, {op: ignore}]}]}"),
			code: 1, message: `operation "ignore" is left out`, output: "paths:\n    - /a\n    - /b\n",
		},
		"dependsOn": {
			text: helmOp("", "dependsOn: [{name: olm}, {name: gone}]") + bundle(t, "olm", "", "a.yaml", item("a", "")),
			code: 1, message: `dependsOn\[1\] is left out: gone`, output: "dependsOn:\n  - olm-",
		},
		"rollout": {text: helmOp("", "rolloutStrategy: {maxUnavailable: 10%, partitions: [{name: canary, clusterSelector: {matchLabels: {a: b}}}]}"), output: "maxInFlight: 10%\n    waves:\n    - name: canary"},
		"ClusterGroup": {
			text:   helmOp("", "targets: [{clusterGroup: edge}]") + "---\n{apiVersion: fleet.cattle.io/v1alpha1, kind: ClusterGroup, metadata: {name: edge}, spec: {selector: {matchLabels: {site: edge}}}}",
			output: "site: edge",
		},
		"no ClusterGroup":  {text: helmOp("", "targets: []"), code: 1, message: `ClusterGroup \(default\) is not in the input`},
		"embedded chart":   {text: bundle(t, "b", "", "Chart.yaml", chart), code: 1, message: `--chart-repo b=URL`},
		"published chart":  {text: bundle(t, "b", "", "Chart.yaml", chart), flags: "--chart-repo b=https://example.com", output: "chart: app\n      repo: https://example.com\n      version: 4.5.6"},
		"downloaded chart": {text: bundle(t, "b", "helm: {repo: 'https://example.com', chart: app}", ".chart/0a/app/Chart.yaml", chart), output: "version: 4.5.6"},
		"patch":            {text: bundle(t, "b", "", "a.yaml", item("a", ""), "a_patch.yaml", "a: 1"), code: 1, message: `a_patch.yaml patches another file`},
		"release's name":   {text: bundle(t, "a--b", "", "a.yaml", item("a", "")), output: "releaseName: a-b\n"},
		"dotted name":      {text: bundle(t, "a.b", "", "a.yaml", item("a", "")), output: "releaseName: a-b-e32b629f\n"},
		"long name":        {text: bundle(t, strings.Repeat("a", 60), "", "a.yaml", item("a", "")), output: "releaseName: " + strings.Repeat("a", 47) + "-cc7ed\n"},
		"Fleet's agent":    {text: bundle(t, "fleet-agent-local", ""), message: `passed over`},
	} {
		t.Run(name, func(t *testing.T) {
			converted := fitout(t, []string{c.text}, strings.Fields("convert "+c.flags)...).want(t, c.code, c.message)
			if !strings.Contains(converted.stdout, c.output) || c.output == "" && converted.stdout != "" {
				t.Errorf("want %q in:\n%s", c.output, converted.stdout)
			}
			fitout(t, []string{c.text, converted.stdout, stream(t, s.cluster, s.controlPlane, s.infrastructure)}, "plan").want(t, 0)
		})
	}
}
