package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fitout-dev/fitout/internal/core/seq"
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
	api      *connection
	resource schema.GroupVersionResource
	selector string
	entryOf  func(text []byte) runtime.Object
	informer cache.SharedIndexInformer
	served   atomic.Bool
	// metadataOnly has the API server send nothing else.
	metadataOnly bool
}

// newWatched reads each object as an O, and indexes its summary under the keys that index returns, if there is an index.
func newWatched[T, O any, P interface {
	*O
	metav1.Object
}](api *connection, resource schema.GroupVersionResource, selector string, summarize func(P) T, index func(T) []string) *watched[T] {
	w := &watched[T]{api: api, resource: resource, selector: selector, entryOf: func(text []byte) runtime.Object {
		object := P(parse[O](text))
		identity := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}
		return &entry[T]{ObjectMeta: identity, summary: summarize(object)}
	}}
	indexers := cache.Indexers{}
	if index != nil {
		indexers["key"] = func(object any) ([]string, error) { return index(object.(*entry[T]).summary), nil }
	}
	source := pagedListWatch{&cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}}
	w.informer = cache.NewSharedIndexInformer(source, &entry[T]{}, 0, indexers)
	api.informers = append(api.informers, w.informer)
	return w
}

// pagedListWatch turns streaming lists off, which cannot say that a CRD is absent.
type pagedListWatch struct{ *cache.ListWatch }

func (pagedListWatch) IsWatchListSemanticsUnSupported() bool { return true }

// request is about whole objects, in one namespace or in all.
func (w *watched[T]) request(verb, namespace string) *rest.Request {
	return w.api.rest.Verb(verb).AbsPath("/apis", w.resource.Group, w.resource.Version).NamespaceIfScoped(namespace, namespace != "").
		Resource(w.resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON)
}

// in is for writes that answer with metadata alone: a whole Bundle would cost more to read than it did to write.
func (w *watched[T]) in(namespace string) metadata.ResourceInterface {
	return w.api.metadata.Resource(w.resource).Namespace(namespace)
}

func (w *watched[T]) query(options metav1.ListOptions) *rest.Request {
	options.LabelSelector = w.selector
	request := w.request(http.MethodGet, "")
	if w.metadataOnly {
		kind := "PartialObjectMetadataList"
		if options.Watch {
			kind = "PartialObjectMetadata"
		}
		request.SetHeader("Accept", runtime.ContentTypeJSON+";g=meta.k8s.io;v=v1;as="+kind)
	}
	return request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list summarizes page by page. An informer's own transform would run only once it held every object whole.
func (w *watched[T]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metainternal.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []jsontext.Value `json:"items"`
		}
		body, err := w.query(options).Stream(ctx)
		if apierrors.IsNotFound(err) {
			w.served.Store(false)
			return &metainternal.List{}, nil
		}
		if err == nil {
			err = errors.Join(jsonv2.UnmarshalRead(body, &page), body.Close())
		}
		if err != nil {
			return nil, err
		}
		// An empty list of metadata has null for its items, and only its version shows that it is one.
		if page.Items == nil && page.Metadata.ResourceVersion == "" {
			return nil, fmt.Errorf("list %s: the answer is not a list", w.resource.GroupResource())
		}
		for _, item := range page.Items {
			all.Items = append(all.Items, w.entryOf(item))
		}
		if options.Continue = page.Metadata.Continue; options.Continue == "" {
			all.ResourceVersion = page.Metadata.ResourceVersion
			w.served.Store(true)
			return all, nil
		}
	}
}

func (w *watched[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	for {
		body, err := w.query(options).Stream(ctx)
		wasServed := w.served.Load()
		if err == nil && wasServed {
			decoder := &eventDecoder{body: body, stream: jsontext.NewDecoder(body), convert: w.entryOf}
			return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
		}
		if err == nil {
			_ = body.Close()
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
	return seq.Map(objects, func(object any) T { return object.(*entry[T]).summary })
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

// patch writes as fitout, and waits for the cache to show it.
func (w *watched[T]) patch(ctx context.Context, namespace, name string, patchType types.PatchType, patch any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: FieldManager}
	if patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	written, err := w.in(namespace).Patch(ctx, name, patchType, body, options)
	if err == nil {
		w.catchUp(ctx, written)
	}
	return err
}

// create fails if the object exists, and waits for the cache to show it.
func (w *watched[T]) create(ctx context.Context, object *Object) error {
	result := w.request(http.MethodPost, object.Namespace).Param("fieldManager", FieldManager).Body([]byte(encode(object))).
		SetHeader("Accept", runtime.ContentTypeJSON+";g=meta.k8s.io;v=v1;as=PartialObjectMetadata").Do(ctx)
	if text, err := result.Raw(); err == nil {
		w.catchUp(ctx, parse[metav1.PartialObjectMetadata](text))
	}
	return result.Error() // only this has the server's reason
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
