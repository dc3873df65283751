package convert_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/internal/cli/convert"
	"github.com/fitout-dev/fitout/internal/cli/input"
)

func resourceSet(name, strategy string, sources ...string) object {
	var refs []any
	for _, source := range sources {
		kind, name, _ := strings.Cut(source, "/")
		refs = append(refs, object{"kind": kind, "name": name})
	}
	return object{
		"apiVersion": "addons.cluster.x-k8s.io/v1beta2", "kind": "ClusterResourceSet", "metadata": object{"name": name},
		"spec": object{"strategy": strategy, "clusterSelector": object{"matchLabels": object{"a": "b"}}, "resources": refs},
	}
}

func selecting(crs, labels object) object {
	mapAt(crs, "spec", "clusterSelector")["matchLabels"] = labels
	return crs
}

func with(o object, key string, value any) object {
	o[key] = value
	return o
}

func configMap(name string, keysAndValues ...string) object {
	data := object{}
	for pair := range slices.Chunk(keysAndValues, 2) {
		data[pair[0]] = pair[1]
	}
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": name}, "data": data}
}

func secret(name, text string) object {
	o := configMap(name, "key", base64.StdEncoding.EncodeToString([]byte(text)))
	return with(with(o, "kind", "Secret"), "type", "addons.cluster.x-k8s.io/resource-set")
}

// item is a manifest of one object that holds a value.
func item(name, value string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q,"namespace":"x"},"data":{"v":%q}}`, name, value)
}

func daemonSet(name, image string) string {
	return fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"DaemonSet","metadata":{"name":%q,"namespace":"x"},"spec":{"template":{"spec":{"containers":[{"image":%q}]}}}}`, name, image)
}

func joined(documents ...string) string { return strings.Join(documents, "\n---\n") }

func noise(kib int) string {
	random := make([]byte, kib<<10*3/4)
	_, _ = rand.NewChaCha8([32]byte{byte(kib)}).Read(random) // it never fails
	return base64.RawURLEncoding.EncodeToString(random)
}

