package bundles_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestWhatEachShapeGets(t *testing.T) {
	const noCNI, noCCM = v1alpha1.FactPrefix + "cni", v1alpha1.FactPrefix + "ccm"
	// Each string is a part of the reason for a skip, or empty for a delivery.
	for name, tt := range map[string]struct {
		shape            shape
		ccm, calico, ebs string
	}{
		"kubeadm":              {},
		"RKE2":                 {shape{controlPlane: "RKE2ControlPlane"}, "", "rke2 brings its own CNI: canal", ""},
		"RKE2 without CNI":     {shape: shape{controlPlane: "RKE2ControlPlane", spec: "serverConfig: {cni: none}"}},
		"k3s":                  {shape{controlPlane: "KThreesControlPlane"}, "", "flannel", ""},
		"EKS":                  {shape{controlPlane: "AWSManagedControlPlane", spec: "addons: [{name: aws-ebs-csi-driver}]"}, "eks", "vpc-cni", "eks supplies"},
		"EKS without VPC CNI":  {shape{controlPlane: "AWSManagedControlPlane", spec: "vpcCni: {disable: true}"}, "eks", "", ""},
		"GKE":                  {shape{controlPlane: "GCPManagedControlPlane", infra: "GCPManagedCluster"}, "not on AWS", "gke", "is gcp"},
		"Kamaji":               {shape: shape{controlPlane: "KamajiControlPlane"}},
		"nested":               {shape{controlPlane: "NestedControlPlane"}, "host's nodes", "host's nodes", "host's nodes"},
		"unknown and managed":  {shape{controlPlane: "OtherControlPlane"}, noCCM + "=none", noCNI + "=none", ""},
		"unknown, annotated":   {shape: shape{controlPlane: "OtherControlPlane", annotations: noCNI + ": none, " + noCCM + ": none"}},
		"another CNI, no CIDR": {shape{cidrs: "null", annotations: noCNI + ": cilium"}, "", "cilium", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := NewWithT(t), plan(t, tt.shape.String()+set(allFour))
			for addon, reason := range map[string]string{"aws-ccm": tt.ccm, "calico": tt.calico, "aws-ebs-csi": tt.ebs, "olm": ""} {
				action := map[bool]string{true: "Deliver", false: "Skip"}[reason == ""]
				g.Expect(got[addon]).To(And(HaveField("Action", action), HaveField("Reason", ContainSubstring(reason))))
			}
		})
	}
}

func TestVersionsByMinor(t *testing.T) {
	g := NewWithT(t)
	for minor, want := range map[string]string{
		"1.30": "v1.30.10 v3.29.7", "1.31": "v1.31.9 v3.29.7", "1.32": "v1.32.8 v3.31.7", "1.33": "v1.33.4 v3.31.7",
		"1.34": "v1.34.3 v3.31.7", "1.35": "v1.35.2 v3.31.7", "1.36": "v1.36.1 v3.32.1",
	} {
		got := plan(t, shape{minor: minor}.String()+set(allFour))
		g.Expect(got["aws-ccm"].Version + " " + got["calico"].Version).To(Equal(want))
	}
	got := plan(t, shape{minor: "1.37"}.String()+set(allFour))
	for addon, version := range map[string]string{"aws-ccm": "v1.36.1", "calico": "v3.32.1"} {
		g.Expect(got[addon]).To(And(HaveField("Version", version), HaveField("Warnings", ContainElement(HavePrefix("no version is listed for Kubernetes 1.37")))))
	}
	g.Expect(plan(t, shape{minor: "1.29"}.String()+set(allFour))["calico"].Action).To(Equal("Error"))
	got = plan(t, shape{minor: "1.38"}.String()+set(allFour))
	g.Expect(got["aws-ccm"]).To(And(HaveField("Action", "Error"), HaveField("Reason", ContainSubstring("pin"))))
	g.Expect(got["olm"]).To(And(HaveField("Action", "Deliver"), HaveField("Version", "v0.46.0")))
}

func TestCalicoNeedsAPodCIDR(t *testing.T) {
	g, got := NewWithT(t), plan(t, shape{cidrs: "null"}.String()+set(allFour))
	g.Expect(got["calico"]).To(And(HaveField("Action", "Error"), HaveField("Reason", ContainSubstring("spec.clusterNetwork.pods.cidrBlocks"))))
	g.Expect(got["aws-ccm"].Action).To(Equal("Deliver"))
}

func TestOpenShiftKeepsItsOwn(t *testing.T) {
	for _, s := range []shape{
		{controlPlane: "ROSAControlPlane"}, {controlPlane: "AROControlPlane"}, {annotations: v1alpha1.FactPrefix + "openshift: 'true'"},
		{controlPlane: "OpenshiftAssistedControlPlane", spec: "machineTemplate: {infrastructureRef: {kind: M, name: m}}"},
	} {
		got := plan(t, s.String()+set(allFour))
		NewWithT(t).Expect([]string{got["olm"].Action, got["calico"].Action}).To(HaveEach("Skip"), "%#v", s)
	}
	hosted := shape{controlPlane: "KamajiControlPlane", annotations: v1alpha1.FactPrefix + "openshift: 'true'"}
	NewWithT(t).Expect(plan(t, hosted.String()+set(allFour))["aws-ebs-csi"].Reason).To(ContainSubstring("OpenShift supplies"))
}

