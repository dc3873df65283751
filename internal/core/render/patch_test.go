package render_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const workload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: front}}, spec: {template: {spec: {
  volumes: [{name: v, configMap: {name: m}}], containers: [{name: a, image: a, args: [base], livenessProbe: {tcpSocket: {port: http} } }, {name: b, image: b}]} } } }`

func patch(target, text string) string {
	if target != "" {
		target = "target: {" + target + "}, "
	}
	return "{" + target + "patch: " + fixture.Quote(text) + "}"
}

func addArgument(value string) string {
	return patch("kind: Deployment", "[{op: add, path: /spec/template/spec/containers/0/args/-, value: "+value+"}]")
}

func withPatches(step string, patches ...string) string {
	return strings.TrimSuffix(step, "}") + ", patches: [" + strings.Join(patches, ", ") + "]}"
}

func jsonOf(releases []render.Release) (all string) {
	for _, release := range releases {
		for _, object := range release.Objects {
			all += string(object.JSON)
		}
	}
	return all
}

func TestPatchesApplyInOrderToEveryKindOfStep(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{"templates/web.yaml": workload}))
	set := fixture.Set("{name: a, patches: [" + addArgument("entry") + "], overrides: [{clusterNames: [other], patches: [" + addArgument("other") + "]}, " +
		"{selector: {}, patches: [" + addArgument("override") + "]}]}")
	for _, step := range []string{
		chartStep, fixture.Step("s", workload),
		`{name: s, kustomize: {files: {kustomization.yaml: "resources: [m.yaml]", m.yaml: ` + fixture.Quote(workload) + "}}}",
	} {
		_, releases := fixture.Rendered(t, mirror, set, steps(fixture.Step("unmatched", fixture.ConfigMap("m", "")), withPatches(step, addArgument("step"))))
		NewWithT(t).Expect(jsonOf(releases)).To(ContainSubstring(`"args":["base","step","entry","override"]`), step)
	}
}

func TestOnlyAMatchingOverridesPatchChangesTheTarget(t *testing.T) {
	id := func(overrides string) string {
		d, _ := fixture.Rendered(t, nil, fixture.Set("{name: a, overrides: ["+overrides+"]}"), steps(fixture.Step("s", workload)))
		return revision.TargetID(d.Target)
	}
	g := NewWithT(t)
	g.Expect(id("{clusterNames: [other], patches: [" + addArgument("x") + "]}")).To(Equal(id("")))
	g.Expect(id("{selector: {}, patches: [" + addArgument("x") + "]}")).NotTo(BeElementOf(id(""), id("{selector: {}, patches: ["+addArgument("z")+"]}")))
}

func TestWhatAPatchDoes(t *testing.T) {
	const web = "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}"
	for name, c := range map[string]struct{ patches, want, lacks string }{
		"merges by key":                 {patch("", "{"+web+", spec: {template: {spec: {containers: [{name: b, image: new}]}}}}"), `{"image":"new","name":"b"},{"args":["base"]`, ""},
		"puts a number for a string":    {patch("", "{"+web+", spec: {template: {spec: {containers: [{name: a, livenessProbe: {tcpSocket: {port: 80}}}]}}}}"), `"port":80`, ""},
		"deletes":                       {patch("", "{"+web+", $patch: delete}"), "ConfigMap", "Deployment"},
		"has several documents":         {patch("", "{"+web+", $patch: delete}\n---\n"+fixture.ConfigMap("m", "b: c")), `"b":"c"`, "Deployment"},
		"selects by label and pattern":  {patch("name: 'w.*', labelSelector: tier=front", "{kind: Any, metadata: {name: any}, spec: {replicas: 3}}"), `"replicas":3`, "Any"},
		"finds the release's namespace": {patch("namespace: apps, kind: ConfigMap", "- {op: add, path: /data/b, value: c}"), `"b":"c"`, "internal.config"},
		"renames with the references":   {patch("kind: ConfigMap", "- {op: replace, path: /metadata/name, value: other}"), `"configMap":{"name":"other"}`, "annotations"},
		"may be optional":               {"{optional: true, target: {kind: Job}, patch: '[]'}", "Deployment", ""},
	} {
		_, releases := fixture.Rendered(t, nil, justA, fixture.Addon("a", "namespace: apps, steps: ["+withPatches(fixture.Step("s", workload+"\n", fixture.ConfigMap("m", "a: b")), c.patches)+"]"))
		if got := jsonOf(releases); !strings.Contains(got, c.want) || c.lacks != "" && strings.Contains(got, c.lacks) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAPatchThatFillsASecretMakesTheReleaseSecret(t *testing.T) {
	_, releases := fixture.Rendered(t, nil, justA, steps(withPatches(fixture.Step("s", fixture.Secret("s", "")), patch("", fixture.Secret("s", "a: b")))))
	NewWithT(t).Expect(releases[0].Secret).To(BeTrue())
}

func TestAPatchThatOnlyTheClusterCouldMatchIsAWarning(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{"templates/web.yaml": `{{ $_ := lookup "v1" "ConfigMap" "a" "b" }}` + workload}))
	d, releases := fixture.Rendered(t, mirror, fixture.Set("{name: a, patches: ["+addArgument("x")+", "+patch("kind: Deploymnt", "[]")+"]}"), steps(chartStep))
	NewWithT(t).Expect(releases[0].Warnings(d.Revision)).To(And(
		ContainElement(HavePrefix("the entry's patches[1] matches no object that could be previewed")), Not(ContainElement(ContainSubstring("patches[0]")))))
}

func TestMistakesInPatches(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{
		"crds/crd.yaml":       "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}}",
		"templates/web.yaml":  workload,
		"templates/key.yaml":  fixture.Secret("key", "a: {{ .Values.token }} "),
		"templates/hook.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install} }, data: {a: {{ randAlpha 9 }} } }`,
	}))
	for patches, want := range map[string]string{
		patch("kind: Job", "[]"): "the entry's patches[0] matches no object",
		patch("", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}\n---\n"+fixture.ConfigMap("typo", "")): "for ConfigMap typo, matches no object",
		patch("", "[]"):                                                                 "give it a target",
		patch("kind: Job", "spec: {}"):                                                  "kind and metadata.name",
		patch("name: '('", "[]"):                                                        "its target is invalid",
		patch("labelSelector: 'a in'", "[]"):                                            "its target is invalid",
		patch("name: web", "[{op: remove, path: /spec/absent}]"):                        "does not fit Deployment web",
		patch("name: web", "[{op: remove, path: /metadata/name}]"):                      "a patch renames an object",
		patch("name: key", "[{op: test, path: /stringData/a, value: guess}]"):           "may quote Secret content",
		patch("name: hook", "[{op: add, path: /data/b, value: c}]"):                     "differs at each render",
		patch("name: hook", "[{op: remove, path: /metadata/annotations}]"):              "whether ConfigMap hook is a hook",
		patch("name: as.example.com", "{kind: A, metadata: {name: a}, $patch: delete}"): "crds folder",
	} {
		result := fixture.Preview(t, mirror, fixture.Set("{name: a, valuesFrom: [{secret: values}], patches: ["+patches+"]}"), steps(chartStep), fixture.Secret("values", "values.yaml: 'token: hidden'"))
		NewWithT(t).Expect(result.Plan.Addons[0].Message).To(ContainSubstring(want), patches)
	}
}
