package cluster_test

import (
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/cluster"
)

func agentText(a cluster.Agent) string {
	text := map[bool]string{true: "host", false: "pod"}[a.HostNetwork]
	if a.API.IsValid() {
		text += " " + a.API.String()
	}
	if a.Guessed {
		text += " guessed"
	}
	return text
}

func TestNeededAgent(t *testing.T) {
	const unreadable = "?"
	talos := func(config string) string { return "controlPlaneConfig: {controlplane: {" + config + "}}" }
	for _, test := range []struct{ kind, spec, want string }{
		{"Kubeadm", "", "host"},
		{"Kubeadm", "kubeadmConfigSpec: {initConfiguration: {skipPhases: [addon/kube-proxy]}}", "host api:6443"},
		{"Kubeadm", "kubeadmConfigSpec: {initConfiguration: {skipPhases: [addon]}}", "host api:6443"},
		{"Kubeadm", "kubeadmConfigSpec: {initConfiguration: {skipPhases: [addon/coredns]}}", "host"},
		{"Kubeadm", unreadable, "host guessed"},
		{"RKE2", "", "pod"},
		{"RKE2", unreadable, "host guessed"},
		{"RKE2", "serverConfig: {cni: none}", "host"},
		{"RKE2", "serverConfig: {cloudProviderName: external}", "host"},
		{"RKE2", "serverConfig: {cni: cilium, disableComponents: {kubernetesComponents: [kubeProxy]}}", "pod api:6443"},
		{"RKE2", `files: [{path: /etc/rancher/rke2/config.yaml.d/a.yaml, content: "disable-kube-proxy: 'true'"}]`, "host api:6443"},
		{"RKE2", `files: [{path: /etc/other.yaml, content: "disable-kube-proxy: true"}]`, "pod"},
		{"KThrees", "kthreesConfigSpec: {serverConfig: {disableCloudController: false}}", "pod"},
		{"KThrees", `kthreesConfigSpec: {files: [{path: /etc/rancher/k3s/config.yaml.d/a.yaml, content: "disable-kube-proxy: true"}]}`, "host api:6443"},
		{"K0s", "", "pod"},
		{"K0s", "k0sConfigSpec: {k0s: {spec: {network: {kubeProxy: {disabled: true}}}}}", "host api:6443"},
		{"K0s", `k0sConfigSpec: {args: [--disable-components, "helm,kube-proxy"]}`, "host api:6443"},
		{"K0smotron", "controllerPlaneFlags: [--disable-components=kube-proxy]", "host api:6443"},
		{"K0smotron", "k0sConfig: {spec: {network: {kubeProxy: {disabled: true}}}}", "host api:6443"},
		{"Talos", "", "pod"},
		{"Talos", unreadable, "pod guessed"},
		{"Talos", talos("configPatches: [{op: add, path: /cluster/proxy, value: {disabled: true}}, {op: remove}]"), "pod api:6443"},
		{"Talos", talos(`strategicPatches: ["machine: {}\n---\ncluster: {proxy: {disabled: true}}"]`), "pod api:6443"},
		{"Talos", talos(`strategicPatches: ["{kind: KubeProxyConfig, enabled: false}"]`), "pod api:6443"},
		{"Talos", talos(`data: "cluster: {proxy: {disabled: true}}", configPatches: [{op: replace, path: /cluster/proxy/disabled, value: false}]`), "pod"},
		{"Kamaji", "addons: {kubeProxy: {}}", "host"},
		{"Kamaji", "addons: {coreDNS: {}}", "host api:6443"},
		{"AWSManaged", "", "pod"},
		{"AWSManaged", "kubeProxy: {disable: true}", "host api:6443"},
		{"AWSManaged", "bootstrapSelfManagedAddons: false", "host api:6443"},
		{"AWSManaged", "bootstrapSelfManagedAddons: false, addons: [{name: kube-proxy}, {name: vpc-cni}]", "pod"},
		{"GCPManaged", unreadable, "pod"},
		{"Nested", unreadable, "pod"},
	} {
		kind := test.kind + "ControlPlane"
		texts := []string{plainCluster(kind, "DockerCluster", "  controlPlaneEndpoint: {host: api, port: 6443}")}
		if test.spec != unreadable {
			texts = append(texts, provider(kind, "c", "spec: {"+test.spec+"}"))
		}
		if got := agentText(describe(t, texts...).NeededAgent()); got != test.want {
			t.Errorf("%s {%s}: got %q, want %q", kind, test.spec, got, test.want)
		}
	}
}

func TestTheAgentsEndpoint(t *testing.T) {
	plane := strings.Replace(provider("KubeadmControlPlane", "c", ""), "name: c", `name: c, annotations: {controlplane.cluster.x-k8s.io/skip-kube-proxy: ""}`, 1)
	for endpoint, want := range map[string]string{
		`{host: "https://a.eks.example", port: 443}`: "host a.eks.example:443",
		`{host: "[fd00::1]", port: 6443}`:            "host [fd00::1]:6443",
		`{host: api}`:                                "host guessed",
	} {
		view := describe(t, plainCluster("KubeadmControlPlane", "DockerCluster", "  controlPlaneEndpoint: "+endpoint), plane)
		wantEqual(t, agentText(view.NeededAgent()), want)
	}
}

func TestAgentAsStated(t *testing.T) {
	old := cluster.Agent{HostNetwork: true, API: clusterv1.APIEndpoint{Host: "old", Port: 1}}
	for _, test := range []struct {
		before                  cluster.Agent
		annotation, value, want string
	}{
		{old, "", "", "host new:2"},
		{old, cluster.HostNetworkAnnotation, "false", "pod new:2"},
		{old, cluster.HostNetworkAnnotation, "off", "host new:2"},
		{old, cluster.KubeProxyAnnotation, "true", "host"},
		{cluster.Agent{}, "", "", "pod"},
		{cluster.Agent{}, cluster.HostNetworkAnnotation, "true", "host"},
		{cluster.Agent{}, cluster.KubeProxyAnnotation, "false", "pod new:2"},
	} {
		c := &clusterv1.Cluster{Spec: clusterv1.ClusterSpec{ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "new", Port: 2}}}
		c.Annotations = map[string]string{test.annotation: test.value}
		wantEqual(t, agentText(test.before.AsStated(c)), test.want)
		wantEqual(t, cluster.CheckAgentAnnotations(c) != nil, test.value == "off")
	}
	wantEqual(t, old.AsStated(&clusterv1.Cluster{}), old)
}
