package fleet

import "time"

// Registration is a CAPI Cluster's place in Fleet.
type Registration struct {
	// Registered says that its Fleet Cluster exists and has Target's label.
	Registered bool
	// Message says, if not, what is awaited and what to do.
	Message string
	// Stuck says that it will not be registered unless someone acts.
	Stuck  bool
	Target Target
	// AgentScope is the Fleet Cluster's spec.agentNamespace, or before that exists, what it is expected to be.
	AgentScope string
	// AgentLastSeen is zero until an agent has checked in.
	AgentLastSeen time.Time
	// AgentProblem is Fleet's reason for not having installed the agent, if it gives one.
	AgentProblem string
}
