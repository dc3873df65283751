package migrate

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/kube/workload"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// Each case is an object on a real API server, and what its source has in place of one piece of its text.
func TestInspect(t *testing.T) {
	const (
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME, namespace: default}, spec: {replicas: 3, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b, c: d}, annotations: {kubectl.kubernetes.io/restartedAt: now}}, spec: {containers: [{name: c, image: i, env: [{name: E}], resources: {limits: {cpu: "0.5"}}}]}}}}`
		service = `{apiVersion: v1, kind: Service, metadata: {name: NAME, namespace: default}, spec: {type: NodePort, ports: [{port: 80}]}}`
		claim   = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME, namespace: default}, spec: {volumeName: v, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		job     = `{apiVersion: batch/v1, kind: Job, metadata: {name: NAME, namespace: default}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
		secret  = `{apiVersion: v1, kind: Secret, metadata: {name: NAME, namespace: default}, stringData: {key: hunter2}}`
		held    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, namespace: default, annotations: {meta.helm.sh/release-name: other}}}`
	)
	server := testenv.Start(t)
	kubeconfig, err := os.ReadFile(server.Kubeconfig)
	must(t, err)
	cluster, err := workload.NewClient(kubeconfig)
	must(t, err)
	defer cluster.Close()
	for i, c := range []struct {
		live, from, to string
		fate           Fate
		says           string
	}{
		{deployment, "", "", Unchanged, ""},
		{deployment, "replicas: 3,", "", Unchanged, ""},
		{deployment, ", annotations: {kubectl.kubernetes.io/restartedAt: now}", "", Unchanged, ""},
		{deployment, "env: [{name: E}],", "", Differs, "containers[c].env"},
		{deployment, "matchLabels: {a: b}", "matchLabels: {c: d}", Unadoptable, "immutable field differs: spec.selector"},
		{deployment, "apps/v1", "apps/v1beta1", Unadoptable, "does not serve apps/v1beta1"},
		{deployment, "name: NAME", "name: absent", Missing, ""},
		{deployment, "namespace: default", "namespace: absent", Missing, ""},
		{service, "", "", Unchanged, ""},
		{claim, "volumeName: v,", "", Unchanged, ""},
		{job, "", "", Unchanged, ""},
		{job, "image: i", "image: j", Unadoptable, "immutable field differs: spec.template"},
		{secret, "", "", Unchanged, ""},
		{secret, "hunter2", "hunter3", Differs, masked},
		{secret, "key:", "hunter 3:", Unadoptable, "--show-secrets"},
		{held, ", annotations: {meta.helm.sh/release-name: other}", "", Differs, "Helm release other"},
	} {
		name := fmt.Sprint("case-", i)
		must(t, server.Apply(t.Context(), "default", []byte("# YAML\n"+strings.Replace(c.live, "NAME", name, 1))))
		parsed, err := manifest.Parse([]byte("# YAML\n" + strings.Replace(strings.Replace(c.live, c.from, c.to, 1), "NAME", name, 1)))
		must(t, err)
		release := render.Release{Name: "own", Objects: []render.Object{{Ref: resourceset.RefOf(parsed[0]), JSON: parsed[0].JSON}}}
		found, err := (&Migrator{}).inspect(t.Context(), cluster, []render.Release{release})
		must(t, err)
		text, err := json.Marshal(found[0])
		must(t, err)
		if found[0].Fate != c.fate || !strings.Contains(string(text), c.says) || strings.Contains(string(text), "hunter") {
			t.Errorf("%q as %q: got %s, want %s with %q", c.from, c.to, text, c.fate, c.says)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
