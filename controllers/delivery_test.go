package controllers_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
)

// Each case has a namespace of its own on both servers.
func TestBeforeAnyAgent(t *testing.T) {
	w := newWorld(t, "v1beta2")
	w.start(controllers.Options{})
	for name, run := range map[string]func(w *world, namespace string){
		"direct":     directInstall,
		"adoption":   adoption,
		"autopilot":  autopilot,
		"rivals":     rivalsAndImmutables,
		"overlap":    overlap,
		"kubeconfig": kubeconfigs,
		"edits":      handEdits,
		"expression": badExpression,
		"waits":      waits,
	} {
		t.Run(name, func(t *testing.T) { run(w.in(t), name) })
	}
}

const gadgets = `---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: one}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func directInstall(w *world, ns string) {
	w.addCluster(ns, "a")
	invalid := configMap("broken", `"not a key": x`)
	w.give(ns, "net", "bootstrap: true", gadgets+configMap("kept", "old: x, same: x")+configMap("dropped", "a: b")+invalid, "")
	w.status(ns, "a", "net").Should(says(v1alpha1.ReasonWriteFailed, "create ConfigMap direct/broken"))
	first := w.configMap(ns, "kept")
	w.Expect(first.UID).NotTo(BeEmpty(), "one bad object does not hold up the others")

	// It goes on from a part-done install, as after a crash, and takes the corrected revision.
	w.give(ns, "net", "bootstrap: true", gadgets+configMap("kept", "new: x, same: x")+configMap("broken", "key: x"), "")
	w.status(ns, "a", "net").Should(And(says(v1alpha1.ReasonWaitingForAgent, "checked in"), HaveField("Direct", Not(BeEmpty()))))
	w.Expect(w.configMap(ns, "kept")).To(And(HaveField("ObjectMeta.UID", first.UID), HaveField("Data", map[string]string{"new": "x", "same": "x"})))
	w.Expect(w.configMap(ns, "broken").UID).NotTo(BeEmpty())
	w.Expect(w.configMap(ns, "dropped").UID).To(BeEmpty())

	w.give(ns, "net", "bootstrap: true", "# emptied\n", "")
	w.status(ns, "a", "net").Should(says(v1alpha1.ReasonConsentNeeded, "prune: true"))
	w.Expect(w.configMap(ns, "kept").UID).To(Equal(first.UID))
}

func badExpression(w *world, ns string) {
	w.addCluster(ns, "a")
	w.give(ns, "net", "bootstrap: true, healthChecks: [{apiVersion: v1, kind: Node, selector: {}, readyWhen: 'self.'}]", configMap("a", "b: c"), "")
	w.status(ns, "a", "net").Should(says(v1alpha1.ReasonInvalidEntry, "Addon expression/net: spec.healthChecks[0].readyWhen: it does not compile"))
	w.Expect(w.configMap(ns, "a").UID).To(BeEmpty())
}

func adoption(w *world, ns string) {
	w.apply(w.workload, ns, "%s", configMap("theirs", "owner: them"))
	theirs := w.configMap(ns, "theirs")
	w.addCluster(ns, "a")
	manifests := configMap("theirs", "owner: us") + configMap("ours", "a: b")
	w.give(ns, "net", "bootstrap: true", manifests, "")
	w.status(ns, "a", "net").Should(says(v1alpha1.ReasonAdoptionBlocked, "ConfigMap adoption/theirs; set adopt: true"))
	w.Expect(w.configMap(ns, "ours").UID).To(BeEmpty())
	w.Expect(w.bundles(ns)).To(BeEmpty())

	w.give(ns, "net", "bootstrap: true", manifests, "adopt: true")
	w.status(ns, "a", "net").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
	w.Expect(w.configMap(ns, "ours").UID).NotTo(BeEmpty())
	w.Expect(w.configMap(ns, "theirs")).To(Equal(theirs), "only Fleet takes over what fitout did not create")
	w.Expect(w.bundles(ns)).To(HaveLen(1))
}

func rivalsAndImmutables(w *world, ns string) {
	daemonSet := func(name, app string) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},"+
			" template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: c, image: i}]}}}}\n", name, app)
	}
	w.apply(w.workload, ns, "%s", daemonSet("old-cni", "old")+daemonSet("driver", "old"))
	w.addCluster(ns, "a")
	w.give(ns, "net", "bootstrap: true, rivals: [{apiVersion: apps/v1, kind: DaemonSet, namespace: rivals, name: old-cni}]", configMap("net", "a: b"), "")
	w.give(ns, "driver", "", daemonSet("driver", "new"), "adopt: true")
	w.status(ns, "a", "net").Should(says(v1alpha1.ReasonAdoptionBlocked, "DaemonSet rivals/old-cni"))
	w.status(ns, "a", "driver").Should(says(v1alpha1.ReasonAdoptionBlocked, "DaemonSet rivals/driver (spec.selector)"))
	w.Expect(w.bundles(ns)).To(BeEmpty())
	w.Expect(w.configMap(ns, "net").UID).To(BeEmpty())
}

func overlap(w *world, ns string) {
	w.addCluster(ns, "a")
	w.give(ns, "first", "", configMap("shared", "a: b"), "")
	w.Eventually(func() int { return len(w.bundles(ns)) }).Should(Equal(1))
	w.give(ns, "another", "", configMap("shared", "c: d"), "")
	w.status(ns, "a", "another").Should(says(v1alpha1.ReasonConflict, "another and first both render ConfigMap overlap/shared"))
	w.status(ns, "a", "first").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
	w.Expect(w.bundles(ns)).To(HaveLen(1))
}

func kubeconfigs(w *world, ns string) {
	// It accepts connections and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	w.Expect(err).NotTo(HaveOccurred())
	defer func() { w.Expect(silent.Close()).To(Succeed()) }()
	withKubeconfig := func(name, user string) {
		kubeconfig := fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],"+
			" clusters: [{name: c, cluster: {server: \"https://%s\"}}], users: [{name: u, user: {%s}}]}", silent.Addr(), user)
		w.apply(w.management, ns, "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %[1]s}, spec: {clusterNetwork: {serviceDomain: local}}}\n---\n"+
			"{apiVersion: v1, kind: Secret, metadata: {name: %[1]s-kubeconfig}, stringData: {value: %[2]q}}", name, kubeconfig)
	}
	w.give(ns, "net", "bootstrap: true", configMap("net", "a: b"), "")
	for i := range 8 {
		withKubeconfig(fmt.Sprint("hangs-", i), "token: t")
	}
	withKubeconfig("command", "exec: {apiVersion: client.authentication.k8s.io/v1, command: /no/such/program}")
	withKubeconfig("file", "tokenFile: /no/such/file")
	w.addCluster(ns, "works")
	// With two workers, waiting on each silent cluster in turn would take 20 s.
	w.Eventually(func() types.UID { return w.configMap(ns, "net").UID }).WithTimeout(15 * time.Second).ShouldNot(BeEmpty())
	w.status(ns, "hangs-0", "net").Should(says(v1alpha1.ReasonUnreachable, silent.Addr().String()))
	w.status(ns, "command", "net").Should(says(v1alpha1.ReasonNoKubeconfig, "names a command"))
	w.status(ns, "file", "net").Should(says(v1alpha1.ReasonNoKubeconfig, "names a file"))

	// A rotated kubeconfig is used at once.
	secret := w.secret(ns, "works-kubeconfig")
	rotated := w.secret(ns, "hangs-0-kubeconfig")
	rotated.Data = secret.Data
	w.Expect(w.management.Client.Update(w.t.Context(), rotated)).To(Succeed())
	w.status(ns, "hangs-0", "net").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
}

func handEdits(w *world, ns string) {
	w.addCluster(ns, "a")
	w.give(ns, "app", `versions: [{version: v1.0.0}]`, configMap("app", "a: b"), "")
	w.status(ns, "a", "app").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
	keeps := func() string {
		var found []string
		for _, bundle := range w.bundles(ns) {
			found = append(found, fmt.Sprint(bundle.Object["spec"].(map[string]any)["keepResources"]))
		}
		return strings.Join(found, " ")
	}
	bundle := w.bundles(ns)[0]
	w.Expect(w.management.Client.Patch(w.t.Context(), &bundle, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"keepResources":false}}`)))).To(Succeed())
	w.Eventually(keeps).Should(Equal("true"))
	w.Expect(w.management.Client.Delete(w.t.Context(), &bundle)).To(Succeed())
	w.Eventually(keeps).Should(Equal("true"))

	// A lost record is made again, at the version that runs and not at the preferred one.
	w.give(ns, "app", `versions: [{version: v2.0.0}, {version: v1.0.0}], description: newer`, configMap("app", "a: b"), "")
	record := &v1alpha1.ClusterAddons{}
	key := types.NamespacedName{Namespace: ns, Name: "a"}
	w.Expect(w.management.Client.Get(w.t.Context(), key, record)).To(Succeed())
	w.Expect(w.management.Client.Delete(w.t.Context(), record)).To(Succeed())
	w.status(ns, "a", "app").Should(And(HaveField("Reason", v1alpha1.ReasonWaitingForAgent), HaveField("Version", "v1.0.0")))
	w.Expect(keeps()).To(Equal("true"))
}

func TestWatchFilterAndNamespace(t *testing.T) {
	w := newWorld(t, "v1beta2")
	for _, ns := range []string{"mine", "theirs"} {
		w.addCluster(ns, "labelled")
		w.addCluster(ns, "unlabelled")
		w.give(ns, "app", "", configMap("app", "a: b"), "")
		label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"cluster.x-k8s.io/watch-filter":"one"}}}`))
		for _, object := range []client.Object{named(&v1alpha1.AddonSet{}, ns, "app"), named(&clusterv1.Cluster{}, ns, "labelled")} {
			w.Expect(w.management.Client.Patch(t.Context(), object, label)).To(Succeed())
		}
	}
	w.start(controllers.Options{Namespace: "mine", WatchFilter: "one"})
	w.status("mine", "labelled", "app").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
	w.Consistently(func() []v1alpha1.ClusterAddons {
		var list v1alpha1.ClusterAddonsList
		w.Expect(w.management.Client.List(t.Context(), &list)).To(Succeed())
		return list.Items
	}, 2*time.Second).Should(HaveLen(1))
}

func named(object client.Object, namespace, name string) client.Object {
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}
