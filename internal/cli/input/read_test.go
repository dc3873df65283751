package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	own = "apiVersion: fitout.cluster.x-k8s.io/v1alpha1\n"
	// set has 8 lines and cluster has 9, so that a test can add to their last mapping.
	set = own + "kind: AddonSet\nmetadata: {name: s}\nspec:\n  clusters:\n    selector: {}\n  addons:\n    - name: calico\n"

	cluster = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata:\n  name: c\n  labels: {env: dev}\n" +
		"spec:\n  topology:\n    classRef: {name: aws}\n    version: v1.34.0\n"
	addon     = own + "kind: Addon\nmetadata: {name: a}\nspec:\n  steps:\n    - name: s\n      manifests: [{configMap: m}]\n"
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\n"
	secret    = "apiVersion: v1\nkind: Secret\nmetadata: {name: m}\n"
	namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: prod\n"
)

type files map[string]string

// enter writes files into a new working directory.
func enter(t *testing.T, tree files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range tree {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func join(documents ...string) string {
	return strings.Join(documents, "---\n")
}

func readText(text string) (*Tree, error) {
	return Read([]string{"-"}, strings.NewReader(text))
}

func must(t testing.TB) func(*Tree, error) *Tree {
	return func(tree *Tree, err error) *Tree {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
}

func sameTree(t *testing.T, want, got *Tree) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Tree{}), cmpopts.IgnoreFields(Tree{}, "Files")); diff != "" {
		t.Error(diff)
	}
}

func TestOrderAndLayoutDoNotShow(t *testing.T) {
	job := "apiVersion: batch/v1\nkind: Job\nmetadata: {name: '${NAME}'}\nspec: {a: %d, a: 0, b: %[1]d}\n"
	documents := []string{set, cluster, addon, configMap, namespace, fmt.Sprintf(job, 1), fmt.Sprintf(job, 2)}
	want := must(t)(readText(join(documents...)))
	if len(want.Sets) != 1 || len(want.Addons) != 1 || len(want.ConfigMaps) != 1 || len(want.Others) != 3 || len(want.Warnings) != 0 {
		t.Fatalf("got %+v", want)
	}
	if want.Sets[0].Namespace != "default" || want.Others[0].GetNamespace() != "default" || want.Namespaces[0].Namespace != "" {
		t.Errorf("wrong namespaces in %+v", want)
	}
	slices.Reverse(documents)
	enter(t, files{
		"in/z.YML": join(documents[:3]...), "in/deep/er/a.yaml": strings.ReplaceAll(join(documents[3:]...), "\n", "\r\n"),
		"in/README.md": set, "in/.git/set.yaml": set, "in/fleet.yaml": "helm: {chart: x}\n", "in/package.json": `{"name": "x"}`,
		"in/ci.yml": "on: push\njobs: {a: {steps: [{run: '${{ x }}'}]}}\n", "in/patch.yaml": "- {op: add, path: /a}\n", "in/empty.yaml": "",
		"in/chart/Chart.yaml": "apiVersion: v2\nname: c\n", "in/chart/templates/a.yaml": "kind: {{ if }}\n",
		"in/kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n", "outside.yaml": set,
	})
	if err := errors.Join(os.Symlink("..", "in/deep/loop"), os.Symlink("..", "in/up"), os.Symlink("z.YML", "in/link.yaml"), os.Symlink("gone", "in/dangling")); err != nil {
		t.Fatal(err)
	}
	sameTree(t, want, must(t)(Read([]string{"in/deep", "in", "./in/z.YML", "in"}, nil)))
}

