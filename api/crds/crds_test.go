package crds_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/crds"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// example is an object, and text that both the API server and offline validation must say of it. With none, both accept it.
type example struct{ text, want string }

func object(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: fitout.cluster.x-k8s.io/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: default}\nspec: {%s}\n", kind, name, spec)
}

func clusters(fields string) string { return object("AddonSet", "s", "clusters: {"+fields+"}") }
func set(fields string) string      { return object("AddonSet", "s", "clusters: {selector: {}}, "+fields) }
func entry(fields string) string    { return set("addons: [{name: a, " + fields + "}]") }
func rollout(fields string) string  { return set("rollout: {" + fields + "}") }
func addon(fields string) string    { return object("Addon", "a", oneStep+", "+fields) }
func step(fields string) string     { return object("Addon", "a", "steps: [{name: s, "+fields+"}]") }
func source(fields string) string   { return step("manifests: [{" + fields + "}]") }
func helm(fields string) string     { return step("helm: {" + fields + "}") }

const (
	oneStep    = "steps: [{name: s, manifests: [{inline: x}]}]"
	assignment = "name: a, set: default/s, revision: r, revisionNamespace: default"
)

func setExamples() []example {
	return []example{
		{clusters("selector: {}"), ""},
		{clusters("classes: [{name: c}], namespaceSelector: {}, selector: null"), ""},
		{clusters(""), "set classes, selector or both; an empty selector matches every cluster in the namespace"},
		{clusters("selector: null"), "set classes, selector or both"},
		{clusters("selector: {}, namespaceSelector: {}"), "namespaceSelector needs classes: only a class reaches into other namespaces"},
		{clusters("classes: []"), "spec.clusters.classes"},
		{clusters("classes: [{namespace: x}]"), "spec.clusters.classes[0].name"},
		{clusters("selector: {matchLabels: {a: true}}"), "spec.clusters.selector.matchLabels.a"},
		{object("AddonSet", "s", ""), "spec.clusters"},
		{object("AddonSet", "Upper", "clusters: {selector: {}}"), "metadata.name"},
		{set("addon: []"), "spec.addon"},
		{set("addons: [{name: a}, {name: a}]"), "spec.addons[1]"},
		{set("addons: [{name: A}]"), "spec.addons[0].name"},
		{set("addons: [null]"), "spec.addons[0]"},
		{set("imageRegistry: 'registry.example.com:5000/mirror'"), ""},
		{set("imageRegistry: 'https://registry.example.com'"), "spec.imageRegistry"},
		{entry("version: '1.30', values: {a: {b: null}}, removalPolicy: Uninstall, driftPolicy: Report, syncPolicy: Once, chartDelivery: Embed"), ""},
		{entry("version: 1.30"), "spec.addons[0].version"},
		{entry("version: '>=1'"), "spec.addons[0].version"},
		{entry("values: [a]"), "spec.addons[0].values"},
		{entry("removalPolicy: Delete"), "spec.addons[0].removalPolicy"},
		{entry("driftPolicy: Ignore"), "spec.addons[0].driftPolicy"},
		{entry("syncPolicy: ApplyOnce"), "spec.addons[0].syncPolicy"},
		{entry("chartDelivery: Pull"), "spec.addons[0].chartDelivery"},
		{entry("overrides: [{clusterNames: [a]}, {selector: {}}], valuesFrom: [{secret: a}, {configMap: a}]"), ""},
		{entry("overrides: [{version: v1}]"), "set selector, clusterNames or both"},
		{entry("overrides: [{clusterNames: [a, a]}]"), "clusterNames[1]"},
		{entry("valuesFrom: [{clusterSecret: a, path: a, replaceable: true}]"), ""},
		{entry("valuesFrom: [{clusterSecret: a, replaceable: true}]"), "replaceable goes with path, and with clusterConfigMap or clusterSecret"},
		{entry("valuesFrom: [{secret: a, path: a, replaceable: true}]"), "replaceable goes with path, and with clusterConfigMap or clusterSecret"},
		{entry("valuesFrom: [{key: a}]"), "set exactly one of configMap, secret, clusterConfigMap and clusterSecret"},
		{entry("valuesFrom: [{configMap: a, secret: a}]"), "set exactly one of configMap, secret, clusterConfigMap and clusterSecret"},
		{entry("valuesFrom: [" + strings.Repeat("{secret: a},", 17) + "]"), "must have at most 16 items"},
		{rollout("maxInFlight: 1, soak: 1h30m, timeout: 0.5h, onFailure: Rollback, waves: [{name: a, selector: {}}]"), ""},
		{rollout("maxInFlight: 100%"), ""},
		{rollout("windows: [{schedule: '@daily', duration: 4h}], waves: [{name: a, selector: {}, approval: Manual, maxInFlight: 50%, soak: 1h, timeout: 5m, windows: []}]"), ""},
		{rollout("waves: [{name: a, selector: {}, maxInFlight: 2}]"), ""},
		{rollout("waves: [{name: a, selector: {}, maxInFlight: 0}]"), "maxInFlight is a number"},
		{rollout("waves: [{name: a, selector: {}, maxInFlight: 101%}]"), "waves[0].maxInFlight"},
		{rollout("windows: [{schedule: '@daily', duration: 1d}]"), "windows[0].duration"},
		{rollout("maxInFlight: 0"), "maxInFlight is a number from 1, or 1% to 100%"},
		{rollout("maxInFlight: 0%"), "maxInFlight is a number"},
		{rollout("maxInFlight: 101%"), "maxInFlight is a number"},
		{rollout("maxInFlight: '3'"), "maxInFlight is a number"},
		{rollout("maxInFlight: 1.5"), "spec.rollout.maxInFlight"},
		{rollout("soak: 1d"), "spec.rollout.soak"},
		{rollout("timeout: -5m"), "spec.rollout.timeout"},
		{rollout("timeout: 300"), "spec.rollout.timeout"},
		{rollout("onFailure: Continue"), "spec.rollout.onFailure"},
		{rollout("waves: [{name: a}]"), "spec.rollout.waves[0].selector"},
		{rollout("waves: [{name: a, selector: {}}, {name: a, selector: {}}]"), "spec.rollout.waves[1]"},
	}
}

