package fleet

import (
	"strings"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Written is what fitout remembers of one of its Fleet objects.
type Written struct {
	Kind            Kind
	Namespace, Name string
	Cluster         types.NamespacedName
	ClusterUID      types.UID
	Generation      int64
	Addon, Step     string
	Version         string
	Revision        string
	Sources         string
	// Release and ReleaseNamespace name its Helm release on the cluster.
	Release, ReleaseNamespace string
	// Target and Options are what it was built for.
	Target, Options string
	// Edited says that someone has changed its spec.
	Edited bool
	// Derived is the Bundle that Fleet makes from a HelmOp or HelmApp.
	Derived, Paused, Deleting bool
	// ValuesSecret is the Secret on the workload cluster that it reads.
	ValuesSecret string
	// NamespaceMetadata, Timeout and Redeployed are as in deliver.Delivered.
	NamespaceMetadata string
	Timeout           time.Duration
	Redeployed        bool
	// Refused is Fleet's reason for not accepting it.
	Refused string
	// Content identifies what it has the agent install.
	Content string
	// Forced is its forceSyncGeneration, and Valueless the valuesHash of a BundleDeployment that has lost its values.
	Forced    int64
	Valueless string

	// Shared is one cluster's part in a shared object. The other fields are those of its member.
	Shared                     bool
	FleetCluster, Label, Shard string
	Serial                     int64
	Parked, Abandoned          bool
	// Unwritten says that a change of it is yet to be written, and Leftover that only its BundleDeployment is left.
	Unwritten, Leftover bool
}

func (w Written) going() bool { return w.Derived || w.Deleting || w.Leftover }

// nextForced is a forceSyncGeneration that the agent has not seen. A restore resets the generation, so that alone will not do.
func (w Written) nextForced() int64 {
	if w.Generation == w.Forced && w.Forced != 0 {
		return w.Forced + 1
	}
	return w.Generation
}

func clusterOf(labels map[string]string) types.NamespacedName {
	return types.NamespacedName{Namespace: labels[v1alpha1.ClusterNamespaceLabel], Name: labels[v1alpha1.ClusterNameLabel]}
}

// liveObject is a Bundle, HelmOp or HelmApp as it is read. Fleet's module has no HelmOp.
type liveObject struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Spec
		Paused bool `json:"paused"`
	} `json:"spec"`
	Status struct {
		fleetapi.StatusBase
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status"`
}

func summarizeWritten(object *liveObject) Written {
	labels, annotations, spec := object.Labels, object.Annotations, object.Spec
	written := Written{
		Kind: Kind(object.Kind), Namespace: object.Namespace, Name: object.Name, Generation: object.Generation,
		Cluster: clusterOf(labels), ClusterUID: types.UID(annotations[clusterUIDAnnotation]),
		Addon: labels[v1alpha1.AddonLabel], Step: annotations[stepAnnotation], Version: annotations[versionAnnotation], Sources: annotations[sourcesAnnotation],
		Revision: labels[v1alpha1.RevisionLabel], Target: labels[v1alpha1.TargetLabel], Options: annotations[optionsAnnotation],
		Release: spec.Helm.ReleaseName, ReleaseNamespace: spec.DefaultNamespace,
		Derived: labels[fleetapi.HelmAppLabel] != "", Deleting: object.DeletionTimestamp != nil,
		NamespaceMetadata: annotations[namespaceAnnotation], Timeout: time.Duration(spec.Helm.TimeoutSeconds) * time.Second, Redeployed: spec.ForceSyncGeneration != 0,
		Refused: words.Line(refusal(object)), Content: annotations[specAnnotation],
		Forced: spec.ForceSyncGeneration, Valueless: valuelessHash(spec.Helm.Values),
	}
	if written.Derived {
		return written
	}
	hash, _ := spec.digest()
	if hash != annotations[specAnnotation] && spec.ServiceAccount != "" {
		// Where the set names none, someone else may: fitout could not take theirs away, and would write for ever.
		spec.ServiceAccount = ""
		hash, _ = spec.digest()
	}
	written.Edited, written.Paused = hash != annotations[specAnnotation], spec.Paused
	if len(spec.Helm.ValuesFrom) > 0 {
		written.ValuesSecret = spec.Helm.ValuesFrom[0].SecretKeyRef.Name
	}
	return written
}

