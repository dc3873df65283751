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
	notify   func()
	stop     context.CancelFunc
	deadline time.Time
	// settled is closed once the watcher has loaded, failed or stopped.
	settled chan struct{}
	settle  func()

	mutex             sync.Mutex
	listErr, watchErr error
}

func newWatcher(resource string, example runtime.Object, lw toolscache.ListerWatcherWithContext, notify func()) *watcher {
	w := &watcher{resource: resource, notify: notify, settled: make(chan struct{})}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	w.informer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := lw.ListWithContext(ctx, options)
			w.record(func() { w.listErr = err })
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := lw.WatchWithContext(ctx, options)
			// Other errors are followed by a list, which tells more.
			if err == nil || apierrors.IsForbidden(err) {
				w.record(func() { w.listErr, w.watchErr = nil, err })
			}
			return stream, err
		},
	}, example, 0, toolscache.Indexers{})
	return w
}

func (w *watcher) start(ctx context.Context) {
	ctx, w.stop = context.WithCancel(ctx)
	w.deadline = time.Now().Add(loadTime)
	go w.informer.RunWithContext(ctx)
	go func() {
		select {
		case <-w.informer.HasSyncedChecker().Done():
		case <-ctx.Done():
		}
		w.settle()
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
		w.settle()
	}
	if (before == nil) != (after == nil) {
		w.notify()
	}
}

// failure passes over an outage of the API server once there is data, but not a permission that was taken away.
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
	case <-w.settled:
	case <-time.After(time.Until(w.deadline)):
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
