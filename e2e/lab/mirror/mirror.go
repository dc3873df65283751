// Package mirror serves a folder of charts and manifests on loopback, as a Helm repository.
package mirror

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
)

// Server serves a folder, with an index.yaml made from the chart archives in it.
type Server struct {
	// URL has no trailing slash.
	URL string

	dir  string
	http *httptest.Server

	mu       sync.Mutex
	index    []byte
	offline  bool
	requests []string
}

// Start serves dir until Close. It writes nothing there.
func Start(dir string) (*Server, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("serve a mirror: %w", err)
	}
	s := &Server{dir: dir}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	if err := s.Reindex(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Reindex picks up the charts that were added or removed since Start.
func (s *Server) Reindex() error {
	text, err := indexOf(s.dir, s.URL)
	if err != nil {
		return fmt.Errorf("index %s: %w", s.dir, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index = text
	return nil
}

// SetOffline has every request answered with 503, or ends that.
func (s *Server) SetOffline(offline bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offline = offline
}

// Requests returns the paths asked for so far, in order.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close stops the server.
func (s *Server) Close() { s.http.Close() }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.URL.Path)
	index, offline := s.index, s.offline
	s.mu.Unlock()
	switch {
	case offline:
		http.Error(w, "the mirror is switched off", http.StatusServiceUnavailable)
	case r.URL.Path == "/index.yaml":
		_, _ = w.Write(index) // fails only if the client has gone
	default:
		http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
	}
}
