package golden

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

func TestMain(m *testing.M) {
	engine.ServeIfChild()
	os.Exit(m.Run())
}

// A revision's name is a hash of this JSON. One file sets every field, and the other shows which are never left out.
func TestFieldOrder(t *testing.T) {
	for _, file := range []string{"content-full.json", "content-bare.json"} {
		var content revision.Content
		must(t, json.Unmarshal([]byte(read(t, "c058af6", file)), &content))
		same(t, file, encode(t, content)+"\n")
	}
}

func TestRevisionsAndTargets(t *testing.T) {
	sources := fixture.Folder(t, mirror(t))
	var got strings.Builder
	for _, c := range cases(t) {
		decision, _ := fixture.Rendered(t, sources, c.documents(t))
		target := decision.Target
		fmt.Fprintf(&got, "%s %s %s\n", c.Name, revision.TargetID(target), encode(t, target))
		if c.Name == "plain" { // the manager finds stored revisions by their name, type and labels
			parts, err := revision.Encode(decision.Revision)
			must(t, err)
			fmt.Fprintf(&got, "stored %s %s\n", parts[0].Type, encode(t, parts[0].ObjectMeta))
		}
	}
	same(t, "targets.txt", got.String())
}

// Each object has its spec hash and the hash of its request's options as annotations, and names its values Secret.
func TestRenderedObjects(t *testing.T) {
	folder := mirror(t)
	var got strings.Builder
	render := func(name, documents, helmKind string) {
		var stdout, stderr strings.Builder
		args := []string{"render", "-f", "-", "--cache-dir", t.TempDir(), "--mirror", folder, "--helm-kind", helmKind}
		if code := cli.Run(args, strings.NewReader(documents), &stdout, &stderr); code != 0 {
			t.Fatalf("%s: render ended with %d: %s", name, code, &stderr)
		}
		for document := range strings.SplitSeq(stdout.String(), "\n---\n") {
			object, err := yaml.YAMLToJSON([]byte(document))
			must(t, err)
			fmt.Fprintf(&got, "%s %s\n", name, object)
		}
	}
	for _, c := range cases(t) {
		documents := c.documents(t)
		render(c.Name, documents, "HelmOp")
		if c.Name == "chart" {
			render("as-bundle", documents, "Bundle")
			render("shard", strings.Replace(documents, "env: prod", "fleet.cattle.io/shard-ref: blue", 1), "HelmOp")
			render("long-name", strings.ReplaceAll(documents, "name: eu-1", "name: "+strings.Repeat("long-", 12)+"eu"), "HelmOp")
		}
	}
	same(t, "rendered.txt", got.String())
}

// These requests are ones that render cannot make, or only with a port that differs on each run.
func TestBuiltObjects(t *testing.T) {
	sources := fixture.Folder(t, mirror(t))
	var got strings.Builder
	for _, c := range cases(t) {
		decision, releases := fixture.Rendered(t, sources, c.documents(t))
		build := func(variant string, change func(*fleet.Request)) {
			cluster := types.NamespacedName{Namespace: "prod", Name: "eu-1"}
			request := fleet.Request{
				Cluster: cluster, ClusterUID: "uid", Fleet: fleet.StandaloneTarget(cluster, nil),
				Revision: decision.Revision, Target: decision.Target, HelmKind: "HelmOp",
			}
			change(&request)
			delivery, err := fleet.NewBuilder().Build(request, releases[0])
			must(t, err)
			fmt.Fprintf(&got, "%s/%s %s %s\n", c.Name, variant, request.Options(), sorted(t, delivery.Object))
			if delivery.Values != nil {
				fmt.Fprintf(&got, "%s/%s values %s\n", c.Name, variant, delivery.Values)
			}
		}
		switch c.Name {
		case "chart", "chart-oci", "chart-archive":
			build("helmapp", func(r *fleet.Request) { r.HelmKind = "HelmApp" })
			build("mirror", func(r *fleet.Request) { r.MirrorURL = "https://mirror.example.com" })
		case "secret-values", "secret-manifests":
			build("redeploy", func(r *fleet.Request) { r.Redeploy = 7 })
		case "plain":
			build("rancher", func(r *fleet.Request) {
				r.Fleet = fleet.Target{Namespace: "fleet-default", Name: "c-abcde", LabelKey: "management.cattle.io/cluster-name", LabelValue: "c-abcde"}
			})
		}
	}
	same(t, "built.txt", got.String())
}

type testCase struct {
	Name, ImageRegistry string
	Entry, Addon        map[string]any
	Objects             string
}

func cases(t *testing.T) (all []testCase) {
	must(t, yaml.UnmarshalStrict([]byte(read(t, "cases.yaml")), &all))
	return all
}

// documents are the case's set, Addon and sources, and the cluster prod/eu-1.
func (c testCase) documents(t *testing.T) string {
	entry, addon := map[string]any{"name": "app"}, map[string]any{}
	must(t, yaml.Unmarshal([]byte(`steps: [{name: main, manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"}]}]`), &addon))
	maps.Copy(entry, c.Entry)
	maps.Copy(addon, c.Addon)
	set := map[string]any{"clusters": map[string]any{"selector": struct{}{}}, "addons": []any{entry}}
	if c.ImageRegistry != "" {
		set["imageRegistry"] = c.ImageRegistry
	}
	const document = "---\napiVersion: fitout.cluster.x-k8s.io/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: prod}\nspec: %s\n"
	return fmt.Sprintf(document+document, "AddonSet", "set", encode(t, set), "Addon", "app", encode(t, addon)) + c.Objects + read(t, "cluster.yaml")
}

// mirror is a folder with every chart, so that their repositories are never contacted.
func mirror(t *testing.T) string {
	folder := t.TempDir()
	for name, files := range map[string]map[string]string{
		"small": {
			"values.yaml":           "zone: none\n",
			"templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: small}, data: {zone: {{ quote .Values.zone }}}}\n",
			"logo.bin":              "\xff\xfe\x00not text",
		},
		"large": { // big enough to be compressed
			"values.yaml":           strings.Repeat("# filler\n", 4000),
			"templates/config.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: large}}\n",
		},
	} {
		must(t, os.WriteFile(filepath.Join(folder, name+"-1.0.0.tgz"), sourcetest.Package(t, name, "1.0.0", files), 0o600))
	}
	return folder
}

func same(t *testing.T, file, got string) {
	t.Helper()
	if diff := cmp.Diff(read(t, "c058af6", file), got); diff != "" {
		t.Errorf("%s is what running clusters hold; change the code, not the file (-c058af6 +now):\n%s", file, diff)
	}
}

func read(t *testing.T, elem ...string) string {
	text, err := os.ReadFile(filepath.Join("testdata", filepath.Join(elem...)))
	must(t, err)
	return string(text)
}

func encode(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

// sorted encodes with the keys in order, for objects whose order of fields feeds no hash.
func sorted(t *testing.T, value any) string {
	text, err := yaml.YAMLToJSON([]byte(encode(t, value)))
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
