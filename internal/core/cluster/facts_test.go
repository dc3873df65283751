package cluster_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

func TestControlPlanes(t *testing.T) {
	const k3sOff = `spec: {kthreesConfigSpec: {serverConfig: {disableCloudController: false}, files: [{path: /etc/rancher/k3s/config.yaml.d/net.yaml, content: "flannel-backend: none"}]}}`
	for _, tt := range []struct{ kind, infra, body, want string }{
		{"KubeadmControlPlane", "AWSCluster", "", "Distribution=kubeadm Infrastructure=aws Region=infra-1 Hosted=false CNI= CCM="},
		{"RKE2ControlPlane", "AWSCluster", "", "Distribution=rke2 CNI=canal CCM=rke2"},
		{"RKE2ControlPlane", "AWSCluster", "spec: {serverConfig: {cni: none, cloudProviderName: external}}", "CNI= CCM="},
		{"RKE2ControlPlane", "AWSCluster", "spec: {serverConfig: {cni: cilium, disableComponents: {kubernetesComponents: [cloudController]}}}", "CNI=cilium CCM="},
		{"KThreesControlPlane", "DockerCluster", "", "Distribution=k3s Infrastructure=docker CNI=flannel CCM="},
		{"KThreesControlPlane", "DockerCluster", k3sOff, "CNI= CCM=k3s"},
		{"KThreesControlPlane", "DockerCluster", strings.Replace(k3sOff, `"flannel`, `"# flannel`, 1), "CNI=flannel"},
		{"AWSManagedControlPlane", "AWSManagedCluster", "spec: {region: cp-1}", "Distribution=eks Infrastructure=aws Region=cp-1 Hosted=true CNI=vpc-cni CCM=eks NodePools=[]"},
		{"AWSManagedControlPlane", "AWSManagedControlPlane", "spec: {vpcCni: {disable: true}, addons: [{name: z}, {name: a}]}", "Infrastructure=aws CNI= ManagedAddons=[a,z]"},
		{"AWSManagedControlPlane", "AWSManagedCluster", "spec: {bootstrapSelfManagedAddons: false}", "CNI="},
		{"AWSManagedControlPlane", "AWSManagedCluster", "spec: {bootstrapSelfManagedAddons: false, addons: [{name: vpc-cni}]}", "CNI=vpc-cni"},
		{"ROSAControlPlane", "ROSACluster", "spec: {version: 4.17.1}", "Infrastructure=aws CNI=rosa ManagedAddons=[aws-ebs-csi-driver] KubernetesMinor=?"},
		{"AzureManagedControlPlane", "AzureManagedCluster", "spec: {location: cp-1}", "Distribution=aks Infrastructure=azure Region=cp-1 CNI=azure CCM=aks"},
		{"AzureManagedControlPlane", "AzureManagedCluster", "spec: {networkPlugin: none}", "CNI="},
		{"GCPManagedControlPlane", "GCPManagedCluster", "spec: {location: infra-1-a, controlPlaneVersion: 1.33.2-gke.1}", "Distribution=gke Infrastructure=gcp Region=infra-1 CNI=gke KubernetesMinor=1.33"},
		{"KamajiControlPlane", "KubevirtCluster", "", "Distribution=kamaji Infrastructure=kubevirt Hosted=true SharedNodes=false CNI= CCM="},
		{"K0smotronControlPlane", "RemoteCluster", "", "Hosted=true CNI=kuberouter"},
		{"K0smotronControlPlane", "AWSCluster", "spec: {k0sConfig: {spec: {network: {provider: custom}}}}", "Hosted=true CNI= CCM="},
		{"K0sControlPlane", "AWSCluster", "", "Distribution=k0s Hosted=true"},
		{"K0sControlPlane", "AWSCluster", "spec: {k0sConfigSpec: {args: [--enable-worker]}}", "Hosted=false CNI=kuberouter"},
		{"VCluster", "VCluster", "", "Distribution=vcluster Infrastructure=vcluster Hosted=true SharedNodes=true CNI=host"},
		{"NestedControlPlane", "NestedCluster", "", "Distribution=nested Hosted=true SharedNodes=true CCM=host"},
		{"TalosControlPlane", "AWSCluster", "", "Distribution=talos Hosted=false CNI=unknown CCM="},
		{"OtherControlPlane", "AWSCluster", "", "Distribution=other Hosted=true CNI=unknown CCM=unknown"},
		{"OtherControlPlane", "AWSCluster", "spec: {machineTemplate: {infrastructureRef: {kind: M, name: m}}}", "Hosted=false CNI= CCM="},
		{"OtherControlPlane", "AWSCluster", "spec: {machineTemplate: {infrastructureRef: {kind: M, name: m}}}\nstatus: {externalManagedControlPlane: true}", "Hosted=true CNI=unknown"},
		{"RKE2ControlPlane", "AWSCluster", "spec: {serverConfig: [of, the, wrong, type]}", "CNI=canal"},
	} {
		t.Run(tt.kind, func(t *testing.T) {
			wantFacts(t, describe(t, plainCluster(tt.kind, tt.infra, ""),
				provider(tt.infra, "c", "spec: {region: infra-1}"), provider(tt.kind, "c", tt.body)), tt.want)
		})
	}
}

