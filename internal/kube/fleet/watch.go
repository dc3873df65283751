package fleet

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

const (
	// pageSize bounds how many whole Bundles are in memory at once.
	pageSize = 50
	// recheckServed is how soon a CRD that is installed later is noticed.
	recheckServed = 3 * time.Second
)

// entry is a cached object, cut down to a summary. It is never changed.
type entry[T any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	summary T
}

func (e *entry[T]) DeepCopyObject() runtime.Object {
	clone := *e
	return &clone
}

// watched follows one resource whose CRD may come and go, and keeps only a summary of each object.
type watched[T any] struct {
	resource  dynamic.NamespaceableResourceInterface
	reader    reader
	selector  string
	summarize summarizer[T]
	informer  cache.SharedIndexInformer
	served    atomic.Bool
}

// newWatched indexes each summary under the keys that index returns.
func newWatched[T any](api connection, resource schema.GroupVersionResource, selector string, summarize summarizer[T], index func(T) []string) *watched[T] {
	w := &watched[T]{resource: api.Resource(resource), reader: reader{api.rest, resource}, selector: selector, summarize: summarize}
	source := pagedListWatch{&cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}}
	w.informer = cache.NewSharedIndexInformer(source, &entry[T]{}, 0, cache.Indexers{
		"key": func(object any) ([]string, error) { return index(object.(*entry[T]).summary), nil },
	})
	return w
}

// pagedListWatch turns streaming lists off, which cannot say that a CRD is absent.
type pagedListWatch struct{ *cache.ListWatch }

func (pagedListWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (w *watched[T]) entryOf(object document) runtime.Object {
	identity := object.identity()
	last, _ := w.get(identity.Namespace, identity.Name)
	return &entry[T]{ObjectMeta: identity, summary: w.summarize(object, last)}
}

func (w *watched[T]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metainternal.List{}
	for options := (metav1.ListOptions{LabelSelector: w.selector, Limit: pageSize}); ; {
		items, page, err := w.reader.list(ctx, options)
		if apierrors.IsNotFound(err) {
			w.served.Store(false)
			return &metainternal.List{}, nil
		}
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			all.Items = append(all.Items, w.entryOf(item))
		}
		if options.Continue = page.Continue; options.Continue == "" {
			all.ResourceVersion = page.ResourceVersion
			w.served.Store(true)
			return all, nil
		}
	}
}

func (w *watched[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = w.selector
	for {
		events, err := w.reader.watch(ctx, options, w.entryOf)
		wasServed := w.served.Load()
		if err == nil && wasServed {
			return events, nil
		}
		if err == nil {
			events.Stop()
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
		if err == nil || wasServed {
			return nil, apierrors.NewResourceExpired("the CRD came or went") // this makes the informer list again
		}
		select {
		case <-ctx.Done():
			return watch.NewEmptyWatch(), nil // an error here would be logged at every shutdown
		case <-time.After(recheckServed):
		}
	}
}

func (w *watched[T]) get(namespace, name string) (summary T, ok bool) {
	object, ok, _ := w.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	if !ok {
		return summary, false
	}
	return object.(*entry[T]).summary, true
}

func (w *watched[T]) find(key string) []T {
	objects, _ := w.informer.GetIndexer().ByIndex("key", key) // the index exists
	summaries := make([]T, len(objects))
	for i, object := range objects {
		summaries[i] = object.(*entry[T]).summary
	}
	return summaries
}

// onChange calls back with the summary before and after. One of them is nil for a creation or deletion.
func (w *watched[T]) onChange(callback func(before, after *T)) error {
	summary := func(object any) *T {
		if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		return &object.(*entry[T]).summary
	}
	_, err := w.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { callback(nil, summary(object)) },
		UpdateFunc: func(before, after any) { callback(summary(before), summary(after)) },
		DeleteFunc: func(object any) { callback(summary(object), nil) },
	})
	if err != nil {
		return fmt.Errorf("watch Fleet's objects: %w", err)
	}
	return nil
}

// catchUp waits up to five seconds for the cache to show a write, so that the next pass does not repeat it.
func (w *watched[T]) catchUp(ctx context.Context, written metav1.Object) {
	version, _ := strconv.ParseUint(written.GetResourceVersion(), 10, 64)
	_ = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 3 * time.Millisecond, Factor: 1.6, Steps: 16}, func(context.Context) (bool, error) {
		object, ok, _ := w.informer.GetStore().GetByKey(cache.MetaObjectToName(written).String())
		if !ok {
			return false, nil
		}
		seen, _ := strconv.ParseUint(object.(*entry[T]).ResourceVersion, 10, 64)
		return seen >= version, nil
	}) // a late cache costs one repeated write and no more
}
