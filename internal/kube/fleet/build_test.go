package fleet

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const (
	secretMarker = "s3cr3t-marker"
	inRepository = `{name: s, helm: {repo: "https://charts.example.com", chart: app, version: 1.0.0}}`
)

// built returns the delivery of an add-on of one step. change may adjust the request.
func built(t *testing.T, step, entry string, change func(*Request)) (Delivery, error) {
	t.Helper()
	mirror := fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{
		"templates/m.yaml": fixture.ConfigMap("m", "a: {{ toJson .Values.token }} "), "files/binary": "\xff\xfe", "empty": "",
	}})
	d, releases := fixture.Rendered(t, mirror, fixture.Set("{name: a, "+entry+"}"),
		fixture.Addon("a", "values: {token: public, gone: null, size: 3}, ignoreDrift: [{apiVersion: v1, kind: ConfigMap, name: m, paths: [/data/b]}], steps: ["+step+"]"),
		fixture.Secret("values", `values.yaml: "token: `+secretMarker+`"`), fixture.Secret("login", "username: someone, password: "+secretMarker),
		fixture.Secret("manifests", "a: "+fixture.Quote(fixture.ConfigMap("m", "a: "+secretMarker))))
	cluster := types.NamespacedName{Namespace: "default", Name: "c"}
	request := Request{Cluster: cluster, ClusterUID: "uid", Fleet: StandaloneTarget(cluster, nil), Revision: d.Revision, Target: d.Target, HelmKind: KindHelmOp}
	if change != nil {
		change(&request)
	}
	return NewBuilder().Build(request, releases[0])
}

func mustBuild(t *testing.T, step, entry string, change func(*Request)) Delivery {
	t.Helper()
	delivery, err := built(t, step, entry, change)
	NewWithT(t).Expect(err).To(Succeed())
	return delivery
}

func asKind(kind Kind) func(*Request) { return func(r *Request) { r.HelmKind = kind } }

// filesOf unpacks a Bundle's files.
func filesOf(t *testing.T, object *Object) map[string]string {
	t.Helper()
	g, files := NewWithT(t), map[string]string{}
	for _, file := range object.Spec.Resources {
		if files[file.Name] = file.Content; file.Encoding == "base64+gz" {
			reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(file.Content)))
			g.Expect(err).To(Succeed())
			content, err := io.ReadAll(reader)
			g.Expect(err).To(Succeed())
			files[file.Name] = string(content)
		}
	}
	return files
}

func TestWhatAChartBecomes(t *testing.T) {
	const oci = `{name: s, helm: {repo: "oci://example.com/charts/", chart: app, version: 1.0.0}}`
	for name, c := range map[string]struct {
		step, entry string
		change      func(*Request)
		want        string
	}{
		"a repository":           {step: inRepository, want: "HelmOp https://charts.example.com app 1.0.0"},
		"on Fleet 0.12":          {step: inRepository, change: asKind(KindHelmApp), want: "HelmApp https://charts.example.com app 1.0.0"},
		"a registry":             {step: oci, want: "HelmOp oci://example.com/charts/app  1.0.0"},
		"a registry, Fleet 0.12": {step: oci, change: asKind(KindHelmApp), want: "HelmApp  oci://example.com/charts/app 1.0.0"},
		"an archive":             {step: `{name: s, helm: {chart: "https://example.com/app-1.0.0.tgz"}}`, want: "HelmOp  https://example.com/app-1.0.0.tgz "},
		"a served mirror":        {step: oci, change: func(r *Request) { r.MirrorURL = "https://mirror.example" }, want: "HelmOp https://mirror.example app 1.0.0"},
		"no Helm controller":     {step: inRepository, change: asKind(KindBundle), want: "Bundle  chart "},
		"Embed":                  {step: inRepository, entry: "chartDelivery: Embed", want: "Bundle  chart "},
		"a password":             {step: strings.Replace(inRepository, "chart:", "secret: login, chart:", 1), want: "Bundle  chart "},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			object := mustBuild(t, c.step, c.entry, c.change).Object
			helm := object.Spec.Helm
			g.Expect(strings.Join([]string{object.Kind, helm.Repo, helm.Chart, helm.Version}, " ")).To(Equal(c.want))
			g.Expect(json.Marshal(helm.Values)).To(MatchJSON(`{"token": "public", "gone": null, "size": 3}`))
			if object.Kind == string(KindBundle) {
				g.Expect(filesOf(t, object)).To(And(HaveKey("chart/Chart.yaml"), HaveKeyWithValue("chart/files/binary", "\xff\xfe")))
			} else {
				g.Expect(object.Spec.Resources).To(BeEmpty())
				delete(object.Spec.Labels, fleetapi.CommitLabel)
				g.Expect(object.Spec.Labels).To(Equal(object.Labels))
			}
		})
	}
}

func TestSafetySettingsAndDrift(t *testing.T) {
	g := NewWithT(t)
	spec := mustBuild(t, inRepository, "", nil).Object.Spec
	g.Expect([]bool{spec.KeepResources, spec.Helm.TakeOwnership, spec.Helm.DisablePreProcess, spec.CorrectDrift.Enabled}).To(HaveEach(BeTrue()))
	g.Expect(spec.Targets).To(ConsistOf(And(HaveField("ClusterName", "c"), HaveField("ClusterSelector.MatchLabels", HaveKey("fitout.cluster.x-k8s.io/cluster")))))
	g.Expect(spec.Diff.ComparePatches).To(ConsistOf(ComparePatch{APIVersion: "v1", Kind: "ConfigMap", Name: "m", JSONPointers: []string{"/data/b"}}))
	g.Expect(mustBuild(t, inRepository, "driftPolicy: Report", nil).Object.Spec.CorrectDrift).To(BeNil())
	g.Expect(mustBuild(t, inRepository, "", func(r *Request) { r.Once = true }).Object.Spec.CorrectDrift).To(BeNil())
}