func TestKubernetesMinor(t *testing.T) {
	const topology = "  topology: {classRef: {name: k}, version: v1.36.0}\n"
	const mirrored = topology + "status: {controlPlane: {versions: [{version: v1.32.1}, {version: v1.33.0}]}}"
	for _, tt := range []struct{ cluster, controlPlane, want string }{
		{topology, "spec: {version: v1.35.0}\nstatus: {versions: [{version: v1.35.0}, {version: v1.34.9}]}", "1.34"},
		{topology, "spec: {version: v1.35.0}\nstatus: {version: v1.34.2-eks-1}", "1.34"},
		{topology, "status: {version: v1.9.1+rke2r1, versions: [{version: v1.10.0}]}", "1.9"},
		{mirrored, "spec: {version: v1.35.0}", "1.32"},
		{mirrored, "status: {version: v1.33.0}", "1.33"},
		{topology, `spec: {version: "1.35"}`, "1.35"},
		{topology, "spec: {version: v0.0.0}", "1.36"},
		{"", "", "?"},
	} {
		wantFacts(t, describe(t, plainCluster("KubeadmControlPlane", "AWSCluster", tt.cluster),
			provider("KubeadmControlPlane", "c", tt.controlPlane)), "KubernetesMinor="+tt.want)
	}
}

func TestNetworks(t *testing.T) {
	for network, want := range map[string]string{
		"{}": "PodCIDRs=[] ServiceCIDRs=[] IPFamilies=[ipv4]",
		"{pods: {cidrBlocks: ['fd00::/56', 10.1.0.0/16, 10.2.0.0/16]}}": "PodCIDRs=[fd00::/56,10.1.0.0/16,10.2.0.0/16] IPFamilies=[ipv6,ipv4]",
		"{services: {cidrBlocks: ['fd01::/108']}}":                      "ServiceCIDRs=[fd01::/108] IPFamilies=[ipv6]",
		"{pods: {cidrBlocks: [10.1.0.0]}}":                              "PodCIDRs=? IPFamilies=? ServiceCIDRs=[]",
	} {
		wantFacts(t, describe(t, plainCluster("KubeadmControlPlane", "AWSCluster", "  clusterNetwork: "+network)), want)
	}
}

func TestIngressRules(t *testing.T) {
	for network, want := range map[string]string{
		"{}":                                     "[{tcp 179 179} {4 0 65535}]",
		"{cni: {}}":                              "[]",
		"{securityGroupOverrides: {node: sg-1}}": "[{all 0 65535}]",
		`{cni: {cniIngressRules: [{protocol: "-1", fromPort: -1, toPort: -1}, {protocol: udp, fromPort: 1, toPort: 9}]}}`: "[{all 0 65535} {udp 1 9}]",
	} {
		view := describe(t, plainCluster("KubeadmControlPlane", "AWSCluster", ""), provider("AWSCluster", "c", "spec: {network: "+network+"}"))
		wantEqual(t, fmt.Sprint(view.Facts.CNIIngressRules), want)
	}
}

