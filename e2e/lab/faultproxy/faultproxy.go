// Package faultproxy stands between a program and an API server of the lab, and fails a share of the requests.
package faultproxy

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Fault is a way to fail a request.
type Fault string

// The faults. Conflict is for updates and patches only.
const (
	Conflict        Fault = "conflict"
	TooManyRequests Fault = "too many requests"
	Timeout         Fault = "timeout"
	// LostAnswer carries the request out, and then reports a timeout.
	LostAnswer Fault = "lost answer"
)

// Faults lists them all.
var Faults = []Fault{Conflict, TooManyRequests, Timeout, LostAnswer}

// Proxy passes requests on with the credentials that they carry.
type Proxy struct {
	*httptest.Server
	forward *httputil.ReverseProxy
	writes  atomic.Int64

	mu       sync.Mutex
	random   *rand.Rand
	share    float64
	injected map[Fault]int
}

// Start serves TLS on loopback until Close. It fails nothing before SetShare.
func Start(target *rest.Config, seed uint64) (*Proxy, error) {
	address, err := url.Parse(target.Host)
	if err != nil {
		return nil, err
	}
	p := &Proxy{forward: httputil.NewSingleHostReverseProxy(address), random: rand.New(rand.NewPCG(seed, 0)), injected: map[Fault]int{}}
	if p.forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(target)); err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p.forward.FlushInterval, p.forward.ErrorLog = -1, quiet
	// A server that is down breaks the connection, and gives no status.
	p.forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.EnableHTTP2, p.Config.ErrorLog = true, quiet
	p.StartTLS()
	return p, nil
}

// Close stops the proxy and ends its watches.
func (p *Proxy) Close() {
	_ = p.Listener.Close() // or a client would connect again at once, and hold Close up
	p.CloseClientConnections()
	p.Server.Close()
}

// SetShare sets the share of requests that fail, from 0 to 1.
func (p *Proxy) SetShare(share float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.share = share
}

// Injected counts the faults so far.
func (p *Proxy) Injected() map[Fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.injected)
}

// Writes counts the requests so far that could change an object, other than a Lease.
func (p *Proxy) Writes() int { return int(p.writes.Load()) }

// Kubeconfig writes a copy of a kubeconfig that leads through the proxy.
func (p *Proxy) Kubeconfig(from, to string) error {
	config, err := clientcmd.LoadFromFile(from)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = p.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})
	}
	return clientcmd.WriteToFile(*config, to)
}

func (p *Proxy) draw(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := Faults[p.random.IntN(len(Faults))]
	isUpdate := r.Method == http.MethodPut || r.Method == http.MethodPatch
	if p.random.Float64() >= p.share || fault == Conflict && !isUpdate || fault == LostAnswer && r.Method == http.MethodGet {
		return ""
	}
	p.injected[fault]++
	return fault
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
		p.writes.Add(1)
	}
	const cause = "injected by the lab"
	refusal := apierrors.NewTimeoutError(cause, 0)
	switch p.draw(r) {
	case "":
		p.forward.ServeHTTP(w, r)
		return
	case Conflict:
		refusal = apierrors.NewConflict(schema.GroupResource{}, strings.TrimPrefix(r.URL.Path, "/"), refusal)
	case TooManyRequests:
		refusal = apierrors.NewTooManyRequests(cause, 1)
		w.Header().Set("Retry-After", "1")
	case LostAnswer:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
	case Timeout:
	}
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // fails only if the client has gone
}
