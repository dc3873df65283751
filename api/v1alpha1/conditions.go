package v1alpha1

// Condition types.
const (
	ConditionReady             = "Ready"
	ConditionReconciling       = "Reconciling"
	ConditionStalled           = "Stalled"
	ConditionPaused            = "Paused"
	ConditionRegistered        = "Registered"
	ConditionWorkloadReachable = "WorkloadReachable"
	ConditionAgentConnected    = "AgentConnected"
	ConditionDrifted           = "Drifted"
	ConditionUpgradeable       = "Upgradeable"
)

// Reasons why an add-on cannot be planned or rendered.
const (
	ReasonInvalidEntry        = "InvalidEntry"
	ReasonNoCompatibleVersion = "NoCompatibleVersion"
	ReasonTemplateFailed      = "TemplateFailed"
	ReasonFactUnknown         = "FactUnknown"
	ReasonConflict            = "Conflict"
	ReasonDependencyCycle     = "DependencyCycle"
	ReasonConsentNeeded       = "ConsentNeeded"
	ReasonRevisionMissing     = "RevisionMissing"
	ReasonSourceUnavailable   = "SourceUnavailable"
	ReasonSourceMissing       = "SourceMissing"
	ReasonRenderFailed        = "RenderFailed"
)

// Reasons on the way to the cluster.
const (
	ReasonNotRegistered        = "NotRegistered"
	ReasonNoKubeconfig         = "NoKubeconfig"
	ReasonUnreachable          = "Unreachable"
	ReasonWaitingForAgent      = "WaitingForAgent"
	ReasonAgentSilent          = "AgentSilent"
	ReasonWaitingForDependency = "WaitingForDependency"
	ReasonAdoptionBlocked      = "AdoptionBlocked"
	ReasonResourceSetActive    = "ResourceSetActive"
	ReasonChartProxyActive     = "ChartProxyActive"
	ReasonWriteFailed          = "WriteFailed"
	ReasonPolicyRefused        = "PolicyRefused"
	ReasonApplying             = "Applying"
	ReasonApplyFailed          = "ApplyFailed"
	ReasonUnhealthy            = "Unhealthy"
	ReasonStepping             = "Stepping"
	ReasonQueued               = "Queued"
	ReasonRolloutHalted        = "RolloutHalted"
	ReasonUninstalling         = "Uninstalling"
	ReasonNamespaceInUse       = "NamespaceInUse"
	ReasonNotSelected          = "NotSelected"
	ReasonNoClusters           = "NoClusters"
	ReasonProgressing          = "Progressing"
	ReasonSkipped              = "Skipped"
	ReasonPaused               = "Paused"
	ReasonReady                = "Ready"
	ReasonAsExpected           = "AsExpected"
)

// Reasons why the manager does not follow a cluster.
const (
	ReasonReconcileFailed     = "ReconcileFailed"
	ReasonNamespaceNotWatched = "NamespaceNotWatched"
)
