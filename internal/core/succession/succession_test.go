package succession_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/succession"
)

func TestOnlyKeptAddonsHandOn(t *testing.T) {
	const node, namespace = "apps/v1 DaemonSet a/node", "v1 Namespace a"
	holding := func(name string, removal v1alpha1.Removal, objects ...string) v1alpha1.Assignment {
		return v1alpha1.Assignment{Name: name, Removal: removal, Releases: []v1alpha1.Release{{Objects: objects[:1]}, {Objects: objects[1:]}}}
	}
	record := v1alpha1.ClusterAddonsSpec{Addons: []v1alpha1.Assignment{
		holding("live", "", node),
		holding("neighbour", v1alpha1.RemovalKept, namespace),
		holding("old", v1alpha1.RemovalKept, node, "v1 Secret a/left"),
	}}
	taken := []inventory.Ref{inventory.Parse(node), inventory.Parse(namespace)}
	found := succession.Predecessors(record, taken)
	if len(found) != 1 || found[0].Name != "old" {
		t.Fatalf("got %+v", found)
	}
	if diff := cmp.Diff([]v1alpha1.Release{{Objects: []string{"v1 Secret a/left"}}}, succession.Without(found[0].Releases, taken)); diff != "" {
		t.Error(diff)
	}
}

func TestCalicoObstacles(t *testing.T) {
	const node = `{"apiVersion":"apps/v1","kind":"DaemonSet",
"metadata":{"annotations":{"deprecated.daemonset.template.generation":"1","meta.helm.sh/release-name":"a","objectset.rio.cattle.io/id":"b"}},
"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}},"spec":{"containers":[
{"name":"calico-node","image":"registry.example.com:5000/calico/node:v3.29.3@sha256:00","env":[{"name":"DATASTORE_TYPE","value":"kubernetes"}]}]}}}}`
	const installation = `{"apiVersion":"operator.tigera.io/v1","kind":"Installation","spec":{"cni":null}}`
	for _, c := range []struct{ from, to, want string }{
		{"", "", ""},
		{":v3.29.3", ":v3.24.1", "upgrade the manifests to v3.29.3 first"},
		{":v3.29.3", ":v3.31.4", "give the entry version: v3.31.4"},
		{":v3.29.3", "", "shows no version"},
		{`"kubernetes"`, `"etcdv3"`, "DATASTORE_TYPE=kubernetes"},
		{`"containers"`, `"affinity":{},"containers"`, "affinity"},
		{"objectset.rio.cattle.io/id", "example.com/owner", "annotations example.com/owner on DaemonSet kube-system/calico-node"},
		{"kubectl.kubernetes.io/restartedAt", "prometheus.io/scrape", "annotations prometheus.io/scrape"},
		{`"cni":null`, `"calicoNetwork":{"bgp":"Enabled"}`, "calicoNetwork: null"},
	} {
		running := &unstructured.Unstructured{}
		if err := running.UnmarshalJSON([]byte(strings.Replace(node, c.from, c.to, 1))); err != nil {
			t.Fatal(err)
		}
		obstacles := succession.Calico{
			Running: []*unstructured.Unstructured{running, nil, nil}, Version: "v3.29.3",
			Installation: render.Object{JSON: []byte(strings.Replace(installation, c.from, c.to, 1))},
			Offered:      []v1alpha1.Version{{Version: "v3.31.7"}, {Version: "v3.29.3"}},
		}.Obstacles()
		if len(obstacles) != min(len(c.want), 1) || !strings.Contains(strings.Join(obstacles, ""), c.want) {
			t.Errorf("with %s: got %q, want %q", c.to, obstacles, c.want)
		}
	}
}
