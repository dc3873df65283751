package cluster_test

import (
	"fmt"
	"testing"
)

func TestWhatTheControlPlaneLeavesToACloudController(t *testing.T) {
	const pods = "  clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16]}}"
	kubeadm := func(kubelet, manager string) string {
		return fmt.Sprintf("kubeadmConfigSpec: {initConfiguration: {nodeRegistration: {kubeletExtraArgs: %s}}, clusterConfiguration: {controllerManager: {extraArgs: %s}}}", kubelet, manager)
	}
	for _, c := range []struct{ kind, spec, network, want string }{
		{"Kubeadm", "", pods, "CloudProvider= NodeCIDRs=true"},
		{"Kubeadm", "", "", "NodeCIDRs=false"},
		{"Kubeadm", "kubeadmConfigSpec: {clusterConfiguration: {networking: {podSubnet: 10.1.0.0/16}}}", "", "NodeCIDRs=true"},
		{"Kubeadm", kubeadm("{cloud-provider: gce}", "{allocate-node-cidrs: 'false'}"), pods, "CloudProvider=gce NodeCIDRs=false"},
		{"Kubeadm", kubeadm("[{name: v, value: '2'}, {name: cloud-provider, value: external}]", "[{name: allocate-node-cidrs, value: 'true'}]"), "", "CloudProvider=external NodeCIDRs=true"},
		{"Kubeadm", kubeadm("{cloud-provider: gce}", "{cloud-provider: external}"), pods, "CloudProvider=external"},
		{"Kubeadm", "kubeadmConfigSpec: {clusterConfiguration: {apiServer: {extraArgs: {cloud-provider: gce}}}}", pods, "CloudProvider="},
		{"RKE2", "serverConfig: {cloudProviderName: external}", "", "CloudProvider=external NodeCIDRs=true"},
		{"RKE2", "serverConfig: {kubeControllerManager: {extraArgs: [--allocate-node-cidrs=false]}}", pods, "NodeCIDRs=false"},
		{"KThrees", "kthreesConfigSpec: {agentConfig: {kubeletArgs: [cloud-provider=external]}}", pods, "CloudProvider=external NodeCIDRs=true"},
		{"K0smotron", "k0sConfig: {spec: {controllerManager: {extraArgs: {allocate-node-cidrs: false}}}}", pods, "NodeCIDRs=false"},
		{"Kamaji", "controllerManager: {extraArgs: [--cloud-provider=external]}", pods, "CloudProvider=external NodeCIDRs=true"},
	} {
		kind := c.kind + "ControlPlane"
		t.Run(c.kind, func(t *testing.T) {
			wantFacts(t, describe(t, plainCluster(kind, "GCPCluster", c.network), provider(kind, "c", "spec: {"+c.spec+"}")), c.want)
		})
	}
	wantFacts(t, describe(t, plainCluster("KubeadmControlPlane", "GCPCluster", pods)), "CloudProvider=? NodeCIDRs=? NodeFiles=? CopiedSecret= BareMetal=")
}

// workersOf returns a MachineDeployment, whose bootstrap template has those files. Its machine template is missing.
func workersOf(name, machineKind, files string) string {
	return fmt.Sprintf("apiVersion: cluster.x-k8s.io/v1beta2\nkind: MachineDeployment\nmetadata: {name: %s}\nspec: {clusterName: c, template: {spec: {bootstrap: {configRef: %s}, infrastructureRef: %s}}}\n---\n",
		name, ref("KubeadmConfigTemplate", name), ref(machineKind, name)) + provider("KubeadmConfigTemplate", name, "spec: {template: {spec: {files: ["+files+"]}}}")
}

func TestNodeFilesAreThoseWhereTheControllerRuns(t *testing.T) {
	workers := workersOf("a", "AzureMachineTemplate", "{path: /b}, {path: /a}, {path: /c}") + "\n---\n" + workersOf("b", "AzureMachineTemplate", "{path: /b}, {path: /a}, {path: /d}")
	for kind, want := range map[string]string{"KubeadmControlPlane": "[/own]", "KamajiControlPlane": "[/a,/b]"} {
		view := describe(t, plainCluster(kind, "AzureCluster", ""), provider(kind, "c", "spec: {kubeadmConfigSpec: {files: [{path: /own}]}}"), workers)
		wantFacts(t, view, "NodeFiles="+want)
	}
}

func TestHetznerFacts(t *testing.T) {
	const cloud, metal = "HCloudMachineTemplate", "HetznerBareMetalMachineTemplate"
	for _, c := range []struct{ kind, controlPlane, workers, spec, want string }{
		{"KubeadmControlPlane", cloud, cloud, "", "BareMetal= CopiedSecret=mine"},
		{"KubeadmControlPlane", cloud, metal, "skipCreatingHetznerSecretInWorkloadCluster: true", "BareMetal=some CopiedSecret="},
		{"KubeadmControlPlane", metal, cloud, "", "BareMetal=some"},
		{"KubeadmControlPlane", metal, metal, "", "BareMetal=all"},
		{"K0sControlPlane", cloud, metal, "", "BareMetal=all"}, // its controllers are no nodes
	} {
		wantFacts(t, describe(t, plainCluster(c.kind, "HetznerCluster", ""), workersOf("a", c.workers, ""),
			provider(c.kind, "c", "spec: {machineTemplate: {infrastructureRef: "+ref(c.controlPlane, "c")+"}}"),
			provider("HetznerCluster", "c", "spec: {hetznerSecretRef: {name: mine}, "+c.spec+"}")), c.want)
	}
	wantFacts(t, describe(t, plainCluster("KubeadmControlPlane", "HetznerCluster", "")), "BareMetal=? CopiedSecret=?")
}
