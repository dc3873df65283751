package fleet

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/kube/jsonwatch"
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

func (r reader) request() *rest.Request {
	return r.rest.Get().AbsPath("/apis", r.resource.Group, r.resource.Version, r.resource.Resource)
}

func (r reader) list(ctx context.Context, options metav1.ListOptions) (items []document, page metav1.ListMeta, err error) {
	body, err := jsonwatch.Stream(ctx, r.request(), options)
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
	return jsonwatch.Open(ctx, r.request(), options, func(text gjson.Result) (runtime.Object, error) { return convert(document{text}), nil })
}
