package registration_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	awsCluster = "infrastructure.cluster.x-k8s.io/v1beta2 AWSCluster"
	classLabel = "clusterclass-name.fleet.addons.cluster.x-k8s.io"
	onAWS      = `metadata: {labels: {env: dev, tier: gold}},
spec: {topology: {classRef: {name: aws, namespace: classes}, version: v1.34.0}, clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}},
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: a}}`
)

func newAWSWorld(t *testing.T) *world {
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet(), testenv.Provider("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster"))
	w.addCluster("prod/a", onAWS)
	w.apply(awsCluster, "prod/a", "spec: {region: eu-west-1, port: 6443, ratio: 0.5, empty: {}, none: []}")
	return w
}

func region() []string {
	return []string{"spec", "templateValues", "InfrastructureCluster", "spec", "region"}
}

func TestDataForUsersBundles(t *testing.T) {
	w := newAWSWorld(t)
	w.addCluster("prod/b", ofClass)
	w.start(registration.Options{})
	w.soon(fleetCluster, "prod/a", region()...).Should(Equal("eu-west-1"))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues", "Cluster", "spec", "clusterNetwork", "pods", "cidrBlocks")).To(ConsistOf("10.0.0.0/16"))
	w.Expect(w.read(fleetCluster, "prod/a", "metadata", "labels")).To(Equal(map[string]any{
		"env": "dev", "tier": "gold", v1alpha1.ClusterLabel: w.registered("prod/a").Target.LabelValue,
		classLabel: "aws", "clusterclass-namespace.fleet.addons.cluster.x-k8s.io": "classes",
		"cluster-api.cattle.io/clusterclass-name": "aws", "cluster-api.cattle.io/clusterclass-namespace": "classes",
	}))
	w.soon(clusterGroup, "prod/aws.classes", "spec", "selector", "matchLabels").Should(And(HaveLen(2), HaveKeyWithValue(classLabel, "aws")))
	w.Expect(w.read(mapping, "classes/fitout-prod")).To(BeNil())

	w.Expect(w.writesDuring(func() {
		w.patch(awsCluster, "prod/a", "status: {ready: true}")
		w.start(registration.Options{})
		w.registered("prod/a")
	})).To(BeEmpty())
	w.Expect(w.writesDuring(func() {
		w.patch(awsCluster, "prod/a", "spec: {region: eu-west-2}")
		w.soon(fleetCluster, "prod/a", region()...).Should(Equal("eu-west-2"))
	})).To(ConsistOf(HaveField("Name", "a")))

	t.Log("a value that cannot be read stays, while labels still follow")
	w.Expect(w.writesDuring(func() { w.remove(awsCluster, "prod/a") })).To(BeEmpty())
	w.patch(capiCluster, "prod/a", "metadata: {labels: {tier: null}}")
	w.soon(fleetCluster, "prod/a", "metadata", "labels").ShouldNot(HaveKey("tier"))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues", "InfrastructureCluster", "spec")).To(HaveLen(5))

	t.Log("the group and the mapping last as long as a cluster needs them")
	w.Expect(w.server.EnsureNamespace(t.Context(), "classes")).To(Succeed())
	w.start(registration.Options{MapClassNamespaces: true})
	w.soon(mapping, "classes/fitout-prod", "bundleSelector", "matchExpressions").Should(ConsistOf(
		map[string]any{"key": v1alpha1.ClusterNamespaceLabel, "operator": "DoesNotExist"}))
	w.remove(clusterGroup, "prod/aws.classes")
	w.soon(clusterGroup, "prod/aws.classes").ShouldNot(BeNil())
	w.apply(clusterGroup, "prod/gcp.classes", "spec: {selector: {matchLabels: {by: hand}}}")
	w.Expect(w.writesDuring(func() { w.patch(capiCluster, "prod/b", "spec: {topology: {classRef: {name: gcp}}}") })).To(ConsistOf(HaveField("Name", "b")))

	w.start(registration.Options{NoClusterData: true})
	w.soon(clusterGroup, "prod/aws.classes").Should(BeNil())
	w.soon(mapping, "classes/fitout-prod").Should(BeNil())
	w.Expect(w.read(clusterGroup, "prod/gcp.classes")).NotTo(BeNil())
	w.Expect(w.read(fleetCluster, "prod/a", "metadata", "labels")).To(HaveLen(1))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues")).To(Or(BeNil(), BeEmpty()))
}

func TestFieldsAreYielded(t *testing.T) {
	const turtles = `metadata: {labels: {cluster-api.cattle.io/clusterclass-name: `
	w := newAWSWorld(t)
	w.start(registration.Options{})
	w.soon(fleetCluster, "prod/a", region()...).Should(Equal("eu-west-1"))
	w.soon(clusterGroup, "prod/aws.classes").ShouldNot(BeNil())

	t.Log("a person's edits stand")
	w.Expect(w.writesDuring(func() {
		w.patch(fleetCluster, "prod/a", "metadata: {labels: {env: mine}}, spec: {agentTolerations: [{operator: Exists}], templateValues: {team: blue}}")
	})).To(BeEmpty())
	w.patch(awsCluster, "prod/a", "spec: {region: eu-west-2}")
	w.soon(fleetCluster, "prod/a", region()...).Should(Equal("eu-west-2"))
	w.Expect(w.read(fleetCluster, "prod/a", "metadata", "labels", "env")).To(Equal("mine"))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "agentTolerations")).To(HaveLen(1))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues", "team")).To(Equal("blue"))

	t.Log("a manager that never forces can change what it has come to share")
	applyRegion := func(class, region string) error {
		return w.applyAs("turtles", fleetCluster, "prod/a", turtles+class+"}}, spec: {templateValues: {InfrastructureCluster: {spec: {region: "+region+"}}}}")
	}
	w.Expect(w.writesDuring(func() { w.Expect(applyRegion("aws", "eu-west-2")).To(Succeed()) })).To(HaveLen(1))
	w.Expect(w.writesDuring(func() {
		w.Expect(applyRegion("other", "us-east-1")).To(Succeed())
		w.patch(fleetCluster, "prod/a", "spec: {templateValues: {Cluster: {metadata: null}}}")
		w.patch(awsCluster, "prod/a", "spec: {region: eu-west-3}")
	})).To(BeEmpty())

	w.patch(capiCluster, "prod/a", "metadata: {labels: {tier: silver}}")
	w.soon(fleetCluster, "prod/a", "metadata", "labels", "tier").Should(Equal("silver"))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues", "InfrastructureCluster", "spec")).To(And(
		HaveLen(5), HaveKeyWithValue("region", "us-east-1")))
	w.Expect(w.read(fleetCluster, "prod/a", "spec", "templateValues", "Cluster", "kind")).To(Equal("Cluster"))
}
