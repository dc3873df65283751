package bundles_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

const (
	onlyCilium     = "[{name: cilium}]"
	ciliumAgent    = "DaemonSet/cilium"
	ciliumOperator = "Deployment/cilium-operator"
	noKubeProxy    = "kubeadmConfigSpec: {initConfiguration: {skipPhases: [addon/kube-proxy]}}"
)

func ciliumConfig(t *testing.T, objects rendered) map[string]string {
	t.Helper()
	var config map[string]string
	NewWithT(t).Expect(json.Unmarshal([]byte(objects.field(t, "ConfigMap/cilium-config", "data")), &config)).To(Succeed())
	return config
}

func TestCiliumTakesThePodCIDRs(t *testing.T) {
	for cidrs, want := range map[string]string{
		"[10.1.0.0/16]":                 "true 10.1.0.0/16 24 | false   | ",
		"[10.1.0.0/24, 10.2.0.0/16]":    "true 10.1.0.0/24 10.2.0.0/16 26 | false   | ",
		"['fd00::/56']":                 "false   | true fd00::/56 72 | ipv6",
		"['fd00::/112', 172.16.0.0/12]": "true 172.16.0.0/12 24 | true fd00::/112 120 | ",
	} {
		c := ciliumConfig(t, render(t, shape{cidrs: cidrs}.String()+set(onlyCilium)))
		family := func(name string) string {
			return c["enable-"+name] + " " + c["cluster-pool-"+name+"-cidr"] + " " + c["cluster-pool-"+name+"-mask-size"]
		}
		NewWithT(t).Expect(family("ipv4") + " | " + family("ipv6") + " | " + c["underlay-protocol"]).To(Equal(want))
	}
	NewWithT(t).Expect(plan(t, shape{cidrs: "[]"}.String()+set(onlyCilium))["cilium"]).
		To(And(HaveField("Action", "Error"), HaveField("Reason", ContainSubstring("spec.clusterNetwork.pods.cidrBlocks"))))
}

func TestCiliumReplacesAMissingKubeProxy(t *testing.T) {
	at := func(s shape, host string) string {
		return strings.Replace(s.String(), "  clusterNetwork:", "  controlPlaneEndpoint: {host: '"+host+"', port: 443}\n  clusterNetwork:", 1)
	}
	eks := shape{controlPlane: "AWSManagedControlPlane", spec: "vpcCni: {disable: true}, kubeProxy: {disable: true}"}
	for input, want := range map[string]string{
		at(shape{}, "api.example.com"):                                                                               "false",
		at(shape{spec: noKubeProxy}, "[fd00::1]"):                                                                    "true fd00::1 443",
		at(eks, "https://api.example.com"):                                                                           "true api.example.com 443",
		shape{controlPlane: "KamajiControlPlane"}.String():                                                           "true known-only-live.invalid 6443",
		at(shape{annotations: "fitout.cluster.x-k8s.io/kube-proxy: 'false'"}, "a"):                                   "true a 443",
		shape{spec: noKubeProxy, annotations: "facts.fitout.cluster.x-k8s.io/direct-api: 'localhost:7445'"}.String(): "true localhost 7445",
	} {
		objects := render(t, input+set(onlyCilium))
		for _, workload := range []string{ciliumAgent, ciliumOperator} {
			got := ciliumConfig(t, objects)["kube-proxy-replacement"]
			for _, variable := range objects.pod(t, workload).Containers[0].Env {
				if strings.HasPrefix(variable.Name, "KUBERNETES_SERVICE_") {
					got += " " + variable.Value
				}
			}
			NewWithT(t).Expect(got).To(Equal(want), input)
		}
	}
}