func addonExamples() []example {
	return []example{
		{addon("role: cni, dependsOn: [ccm], versions: [{version: v1, kubernetes: '>=1.30'}], images: [{repository: example.com/a}]"), ""},
		{object("Addon", "a.b", oneStep), "an Addon's name has at most 63 characters and no dot"},
		{object("Addon", strings.Repeat("a", 63), oneStep), ""},
		{object("Addon", strings.Repeat("a", 64), oneStep), "at most 63 characters"},
		{object("Addon", "a", "steps: []"), "spec.steps"},
		{addon("namespace: Kube_System"), "spec.namespace"},
		{addon("dependsOn: [a, a]"), "spec.dependsOn[1]"},
		{addon("versions: [{version: v1}, {version: v1}]"), "spec.versions[1]"},
		{addon("versions: [{version: v1, kubernetes: 1.30}]"), "spec.versions[0].kubernetes"},
		{addon("healthChecks: [{kind: Pod, name: a}]"), "spec.healthChecks[0].apiVersion"},
		{addon("healthChecks: [{apiVersion: v1, kind: Node, selector: {}, readyWhen: 'true', failedWhen: 'false', gracePeriod: 5m}]"), ""},
		{addon("healthChecks: [{apiVersion: v1, kind: Node, selector: {}, name: ''}]"), ""},
		{addon("healthChecks: [{apiVersion: v1, kind: Node}]"), "set exactly one of name and selector"},
		{addon("healthChecks: [{apiVersion: v1, kind: Node, name: a, selector: {}}]"), "set exactly one of name and selector"},
		{addon("healthChecks: [{apiVersion: v1, kind: Node, name: a, gracePeriod: 5m}]"), "gracePeriod goes with selector"},
		{addon("rivals: [{apiVersion: v1, kind: Pod}]"), "give a name"},
		{addon("rivals: [{apiVersion: v1, kind: Pod, name: a, readyWhen: 'true'}]"), "give a name; selector, readyWhen, failedWhen and gracePeriod are for healthChecks only"},
		{addon("excludes: [{apiVersion: v1, kind: Pod, selector: {}}]"), "give a name"},
		{addon("keepOnAdoption: [{apiVersion: v1, kind: Pod, paths: [/spec]}]"), "give a name"},
		{addon("maxMinorStep: -1"), "spec.maxMinorStep"},
		{addon("ignoreDrift: [{apiVersion: v1, kind: Pod, selector: {}, paths: [/spec]}]"), "for healthChecks only"},
		{addon("ignoreDrift: [{apiVersion: v1, kind: Pod, name: a, paths: [spec]}]"), "spec.ignoreDrift[0].paths[0]"},
		{addon("images: [{repository: 'example.com/a:v1'}]"), "spec.images[0].repository"},
		{step(""), "set exactly one of manifests, helm, kustomize and bundle"},
		{step("manifests: [{inline: x}], helm: {repo: 'oci://example.com/a'}"), "set exactly one of manifests, helm, kustomize and bundle"},
		{step("manifests: [{inline: x}], releaseName: " + strings.Repeat("a", 54)), "spec.steps[0].releaseName"},
		{step("kustomize: {files: {kustomization.yml: x}}"), ""},
		{step("kustomize: {files: {a.yaml: x}}"), "files must hold kustomization.yaml"},
		{source("url: 'https://example.com/a', credentials: c, sha256: " + strings.Repeat("a", 64)), ""},
		{step("bundle: b, patches: [{patch: x, target: {kind: Job}, optional: true}]"), ""},
		{step("bundle: b, manifests: [{inline: x}]"), "set exactly one of manifests, helm, kustomize and bundle"},
		{step("helm: {repo: 'oci://example.com/a', timeout: soon}"), "spec.steps[0].helm.timeout"},
		{source("clusterSecret: a"), ""},
		{source("clusterSecret: a, secret: a"), "set exactly one of configMap, secret, inline, url, clusterConfigMap and clusterSecret"},
		{source("template: true"), "set exactly one of configMap, secret, inline, url, clusterConfigMap and clusterSecret"},
		{source("configMap: a, secret: a"), "set exactly one of configMap, secret, inline, url, clusterConfigMap and clusterSecret"},
		{source("inline: x, sha256: " + strings.Repeat("a", 64)), "sha256 goes with url"},
		{source("inline: x, credentials: c"), "credentials goes with url"},
		{source("url: 'https://example.com/a', sha256: abc"), "manifests[0].sha256"},
		{source("url: 'https://user:word@example.com/a'"), "manifests[0].url"},
		{source("url: 'file:///a'"), "manifests[0].url"},
		{helm("repo: 'https://example.com', chart: a, version: 1.2.3-rc.1"), ""},
		{helm("repo: 'oci://example.com/a'"), ""},
		{helm("chart: 'https://example.com/a-1.0.0.tgz'"), ""},
		{helm("repo: 'https://example.com'"), "give repo and chart, an oci:// repo, or the URL of a .tgz as chart"},
		{helm("chart: a"), "give repo and chart"},
		{helm("repo: 'oci://example.com/a', version: 1.x"), "helm.version"},
		{object("ClusterAddons", "c", "addons: [{"+assignment+"}]"), ""},
		{object("ClusterAddons", "c", "addons: [{"+assignment+"}, {"+assignment+"}]"), "spec.addons[1]"},
		{object("ClusterAddons", "c", "addons: [{"+assignment+", removal: Gone}]"), "spec.addons[0].removal"},
	}
}

