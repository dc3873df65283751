package registration_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	plain    = "spec: {paused: false}"
	ofClass  = "spec: {topology: {classRef: {name: aws, namespace: classes}, version: v1.34.0}}"
	checkIn  = `status: {agent: {lastSeen: "2026-01-01T00:00:00Z"}}`
	withExec = `stringData: {value: "{users: [{name: u, user: {exec: {command: aws}}}]}"}`
)

func TestStandalone(t *testing.T) {
	w := newWorld(t, testenv.CAPI("v1beta2"))
	w.apply(capiCluster, "prod/a", "metadata: {labels: {fleet.cattle.io/shard-ref: two}}, "+plain)
	w.start(registration.Options{})
	w.unregistered("prod/a", true, "install Fleet")
	w.notifies("prod/a", func() { testenv.Install(t, w.server, testenv.Fleet()) })
	w.unregistered("prod/a", false, "Secret prod/a-kubeconfig")

	w.notifies("prod/a", func() { w.apply(secret, "prod/a-kubeconfig", withExec) })
	w.unregistered("prod/a", true, "names a command")
	w.Expect(w.read(fleetCluster, "prod/a")).To(BeNil())
	w.remove(secret, "prod/a-kubeconfig")
	w.unregistered("prod/a", false, "waiting for Secret")

	w.Expect(w.server.WriteKubeconfigSecret(t.Context(), "prod", "a", w.server)).To(Succeed())
	target := fleet.StandaloneTarget(keyOf("prod/a"), map[string]string{fleet.ShardLabel: "two"})
	w.Expect(w.registered("prod/a")).To(Equal(fleet.Registration{Registered: true, Target: target}))
	w.Expect(w.read(fleetCluster, "prod/a", "metadata", "labels")).To(Equal(map[string]any{target.LabelKey: target.LabelValue, fleet.ShardLabel: "two"}))
	w.Expect(w.read(fleetCluster, "prod/a", "spec")).To(And(
		HaveKeyWithValue("kubeConfigSecret", "a-kubeconfig"), HaveKeyWithValue("hostNetwork", true),
		HaveKeyWithValue("agentTolerations", ContainElement(map[string]any{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"})),
		HaveKeyWithValue("agentEnvVars", ContainElement(HaveKeyWithValue("value", ":18080")))))
	w.Expect(w.read(capiCluster, "prod/a", "metadata", "finalizers")).To(BeNil())

	w.Expect(w.writesDuring(func() {
		w.patch(fleetCluster, "prod/a", "spec: {clientID: chosen-by-fleet}")
		w.notifies("prod/a", func() { w.patch(fleetCluster, "prod/a", checkIn) })
		w.patch(fleetCluster, "prod/a", `status: {conditions: [{type: Imported, status: "False", message: no route}]}`)
		w.Expect(w.server.MarkProvisioned(t.Context(), "prod", "a")).To(Succeed())
		w.start(registration.Options{})
		w.registered("prod/a")
	})).To(BeEmpty())
	w.Expect(w.registered("prod/a")).To(And(HaveField("AgentLastSeen", BeTemporally("==", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))), HaveField("AgentProblem", "no route")))

	t.Log("a kubeconfig that turns bad is taken away from Fleet")
	w.patch(secret, "prod/a-kubeconfig", withExec)
	w.soon(fleetCluster, "prod/a", "spec", "kubeConfigSecret").Should(BeNil())
	w.Eventually(w.lookup).WithArguments("prod/a").Should(HaveField("AgentProblem", ContainSubstring("names a command")))
	w.remove(secret, "prod/a-kubeconfig")
	w.Expect(w.server.WriteKubeconfigSecret(t.Context(), "prod", "a", w.server)).To(Succeed())
	w.soon(fleetCluster, "prod/a", "spec", "kubeConfigSecret").Should(Equal("a-kubeconfig"))

	t.Log("a deleted Fleet Cluster comes back")
	first := w.read(fleetCluster, "prod/a", "metadata", "uid")
	w.remove(fleetCluster, "prod/a")
	w.soon(fleetCluster, "prod/a", "metadata", "uid").Should(And(Not(BeNil()), Not(Equal(first))))

	t.Log("a new Cluster does not inherit a check-in")
	w.patch(fleetCluster, "prod/a", checkIn)
	w.stop()
	w.remove(capiCluster, "prod/a")
	w.apply(capiCluster, "prod/a", plain)
	w.start(registration.Options{})
	w.Expect(w.registered("prod/a").AgentLastSeen).To(BeZero())
	w.expectOwned(fleetCluster, "prod/a", "prod/a")
	w.expectOwned(configMap, "prod/a-fitout-move-guard", "prod/a")
}

func (w *world) expectOwned(kind, path, cluster string) {
	w.t.Helper()
	w.soon(kind, path, "metadata", "ownerReferences").Should(ConsistOf(And(
		HaveKeyWithValue("uid", w.read(capiCluster, cluster, "metadata", "uid")), Not(HaveKey("blockOwnerDeletion")))))
}

func TestMove(t *testing.T) {
	const guard = "prod/a-fitout-move-guard"
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet())
	w.addCluster("prod/a", ofClass)
	w.start(registration.Options{})
	w.registered("prod/a")
	w.soon(clusterGroup, "prod/aws.classes").ShouldNot(BeNil())
	uid := w.read(fleetCluster, "prod/a", "metadata", "uid")
	pause := func() {
		w.patch(capiCluster, "prod/a", "spec: {paused: true}")
		w.soon(configMap, guard, "metadata", "annotations", blockMove).Should(BeNil())
		w.Expect(w.read(fleetCluster, "prod/a", "metadata", "ownerReferences")).To(BeNil())
	}
	resume := func() {
		w.patch(capiCluster, "prod/a", "spec: {paused: false}")
		w.expectOwned(fleetCluster, "prod/a", "prod/a")
		w.Expect(w.read(configMap, guard, "metadata", "annotations")).To(HaveKey(blockMove))
		w.registered("prod/a")
		w.Expect(w.read(fleetCluster, "prod/a", "metadata", "uid")).To(Equal(uid))
	}

	t.Log("a pause orphans it, and then nothing is written")
	pause()
	w.Expect(w.writesDuring(func() { w.patch(capiCluster, "prod/a", "metadata: {labels: {env: dev}}") })).To(BeEmpty())
	resume()
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "redeployAgentGeneration")).To(BeNil())

	t.Log("away and back")
	pause()
	identity := w.read(configMap, guard, "data", "identity")
	w.Expect(w.writesDuring(func() {
		w.remove(configMap, guard)
		w.remove(capiCluster, "prod/a")
	})).To(BeEmpty())
	w.Expect(w.read(clusterGroup, "prod/aws.classes")).NotTo(BeNil())
	w.apply(capiCluster, "prod/a", strings.Replace(ofClass, "{", "{paused: true, ", 1))
	w.Expect(w.applyAs("clusterctl", configMap, guard, fmt.Sprintf(
		`data: {identity: %q}, metadata: {labels: {%smove-guard: "true"}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: a, uid: %q}]}`,
		identity, v1alpha1.Prefix, w.read(capiCluster, "prod/a", "metadata", "uid")))).To(Succeed())
	w.unregistered("prod/a", false, "paused")
	resume()
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "redeployAgentGeneration")).To(BeEquivalentTo(1))

	t.Log("deleted while paused, but not by a move")
	pause()
	w.patch(capiCluster, "prod/a", "metadata: {finalizers: [cluster.cluster.x-k8s.io]}")
	w.remove(capiCluster, "prod/a")
	w.expectOwned(fleetCluster, "prod/a", "prod/a")
}

