package cluster

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// The kinds of Cluster API's own group that are read, besides the Cluster.
const (
	kindClass      = "ClusterClass"
	kindDeployment = "MachineDeployment"
	kindPool       = "MachinePool"
	kindMachine    = "Machine"
)

// Ref names an object in whichever version is at hand.
type Ref struct{ Group, Kind, Namespace, Name string }

// String returns the kind, namespace and name.
func (r Ref) String() string { return fmt.Sprintf("%s %s/%s", r.Kind, r.Namespace, r.Name) }

// Reader finds the objects that make up a cluster. What it returns is never changed.
type Reader interface {
	// Get returns nil and no error for an object or kind that does not exist.
	Get(Ref) (*unstructured.Unstructured, error)
	// OfCluster returns a cluster's objects of the kind MachineDeployment, MachinePool or Machine, in any order.
	OfCluster(kind, namespace, cluster string) ([]*unstructured.Unstructured, error)
}

// index is a Reader over objects that do not change, so it can keep what is worked out from them.
type index struct {
	objects map[Ref]*unstructured.Unstructured
	members map[Ref][]*unstructured.Unstructured
	classes sync.Map // Ref to func() (*blueprint, error)
}

// NewIndex returns a Reader over the given objects. Of two with the same name, the later counts.
// It is safe for concurrent use.
func NewIndex(objects []*unstructured.Unstructured) Reader {
	x := &index{
		objects: make(map[Ref]*unstructured.Unstructured, len(objects)),
		members: map[Ref][]*unstructured.Unstructured{},
	}
	for _, u := range objects {
		x.objects[Ref{u.GroupVersionKind().Group, u.GetKind(), u.GetNamespace(), u.GetName()}] = u
	}
	for ref, u := range x.objects {
		if ref.Name = ClusterNameOf(u); ref.Name != "" {
			x.members[ref] = append(x.members[ref], u)
		}
	}
	return x
}

func (x *index) Get(ref Ref) (*unstructured.Unstructured, error) { return x.objects[ref], nil }

func (x *index) OfCluster(kind, namespace, cluster string) ([]*unstructured.Unstructured, error) {
	return x.members[Ref{clusterv1.GroupVersion.Group, kind, namespace, cluster}], nil
}

// ClusterNameOf returns the cluster of a MachineDeployment, MachinePool or Machine, and "" for other kinds.
func ClusterNameOf(u *unstructured.Unstructured) string {
	if !isMember(u) {
		return ""
	}
	return fields(u.Object).text("spec", "clusterName")
}

func isMember(u *unstructured.Unstructured) bool {
	kind := u.GetKind()
	return (kind == kindDeployment || kind == kindPool || kind == kindMachine) &&
		u.GroupVersionKind().Group == clusterv1.GroupVersion.Group
}
