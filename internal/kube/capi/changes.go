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
			s.kinds.readers.forget(client.ObjectKeyFromObject(e.Object))
			return true
		},
	})
	return &changes{clusters, s.kinds.readers}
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

// subject is something that was read, usually one object. For Machines, MachineDeployments and MachinePools,
// name is their cluster's and stands for all of them. An empty name stands for the whole namespace.
type subject struct{ crd, namespace, name string }

// readers remembers which clusters read which subject, and tells the controllers when one changes.
type readers struct {
	mutex     sync.Mutex
	bySubject map[subject]sets.Set[types.NamespacedName]
	queues    []queue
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
	if r.bySubject[s] == nil {
		r.bySubject[s] = sets.New[types.NamespacedName]()
	}
	r.bySubject[s].Insert(cluster)
}

// forget drops a deleted cluster. A new one of its name is enqueued by its own creation, and reads again.
func (r *readers) forget(cluster types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.DeleteFunc(r.bySubject, func(_ subject, clusters sets.Set[types.NamespacedName]) bool {
		return clusters.Delete(cluster).Len() == 0
	})
	r.enqueue(sets.New(cluster))
}

// changed enqueues a subject's readers. One that is gone is also dropped: whoever still needs it reads it again.
func (r *readers) changed(s subject, gone bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.enqueue(r.bySubject[s])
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
			r.enqueue(clusters)
		}
	}
}

func (r *readers) enqueue(clusters sets.Set[types.NamespacedName]) {
	for _, q := range r.queues {
		for cluster := range clusters {
			q.Add(reconcile.Request{NamespacedName: cluster})
		}
	}
}
