package convert_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func realFile(t *testing.T, name string) string {
	t.Helper()
	return string(testdata.Template(t, "crs/"+name, map[string]string{
		"CLUSTER_NAME": "demo", "NAMESPACE": "default", "KUBERNETES_VERSION": "v1.34.1",
		// Cluster API's own tests fill these in after clusterctl has run.
		"CNI_RESOURCES": "${CNI_RESOURCES}", "CCM_RESOURCES": "${CCM_RESOURCES}",
	}))
}

// withoutClusters keeps a template's sets and sources. Its other objects have variables with no sensible value.
func withoutClusters(text string) string {
	wanted := regexp.MustCompile(`(?m)^kind: (ClusterResourceSet|ConfigMap|Secret)\s*$`)
	parts := regexp.MustCompile(`(?m)^---\s*\n`).Split(text, -1)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return !wanted.MatchString(part) }), "---\n")
}

func TestRealResourceSets(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testdata.Path(t, "crs"), "*.yaml"))
	must(t, err)
	sets := 0
	for _, file := range files {
		name := filepath.Base(file)
		t.Run(name, func(t *testing.T) {
			text := withoutClusters(realFile(t, name))
			switch {
			case strings.Contains(name, "turtles--aws-kubeadm"):
				text += "\n---\n" + realFile(t, "rancher-turtles--aws-2025-configmap-calico.yaml") + "\n---\n" + realFile(t, "rancher-turtles--aws-2025-configmaps-ccm-ebs.yaml")
			case strings.Contains(name, "payload"):
				payload, err := os.ReadFile(file)
				must(t, err)
				text = stream(t, resourceSet("payload", "", "ConfigMap/payload"), configMap("payload", "data", string(payload)))
			case !strings.Contains(text, "kind: ClusterResourceSet"):
				text = withResourceSet(t, text)
			}
			sets += compareWithOracle(t, text)
		})
	}
	if t.Logf("%d sets in %d files", sets, len(files)); sets < len(files) {
		t.Errorf("only %d sets were compared", sets)
	}
}

// withResourceSet gives a set to ConfigMaps that come without one, some of them out of a Helm chart.
func withResourceSet(t *testing.T, text string) string {
	t.Helper()
	text = regexp.MustCompile(`(?m)^\{\{-? (if|end).*$`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`(?m)^  name: '\{\{.*\}\}`).ReplaceAllString(text, "  name: 'chart")
	var refs []string
	for _, source := range ofKind(documents(t, text), "ConfigMap") {
		refs = append(refs, "ConfigMap/"+textAt(source, "metadata", "name"))
	}
	return text + "\n" + stream(t, resourceSet("wrapper", "", refs...))
}

// compareWithOracle gives each set a cluster, and wants there what the controller would create.
func compareWithOracle(t *testing.T, text string) (sets int) {
	t.Helper()
	world := documents(t, text)
	converted := fitout(t, []string{text}, "convert")
	code := 0
	for _, crs := range ofKind(world, "ClusterResourceSet") {
		labels := mapAt(crs, "spec", "clusterSelector", "matchLabels")
		want := map[string]object{}
		for _, other := range ofKind(world, "ClusterResourceSet") {
			if !isSubset(mapAt(other, "spec", "clusterSelector", "matchLabels"), labels) {
				continue
			}
			result := applyResourceSet(other, world)
			maps.Copy(want, result.objects)
			for _, name := range result.failed {
				code = 1
				converted.want(t, 1, `error: .*/`+regexp.QuoteMeta(name)+` is left out: `)
			}
			for _, list := range result.lists {
				converted.want(t, converted.code, "has a List")
				maps.Copy(want, byIdentity(listAt(list, "items")))
			}
		}
		got := rendered(t, []string{text, converted.stdout, stream(t, plainCluster(namespaceOf(crs), labels))}, t.TempDir(), "--manifests", "--show-secrets")
		if diff := cmp.Diff(want, byIdentity(got)); diff != "" || len(got) != len(want) {
			t.Errorf("%s: %d objects, want %d (-controller +fitout):\n%.3000s", identity(crs), len(got), len(want), diff)
		}
		t.Logf("%s: %d objects", identity(crs), len(got))
		sets++
	}
	converted.want(t, code)
	return sets
}

func isSubset(part, whole object) bool {
	for key, value := range part {
		if whole[key] != value {
			return false
		}
	}
	return true
}

func byIdentity(objects []object) map[string]object {
	found := map[string]object{}
	for _, o := range objects {
		found[identity(o)] = o
	}
	return found
}
