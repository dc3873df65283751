package fleet

import (
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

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
	// Refused is Fleet's reason for not accepting it.
	Refused string

	// uid and specMark, with Generation, tell whether its spec needs reading again.
	uid      types.UID
	specMark string
}

func clusterOf(labels map[string]string) types.NamespacedName {
	return types.NamespacedName{Namespace: labels[v1alpha1.ClusterNamespaceLabel], Name: labels[v1alpha1.ClusterNameLabel]}
}

// decode fills a struct from part of an object. The API server has checked the object's shape,
// and a part that is absent leaves the struct empty.
func decode(object *unstructured.Unstructured, field string, into any) {
	if part, ok := object.Object[field].(map[string]any); ok {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(part, into)
	}
}

// identify fills in what an object's metadata says.
func identify(kind Kind, object metav1.Object) Written {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	return Written{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		Generation: object.GetGeneration(),
		Cluster:    clusterOf(labels), ClusterUID: types.UID(annotations[clusterUIDAnnotation]),
		Addon: labels[v1alpha1.AddonLabel], Step: annotations[stepAnnotation], Version: annotations[versionAnnotation],
		Revision: labels[v1alpha1.RevisionLabel], Target: labels[v1alpha1.TargetLabel], Options: annotations[optionsAnnotation],
		Derived: labels[helmOwnerLabel] != "", Deleting: object.GetDeletionTimestamp() != nil,
		uid: object.GetUID(), specMark: annotations[specAnnotation],
	}
}

func summarizeWritten(text document, last Written) Written {
	object := text.parse(only{"metadata": plainMetadata, "spec": nil, "status": {"conditions"}})
	var status struct {
		Conditions []Condition `json:"conditions"`
	}
	decode(object, "status", &status)
	written := identify(Kind(object.GetKind()), object)
	written.Refused = words.Line(failure(status.Conditions, "Accepted"))
	written.Release = strings.Clone(text.Get("spec.helm.releaseName").Str)
	written.ReleaseNamespace = strings.Clone(text.Get("spec.defaultNamespace").Str)
	switch {
	case written.Derived:
	case last.Name != "" && !last.Derived && last.uid == written.uid && last.Generation == written.Generation && last.specMark == written.specMark:
		written.Edited, written.Paused, written.ValuesSecret = last.Edited, last.Paused, last.ValuesSecret
	default:
		spec, paused := specOf(text)
		hash, _ := spec.digest()
		written.Edited, written.Paused = hash != written.specMark, paused
		if len(spec.Helm.ValuesFrom) > 0 {
			written.ValuesSecret = spec.Helm.ValuesFrom[0].SecretKeyRef.Name
		}
	}
	return written
}

// specOf leaves the files' content in the text, so they must not be kept.
func specOf(object document) (_ Spec, paused bool) {
	var files []Resource
	var rest []string
	object.Get("spec").ForEach(func(key, text gjson.Result) bool {
		if key.Str != "resources" {
			rest = append(rest, key.Raw+":"+text.Raw)
			return true
		}
		for _, file := range text.Array() {
			fields := file.Map()
			files = append(files, Resource{Name: stringOf(fields["name"]), Encoding: stringOf(fields["encoding"]), Content: stringOf(fields["content"])})
		}
		return true
	})
	var spec struct {
		Spec
		Paused bool `json:"paused"`
	}
	_ = utiljson.Unmarshal([]byte("{"+strings.Join(rest, ",")+"}"), &spec) // one that does not fit reads as edited
	spec.Resources = files
	return spec.Spec, spec.Paused
}

// Deployment is what the agent reports about one of fitout's Fleet objects.
type Deployment struct {
	// Namespace and Name are those of the Fleet object.
	Namespace, Name string
	Cluster         types.NamespacedName
	Target          string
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
}

type reportedObject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Summary   struct {
		Message []string `json:"message"`
	} `json:"summary"`
}

func (o reportedObject) describe() string {
	return inventory.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}.Describe()
}

// deploymentFields leave out the options, twice over, and the list of all the release's objects.
var deploymentFields = only{
	"metadata": plainMetadata,
	"spec":     {"deploymentID", "stagedDeploymentID"},
	"status":   {"appliedDeploymentID", "ready", "conditions", "nonReadyStatus", "modifiedStatus"},
}

func summarizeDeployment(object *unstructured.Unstructured) Deployment {
	var spec struct {
		DeploymentID       string `json:"deploymentID"`
		StagedDeploymentID string `json:"stagedDeploymentID"`
	}
	var status struct {
		AppliedDeploymentID string           `json:"appliedDeploymentID"`
		Ready               bool             `json:"ready"`
		Conditions          []Condition      `json:"conditions"`
		NonReady            []reportedObject `json:"nonReadyStatus"`
		Modified            []reportedObject `json:"modifiedStatus"`
	}
	decode(object, "spec", &spec)
	decode(object, "status", &status)
	labels := object.GetLabels()
	d := Deployment{Namespace: labels[bundleNamespaceLabel], Name: object.GetName(), Cluster: clusterOf(labels), Target: labels[v1alpha1.TargetLabel]}
	if object.GetDeletionTimestamp() != nil {
		d.Target = ""
	}
	// Labels change at once, also while a pause holds the content back as staged.
	current := spec.DeploymentID != "" && spec.DeploymentID == spec.StagedDeploymentID && spec.DeploymentID == status.AppliedDeploymentID
	if current {
		// Some failures are recorded as applied. Before that, Installed is about earlier content.
		d.Failure = failure(status.Conditions, "Installed")
	} else {
		d.Failure = failure(status.Conditions, "Deployed")
	}
	d.Failure = words.Line(explain(d.Failure))
	d.Applied = current && d.Failure == ""
	d.NotReady = words.Line(failure(status.Conditions, "Monitored"))
	d.Ready = d.Applied && status.Ready && d.NotReady == ""
	if len(status.NonReady) > 0 {
		first := status.NonReady[0]
		d.NotReady = words.Line(strings.TrimSuffix(first.describe()+" is not ready: "+strings.Join(first.Summary.Message, "; "), ": "))
	}
	if d.Applied {
		var drifted []string
		for _, modified := range status.Modified {
			drifted = append(drifted, modified.describe())
		}
		d.Drifted = strings.Join(drifted, "\n")
	}
	return d
}
