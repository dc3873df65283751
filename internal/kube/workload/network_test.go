package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// fakeNetwork opens no socket: it resolves names from a table, and answers over a pipe.
type fakeNetwork struct {
	names       sync.Map
	connections atomic.Int32
}

func (f *fakeNetwork) lookup(_ context.Context, _, host string) ([]netip.Addr, error) {
	if ip, ok := f.names.Load(host); ok {
		return []netip.Addr{netip.MustParseAddr(ip.(string))}, nil
	}
	return nil, errors.New("no such host")
}

// dial calls Control with the resolved address, as net.Dialer does.
func (f *fakeNetwork) dial(dialer *net.Dialer, ctx context.Context, network, address string) (net.Conn, error) { //nolint:revive // It stands in for a method of net.Dialer.
	host, port, _ := net.SplitHostPort(address)
	ips, err := f.lookup(ctx, "ip", host)
	if err == nil && dialer.Control != nil {
		err = dialer.Control(network, net.JoinHostPort(ips[0].String(), port), nil)
	}
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	f.connections.Add(1)
	client, server := net.Pipe()
	go func() {
		if _, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
			fmt.Fprint(server, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}")
		}
		_ = server.Close()
	}()
	return client, nil
}

func (f *fakeNetwork) pool(t *testing.T, environmentProxy string, changed func(types.NamespacedName)) *Pool {
	pool := NewPool(changed)
	pool.network = network{dial: f.dial, lookup: f.lookup, environmentProxy: http.ProxyURL(nil)}
	if environmentProxy != "" {
		pool.network.environmentProxy = http.ProxyURL(&url.URL{Scheme: "http", Host: environmentProxy})
	}
	t.Cleanup(pool.Close)
	return pool
}

func kubeconfigFor(server, proxy string) []byte {
	return fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
clusters: [{name: c, cluster: {server: %q, proxy-url: %q}}]}`, server, proxy)
}

func refuses(err error, address string) bool {
	return err != nil && !errors.As(err, &UnreachableError{}) && strings.Contains(err.Error(), address) && strings.Contains(err.Error(), giveAnotherAddress)
}

func TestRefusedAddressesGetNoConnection(t *testing.T) {
	for name, c := range map[string]struct{ server, proxy, environmentProxy, refused string }{
		"ordinary name":                    {server: "http://good.test"},
		"name only the proxy resolves":     {server: "http://unknown.test", proxy: "http://good.test"},
		"environment's link-local proxy":   {server: "http://good.test", environmentProxy: "local.test"},
		"link-local name":                  {server: "https://local.test:6443", refused: "169.254.0.1"},
		"metadata name":                    {server: "https://metadata.test", refused: "fd00:ec2::254"},
		"link-local proxy":                 {server: "https://good.test", proxy: "socks5://local.test:1080", refused: "169.254.0.1"},
		"name behind a proxy":              {server: "https://local.test", proxy: "http://good.test", refused: "169.254.0.1"},
		"name behind environment's proxy":  {server: "https://local.test", environmentProxy: "good.test", refused: "169.254.0.1"},
		"literal":                          {server: "https://100.100.100.200", refused: "100.100.100.200"},
		"literal with no scheme":           {server: "169.254.0.1:443", refused: "169.254.0.1"},
		"literal proxy":                    {server: "https://good.test", proxy: "http://[fe80::1]", refused: "fe80::1"},
		"odd spelling that a proxy parses": {server: "https://0xa9fe0001", environmentProxy: "good.test", refused: "0xa9fe0001"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var fake fakeNetwork
				fake.names.Store("good.test", "192.0.2.1")
				fake.names.Store("local.test", "169.254.0.1")
				fake.names.Store("metadata.test", "fd00:ec2::254")
				_, err := fake.pool(t, c.environmentProxy, func(types.NamespacedName) {}).Get(t.Context(), types.NamespacedName{}, kubeconfigFor(c.server, c.proxy))
				if c.refused == "" && err != nil {
					t.Errorf("got %v, want a client", err)
				}
				if c.refused != "" && (!refuses(err, c.refused) || fake.connections.Load() != 0) {
					t.Errorf("got %v and %d connections, want %s refused and none", err, fake.connections.Load(), c.refused)
				}
			})
		})
	}
}

func TestRefusalFollowsTheName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fake fakeNetwork
		var changes atomic.Int32
		pool := fake.pool(t, "", func(types.NamespacedName) { changes.Add(1) })
		get := func() (*Client, error) {
			return pool.Get(t.Context(), types.NamespacedName{}, kubeconfigFor("http://api.test", ""))
		}
		unreachable := func(err error) bool { return errors.As(err, &UnreachableError{}) }
		refused := func(err error) bool { return refuses(err, "169.254.0.1") }
		client, _ := get()
		for i, step := range []struct {
			ip   string
			want func(error) bool
		}{{"", unreachable}, {"169.254.0.1", refused}, {"", unreachable}, {"169.254.0.1", refused}, {"192.0.2.1", func(err error) bool { return err == nil }}} {
			if fake.names.Clear(); step.ip != "" {
				fake.names.Store("api.test", step.ip)
			}
			time.Sleep(time.Minute)
			var err error
			if client, err = get(); !step.want(err) || int(changes.Load()) != i+1 {
				t.Fatalf("step %d, at %q: %v after %d callbacks", i, step.ip, err, changes.Load())
			}
		}

		fake.names.Store("api.test", "169.254.0.1")
		_, duringPass := client.Get(t.Context(), inventory.Ref{APIVersion: "v1", Kind: "Namespace", Name: "a"})
		if _, next := get(); !refused(duringPass) || !refused(next) {
			t.Errorf("a working name that moved gave %v, and then %v", duringPass, next)
		}
	})
}