func TestEveryCiliumStartsOnOneBareNode(t *testing.T) {
	for _, version := range []string{"1.17.18", "1.18.12", "1.19.6", "1.20.0"} {
		g := NewWithT(t)
		objects := render(t, shape{}.String()+set("[{name: cilium, version: "+version+"}]"))
		bare := newNode(controlPlane, "true")
		bare.Spec.Taints = append(bare.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule})
		for _, pod := range objects.pods(t) {
			g.Expect(pod.HostNetwork && fits(pod, bare)).To(BeTrue(), version)
			g.Expect(fmt.Sprint(pod.Volumes)).NotTo(ContainSubstring("Path:/usr"))
		}
		g.Expect(objects.field(t, ciliumOperator, "spec.replicas")).To(Equal("1"))
		g.Expect(fits(objects.pod(t, ciliumOperator), node("worker", "", corev1.TaintNodeUnschedulable+":NoSchedule"))).To(BeFalse())
		g.Expect(objects).NotTo(HaveKey(HavePrefix("Secret/")))

		const all = "{hubble: {enabled: true, relay: {enabled: true}, ui: {enabled: true}}, nodeinit: {enabled: true}, clustermesh: {useAPIServer: true}," +
			" authentication: {enabled: true, mutual: {spire: {enabled: true}}}}"
		for _, pod := range render(t, shape{}.String()+set("[{name: cilium, version: "+version+", values: "+all+"}]", "imageRegistry: r.example.com/k8s")).pods(t) {
			g.Expect(append(pod.Containers, pod.InitContainers...)).To(HaveEach(HaveField("Image", MatchRegexp(`^r.example.com/k8s/\w+/[-\w]+:.+@sha256:`))))
		}
	}
}

func TestCiliumOnTalosLoadsNoModules(t *testing.T) {
	g, talos := NewWithT(t), shape{controlPlane: "TalosControlPlane"}
	g.Expect(plan(t, talos.String()+set(onlyCilium))["cilium"].Action).To(Equal("Skip"))
	talos.annotations = "facts.fitout.cluster.x-k8s.io/cni: none"
	g.Expect(render(t, talos.String()+set(onlyCilium)).field(t, ciliumAgent, "spec")).NotTo(Or(ContainSubstring("SYS_MODULE"), ContainSubstring("mount-cgroup")))
}

func TestCiliumSkipsAnotherCNI(t *testing.T) {
	for _, kind := range []string{"RKE2ControlPlane", "KThreesControlPlane", "K0sControlPlane", "AWSManagedControlPlane", "GCPManagedControlPlane", "VCluster"} {
		NewWithT(t).Expect(plan(t, shape{controlPlane: kind}.String()+set("[{name: cilium, adopt: true}]"))["cilium"].Action).To(Equal("Skip"), kind)
	}
}

func TestCiliumWarns(t *testing.T) {
	open := "cni: {cniIngressRules: [{protocol: udp, fromPort: 8472, toPort: 8472}, {protocol: tcp, fromPort: 4240, toPort: 4240}]}"
	for _, tt := range []struct {
		shape
		entry, want string
	}{
		{shape{}, "", "Cilium needs tcp 4240 (health checks), udp 8472 (VXLAN) between nodes; add that to spec.network.cni"},
		{shape{network: open}, "", ""},
		{shape{infra: "DockerCluster"}, "values: {hubble: null, encryption: null, ipam: null}", ""},
		{shape{}, "values: {routingMode: native, healthChecking: false}", ""},
		{shape{network: open}, "values: {tunnelProtocol: geneve}", "needs udp 6081 (Geneve) between"},
		{shape{network: open}, "values: {tunnelPort: 8223, encryption: {enabled: true, type: wireguard}}", "needs udp 51871 (WireGuard), udp 8223 (VXLAN) between"},
		{shape{network: open, cidrs: "[10.1.0.0/24]"}, "", "has room for 4 nodes"},
		{shape{network: open, cidrs: "['fd00::/56']", minor: "1.32"}, "version: 1.17.18", "no tunnels over IPv6"},
		{shape{network: open, spec: noKubeProxy}, "", "known only live"},
		{shape{network: open, spec: noKubeProxy, annotations: "facts.fitout.cluster.x-k8s.io/direct-api: 'a:1'"}, "values: {kubeProxyReplacement: false}", "no Service will work"},
	} {
		g, d := NewWithT(t), plan(t, tt.String()+set("[{name: cilium, "+tt.entry+"}]"))["cilium"]
		if g.Expect(d.Action).To(Equal("Deliver"), d.Reason); tt.want == "" {
			g.Expect(d.Warnings).To(BeEmpty())
		} else {
			g.Expect(d.Warnings).To(ConsistOf(ContainSubstring(tt.want)))
		}
	}
}
