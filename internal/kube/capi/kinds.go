package capi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func newKinds(mgr ctrl.Manager, r *readers) (*kinds, error) {
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	names, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	k := &kinds{dynamic: objects, live: mgr.GetAPIReader(), readers: r, watchers: map[scope]*watcher{}}
	k.lifetime, k.end = context.WithCancel(ctrl.LoggerInto(context.Background(), mgr.GetLogger().WithName("capi")))
	crds := names.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	k.crds = newWatcher(crdResource, &metav1.PartialObjectMetadata{}, &toolscache.ListWatch{
		ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return crds.List(ctx, o) },
		WatchFuncWithContext: crds.Watch,
	}, func() { r.kindChanged("") })
	k.startCRDs = sync.OnceFunc(func() { k.crds.start(k.lifetime) })
	return k, errors.Join(k.crds.informer.SetTransform(trimCRD), onChange(k.crds.informer, k.crdChanged))
}

// Start stops the watches when the manager stops.
func (k *kinds) Start(ctx context.Context) error {
	<-ctx.Done()
	k.end()
	return nil
}

// NeedLeaderElection is false so that the watches also stop in a manager that never led.
func (*kinds) NeedLeaderElection() bool { return false }

// store returns a cache that holds a CRD's objects in the namespace, or nil if the CRD is not installed.
func (k *kinds) store(ctx context.Context, crd, namespace string) (toolscache.Indexer, error) {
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
	w, err := k.watcherOf(crd, namespace)
	if err == nil {
		err = w.ready(ctx)
	}
	if err != nil {
		return nil, err
	}
	return w.informer.GetIndexer(), nil
}

func (k *kinds) watcherOf(crd, namespace string) (*watcher, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if w := k.watchers[scope{crd, namespace}]; w != nil {
		return w, nil
	}
	w := newWatcher(crd, &unstructured.Unstructured{}, k.listWatch(crd, namespace), func() { k.readers.kindChanged(crd) })
	err := errors.Join(
		w.informer.SetTransform(trimObject),
		w.informer.AddIndexers(toolscache.Indexers{clusterIndex: byCluster}),
		onChange(w.informer, func(before, after *unstructured.Unstructured) { k.objectChanged(crd, before, after) }),
	)
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", crd, err)
	}
	w.start(k.lifetime)
	k.watchers[scope{crd, namespace}] = w
	return w, nil
}

// listWatch finds the version on first use, so that the informer's own retries cover that request too.
func (k *kinds) listWatch(crd, namespace string) *toolscache.ListWatch {
	var mutex sync.Mutex
	var found dynamic.ResourceInterface
	resource := func(ctx context.Context) (dynamic.ResourceInterface, error) {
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
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			r, err := resource(ctx)
			if err != nil {
				return nil, err
			}
			return r.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			r, err := resource(ctx)
			if err != nil {
				return nil, err
			}
			return r.Watch(ctx, options)
		},
	}
}

// crdChanged drops a watch that may have the wrong version now, or that waits to retry a CRD just established.
func (k *kinds) crdChanged(before, after *metav1.PartialObjectMetadata) {
	crd := either(after, before).Name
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
	if before != nil && after != nil && reflect.DeepEqual(cluster.Trim(before), cluster.Trim(after)) {
		return
	}
	u := either(after, before)
	if name := cluster.ClusterNameOf(u); name != "" {
		k.readers.changed(subject{crd, u.GetNamespace(), name}, false)
	}
	k.readers.changed(subject{crd: crd, namespace: u.GetNamespace()}, false)
	k.readers.changed(subject{crd, u.GetNamespace(), u.GetName()}, after == nil)
}

// onChange calls changed for all but the first load, with nil for the side on which the object does not exist.
func onChange[T any](informer toolscache.SharedIndexInformer, changed func(before, after *T)) error {
	typed := func(o any) *T {
		if tombstone, ok := o.(toolscache.DeletedFinalStateUnknown); ok {
			o = tombstone.Obj
		}
		object, _ := o.(*T)
		return object
	}
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(o any, firstLoad bool) {
			if !firstLoad {
				changed(nil, typed(o))
			}
		},
		UpdateFunc: func(before, after any) { changed(typed(before), typed(after)) },
		DeleteFunc: func(o any) {
			if object := typed(o); object != nil {
				changed(object, nil)
			}
		},
	})
	return err
}

func either[T any](first, second *T) *T {
	if first != nil {
		return first
	}
	return second
}

func trimCRD(o any) (any, error) {
	if crd, ok := o.(*metav1.PartialObjectMetadata); ok {
		crd.ManagedFields, crd.Annotations = nil, nil
	}
	return o, nil
}

func trimObject(o any) (any, error) {
	u, ok := o.(*unstructured.Unstructured)
	if !ok {
		return o, nil
	}
	trimmed := cluster.Trim(u)
	// The informer takes an update with the same resourceVersion for a resync, and drops it.
	trimmed.SetResourceVersion(u.GetResourceVersion())
	return trimmed, nil
}

func byCluster(o any) ([]string, error) {
	if u, ok := o.(*unstructured.Unstructured); ok {
		if name := cluster.ClusterNameOf(u); name != "" {
			return []string{u.GetNamespace() + "/" + name}, nil
		}
	}
	return nil, nil
}
