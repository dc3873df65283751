package follow

import (
	"cmp"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

// defineKinds says how each kind is listed, and what is kept of it. Thousands of whole ClusterAddons would not fit a laptop.
func (f *Follower) defineKinds() {
	f.clusters = kind[*clusterv1.Cluster]{Follower: f, resource: "Clusters", reduce: func(o client.Object) (*clusterv1.Cluster, error) {
		return cluster.Decode(o.(*unstructured.Unstructured))
	}}
	f.records = kind[*v1alpha1.ClusterAddons]{Follower: f, resource: "ClusterAddons", newList: empty[v1alpha1.ClusterAddonsList],
		reduce: func(o client.Object) (*v1alpha1.ClusterAddons, error) {
			record := *o.(*v1alpha1.ClusterAddons) // a listed one is part of an array, which it would keep alive
			for i := range record.Spec.Addons {
				record.Spec.Addons[i].Releases = nil
			}
			return &record, nil
		}}
	f.sets = kind[*v1alpha1.AddonSet]{Follower: f, resource: "AddonSets", newList: empty[v1alpha1.AddonSetList],
		reduce: func(o client.Object) (*v1alpha1.AddonSet, error) { return o.(*v1alpha1.AddonSet), nil }}
	f.addons = kind[*v1alpha1.Addon]{Follower: f, resource: "Addons", newList: empty[v1alpha1.AddonList], reduce: func(o client.Object) (*v1alpha1.Addon, error) {
		whole := o.(*v1alpha1.Addon).Spec
		return &v1alpha1.Addon{
			ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName()},
			Spec:       v1alpha1.AddonSpec{Role: whole.Role, DependsOn: whole.DependsOn, HealthChecks: whole.HealthChecks},
		}, nil
	}}
	f.events = kind[Event]{Follower: f, resource: "Events", newList: empty[corev1.EventList], selector: "involvedObject.kind=ClusterAddons", reduce: eventOf}
	f.namespaces = kind[metav1.ObjectMeta]{Follower: f, resource: "Namespaces", newList: empty[corev1.NamespaceList],
		reduce: func(o client.Object) (metav1.ObjectMeta, error) { return o.(*corev1.Namespace).ObjectMeta, nil }}
	f.leases = kind[coordinationv1.Lease]{Follower: f, resource: "Leases", newList: empty[coordinationv1.LeaseList], quiet: true,
		selector: "metadata.namespace!=" + corev1.NamespaceNodeLease, reduce: func(o client.Object) (coordinationv1.Lease, error) { return *o.(*coordinationv1.Lease), nil }}
}

func empty[T any, P interface {
	*T
	client.ObjectList
}]() client.ObjectList {
	return P(new(T))
}

func eventOf(o client.Object) (Event, error) {
	e := o.(*corev1.Event)
	event := Event{
		Cluster: types.NamespacedName{Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name}, Message: e.Message,
		Warning: e.Type == corev1.EventTypeWarning, At: cmp.Or(e.EventTime.Time, e.CreationTimestamp.Time),
	}
	if e.Series != nil {
		event.At = e.Series.LastObservedTime.Time
	}
	if e.Related != nil {
		event.Addon = e.Related.Name
	}
	return event, nil
}
