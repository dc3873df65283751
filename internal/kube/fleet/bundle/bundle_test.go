package bundle_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const charts = "https://charts.example.com"

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.ReplaceAll(string(text), "CHARTS", charts)
}

func extract(t *testing.T, archive string) string {
	dir := t.TempDir()
	NewWithT(t).Expect(txtar.Write(txtar.Parse([]byte(archive)), dir)).To(Succeed())
	return dir
}

// uses gives the cluster forms/c an add-on of one bundle step.
func uses(bundle, entry string) string {
	return fixture.Cluster{Name: "forms/c"}.String() + fixture.Own("Addon", "forms/a", "steps: [{name: main, bundle: "+bundle+"}]") +
		fixture.Own("AddonSet", "forms/set", "clusters: {selector: {}}, addons: [{name: a, "+entry+"}]")
}

// outcome plans and renders documents and folders.
func outcome(t *testing.T, documents string, folders ...string) (plan.Decision, []render.Release) {
	t.Helper()
	g := NewWithT(t)
	tree, err := input.Read(append(folders, "-"), strings.NewReader(documents))
	g.Expect(err).NotTo(HaveOccurred())
	w, err := preview.FromTree(tree)
	g.Expect(err).NotTo(HaveOccurred())
	published := fixture.Chart{Name: "published", Files: map[string]string{}}
	for _, file := range txtar.Parse([]byte(testdata(t, "folders.txtar"))).Files {
		if name, ok := strings.CutPrefix(file.Name, "published/"); ok {
			published.Files[name] = string(file.Data)
		}
	}
	result := preview.New(engine.Local(), fixture.Mirror(t, published)).Cluster(t.Context(), w, w.Clusters[0])
	return result.Plan.Addons[0], result.Releases["a"]
}

func summary(releases []render.Release) (lines []string) {
	for _, release := range releases {
		for _, object := range release.Objects {
			var fields struct{ Data map[string]string }
			_ = json.Unmarshal(object.JSON, &fields)
			lines = append(lines, fmt.Sprintf("%s: %s/%s %v", release.Name, object.Namespace, object.Name, fields.Data))
		}
	}
	return lines
}

// fleet-0.16.1.yaml is what that Fleet's command line wrote to an API server for the folders, once one value had changed: compressed, and with values in Secrets.
// To record it again, run e2e/platform with FLEET_DIR and RECORD_BUNDLES.
func TestAFolderAndItsBundleGiveTheSame(t *testing.T) {
	for name, want := range map[string][]string{
		"plain":      {"a-main: team/a map[from:base text:${HOME} {{ x }}]", "a-main: team/b map[from:prod]", "a-main: other/d map[]"},
		"kustomized": {"a-main: default/prod-k map[from:base]"},
		"local": {
			`web: apps/web map[values:{"a":"entry","b":"first-file","c":"changed","d":"default","nested":{"x":1000000,"z":0.5}}]`, "web: apps/constant map[]",
		},
		"root":   {"a-main: default/root map[greeting:from-prod]"},
		"remote": {"a-main: default/published map[greeting:from-afar]"},
	} {
		t.Run(name, func(t *testing.T) {
			g, own := NewWithT(t), uses(name, "values: {a: entry}")
			d, releases := outcome(t, own, extract(t, strings.Replace(testdata(t, "folders.txtar"), "second-file", "changed", 1)))
			g.Expect(d).To(And(HaveField("Message", ""), HaveField("Warnings", BeEmpty())))
			g.Expect(summary(releases)).To(ConsistOf(want))

			live, liveReleases := outcome(t, own+testdata(t, "fleet-0.16.1.yaml"))
			g.Expect(live).To(And(HaveField("Message", ""), HaveField("Warnings", BeEmpty()), HaveField("Target", d.Target)))
			g.Expect(summary(liveReleases)).To(ConsistOf(want))
			if releases[0].Chart == nil {
				return
			}
			g.Expect(d.Target.Kubernetes).To(Equal("1.34"))
			g.Expect(liveReleases[0].Chart.Digest).To(Equal(releases[0].Chart.Digest))
			g.Expect([]bool{releases[0].Secret, liveReleases[0].Secret}).To(Equal([]bool{false, true}))
			request := fleet.Request{Revision: live.Revision, Target: live.Target, HelmKind: fleet.KindHelmOp, MirrorURL: charts}
			delivery, err := fleet.NewBuilder().Build(request, liveReleases[0])
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(delivery.Object.Kind).To(Equal("Bundle"))
			const values = "first-file|from-prod|from-afar"
			g.Expect(json.Marshal(delivery.Object)).NotTo(MatchRegexp(values))
			g.Expect(delivery.Values).To(MatchRegexp(values))
			for _, object := range liveReleases[0].Objects {
				g.Expect(object.Secret).To(Equal(object.Name != "constant"), object.Name)
			}
		})
	}
}

