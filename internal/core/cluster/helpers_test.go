package cluster_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/cluster"
)

type objects = []*unstructured.Unstructured

func parse(t testing.TB, texts ...string) objects {
	t.Helper()
	var all objects
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader("---\n"+strings.Join(texts, "\n---\n")), 4096)
	for {
		u := &unstructured.Unstructured{}
		if err := decoder.Decode(u); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		if u.Object != nil {
			u.SetNamespace("default")
			all = append(all, u)
		}
	}
}

func clusterIn(t testing.TB, all objects) *clusterv1.Cluster {
	t.Helper()
	at := slices.IndexFunc(all, func(u *unstructured.Unstructured) bool { return u.GetKind() == "Cluster" })
	c, err := cluster.Decode(all[at])
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func derive(t testing.TB, texts ...string) cluster.View {
	t.Helper()
	all := parse(t, texts...)
	return cluster.Derive(clusterIn(t, all), cluster.NewIndex(all), nil)
}

// describe also checks that a cache of trimmed objects gives the same view.
func describe(t testing.TB, texts ...string) cluster.View {
	t.Helper()
	all := parse(t, texts...)
	var trimmed objects
	for _, u := range all {
		trimmed = append(trimmed, cluster.Trim(u))
	}
	c := clusterIn(t, all)
	view := cluster.Describe(c, cluster.NewIndex(all))
	if diff := cmp.Diff(view, cluster.Describe(c, cluster.NewIndex(trimmed))); diff != "" {
		t.Errorf("trimming changed the view:\n%s", diff)
	}
	return view
}

// provider returns a provider's object. All are in one group, as only kinds matter.
func provider(kind, name, body string) string {
	return fmt.Sprintf("apiVersion: test.cluster.x-k8s.io/v1beta2\nkind: %s\nmetadata: {name: %s}\n%s", kind, name, body)
}

func ref(kind, name string) string {
	return fmt.Sprintf("{apiGroup: test.cluster.x-k8s.io, kind: %s, name: %s}", kind, name)
}

// plainCluster returns a Cluster that refers to objects named c. More is appended to its spec.
func plainCluster(controlPlane, infra, more string) string {
	return fmt.Sprintf("apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\nspec:\n  controlPlaneRef: %s\n  infrastructureRef: %s\n%s",
		ref(controlPlane, "c"), ref(infra, "c"), more)
}

// wantFacts compares facts with a list such as "CNI=canal Hosted=false", in which ? stands for unknown.
func wantFacts(t *testing.T, view cluster.View, want string) {
	t.Helper()
	facts := view.Data["Facts"].(map[string]any)
	for pair := range strings.FieldsSeq(want) {
		name, value, _ := strings.Cut(pair, "=")
		got := strings.ReplaceAll(fmt.Sprint(facts[name]), " ", ",")
		why := view.Unknown["Facts."+name]
		if why != "" {
			got = "?"
		}
		if got != value {
			t.Errorf("%s = %q, want %q. %s", name, got, value, why)
		}
	}
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func keys(m map[string]string) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }

func at(view cluster.View, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(view.Data, strings.Split(path, ".")...)
	return value
}
