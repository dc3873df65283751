package engine

import (
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

func TestKustomize(t *testing.T) {
	files := map[string]string{
		"kustomization.yaml": "resources: [./base]\nnamePrefix: my-\ntransformers: [suffix.yaml]\n" +
			"configMapGenerator: [{name: made, literals: [url=https://example.com], options: {disableNameSuffixHash: true}}]",
		"suffix.yaml":            "{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: s}, suffix: -x, fieldSpecs: [{path: metadata/name}]}",
		"base/kustomization.yml": "resources: [a.yaml]",
		"base/a.yaml":            configMap("a", `k: "${X} {{ y }}"`),
	}
	for kind, engine := range bothEngines(t) {
		got, err := engine.Kustomize(t.Context(), files)
		if err != nil || names(got) != "my-a-x my-made-x" || !strings.Contains(string(got), "${X} {{ y }}") {
			t.Errorf("%s: got %s, %v", kind, got, err)
		}
	}
}

func TestKustomizeRefusesURLsInEveryField(t *testing.T) {
	server := sourcetest.NewRepository(t, sourcetest.Options{})
	plugin := func(fields string) string { return "['{apiVersion: builtin, metadata: {name: p}, " + fields + "}']" }
	for _, field := range []string{
		"resources: [URL]", "Resources: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "replacements: [{path: URL}]",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]",
		"configMapGenerator: [{name: a, files: [k=URL]}]", "configMapGenerator: [{name: a, env: URL}]", "secretGenerator: [{name: a, envs: [URL]}]",
		"transformers: " + plugin("kind: PatchTransformer, Path: URL"),
		"transformers: " + plugin("kind: PatchStrategicMergeTransformer, paths: [URL]"),
		"transformers: " + plugin("kind: ReplacementTransformer, replacements: [{path: URL}]"),
		"transformers: " + plugin("kind: ValueAddTransformer, targetFilePath: URL"),
		"generators: " + plugin("kind: SecretGenerator, files: [URL]"),
		"transformers: [plugin.yaml]",
	} {
		_, err := Local().Kustomize(t.Context(), map[string]string{
			"kustomization.yaml": "resources: [base]",
			"base/Kustomization": strings.ReplaceAll(field, "URL", server.URL+"/a/b"),
			"base/plugin.yaml":   "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: " + server.URL + "}",
		})
		wantError(t, err, "base/Kustomization", "is remote")
	}
	if server.Requests() != 0 {
		t.Errorf("the server got %d requests", server.Requests())
	}
}

func TestRemoteReferences(t *testing.T) {
	for _, reference := range []string{"github.com/a/b", "GİTHUB.com:a/b", "git@host:a/b", "ssh://host/a/b", "git::host/a", "file:///a", "HTTP://host"} {
		wantError(t, refuseRemote([]string{reference}), "is remote")
	}
	if err := refuseRemote([]string{"", "../base", "http/route.yaml", "apiVersion: v1\nurl: https://host"}); err != nil {
		t.Error(err)
	}
}

func TestKustomizeErrors(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"not a relative path":     {"kustomization.yaml": "", "../a.yaml": ""},
		"may not run Helm":        {"kustomization.yaml": "helmCharts: [{name: a}]"},
		"plugins are not run":     {"kustomization.yaml": "generators: [g.yaml]", "g.yaml": "{apiVersion: example.com/v1, kind: G, metadata: {name: g}}"},
		"a folder cannot be used": {"kustomization.yaml": "transformers: [t]", "t/kustomization.yaml": "resources: []"},
		"kustomize_test.go":       {"kustomization.yaml": "configMapGenerator: [{name: a, files: [kustomize_test.go]}]"},
	} {
		_, err := Local().Kustomize(t.Context(), files)
		wantError(t, err, want)
	}
}