func TestManifestsSurviveFleetAndHelm(t *testing.T) {
	for _, text := range []string{"${A} {{ .Values.x }}", "a\n---\nb", "two blank lines\n\n\n", "space \n", "a\nblock\n", "\x7f\u0085\u2028😀", "<no value>\u0085", "1.30", strings.Repeat("large ", 8<<10)} {
		g := NewWithT(t)
		quoted, err := json.Marshal(text)
		g.Expect(err).To(Succeed())
		scalar := strings.NewReplacer("\x7f", `\u007f`, "\u0085", `\u0085`).Replace(string(quoted))
		plain := mustBuild(t, fixture.Step("s", fixture.ConfigMap("m", "text: "+scalar)), "", nil).Object
		g.Expect(plain.Spec.Resources[0].Encoding != "").To(Equal(len(text) > compressFrom))

		wrapped := mustBuild(t, fixture.Step("s", fixture.Secret("m", "text: "+scalar), fixture.ConfigMap("next", "")), "", nil)
		release, err := engine.Local().Helm(t.Context(), render.HelmRequest{
			Archive: sourcetest.Package(t, "fitout-manifests", "1.0.0", filesOf(t, wrapped.Object)), Release: "r", Namespace: "default", Values: wrapped.Values,
		})
		g.Expect(err).To(Succeed())
		for _, delivered := range []string{filesOf(t, plain)["manifests.yaml"], string(release.Manifests)} {
			objects, err := manifest.Parse([]byte(delivered))
			g.Expect(err).To(Succeed())
			var fields struct{ Data, StringData struct{ Text string } }
			g.Expect(json.Unmarshal(objects[0].JSON, &fields)).To(Succeed())
			g.Expect(fields.Data.Text + fields.StringData.Text).To(Equal(text))
		}
	}
}

func TestHooksInPlainManifestsAreInert(t *testing.T) {
	object := mustBuild(t, fixture.Step("s", fixture.Object("batch/v1", "Job", "j", "annotations: {helm.sh/hook: pre-install}", "")), "", nil).Object
	NewWithT(t).Expect(filesOf(t, object)["manifests.yaml"]).To(And(ContainSubstring("inert-hook: pre-install"), Not(ContainSubstring("helm.sh/hook"))))
}

func TestValuesThatFleetWouldReplaceGoAroundIt(t *testing.T) {
	g := NewWithT(t)
	delivery := mustBuild(t, inRepository, "values: {token: global.fleet.clusterLabels.env}", nil)
	g.Expect(delivery.Object.Spec.Helm.Values).To(BeNil())
	g.Expect(string(delivery.Values)).To(ContainSubstring("global.fleet.clusterLabels.env"))
}

// secretUses are the ways in which a Secret's content comes into an add-on.
func secretUses() map[string][2]string {
	return map[string][2]string{
		"a chart's values":    {inRepository, "valuesFrom: [{secret: values}]"},
		"a template's values": {"{name: s, manifests: [{template: true, inline: " + fixture.Quote(fixture.ConfigMap("m", "a: {{ toJson .Values.token }} ")) + "}]}", "valuesFrom: [{secret: values}]"},
		"a Secret source":     {"{name: s, manifests: [{secret: manifests}]}", ""},
		"an inline Secret":    {fixture.Step("s", fixture.Secret("m", "a: "+secretMarker)), ""},
		"a password":          {strings.Replace(inRepository, "chart:", "secret: login, chart:", 1), ""},
	}
}

func TestNoSecretContentEntersAFleetObject(t *testing.T) {
	for name, use := range secretUses() {
		for _, kind := range []Kind{KindBundle, KindHelmOp, KindHelmApp} {
			t.Run(name+" "+string(kind), func(t *testing.T) {
				g := NewWithT(t)
				delivery := mustBuild(t, use[0], use[1], asKind(kind))
				visible, err := json.Marshal([]any{delivery.Object, filesOf(t, delivery.Object)})
				g.Expect(err).To(Succeed())
				g.Expect(string(visible)).NotTo(ContainSubstring(secretMarker))
				for offset := range 3 { // base64 has three alignments
					g.Expect(string(visible)).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte(secretMarker[offset : offset+9]))))
				}
				if name == "a password" {
					g.Expect(delivery.Values).To(BeNil())
					return
				}
				g.Expect(string(delivery.Values)).To(ContainSubstring(secretMarker))
				g.Expect(delivery.Object.Spec.Helm.ValuesFrom[0].SecretKeyRef.Name).To(HavePrefix("fitout-" + delivery.Object.Name + "-"))
				g.Expect(delivery.Object.Spec.Diff.ComparePatches[0].JSONPointers).To(ContainElement("/data"), "Fleet copies drifted fields into its status")
			})
		}
	}
}

func TestWhatIsTooLargeForFleet(t *testing.T) {
	d, releases := fixture.Rendered(t, nil, fixture.Set("{name: a}"), fixture.Addon("a", "steps: ["+inRepository+"]"))
	for want, secret := range map[string]bool{"step s: its HelmOp would take": false, "must reach the cluster in one Secret": true} {
		chart := render.Chart{Source: releases[0].Chart.Source, Values: map[string]any{"a": string(bytes.Repeat([]byte("x"), maxObjectBytes))}}
		_, err := NewBuilder().Build(Request{Revision: d.Revision, HelmKind: KindHelmOp}, render.Release{Step: "s", Chart: &chart, Secret: secret})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