func TestWhichClustersAreRegistered(t *testing.T) {
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet(), testenv.Fitout())
	long := "prod/" + strings.Repeat("long-", 20) + "name"
	w.apply(capiCluster, long, plain)
	w.addCluster("prod/out", `metadata: {labels: {`+registration.RegisterLabel+`: "false"}}, `+plain)
	w.addCluster("prod/theirs", plain)
	w.addCluster("prod/paused", `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}, `+plain)
	w.addCluster("prod/bare", plain)
	w.addCluster("elsewhere/a", plain)
	w.apply(secret, long+"-kubeconfig", fmt.Sprintf("data: {value: %q}", w.read(secret, "prod/bare-kubeconfig", "data", "value")))
	for _, path := range []string{"prod/out", "prod/theirs", "prod/paused", "elsewhere/a"} {
		w.apply("fitout.cluster.x-k8s.io/v1alpha1 ClusterAddons", path, "spec: {}")
	}
	w.Expect(w.writesDuring(func() {
		w.start(registration.Options{OnlyWithAddons: true, Namespaces: []string{"prod"}, Handles: func(c *clusterv1.Cluster) bool { return c.Name != "theirs" }})
		w.unregistered("prod/out", true, registration.RegisterLabel)
		w.unregistered("prod/bare", true, "AddonSet")
	})).To(BeEmpty())

	w.apply("fitout.cluster.x-k8s.io/v1alpha1 ClusterAddons", long, "spec: {}")
	target := w.registered(long).Target
	w.Expect(len(target.Name)).To(BeNumerically("<=", 63))
	w.expectOwned(fleetCluster, "prod/"+target.Name, long)

	t.Log("opting out later removes nothing")
	w.Expect(w.writesDuring(func() {
		w.patch(capiCluster, long, `metadata: {labels: {`+registration.RegisterLabel+`: "false", env: dev}}`)
	})).To(BeEmpty())
}

func TestStandaloneOnV1Beta1(t *testing.T) {
	w := newWorld(t, testenv.CAPI("v1beta1"), testenv.Fleet())
	w.apply("cluster.x-k8s.io/v1beta1 Cluster", "prod/a", "spec: {topology: {class: aws, version: v1.32.0}}")
	w.Expect(w.server.WriteKubeconfigSecret(t.Context(), "prod", "a", w.server)).To(Succeed())
	w.start(registration.Options{})
	w.registered("prod/a")
	w.Expect(w.read(fleetCluster, "prod/a", "metadata", "ownerReferences")).To(ConsistOf(HaveKeyWithValue("apiVersion", "cluster.x-k8s.io/v1beta1")))
	w.soon(clusterGroup, "prod/aws").ShouldNot(BeNil())
}
