package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

const clusterIndex = "cluster"

// kinds watches each kind from the first time that it is read, for as long as its CRD stays as it is.
type kinds struct {
	dynamic dynamic.Interface
	live    client.Reader
	readers *readers
	// namespaces is empty if all are watched.
	namespaces []string
	// lifetime ends with the manager.
	lifetime context.Context
	end      context.CancelFunc

	crds      *watcher
	startCRDs func()

	mutex    sync.Mutex
	watchers map[scope]*watcher
}

// scope is what one watcher holds: a CRD's objects in one namespace, or in all for "".
type scope struct{ crd, namespace string }

func newKinds(mgr ctrl.Manager) (*kinds, error) {
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	names, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	r := &readers{bySubject: map[subject]sets.Set[types.NamespacedName]{}}
	k := &kinds{dynamic: objects, live: mgr.GetAPIReader(), readers: r, watchers: map[scope]*watcher{}}
	k.lifetime, k.end = context.WithCancel(ctrl.LoggerInto(context.Background(), mgr.GetLogger().WithName("capi")))
	crds := names.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	connect := func(context.Context) (lister[*metav1.PartialObjectMetadataList], error) { return crds, nil }
	k.crds = newWatcher(crdResource, &metav1.PartialObjectMetadata{}, connect, func() { r.kindChanged("") })
	k.startCRDs = sync.OnceFunc(func() { k.crds.start(k.lifetime) })
	follow(k.crds.informer, trimCRD, k.crdChanged)
	return k, nil
}

// Start stops the watches when the manager stops.
func (k *kinds) Start(ctx context.Context) error {
	<-ctx.Done()
	k.end()
	return nil
}

// NeedLeaderElection is false so that the watches also stop in a manager that never led.
func (*kinds) NeedLeaderElection() bool { return false }

// store returns a cache that holds the subject, or nil if its CRD is not installed. The reader is enqueued when the subject changes.
func (k *kinds) store(ctx context.Context, reader types.NamespacedName, wanted subject) (toolscache.Indexer, error) {
	k.readers.add(reader, wanted)
	crd, namespace := wanted.crd, wanted.namespace
	if len(k.namespaces) == 0 {
		namespace = metav1.NamespaceAll
	} else if !slices.Contains(k.namespaces, namespace) {
		return nil, fmt.Errorf("the manager does not watch its namespace; add %s to --namespace", namespace)
	}
	k.startCRDs()
	if err := k.crds.ready(ctx); err != nil {
		return nil, err
	}
	if _, installed, err := k.crds.informer.GetStore().GetByKey(crd); err != nil || !installed {
		return nil, err
	}
	w := k.watcherOf(crd, namespace)
	if err := w.ready(ctx); err != nil {
		return nil, err
	}
	return w.informer.GetIndexer(), nil
}

func (k *kinds) watcherOf(crd, namespace string) *watcher {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	w := k.watchers[scope{crd, namespace}]
	if w == nil {
		w = newWatcher(crd, &unstructured.Unstructured{}, k.connector(crd, namespace), func() { k.readers.kindChanged(crd) })
		follow(w.informer, trimObject, func(before, after *unstructured.Unstructured) { k.objectChanged(crd, before, after) })
		w.start(k.lifetime)
		k.watchers[scope{crd, namespace}] = w
	}
	return w
}

// connector returns a function that gives the client for a CRD's objects. It looks the version up until that works once.
func (k *kinds) connector(crd, namespace string) func(context.Context) (lister[*unstructured.UnstructuredList], error) {
	var mutex sync.Mutex
	var found dynamic.ResourceInterface
	return func(ctx context.Context) (lister[*unstructured.UnstructuredList], error) {
		mutex.Lock()
		defer mutex.Unlock()
		if found == nil {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			gvr, err := resolve(ctx, k.live, crd)
			if err != nil {
				return nil, explain(err, crdResource)
			}
			found = k.dynamic.Resource(gvr).Namespace(namespace)
		}
		return found, nil
	}
}

// crdChanged drops a CRD's watches, which the next read starts again: the version to read may have changed.
// One that has not loaded goes after any change, so that a CRD just established need not wait for its retry.
func (k *kinds) crdChanged(before, after *metav1.PartialObjectMetadata) {
	crd := cmp.Or(after, before).Name
	same := before != nil && after != nil && before.UID == after.UID &&
		before.Generation == after.Generation && maps.Equal(before.Labels, after.Labels)
	k.mutex.Lock()
	for watched, w := range k.watchers {
		if watched.crd == crd && (!same || !w.informer.HasSynced()) {
			delete(k.watchers, watched)
			w.stop()
		}
	}
	k.mutex.Unlock()
	if !same {
		k.readers.kindChanged(crd)
	}
}

func (k *kinds) objectChanged(crd string, before, after *unstructured.Unstructured) {
	if before != nil && after != nil && reflect.DeepEqual(trim(before), trim(after)) {
		return
	}
	u := cmp.Or(after, before)
	if name := clusterOf(u); name != "" {
		k.readers.changed(subject{crd, u.GetNamespace(), name}, false)
	}
	k.readers.changed(subject{crd: crd, namespace: u.GetNamespace()}, false)
	k.readers.changed(subject{crd, u.GetNamespace(), u.GetName()}, after == nil)
}

// follow has a new informer keep only what trim returns of each object. After the first load it calls changed,
// with nil for the side on which the object does not exist.
func follow[T any](informer toolscache.SharedIndexInformer, trim func(*T) *T, changed func(before, after *T)) {
	// These two fail only for an informer that has been started.
	_ = informer.SetTransform(func(o any) (any, error) { return trim(o.(*T)), nil })
	_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(o any, firstLoad bool) {
			if !firstLoad {
				changed(nil, o.(*T))
			}
		},
		UpdateFunc: func(before, after any) { changed(before.(*T), after.(*T)) },
		DeleteFunc: func(o any) {
			if tombstone, ok := o.(toolscache.DeletedFinalStateUnknown); ok {
				o = tombstone.Obj
			}
			if object, ok := o.(*T); ok {
				changed(object, nil)
			}
		},
	})
}

func trimCRD(crd *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	crd.ManagedFields, crd.Annotations = nil, nil
	return crd
}

// trim keeps what facts are made from, a Machine's hold and, of CAAPH's objects, what shows whether they are stopped.
func trim(u *unstructured.Unstructured) *unstructured.Unstructured {
	trimmed := cluster.Trim(u)
	if kind := u.GetKind(); kind == chartproxy.Kind || kind == chartproxy.ReleaseKind {
		trimmed.SetDeletionTimestamp(u.GetDeletionTimestamp())
		trimmed.SetFinalizers(u.GetFinalizers())
	} else if kind == kindMachine {
		keepHold(u, trimmed)
	}
	return trimmed
}

func clusterOf(u *unstructured.Unstructured) string {
	return cmp.Or(cluster.ClusterNameOf(u), chartproxy.ClusterOf(u))
}

func trimObject(u *unstructured.Unstructured) *unstructured.Unstructured {
	trimmed := trim(u)
	// The informer takes an update with the same resourceVersion for a resync, and drops it.
	trimmed.SetResourceVersion(u.GetResourceVersion())
	if u.GetKind() == kindMachine {
		trimmed.SetDeletionTimestamp(u.GetDeletionTimestamp()) // so that it is not held again
	}
	return trimmed
}

func byCluster(o any) ([]string, error) {
	if u, ok := o.(*unstructured.Unstructured); ok {
		if name := clusterOf(u); name != "" {
			return []string{u.GetNamespace() + "/" + name}, nil
		}
	}
	return nil, nil
}
