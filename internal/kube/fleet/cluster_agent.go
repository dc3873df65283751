package fleet

import (
	"strconv"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const (
	guessedAnnotation = v1alpha1.Prefix + "agent-guessed"

	metricsVariable, probeVariable   = "FLEET_AGENT_METRICS_BIND_ADDRESS", "FLEET_AGENT_PROBE_BIND_ADDRESS"
	apiHostVariable, apiPortVariable = "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"
)

// bootstrapTaints can be on every node of a cluster that has no workers, network or cloud controller yet.
var bootstrapTaints = []string{
	"node.kubernetes.io/not-ready",
	"node.kubernetes.io/network-unavailable",
	"node.cloudprovider.kubernetes.io/uninitialized",
	"node.cluster.x-k8s.io/uninitialized",
	"node.cilium.io/agent-not-ready",
	"node-role.kubernetes.io/control-plane",
	"node-role.kubernetes.io/master",
	"node-role.kubernetes.io/etcd",
	"CriticalAddonsOnly",
}

// addAgent lets the agent start before the add-ons that it is to deliver. Fleet restarts it for any change here, even of the order.
func addAgent(fields map[field]any, agent cluster.Agent) {
	fields[field{inSpec, "agentTolerations"}] = seq.Map(bootstrapTaints, func(taint string) any { return map[string]any{"key": taint, "operator": "Exists"} })
	var env []any
	set := func(name, value string) {
		env = append(env, map[string]any{"name": name, "value": value})
		fields[field{inSpec, "agentEnvVars"}] = env
	}
	if agent.HostNetwork {
		fields[field{inSpec, "hostNetwork"}] = true
		// On the host's network the default ports, 8080 and 8081, are often taken.
		set(metricsVariable, ":18080")
		set(probeVariable, ":18081")
	}
	if agent.API.IsValid() {
		set(apiHostVariable, agent.API.Host)
		set(apiPortVariable, strconv.Itoa(int(agent.API.Port)))
	}
	if agent.Guessed {
		fields[field{inAnnotations, guessedAnnotation}] = "true"
	}
}

// agentOf reads back what addAgent wrote, and what the agent runs with after anyone's edits.
func agentOf(object *liveCluster, fields ownership) (written, running cluster.Agent) {
	running = cluster.Agent{HostNetwork: object.Spec["hostNetwork"] == true, Guessed: fields.states[field{inAnnotations, guessedAnnotation}].mine}
	var movedPorts bool
	env, _ := object.Spec["agentEnvVars"].([]any)
	for _, item := range env {
		variable, _ := item.(map[string]any)
		switch value, _ := variable["value"].(string); variable["name"] {
		case metricsVariable:
			movedPorts = true
		case apiHostVariable:
			running.API.Host = value
		case apiPortVariable:
			port, _ := strconv.ParseInt(value, 10, 32) // without a port the endpoint is not valid, and is left out
			running.API.Port = int32(port)
		}
	}
	written = cluster.Agent{HostNetwork: fields.states[field{inSpec, "hostNetwork"}].mine, Guessed: running.Guessed}
	if fields.states[field{inSpec, "agentEnvVars"}].mine {
		// Either field shows the host's network, since someone may have taken the other.
		written.HostNetwork, written.API = written.HostNetwork || movedPorts, running.API
	}
	return written, running
}