var configMap = fixture.ConfigMap("m", "")

// object is the Bundle forms/b. files are names and contents in turn.
func object(metadata, spec, status string, files ...string) string {
	var resources []string
	for i := 0; i < len(files); i += 2 {
		resources = append(resources, fmt.Sprintf("{name: %q, content: %s}", files[i], fixture.Quote(files[i+1])))
	}
	return fixture.Object("fleet.cattle.io/v1alpha1", "Bundle", "forms/b", metadata,
		fmt.Sprintf("status: {%s}, spec: {resources: [%s], %s}", status, strings.Join(resources, ", "), spec))
}

func plain(spec string) string { return object("", spec, "", "m.yaml", configMap) }

func chart(spec string, files ...string) string {
	return object("", spec, "", append(files, "Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")...)
}

// withValues returns the spec and the Secret of a Bundle whose values Fleet has moved.
func withValues(values string) (spec, secret string) {
	data, _ := json.Marshal(map[string][]byte{"values.yaml": []byte(values)})
	return fmt.Sprintf("valuesHash: '%x'", sha256.Sum256(data)), fixture.Secret("forms/b", "values.yaml: "+fixture.Quote(values))
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	hash, secret := withValues(`{"password":"hunter2"}`)
	_, stale := withValues(`{"password":"hunter1"}`)
	badHash, bad := withValues(`["hunter2"]`)
	for _, c := range [][2]string{
		{"", "Bundle forms/b: it does not exist"},
		{strings.Replace(plain(""), "namespace: forms", "namespace: other", 1), "it does not exist"},
		{object("", "contentsId: s-1", ""), "OCI storage"},
		{object("", "helmOpOptions: {}", ""), "HelmOp"},
		{object("", "helmAppOptions: {}", ""), "HelmApp"},
		{object("labels: {fitout.cluster.x-k8s.io/cluster-namespace: x}", "", "", "m.yaml", configMap), "fitout wrote it"},
		{plain("helm: 3"), "cannot be decoded"},
		{strings.Replace(plain(""), "content:", "encoding: zip, content:", 1), `the encoding "zip"`},
		{object("", "", "", "README.md", "words"), "holds no object"},
		{object("", "", "", "kustomization.yaml", "resources: [e.yaml]", "e.yaml", ""), "has no object"},
		{object("", "", "", "m.yaml", configMap, "n.yaml", "{apiVersion: v1, knid: Secret, metadata: {name: n}}"), "n.yaml: line 1"},
		{object("", "", "", "m.yaml", configMap, "n.yaml", "a: ["), "n.yaml: "},
		{object("", "yaml: {overlays: [p]}", "", "m.yaml", configMap, "overlays/p/m_patch.yaml", "data: {}"), "m_patch.yaml patches another file"},
		{object("", "", "", "templates/m.yaml", "{{ .Values }}"), "is a Helm template"},
		{plain("targets: [{clusterSelector: {}, yaml: {overlays: [p]}}]"), "targetCustomizations"},
		{plain("downstreamResources: [{kind: Secret, name: s}]"), "downstreamResources"},
		{plain("defaultNamespace: Not_One"), "not a namespace's name"},
		{plain("helm: {releaseName: Not_One}"), "not a release's name"},
		{object("", "namespace: one", "", "m.yaml", fixture.ConfigMap("two/m", "")), "Fleet would move ConfigMap two/m"},
		{plain("helm: {chart: ../elsewhere}"), "helm.chart is not among its files"},
		{plain("helm: {repo: '" + charts + "', chart: published, version: 1.0.0}"), "helm.chart is not among its files"},
		{chart("", "kustomization.yaml", ""), "post-processes its chart"},
		{chart("helm: {valuesFrom: [{secretKeyRef: {name: s}}]}"), "helm.valuesFrom"},
		{chart("helm: {templateValues: {a: b}}"), "helm.templateValues"},
		{chart("helm: {values: {a: '${ .ClusterName }'}}"), "Fleet's templates"},
		{chart("helm: {values: {a: global.fleet.clusterLabels.env}}"), "global.fleet.clusterLabels"},
		{chart(hash), "Secret b, which is missing or does not match"},
		{chart(hash) + stale, "Secret b, which is missing or does not match"},
		{chart(badHash) + bad, "not a JSON object"},
		{chart(hash, "templates/t.yaml", "{{ fail .Values.password }}") + secret, render.Mask},
	} {
		d, _ := outcome(t, uses("b", "")+c[0])
		NewWithT(t).Expect(d).To(And(HaveField("Action", plan.Error), HaveField("Message", And(ContainSubstring(c[1]), Not(ContainSubstring("hunter"))))), c[1])
	}
}

