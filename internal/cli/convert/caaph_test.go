package convert_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func (s site) text(t *testing.T) string {
	t.Helper()
	return stream(t, s.cluster, s.controlPlane, s.infrastructure)
}

// peerSite has the labels that a real file selects.
func peerSite(spec object) site {
	s := newSite("eu-1", "small", "KubeadmControlPlane", mapAt(spec, "clusterSelector", "matchLabels"))
	mapAt(s.cluster, "spec")["controlPlaneEndpoint"] = object{"host": "api.example.com", "port": 6443}
	return s
}

// standIns is a mirror of charts, each given as a name and a version, that take any values.
func standIns(t *testing.T, charts ...[2]string) string {
	t.Helper()
	folder := t.TempDir()
	for _, chart := range charts {
		archive := sourcetest.Package(t, chart[0], chart[1], map[string]string{"templates/a.yaml": item("of-{{ .Release.Name }}", "x")})
		must(t, os.WriteFile(filepath.Join(folder, chart[0]+"-"+chart[1]+".tgz"), archive, 0o600))
	}
	return folder
}

// releasesOn maps each release that a cluster gets, as NAMESPACE/NAME, to its values.
func releasesOn(all []object, cluster string) map[string]object {
	releases := map[string]object{}
	for _, o := range all {
		if helm := mapAt(o, "spec", "helm"); textAt(o, "metadata", "labels", "cluster.x-k8s.io/cluster-name") == cluster && helm["chart"] != nil {
			releases[textAt(o, "spec", "defaultNamespace")+"/"+textAt(helm, "releaseName")] = mapAt(helm, "values")
		}
	}
	return releases
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("- want, + got:\n%s", diff)
	}
}

func TestRealChartProxiesRenderWhatHelmRenders(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testdata.Path(t, "platforms", "peers"), "*helmchartproxy*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files: %v", err)
	}
	mirror := testdata.Mirror(t)
	versions := map[string]string{"cloud-provider-azure": "1.36.0", "azuredisk-csi-driver": "1.34.5", "tigera-operator": "v3.31.7"}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content, err := os.ReadFile(file)
			must(t, err)
			spec := mapAt(documents(t, string(content))[0], "spec")
			s, chart := peerSite(spec), textAt(spec, "chartName")
			texts := []string{string(content), s.text(t)}
			fitout(t, texts, "convert").want(t, 1, `--chart-version`)
			texts = append(texts, fitout(t, texts, "convert", "--chart-version", chart+"="+versions[chart]).want(t, 0).stdout)

			name, namespace := textAt(spec, "releaseName"), cmp.Or(textAt(spec, "namespace"), "default")
			values := s.caaphValues(t, textAt(spec, "valuesTemplate"))
			wantEqual(t, map[string]object{namespace + "/" + name: values}, releasesOn(rendered(t, texts, mirror), s.name()))
			want := helmRenders(t, filepath.Join(mirror, chart+"-"+versions[chart]+".tgz"), name, namespace, values)
			if len(want) == 0 {
				t.Fatal("Helm renders nothing")
			}
			// CAAPH has Helm 3, as does the Fleet of HelmApps.
			wantEqual(t, byIdentity(want), byIdentity(rendered(t, texts, mirror, "--manifests", "--show-secrets", "--helm-kind", "HelmApp")))
		})
	}
}

// chartProxy returns a HelmChartProxy with the given fields in place of the usual ones.
func chartProxy(t *testing.T, name, fields string) string {
	t.Helper()
	spec := object{"clusterSelector": object{}, "repoURL": "https://charts.example.com", "chartName": "app", "version": "1.0.0", "releaseName": "old"}
	spec = overlay(spec, mapAt(documents(t, "{apiVersion: v1, kind: X, spec: {"+fields+"}}")[0], "spec"))
	return stream(t, object{"apiVersion": "addons.cluster.x-k8s.io/v1alpha1", "kind": "HelmChartProxy", "metadata": object{"name": name}, "spec": spec})
}