func TestResourceSetsMatchTheOracle(t *testing.T) {
	const namespace = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"x"}}`
	one, two := configMap("one", "k", joined(item("a", "1"), item("b", "1"))), configMap("two", "k", joined(item("a", "2"), item("c", "2")))
	for name, world := range map[string][]object{
		"any key, arrays, empty documents and template marks": {
			resourceSet("s", "", "ConfigMap/m", "Secret/s"), secret("s", item("d", "secret")),
			configMap("m", "no-suffix", "---\n# nothing\n---\n"+item("a", "${X} {{ .Y }}")+"\n---\n", "z.txt", "\n ["+item("b", "")+","+item("c", "")+"]"),
		},
		"the first of two wins once":      {resourceSet("s", "ApplyOnce", "ConfigMap/one", "ConfigMap/two"), one, two},
		"the last of two wins, reconcile": {resourceSet("s", "Reconcile", "ConfigMap/one", "ConfigMap/two"), one, two},
		"a source twice":                  {resourceSet("s", "", "ConfigMap/one", "ConfigMap/one"), one},
		"a source in two sets":            {resourceSet("s", "", "ConfigMap/one"), resourceSet("t", "", "ConfigMap/one", "ConfigMap/m"), one, configMap("m", "k", item("z", ""))},
		"two sets with the same content":  {resourceSet("s", "", "ConfigMap/one"), resourceSet("t", "", "ConfigMap/one"), one},
		"a Namespace in two sets": {
			resourceSet("s", "", "ConfigMap/m"), resourceSet("t", "", "Secret/s"),
			configMap("m", "k", joined(namespace, item("a", ""))), secret("s", joined(namespace, item("b", ""))),
		},
		"a Namespace in a narrow and a wide set": {
			selecting(resourceSet("s", "", "ConfigMap/m"), object{"a": "b", "c": "d"}), resourceSet("t", "", "ConfigMap/n"),
			configMap("m", "k", joined(namespace, item("a", ""))), configMap("n", "k", joined(namespace, item("b", ""))),
		},
		"two networks": {
			resourceSet("s", "", "ConfigMap/m"), resourceSet("t", "", "ConfigMap/n"),
			configMap("m", "k", daemonSet("a", "calico/node:v3")), configMap("n", "k", daemonSet("b", "docker.io/flannel/flannel")),
		},
		"binaryData": {
			resourceSet("s", "", "ConfigMap/m"),
			with(configMap("m", "k", item("a", "")), "binaryData", object{"b": base64.StdEncoding.EncodeToString([]byte(item("b", "")))}),
		},
		"a block of text with no final newline": {
			resourceSet("s", "", "ConfigMap/m"), configMap("m", "k", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: x}\ndata:\n  v: |\n    text"),
		},
		"a missing source": {resourceSet("s", "", "ConfigMap/gone", "ConfigMap/one"), one},
		"bad YAML":         {resourceSet("s", "", "ConfigMap/m", "ConfigMap/one"), one, configMap("m", "good", item("z", ""), "bad", "a: [1\nthis is long enough to be read: 2")},
		"too much for one release": {
			resourceSet("s", "", "ConfigMap/m", "ConfigMap/n"), configMap("m", "k", item("a", noise(300))), configMap("n", "k", item("b", noise(301))),
		},
		"a Secret beside a large ConfigMap": {
			resourceSet("s", "", "ConfigMap/m", "Secret/s"), configMap("m", "k", item("a", strings.Repeat("x", 950<<10))), secret("s", item("b", "")),
		},
	} {
		t.Run(name, func(t *testing.T) { compareWithOracle(t, stream(t, world...)) })
	}
}

func TestResourceSetMessages(t *testing.T) {
	good := configMap("good", "k", item("good", ""))
	both := resourceSet("s", "", "ConfigMap/good", "ConfigMap/m")
	secretToo := resourceSet("s", "", "ConfigMap/good", "Secret/m")
	for name, c := range map[string]struct {
		world   []object
		code    int
		message string
		objects int
	}{
		"wrong type":       {[]object{secretToo, with(secret("m", item("a", "")), "type", "Opaque")}, 1, `Secret default/m is left out: its type is not`, 1},
		"placeholder":      {[]object{both, with(configMap("m"), "data", "${CNI_RESOURCES}")}, 1, `ConfigMap default/m is left out: .*CNI_RESOURCES`, 1},
		"placeholder key":  {[]object{both, configMap("m", "k", "${CNI}")}, 1, `key k: it is only \$\{CNI\}; substitute`, 1},
		"malformed array":  {[]object{both, configMap("m", "bad", "["+item("a", "")+",]", "k", item("b", ""))}, 1, `default/m, key bad is left out`, 2},
		"no kind":          {[]object{both, configMap("m", "k", joined(item("a", ""), "apiVersion: v1"))}, 1, `key k: a document is left out: line 3`, 2},
		"short value":      {[]object{both, configMap("m", "empty", "", "k", item("a", ""))}, 0, `key empty has under 32 bytes`, 2},
		"no namespace":     {[]object{both, configMap("m", "k", `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"}}`)}, 0, `no namespace is set on Service a`, 2},
		"too big":          {[]object{both, configMap("m", "k", item("a", noise(700)))}, 1, `default/m is left out: .*Helm can store`, 1},
		"secret to copy":   {[]object{secretToo, secret("m", joined(item("good", "hunter22"), item("b", "hunter22")))}, 1, `different ConfigMap x/good.*is not copied`, 1},
		"empty selector":   {[]object{selecting(resourceSet("s", "", "ConfigMap/good"), object{})}, 1, `clusterSelector is empty`, 0},
		"label variable":   {[]object{selecting(resourceSet("s", "", "ConfigMap/good"), object{"a": "${NAME}"})}, 1, `holds \$\{NAME\}; substitute`, 0},
		"unknown strategy": {[]object{resourceSet("s", "reconcile", "ConfigMap/good")}, 1, `spec.strategy is "reconcile"`, 0},
		"unknown kind":     {[]object{resourceSet("s", "", "ConfigMap/good", "Configmap/m")}, 1, `its kind must be ConfigMap or Secret`, 1},
		"misspelt kind":    {[]object{with(resourceSet("s", "", "ConfigMap/good"), "kind", "ClusterResourceset")}, 1, `did you mean .* kind: ClusterResourceSet`, 0},
		"wrong group":      {[]object{with(resourceSet("s", "", "ConfigMap/good"), "apiVersion", "cluster.x-k8s.io/v1beta2")}, 1, `did you mean apiVersion: addons`, 0},
		"no name":          {[]object{resourceSet("", "", "ConfigMap/good")}, 1, `ClusterResourceSet: not converted: metadata.name is missing`, 0},
		"invalid name":     {[]object{resourceSet("My Set", "", "ConfigMap/good")}, 1, `metadata.name is not a valid name`, 0},
		"owned sources":    {[]object{resourceSet("s", "", "ConfigMap/good")}, 0, `--cascade=orphan`, 1},
		"two sets differ":  {[]object{resourceSet("s", "", "ConfigMap/good"), resourceSet("t", "", "ConfigMap/m"), configMap("m", "k", item("good", "2"))}, 1, `default/t: its ConfigMap x/good is left out`, 1},
		"two sets may meet": {
			[]object{resourceSet("s", "", "ConfigMap/good"), selecting(resourceSet("t", "", "ConfigMap/good"), object{"c": "d"})}, 0, `also delivers ConfigMap x/good`, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := stream(t, append(c.world, good, plainCluster("default", object{"a": "b"}))...)
			converted := fitout(t, []string{text}, "convert").want(t, c.code, c.message)
			if got := rendered(t, []string{text, converted.stdout}, t.TempDir(), "--manifests"); len(got) != c.objects {
				t.Errorf("%d objects, want %d", len(got), c.objects)
			}
			if strings.Contains(converted.stdout+converted.stderr, "hunter22") {
				t.Error("a Secret's content was printed")
			}
		})
	}
}

