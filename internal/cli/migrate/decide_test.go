package migrate

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/convert"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	result := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &result.Object); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		live, source string
		want         []Difference
	}{
		{`{status: {a: 1}, metadata: {uid: a, labels: {app.kubernetes.io/managed-by: Helm}}}`, `{metadata: {uid: b}}`, nil},
		{`{metadata: {labels: {a.io/b: c}}}`, `{}`, []Difference{{"metadata.labels[a.io/b]", `"c"`, ""}}},
		{`{env: [{name: A}, {name: B, value: x}]}`, `{env: [{name: B, value: z}]}`, []Difference{{"env[A]", `{"name":"A"}`, ""}, {"env[B].value", `"x"`, `"z"`}}},
		{`{env: [{name: A}, {name: B}]}`, `{env: [{name: B}, {name: A}]}`, []Difference{{"env (order)", `["A","B"]`, `["B","A"]`}}},
		{`{args: [a, b]}`, `{args: [a, c]}`, []Difference{{"args[1]", `"b"`, `"c"`}}},
		{`{args: [a]}`, `{args: [a, c]}`, []Difference{{"args", `["a"]`, `["a","c"]`}}},
		{`{data: {conf: "a\nb\nc\n"}}`, `{data: {conf: "a\nB\nc\n"}}`, []Difference{{"data.conf", "b\n", "B\n"}}},
	} {
		live, source := object(t, c.live), object(t, c.source)
		if diff := cmp.Diff(c.want, Compare(live, source, false)); diff != "" {
			t.Errorf("%s against %s:\n%s", c.live, c.source, diff)
		}
		for _, hidden := range Compare(live, source, true) {
			if strings.ReplaceAll(hidden.Live+hidden.Source, masked, "") != "" {
				t.Errorf("%+v is not masked", hidden)
			}
		}
	}
}

func TestCheckObjects(t *testing.T) {
	for fate, want := range map[Fate][2]bool{Unchanged: {true, true}, Differs: {false, true}, Missing: {false, true}, Unadoptable: {false, false}} {
		move := Move{Objects: []Object{{Object: "a", Fate: Unchanged}, {Object: "b", Fate: fate}}}
		if got := [2]bool{checkObjects(move, false) == nil, checkObjects(move, true) == nil}; got != want {
			t.Errorf("%s: goes ahead without and with consent: %v", fate, got)
		}
	}
}

func decoded(t *testing.T, u *unstructured.Unstructured) *resourceSet {
	t.Helper()
	set, err := resourceset.Decode(u)
	if err != nil {
		t.Fatal(err)
	}
	return &resourceSet{set, u}
}

const reconcileSet = `
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: ClusterResourceSet
metadata: {name: cni, namespace: prod, labels: {app.kubernetes.io/instance: from-git, cluster.x-k8s.io/watch-filter: blue}}
spec: {strategy: Reconcile, clusterSelector: {matchLabels: {cni: calico}}, resources: [{kind: ConfigMap, name: cni}]}
status: {conditions: [{type: ResourcesApplied, status: "True"}], v1beta2: {conditions: [{type: Paused, status: "False"}]}}
`

func TestStandInServesOnlyThoseThatStay(t *testing.T) {
	set := decoded(t, object(t, reconcileSet))
	created, err := standIn(set)
	if err != nil {
		t.Fatal(err)
	}
	other := decoded(t, created)
	if !other.Reconciles() || !cmp.Equal(other.Spec.Resources, set.Spec.Resources) || !cmp.Equal(other.Labels, map[string]string{"cluster.x-k8s.io/watch-filter": "blue"}) {
		t.Errorf("got %v", created)
	}
	if !other.Selects(map[string]string{"cni": "calico"}) || other.Selects(nil) {
		t.Errorf("it has lost the set's selector: %v", other.Spec.ClusterSelector)
	}
	for _, value := range []string{resourceset.Migrated, resourceset.Returning} {
		if labels := map[string]string{"cni": "calico", resourceset.Label("cni"): value}; other.Selects(labels) || !set.Selects(labels) {
			t.Errorf("with the label at %s, only the set itself should select the cluster", value)
		}
	}
}

func TestCanPause(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"", "", ""},
		{"labels:", "annotations: {cluster.x-k8s.io/paused: fitout-migrate}, labels:", ""},
		{"labels:", `annotations: {cluster.x-k8s.io/paused: ""}, labels:`, "someone has paused"},
		{"type: Paused", "type: Other", "no Paused condition"},
	} {
		err := canPause(decoded(t, object(t, strings.Replace(reconcileSet, c.from, c.to, 1))))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: %v", c.to, err)
		}
	}
}

func TestBindingEntries(t *testing.T) {
	entry := func(name, hash string) any { return map[string]any{entryName: name, "resources": hash} }
	for _, c := range []struct{ before, want []any }{
		{[]any{entry("x", "0")}, []any{entry("x", "0")}},
		{[]any{entry("a", "1")}, []any{entry("a", "1"), entry("b", "1")}},
		{[]any{entry("b", "0"), entry("a", "1")}, []any{entry("b", "1"), entry("a", "1")}},
	} {
		if diff := cmp.Diff(c.want, withCopiedEntry(c.before, "a", "b")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSuccessor(t *testing.T) {
	set := decoded(t, object(t, reconcileSet))
	sources := []corev1.ConfigMap{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "cni"},
		Data:       map[string]string{"all": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: cni, namespace: kube-system}}"},
	}}
	converted := convert.ResourceSet(set.object, &input.Tree{ConfigMaps: sources})
	merged := v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "all"}, Spec: converted.Sets[0].Spec}
	unmarked := converted.Addons[0].DeepCopy()
	unmarked.Annotations = nil
	for name, c := range map[string]struct {
		tree         input.Tree
		addons, sets int
		fault        string
	}{
		"nothing yet":         {input.Tree{ConfigMaps: sources}, 1, 1, ""},
		"killed in between":   {input.Tree{ConfigMaps: sources, Addons: converted.Addons}, 0, 1, ""},
		"from Git":            {input.Tree{ConfigMaps: sources, Addons: converted.Addons, Sets: converted.Sets}, 0, 0, ""},
		"in a set of its own": {input.Tree{ConfigMaps: sources, Addons: converted.Addons, Sets: []v1alpha1.AddonSet{merged}}, 0, 0, ""},
		"annotation lost":     {input.Tree{ConfigMaps: sources, Addons: []v1alpha1.Addon{*unmarked}}, 1, 1, "lacks the annotation"},
		"source missing":      {input.Tree{}, 0, 0, "does not convert whole"},
	} {
		n := &namespace{Tree: c.tree, successors: map[string]*successor{}}
		s := n.successorOf(set)
		if len(s.newAddons) != c.addons || len(s.newSets) != c.sets || (s.fault == nil) != (c.fault == "") || s.fault != nil && !strings.Contains(s.fault.Error(), c.fault) {
			t.Errorf("%s: %d new Addons, %d new sets, fault %v", name, len(s.newAddons), len(s.newSets), s.fault)
		}
	}
}
