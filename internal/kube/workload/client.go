package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/netguard"
)

const (
	requestTimeout = 15 * time.Second
	// parallel is how many requests go to one cluster at a time.
	parallel     = 12
	fieldManager = "fitout"
)

// errNoKind says that the cluster does not serve a kind, so it has no such object.
var errNoKind = errors.New("the cluster does not serve this kind")

// Client talks to one workload cluster.
type Client struct {
	host    string
	http    *http.Client
	dynamic dynamic.Interface
	rest    rest.Interface
	// lost is told when the API server stops answering.
	lost func(error)

	// kinds is filled one API version at a time. Whole discovery, for each of a thousand clusters, would cost too much memory.
	kinds       sync.Map
	discovering singleflight.Group
}

type served struct {
	resource   string
	namespaced bool
}

// NewClient returns a client for a kubeconfig that passes CheckKubeconfig.
func NewClient(kubeconfig []byte) (*Client, error) { return newClient(kubeconfig, realNetwork) }

func newClient(kubeconfig []byte, network network) (*Client, error) {
	config, err := restConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.QPS, config.Timeout, config.WarningHandler = "fitout", -1, requestTimeout, rest.NoWarnings{}
	c := &Client{host: config.Host, lost: func(error) {}}
	if c.http, err = newHTTPClient(config, network); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(config, c.http)
	if err != nil {
		return nil, err
	}
	c.rest = discoverer.RESTClient()
	return c, nil
}

// Close drops the client's idle connections. The client can go on. It is called after large writes too,
// because an HTTP/2 connection keeps a buffer as large as the largest, up to half a megabyte.
func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

func (c *Client) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// Unlike /version, this needs working credentials.
	if err := c.rest.Get().AbsPath("/api").MaxRetries(0).Do(ctx).Error(); err != nil {
		c.Close() // the connection may be dead without a sign of it
		return c.unreachable(err)
	}
	return nil
}

// unreachable words a failure to connect. A refused address is the kubeconfig's fault, so it is no UnreachableError.
func (c *Client) unreachable(err error) error {
	var refusal netguard.Refusal
	var network *net.OpError
	var request *url.Error
	switch {
	case errors.As(err, &refusal):
		return fmt.Errorf("connect to %s: %w; %s", c.host, refusal, giveAnotherAddress)
	case errors.As(err, &network):
		err = network.Err // without the local port, which changes at each try
	case errors.As(err, &request):
		err = request.Err
	}
	return UnreachableError{fmt.Errorf("the API server at %s does not answer: %w", c.host, err)}
}

// check tells the pool when an error means that the whole cluster is out of reach.
func (c *Client) check(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || !errors.As(err, new(*url.Error)) && !apierrors.IsUnauthorized(err) && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	err = c.unreachable(err)
	c.lost(err)
	return err
}

// locate finds where an object lives. The namespace is empty for a kind that has none.
func (c *Client) locate(ctx context.Context, ref inventory.Ref) (_ schema.GroupVersionResource, namespace string, err error) {
	version, err := schema.ParseGroupVersion(ref.APIVersion)
	if err != nil {
		return schema.GroupVersionResource{}, "", err
	}
	kind := version.WithKind(ref.Kind)
	found, ok := c.kinds.Load(kind)
	if !ok {
		list, err, _ := c.discovering.Do(ref.APIVersion, func() (any, error) { return c.discover(ctx, version) })
		if err != nil {
			return schema.GroupVersionResource{}, "", err
		}
		for _, resource := range list.([]metav1.APIResource) {
			if resource.Kind == ref.Kind && !strings.Contains(resource.Name, "/") {
				found = served{resource: resource.Name, namespaced: resource.Namespaced}
				c.kinds.Store(kind, found)
			}
		}
	}
	where, ok := found.(served)
	if !ok {
		return schema.GroupVersionResource{}, "", errNoKind
	}
	if where.namespaced {
		namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault)
	}
	return version.WithResource(where.resource), namespace, nil
}

func (c *Client) resource(ctx context.Context, ref inventory.Ref) (dynamic.ResourceInterface, error) {
	resource, namespace, err := c.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	return c.dynamic.Resource(resource).Namespace(namespace), nil
}

// create sends JSON as it is, and asks for no more than the metadata in return.
func (c *Client) create(ctx context.Context, ref inventory.Ref, object []byte) error {
	resource, namespace, err := c.locate(ctx, ref)
	if err != nil {
		return err
	}
	return c.rest.Post().AbsPath(pathOf(resource.GroupVersion())).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource).
		Param("fieldManager", fieldManager).SetHeader("Content-Type", "application/json").
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").
		Body(object).Do(ctx).Error()
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.String())
}

func (c *Client) discover(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := c.rest.Get().AbsPath(pathOf(version)).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return list.APIResources, c.check(ctx, err)
}

// Get reads an object. It returns nil if the object or its kind does not exist.
func (c *Client) Get(ctx context.Context, ref inventory.Ref) (object *unstructured.Unstructured, err error) {
	err = c.onOne(ctx, "read", ref, func(resource dynamic.ResourceInterface, name string) (err error) {
		object, err = resource.Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return object, err
}

// onOne acts on an object. That it does not exist is no error.
func (c *Client) onOne(ctx context.Context, verb string, ref inventory.Ref, act func(dynamic.ResourceInterface, string) error) error {
	resource, err := c.resource(ctx, ref)
	if err == nil {
		err = c.check(ctx, act(resource, ref.Name))
	}
	if err != nil && !errors.Is(err, errNoKind) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s %s: %w", verb, ref.Describe(), err)
	}
	return nil
}

// GetAll reads objects in parallel. One that does not exist is nil in its place.
func (c *Client) GetAll(ctx context.Context, refs []inventory.Ref) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, len(refs))
	return objects, each(len(refs), func(i int) (err error) {
		objects[i], err = c.Get(ctx, refs[i])
		return err
	})
}

// each runs a task for every index, and returns the error of the lowest that failed, so that messages are stable.
func each(count int, task func(i int) error) error {
	errs := make([]error, count)
	var group errgroup.Group
	group.SetLimit(parallel)
	stopped, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	for i := range count {
		group.Go(func() error {
			if errs[i] = context.Cause(stopped); errs[i] == nil {
				errs[i] = task(i)
			}
			if errors.As(errs[i], &UnreachableError{}) {
				stop(errs[i]) // the rest would only time out in turn
			}
			return nil
		})
	}
	_ = group.Wait() // the tasks report through errs
	return cmp.Or(errs...)
}