func TestOpenStackIngressRules(t *testing.T) {
	const (
		both   = "direction: ingress, remoteManagedGroups: [controlplane, worker]"
		calico = `{protocol: tcp, portRangeMin: 179, portRangeMax: 179, ` + both + `}, {protocol: "4", ` + both + `}`
		vxlan  = "protocol: udp, portRangeMin: 4789, portRangeMax: 4789, "
		ipip   = "[{4 0 65535} {tcp 179 179}] ipip"
		open   = "[{all 0 65535}] "
	)
	groups := func(text string) string { return "managedSecurityGroups: {" + text + "}" }
	all := func(rules string) string { return groups("allNodesSecurityGroupRules: [" + rules + "]") }
	for _, tt := range []struct{ controlPlane, spec, want string }{
		{"Kubeadm", "", open},
		{"Kubeadm", groups(""), "[] "},
		{"Kubeadm", groups("allowAllInClusterTraffic: true"), open},
		{"Kubeadm", groups("") + ", disablePortSecurity: true", open},
		{"Kubeadm", groups("") + ", managedNetwork: {enablePortSecurity: false}", open},
		{"Kubeadm", all(calico), ipip},
		{"Kubeadm", groups("clusterNodesSecurityGroupRules: [" + calico + "]"), ipip},
		{"Kubeadm", all(calico + ", {" + vxlan + both + "}"), "[{4 0 65535} {tcp 179 179} {udp 4789 4789}] "},
		{"Kubeadm", all(calico + ", {" + vxlan + "direction: egress}, {" + vxlan + both + ", etherType: IPv6}"), ipip},
		{"Kubeadm", all(calico + ", {" + vxlan + "direction: ingress, remoteManagedGroups: [worker, bastion]}"), ipip},
		{"Kubeadm", all(calico + ", {direction: ingress, remoteIPPrefix: 10.6.0.0/24}"), open},
		{"Kubeadm", all("{protocol: TCP, " + both + "}, {protocol: ipip, " + both + "}"), "[{4 0 65535} {tcp 0 65535}] ipip"},
		{"Kubeadm", groups("workerNodesSecurityGroupRules: [" + calico + "]"), "[] "},
		{"Kamaji", groups("workerNodesSecurityGroupRules: [" + calico + "]"), ipip},
		{"Kubeadm", groups("workerNodesSecurityGroupRules: [" + calico + "], controlPlaneNodesSecurityGroupRules: [{" + both + "}]"), ipip},
	} {
		facts := describe(t, plainCluster(tt.controlPlane+"ControlPlane", "OpenStackCluster", ""), provider("OpenStackCluster", "c", "spec: {"+tt.spec+"}")).Facts
		if got := fmt.Sprint(facts.CNIIngressRules, " ", facts.Encapsulation); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.spec, got, tt.want)
		}
	}
	wantFacts(t, describe(t, plainCluster("KubeadmControlPlane", "OpenStackCluster", "")), "CNIIngressRules=? Encapsulation=?")
}

func TestKubeletDir(t *testing.T) {
	for _, tt := range []struct{ kind, own, workers, want string }{
		{"Kubeadm", "", "", "/var/lib/kubelet"},
		{"MicroK8s", "", "", "/var/snap/microk8s/common/var/lib/kubelet"},
		{"K0s", "--enable-worker", "", "/var/lib/k0s/kubelet"},
		{"K0smotron", "", "", "/var/lib/k0s/kubelet"},
		{"K0smotron", "", "--data-dir, /data/", "/data/kubelet"},
		{"K0s", "--data-dir=/other", `--data-dir=/data, '--kubelet-root-dir="/var/lib/kubelet"'`, "/var/lib/kubelet"},
		{"K0smotron", "", `'--kubelet-extra-args="--root-dir=/var/lib/kubelet --v=2"', --kubelet-root-dir=/other`, "/var/lib/kubelet"},
		{"K0s", "--enable-worker", "--kubelet-root-dir /var/lib/kubelet", "?"},
	} {
		kind := tt.kind + "ControlPlane"
		wantFacts(t, describe(t, plainCluster(kind, "AWSCluster", ""), provider(kind, "c", "spec: {k0sConfigSpec: {args: ["+tt.own+"]}}"),
			workers("MachineDeployment", "a", "K0sWorkerConfigTemplate", "AWSMachineTemplate"),
			provider("K0sWorkerConfigTemplate", "a", "spec: {template: {spec: {args: ["+tt.workers+"]}}}")), "KubeletDir="+tt.want)
	}
}

func TestOpenShift(t *testing.T) {
	hosted := plainCluster("HostedControlPlane", "AWSCluster", "")
	wantFacts(t, describe(t, hosted), "OpenShift=false")
	wantFacts(t, describe(t, strings.Replace(hosted, "test.cluster.x-k8s.io", "hypershift.openshift.io", 1)), "OpenShift=true")
}

