package convert_test

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const everyDev = "clusterSelector: {matchLabels: {env: dev}}"

func clusterProfile(name string, fields ...string) string {
	return "---\n{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterProfile, metadata: {name: " + name + "}, spec: {" + strings.Join(fields, ", ") + "}}\n"
}

func profileChart(chart, fields string) string {
	return "{repositoryURL: 'https://charts.example.com', repositoryName: repo, chartName: repo/" + chart + ", chartVersion: 1.0.0, releaseName: " + chart + ", releaseNamespace: apps, " + fields + "}"
}

func oneChart(fields string) string { return "helmCharts: [" + profileChart("app", fields) + "]" }

func dataObject(kind, metadata string, keysAndTexts ...string) string {
	var pairs []string
	for pair := range slices.Chunk(keysAndTexts, 2) {
		pairs = append(pairs, pair[0]+": "+quoted(pair[1]))
	}
	field := map[string]string{"ConfigMap": "data", "Secret": "type: addons.projectsveltos.io/cluster-profile, stringData"}[kind]
	return "---\n{apiVersion: v1, kind: " + kind + ", metadata: {" + metadata + "}, " + field + ": {" + strings.Join(pairs, ", ") + "}}\n"
}

const asTemplate = ", annotations: {projectsveltos.io/template: ok}"

func TestRealProfiles(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testdata.Path(t, "platforms", "peers"), "*clusterprofile*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content, err := os.ReadFile(file)
			must(t, err)
			if strings.Contains(file, "autoscaler") {
				fitout(t, []string{string(content)}, "convert").want(t, 1, `templateResourceRefs is left out`, `deploymentType is Local`, `getResource`)
				return
			}
			objects := documents(t, string(content))
			profiles := ofKind(objects, "ClusterProfile")
			s := peerSite(mapAt(profiles[0], "spec"))
			want := map[string]object{}
			var charts [][2]string
			for _, profile := range profiles {
				for _, chart := range listAt(profile, "spec", "helmCharts") {
					want[textAt(chart, "releaseNamespace")+"/"+textAt(chart, "releaseName")] = s.sveltosValues(t, textAt(chart, "values"))
					charts = append(charts, [2]string{path.Base(textAt(chart, "chartName")), textAt(chart, "chartVersion")})
				}
			}
			texts, mirror := []string{string(content), s.text(t)}, standIns(t, charts...)
			texts = append(texts, fitout(t, texts, "convert").want(t, 0).stdout)
			wantEqual(t, want, releasesOn(rendered(t, texts, mirror), s.name()))
			got := byIdentity(rendered(t, texts, mirror, "--manifests"))
			for _, configMap := range ofKind(objects, "ConfigMap") {
				for key := range mapAt(configMap, "data") {
					o := documents(t, textAt(configMap, "data", key))[0]
					wantEqual(t, o["spec"], got[identity(o)]["spec"])
					wantEqual(t, at(o, "metadata", "labels"), at(got[identity(o)], "metadata", "labels"))
				}
			}
		})
	}
}

func TestProfilesGiveSveltossValuesAndObjects(t *testing.T) {
	const template = `size: {{ .Cluster.metadata.labels.size }}
where:
  region: {{ .InfrastructureProvider.spec.region }}
  {{- toYaml .KubeadmControlPlane.spec | nindent 4 }}
from: values
`
	s := someSites()[0]
	texts := []string{
		s.text(t),
		clusterProfile("all", everyDev,
			"helmCharts: ["+profileChart("app", "values: "+quoted(template)+", valuesFrom: [{kind: ConfigMap, name: late}, {kind: ConfigMap, name: far, namespace: x}]")+", "+
				profileChart("second", "valuesFrom: [{kind: ConfigMap, name: far, namespace: x}, {kind: ConfigMap, name: near}]")+"]",
			"policyRefs: [{kind: ConfigMap, name: objects, namespace: x}]",
			`patches: [{target: {name: of-app}, patch: '[{"op": "add", "path": "/data/patched", "value": "1"}]'}]`),
		dataObject("ConfigMap", "name: late"+asTemplate, "v", "from: {{ .Cluster.metadata.name }}"),
		dataObject("ConfigMap", "name: far, namespace: x", "a", "{from: far, far: a}", "b", "far: b"),
		dataObject("ConfigMap", "name: near", "b", "from: b", "a", "from: a"),
		dataObject("ConfigMap", "name: objects, namespace: x"+asTemplate, "a", item("own", "{{ .Cluster.metadata.name }}")),
	}
	texts = append(texts, fitout(t, texts, "convert").want(t, 0).stdout)
	mirror := standIns(t, [2]string{"app", "1.0.0"}, [2]string{"second", "1.0.0"})
	releases := releasesOn(rendered(t, texts, mirror), s.name())
	wantEqual(t, overlay(s.sveltosValues(t, template), object{"from": "dev-eu", "far": "b"}), releases["apps/app"])
	wantEqual(t, object{"from": "b", "far": "b"}, releases["apps/second"])
	manifests := stream(t, rendered(t, texts, mirror, "--manifests")...)
	if strings.Count(manifests, "patched:") != 1 || !strings.Contains(manifests, ": dev-eu\n") {
		t.Errorf("want one patched object, and one with the cluster's name:\n%s", manifests)
	}
}

