package workload

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/core/netguard"
)

const (
	// lookupTimeout leaves a probe time to get through a proxy where the local resolver does not answer.
	lookupTimeout      = 2 * time.Second
	giveAnotherAddress = "make server and proxy-url lead to the API server's own address"
)

var addressRule = netguard.Rule(netguard.RefuseLinkLocal)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// network is how connections are made. Tests replace it, so that they can reach nothing but their own servers.
type network struct {
	dial             func(dialer *net.Dialer, ctx context.Context, network, address string) (net.Conn, error)
	lookup           netguard.Lookup
	environmentProxy func(*http.Request) (*url.URL, error)
}

var realNetwork = network{(*net.Dialer).DialContext, net.DefaultResolver.LookupNetIP, utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)}

// route returns the proxy for an API server, or nil, and a dialer that checks each new connection.
func (n network) route(config *rest.Config) (*url.URL, dialFunc, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("its server cannot be used: %w", err)
	}
	chooseProxy := config.Proxy
	if chooseProxy == nil {
		chooseProxy = n.environmentProxy
	}
	proxy, err := chooseProxy(&http.Request{URL: server})
	if err != nil {
		return nil, nil, fmt.Errorf("its proxy cannot be used: %w", err)
	}
	dialer := &net.Dialer{Timeout: probeTimeout, KeepAlive: 30 * time.Second, Control: addressRule.Control}
	if proxy != nil && config.Proxy == nil {
		dialer.Control = nil // whoever runs fitout chose this proxy, not a tenant
	}
	return proxy, func(ctx context.Context, network, address string) (net.Conn, error) {
		// The dialer sees only the proxy's address, so the server's is checked here.
		if proxy != nil {
			ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
			defer cancel()
			if err := addressRule.CheckHost(ctx, server.Hostname(), 0, n.lookup); err != nil {
				return nil, err
			}
		}
		return n.dial(dialer, ctx, network, address)
	}, nil
}