func TestCalicoNeedsKubeadmsPodSubnet(t *testing.T) {
	g := NewWithT(t)
	const annotation = v1alpha1.FactPrefix + "pod-cidrs"
	calico := func(s shape) decision {
		s.infra = "DockerCluster"
		return plan(t, s.String()+set("[{name: calico}]"))["calico"]
	}
	g.Expect(calico(shape{cidrs: "null"}).Reason).To(And(ContainSubstring("podSubnet"), Not(ContainSubstring(annotation))))
	g.Expect(calico(shape{cidrs: "null", controlPlane: "RKE2ControlPlane", spec: "serverConfig: {cni: none}"}).Reason).To(ContainSubstring(annotation))
	for s, subnet := range map[shape]string{
		{cidrs: "null"}: "not set",
		{cidrs: "null", controlPlane: "KamajiControlPlane"}: "not set",
		{cidrs: "[10.2.0.0/17]"}:                            "10.2.0.0/17",
		{cidrs: "[10.0.0.0/15, 'fd00::/56']"}:               "10.0.0.0/15,fd00::/56",
		{cidrs: "[10.0.0.0/14]"}:                            "",
		{cidrs: "[10.1.0.0/16, 10.2.0.0/16]"}:               "",
		{cidrs: "null", spec: "kubeadmConfigSpec: {clusterConfiguration: {networking: {podSubnet: 10.2.0.0/16}}}"}: "",
		{cidrs: "null", controlPlane: "RKE2ControlPlane", spec: "serverConfig: {cni: none}"}:                       "",
	} {
		want := BeEmpty()
		if subnet != "" {
			want = ConsistOf(ContainSubstring("podSubnet is " + subnet + "; put it in spec.clusterNetwork.pods.cidrBlocks"))
		}
		s.annotations = annotation + ": 10.2.0.0/16"
		g.Expect(calico(s)).To(And(HaveField("Action", "Deliver"), HaveField("Warnings", want)))
	}
}

func TestCalicoWarnsOfClosedPorts(t *testing.T) {
	const (
		open  = `cni: {cniIngressRules: [{protocol: tcp, fromPort: 100, toPort: 6000}, {protocol: "4", fromPort: -1, toPort: 65535}]}`
		vxlan = "installation: {calicoNetwork: {bgp: Disabled, ipPools: [{cidr: 10.1.0.0/16, encapsulation: VXLANCrossSubnet}]}}"
	)
	for _, tt := range []struct {
		shape          shape
		values, closed string
	}{
		{shape{}, "", "tcp 5473 (Typha)"},
		{shape{network: "cni: {}"}, "", "protocol 4 (IP-in-IP), tcp 179 (BGP), tcp 5473 (Typha)"},
		{shape{network: open}, "", ""},
		{shape{network: open}, vxlan, "udp 4789 (VXLAN)"},
		{shape{network: open, cidrs: "['fd00::/56']"}, "", "udp 4789 (VXLAN)"},
		{shape{network: `cni: {cniIngressRules: [{protocol: "-1", fromPort: -1, toPort: -1}]}`}, "", ""},
		{shape{infra: "AzureCluster"}, "", ""},
	} {
		want := BeEmpty()
		if tt.closed != "" {
			want = ConsistOf(HavePrefix("Calico needs " + tt.closed + " between nodes"))
		}
		got := plan(t, tt.shape.String()+set(fmt.Sprintf("[{name: calico, values: {%s}}]", tt.values)))
		NewWithT(t).Expect(got["calico"]).To(And(HaveField("Action", "Deliver"), HaveField("Warnings", want)))
	}
}

func TestCCMWarnsOfRKE2sOwn(t *testing.T) {
	g := NewWithT(t)
	rke2 := shape{controlPlane: "RKE2ControlPlane"}
	g.Expect(plan(t, rke2.String()+set(allFour))["aws-ccm"].Warnings).To(ConsistOf(ContainSubstring("cloudProviderName")))
	rke2.spec = "serverConfig: {cloudProviderName: external}"
	g.Expect(plan(t, rke2.String()+set(allFour))["aws-ccm"].Warnings).To(BeEmpty())
}

func TestExamplesDeliverWithoutWarnings(t *testing.T) {
	for name, count := range map[string]int{"aws-kubeadm": 4, "flatcar": 3, "ignition": 1, "hosted-olm": 2} {
		NewWithT(t).Expect(planAll(t, "", "-f", filepath.Join("..", "examples", name))).To(HaveEach(And(
			HaveLen(count), HaveEach(And(HaveField("Action", "Deliver"), HaveField("Warnings", BeEmpty()))))), name)
	}
}

func TestIgnitionExampleBranches(t *testing.T) {
	g := NewWithT(t)
	snippet := func(cluster string) string {
		return renderOwn(t, "", "-f", "../examples/ignition", "--cluster", "ignition/"+cluster).field(t, "ConfigMap/ignition-control-plane", "data")
	}
	g.Expect(snippet("flatcar-v2")).To(And(ContainSubstring("2.3.0"), ContainSubstring("filesystem"), ContainSubstring("flatcar")))
	g.Expect(snippet("fcos-v3")).To(And(ContainSubstring("3.0.0"), Not(ContainSubstring("filesystem")), ContainSubstring("fcos")))
}
