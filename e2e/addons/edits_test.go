//go:build e2e

package addons

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const crdAPI = "apiextensions.k8s.io/v1"

func crdWith(kind, version, field string) string {
	return fmt.Sprintf(`apiVersion: %s
kind: CustomResourceDefinition
metadata: {name: %[2]ss.example.com}
spec: {group: example.com, scope: Namespaced,
  names: {kind: %[3]s, plural: %[2]ss}, versions: [{name: %[4]s, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {%[5]s: {type: string}}}}}]}`, crdAPI, strings.ToLower(kind), kind, version, field)
}

// gadget generates a password with no lookup. Its second version uses a field that only its new CRD has.
func gadget(t *testing.T, version, field string) []byte {
	files := map[string]string{
		"crds/gadget.yaml":      crdWith("Gadget", "v1", field),
		"templates/gadget.yaml": "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: main}\n" + field + ": set\n",
		"templates/hook.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
data: {token: {{ quote .Values.token }}, chart: {{ quote .Chart.Version }} }`,
		"templates/pods.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: gadget}
spec:
  selector: {matchLabels: {app: gadget}}
  template:
    metadata: {labels: {app: gadget}, annotations: {checksum: {{ genCA "ca" 1 | toString | sha256sum | quote }} }}
    spec: {containers: [{name: main, image: gadget, args: [first]}]}`,
		"charts/part-1.0.0.tgz": string(sourcetest.Package(t, "part", "1.0.0", map[string]string{
			"crds/part.yaml":        crdWith("Part", "v"+version[:1], field),
			"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: part}\nstringData: {password: {{ randAlpha 20 | quote }} }",
		})),
	}
	if version != "1.0.0" {
		files["crds/new.yaml"], files["templates/new.yaml"] = crdWith("Novelty", "v1", field), "apiVersion: example.com/v1\nkind: Novelty\nmetadata: {name: main}"
	}
	return sourcetest.Package(t, "gadget", version, files)
}

func bootstrapChart(name, version, namespace, values string) string {
	return fmt.Sprintf(`---
apiVersion: %s
kind: Addon
metadata: {name: %s}
spec: {bootstrap: true, namespace: %s, values: {%s}, versions: [{version: %s}], steps: [{name: main, helm: {repo: "https://example.com", chart: %[2]s}}]}
`, v1alpha1.GroupVersion, name, namespace, values, version)
}

