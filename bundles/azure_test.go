package bundles_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

const (
	azureController = "Deployment/cloud-controller-manager"
	azureNodes      = "DaemonSet/cloud-node-manager"
	azureDisks      = "Deployment/csi-azuredisk-controller"
	// withoutProxy is a shape's annotations.
	withoutProxy = "facts.fitout.cluster.x-k8s.io/kube-proxy: 'false', facts.fitout.cluster.x-k8s.io/direct-api: 'api.example.com:443'"
	oneAtATime   = `{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}`
)

// wantCloudController checks a Deployment's pod that has to start first, and must not hold up a drain.
func wantCloudController(g Gomega, pod corev1.PodSpec, label, value string) {
	g.Expect(pod.HostNetwork).To(BeTrue())
	g.Expect(fits(pod, newNode(label, value))).To(BeTrue())
	g.Expect(fits(pod, node(label, value, "node.kubernetes.io/unschedulable:NoSchedule"))).To(BeFalse())
	g.Expect(fits(pod, node("worker", ""))).To(Equal(label == "worker"))
}

func TestAzureCCMOnEachDistribution(t *testing.T) {
	const noAllocator = "kubeadmConfigSpec: {clusterConfiguration: {controllerManager: {extraArgs: {allocate-node-cidrs: 'false'}}}}"
	for _, c := range []struct {
		shape              shape
		label, value, args string
	}{
		{shape{spec: noAllocator}, controlPlane, "", "--allocate-node-cidrs=true --configure-cloud-routes=true --cluster-name=c --cluster-cidr=10.1.0.0/16"},
		{shape{cidrs: "['fd00::/56', 10.1.0.0/16]"}, controlPlane, "", "--allocate-node-cidrs=false --configure-cloud-routes=true --cluster-cidr=fd00::/56,10.1.0.0/16"},
		{shape{cidrs: "[]"}, controlPlane, "", "--allocate-node-cidrs=false --configure-cloud-routes=false --cluster-cidr="},
		{shape{controlPlane: "RKE2ControlPlane"}, controlPlane, "true", "--allocate-node-cidrs=false --configure-cloud-routes=false"},
		{shape{controlPlane: "K0sControlPlane", spec: "k0sConfigSpec: {args: [--enable-worker]}"}, controlPlane, "true", "--configure-cloud-routes=true"},
		{shape{controlPlane: "K0smotronControlPlane"}, "worker", "", "--cloud-config=/etc/kubernetes/azure.json"},
	} {
		t.Run(c.shape.controlPlane+c.shape.cidrs, func(t *testing.T) {
			g := NewWithT(t)
			c.shape.infra = "AzureCluster"
			objects := render(t, c.shape.String()+set("[{name: azure-ccm}]"))
			pod := objects.pod(t, azureController)
			wantCloudController(g, pod, c.label, c.value)
			g.Expect(pod.Containers[0].Args).To(ContainElements(strings.Fields(c.args)))
			g.Expect(objects.field(t, azureController, "spec.strategy")).To(MatchJSON(oneAtATime))
			g.Expect(fits(objects.pod(t, azureNodes), newNode("worker", ""))).To(BeTrue())
			g.Expect(objects).To(HaveKey(azureNodes + "-windows"))
		})
	}
}

func TestAzureCCMKeepsItsOwnCertificatesAndFindsTheAPI(t *testing.T) {
	g := NewWithT(t)
	objects := render(t, shape{infra: "AzureCluster", annotations: withoutProxy}.String()+set("[{name: azure-ccm}]"))
	pod := objects.pod(t, azureController)
	g.Expect(pod.Containers[0].VolumeMounts).To(ContainElement(corev1.VolumeMount{Name: "ssl-mount", MountPath: "/host/ssl", ReadOnly: true}))
	g.Expect(pod.Containers[0].Env).To(ContainElement(HaveField("Value", ContainSubstring(":/host/ssl/certs"))))
	g.Expect(objects.field(t, azureController, "spec.template.spec.volumes")).NotTo(ContainSubstring(`"/usr`))
	for _, workload := range []string{azureController, azureNodes} {
		g.Expect(objects.pod(t, workload).Containers[0].Env).To(ContainElements(
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: "api.example.com"}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "443"}))
	}
}

