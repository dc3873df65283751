package chartproxy_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
)

func decode[T chartproxy.Proxy | chartproxy.Release](t *testing.T, text string) T {
	t.Helper()
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	decoded, err := chartproxy.Decode[T](&object)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestHolds(t *testing.T) {
	const (
		all      = `spec: {clusterSelector: {}}`
		others   = `spec: {clusterSelector: {matchLabels: {cni: calico}}}`
		deleted  = `deletionTimestamp: "2026-01-01T00:00:00Z", `
		ours     = `finalizers: [fitout.cluster.x-k8s.io/stopped], `
		migrated = `annotations: {fitout.cluster.x-k8s.io/migrated: "true"}`
		running  = `finalizers: [helmreleaseproxy.addons.cluster.x-k8s.io], `
	)
	for name, c := range map[string]struct {
		proxy    string
		releases []string
		want     bool
	}{
		"a new cluster":                   {all, nil, true},
		"a new cluster, paused by hand":   {all + `, metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`, nil, true},
		"a new cluster during retirement": {all + `, metadata: {annotations: {cluster.x-k8s.io/paused: fitout-migrate}}`, nil, false},
		"a new cluster during deletion":   {all + `, metadata: {` + deleted + `}`, nil, false},
		"not selected":                    {others, nil, false},
		"no proxy":                        {"", nil, false},
		"a release without its proxy":     {"", []string{running}, true},
		"being uninstalled":               {others, []string{deleted + running + migrated}, true},
		"only stopped":                    {all, []string{deleted + ours}, true},
		"handed over":                     {all, []string{deleted + ours + migrated}, false},
		"returning":                       {all, []string{deleted + ours + `annotations: {fitout.cluster.x-k8s.io/migrated: returning}`}, true},
		"brought to life by a move":       {all, []string{ours + migrated}, true},
		"with a second that runs":         {all, []string{deleted + ours + migrated, running}, true},
	} {
		var releases []chartproxy.Release
		for _, metadata := range c.releases {
			releases = append(releases, decode[chartproxy.Release](t, "metadata: {"+metadata+"}"))
		}
		if got := decode[chartproxy.Proxy](t, c.proxy).Holds(map[string]string{"cni": "cilium"}, releases); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestReinstalls(t *testing.T) {
	const generated = `, metadata: {annotations: {helmreleaseproxy.addons.cluster.x-k8s.io/is-release-name-generated: "true"}}`
	for _, c := range []struct {
		proxy, release string
		want           bool
	}{
		{"chartName: a, releaseName: r, version: 2.0.0", "", false},
		{"chartName: b, releaseName: r", "", true},
		{"chartName: a, releaseName: r, namespace: other", "", true},
		{"chartName: b, releaseName: r, reconcileStrategy: InstallOnce", "", false},
		{"chartName: a", "", true},
		{"chartName: a", generated, false},
		{"chartName: a, releaseName: r", generated, true},
	} {
		release := decode[chartproxy.Release](t, "spec: {chartName: a, releaseName: r}"+c.release)
		if got := decode[chartproxy.Proxy](t, "spec: {"+c.proxy+"}").Reinstalls(release); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