func read(t *testing.T, text string) *input.Tree {
	t.Helper()
	tree, err := input.Read([]string{"-"}, strings.NewReader(text))
	must(t, err)
	return tree
}

func TestNamesAreValidDistinctAndStable(t *testing.T) {
	long := strings.Repeat("n", 70)
	var world []object
	for i, name := range []string{"plain", "calico", "a.b", "a-b", long + "1", long + "2", "taken"} {
		source := fmt.Sprint("m", i)
		world = append(world, resourceSet(name, "", "ConfigMap/"+source), configMap(source, "k", item(source, "")))
	}
	text := stream(t, world...) + `---
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: Addon, metadata: {name: taken}, spec: {steps: [{name: a, manifests: [{inline: "#"}]}]}}
`
	tree := read(t, text)
	whole := convertTree(t, tree)
	for i, crs := range convert.Convertible(tree) {
		single := convert.ResourceSet(crs, tree)
		if diff := cmp.Diff(whole.Addons[i:i+1], single.Addons); diff != "" {
			t.Errorf("Tree and ResourceSet differ:\n%s", diff)
		}
		if kept := whole.Addons[i].Name == crs.GetName(); kept != (crs.GetName() == "plain" || crs.GetName() == "a-b") {
			t.Errorf("%s became %s", crs.GetName(), whole.Addons[i].Name)
		}
	}
	first, err := whole.YAML()
	must(t, err)
	second, err := convertTree(t, read(t, string(first)+text)).YAML()
	if must(t, err); string(first) != string(second) {
		t.Errorf("converting again, with the result in the input, differs:\n%s", cmp.Diff(string(first), string(second)))
	}
}

