package registration_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestTheAgentsNetworkIsChosenOnce(t *testing.T) {
	const (
		rke2     = "controlplane.cluster.x-k8s.io/v1beta2 RKE2ControlPlane"
		noCNI    = "spec: {serverConfig: {cni: none}}"
		noProxy  = "spec: {serverConfig: {cni: cilium, disableComponents: {kubernetesComponents: [kubeProxy]}}}"
		onPod    = "<nil> <nil>"
		onHost   = "true [map[name:FLEET_AGENT_METRICS_BIND_ADDRESS value::18080] map[name:FLEET_AGENT_PROBE_BIND_ADDRESS value::18081]]"
		direct   = "<nil> [map[name:KUBERNETES_SERVICE_HOST value:api] map[name:KUBERNETES_SERVICE_PORT value:6443]]"
		annotate = "metadata: {annotations: {" + v1alpha1.Prefix + "%s: %q}}"
	)
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet(), testenv.Provider("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane"))
	agent := func(name string) AsyncAssertion {
		w.registered("prod/" + name)
		return w.Eventually(func() string {
			return fmt.Sprintf("%v %v", w.read(fleetCluster, "prod/"+name, "spec", "hostNetwork"), w.read(fleetCluster, "prod/"+name, "spec", "agentEnvVars"))
		})
	}
	// change returns once the controller has seen the new control plane.
	change := func(name, spec string) {
		w.apply(rke2, "prod/"+name, spec)
		w.soon(fleetCluster, "prod/"+name, "spec", "templateValues", "ControlPlane", "spec").Should(Equal(w.decode(spec)["spec"]))
	}
	for name, plane := range map[string]string{"canal": "spec: {}", "bare": noCNI, "cilium": noProxy, "late": "", "running": "", "typo": "spec: {}"} {
		if plane != "" {
			w.apply(rke2, "prod/"+name, plane)
		}
		w.addCluster("prod/"+name, "spec: {controlPlaneEndpoint: {host: api, port: 6443}, controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: RKE2ControlPlane, name: "+name+"}}")
	}
	w.patch(capiCluster, "prod/typo", fmt.Sprintf(annotate, "kube-proxy", "none"))
	w.start(registration.Options{})
	for name, want := range map[string]string{"canal": onPod, "bare": onHost, "cilium": direct, "late": onHost, "running": onHost} {
		agent(name).Should(Equal(want), name)
	}

	t.Log("a guess is made good, unless the agent runs")
	w.patch(fleetCluster, "prod/running", checkIn)
	w.Eventually(w.lookup).WithArguments("prod/running").Should(HaveField("AgentLastSeen", Not(BeZero())))
	change("late", noProxy)
	change("running", noProxy)
	agent("late").Should(Equal(direct))
	agent("running").Should(Equal(onHost))

	t.Log("other facts, or none, change nothing")
	change("bare", noProxy)
	change("canal", noCNI)
	w.remove(rke2, "prod/cilium")
	w.start(registration.Options{})
	for name, want := range map[string]string{"canal": onPod, "bare": onHost, "cilium": direct} {
		w.patch(capiCluster, "prod/"+name, "metadata: {labels: {seen: again}}")
		w.soon(fleetCluster, "prod/"+name, "metadata", "labels").Should(HaveKey("seen"))
		agent(name).Should(Equal(want), name)
	}

	t.Log("nor does a move, to where there is no Fleet Cluster")
	for name, want := range map[string]string{"canal": onPod, "bare": onHost, "cilium": direct} {
		w.patch(capiCluster, "prod/"+name, "spec: {paused: true}")
		w.soon(configMap, "prod/"+name+"-fitout-move-guard", "metadata", "annotations", blockMove).Should(BeNil())
		w.remove(fleetCluster, "prod/"+name)
		w.unregistered("prod/"+name, false, "paused")
		w.patch(capiCluster, "prod/"+name, "spec: {paused: false}")
		agent(name).Should(Equal(want), name)
	}

	t.Log("an annotation does")
	w.unregistered("prod/typo", true, "neither true nor false")
	w.patch(capiCluster, "prod/typo", fmt.Sprintf(annotate, "kube-proxy", "true"))
	agent("typo").Should(Equal(onPod))
	w.patch(capiCluster, "prod/bare", fmt.Sprintf(annotate, "agent-host-network", "false"))
	agent("bare").Should(Equal(onPod))
	w.patch(capiCluster, "prod/bare", fmt.Sprintf(annotate, "kube-proxy", "false"))
	agent("bare").Should(Equal(direct))
}