func TestTemplatesGiveCAAPHsValues(t *testing.T) {
	const template = `# Keys that may be missing.
a: {{ default "none" .Cluster.metadata.labels.region }}
{{- if .Cluster.spec.clusterNetwork.services.cidrBlocks }}
b: never
{{- else if eq (.Cluster.metadata.labels.env | toString) "dev" }}
b: dev
{{- end }}
c: [{{ range .Cluster.spec.clusterNetwork.services.cidrBlocks }}x{{ end }}]
{{- with .Cluster.metadata.labels }}
d: {{ .env | default "no" | quote }}
{{- end }}
{{- $network := .InfraCluster.spec.network }}
e: {{ $network.vpc.id | default 7 }}
f: {{ (.ControlPlane.spec).rollout.kind | empty }}
# What is printed is read as YAML.
g: {{ .Cluster.metadata.labels.size }}
h: {{ index .Cluster.metadata.labels "on" }}
i: "{{ .ControlPlane.spec.replicas }}"
j: 127.0.0.1,{{ index .Cluster.spec.clusterNetwork.pods.cidrBlocks 0 }}
k: {{ .Cluster.spec.clusterNetwork.pods.cidrBlocks | toJson }}
l: {{- .Cluster.metadata.annotations.extra | nindent 2 }}
{{- $v := semver .ControlPlane.spec.version }}{{ $parts := split "-" .Cluster.metadata.name }}
m: {{ add $v.Minor 1 }}-{{ upper $parts._0 }}
list: [{{ join "," .Cluster.spec.clusterNetwork.pods.cidrBlocks }}]
texts: ["{{ join "\",\"" .Cluster.spec.clusterNetwork.pods.cidrBlocks }}"]
lines:
- {{ join "\n- " .Cluster.spec.clusterNetwork.pods.cidrBlocks }}
text: '{{ "{{" }} $labels }}'
gone: null
`
	texts := []string{chartProxy(t, "app", "valuesTemplate: "+quoted(template))}
	for _, s := range someSites() {
		texts = append(texts, s.text(t))
	}
	all := rendered(t, append(texts, fitout(t, texts, "convert").want(t, 0).stdout), standIns(t, [2]string{"app", "1.0.0"}))
	for _, s := range someSites() {
		wantEqual(t, map[string]object{"default/old": s.caaphValues(t, template)}, releasesOn(all, s.name()))
	}
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

func releaseProxy(cluster, release string) string {
	return "---\n{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmReleaseProxy, metadata: {name: app-" + cluster +
		", labels: {helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name: app}}, spec: {clusterRef: {name: " + cluster + "}, releaseName: '" + release + "'}}\n"
}

func TestGeneratedReleaseNamesAreKept(t *testing.T) {
	texts := []string{chartProxy(t, "app", "releaseName: ''") + releaseProxy("dev-eu", "app-17") + releaseProxy("dev-us", "app-18") + releaseProxy("prod-eu", "app-17")}
	for _, s := range someSites() {
		texts = append(texts, s.text(t))
	}
	all := rendered(t, append(texts, fitout(t, texts, "convert", "--role", "app=cni").want(t, 0).stdout), standIns(t, [2]string{"app", "1.0.0"}))
	for cluster, release := range map[string]string{"dev-eu": "app-17", "dev-us": "app-18", "prod-eu": "app-17", "other": "app"} {
		wantEqual(t, map[string]object{"default/" + release: nil}, releasesOn(all, cluster))
	}
}

// fieldCase is an input, and what converting it must say and print. With no output, nothing may be printed.
type fieldCase struct {
	text, flags     string
	code            int
	message, output string
}

func (c fieldCase) run(t *testing.T) {
	t.Helper()
	converted := fitout(t, []string{c.text}, strings.Fields("convert "+c.flags)...).want(t, c.code, c.message)
	if !strings.Contains(converted.stdout, c.output) || c.output == "" && converted.stdout != "" {
		t.Errorf("want %q in:\n%s", c.output, converted.stdout)
	}
	if strings.Contains(converted.stdout+converted.stderr, "hunter2") {
		t.Errorf("a Secret's content is printed:\n%s\n%s", converted.stdout, converted.stderr)
	}
	if c.output != "" {
		fitout(t, []string{c.text, converted.stdout}, "plan").want(t, 0)
	}
}

func TestChartProxyFields(t *testing.T) {
	with := func(fields string) string { return chartProxy(t, "app", fields) }
	values := func(text string) string { return with("valuesTemplate: " + quoted(text)) }
	const held = "paused: true"
	const login = "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: me, password: hunter2}}"
	const earlier = "---\n{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: Addon, spec: {steps: [{name: a, helm: {repo: 'oci://example.com/a', version: 1.0.0}}]}," +
		" metadata: {name: cilium, annotations: {fitout.cluster.x-k8s.io/converted-from: HelmChartProxy/cilium}}}"
	if again := fitout(t, []string{chartProxy(t, "cilium", "") + earlier}, "convert").want(t, 0); !strings.Contains(again.stdout, "name: cilium\n") {
		t.Errorf("an earlier conversion loses its name:\n%s", again.stdout)
	}
	for name, c := range map[string]fieldCase{
		"defaults":                {text: with(""), output: "- adopt: true\n    driftPolicy: Report\n    name: app\n  clusters:\n    selector: {}\n"},
		"a built-in's name":       {text: chartProxy(t, "cilium", "chartName: cilium"), message: `built-in cilium could replace`, output: "name: cilium-"},
		"an entry's name":         {text: chartProxy(t, "cloud-controller", ""), message: `would hide the built-in`, output: "name: cloud-controller-"},
		"no selector":             {text: with("clusterSelector: null"), code: 1, message: `clusterSelector is missing`},
		"a misspelt selector":     {text: with("clusterSelector: {matchLabel: {a: b}}"), code: 1, message: `more clusters might match`},
		"a variable":              {text: with("chartName: '${CHART}'"), code: 1, message: `substitute the variables`},
		"a range":                 {text: with("version: 1.x"), code: 1, message: `--chart-version app=VERSION`},
		"OCI":                     {text: with("repoURL: 'oci://example.com/charts'"), output: "chart: app\n      repo: oci://example.com/charts\n"},
		"no release name":         {text: with("releaseName: ''"), code: 1, message: `kubectl get helmreleaseproxies`, output: held},
		"one unknown name":        {text: with("releaseName: ''") + releaseProxy("a", "app-1") + releaseProxy("b", ""), code: 1, message: `on cluster b is not known`, output: held},
		"once":                    {text: with("reconcileStrategy: InstallOnce"), output: "syncPolicy: Once"},
		"wait":                    {text: with("options: {wait: true, upgrade: {maxHistory: 4}}"), output: "maxHistory: 4\n      repo: https://charts.example.com\n      timeout: 10m0s"},
		"stored defaults":         {text: with("options: {timeout: 10m0s, enableClientCache: false, install: {createNamespace: true}}"), output: "com\n      version: 1.0.0"},
		"atomic":                  {text: with("options: {atomic: true}"), output: "onFailure: Rollback"},
		"no hooks":                {text: with("options: {disableHooks: true}"), code: 1, message: `disableHooks is left out`, output: held},
		"reused values":           {text: with("options: {upgrade: {reuseValues: true}}"), code: 1, message: `helm get values`, output: held},
		"force":                   {text: with("options: {upgrade: {force: true}}"), code: 1, message: `upgrade.force is left out`, output: "chart: app"},
		"a login":                 {text: with("credentials: {secret: {name: login}}") + login, output: "secret: login"},
		"Docker's login":          {text: with("credentials: {secret: {name: docker}, key: config.json}"), code: 1, message: `keys password, username`, output: held},
		"a CA":                    {text: with("tlsConfig: {caSecret: {name: ca}}"), output: "secret: ca"},
		"a CA elsewhere":          {text: with("tlsConfig: {caSecret: {name: ca, namespace: x}}"), code: 1, message: `Secret ca is left out`, output: held},
		"insecure":                {text: with("tlsConfig: {insecureSkipTLSVerify: true}"), code: 1, message: `always verifies`, output: "chart: app"},
		"plain values":            {text: values("a: 1"), output: "values:\n    a: 1\n"},
		"a null":                  {text: values("a: null\n"), output: "valuesTemplate: |\n    a: null\n"},
		"bad values":              {text: values("- a"), code: 1, message: `valuesTemplate is left out`, output: held},
		"v1beta1":                 {text: values("a: x{{ .Cluster.spec.topology.class }}"), output: ".Cluster.spec.topology.classRef.name"},
		"the endpoint":            {text: values("a: {{ .Cluster.spec.controlPlaneEndpoint.host | quote }}"), output: "{{ .Cluster.spec.controlPlaneEndpoint.host | quote }}"},
		"only in v1beta1":         {text: values("a: {{ .Cluster.spec.topology.rolloutAfter | quote }}"), code: 1, message: `reads .Cluster.spec.topology.rolloutAfter`, output: held},
		"v1beta1 in a with":       {text: values("{{ with .Cluster.spec.topology }}a: {{ .class | quote }}{{ end }}"), code: 1, message: `write .Cluster.spec.topology.class in full`, output: held},
		"v1beta1's by a variable": {text: values("{{ $c := .Cluster }}a: {{ $c.spec.infrastructureRef.namespace | quote }}"), code: 1, message: `infrastructureRef.namespace in full`, output: held},
		"a name by a variable":    {text: values("{{ $c := .Cluster }}a: {{ $c.metadata.namespace | quote }}"), output: "valuesTemplate"},
		"beside a HelmOp":         {text: with("") + "---\n" + helmOp("", ""), message: `HelmChartProxy default/app: it becomes app-`, output: "name: app\n"},
		"status":                  {text: values("a: {{ default 1 .ControlPlane.status.replicas }}"), code: 1, message: `reads .ControlPlane.status.replicas`, output: held},
		"uid by a variable":       {text: values("{{ $c := .Cluster }}a: {{ $c.metadata.uid | quote }}"), code: 1, message: `reads uid`, output: held},
		"random":                  {text: values("a: {{ randAlpha 3 }}"), code: 1, message: `randAlpha`, output: held},
	} {
		t.Run(name, c.run)
	}
}
