package migrate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

const (
	chartSpec       = `repoURL: "https://charts.example.com", chartName: app, namespace: apps, `
	deletedMetadata = `deletionTimestamp: "2026-01-01T00:00:00Z", `
	stoppedMetadata = deletedMetadata + `finalizers: [fitout.cluster.x-k8s.io/stopped]`
)

func proxyOf(t *testing.T, metadata, spec string) *proxy {
	t.Helper()
	p := &proxy{object: object(t, `{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmChartProxy,
metadata: {name: app, namespace: prod, `+metadata+`}, spec: {clusterSelector: {}, `+chartSpec+spec+`}}`)}
	var err error
	if p.Proxy, err = chartproxy.Decode[chartproxy.Proxy](p.object); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *proxy) install(t *testing.T, cluster, release, metadata string) {
	t.Helper()
	r := &releaseProxy{object: object(t, fmt.Sprintf(`{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmReleaseProxy,
metadata: {name: %[1]s, namespace: prod, labels: {cluster.x-k8s.io/cluster-name: %[1]s, %[2]s: app}, %[3]s},
spec: {clusterRef: {name: %[1]s}, %[4]s releaseName: %[5]q}}`, cluster, chartproxy.Label, metadata, chartSpec, release))}
	var err error
	if r.Release, err = chartproxy.Decode[chartproxy.Release](r.object); err != nil {
		t.Fatal(err)
	}
	p.releases = append(p.releases, r)
}

func wantObstacle(t *testing.T, what string, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (!isObstacle(err) || !strings.Contains(err.Error(), want)) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestWhenAClusterMayLeaveAProxyOrReturn(t *testing.T) {
	for name, c := range map[string]struct {
		metadata, releaseName string
		releases              []string
		leave, back           string
	}{
		"running":           {"", "app", []string{""}, "", ""},
		"not installed":     {"", "app", nil, "has not installed", ""},
		"half stopped":      {"", "app", []string{"annotations: {cluster.x-k8s.io/paused: fitout-migrate}"}, "", ""},
		"paused by hand":    {"", "app", []string{"annotations: {cluster.x-k8s.io/paused: ''}"}, "someone has paused", ""},
		"half reverted":     {"", "app", []string{stoppedMetadata, ""}, "two HelmReleaseProxies", ""},
		"being uninstalled": {"", "app", []string{deletedMetadata}, "is deleting", ""},
		"renamed":           {"", "other", []string{""}, "is deleting", "would uninstall"},
		"renamed too late":  {"", "other", []string{stoppedMetadata}, "", "would uninstall"},
		"deleted":           {deletedMetadata, "app", []string{""}, "is deleting", "is deleted"},
		"closed":            {"annotations: {cluster.x-k8s.io/paused: fitout-migrate}", "app", []string{stoppedMetadata}, "", "being retired"},
	} {
		p := proxyOf(t, c.metadata, "releaseName: "+c.releaseName)
		p.install(t, "other", "app", deletedMetadata)
		for _, metadata := range c.releases {
			p.install(t, "a", "app", metadata)
		}
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "a"}}
		wantObstacle(t, name+", leaving", p.mayLeave(cluster), c.leave)
		wantObstacle(t, name+", returning", p.mayReturn(cluster), c.back)
	}
}

func revisionOf(name, version string) workload.Revision {
	return workload.Revision{Release: types.NamespacedName{Namespace: "apps", Name: name}, Version: version}
}

func TestOnlyTheReleaseThatRunsIsTakenOver(t *testing.T) {
	running := revisionOf("app", "1.0.0")
	running.Objects = []inventory.Ref{inventory.Parse("v1 ConfigMap apps/old")}
	for _, c := range []struct{ namespace, name, version, want string }{
		{"apps", "app", "1.0.0", ""},
		{"apps", "app", "1.0.1", "runs version 1.0.0"},
		{"apps", "other", "1.0.0", "no add-on takes over"},
		{"default", "app", "1.0.0", "no add-on takes over"},
	} {
		releases := []render.Release{{Namespace: c.namespace, Name: c.name, Chart: &render.Chart{Version: c.version}}}
		objects, err := (&proxy{}).covered(departure{successor: &successor{running: running}}, releases)
		if wantObstacle(t, fmt.Sprint(c), err, c.want); err == nil && (len(objects) != 1 || objects[0].Fate != Differs) {
			t.Errorf("an object that the chart has dropped gives %+v", objects)
		}
	}
}

// store writes a successor's objects as one manager would.
func (n *namespace) store(s *successor, manager string) {
	fields := []metav1.ManagedFieldsEntry{{Manager: manager}, {Manager: "fitout", Subresource: "status"}}
	for i := range s.newAddons {
		s.newAddons[i].ManagedFields = fields
	}
	for i := range s.newSets {
		s.newSets[i].ManagedFields = fields
	}
	n.Addons, n.Sets = withNew(n.Addons, s.newAddons), withNew(n.Sets, s.newSets)
}

// versions gives each entry as its release's name and its versions.
func (n *namespace) versions() string {
	var lines []string
	for _, entry := range n.Sets[0].Spec.Addons {
		step := n.Addons[slices.IndexFunc(n.Addons, func(addon v1alpha1.Addon) bool { return addon.Name == entry.Name })].Spec.Steps[0]
		line := step.ReleaseName + " " + entry.Version
		if step.Helm.Version != "" {
			line += "fixed " + step.Helm.Version
		}
		for _, override := range entry.Overrides {
			line += fmt.Sprint(" ", override.ClusterNames, override.Version)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestEachClusterKeepsItsReleaseAndVersion(t *testing.T) {
	for _, c := range []struct {
		spec, manager string
		// turns are each CLUSTER RELEASE VERSION.
		turns []string
		want  string
	}{
		{"releaseName: app, version: 2.0.0", fieldManager, []string{"a app 1.0.0"}, "app fixed 2.0.0"},
		{"releaseName: app", fieldManager, []string{"a app 1.0.0", "b app 2.0.0", "c app 2.0.0", "d app 1.0.0"}, "app 1.0.0 [b c]2.0.0"},
		{"releaseName: app, version: 1.x", fieldManager, []string{"a app 1.0.0", "b app 1.1.0", "b app 1.2.0"}, "app 1.0.0 [b]1.2.0"},
		{"releaseName: app, version: 2.0.0, reconcileStrategy: InstallOnce", fieldManager, []string{"a app 1.0.0"}, "app 2.0.0 [a]1.0.0"},
		{"releaseName: app", "git", []string{"a app 1.0.0", "b app 2.0.0"}, "app 1.0.0"},
		{"", fieldManager, []string{"a app-1 1.0.0", "b app-2 2.0.0", "c app-1 3.0.0"}, "app 1.0.0; app-1 1.0.0 [c]3.0.0; app-2 2.0.0"},
	} {
		p, n := proxyOf(t, "", c.spec), &namespace{}
		p.install(t, "installing", "", "")
		for _, turn := range c.turns {
			words := strings.Fields(turn)
			p.install(t, words[0], words[1], "")
			s := n.successorOfProxy(p, words[0], revisionOf(words[1], words[2]))
			if s.fault != nil {
				t.Fatalf("%+v: %v", c, s.fault)
			}
			n.store(s, c.manager)
			if again := n.successorOfProxy(p, words[0], revisionOf(words[1], words[2])); len(again.newAddons)+len(again.newSets) > 0 {
				t.Errorf("%+v: a second run for %s writes again", c, turn)
			}
		}
		if got := n.versions(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
