package v1alpha1

// Prefix opens every label and annotation of fitout's.
const Prefix = "fitout.cluster.x-k8s.io/"

// Labels on the Fleet objects that fitout writes.
const (
	ClusterNameLabel      = "cluster.x-k8s.io/cluster-name"
	ClusterNamespaceLabel = Prefix + "cluster-namespace"
	AddonLabel            = Prefix + "addon"
	// RevisionLabel is also on the Secrets that store a revision.
	RevisionLabel = Prefix + "revision"
	// TargetLabel identifies the revision together with the cluster's inputs to it.
	TargetLabel = Prefix + "target"
)

// ClusterLabel is on a Fleet Cluster. It identifies the CAPI Cluster, and fitout's Fleet objects target it.
const ClusterLabel = Prefix + "cluster"

// SourceLabel lets clusterSecret and clusterConfigMap read an object beside a Cluster. Its value is "true".
const SourceLabel = Prefix + "source"

// InfrastructureLabel says which infrastructure a built-in is for.
const InfrastructureLabel = Prefix + "infrastructure"

// Entry names that stand for the built-in of a role whose InfrastructureLabel suits each cluster.
const (
	CloudController = "cloud-controller"
	CloudStorage    = "cloud-storage"
)

// FactPrefix opens the annotations on a Cluster that override a fact.
const FactPrefix = "facts.fitout.cluster.x-k8s.io/"

// Annotations on an AddonSet that steer its rollouts. "fitout rollout" writes them.
const (
	// HoldAnnotation stops the rollout from admitting more clusters. It holds "true", or add-ons separated by commas.
	HoldAnnotation = Prefix + "rollout-paused"
	// ResumeAnnotation holds times, each as TIME or ADDON=TIME, separated by commas: failures up to then no longer halt the rollout.
	ResumeAnnotation = Prefix + "resume"
	// UndoAnnotation holds requests, each as ADDON=REVISION@TIME, separated by commas: take back the change that had begun by then.
	UndoAnnotation = Prefix + "undo"
	// AcceptAnnotation holds the changed built-ins, separated by commas, that the set takes up.
	AcceptAnnotation = Prefix + "accept-builtins"
)