func TestKubectlOutput(t *testing.T) {
	tree := must(t)(readText(`apiVersion: v1
items:
- apiVersion: fitout.cluster.x-k8s.io/v1alpha1
  kind: AddonSet
  metadata:
    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"a":"${B}"}'}
    creationTimestamp: 2026-01-02T03:04:05Z
    managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {".": {}}}, time: "2026-01-02T03:04:05Z"}]
    name: s
    namespace: prod
    resourceVersion: "12"
  spec:
    clusters: {selector: {}}
    addons:
    - name: olm
    - name: calico
      version: null
  status: {clusters: 3, fromANewerVersion: true}
kind: List
metadata: {resourceVersion: ""}
`))
	if len(tree.Sets) != 1 || tree.Sets[0].Status.Clusters != 3 || len(tree.Warnings) != 0 {
		t.Fatalf("got %+v", tree)
	}
	for want, field := range map[string][]string{"<stdin>:3": nil, "<stdin>:16": {"spec", "addons", "1", "name"}, "<stdin>:15": {"spec", "addons", "0", "values"}} {
		if got := tree.Position("AddonSet", "prod", "s", field...).String(); got != want {
			t.Errorf("%v is at %s, want %s", field, got, want)
		}
	}
	if got := (&Tree{}).Position("AddonSet", "prod", "s"); got != (Position{}) {
		t.Errorf("an unknown object is at %v", got)
	}
}