func workers(kind, name, bootstrap, machine string) string {
	return fmt.Sprintf("apiVersion: cluster.x-k8s.io/v1beta2\nkind: %s\nmetadata: {name: %s}\nspec: {clusterName: c, template: {spec: {bootstrap: {configRef: %s}, infrastructureRef: %s}}}",
		kind, name, ref(bootstrap, name), ref(machine, name))
}

func TestMixedPools(t *testing.T) {
	view := describe(t, plainCluster("KubeadmControlPlane", "AWSCluster", ""), provider("AWSCluster", "c", ""),
		provider("KubeadmControlPlane", "c", "spec: {kubeadmConfigSpec: {format: ignition}, machineTemplate: {spec: {infrastructureRef: "+ref("AWSMachineTemplate", "cp")+"}}}"),
		provider("AWSMachineTemplate", "cp", "spec: {template: {spec: {imageLookupBaseOS: flatcar-stable}}}"),
		workers("MachinePool", "b", "RKE2Config", "AWSMachinePool"),
		provider("RKE2Config", "b", "spec: {agentConfig: {format: ignition}}"),
		provider("AWSMachinePool", "b", `spec: {ignition: {version: "3.4"}, awsLaunchTemplate: {imageLookupBaseOS: fedora-coreos}}`),
		workers("MachineDeployment", "a", "OtherConfigTemplate", "AWSMachineTemplate"),
		provider("OtherConfigTemplate", "a", ""), provider("AWSMachineTemplate", "a", ""),
		"apiVersion: cluster.x-k8s.io/v1beta2\nkind: Machine\nmetadata: {name: m, labels: {cluster.x-k8s.io/deployment-name: a}}\nspec: {clusterName: c}\nstatus: {nodeInfo: {osImage: Ubuntu 24.04 LTS}}",
		workers("MachineDeployment", "k", "K0sWorkerConfigTemplate", "AWSMachineTemplate"), provider("AWSMachineTemplate", "k", ""),
		provider("K0sWorkerConfigTemplate", "k", "spec: {template: {spec: {provisioner: {ignition: {variant: fcos}}}}}"),
	)
	wantFacts(t, view, "Ignition=true IgnitionVersion=mixed OS=mixed")
	wantEqual(t, view.Facts.NodePools, []cluster.NodePool{
		{Name: "control-plane", Kind: "ControlPlane", Ignition: true, IgnitionVersion: "2.3", OS: "flatcar"},
		{Name: "a", Kind: "MachineDeployment", OS: "ubuntu"},
		{Name: "b", Kind: "MachinePool", Ignition: true, IgnitionVersion: "3.4", OS: "fcos"},
		{Name: "k", Kind: "MachineDeployment", Ignition: true, IgnitionVersion: "3", OS: "fcos"},
	})
}

func TestKindsAloneGiveWhatTheyCan(t *testing.T) {
	view := describe(t, plainCluster("KubeadmControlPlane", "AWSCluster", ""))
	wantFacts(t, view, "Infrastructure=aws Distribution=kubeadm Hosted=false CNI= CCM= Region=? CNIIngressRules=? Ignition=?")
	wantText(t, view.Unknown["Facts.Region"], "AWSCluster default/c does not exist", v1alpha1.FactPrefix+"region")
	wantFacts(t, describe(t, plainCluster("RKE2ControlPlane", "DockerCluster", "")), "Hosted=false CNI=? CCM=? ManagedAddons=[]")
	wantFacts(t, describe(t, plainCluster("OtherControlPlane", "DockerCluster", "")), "Hosted=? CNI=? Distribution=other")
}

func TestClusterWithoutReferences(t *testing.T) {
	const head = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\n"
	wantEqual(t, keys(describe(t, head).Unknown), "Facts.KubernetesMinor")

	view := describe(t, head+"spec: {topology: {classRef: {name: k}, version: v1.34.0}}")
	wantFacts(t, view, "KubernetesMinor=1.34 Infrastructure=? Distribution=? CNI=? Hosted=? Ignition=? PodCIDRs=[]")
	wantText(t, view.Unknown["ControlPlane"], "spec.controlPlaneRef")
}

type failing struct {
	cluster.Reader
	kind string
}

func (f failing) Get(ref cluster.Ref) (*unstructured.Unstructured, error) {
	if ref.Kind == f.kind {
		return nil, errors.New("refused")
	}
	return f.Reader.Get(ref)
}

func (f failing) OfCluster(kind, namespace, name string) (objects, error) {
	if kind == f.kind {
		return nil, errors.New("refused")
	}
	return f.Reader.OfCluster(kind, namespace, name)
}

