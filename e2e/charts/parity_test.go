//go:build e2e

package charts

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart/loader"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// archive is one chart. Its id names its Cluster in the input, its add-on and its namespace.
type archive struct{ id, name, version string }

// values has what a chart cannot do without.
var values = map[string]string{"aws-load-balancer-controller": "clusterName: one"}

// whitespace ends documents in the ways that the Helms read differently.
var whitespace = map[string]string{
	"values.yaml": "a: {b: null, c: 1}\nd: null\n",
	"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: first}\ndata:\n  text: |\n    before a separator\n---\n" +
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}\ndata:\n  text: |+\n    {{ toJson .Values }}\n\n\n",
	"templates/b.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: third}\ndata:\n  text: |\n    with no line end",
}

// gather copies every chart of the test data into a folder.
func gather(t *testing.T, folder string) (all []archive) {
	add := func(data []byte) error {
		chart, err := loader.LoadArchive(bytes.NewReader(data))
		if err != nil {
			return err
		}
		all = append(all, archive{fmt.Sprintf("c%d", len(all)), chart.Name(), chart.Metadata.Version})
		return os.WriteFile(filepath.Join(folder, chart.Name()+"-"+chart.Metadata.Version+".tgz"), data, 0o600)
	}
	data, g := os.DirFS(testdata.Path(t)), NewWithT(t)
	g.Expect(fs.WalkDir(data, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".tgz" {
			return err
		}
		content, err := fs.ReadFile(data, path)
		if err != nil {
			return err
		}
		return add(content)
	})).To(Succeed())
	g.Expect(all).NotTo(BeEmpty())
	g.Expect(add(sourcetest.Package(t, "whitespace", "1.0.0", whitespace))).To(Succeed())
	return all
}

// parity hands the agent the Fleet objects that "fitout render" prints. The manager would refuse
// two versions of a chart on one cluster, and Helm's record has what it rendered even if they clash.
func parity(t *testing.T, r *rig.Rig, w *lab.Workload, folder string, archives []archive, oldFleet bool) {
	var version struct{ Data struct{ Version string } }
	text, _ := r.Get(w.Server, "v1", "ConfigMap", "apps/network").MarshalJSON() // it came from JSON
	r.Must(json.Unmarshal(text, &version))
	var input string
	for _, a := range archives {
		step := strings.Replace(helmStep(a.name, a.version), "releaseName: "+a.name, "releaseName: "+a.id, 1)
		input += rig.Cluster{Key: "prod/" + a.id, Labels: map[string]string{"chart": a.id}, Version: version.Data.Version}.YAML() +
			own("Addon", a.id, fmt.Sprintf("namespace: %s, values: {%s}, steps: [%s]", a.id, values[a.name], step)) +
			own("AddonSet", a.id, fmt.Sprintf("clusters: {selector: {matchLabels: {chart: %s}}}, addons: [{name: %[1]s, driftPolicy: Report}]", a.id))
	}
	render := func(args ...string) string {
		output := r.Fitout(input, append([]string{"render", "-f", "-", "--mirror", folder}, args...)...)
		if output.Code != 0 {
			t.Fatal(output.Stderr)
		}
		return output.Stdout
	}
	model := r.FleetObjects(cluster)[0]
	for _, bundle := range r.Decode(render("--helm-kind", "Bundle")) {
		bundle.SetLabels(nil) // or the manager would take it for a stray of its own
		bundle.SetNamespace(model.GetNamespace())
		bundle.Object["spec"].(map[string]any)["targets"] = model.Object["spec"].(map[string]any)["targets"]
		r.Must(r.Management.Client.Create(t.Context(), bundle))
	}
	installed := firstManifests(r, w, archives)

	args := []string{"--manifests", "--show-secrets", "--helm-kind", map[bool]string{true: "HelmApp", false: "HelmOp"}[oldFleet]}
	rendered, again := byAddon(r, render(args...)), byAddon(r, render(args...))
	for _, a := range archives {
		got := byName(r.Decode(installed[a.id]))
		for name, object := range rendered[a.id] {
			if _, recorded := got[name]; !recorded && strings.HasPrefix(name, "CustomResourceDefinition") {
				// Helm keeps no record of a crds folder.
				r.Get(w.Server, "apiextensions.k8s.io/v1", "CustomResourceDefinition", filepath.Base(name))
				got[name] = object
			}
		}
		want := rendered[a.id]
		if diff := cmp.Diff(any(want), withGenerated(got, want, again[a.id])); diff != "" || len(want) == 0 {
			t.Errorf("%s %s (-rendered +installed):\n%s", a.name, a.version, diff)
		}
	}
}

