package resourceset_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		strategy string
		paused   bool
		label    string
		want     bool
	}{
		{"", false, "", true},
		{"ApplyOnce", true, "", true},
		{"ApplyOnce", false, resourceset.Migrated, false},
		{"ApplyOnce", false, resourceset.Returning, true},
		{"Reconcile", true, "", true},
		{"Reconcile", false, resourceset.Migrated, true},
		{"Reconcile", true, resourceset.Migrated, false},
		{"Reconcile", true, resourceset.Returning, true},
	} {
		var set resourceset.Set
		set.Name, set.Spec.Strategy, set.Spec.ClusterSelector.MatchLabels = "cni", c.strategy, map[string]string{"cni": "calico"}
		if c.paused {
			set.Annotations = map[string]string{"cluster.x-k8s.io/paused": ""}
		}
		labels := map[string]string{"cni": "calico", resourceset.Label("cni"): c.label, resourceset.Label("other"): resourceset.Migrated}
		if got := set.Holds(labels); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
		if delete(labels, "cni"); set.Holds(labels) {
			t.Errorf("%+v: it holds a cluster that it does not select", c)
		}
	}
	if (resourceset.Set{}).Holds(nil) {
		t.Error("an empty selector holds a cluster")
	}
}

func TestLabelsOfLongNames(t *testing.T) {
	a, b := resourceset.Label(strings.Repeat("a.", 120)+"x"), resourceset.Label(strings.Repeat("a.", 120)+"y")
	if faults := validation.IsQualifiedName(a); len(faults) > 0 || a == b {
		t.Errorf("%s and %s: %v", a, b, faults)
	}
}

func TestObjects(t *testing.T) {
	objects := resourceset.Parse([]byte(`[
{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"a","namespace":"ignored"}},
{"apiVersion":"example.com/v1","kind":"Global","metadata":{"name":"b"}},
{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"c","namespace":"one"}}]`))
	for line, want := range map[string]bool{
		"rbac.authorization.k8s.io/v1 ClusterRole a": true,
		"example.com/v2 Global default/b":            true,
		"apps/v1 Deployment one/c":                   true,
		"apps/v1 Deployment two/c":                   false,
	} {
		if got := objects.Has(inventory.Parse(line)); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