func TestChartsArePatchedAdoptedAndUpgraded(t *testing.T) {
	const eu = "prod/eu-1"
	folder := t.TempDir()
	archives := map[string][]byte{"gadget-1.0.0.tgz": gadget(t, "1.0.0", "old"), "gadget-2.0.0.tgz": gadget(t, "2.0.0", "new")}
	for _, name := range []string{"cilium-1.19.6.tgz", "aws-load-balancer-controller-3.5.0.tgz"} {
		archives[name], _ = os.ReadFile(testdata.Path(t, "platforms", "upstream", name)) // the mirror refuses an empty one
	}
	for name, archive := range archives {
		if err := os.WriteFile(filepath.Join(folder, name), archive, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := rig.Start(t, rig.Options{MirrorDir: folder})
	w := r.NewWorkload(lab.WorkloadOptions{Name: "eu-1"})
	addons := []string{"cilium", "aws-load-balancer-controller", "gadget"}
	edits := func(gadget string) string {
		return set("edits", "{name: aws-load-balancer-controller}", "{name: gadget, removalPolicy: Uninstall, valuesFrom: [{secret: token}], "+gadget+"}",
			`{name: cilium, patches: [{patch: "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium}, spec: {minReadySeconds: 1}}"}]}`)
	}
	const patches = `patches: [{target: {name: hook}, patch: '[{"op": "add", "path": "/data/patched", "value": "yes"}]'}],
  overrides: [{clusterNames: [eu-1], patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "patched"}]'}]}]`
	// The controller's webhooks have no pod here, so nothing may need them.
	r.Apply("prod", bootstrapChart("cilium", "1.19.6", "kube-system", "")+
		bootstrapChart("aws-load-balancer-controller", "3.5.0", "kube-system", "clusterName: eu-1, enableServiceMutatorWebhook: false, createIngressClassResource: false")+
		bootstrapChart("gadget", "1.0.0", "apps", "")+source("Secret", "token", "values.yaml", "token: "+marker)+edits(patches))
	r.AddCluster(rig.Cluster{Key: eu}, nil)
	r.Must(w.Attach(t.Context(), "prod", "eu-1"))
	for _, name := range addons {
		r.AwaitAddon(eu, name, "installed directly", func(s v1alpha1.AddonStatus) bool { return s.Direct != "" })
	}
	has := func(apiVersion, kind, key, path, want string) {
		t.Helper()
		if got := rig.Field(r.Get(w.Server, apiVersion, kind, key), path); got != want {
			t.Errorf("%s %s: %s is %s, want %s", kind, key, path, got, want)
		}
	}
	isPatched := func() {
		t.Helper()
		has("apps/v1", "Deployment", "apps/gadget", "spec.template.spec.containers.0.args", `["first","patched"]`)
		has("apps/v1", "DaemonSet", "kube-system/cilium", "spec.minReadySeconds", "1")
	}
	contents := func() map[string]string {
		all := map[string]string{}
		for _, addon := range r.Record(eu).Spec.Addons {
			for _, ref := range inventory.Of(addon.Releases...) {
				object := r.Get(w.Server, ref.APIVersion, ref.Kind, strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/"))
				all[ref.String()] = fmt.Sprint(object.GetUID(), rig.Field(object, "data"), rig.Field(object, "spec"), rig.Field(object, "webhooks"))
			}
		}
		return all
	}
	isPatched()
	before := contents()

	t.Log("the agent adopts what another manager has installed")
	r.Manager.Stop()
	r.StartManager()
	r.Must(w.StartAgent(t.Context()))
	r.AwaitState(eu, v1alpha1.StateReady, addons...)
	if changed := cmp.Diff(before, contents()); changed != "" {
		t.Errorf("the adoption changed objects:\n%s", changed)
	}
	has("v1", "ConfigMap", "apps/hook", "data", `{"chart":"1.0.0","patched":"yes","token":"`+marker+`"}`)

	t.Log("a new version brings new CRDs, and objects that need them")
	r.Apply("prod", edits("version: 2.0.0, "+patches))
	awaitField(r, w, "example.com/v1", "Gadget", "apps/main", "new", "set")
	r.AwaitState(eu, v1alpha1.StateReady, "gadget")
	isPatched()
	has("v1", "ConfigMap", "apps/hook", "data", `{"chart":"2.0.0","patched":"yes","token":"`+marker+`"}`)
	has(crdAPI, "CustomResourceDefinition", "parts.example.com", "status.storedVersions", `["v1","v2"]`)
	for _, bundle := range r.List(r.Management, rig.FleetAPI, "Bundle") {
		if text, _ := bundle.MarshalJSON(); reveals(text) {
			t.Errorf("Bundle %s holds Secret content", bundle.GetName())
		}
	}

	t.Log("a chart that is no longer patched is referenced again, and an uninstall leaves its CRDs")
	r.Apply("prod", edits("version: 1.0.0"))
	awaitField(r, w, "example.com/v1", "Gadget", "apps/main", "old", "set")
	r.AwaitState(eu, v1alpha1.StateReady, "gadget")
	has("apps/v1", "Deployment", "apps/gadget", "spec.template.spec.containers.0.args", `["first"]`)
	if referenced := r.List(r.Management, rig.FleetAPI, r.HelmKind); len(referenced) != 1 {
		t.Errorf("%d charts are referenced, want only gadget", len(referenced))
	}
	for _, secret := range r.List(w.Server, "v1", "Secret", client.HasLabels{v1alpha1.Prefix + "values-for"}) {
		if name := secret.GetName(); strings.Contains(name, "gadget") && strings.HasSuffix(name, "-generated") {
			t.Errorf("Secret %s is left behind", name)
		}
	}
	r.Patch(r.Management, rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", "prod/edits"), `{"spec":{"addons":[{"name":"aws-load-balancer-controller"}]}}`)
	r.AwaitGone(w.Server, rig.Object("apps/v1", "Deployment", "apps/gadget"))
	for _, name := range []string{"gadgets", "parts", "noveltys"} {
		has(crdAPI, "CustomResourceDefinition", name+".example.com", "metadata.deletionTimestamp", "null")
	}
}
