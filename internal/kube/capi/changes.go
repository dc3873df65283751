package capi

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Changes returns a source for one controller. It enqueues a Cluster's key when the Cluster, or anything that
// Describe read for it, changes in a way that can matter. Of a Cluster's status, only initialization and the
// control plane's versions do.
func (s *Source) Changes() source.Source {
	clusters := source.Kind(s.manager.GetCache(), s.NewCluster(), &handler.EnqueueRequestForObject{}, predicate.Funcs{
		UpdateFunc: func(e event.UpdateEvent) bool { return clusterChanged(e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(e event.DeleteEvent) bool {
			s.readers.forget(client.ObjectKeyFromObject(e.Object))
			return true
		},
	})
	return &changes{clusters, s.readers}
}

type changes struct {
	source.SyncingSource
	readers *readers
}

func (c *changes) Start(ctx context.Context, q queue) error {
	c.readers.subscribe(q)
	return c.SyncingSource.Start(ctx, q)
}

func (*changes) String() string { return "Clusters and their providers' objects" }

func clusterChanged(before, after client.Object) bool {
	if before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return true
	}
	a, errA := peek(before)
	b, errB := peek(after)
	return errA != nil || errB != nil ||
		!reflect.DeepEqual(a.Status.Initialization, b.Status.Initialization) || !runningVersions(a).Equal(runningVersions(b))
}

func runningVersions(c *clusterv1.Cluster) sets.Set[string] {
	versions := sets.New[string]()
	if c.Status.ControlPlane != nil {
		for _, running := range c.Status.ControlPlane.Versions {
			versions.Insert(running.Version)
		}
	}
	return versions
}

// subject is something that was read: an object or, for Machines and their groups, those of the cluster with that name.
// Without a name it is all in the namespace.
type subject struct{ crd, namespace, name string }

// readers remembers which clusters read which subject, and tells the controllers when one changes.
type readers struct {
	mutex     sync.Mutex
	bySubject map[subject]sets.Set[types.NamespacedName]
	byCluster map[types.NamespacedName]sets.Set[subject]
	queues    []queue
}

func newReaders() *readers {
	return &readers{
		bySubject: map[subject]sets.Set[types.NamespacedName]{},
		byCluster: map[types.NamespacedName]sets.Set[subject]{},
	}
}

func (r *readers) subscribe(q queue) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.queues = append(r.queues, q)
}

// add comes before the read, so that no change falls between the two.
func (r *readers) add(cluster types.NamespacedName, s subject) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	link(r.bySubject, s, cluster)
	link(r.byCluster, cluster, s)
}

// forget drops a deleted cluster. A new one of its name is enqueued by its own creation, and reads again.
func (r *readers) forget(cluster types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for s := range r.byCluster[cluster] {
		unlink(r.bySubject, s, cluster)
	}
	delete(r.byCluster, cluster)
	r.enqueue(cluster)
}

// changed enqueues a subject's readers. One that is gone is also dropped: whoever still needs it reads it again.
func (r *readers) changed(s subject, gone bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for cluster := range r.bySubject[s] {
		r.enqueue(cluster)
		if gone {
			unlink(r.byCluster, cluster, s)
		}
	}
	if gone {
		delete(r.bySubject, s)
	}
}

// kindChanged enqueues the readers of a CRD's objects, or all for "".
func (r *readers) kindChanged(crd string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for s, clusters := range r.bySubject {
		if crd == "" || s.crd == crd {
			for cluster := range clusters {
				r.enqueue(cluster)
			}
		}
	}
}

func (r *readers) enqueue(cluster types.NamespacedName) {
	for _, q := range r.queues {
		q.Add(reconcile.Request{NamespacedName: cluster})
	}
}

func link[K, V comparable](m map[K]sets.Set[V], key K, value V) {
	if m[key] == nil {
		m[key] = sets.New[V]()
	}
	m[key].Insert(value)
}

func unlink[K, V comparable](m map[K]sets.Set[V], key K, value V) {
	if m[key].Delete(value).Len() == 0 {
		delete(m, key)
	}
}