func TestAzureImagesFollowTheMinorAndTheRegistry(t *testing.T) {
	g := NewWithT(t)
	for minor, want := range map[string]string{"1.31": "/oss/kubernetes/azure-cloud-%s-manager:v1.31.12", "1.32": "/oss/v2/kubernetes/azure-cloud-%s-manager:v1.32.17"} {
		objects := render(t, shape{infra: "AzureCluster", minor: minor}.String()+set("[{name: azure-ccm}, {name: azure-disk-csi}]", "imageRegistry: example.com/k8s"))
		g.Expect(objects.pod(t, azureController).Containers[0].Image).To(Equal("example.com/k8s" + fmt.Sprintf(want, "controller")))
		g.Expect(objects.pod(t, azureNodes).Containers[0].Image).To(Equal("example.com/k8s" + fmt.Sprintf(want, "node")))
		for _, pod := range objects.pods(t) {
			g.Expect(append(pod.InitContainers, pod.Containers...)).To(HaveEach(HaveField("Image", HavePrefix("example.com/k8s/oss/"))))
		}
	}
}

func TestAzureDisks(t *testing.T) {
	g := NewWithT(t)
	objects := render(t, shape{infra: "AzureCluster", minor: "1.30"}.String()+set("[{name: azure-disk-csi}]"))
	g.Expect(fits(objects.pod(t, azureDisks), node(controlPlane, "true", "CriticalAddonsOnly:NoExecute"))).To(BeTrue())
	g.Expect(fits(objects.pod(t, azureDisks), node("worker", ""))).To(BeFalse())
	g.Expect(objects.field(t, azureDisks, "spec.replicas")).To(Equal("1"))
	g.Expect(objects.field(t, azureDisks, "spec.strategy")).To(MatchJSON(oneAtATime))
	g.Expect(objects.field(t, azureDisks, "spec")).NotTo(ContainSubstring("VolumeAttributesClass"))

	hosted := render(t, shape{infra: "AzureCluster", controlPlane: "K0smotronControlPlane"}.String()+set("[{name: azure-disk-csi}]"))
	g.Expect(fits(hosted.pod(t, azureDisks), node("worker", ""))).To(BeTrue())
	g.Expect(hosted.field(t, "DaemonSet/csi-azuredisk-node", "spec")).To(And(ContainSubstring("/var/lib/k0s/kubelet"), Not(ContainSubstring("/var/lib/kubelet"))))
}

func TestAzureSkipsAndWarnings(t *testing.T) {
	g := NewWithT(t)
	both := set("[{name: azure-ccm}, {name: azure-disk-csi}]")
	for s, why := range map[shape]string{
		{}: "not on Azure",
		{controlPlane: "AzureManagedControlPlane", infra: "AzureManagedCluster"}:       "(?i)aks",
		{controlPlane: "AzureASOManagedControlPlane", infra: "AzureASOManagedCluster"}: "(?i)aks",
		{controlPlane: "NestedControlPlane", infra: "AzureCluster"}:                    "host's nodes",
	} {
		g.Expect(plan(t, s.String()+both)).To(And(HaveLen(2), HaveEach(HaveField("Reason", MatchRegexp(why)))))
	}
	warnings := func(s shape) []string {
		s.infra = "AzureCluster"
		return plan(t, s.String()+both)["azure-ccm"].Warnings
	}
	g.Expect(warnings(shape{})).To(ConsistOf(ContainSubstring("cloud-provider=external"), ContainSubstring("azure.json, which is not among the files of the control plane")))
	g.Expect(warnings(shape{controlPlane: "K0smotronControlPlane"})).To(ConsistOf(ContainSubstring("every worker pool")))
	g.Expect(warnings(shape{controlPlane: "RKE2ControlPlane", spec: "files: [{path: /etc/kubernetes/azure.json}]"})).To(ConsistOf(ContainSubstring("RKE2's own")))
}