func TestProfilesReachSveltossClusters(t *testing.T) {
	app, other := oneChart(""), "helmCharts: ["+profileChart("second", "")+"]"
	const byName = "clusterRefs: [{kind: Cluster, namespace: default, name: other}]"
	far := newSite("far", "small", "KubeadmControlPlane", object{"env": "dev"})
	for _, o := range []object{far.cluster, far.controlPlane, far.infrastructure} {
		mapAt(o, "metadata")["namespace"] = "x"
	}
	sites, mirror := append(someSites(), far), standIns(t, [2]string{"app", "1.0.0"}, [2]string{"second", "1.0.0"})
	for name, c := range map[string]struct{ text, want string }{
		"every namespace": {clusterProfile("a", everyDev, app), "dev-eu dev-us far"},
		"a Profile":       {strings.Replace(clusterProfile("a", everyDev, app), "ClusterProfile", "Profile", 1), "dev-eu dev-us"},
		"names":           {clusterProfile("a", "clusterSelector: {}", byName, app), "other"},
		"both":            {clusterProfile("a", everyDev, byName, app), "dev-eu dev-us other far"},
		"as text":         {clusterProfile("a", "clusterSelector: 'env=dev,region=us'", app), "dev-us"},
		"dependents": {
			clusterProfile("a", app) + clusterProfile("b", "clusterSelector: {matchLabels: {region: us}}", "dependsOn: [a]", other) +
				clusterProfile("c", "clusterSelector: {matchLabels: {env: prod}}", "dependsOn: [b]", "policyRefs: [{kind: ConfigMap, name: m, namespace: x}]") +
				dataObject("ConfigMap", "name: m, namespace: x", "a", item("m", "x")),
			"dev-us prod-eu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			texts := []string{c.text}
			for _, s := range sites {
				texts = append(texts, s.text(t))
			}
			all := rendered(t, append(texts, fitout(t, texts, "convert").want(t, 0).stdout), mirror)
			var got []string
			for _, s := range sites {
				if _, has := releasesOn(all, s.name())["apps/app"]; has {
					got = append(got, s.name())
				}
			}
			wantEqual(t, c.want, strings.Join(got, " "))
		})
	}
}

func TestProfileOrder(t *testing.T) {
	text := clusterProfile("first", everyDev, oneChart("")) + clusterProfile("p", everyDev, "dependsOn: [first]",
		"helmCharts: ["+profileChart("a", "")+", "+profileChart("cilium", "")+", "+profileChart("b", "")+"]", "policyRefs: [{kind: ConfigMap, name: m}]") +
		dataObject("ConfigMap", "name: m", "a", item("m", "x"))
	got := map[string]string{}
	short := func(name string) string { return strings.Split(strings.TrimPrefix(name, "p-"), "-")[0] }
	for _, addon := range ofKind(documents(t, fitout(t, []string{text}, "convert").want(t, 0).stdout), "Addon") {
		facts := []string{textAt(addon, "spec", "role")}
		if at(addon, "spec", "bootstrap") == true {
			facts = append(facts, "bootstrap")
		}
		waits, _ := at(addon, "spec", "dependsOn").([]any)
		for _, name := range waits {
			facts = append(facts, short(name.(string)))
		}
		got[short(textAt(addon, "metadata", "name"))] = strings.TrimSpace(strings.Join(facts, " "))
	}
	wantEqual(t, map[string]string{"first": "bootstrap", "a": "bootstrap first", "cilium": "cni bootstrap first", "b": "first cilium", "manifests": "bootstrap first"}, got)
}