func TestOfflineValidationAgreesWithTheAPIServer(t *testing.T) {
	server, err := client.New(testenv.Start(t, testenv.Fitout()).Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range slices.Concat(setExamples(), addonExamples()) {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(e.text), object); err != nil {
			t.Fatalf("%s: %v", e.text, err)
		}
		_, offline := input.Read([]string{"-"}, strings.NewReader(e.text))
		live := server.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
		for validator, err := range map[string]error{"offline validation": offline, "the API server": live} {
			if (err == nil) != (e.want == "") || !strings.Contains(fmt.Sprint(err), e.want) {
				t.Errorf("%s%s said: %v\nwant: %s", e.text, validator, err, e.want)
			}
		}
	}
}

func TestEveryCELRuleHasAnExample(t *testing.T) {
	entries, err := crds.Files.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	examples, message, count := slices.Concat(setExamples(), addonExamples()), regexp.MustCompile(`"message":"([^"]+)","rule"`), 0
	for _, entry := range entries {
		text, err := crds.Files.ReadFile(entry.Name())
		if err != nil {
			t.Fatal(err)
		}
		objects, err := manifest.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range message.FindAllStringSubmatch(string(objects[0].JSON), -1) {
			if count++; !slices.ContainsFunc(examples, func(e example) bool { return e.want == match[1] }) {
				t.Errorf("%s: no example is refused with %q", entry.Name(), match[1])
			}
		}
	}
	if count == 0 {
		t.Error("found no rule")
	}
}