func TestFailedReadMarksOnlyWhatNeedsIt(t *testing.T) {
	all := parse(t, plainCluster("RKE2ControlPlane", "AWSCluster", "  topology: {classRef: {name: k}, version: v1.36.0}"),
		"apiVersion: cluster.x-k8s.io/v1beta2\nkind: ClusterClass\nmetadata: {name: k}",
		provider("RKE2ControlPlane", "c", "status: {version: v1.35.0}"), provider("AWSCluster", "c", ""))
	for kind, want := range map[string]string{
		"RKE2ControlPlane": "ControlPlane Facts.CCM Facts.CNI Facts.CloudProvider Facts.DirectAPI Facts.Ignition Facts.IgnitionVersion Facts.KubeProxy Facts.KubernetesMinor Facts.MetricsServer Facts.NodeCIDRs Facts.NodeFiles Facts.NodePools Facts.OS",
		"AWSCluster":       "Facts.CNIIngressRules Facts.IdentitySecret Facts.NodePools Facts.OS Facts.Region InfraCluster",
		"MachinePool":      "Facts.Ignition Facts.IgnitionVersion Facts.NodePools Facts.OS",
		"Machine":          "Facts.NodePools Facts.OS",
		"ClusterClass":     "Variables",
	} {
		wantEqual(t, keys(cluster.Describe(clusterIn(t, all), failing{cluster.NewIndex(all), kind}).Unknown), want)
	}
}

func annotated(t *testing.T, annotations map[string]string) cluster.View {
	t.Helper()
	c := clusterIn(t, parse(t, plainCluster("OtherControlPlane", "AWSCluster", "")))
	c.Annotations = map[string]string{}
	for name, value := range annotations {
		c.Annotations[v1alpha1.FactPrefix+name] = value
	}
	return cluster.Describe(c, cluster.NewIndex(nil))
}

func TestOverrides(t *testing.T) {
	view := annotated(t, map[string]string{
		"cni": "none", "ccm": "Own", "hosted": "true", "region": "r-1", "kubernetes-minor": "v1.33.2",
		"pod-cidrs": "fd00::/56, 10.0.0.0/8", "cni-ingress-rules": "tcp:179,UDP:1-9,4", "managed-addons": "none",
	})
	wantFacts(t, view, "CNI= CCM=own Hosted=true Region=r-1 KubernetesMinor=1.33 IPFamilies=[ipv6,ipv4] ManagedAddons=[]")
	wantEqual(t, fmt.Sprint(view.Facts.CNIIngressRules), "[{tcp 179 179} {udp 1 9} {4 0 65535}]")
	wantEqual(t, len(view.Warnings), 0)
}

func TestMalformedOverrideHoldsItsFact(t *testing.T) {
	for _, tt := range [][3]string{
		{"infrastructure", "", "Infrastructure"}, {"infrastructure", "a: b", "Infrastructure"}, {"shared-nodes", "yes", "SharedNodes"},
		{"pod-cidrs", "10.0.0.0/33", "PodCIDRs"}, {"ip-families", "ipv4,ipv4", "IPFamilies"}, {"kubernetes-minor", "34", "KubernetesMinor"},
		{"cni-ingress-rules", "tcp:99999", "CNIIngressRules"}, {"encapsulation", "geneve", "Encapsulation"}, {"kubelet-dir", "var/lib", "KubeletDir"},
	} {
		view := annotated(t, map[string]string{tt[0]: tt[1]})
		wantText(t, view.Unknown["Facts."+tt[2]], tt[0]+" is invalid")
		wantEqual(t, len(view.Warnings), 1)
	}
	wantText(t, strings.Join(annotated(t, map[string]string{"regoin": "x"}).Warnings, ""), "regoin names no fact", "region")
}

func TestEveryFactReachesTemplatesAndHasAnAnnotation(t *testing.T) {
	view := annotated(t, nil)
	for field, value := range reflect.ValueOf(view.Facts).Fields() {
		if at(view, "Facts."+field.Name) == nil || value.Kind() == reflect.Slice && value.IsNil() {
			t.Errorf("%s is missing or nil", field.Name)
		}
		if (cluster.AnnotationFor(field.Name) == "") != (field.Name == "NodePools") {
			t.Errorf("%s has the annotation %q", field.Name, cluster.AnnotationFor(field.Name))
		}
	}
}
