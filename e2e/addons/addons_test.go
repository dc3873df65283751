//go:build e2e

// Package addons takes every kind of add-on through the real agent, on a cluster with a hosted control plane.
package addons

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	cluster = "prod/hosted"
	kamaji  = "controlplane.cluster.x-k8s.io/v1alpha2"
	// literal would be changed by Fleet's templating, Helm's or a shell's.
	literal = `${HOME} {{ .Values.x }} $(id) global.fleet.clusterLabels.team`

	hostedCluster = `---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: hosted, namespace: prod}
spec: {region: eu-west-1}
---
apiVersion: ` + kamaji + `
kind: KamajiControlPlane
metadata: {name: hosted, namespace: prod}
spec: {version: v1.35.1, addons: {kubeProxy: {}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: hosted, namespace: prod, labels: {team: "1.10"}}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.9.0.0/16]}}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: hosted}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KamajiControlPlane, name: hosted}
`
)

func addon(name, step string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: Addon\nmetadata: {name: %s, namespace: prod}\nspec: {namespace: apps, steps: [{name: main, %s}]}\n", v1alpha1.GroupVersion, name, step)
}

func set(name string, entries ...string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: AddonSet\nmetadata: {name: %s, namespace: prod}\nspec: {clusters: {selector: {}}, addons: [%s]}\n",
		v1alpha1.GroupVersion, name, strings.Join(entries, ", "))
}

// source is a ConfigMap or Secret with one key.
func source(kind, name, key, text string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: prod}\n%s: {%s: %q}\n", kind, name, field, key, text)
}

// settings is a chart whose one ConfigMap, named like it, holds its values.
func settings(t *testing.T, name string) []byte {
	return sourcetest.Package(t, name, "1.0.0", map[string]string{
		"values.yaml":           "from: the chart\n",
		"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {{ toJson .Values }}\n",
	})
}

func awaitField(r *rig.Rig, w *lab.Workload, apiVersion, kind, key, path, want string) {
	r.T.Helper()
	r.Eventually(fmt.Sprintf("%s of %s %s", path, kind, key), func(ctx context.Context) error {
		object := rig.Object(apiVersion, kind, key)
		if err := w.Client.Get(ctx, rig.Key(key), object); err != nil {
			return err
		}
		if got := rig.Field(object, path); got != strconv.Quote(want) {
			return fmt.Errorf("it is %s, want %q", got, want)
		}
		return nil
	})
}

func TestEveryKindOfAddon(t *testing.T) {
	r := rig.Start(t, rig.Options{NoMirror: true, NoManager: true, Lab: lab.Options{CRDs: lab.ProviderCRDs(kamaji, "KamajiControlPlane")}})
	r.StartManager("--allow-source=127.0.0.1")
	w := r.NewWorkload(lab.WorkloadOptions{Name: "hosted"})
	r.Apply("prod", hostedCluster)
	r.Must(w.Attach(t.Context(), "prod", "hosted"))
	r.Must(w.StartAgent(t.Context()))

	t.Run("own add-ons", func(t *testing.T) { ownAddons(t, r.In(t), w) })
	t.Run("secrets", func(t *testing.T) { secrets(t, r.In(t), w) })
	t.Run("each cluster's own Secrets", func(t *testing.T) {
		ownSecrets(t, r.In(t), w, func() { r.Manager.Stop(); r.StartManager("--allow-source=127.0.0.1") })
	})

	// With a mirror nothing else is contacted, so the add-ons from loopback servers are let go first.
	r.Must(r.Management.Client.DeleteAllOf(t.Context(), &v1alpha1.AddonSet{}, client.InNamespace("prod")))
	r.AwaitState(cluster, v1alpha1.StateKept, "layered", "vault")
	upstream, err := mirror.Start(testdata.Path(t, "upstream"))
	r.Must(err)
	defer upstream.Close()
	r.Manager.Stop()
	r.StartManager("--mirror", upstream.URL)
	t.Run("the catalog follows a Kubernetes upgrade", func(t *testing.T) { upgrade(t, r.In(t), w) })
}

