package fleet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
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

// reader lists and watches one resource in every namespace. It leaves objects unparsed,
// where the dynamic client would go over each one's text a dozen times.
type reader struct {
	rest     rest.Interface
	resource schema.GroupVersionResource
}

func (r reader) open(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
	return r.rest.Get().AbsPath("/apis", r.resource.Group, r.resource.Version, r.resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

func (r reader) list(ctx context.Context, options metav1.ListOptions) (items []document, page metav1.ListMeta, err error) {
	body, err := r.open(ctx, options)
	if err != nil {
		return nil, page, err
	}
	defer func() { _ = body.Close() }()
	var text strings.Builder
	if _, err := io.Copy(&text, body); err != nil {
		return nil, page, err
	}
	list := gjson.Parse(text.String())
	if !gjson.Valid(list.Raw) || !list.Get("items").Exists() {
		return nil, page, fmt.Errorf("list %s: the answer is not a list in JSON", r.resource.GroupResource())
	}
	for _, item := range list.Get("items").Array() {
		items = append(items, document{item})
	}
	metadata := list.Get("metadata")
	return items, metav1.ListMeta{Continue: metadata.Get("continue").Str, ResourceVersion: strings.Clone(metadata.Get("resourceVersion").Str)}, nil
}

// watch gives each object to convert, and passes on what that returns.
func (r reader) watch(ctx context.Context, options metav1.ListOptions, convert func(document) runtime.Object) (watch.Interface, error) {
	options.Watch = true
	body, err := r.open(ctx, options)
	if err != nil {
		return nil, err
	}
	decoder := events{body: body, lines: bufio.NewReaderSize(body, 64<<10), convert: convert}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// events reads a watch, which has one event to a line.
type events struct {
	body    io.Closer
	lines   *bufio.Reader
	convert func(document) runtime.Object
}

func (e events) Decode() (watch.EventType, runtime.Object, error) {
	line, err := e.lines.ReadString('\n')
	if err != nil {
		return "", nil, err
	}
	kind, object := watch.EventType(strings.Clone(gjson.Get(line, "type").Str)), document{gjson.Get(line, "object")}
	switch {
	case !gjson.Valid(line) || !object.IsObject():
		return "", nil, errors.New("a line of the watch is not an event in JSON")
	case kind == watch.Error:
		return kind, object.parse(), nil
	}
	return kind, e.convert(object), nil
}

func (e events) Close() { _ = e.body.Close() }
