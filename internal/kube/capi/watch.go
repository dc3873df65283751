package capi

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// loadTime is how long, from its start, reads wait for a watch that neither loads nor fails.
// A shorter one would make facts unknown after every restart on a large fleet.
const loadTime = 15 * time.Second

// watcher is an informer that says why it has no data instead of blocking.
// The manager's cache cannot do that: one forbidden kind in it holds up every controller.
type watcher struct {
	informer toolscache.SharedIndexInformer
	resource string
	// notify is called when what ready returns has changed.
	notify func()
	stop   context.CancelFunc
	// loading ends once the watcher has loaded, failed, stopped or used up loadTime. Reads wait until then.
	loading    context.Context
	endLoading context.CancelFunc

	mutex             sync.Mutex
	listErr, watchErr error
}

// lister is what the dynamic and the metadata client have in common.
type lister[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// newWatcher calls connect before each request, so that the informer's retries cover its failures too.
func newWatcher[List runtime.Object](resource string, example runtime.Object, connect func(context.Context) (lister[List], error), notify func()) *watcher {
	w := &watcher{resource: resource, notify: notify}
	w.informer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
			client, err := connect(ctx)
			if err == nil {
				list, err = client.List(ctx, options)
			}
			w.record(func() { w.listErr = err })
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			client, err := connect(ctx)
			if err != nil {
				return nil, err
			}
			stream, err := client.Watch(ctx, options)
			// After any other error the informer lists again, and that result is recorded.
			if err == nil || apierrors.IsForbidden(err) {
				w.record(func() { w.listErr, w.watchErr = nil, err })
			}
			return stream, err
		},
	}, example, 0, toolscache.Indexers{clusterIndex: byCluster})
	return w
}

func (w *watcher) start(ctx context.Context) {
	ctx, w.stop = context.WithCancel(ctx)
	w.loading, w.endLoading = context.WithTimeout(ctx, loadTime)
	go w.informer.RunWithContext(ctx)
	go func() {
		select {
		case <-w.informer.HasSyncedChecker().Done():
		case <-ctx.Done():
		}
		w.endLoading()
		w.notify()
	}()
}

func (w *watcher) record(change func()) {
	before := w.failure()
	w.mutex.Lock()
	change()
	w.mutex.Unlock()
	after := w.failure()
	if after != nil {
		w.endLoading()
	}
	if (before == nil) != (after == nil) {
		w.notify()
	}
}

// failure ignores an outage of the API server once there is data to go on with. A lost permission always counts.
func (w *watcher) failure() error {
	loaded := w.informer.HasSynced()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, err := range []error{w.watchErr, w.listErr} {
		if err != nil && (!loaded || apierrors.IsForbidden(err)) {
			return explain(err, w.resource)
		}
	}
	return nil
}

// ready returns nil if the informer's store can be trusted.
func (w *watcher) ready(ctx context.Context) error {
	select {
	case <-w.loading.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := w.failure(); err != nil {
		return err
	}
	if !w.informer.HasSynced() {
		return fmt.Errorf("%s are still being loaded; wait", w.resource)
	}
	return nil
}