func TestSources(t *testing.T) {
	tree := must(t)(readText(secret + "data: {a: YQ==, b: YQ==}\nstringData: {b: '${B}'}\n"))
	if diff := cmp.Diff(map[string][]byte{"a": []byte("a"), "b": []byte("${B}")}, tree.Secrets[0].Data); diff != "" || tree.Secrets[0].StringData != nil {
		t.Error(diff)
	}
	for text, want := range map[string]string{
		configMap + "data: ${CNI}\n":                "<stdin>:4: ConfigMap default/m: data: is an unsubstituted ${CNI}; run envsubst",
		configMap + "data:\n  a: 1234\n":            "<stdin>:5: ConfigMap default/m: data.a: is read as a number",
		configMap + "date: {}\n":                    `did you mean "data"?`,
		configMap + "data: {a: x, a: z}\n":          `duplicate key "a"`,
		configMap + "data: {{ .Values }}\n":         "a key is a mapping",
		join(configMap, configMap+"data: {a: b}\n"): "defined twice, here and at <stdin>:1",
		secret + "data: {a: 'not 1234'}\n":          "<stdin>:4: Secret default/m: data.a: is not base64",
		secret + "stringData: {a: 1234}\n":          "stringData.a: is read as a number",
	} {
		tree := must(t)(readText(text))
		got := tree.Broken[Key{"ConfigMap", "default", "m"}] + tree.Broken[Key{"Secret", "default", "m"}]
		if !strings.Contains(got, want) || strings.Contains(got, "1234") || len(tree.ConfigMaps)+len(tree.Secrets) > 0 {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestVersionsInObjectsWithoutSchemaAreTakenAsWritten(t *testing.T) {
	tree := must(t)(readText("apiVersion: fleet.cattle.io/v1alpha1\nkind: HelmOp\nmetadata: {name: h}\nspec: {helm: {version: 1.30}}\n"))
	if diff := cmp.Diff(map[string]any{"helm": map[string]any{"version": "1.30"}}, tree.Others[0].Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestPathMistakes(t *testing.T) {
	enter(t, files{"in/a.yaml": set, "in/b.yaml": "\n" + set, "in/c.yaml": cluster + "   x: 1\n", "values.yaml": "a: 1\n", "other/x.json": "{a: [}"})
	_, err := Read([]string{"in", "gone.yaml", "values.yaml", "other"}, nil)
	wantLines(t, err, "gone.yaml: cannot be read: no such file", "in/b.yaml:2: AddonSet default/s: defined twice, here and at in/a.yaml:1",
		"in/c.yaml:10: not valid YAML", "values.yaml:1: the document has no apiVersion and kind")
	if tree := must(t)(Read([]string{"other"}, nil)); len(tree.Warnings) != 1 || !strings.Contains(tree.Warnings[0], "x.json:1: skipped") {
		t.Errorf("warnings: %q", tree.Warnings)
	}
}

func TestUTF16WithoutAMarkIsNotPassedOverInAFolder(t *testing.T) {
	wide := strings.Join(strings.Split(set, ""), "\x00") + "\x00"
	enter(t, files{"marked/a.yaml": "\xff\xfe" + wide, "unmarked/a.yaml": wide})
	sameTree(t, must(t)(readText(set)), must(t)(Read([]string{"marked"}, nil)))
	_, err := Read([]string{"unmarked"}, nil)
	wantLines(t, err, "unmarked/a.yaml:1: the text is not UTF-8")
}

// wantLines checks that err is Problems with exactly one line for each of want.
func wantLines(t *testing.T, err error, want ...string) {
	t.Helper()
	var problems Problems
	if !errors.As(err, &problems) || !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, strings.Contains) {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	enter(t, files{"big.yaml": ""})
	if err := os.Truncate("big.yaml", MaxSize+1); err != nil {
		t.Fatal(err)
	}
	_, err := Read([]string{"big.yaml"}, nil)
	wantLines(t, err, "big.yaml: the input is larger than 256 MiB")
	_, err = Read([]string{"-"}, io.Reader(endless{}))
	wantLines(t, err, "<stdin>: the input is larger than 256 MiB")
	_, err = readText(join(configMap+aliasBomb(), configMap+aliasBomb()))
	wantLines(t, err, "aliases expand")
	_, err = readText(strings.Repeat(set+"      x: 1\n---\n", 2*maxProblems))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != maxProblems+1 || !strings.HasPrefix(lines[maxProblems], "stopped after") {
		t.Errorf("got %d lines, ending in %s", len(lines), lines[len(lines)-1])
	}
}

func TestALongListOfMistakesIsCutShort(t *testing.T) {
	_, err := readText(set + strings.Repeat("    - name: A\n", 50_000))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) > maxFindings || !strings.Contains(lines[0], "at most 64 items") {
		t.Errorf("got %d lines, from %s", len(lines), lines[0])
	}
}

func aliasBomb() string {
	text := "l0: &l0 [x]\n"
	for i := 1; i <= 12; i++ {
		text += fmt.Sprintf("l%d: &l%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 9))
	}
	return text
}

func TestRealFiles(t *testing.T) {
	variables := map[string]string{
		"CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "1", "CONTROL_PLANE_ENDPOINT_PORT": "6443", "KUBERNETES_VERSION": "v1.34.0",
	}
	for _, pattern := range []string{"clusters/*.yaml", "crs/*.yaml", "peers/*.yaml", "upstream/*/*.yaml"} {
		paths, err := filepath.Glob(filepath.Join(testdata.Path(t), pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no %s: %v", pattern, err)
		}
		for _, path := range paths {
			name := strings.TrimPrefix(path, testdata.Path(t))
			tree, err := readText(string(testdata.Template(t, name, variables)))
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			if len(tree.Others)+len(tree.ConfigMaps)+len(tree.Secrets) == 0 {
				t.Errorf("%s has no object", name)
			}
			if len(tree.Warnings)+len(tree.Broken) > 0 {
				t.Logf("%s: %q %v", name, tree.Warnings, tree.Broken)
			}
			// As it is, a template may fail only for its variables.
			var problems Problems
			if _, err = Read([]string{path}, nil); errors.As(err, &problems) {
				for _, problem := range problems {
					if !strings.Contains(problem.Message, "envsubst") {
						t.Errorf("%s", problem)
					}
				}
			}
		}
	}
}

func BenchmarkRead10000Clusters(b *testing.B) {
	var text strings.Builder
	for i := range 10_000 {
		text.WriteString(strings.Replace(cluster, "name: c", fmt.Sprintf("name: c%d", i), 1))
		text.WriteString("    variables: [{name: region, value: eu-west-2}]\n  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}\n---\n")
	}
	for b.Loop() {
		must(b)(readText(text.String()))
	}
}

// FuzzRead checks that any text gives Problems, one to a line, or a Tree whose objects can be found again.
func FuzzRead(f *testing.F) {
	for _, text := range []string{join(set, cluster, addon, namespace), secret + "data: {a: YQ==}", `[{"kind":"List","items":[]}]`} {
		f.Add(text)
	}
	for _, c := range mistakes() {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := readText(text)
		if err != nil {
			var problems Problems
			if !errors.As(err, &problems) || strings.Count(err.Error(), "\n") != len(problems)-1 {
				t.Fatalf("got a %T: %v", err, err)
			}
			return
		}
		for _, s := range tree.Sets {
			if tree.Position("AddonSet", s.Namespace, s.Name, "spec", "clusters").Line == 0 {
				t.Fatalf("%s has no position", s.Name)
			}
		}
	})
}