func ownAddons(t *testing.T, r *rig.Rig, w *lab.Workload) {
	repository := sourcetest.NewRepository(t, sourcetest.Options{}, settings(t, "embedded"))
	pulled := sourcetest.NewRepository(t, sourcetest.Options{}, settings(t, "pulled"))
	registry := sourcetest.NewRegistry(t, sourcetest.Options{Username: "robot", Password: "open-sesame", TLS: true}, settings(t, "private"))
	plain := func(text string) string {
		return source("ConfigMap", "plain", "any-key", fmt.Sprintf(
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain, annotations: {helm.sh/hook: pre-delete}}\ndata: {text: %q}", text))
	}
	r.Apply("prod", plain(literal)+
		fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {username: robot, password: open-sesame, ca.crt: %q}\n", registry.CA)+
		addon("plain", "manifests: [{configMap: plain}]")+
		addon("once", `manifests: [{template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: once}, data: {text: {{ toJson .Values.text }} } }"}]`)+
		addon("layered", `kustomize: {files: {kustomization.yaml: "{resources: [base.yaml], namePrefix: built-}", base.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}, data: {a: b}}"}}`)+
		addon("embedded", fmt.Sprintf("helm: {repo: %q, chart: embedded, version: 1.0.0}", repository.URL))+
		addon("pulled", fmt.Sprintf("helm: {repo: %q, chart: pulled, version: 1.0.0}", pulled.URL))+
		addon("private", fmt.Sprintf("helm: {repo: %q, chart: private, version: 1.0.0, secret: login}", registry.URL)))
	own := func(text string) string {
		return set("own", "{name: plain}", "{name: layered, driftPolicy: Report}", "{name: embedded, chartDelivery: Embed}", "{name: private}",
			fmt.Sprintf("{name: once, syncPolicy: Once, values: {text: %s}}", text),
			fmt.Sprintf(`{name: pulled, values: {text: %q, from: null}, valuesTemplate: "team: {{ .Cluster.metadata.labels.team }}"}`, literal))
	}
	r.Apply("prod", own("first"))
	r.AwaitState(cluster, v1alpha1.StateReady, "plain", "once", "layered", "embedded", "pulled", "private")
	for _, want := range [][3]string{
		{"plain", "text", literal}, {"pulled", "text", literal}, {"pulled", "team", "1.10"}, {"built-base", "a", "b"}, {"private", "from", "the chart"},
	} {
		awaitField(r, w, "v1", "ConfigMap", "apps/"+want[0], "data."+want[1], want[2])
	}
	if from := rig.Field(r.Get(w.Server, "v1", "ConfigMap", "apps/pulled"), "data.from"); from != "null" {
		t.Errorf("a null value left the chart's default: %s", from)
	}

	t.Log("switch the repository off, break three add-ons, and edit two")
	repository.Close()
	r.AwaitApplied(w, "layered-main", "once-main")
	for _, name := range []string{"built-base", "once"} {
		r.Patch(w.Server, rig.Object("v1", "ConfigMap", "apps/"+name), `{"data":{"a":"edited","text":"edited"}}`)
	}
	r.Apply("prod", plain("changed")+own("second"))
	awaitField(r, w, "v1", "ConfigMap", "apps/plain", "data.text", "changed")
	for _, name := range []string{"layered", "once"} {
		r.AwaitAddon(cluster, name, "ready and drifted", func(s v1alpha1.AddonStatus) bool { return s.State == v1alpha1.StateReady && len(s.Drifted) == 1 })
	}
	// Only now: the agent misses a deletion in the first seconds of its watch.
	r.Must(w.Client.Delete(t.Context(), rig.Object("v1", "ConfigMap", "apps/embedded")))
	awaitField(r, w, "v1", "ConfigMap", "apps/embedded", "data.from", "the chart")
	r.AwaitState(cluster, v1alpha1.StateReady, "embedded")
	awaitField(r, w, "v1", "ConfigMap", "apps/built-base", "data.a", "edited")
	awaitField(r, w, "v1", "ConfigMap", "apps/once", "data.text", "edited")
}

func upgrade(t *testing.T, r *rig.Rig, w *lab.Workload) {
	plane := rig.Object(kamaji, "KamajiControlPlane", cluster)
	runs := func(version string) {
		r.Must(r.Management.Client.Status().Patch(t.Context(), plane, client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"status":{"version":%q}}`, version))))
	}
	readyAt := func(addon, version string) {
		r.AwaitAddon(cluster, addon, "ready at "+version, func(s v1alpha1.AddonStatus) bool { return s.State == v1alpha1.StateReady && s.Version == version })
	}
	runs("v1.35.1")
	r.Apply("prod", set("catalog", "{name: aws-ccm}", "{name: calico}", "{name: olm}"))
	readyAt("aws-ccm", "v1.35.2")
	readyAt("calico", "v3.31.7")
	ccm, operator := r.UIDsOf(w, cluster, "aws-ccm"), r.Get(w.Server, "apps/v1", "Deployment", "tigera-operator/tigera-operator")
	installation := r.Get(w.Server, "operator.tigera.io/v1", "Installation", "default")

	t.Log("the CNI moves when the minor is asked for, and the CCM when it runs")
	r.Patch(r.Management, plane, `{"spec":{"version":"v1.36.0"}}`)
	readyAt("calico", "v3.32.1")
	readyAt("olm", "v0.46.0")
	if version := r.Record(cluster).Spec.Addon("aws-ccm").Version; version != "v1.35.2" {
		t.Fatalf("the wish alone moved the CCM to %s", version)
	}

	runs("v1.36.0")
	readyAt("aws-ccm", "v1.36.1")
	readyAt("calico", "v3.32.1")
	r.SameUIDs(w, ccm)
	awaitField(r, w, "apps/v1", "DaemonSet", "kube-system/aws-cloud-controller-manager", "spec.template.spec.containers.0.image",
		"registry.k8s.io/provider-aws/cloud-controller-manager:v1.36.1")
	const image = "spec.template.spec.containers.0.image"
	if now := r.Get(w.Server, "apps/v1", "Deployment", "tigera-operator/tigera-operator"); now.GetUID() != operator.GetUID() || rig.Field(now, image) == rig.Field(operator, image) {
		t.Errorf("the operator was not upgraded in place: %s to %s", rig.Field(operator, image), rig.Field(now, image))
	}
	if r.Get(w.Server, "operator.tigera.io/v1", "Installation", "default").GetUID() != installation.GetUID() {
		t.Error("the Installation was recreated")
	}

	t.Log("a minor outside the table leaves the add-on running")
	runs("v1.99.0")
	if status := r.AwaitReason(cluster, "aws-ccm", v1alpha1.ReasonNoCompatibleVersion); status.Health != v1alpha1.StateReady || !strings.Contains(status.Message, "pin") {
		t.Errorf("status: %+v", status)
	}
	r.SameUIDs(w, ccm)
}
