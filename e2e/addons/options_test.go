//go:build e2e

package addons

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	enforce = "pod-security.kubernetes.io/enforce"
	// workers is a template with a DaemonSet for each of the value names. Helm 3 would wait for a Deployment's ReplicaSet, and the lab makes none.
	workers = `{{ range .Values.names }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ . }} }
spec:
  selector: {matchLabels: {app: {{ . }} }}
  template: {metadata: {labels: {app: {{ . }} }}, spec: {containers: [{name: main, image: example.com/app:1}]}}
{{ end }}`
)

func chartAddon(name, spec, helm string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: Addon, metadata: {name: %s}, spec: {%s, steps: [{name: main, releaseName: %[2]s, helm: {%[4]s}}]}}\n",
		v1alpha1.GroupVersion, name, spec, helm)
}

func wantLabels(r *rig.Rig, w *lab.Workload, namespace string, labels ...string) {
	r.T.Helper()
	got := r.Get(w.Server, "v1", "Namespace", namespace).GetLabels()
	for _, label := range labels {
		if key, value, _ := strings.Cut(label, "="); got[key] != value {
			r.T.Errorf("Namespace %s lacks %s: %v", namespace, label, got)
		}
	}
}

func TestChartOptions(t *testing.T) {
	folder, app := t.TempDir(), sourcetest.Package(t, "app", "1.0.0+b", map[string]string{"templates/workers.yaml": workers})
	nginx, err := os.ReadFile(testdata.Path(t, "platforms/upstream/ingress-nginx-4.15.1.tgz"))
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "ingress-nginx-4.15.1.tgz"), nginx, 0o600), os.WriteFile(filepath.Join(folder, "app-1.0.0+b.tgz"), app, 0o600)); err != nil {
		t.Fatal(err)
	}
	r := rig.Start(t, rig.Options{MirrorDir: folder})
	w := r.NewWorkload(lab.WorkloadOptions{Name: "hosted"})
	r.Patch(w.Server, rig.Object("v1", "Namespace", "kube-system"), `{"metadata":{"labels":{"team":"theirs"}}}`)
	stuck := []lab.HealthRule{lab.Named("ingress", "ingress-nginx-controller", lab.Unhealthy), lab.Named("apps", "broken", lab.Unhealthy)}
	w.SetHealth(append(stuck, func(object *unstructured.Unstructured) lab.Health {
		return map[bool]lab.Health{true: lab.Frozen}[object.GetKind() == "Job"]
	})...)

	const fromRegistry = "repo: 'oci://registry.example.com/app', version: 1.0.0+b"
	pinned := func(names string) string {
		return chartAddon("pinned", "namespace: apps, values: {names: ["+names+"]}", fmt.Sprintf("%s, sha256: '%x', timeout: 3s, maxHistory: 3", fromRegistry, sha256.Sum256(app)))
	}
	r.Apply("prod", pinned("app")+
		chartAddon("early", "bootstrap: true, namespace: kube-system, namespaceLabels: {tier: system}, values: {names: [early]}", fromRegistry)+
		chartAddon("ingress-nginx", "namespace: ingress, namespaceLabels: {"+enforce+": privileged}, values: {controller: {service: {type: NodePort}}}",
			"repo: 'https://example.com', chart: ingress-nginx, version: 4.15.1")+
		set("all", "{name: early}", "{name: ingress-nginx}", "{name: pinned}"))
	r.Apply("prod", rig.Cluster{Key: cluster}.YAML())
	r.Must(w.Attach(t.Context(), "prod", "hosted"))
	awaitField(r, w, "apps/v1", "DaemonSet", "kube-system/early", "metadata.name", "early")
	wantLabels(r, w, "kube-system", "tier=system", "team=theirs")

	r.Must(w.StartAgent(t.Context()))
	const hook = "ingress/ingress-nginx-admission-create"
	awaitField(r, w, "batch/v1", "Job", hook, "kind", "Job")
	started := time.Now()
	wantLabels(r, w, "ingress", enforce+"=privileged")

	t.Log("meanwhile, an upgrade outlasts its timeout and is taken back")
	r.AwaitState(cluster, v1alpha1.StateReady, "early", "pinned")
	r.Apply("prod", pinned("app, broken"))
	r.AwaitAddon(cluster, "pinned", "waiting after Helm has stopped", func(s v1alpha1.AddonStatus) bool {
		return s.State == v1alpha1.StateWaiting && strings.Contains(s.Message, "DaemonSet apps/broken is not ready") && strings.Contains(s.Message, "Helm has waited 3s")
	})
	r.Apply("prod", pinned("app"))
	r.AwaitGone(w.Server, rig.Object("apps/v1", "DaemonSet", "apps/broken"))

	if r.HelmKind != "HelmApp" { // Fleet 0.12 gives a hook all the time that it takes
		time.Sleep(time.Until(started.Add(45 * time.Second)))
	}
	w.SetHealth(stuck...)
	r.AwaitAddon(cluster, "ingress-nginx", "waiting for its Deployment", func(s v1alpha1.AddonStatus) bool {
		return s.State == v1alpha1.StateWaiting && strings.Contains(s.Message, "Deployment ingress/ingress-nginx-controller is not ready")
	})
	w.SetHealth()
	r.AwaitState(cluster, v1alpha1.StateReady, "early", "ingress-nginx", "pinned")
	history := r.List(w.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm", "name": "ingress-nginx"})
	if len(history) != 1 || history[0].GetLabels()["version"] != "1" {
		t.Errorf("ingress-nginx did not install at the first try: it has %d revisions", len(history))
	}
	wantLabels(r, w, "kube-system", "tier=system", "team=theirs")
	wantLabels(r, w, "ingress", enforce+"=privileged")
}