func TestProfileFields(t *testing.T) {
	with := func(fields string) string { return clusterProfile("p", everyDev, oneChart(""), fields) }
	chart := func(fields string) string { return clusterProfile("p", everyDev, oneChart(fields)) }
	policy := func(ref string) string { return with("policyRefs: [{" + ref + "}]") }
	inNamespace := func(namespace string) string {
		return "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: " + namespace + "}}\n---\n"
	}
	const held, app = "paused: true", "chart: app"
	for name, c := range map[string]fieldCase{
		"defaults":             {text: chart(""), message: `now reaches only default`, output: "- adopt: true\n    driftPolicy: Report\n    name: p\n    removalPolicy: Uninstall\n"},
		"stored defaults":      {text: clusterProfile("p", everyDev, "tier: 100, reloader: false", oneChart("options: {installOptions: {replace: true}}")), output: app},
		"drift, and leaving":   {text: with("syncMode: ContinuousWithDriftDetection, stopMatchingBehavior: LeavePolicies"), output: "- adopt: true\n    name: p\n  clusters"},
		"a CNI stays":          {text: chart(""), flags: "--role p=cni", message: `now keeps it`, output: "    name: p\n  clusters"},
		"once":                 {text: with("syncMode: OneTime"), output: "syncPolicy: Once"},
		"a dry run":            {text: with("syncMode: DryRun"), output: held},
		"a bad mode":           {text: with("syncMode: Often"), code: 1, message: `syncMode is "Often"`},
		"maxUpdate":            {text: with("maxUpdate: 30%"), output: "maxInFlight: 30%"},
		"an empty selector":    {text: clusterProfile("p", "clusterSelector: {}", oneChart("")), code: 1, message: `selects no Cluster`},
		"a misspelt selector":  {text: clusterProfile("p", "clusterSelector: {matchLabels: {a: b}, matchExpression: [{key: c}]}", oneChart("")), code: 1, message: `more clusters might match`},
		"namespaces":           {text: chart(""), flags: "--namespace b,a", message: `reaches only a, b`, output: "namespace: b"},
		"a bad namespace":      {text: chart(""), flags: "--namespace A", code: 2, message: `--namespace A`},
		"an unreached cluster": {text: with("clusterRefs: [{kind: Cluster, namespace: x, name: c}]"), flags: "--namespace a", code: 1, message: `Cluster x/c is left out`, output: app},
		"a SveltosCluster":     {text: with("clusterRefs: [{kind: SveltosCluster, namespace: x, name: c}]"), code: 1, message: `SveltosCluster x/c is left out`, output: app},
		"no equivalent":        {text: with("tier: 5, setRefs: [a], kustomizationRefs: [{}], reloader: true"), code: 1, message: `(?s)reloader.*setRefs.*kustomizationRefs.*tier`, output: app},
		"a missing dependency": {text: with("dependsOn: [gone]"), code: 1, message: `dependsOn gone is left out`, output: app},
		"OCI":                  {text: strings.Replace(chart(""), "https:", "oci:", 1), output: "chart: app\n      repo: oci://charts.example.com\n"},
		"a Flux source":        {text: strings.Replace(chart(""), "https:", "gitrepository:", 1), code: 1, message: `no HTTP or OCI repository`},
		"an uninstall":         {text: chart("helmChartAction: Uninstall"), code: 1, message: `helmChartAction is Uninstall`},
		"a templated release":  {text: strings.Replace(chart(""), "releaseName: app", "releaseName: '{{ .Cluster.kind }}'", 1), code: 1, message: `a template chooses`},
		"a templated version":  {text: strings.Replace(chart(""), "1.0.0", "'{{ .Cluster.kind }}'", 1), flags: "--chart-version app=2.0.0", code: 1, message: `gets one version`, output: held},
		"a later document":     {text: policy("kind: ConfigMap, name: m") + dataObject("ConfigMap", "name: m"+asTemplate, "a", inNamespace("a")+inNamespace("'{{ .Cluster.kind }}'")), output: "'{{ .Cluster.kind }}'"},
		"run twice":            {text: chart(`values: 'a: {{ "{{" }} .Cluster.kind }}'`), code: 1, message: `runs that as a template again`, output: held},
		"other resources":      {text: chart(`values: 'a: {{ .MgmtResources.x }}'`), code: 1, message: `MgmtResources.x has no equivalent`, output: held},
		"a key":                {text: chart("provenanceVerification: {keyringSecretRef: {name: keys}}"), output: "verify:\n        secret: keys"},
		"keyless":              {text: chart("signatureVerification: {provider: Keyless}"), code: 1, message: `signature is left out`, output: held},
		"secret values":        {text: chart("valuesFrom: [{kind: Secret, name: s}]") + dataObject("Secret", "name: s", "v", "a: hunter2"), output: "- key: v\n      secret: s"},
		"a copied null":        {text: chart("valuesFrom: [{kind: ConfigMap, name: m, namespace: x}]") + dataObject("ConfigMap", "name: m, namespace: x", "v", "a: {b: null}"), output: "valuesTemplate: |\n      a:\n        b: null\n"},
		"a null and a template": {
			text: chart("valuesFrom: [{kind: ConfigMap, name: m}]") + dataObject("ConfigMap", "name: m"+asTemplate, "a", "a: null", "b", "b: {{ .Cluster.kind }}"),
			code: 1, message: `drops a null`, output: held,
		},
		"a tenant's":           {text: clusterProfile("p, labels: {projectsveltos.io/serviceaccount-name: team}", everyDev, oneChart("")), code: 1, message: `rights of the tenant team`, output: held},
		"no name":              {text: chart("") + clusterProfile("null", everyDev), code: 1, message: `metadata.name is missing`, output: app},
		"an unquoted template": {text: chart("") + clusterProfile("q", "syncMode: {{ .a }}"), code: 1, message: `ClusterProfile q: not converted`, output: app},
		"an object's drift": {
			text: with("syncMode: ContinuousWithDriftDetection, policyRefs: [{kind: ConfigMap, name: m}]") +
				dataObject("ConfigMap", "name: m", "a", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {projectsveltos.io/driftDetectionIgnore: ok}}}"),
			code: 1, message: `driftDetectionIgnore is left out`, output: "driftPolicy: Report",
		},
		"a patch's drift": {
			text: with(`syncMode: ContinuousWithDriftDetection, patches: [{target: {kind: Job}, patch: '[{"op": "add", "path": "/metadata/annotations/projectsveltos.io~1driftDetectionIgnore", "value": "ok"}]'}]`),
			code: 1, message: `driftDetectionIgnore is left out`, output: "driftPolicy: Report",
		},
		"a Secret elsewhere": {text: chart("valuesFrom: [{kind: Secret, name: s, namespace: x}]") + dataObject("Secret", "name: s, namespace: x", "v", "a: hunter2"), code: 1, message: `put it in default`, output: held},
		"missing values":     {text: chart("valuesFrom: [{kind: ConfigMap, name: s, optional: true}]"), code: 1, message: `was not found`, output: held},
		"a cluster's values": {text: chart("valuesFrom: [{kind: Secret, name: '{{ .ClusterName }}-v'}]"), code: 1, message: `check its key`, output: "clusterSecret: '{{ .Cluster.metadata.name }}-v'"},
		"a Secret template":  {text: policy("kind: Secret, name: s") + dataObject("Secret", "name: s"+asTemplate, "v", "hunter2: {{ hunter2 }}"), code: 1, message: `is not copied`, output: app},
		"a broken Secret":    {text: policy("kind: Secret, name: s") + dataObject("Secret", "name: s", "v", "hunter2"), code: 1, message: `key v`, output: app},
		"Lua":                {text: policy("kind: ConfigMap, name: m") + dataObject("ConfigMap", "name: m, annotations: {projectsveltos.io/lua: ok}"), code: 1, message: `lua has no equivalent`, output: app},
		"a URL":              {text: policy("remoteURL: {url: 'https://example.com/a.yaml'}"), output: "url: https://example.com/a.yaml"},
		"a new namespace":    {text: policy("kind: ConfigMap, name: m") + dataObject("ConfigMap", "name: m", "a", inNamespace("one")+inNamespace("apps")), output: "namespace: one"},
		"two new namespaces": {text: policy("kind: ConfigMap, name: m") + dataObject("ConfigMap", "name: m", "a", inNamespace("one")+inNamespace("two")), code: 1, message: `namespace two is left out`, output: app},
		"a templated patch":  {text: with("patches: [{patch: '{{ .Cluster.kind }}'}]"), code: 1, message: `a patch is fixed`, output: held},
		"patchesFrom": {
			text:   with("patchesFrom: [{kind: ConfigMap, name: m}]") + dataObject("ConfigMap", "name: m", "a", `{target: {kind: Job}, patch: '[{"op": "remove", "path": "/a"}]'}`),
			output: "target:\n        kind: Job",
		},
		"a check in CEL": {
			text:   with(`validateHealths: [{featureID: Helm, version: v1, kind: Pod, labelFilters: [{key: a, operation: Equal, value: b}], evaluateCEL: [{rule: 'resource.resource == "resource"'}]}]`),
			output: "readyWhen: (self.resource == \"resource\")\n    selector:\n      matchLabels:\n        a: b\n",
		},
		"a check in Lua":   {text: with("validateHealths: [{featureID: Helm, version: v1, kind: Pod, script: x}]"), code: 1, message: `runs no Lua`, output: app},
		"a drift's path":   {text: with("driftExclusions: [{paths: [/spec/replicas], target: {group: apps, version: v1, kind: Deployment, name: a}}]"), output: "ignoreDrift:\n  - apiVersion: apps/v1"},
		"any Deployment's": {text: with("syncMode: ContinuousWithDriftDetection, driftExclusions: [{paths: [/a], target: {kind: Deployment}}]"), code: 1, message: `only reported`, output: "driftPolicy: Report"},
	} {
		t.Run(name, c.run)
	}
}
