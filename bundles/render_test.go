package bundles_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	ccm           = "DaemonSet/aws-cloud-controller-manager"
	installation  = "Installation/default"
	operator      = "Deployment/tigera-operator"
	ebsController = "Deployment/ebs-csi-controller"
)

func TestCCMStartsOnABareNode(t *testing.T) {
	g := NewWithT(t)
	objects := renderOwn(t, shape{}.String()+set("[{name: aws-ccm, values: {extraArgs: [--v=4], env: [{name: A, value: 'on'}]}}]"))
	g.Expect(objects).To(HaveLen(5))
	pod := objects.pod(t, ccm)
	g.Expect(pod).To(And(HaveField("HostNetwork", true), HaveField("DNSPolicy", BeEquivalentTo("Default")), HaveField("Volumes", BeEmpty())))
	g.Expect(pod.Containers[0].Args).To(ContainElements("--cloud-provider=aws", "--v=4"))
	g.Expect(pod.Containers[0].Env).To(ConsistOf(HaveField("Value", "on")))
	g.Expect(objects.field(t, ccm, "spec.selector")).To(MatchJSON(`{"matchLabels": {"k8s-app": "aws-cloud-controller-manager"}}`))
	g.Expect(objects.field(t, "ClusterRole/system:cloud-controller-manager", "rules")).NotTo(Or(ContainSubstring("*"), ContainSubstring("secrets")))
	g.Expect(fits(pod, newNode(controlPlane, ""))).To(BeTrue())
	g.Expect(fits(pod, newNode(controlPlane, "true"))).To(BeTrue())
	g.Expect(fits(pod, node("worker", ""))).To(BeFalse())

	hosted := renderOwn(t, shape{controlPlane: "KamajiControlPlane"}.String()+set("[{name: aws-ccm}]"))
	g.Expect(fits(hosted.pod(t, ccm), newNode("worker", ""))).To(BeTrue())
}

func TestCCMListsAddressFamiliesInOrder(t *testing.T) {
	g := NewWithT(t)
	for cidrs, want := range map[string]string{
		"['fd00::/56']":              `NodeIPFamilies=ipv6\n`,
		"['fd00::/56', 10.1.0.0/16]": `NodeIPFamilies=ipv6\nNodeIPFamilies=ipv4\n`,
		"[10.1.0.0/16, 'fd00::/56']": `NodeIPFamilies=ipv4\nNodeIPFamilies=ipv6\n`,
	} {
		objects := renderOwn(t, shape{cidrs: cidrs}.String()+set("[{name: aws-ccm}]"))
		pod := objects.pod(t, ccm)
		g.Expect(objects.field(t, "ConfigMap/"+pod.Volumes[0].ConfigMap.Name, "data")).To(MatchJSON(`{"cloud.conf": "[Global]\n` + want + `"}`))
		g.Expect(pod.Containers[0].Args).To(ContainElement("--cloud-config=" + pod.Containers[0].VolumeMounts[0].MountPath + "/cloud.conf"))
	}
}

func TestCalicoNetworks(t *testing.T) {
	pool := func(cidr, mode, more string) string {
		return fmt.Sprintf(`{"cidr": %q, "encapsulation": %q, "natOutgoing": "Enabled"%s}`, cidr, mode, more)
	}
	for s, want := range map[shape]string{
		{}:                       `"bgp": "Enabled", "ipPools": [` + pool("10.1.0.0/16", "IPIP", "") + `]`,
		{infra: "AzureCluster"}:  `"bgp": "Disabled", "mtu": 1350, "ipPools": [` + pool("10.1.0.0/16", "VXLAN", "") + `]`,
		{cidrs: "['fd00::/56']"}: `"bgp": "Disabled", "ipPools": [` + pool("fd00::/56", "VXLAN", "") + `]`,
		{cidrs: "[10.1.0.0/27, 'fd00::/56']"}: `"bgp": "Disabled", "ipPools": [` +
			pool("10.1.0.0/27", "VXLAN", `, "blockSize": 27`) + "," + pool("fd00::/56", "VXLAN", "") + `]`,
	} {
		objects := render(t, s.String()+set("[{name: calico}]"))
		NewWithT(t).Expect(objects.field(t, installation, "spec.calicoNetwork")).To(MatchJSON("{" + want + "}"))
	}
}

