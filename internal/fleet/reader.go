package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/json"
)

// connection reaches the management cluster's API server.
type connection struct {
	dynamic.Interface
	rest rest.Interface
}

func connect(config *rest.Config) (connection, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return connection{}, fmt.Errorf("connect to Fleet's API: %w", err)
	}
	return connection{Interface: dynamic.New(client), rest: client}, nil
}

// reader lists and watches one resource in every namespace. It parses each object once. The dynamic client goes over
// an event's text six times, and every change of a Bundle's status brings the Bundle's whole content.
type reader struct {
	rest     rest.Interface
	resource schema.GroupVersionResource
}

func (r reader) open(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
	return r.rest.Get().AbsPath("/apis", r.resource.Group, r.resource.Version, r.resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

type page struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []map[string]any `json:"items"`
}

func (r reader) list(ctx context.Context, options metav1.ListOptions) (result page, err error) {
	body, err := r.open(ctx, options)
	if err != nil {
		return page{}, err
	}
	defer func() { _ = body.Close() }()
	err = json.NewDecoderCaseSensitivePreserveInts(body).Decode(&result)
	return result, err
}

// watch gives each object to convert, and passes on what that returns.
func (r reader) watch(ctx context.Context, options metav1.ListOptions, convert func(*unstructured.Unstructured) runtime.Object) (watch.Interface, error) {
	options.Watch = true
	body, err := r.open(ctx, options)
	if err != nil {
		return nil, err
	}
	decoder := events{body: body, decoder: json.NewDecoderCaseSensitivePreserveInts(body), convert: convert}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

type events struct {
	body    io.Closer
	decoder json.Decoder
	convert func(*unstructured.Unstructured) runtime.Object
}

func (e events) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object map[string]any  `json:"object"`
	}
	if err := e.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	object := &unstructured.Unstructured{Object: event.Object}
	if event.Type == watch.Error {
		return event.Type, object, nil
	}
	return event.Type, e.convert(object), nil
}

func (e events) Close() { _ = e.body.Close() }
