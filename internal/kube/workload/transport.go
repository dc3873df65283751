package workload

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// idleFor keeps a connection for one pass over a cluster. Holding one to each of 1,000 would take a third of the manager's heap.
const idleFor = 3 * time.Second

// newHTTPClient has a transport of its own, which stays out of client-go's global cache and is small enough to keep
// one for each cluster. It sends no HTTP/2 pings: their timer keeps a closed connection in memory for 30 s.
func newHTTPClient(config *rest.Config, network network) (*http.Client, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, fmt.Errorf("its certificates cannot be used: %w", err)
	}
	if tlsConfig != nil {
		tlsConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1) // the next connection needs no signature
	}
	proxy, dial, err := network.route(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(config, watchingSpeed{utilnet.SetOldTransportDefaults(&http.Transport{
		Proxy:               http.ProxyURL(proxy),
		DialContext:         dial,
		TLSClientConfig:     tlsConfig,
		MaxIdleConnsPerHost: parallel,
		IdleConnTimeout:     idleFor,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{MaxReadFrameSize: 16 << 10, MaxEncoderHeaderTableSize: 1 << 10},
	})})
	if err != nil {
		return nil, fmt.Errorf("its credentials cannot be used: %w", err)
	}
	return &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// slowAfter is far beyond a healthy API server's answer, and far short of requestTimeout.
const slowAfter = time.Second

type slowKey struct{}

// OnSlow returns a context whose reads call back, from another goroutine, when a cluster is slow to answer.
// Writes do not: a large one is slow on a healthy cluster too.
func OnSlow(ctx context.Context, callback func()) context.Context {
	return context.WithValue(ctx, slowKey{}, callback)
}

// watchSpeed makes that call unless done comes soon.
func watchSpeed(ctx context.Context) (done func() bool) {
	callback, ok := ctx.Value(slowKey{}).(func())
	if !ok {
		return func() bool { return false }
	}
	return time.AfterFunc(slowAfter, callback).Stop
}

// watchingSpeed watches each read.
type watchingSpeed struct{ next http.RoundTripper }

func (w watchingSpeed) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		defer watchSpeed(request.Context())()
	}
	return w.next.RoundTrip(request)
}

// WrappedRoundTripper lets Close find the connections.
func (w watchingSpeed) WrappedRoundTripper() http.RoundTripper { return w.next }