func TestCalicoOnOpenStack(t *testing.T) {
	g := NewWithT(t)
	input := string(testdata.Template(t, "platforms/clusters/kubernetes-sigs-cluster-api-provider-openstack--flatcar.yaml", map[string]string{
		"CLUSTER_NAME": "c", "KUBERNETES_VERSION": "v1.34.1", "CONTROL_PLANE_MACHINE_COUNT": "3", "WORKER_MACHINE_COUNT": "2",
		"OPENSTACK_CLOUD_CACERT_B64": "YQ==", "OPENSTACK_CLOUD_YAML_B64": "YQ==",
	}))
	g.Expect(render(t, input+set("[{name: calico}]")).field(t, installation, "spec.calicoNetwork")).
		To(MatchJSON(`{"bgp": "Enabled", "ipPools": [{"cidr": "192.168.0.0/16", "encapsulation": "IPIP", "natOutgoing": "Enabled"}]}`))
	g.Expect(plan(t, input+set("[{name: calico}]"))["calico"].Warnings).To(ConsistOf(
		And(HavePrefix("Calico needs tcp 5473 (Typha) between nodes; add"), ContainSubstring("allNodesSecurityGroupRules"), Not(ContainSubstring("AWS")))))
	vxlan := set("[{name: calico, values: {installation: {calicoNetwork: {ipPools: [{cidr: 192.168.0.0/16, encapsulation: VXLAN}]}}}}]")
	g.Expect(plan(t, input+vxlan)["calico"].Warnings).To(ConsistOf(ContainSubstring("udp 4789"), ContainSubstring("encapsulation=ipip")))
}

func TestEBSFindsTheKubelet(t *testing.T) {
	for s, want := range map[shape]string{
		{}:                                "/var/lib/kubelet",
		{controlPlane: "K0sControlPlane"}: "/var/lib/k0s/kubelet",
		{annotations: "facts.fitout.cluster.x-k8s.io/kubelet-dir: /data/kubelet/"}: "/data/kubelet",
	} {
		var paths []string
		for _, volume := range render(t, s.String()+set("[{name: aws-ebs-csi}]")).pod(t, "DaemonSet/ebs-csi-node").Volumes {
			if volume.HostPath != nil && strings.Contains(volume.HostPath.Path, "kubelet") {
				paths = append(paths, volume.HostPath.Path)
			}
		}
		NewWithT(t).Expect(paths).To(And(HaveLen(3), HaveEach(HavePrefix(want))))
	}
}

func TestEveryCalicoVersion(t *testing.T) {
	for version, operatorTag := range map[string]string{"v3.29.3": "v1.36.7", "v3.29.7": "v1.36.16", "v3.31.7": "v1.40.15", "v3.32.1": "v1.42.3"} {
		t.Run(version, func(t *testing.T) {
			g := NewWithT(t)
			objects := render(t, shape{}.String()+set("[{name: calico, version: "+version+"}]", "imageRegistry: registry.example.com/k8s/"))
			pod := objects.pod(t, operator)
			g.Expect(pod.Containers[0].Image).To(Equal("registry.example.com/k8s/tigera/operator:" + operatorTag))
			g.Expect(pod.HostNetwork && fits(pod, newNode(controlPlane, ""))).To(BeTrue())
			g.Expect(slices.Contains(pod.Containers[0].Args, "-manage-crds=false")).To(Equal(version == "v3.32.1"))
			g.Expect(objects.field(t, installation, "spec.registry")).To(Equal(`"registry.example.com/k8s/"`))
			g.Expect(objects.field(t, installation, "spec.flexVolumePath")).To(Equal(`"None"`))
			g.Expect(objects.field(t, installation, "spec.kubeletVolumePluginPath")).To(Equal(`"None"`))
			g.Expect(objects).To(HaveKey("CustomResourceDefinition/installations.operator.tigera.io"))
			g.Expect(objects).NotTo(Or(HaveKey("Goldmane/default"), HaveKey("Whisker/default")))
		})
	}
}

func TestImageRegistryMovesEveryImage(t *testing.T) {
	public := regexp.MustCompile(`(quay\.io|docker\.io|registry\.k8s\.io|public\.ecr\.aws|pkg\.dev)/[^"]*`)
	for _, olm := range []string{"v0.46.0", "v0.28.0"} {
		g := NewWithT(t)
		objects := render(t, shape{}.String()+set(`[{name: aws-ccm}, {name: calico}, {name: olm, version: `+olm+`},
      {name: aws-ebs-csi, values: {sidecars: {snapshotter: {forceEnable: true}}, controller: {volumeModificationFeature: {enabled: true}}}}]`,
			"imageRegistry: registry.example.com:5000"))
		g.Expect(objects.pod(t, ebsController).Containers).To(And(HaveLen(7), HaveEach(HaveField("Image", HavePrefix("registry.example.com:5000/")))))
		g.Expect(objects.pod(t, ccm).Containers[0].Image).To(Equal("registry.example.com:5000/provider-aws/cloud-controller-manager:v1.34.3"))
		for key, u := range objects {
			if u.GetKind() != "CustomResourceDefinition" {
				text, err := json.Marshal(u)
				g.Expect(err).To(Succeed())
				g.Expect(public.FindAllString(string(text), -1)).To(BeEmpty(), key)
			}
		}
	}
}