func TestANewBuiltinRenamesNothing(t *testing.T) {
	named := func(name string) string {
		return stream(t, resourceSet(name, "", "ConfigMap/m"), configMap("m", "k", item("m", "")))
	}
	setWith := func(entry string) string {
		return "---\n{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: other}, spec: {clusters: {selector: {}}, addons: [{name: " + entry + "}]}}"
	}
	for name, c := range map[string]fieldCase{
		"a ClusterResourceSet": {text: named("cilium"), message: `hides the built-in`, output: "name: cilium\n"},
		"an entry's name":      {text: named("cloud-controller"), message: `hides the built-in`, output: "name: cloud-controller\n"},
		"a HelmOp":             {text: strings.Replace(helmOp("", ""), "name: app", "name: cert-manager", 1), output: "  name: cert-manager\n"},
		"in use":               {text: named("cilium") + setWith("cilium"), message: `would hide`, output: "name: cilium-"},
		"in use by its role":   {text: named("vsphere-csi") + setWith("cloud-storage"), message: `would hide`, output: "name: vsphere-csi-"},
	} {
		t.Run(name, c.run)
	}
}

func convertTree(t *testing.T, tree *input.Tree) convert.Result {
	t.Helper()
	result, err := convert.Tree(tree, convert.Options{})
	must(t, err)
	return result
}

func TestObjectsAreInTheControllersOrder(t *testing.T) {
	namespace := `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"x"}}`
	tree := read(t, stream(t, resourceSet("s", "", "ConfigMap/z", "ConfigMap/gone", "ConfigMap/a"),
		configMap("z", "2", joined(daemonSet("d", "i"), namespace), "10", item("first", "")), configMap("a", "k", joined(item("first", "again"), item("last", "")))))
	objects, err := convert.Objects(tree.Others[0], tree)
	must(t, err)
	var names []string
	for _, o := range objects {
		names = append(names, o.Name)
	}
	if want := []string{"first", "x", "d", "last"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestRoleIsGuessedFromImages(t *testing.T) {
	for image, role := range map[string]string{
		"docker.io/calico/node:v3.24.1":                            "cni",
		"quay.io/cilium/cilium:v1.19.4@sha256:00":                  "cni",
		"registry.local:5000/tigera/operator":                      "cni",
		"registry.k8s.io/provider-aws/cloud-controller-manager:v1": "ccm",
		"registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere":  "ccm",
		"gcr.io/cloud-provider-vsphere/csi/release/driver:v2":      "",
		"registry.k8s.io/provider-aws/aws-ebs-csi-driver:v1":       "",
		"quay.io/cilium/tetragon:v1":                               "",
	} {
		tree := read(t, stream(t, resourceSet("s", "", "ConfigMap/m"), configMap("m", "k", daemonSet("d", image))))
		if spec := convertTree(t, tree).Addons[0].Spec; spec.Role != role || spec.Bootstrap != (role != "") {
			t.Errorf("%s: role %q and bootstrap %v, want role %q", image, spec.Role, spec.Bootstrap, role)
		}
	}
}

func TestWhatABootstrapAddonMountsIsBootstrapToo(t *testing.T) {
	ccm := strings.Replace(daemonSet("d", "example.com/cloud-controller-manager"), `"containers"`, `"volumes":[{"configMap":{"name":"cloud"}}],"containers"`, 1)
	tree := read(t, stream(t,
		resourceSet("a-config", "", "ConfigMap/a"), configMap("a", "k", item("cloud", "")),
		resourceSet("b-ccm", "", "ConfigMap/b"), configMap("b", "k", ccm),
		resourceSet("c-other", "", "ConfigMap/c"), configMap("c", "k", item("other", ""))))
	var got []bool
	for _, addon := range convertTree(t, tree).Addons {
		got = append(got, addon.Spec.Bootstrap)
	}
	if want := []bool{true, true, false}; !slices.Equal(got, want) {
		t.Errorf("bootstrap is %v, want %v", got, want)
	}
}
