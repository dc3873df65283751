// Package simcluster plays the API servers of many workload clusters in one process: a real one takes 300 MB.
// It keeps objects by their path and validates nothing. Every DaemonSet is healthy.
package simcluster

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Server serves each cluster under a path of its own, over TLS on loopback.
type Server struct {
	http                *httptest.Server
	clusters            sync.Map
	writes, connections atomic.Int64
	// onNetwork is called when a cluster has got its network.
	onNetwork func(types.NamespacedName)
}

// Cluster is one simulated API server.
type Cluster struct {
	key    types.NamespacedName
	server *Server
	hung   atomic.Bool
	// hanging has the time at which each unanswered request came.
	hanging sync.Map

	mu      sync.Mutex
	objects map[string]*object
	// custom lists the resources of its CRDs, by group and version.
	custom map[string][]resource
	// networked is a cluster whose network is none of fitout's business.
	networked bool
}

// Start serves until Close. onNetwork is called when a cluster's HasNetwork turns true.
func Start(onNetwork func(types.NamespacedName)) *Server {
	s := &Server{onNetwork: onNetwork}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.EnableHTTP2 = true
	// kube-apiserver's settings, from which a client sizes its buffers.
	s.http.Config.HTTP2 = &http.HTTP2Config{MaxReadFrameSize: 256 << 10, MaxReceiveBufferPerStream: 256 << 10}
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0) // killed clients break off their handshakes
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	s.http.StartTLS()
	return s
}

// Close stops the server, and ends the requests that hang.
func (s *Server) Close() {
	_ = s.http.Listener.Close() // or a client would connect again at once, and hold Close up
	s.http.CloseClientConnections()
	s.http.Close()
}

// Add makes an empty cluster.
func (s *Server) Add(key types.NamespacedName) *Cluster {
	c := &Cluster{key: key, server: s, objects: map[string]*object{}, custom: map[string][]resource{}}
	s.clusters.Store(key, c)
	return c
}

// Cluster returns a cluster that was added, or nil.
func (s *Server) Cluster(key types.NamespacedName) *Cluster {
	found, _ := s.clusters.Load(key)
	c, _ := found.(*Cluster)
	return c
}

// Connections counts those that are open, to all clusters.
func (s *Server) Connections() int { return int(s.connections.Load()) }

// Writes counts the requests so far that could change an object, on all clusters.
func (s *Server) Writes() int { return int(s.writes.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		s.writes.Add(1)
	}
	parts := strings.SplitN(r.URL.Path, "/", 4)
	var c *Cluster
	if len(parts) == 4 {
		c = s.Cluster(types.NamespacedName{Namespace: parts[1], Name: parts[2]})
	}
	switch {
	case c == nil:
		http.NotFound(w, r)
	case c.hung.Load():
		c.hanging.Store(r, time.Now())
		<-r.Context().Done()
		c.hanging.Delete(r)
	default:
		c.serve(w, r, "/"+parts[3])
	}
}

// Kubeconfig leads to the cluster.
func (c *Cluster) Kubeconfig() ([]byte, error) {
	const name = "simulated"
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.http.Certificate().Raw})
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.server.http.URL + "/" + c.key.String(), CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: name}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// SetHung has the cluster accept requests and never answer them, or ends that.
func (c *Cluster) SetHung(hung bool) { c.hung.Store(hung) }

// Hung reports what SetHung set.
func (c *Cluster) Hung() bool { return c.hung.Load() }

// WaitingSince is when the oldest request came that its client still waits for, or zero.
func (c *Cluster) WaitingSince() (oldest time.Time) {
	for _, value := range c.hanging.Range {
		if came := value.(time.Time); oldest.IsZero() || came.Before(oldest) {
			oldest = came
		}
	}
	return oldest
}

// HasNetwork reports whether the AWS cloud controller and Calico are there, which an agent's pod needs.
func (c *Cluster) HasNetwork() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hasNetwork()
}

// GiveNetwork stands for a CNI and a cloud controller that someone else has installed.
func (c *Cluster) GiveNetwork() {
	c.mu.Lock()
	c.networked = true
	c.mu.Unlock()
	c.server.onNetwork(c.key)
}

func (c *Cluster) hasNetwork() bool {
	return c.networked || c.objects[cloudController] != nil && c.objects[calicoNode] != nil
}

// UIDs returns each object's identity by its path.
func (c *Cluster) UIDs() map[string]types.UID {
	c.mu.Lock()
	defer c.mu.Unlock()
	uids := make(map[string]types.UID, len(c.objects))
	for path, object := range c.objects {
		uids[path] = object.Metadata.UID
	}
	return uids
}