// realCluster is what the files of one real cluster must render. An empty field stands for a skipped add-on.
type realCluster struct{ files, ccm, calico, ebs string }

func TestRealClusters(t *testing.T) {
	for _, tt := range []realCluster{
		{"aws-kubeadm-class aws-kubeadm-cluster", "v1.34.3", "IPIP", controlPlane},
		{"aws-kubeadm-class-v1beta1 aws-kubeadm-cluster-v1beta1", "v1.34.3", "IPIP", controlPlane},
		{"flatcar-ignition", "v1.34.3", "IPIP", controlPlane},
		{"aws--machinepool", "v1.34.3", "IPIP", controlPlane},
		{"aws-rke2-class aws-rke2-cluster", "v1.34.3", "", controlPlane},
		{"aws-eks-class aws-eks-cluster", "", "", "worker"},
		{"azure-aks-class azure-aks-cluster", "", "", ""},
		{"docker-kubeadm-class docker-kubeadm-cluster", "", "VXLAN", ""},
		{"docker-rke2-class docker-rke2-cluster", "", "", ""},
		{"vsphere-kubeadm-class vsphere-kubeadm-cluster", "", "VXLAN", ""},
		{"capd-quick-start-class capd-machinepool-cluster", "", "VXLAN", ""},
		{"hosted-proxmox-cluster", "", "VXLAN", ""},
		{"hosted-vsphere-class", "", "VXLAN", ""},
	} {
		input, _ := realTemplates(t, tt.files, 34)
		t.Run(tt.files, func(t *testing.T) { tt.check(t, render(t, input+set(allFour))) })
	}
}

// completed adds what Kamaji's files lack: one a pod CIDR, the other a Cluster.
func completed(files, input string) string {
	const network = "  clusterNetwork: {pods: {cidrBlocks: [192.168.0.0/16]}}\n"
	switch files {
	case "hosted-proxmox-cluster":
		return strings.Replace(input, "\nspec:\n", "\nspec:\n"+network, 1)
	case "hosted-vsphere-class":
		return input + "\n---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: c}\nspec:\n  topology: {class: k, version: v1.34.1}\n" + network
	}
	return input
}

func (want realCluster) check(t *testing.T, objects rendered) {
	g := NewWithT(t)
	g.Expect([]bool{objects[ccm] != nil, objects[installation] != nil, objects[ebsController] != nil}).
		To(Equal([]bool{want.ccm != "", want.calico != "", want.ebs != ""}))
	if want.ccm != "" {
		g.Expect(objects.pod(t, ccm).Containers[0].Image).To(Equal("registry.k8s.io/provider-aws/cloud-controller-manager:" + want.ccm))
	}
	if want.calico != "" {
		g.Expect(objects.field(t, installation, "spec.calicoNetwork.ipPools")).
			To(MatchJSON(`[{"cidr": "192.168.0.0/16", "natOutgoing": "Enabled", "encapsulation": "` + want.calico + `"}]`))
		g.Expect(objects.field(t, installation, "spec.flexVolumePath")).To(Equal(`"None"`))
	}
	if want.ebs != "" {
		pod := objects.pod(t, ebsController)
		g.Expect(pod.Containers[0].Env).To(ContainElement(And(HaveField("Name", "AWS_REGION"), HaveField("Value", "eu-west-2"))))
		g.Expect(fits(pod, node(controlPlane, "true", controlPlane+":NoSchedule"))).To(Equal(want.ebs == controlPlane))
		g.Expect(fits(pod, node("worker", ""))).To(Equal(want.ebs == "worker"))
		g.Expect(objects.field(t, "CSIDriver/ebs.csi.aws.com", "spec.nodeAllocatableUpdatePeriodSeconds")).To(Equal("null"))
	}
	g.Expect(objects).To(HaveKey("CustomResourceDefinition/subscriptions.operators.coreos.com"))
	g.Expect(fits(objects.pod(t, "Deployment/olm-operator"), node("worker", ""))).To(BeTrue())
	for _, pod := range objects.pods(t) {
		for _, volume := range pod.Volumes {
			if volume.HostPath != nil {
				g.Expect(volume.HostPath.Path).NotTo(HavePrefix("/usr"))
			}
		}
	}
}
