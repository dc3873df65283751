//go:build e2e

package rollout

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`

func uninstall(t *testing.T, w world) {
	w.Must(w.real.EnsureNamespace(t.Context(), "there-before"))
	w.Apply("prod", addon("base", "", widgets, object("Namespace", "there-before"), object("ConfigMap", "there-before/base"))+
		addon("top", "dependsOn: [base]", object("Namespace", "brought"), object("ConfigMap", "brought/top"))+
		addon("kept", "", object("ConfigMap", "default/kept"))+
		addonSet("leaving", everyCluster, "addons: [{name: base, removalPolicy: Uninstall}, {name: top, removalPolicy: Uninstall}, {name: kept}]"))
	w.AwaitState(eu, v1alpha1.StateReady, "base", "top", "kept")
	uids := w.UIDsOf(w.real, eu, "base", "kept")

	// base starts to go as soon as top has gone, so top is held while the order is checked.
	held := rig.Object("v1", "ConfigMap", "brought/top")
	w.Patch(w.real.Server, held.DeepCopy(), `{"metadata":{"finalizers":["example.com/hold"]}}`)
	w.Must(w.Management.Client.Delete(t.Context(), setObject("prod/leaving")))
	w.Eventually("top to be deleted", func(context.Context) error {
		if w.Get(w.real.Server, "v1", "ConfigMap", "brought/top").GetDeletionTimestamp() == nil {
			return errors.New("its ConfigMap is not")
		}
		return nil
	})
	time.Sleep(5 * time.Second) // an uninstall of base that did not wait would show by now
	w.SameUIDs(w.real, uids)    // what it depends on goes after it
	w.Patch(w.real.Server, held, `{"metadata":{"finalizers":null}}`)

	gone := func(name string) {
		w.Eventually(name+" to leave the record", func(context.Context) error {
			if status := w.Record(eu).Status.Addon(name); status != nil {
				return errors.New(status.Message)
			}
			return nil
		})
	}
	gone("top")
	if w.real.Client.Get(t.Context(), rig.Key("brought"), rig.Object("v1", "Namespace", "")) == nil {
		t.Error("top has left the record while its Namespace is still there")
	}
	gone("base")
	if w.real.Client.Get(t.Context(), rig.Key("there-before/base"), rig.Object("v1", "ConfigMap", "")) == nil {
		t.Error("base has left the record while its ConfigMap is still there")
	}
	w.AwaitState(eu, v1alpha1.StateKept, "kept")
	w.SameUIDs(w.real, only(uids, "widgets.example.com", "there-before", "kept"))
}

func prune(t *testing.T, w world) {
	source := func(manifests ...string) {
		w.Apply("prod", object("ConfigMap", "prod/net")+"\ndata: {all.yaml: "+strconv.Quote(strings.Join(manifests, "\n---\n"))+"}")
	}
	node, settings := strings.Replace(workload("DaemonSet", "net"), "{{ .Values.image }}", "one", 1), object("ConfigMap", "default/net-settings")
	source(node, settings, object("ConfigMap", "default/net-extra"), object("Namespace", "net-data"))
	w.Apply("prod", `{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: Addon, metadata: {name: net},
  spec: {namespace: default, bootstrap: true, steps: [{name: main, manifests: [{configMap: net}]}]}}`)
	w.Apply("prod", addonSet("net", everyCluster, "addons: [{name: net}]"))
	w.awaitComplete("prod/net", 1)
	uids := w.UIDsOf(w.real, eu, "net")
	refused := func(why string) {
		w.AwaitAddon(eu, "net", "refused", func(s v1alpha1.AddonStatus) bool {
			return s.Reason == v1alpha1.ReasonConsentNeeded && strings.Contains(s.Message, why)
		})
		w.SameUIDs(w.real, uids)
	}

	t.Log("empty the ConfigMap")
	source("# nothing")
	refused("renders no objects")

	t.Log("drop an ordinary object and a Namespace")
	source(node, settings)
	w.AwaitGone(w.real.Server, rig.Object("v1", "ConfigMap", "default/net-extra"))
	w.awaitComplete("prod/net", 1)
	uids = only(uids, "net", "net-settings", "net-data")
	w.SameUIDs(w.real, uids)

	t.Log("drop the DaemonSet, and then consent")
	source(settings)
	refused("DaemonSet default/net")
	w.editSet("prod/net", `{"addons":[{"name":"net","prune":true}]}`)
	w.AwaitGone(w.real.Server, rig.Object("apps/v1", "DaemonSet", "default/net"))
	w.AwaitState(eu, v1alpha1.StateReady, "net")
	w.rollout(0, "resume", "prod/net") // on a slow machine the refusal has lasted long enough to halt it
	w.awaitComplete("prod/net", 1)
	w.SameUIDs(w.real, only(uids, "net-settings", "net-data"))
}

func handovers(t *testing.T, w world) {
	ofClass := func(name, class, addons string) string {
		return addonSet(name, "clusters: {classes: [{name: "+class+"}], selector: {matchLabels: {env: dev}}}", "addons: ["+addons+"]")
	}
	// Uninstall is the policy under which a slip would show.
	const entry = "{name: roamer, removalPolicy: Uninstall}"
	w.Apply("classes", addon("roamer", "", workload("Deployment", "roamer"), object("ConfigMap", "default/roamer"))+ofClass("first", "a", entry))
	w.AwaitState(eu, v1alpha1.StateReady, "roamer")
	uids := w.UIDsOf(w.real, eu, "roamer")
	arrives := func(set string) {
		w.AwaitAddon(eu, "roamer", "ready from "+set, func(s v1alpha1.AddonStatus) bool { return s.Set == set && s.State == v1alpha1.StateReady })
		w.SameUIDs(w.real, uids)
	}

	t.Log("rename the set, deleting the old one first")
	w.Must(w.Management.Client.Delete(t.Context(), setObject("classes/first")))
	w.AwaitState(eu, v1alpha1.StateRemoving, "roamer")
	w.Apply("classes", ofClass("renamed", "a", entry))
	arrives("classes/renamed")

	t.Log("move the add-on, adding it to the new set first")
	w.Apply("classes", ofClass("other", "a", entry))
	w.AwaitReason(eu, "roamer", v1alpha1.ReasonConflict)
	w.editSet("classes/renamed", `{"addons":[]}`)
	arrives("classes/other")

	t.Log("rebase the cluster")
	w.Apply("classes", ofClass("of-b", "b", entry))
	w.Patch(w.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", eu), `{"spec":{"topology":{"classRef":{"name":"b"}}}}`)
	arrives("classes/of-b")
	time.Sleep(rollout.UninstallDelay) // an uninstall left over from any of these would start now
	arrives("classes/of-b")
}

func (w world) helm(args ...string) {
	w.T.Helper()
	args = append(args, "--namespace", rig.Namespace, "--kubeconfig", w.Management.Kubeconfig)
	if output, err := exec.CommandContext(w.T.Context(), w.Kubernetes.Helm, args...).CombinedOutput(); err != nil {
		w.T.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

// installChart takes over the RBAC that the rig has applied. No pod runs, so the rig's manager stands in for the chart's.
func (w world) installChart() {
	w.helm("install", "fitout", rig.Repository("charts", "fitout"), "--take-ownership")
}

func removeChart(t *testing.T, w world) {
	addons := []string{"app", "calico", "roamer", "held"}
	uids := w.UIDsOf(w.real, eu, addons...)
	bundles := len(w.FleetObjects(eu))
	w.helm("uninstall", "fitout")
	w.AwaitGone(w.Management, rig.Object("apps/v1", "Deployment", rig.Namespace+"/fitout"))
	w.Manager.Stop()
	time.Sleep(5 * time.Second) // the garbage collector and the agent act on a deletion at once
	w.SameUIDs(w.real, uids)
	if left := len(w.FleetObjects(eu)); left != bundles {
		t.Errorf("%d of %d Fleet objects are left", left, bundles)
	}

	t.Log("install it again")
	w.installChart()
	_, err := w.Management.ServiceAccountKubeconfig(t.Context(), rig.Namespace, "fitout")
	w.Must(err)
	w.Must(w.Manager.Restart())
	w.setImage("prod/held", "held", "reinstalled")
	w.Eventually("a change to arrive", w.runs("held", "reinstalled"))
	w.SameUIDs(w.real, uids)
}
