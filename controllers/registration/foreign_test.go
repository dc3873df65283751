package registration_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func (w *world) importCluster(path, name, workspace string) {
	w.apply(rancherCluster, "/"+name, fmt.Sprintf(`spec: {fleetWorkspaceName: %q},
metadata: {labels: {cluster-api.cattle.io/capi-cluster-owner: %s, cluster-api.cattle.io/capi-cluster-owner-ns: %s}}`, workspace, keyOf(path).Name, keyOf(path).Namespace))
}

func (w *world) addRancherFleetCluster(path string) {
	w.apply(fleetCluster, path, fmt.Sprintf("metadata: {labels: {%s: %s}}, spec: {kubeConfigSecret: proxy}", fleet.RancherNameLabel, keyOf(path).Name))
}

func rancherTarget(workspace, name string) fleet.Target {
	return fleet.Target{Namespace: workspace, Name: name, LabelKey: fleet.RancherNameLabel, LabelValue: name}
}

func TestRancher(t *testing.T) {
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet())
	w.apply(capiCluster, "prod/a", ofClass)
	w.start(registration.Options{})
	w.unregistered("prod/a", false, "Secret")
	w.notifies("prod/a", func() { testenv.Install(t, w.server, clusterScoped("management.cattle.io/v3", "Cluster")) })
	w.unregistered("prod/a", true, "will not import")
	w.addCluster("prod/a", ofClass)
	w.notifies("prod/a", func() { w.patch("v1 Namespace", "/prod", `metadata: {labels: {`+fleet.AutoImportLabel+`: "true"}}`) })
	w.unregistered("prod/a", false, "waiting for Turtles")
	w.notifies("prod/a", func() { w.importCluster("prod/a", "c-aaaaa", "fleet-default") })
	w.unregistered("prod/a", false, "fleet-default/c-aaaaa")
	w.notifies("prod/a", func() { w.addRancherFleetCluster("fleet-default/c-aaaaa") })
	w.Expect(w.registered("prod/a")).To(Equal(fleet.Registration{Registered: true, Target: rancherTarget("fleet-default", "c-aaaaa")}))
	w.soon(fleetCluster, "fleet-default/c-aaaaa", "metadata", "labels").Should(And(HaveKeyWithValue(classLabel, "aws"), Not(HaveKey(v1alpha1.ClusterLabel))))
	w.Expect(w.read(fleetCluster, "fleet-default/c-aaaaa", "spec")).To(And(HaveLen(2), HaveKey("templateValues"), HaveKeyWithValue("kubeConfigSecret", "proxy")))
	w.soon(clusterGroup, "fleet-default/aws.classes").ShouldNot(BeNil())

	t.Log("a cluster of the same name, with the first one's labels, has a target of its own")
	w.addCluster("tenant/a", "metadata: {labels: {"+fleet.RancherNameLabel+": c-aaaaa, env: dev}}, "+plain)
	w.importCluster("tenant/a", "c-bbbbb", "fleet-default")
	w.addRancherFleetCluster("fleet-default/c-bbbbb")
	w.Expect(w.registered("tenant/a").Target).To(Equal(rancherTarget("fleet-default", "c-bbbbb")))
	w.soon(fleetCluster, "fleet-default/c-bbbbb", "metadata", "labels").Should(Equal(map[string]any{fleet.RancherNameLabel: "c-bbbbb", "env": "dev"}))

	w.Expect(w.writesDuring(func() {
		w.addCluster("fleet-default/c-aaaaa", plain)
		w.unregistered("fleet-default/c-aaaaa", true, "will not import")
		w.notifies("prod/a", func() { w.patch(fleetCluster, "fleet-default/c-aaaaa", checkIn) })
		w.start(registration.Options{Mode: registration.ModeRancher})
		w.registered("prod/a")
	})).To(BeEmpty())

	t.Log("a label that Turtles and Rancher have copied goes from both copies, also if the manager was down")
	w.patch(capiCluster, "tenant/a", "metadata: {labels: {tier: gold, team: blue}}")
	w.soon(fleetCluster, "fleet-default/c-bbbbb", "metadata", "labels").Should(HaveKey("tier"))
	w.stop()
	const copied = "metadata: {labels: {env: dev, tier: gold, team: theirs, by: hand}}"
	w.patch(rancherCluster, "/c-bbbbb", copied)
	w.patch(fleetCluster, "fleet-default/c-bbbbb", "metadata: {labels: {env: null}}")
	w.patch(fleetCluster, "fleet-default/c-bbbbb", copied)
	w.patch(capiCluster, "tenant/a", "metadata: {labels: {env: null, tier: null, team: null}}")
	w.start(registration.Options{})
	w.soon(fleetCluster, "fleet-default/c-bbbbb", "metadata", "labels").Should(Equal(map[string]any{fleet.RancherNameLabel: "c-bbbbb", "team": "theirs", "by": "hand"}))
	w.Expect(w.read(rancherCluster, "/c-bbbbb", "metadata", "labels")).To(And(HaveLen(4), HaveKey("team"), HaveKey("by")))

	t.Log("a cluster that Rancher provisions, in its own namespace and then in another workspace")
	const provisioned = "metadata: {labels: {" + fleet.RancherNameLabel + ": c-m-1}}"
	w.addCluster("fleet-default/rke", "spec: {controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane, name: rke}}")
	w.unregistered("fleet-default/rke", false, "provisions this cluster")
	w.apply(fleetCluster, "fleet-default/rke", provisioned)
	target := fleet.Target{Namespace: "fleet-default", Name: "rke", LabelKey: fleet.RancherNameLabel, LabelValue: "c-m-1"}
	w.Expect(w.registered("fleet-default/rke").Target).To(Equal(target))
	w.apply(fleetCluster, "other/rke", provisioned)
	w.remove(fleetCluster, "fleet-default/rke")
	w.unregistered("fleet-default/rke", false, "provisions this cluster")
	w.apply(rancherCluster, "/c-m-1", `spec: {fleetWorkspaceName: other}, metadata: {annotations: {provisioning.cattle.io/administrated: "true",
objectset.rio.cattle.io/owner-name: rke, objectset.rio.cattle.io/owner-namespace: fleet-default}}`)
	target.Namespace = "other"
	w.Expect(w.registered("fleet-default/rke").Target).To(Equal(target))
	w.notifies("fleet-default/rke", func() { w.patch(fleetCluster, "other/rke", checkIn) })

	t.Log("a change of workspace")
	w.importCluster("prod/a", "c-aaaaa", "team")
	w.remove(fleetCluster, "fleet-default/c-aaaaa")
	w.unregistered("prod/a", false, "team/c-aaaaa")
	w.addRancherFleetCluster("team/c-aaaaa")
	w.Expect(w.registered("prod/a").Target).To(Equal(rancherTarget("team", "c-aaaaa")))
	w.soon(clusterGroup, "team/aws.classes").ShouldNot(BeNil())
	w.soon(clusterGroup, "fleet-default/aws.classes").Should(BeNil())
	w.Expect(w.read(fleetCluster, "fleet-default/c-aaaaa")).To(BeNil())
	w.Expect(w.read(fleetCluster, "prod/a")).To(BeNil())
}

