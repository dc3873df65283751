package input

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/content/engine"
)

func TestKustomizeBuildsEachOverlayAndNoBase(t *testing.T) {
	enter(t, files{
		"base/kustomization.yaml": "\uFEFFresources: [set.yaml, cluster.yaml, list.json]\r\nconfigMapGenerator: [{name: m, files: [a=raw.txt]}]\r\n",
		"base/set.yaml":           set, "base/cluster.yaml": cluster, "base/raw.txt": "{{ not YAML\r\n", "base/unused.yaml": addon,
		"base/list.json":          `[{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shared"}}]`,
		"pin/kustomization.yaml":  "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: pin.yaml}]\n",
		"pin/pin.yaml":            own + "kind: AddonSet\nmetadata: {name: s}\nspec:\n  imageRegistry: example.com\n",
		"dev/kustomization.yaml":  "namePrefix: dev-\nresources: [../base]\n",
		"prod/kustomization.yaml": "namespace: prod\nresources: [../base]\ncomponents: [../pin]\n",
		"idle/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n", "idle/a.yaml": addon,
	})
	tree := must(t)(Read([]string{"."}, nil))
	var got []string
	for _, s := range tree.Sets {
		got = append(got, fmt.Sprint(s.Namespace, "/", s.Name, " ", s.Spec.ImageRegistry, " ", tree.Position("AddonSet", s.Namespace, s.Name, "spec", "imageRegistry")))
	}
	if want := "default/dev-s  base/set.yaml:4, prod/s example.com pin/pin.yaml:5"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
	if len(tree.Addons) != 0 || len(tree.ConfigMaps) != 2 || tree.ConfigMaps[0].Data["a"] != "{{ not YAML\r\n" {
		t.Errorf("got %+v", tree)
	}
	sameTree(t, tree, must(t)(Read([]string{"prod/kustomization.yaml", "base", "base/set.yaml", "dev"}, nil)))
}

func TestKustomizeMistakes(t *testing.T) {
	for want, tree := range map[string]files{
		`a.yaml:9: AddonSet x/s: spec.addons[0].version: 1.30 is read as a number`:                    {"kustomization.yaml": "namespace: x\nresources: [a.yaml]", "a.yaml": set + "      version: 1.30\n"},
		`a.yaml:9: duplicate key "name"`:                                                              {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": set + "      name: x\n"},
		`kustomization.yaml:2: resource: unknown field in a kustomization; did you mean "resources"?`: {"kustomization.yaml": "namespace: x\nresource: [a.yaml]"},
		"gone.yaml":           {"kustomization.yaml": "resources: [gone.yaml]"},
		"cycle detected":      {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [../a]"},
		"aliases expand":      {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap + aliasBomb()},
		"needs the helm":      {"kustomization.yaml": "helmCharts: [{name: x}]"},
		"plugins disabled":    {"kustomization.yaml": "generators: [g.yaml]", "g.yaml": "apiVersion: example.com/v1\nkind: G\nmetadata: {name: g}\n"},
		"is not in or below":  {"k/kustomization.yaml": "resources: [../a.txt]", "a.txt": set},
		"kustomize cannot bu": {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\n"},
	} {
		enter(t, tree)
		_, err := Read([]string{"."}, nil)
		if wantLines(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("a Secret's content is in %v", err)
		}
	}
}

func TestKustomizeStaysOffTheNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("kustomize asked for %s", r.URL) }))
	defer server.Close()
	const plugin = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}"
	for _, kustomization := range []string{
		"resources: ['URL']", "Bases: ['git::URL']", "components: ['URL']", "crds: ['URL']", "configurations: ['URL']", "openapi: {path: 'URL'}",
		"patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']", "replacements: [{path: 'URL'}]", "transformers: ['URL']",
		"configMapGenerator: [{name: a, files: ['k=URL']}]", "secretGenerator: [{name: a, env: 'URL'}]",
		`transformers: ["` + plugin + `"]`, "transformers: [plugin.yaml]\nconfigMapGenerator: [{name: a, files: [plugin.yaml]}]",
	} {
		withURL := strings.NewReplacer("URL", server.URL+"/org/repo").Replace
		enter(t, files{"top/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": withURL(kustomization), "base/plugin.yaml": withURL(plugin)})
		_, err := Read([]string{"top"}, nil)
		wantLines(t, err, "names a remote source")
	}
	for entry, want := range map[string]bool{"github.com/a/b": true, "git@example.com:a/b": true, "ssh://example.com/a": true, "../a@b": false, "github.yaml": false} {
		if engine.IsRemote(entry) != want {
			t.Errorf("%s: remote is not %v", entry, want)
		}
	}
}