// firstManifests waits for Helm's record of each chart, and takes the earliest that is left.
func firstManifests(r *rig.Rig, w *lab.Workload, archives []archive) map[string]string {
	manifests := map[string]string{}
	r.Eventually("Helm's records", func(ctx context.Context) error {
		records := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
		if err := w.Client.List(ctx, &records, client.MatchingLabels{"owner": "helm"}); err != nil {
			return err
		}
		for _, record := range records.Items {
			var secret corev1.Secret
			if manifests[record.Namespace] != "" || w.Client.Get(ctx, client.ObjectKeyFromObject(&record), &secret) != nil {
				continue
			}
			var release struct{ Manifest string }
			unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
			r.Must(err)
			r.Must(json.NewDecoder(unpacked).Decode(&release))
			manifests[record.Namespace] = release.Manifest
		}
		if missing := slices.DeleteFunc(slices.Clone(archives), func(a archive) bool { return manifests[a.id] != "" }); len(missing) > 0 {
			return fmt.Errorf("there is none of %v", missing)
		}
		return nil
	})
	return manifests
}

var heading = regexp.MustCompile(`(?m)^# Cluster \S+, add-on (\w+), step chart$`)

func byAddon(r *rig.Rig, output string) map[string]map[string]any {
	all, documents := map[string]map[string]any{}, heading.Split(output, -1)[1:]
	for i, match := range heading.FindAllStringSubmatch(output, -1) {
		if all[match[1]] == nil {
			all[match[1]] = map[string]any{}
		}
		maps.Copy(all[match[1]], byName(r.Decode(documents[i])))
	}
	return all
}

// byName leaves out the marks that the agent adds, and the release's namespace, which an object may leave unsaid.
func byName(objects []*unstructured.Unstructured) map[string]any {
	named := map[string]any{}
	for _, object := range objects {
		metadata := object.Object["metadata"].(map[string]any)
		for _, field := range []string{"labels", "annotations"} {
			marks, _ := metadata[field].(map[string]any)
			maps.DeleteFunc(marks, func(key string, _ any) bool {
				return strings.HasPrefix(key, "objectset.rio.cattle.io/") || key == "helm.sh/resource-policy" && object.GetKind() == "CustomResourceDefinition"
			})
			if len(marks) == 0 {
				delete(metadata, field)
			}
		}
		if releaseNamespace.MatchString(object.GetNamespace()) {
			delete(metadata, "namespace")
		}
		named[object.GetKind()+"/"+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
	return named
}

var releaseNamespace = regexp.MustCompile(`^c\d+$`)

// withGenerated puts the first render's string wherever two renders differ.
func withGenerated(installed, first, second any) any {
	if reflect.DeepEqual(first, second) || reflect.TypeOf(installed) != reflect.TypeOf(first) {
		return installed
	}
	switch installed := installed.(type) {
	case map[string]any:
		for key, value := range installed {
			installed[key] = withGenerated(value, first.(map[string]any)[key], second.(map[string]any)[key])
		}
	case []any:
		for i := range min(len(installed), len(first.([]any))) {
			installed[i] = withGenerated(installed[i], first.([]any)[i], second.([]any)[i])
		}
	case string:
		return first
	}
	return installed
}