func TestExisting(t *testing.T) {
	const caapf = "addon-provider-fleet"
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet(), clusterScoped("addons.cluster.x-k8s.io/v1alpha1", "FleetAddonConfig"))
	w.apply("addons.cluster.x-k8s.io/v1alpha1 FleetAddonConfig", "/fleet-addon-config", "spec: {}")
	w.addCluster("prod/a", "metadata: {labels: {env: dev}}, "+ofClass)
	w.start(registration.Options{})
	w.unregistered("prod/a", false, "CAAPF")
	w.Expect(w.lookup("prod/a")).To(HaveField("AgentScope", "fleet-addon-agent"))

	asCAAPF := func(env string) error {
		return w.applyAs(caapf, fleetCluster, "prod/x-a", fmt.Sprintf(`spec: {agentNamespace: agents, templateValues: {Cluster: {kind: Cluster}}},
metadata: {labels: {env: %s, %s: aws}, ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: a, uid: %q}]}`,
			env, classLabel, w.read(capiCluster, "prod/a", "metadata", "uid")))
	}
	w.Expect(asCAAPF("dev")).To(Succeed())
	id := fleet.ClusterID(keyOf("prod/a"))
	w.Expect(w.registered("prod/a")).To(Equal(fleet.Registration{
		Registered: true, AgentScope: "agents", Target: fleet.Target{Namespace: "prod", Name: "x-a", LabelKey: v1alpha1.ClusterLabel, LabelValue: id},
	}))
	w.Expect(w.read(fleetCluster, "prod/x-a", "spec", "templateValues", "Cluster")).To(HaveLen(1))
	w.soon(clusterGroup, "prod/aws.classes").ShouldNot(BeNil())
	w.Expect(w.writesDuring(func() {
		w.patch(capiCluster, "prod/a", "metadata: {labels: {env: qa}}")
		w.Expect(asCAAPF("qa")).To(Succeed())
	})).To(BeEmpty())
	w.Expect(w.read(fleetCluster, "prod/a")).To(BeNil())

	t.Log("an ID that CAAPF copied from a Cluster's labels is corrected, and cannot be put back")
	copied := "metadata: {labels: {" + v1alpha1.ClusterLabel + ": '" + id + "'}}"
	for path, fields := range map[string]string{
		"prod/running": plain, "prod/paused": "spec: {paused: true}", "prod/out": `metadata: {labels: {` + registration.RegisterLabel + `: "false"}}, ` + plain,
	} {
		w.addCluster(path, fields)
		w.Expect(w.applyAs(caapf, fleetCluster, path, copied)).To(Succeed())
		w.soon(fleetCluster, path, "metadata", "labels", v1alpha1.ClusterLabel).Should(Equal(fleet.ClusterID(keyOf(path))))
		w.Expect(w.applyAs(caapf, fleetCluster, path, copied)).To(MatchError(ContainSubstring("conflict")))
	}

	t.Log("once CAAPF is gone, new clusters are standalone")
	w.addCluster("prod/new", plain)
	w.unregistered("prod/new", false, "CAAPF")
	w.remove("addons.cluster.x-k8s.io/v1alpha1 FleetAddonConfig", "/fleet-addon-config")
	w.registered("prod/new")
	w.Expect(w.read(fleetCluster, "prod/a")).To(BeNil())
}
