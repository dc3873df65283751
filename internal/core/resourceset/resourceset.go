// Package resourceset says whose turn it is on a cluster: a ClusterResourceSet's or fitout's.
// The controller and "fitout migrate" share it.
package resourceset

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// The API group and kind of a ClusterResourceSet.
const (
	Group = "addons.cluster.x-k8s.io"
	Kind  = "ClusterResourceSet"
)

// The values of a Cluster's Label. With either, a stand-in does not select the cluster.
const (
	// Migrated gives the cluster to fitout.
	Migrated = "true"
	// Returning has fitout let go before the ClusterResourceSet gets the cluster back.
	Returning = "returning"
)

// StandInAnnotation is on the copy of a paused set that serves the clusters which have not moved. It names that set.
const StandInAnnotation = v1alpha1.Prefix + "stands-in-for"

// Label is the key on a Cluster that has left the set of that name.
// A label is added and none removed, because Git would put a removed one back.
func Label(name string) string { return "migrated." + v1alpha1.Prefix + digest.Fit(name, 63) }

// FromAnnotation is on every converted Addon and AddonSet. It holds KIND/NAME of the object that it came from.
const FromAnnotation = v1alpha1.Prefix + "converted-from"

// ConvertedFrom names the set that an Addon or AddonSet was converted from, or is "".
func ConvertedFrom(object metav1.Object) string {
	if name, ok := strings.CutPrefix(object.GetAnnotations()[FromAnnotation], Kind+"/"); ok {
		return name
	}
	return ""
}

// Set is a ClusterResourceSet of any API version: the spec has never changed.
type Set struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              addonsv1.ClusterResourceSetSpec `json:"spec"`
}

// Decode reads a ClusterResourceSet.
func Decode(object *unstructured.Unstructured) (Set, error) {
	var set Set
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set); err != nil {
		return set, fmt.Errorf("read %s %s/%s: %w", Kind, object.GetNamespace(), object.GetName(), err)
	}
	return set, nil
}

// Reconciles reports whether the set changes objects that exist. An ApplyOnce set only ever creates.
func (s Set) Reconciles() bool { return s.Spec.Strategy == "Reconcile" }

// Paused reports whether Cluster API has been told to leave the set alone.
func (s Set) Paused() bool {
	_, paused := s.Annotations[clusterv1.PausedAnnotation]
	return paused
}

// Selects matches as Cluster API does: an empty or invalid selector matches nothing.
func (s Set) Selects(clusterLabels map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(&s.Spec.ClusterSelector)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(clusterLabels))
}

// Holds reports whether a cluster of the set's namespace is still the set's.
// A pause alone frees no cluster, and the label alone does not stop a set that reconciles.
func (s Set) Holds(clusterLabels map[string]string) bool {
	left := clusterLabels[Label(s.Name)] == Migrated && (s.Paused() || !s.Reconciles())
	return s.Selects(clusterLabels) && !left
}

// Objects are those that one key of a source holds.
type Objects map[string]bool

// Parse lists the objects in a key's text. A set applies nothing from text that does not parse.
func Parse(text []byte) Objects {
	parsed, _ := manifest.Parse(text)
	objects := Objects{}
	for _, object := range parsed {
		objects[RefOf(object).Key()] = true
	}
	return objects
}

// RefOf names an object of a source as the API server would.
func RefOf(object manifest.Object) inventory.Ref {
	ref := inventory.Ref{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
	if namespaced, known := ref.BuiltinScope(); known && !namespaced {
		ref.Namespace = ""
	}
	return ref
}

// Has reports whether a rendered object is among them. Rendering guesses a namespace for a kind of unknown scope.
func (o Objects) Has(ref inventory.Ref) bool {
	bare := ref
	bare.Namespace = ""
	return o[ref.Key()] || o[bare.Key()]
}