func TestWhatAFolderCannotGiveIsRefused(t *testing.T) {
	const chartFile = "-- b/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0}]}\n"
	for archive, want := range map[string]string{
		"helm: {repo: '" + charts + "', chart: published, version: 1.x}\n": "an exact helm.version",
		"helm: {chart: ., valuesFiles: [absent.yaml]}\n" + chartFile:       "helm.valuesFiles: absent.yaml",
		"helm: {chart: ., valuesFiles: [../../v.yaml]}\n" + chartFile:      "outside the input",
		chartFile:                         "depends on sub",
		"helm: [x]\n":                     "fleet.yaml: ",
		"-- c/fleet.yaml --\nname: b\n":   "both have its name",
		"-- b/m.yaml --\nkind: [AddonSet": "m.yaml: line",
	} {
		d, _ := outcome(t, uses("b", ""), extract(t, "-- b/fleet.yaml --\nname: b\n"+archive))
		NewWithT(t).Expect(d.Message).To(ContainSubstring(want))
	}
	g, dir := NewWithT(t), extract(t, "-- in/b/fleet.yaml --\nname: b\n-- private.yaml --\n"+configMap)
	g.Expect(os.Symlink("../../private.yaml", filepath.Join(dir, "in", "b", "m.yaml"))).To(Succeed())
	d, _ := outcome(t, uses("b", ""), filepath.Join(dir, "in"))
	g.Expect(d.Message).To(ContainSubstring("m.yaml: path escapes"))
	d, _ = outcome(t, uses("b", ""), filepath.Join(dir, "in"), dir)
	g.Expect(d.Message).To(BeEmpty())
}

func TestWarningsChangeNoRevision(t *testing.T) {
	quiet, _ := outcome(t, uses("b", "")+plain(""))
	for _, c := range [][3]string{
		{"targets: [{clusterSelector: {}}]", "observedGeneration: 1, summary: {desiredReady: 2}", "Bundle forms/b: it also targets 2 clusters itself"},
		{"targets: [{clusterName: absent}]", "observedGeneration: 1", ""},
		{"targets: [{clusterSelector: {}}]", "", "it may also target clusters"},
		{"targets: [{clusterGroup: default}]", "", ""},
		{"targets: [{clusterSelector: {}, doNotDeploy: true}, {clusterName: c}]", "", ""},
		{"dependsOn: [{name: x}], forceSyncGeneration: 3", "", "its dependsOn is ignored"},
	} {
		g := NewWithT(t)
		d, _ := outcome(t, uses("b", "")+object("labels: {fleet.cattle.io/commit: abc}", c[0], c[1], "m.yaml", configMap, "README.md", "new"))
		g.Expect(d.Target).To(Equal(quiet.Target))
		if c[2] == "" {
			g.Expect(d.Warnings).To(BeEmpty(), c[0])
		} else {
			g.Expect(d.Warnings).To(ConsistOf(ContainSubstring(c[2])))
		}
	}
}

func TestValuesFromASecretNeedANamespaceSelector(t *testing.T) {
	hash, secret := withValues(`{"password":"hunter2"}`)
	cluster := fixture.Cluster{Name: "tenant/c", Spec: "topology: {classRef: {name: k, namespace: forms}, version: v1.34.3}"}.String()
	for selector, want := range map[string]plan.Action{"": plan.Error, "namespaceSelector: {}": plan.Deliver} {
		d, _ := outcome(t, cluster+chart(hash, "templates/m.yaml", configMap)+secret+fixture.Own("Addon", "forms/a", "steps: [{name: main, bundle: b}]")+
			fixture.Own("AddonSet", "forms/set", "clusters: {classes: [{name: k}], "+selector+"}, addons: [{name: a}]"))
		NewWithT(t).Expect(d.Action).To(Equal(want), d.Message)
	}
}

func TestOneTenantsDownloadCannotPassForAnothers(t *testing.T) {
	documents := uses("b", "") + object("", "helm: {repo: '"+charts+"', chart: c, version: 1.0.0}", "", ".chart/1/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}",
		".chart/1/c/templates/m.yaml", configMap)
	ours, _ := outcome(t, documents)
	theirs, _ := outcome(t, strings.ReplaceAll(documents, "namespace: forms", "namespace: other"))
	NewWithT(t).Expect(ours.Target.Revision).To(And(Not(BeEmpty()), Not(Equal(theirs.Target.Revision))))
}
