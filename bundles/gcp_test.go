package bundles_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const gcpController = "DaemonSet/cloud-controller-manager"

func gcpConfig(objects rendered) string {
	text, _, _ := unstructured.NestedString(objects["ConfigMap/gcp-cloud-controller-manager"].Object, "data", "cloud.conf")
	return text
}

func TestGCPCCMStartsOnABareNode(t *testing.T) {
	g := NewWithT(t)
	objects := renderOwn(t, shape{infra: "GCPCluster", minor: "1.31"}.String()+set("[{name: gcp-ccm}]", "imageRegistry: example.com/k8s"))
	pod := objects.pod(t, gcpController)
	g.Expect(pod.HostNetwork && fits(pod, newNode(controlPlane, "true")) && !fits(pod, node("worker", ""))).To(BeTrue())
	g.Expect(pod.Containers[0].Image).To(Equal("example.com/k8s/cloud-provider-gcp/cloud-controller-manager:v30.0.0"))
	g.Expect(pod.Containers[0].Args).To(ContainElements("--controllers=*,-node-ipam-controller", "--configure-cloud-routes=false"))
	g.Expect(pod.Containers[0].Env).To(BeEmpty())
	g.Expect(gcpConfig(objects)).To(Equal("[global]\nmultizone = \"true\"\nnode-tags = \"c\"\n"))
}

func TestGCPCloudConfig(t *testing.T) {
	g := NewWithT(t)
	s := shape{
		infra: "GCPCluster", controlPlane: "KamajiControlPlane", cidrs: "[10.1.0.0/16, 'fd00::/56']", annotations: withoutProxy,
		network: "name: net, hostProject: host, subnets: [{name: far, region: us-west1}, {name: proxy, purpose: REGIONAL_MANAGED_PROXY}, {name: near, region: eu-west-2}, {name: next}]",
	}
	input := strings.Replace(s.String(), "spec: {region:", "spec: {project: mine, region:", 1)
	objects := renderOwn(t, input+set("[{name: gcp-ccm, values: {cidrAllocator: CloudAllocator, cloudConfig: {node-tags: [a, b], multizone: false}}}]"))
	g.Expect(gcpConfig(objects)).To(Equal(`[global]
multizone = "false"
network-name = "net"
network-project-id = "host"
node-tags = "a"
node-tags = "b"
project-id = "mine"
stack-type = "IPV4_IPV6"
subnetwork-name = "near"
`))
	pod := objects.pod(t, gcpController)
	g.Expect(fits(pod, newNode("worker", ""))).To(BeTrue())
	g.Expect(pod.Containers[0].Env).To(ConsistOf(HaveField("Value", "api.example.com"), HaveField("Value", "443")))
	g.Expect(pod.Containers[0].Args).To(And(ContainElement("--cidr-allocator-type=CloudAllocator"), Not(ContainElement(HavePrefix("--controllers")))))
}

func TestGCPCCMCanAdoptTheProvidersObjects(t *testing.T) {
	g := NewWithT(t)
	objects := renderOwn(t, shape{infra: "GCPCluster"}.String()+set("[{name: gcp-ccm}]"))
	text, err := os.ReadFile(testdata.Path(t, "platforms/upstream/gcp-ccm-capg-v1.12.0/gce-cloud-controller-manager.yaml"))
	g.Expect(err).To(Succeed())
	theirs := rendered{}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		u := &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(document), &u.Object)).To(Succeed())
		theirs[u.GetKind()+"/"+u.GetName()] = u
	}
	delete(objects, "ConfigMap/gcp-cloud-controller-manager")
	for key := range objects {
		for _, immutable := range []string{"metadata.namespace", "spec.selector", "roleRef"} {
			g.Expect(objects.field(t, key, immutable)).To(Equal(theirs.field(t, key, immutable)), key)
		}
	}
}

func TestGCPSkips(t *testing.T) {
	for s, why := range map[shape]string{
		{}: "not on Google Cloud",
		{controlPlane: "GCPManagedControlPlane", infra: "GCPManagedCluster"}:                                                                 "gke",
		{infra: "GCPCluster", spec: "kubeadmConfigSpec: {initConfiguration: {nodeRegistration: {kubeletExtraArgs: {cloud-provider: gce}}}}"}: "in-tree",
	} {
		NewWithT(t).Expect(plan(t, s.String()+set("[{name: gcp-ccm}]"))["gcp-ccm"].Reason).To(ContainSubstring(why))
	}
}