// refusal is why Fleet does not pass an object on. A Bundle has no Accepted condition, so a Policy's word is in Ready.
// All else there is left out: it sums up the agent's report, patches and all.
func refusal(object *liveObject) string {
	message := failure(object.Status.Conditions, fleetapi.HelmAppAcceptedCondition)
	if ready := failure(object.Status.Conditions, string(fleetapi.Ready)); message == "" && accountRefusal.MatchString(ready) {
		message = ready
	}
	if match := accountRefusal.FindStringSubmatch(message); match != nil && object.Spec.ServiceAccount != "" && match[1] != object.Spec.ServiceAccount {
		return "" // Fleet has yet to see the present account
	}
	return message
}

// Deployment is what the agent reports about one of fitout's Fleet objects.
type Deployment struct {
	// Namespace and Name are those of the Fleet object.
	Namespace, Name string
	// Home is its own namespace.
	Home                  string
	Cluster, FleetCluster types.NamespacedName
	// Target is what an object of its own was built for, and Serial is that of a shared object's member.
	Target   string
	Serial   int64
	Deleting bool
	// Applied says that the agent has installed the content that Target stands for.
	Applied bool
	// Ready is Fleet's account of that content. It is false until Applied.
	Ready bool
	// Failure is why the agent could not install it.
	Failure string
	// NotReady says what is not ready.
	NotReady string
	// Drifted names objects that differ, one per line. Fleet's patches are left out: they can hold a Secret's data.
	Drifted string
	// Missing has those of them that do not exist, one per line in the form of a record.
	Missing string
	// Unlisted counts the missing objects that are not named: the agent names only the first ten that differ.
	Unlisted int
	// Paused says that Fleet has passed a pause on to the agent.
	Paused bool
	// Forced is the forceSyncGeneration that Fleet has passed on. ValuesHash is empty while newer content is only staged.
	Forced     int64
	ValuesHash string
}

// liveDeployment is a BundleDeployment as it is read, with a field that came after Fleet 0.12.0.
type liveDeployment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		fleetapi.BundleDeploymentSpec
		ValuesHash string `json:"valuesHash"`
	} `json:"spec"`
	Status fleetapi.BundleDeploymentStatus `json:"status"`
}

func summarizeDeployment(object *liveDeployment) Deployment {
	labels, spec, status := object.Labels, &object.Spec, &object.Status
	d := Deployment{
		Namespace: labels[fleetapi.BundleNamespaceLabel], Name: object.Name, Home: object.Namespace, Cluster: clusterOf(labels),
		FleetCluster: types.NamespacedName{Namespace: labels[fleetapi.ClusterNamespaceLabel], Name: labels[fleetapi.ClusterLabel]},
		Target:       labels[v1alpha1.TargetLabel], Serial: serialIn(spec.Options), Deleting: object.DeletionTimestamp != nil, Paused: spec.Paused,
		Forced: spec.Options.ForceSyncGeneration,
	}
	if spec.DeploymentID == spec.StagedDeploymentID {
		d.ValuesHash = spec.ValuesHash
	}
	// Labels change at once, also while a pause holds the content back as staged.
	current := spec.DeploymentID != "" && spec.DeploymentID == spec.StagedDeploymentID && spec.DeploymentID == status.AppliedDeploymentID
	if current {
		// Some failures are recorded as applied. Before that, Installed is about earlier content.
		d.Failure = failure(status.Conditions, fleetapi.BundleDeploymentConditionInstalled)
	} else {
		d.Failure = failure(status.Conditions, fleetapi.BundleDeploymentConditionDeployed)
	}
	d.Failure = words.Line(explain(d.Failure))
	d.Applied = current && d.Failure == ""
	d.NotReady = words.Line(failure(status.Conditions, fleetapi.BundleDeploymentConditionMonitored))
	d.Ready = d.Applied && status.Ready && d.NotReady == ""
	if len(status.NonReadyStatus) > 0 {
		first := status.NonReadyStatus[0]
		name := inventory.Ref{Kind: first.Kind, Namespace: first.Namespace, Name: first.Name}.Describe()
		d.NotReady = words.Line(strings.TrimSuffix(name+" is not ready: "+strings.Join(first.Summary.Message, "; "), ": "))
	}
	if d.Applied {
		var drifted, missing []string
		unlisted := status.ResourceCounts.Missing
		for _, modified := range status.ModifiedStatus {
			ref := inventory.Ref{APIVersion: modified.APIVersion, Kind: modified.Kind, Namespace: modified.Namespace, Name: modified.Name}
			drifted = append(drifted, ref.Describe())
			if modified.Create {
				unlisted--
			}
			if modified.Create && !modified.Exist { // Fleet also calls one missing that has only lost its marks
				missing = append(missing, ref.String())
			}
		}
		d.Drifted, d.Missing, d.Unlisted = strings.Join(drifted, "\n"), strings.Join(missing, "\n"), max(unlisted, 0)
	}
	return d
}
