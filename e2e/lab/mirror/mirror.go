// Package mirror serves a folder of charts and manifests on loopback, as a Helm repository.
package mirror

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

// Server serves a folder, with an index.yaml made from the chart archives in it.
type Server struct {
	// URL has no trailing slash.
	URL string

	dir  string
	http *httptest.Server

	mu       sync.Mutex
	index    []byte
	fault    Fault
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
	names, _ := fs.Glob(os.DirFS(s.dir), "*.tgz") // fails only for a malformed pattern
	archives := map[string][]byte{}
	for _, name := range names {
		archive, err := fs.ReadFile(os.DirFS(s.dir), name)
		if err != nil {
			return err
		}
		archives[s.URL+"/"+url.PathEscape(name)] = archive
	}
	text, err := sourcetest.Index(archives)
	if err != nil {
		return fmt.Errorf("index %s: %w", s.dir, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index = text
	return nil
}

// Fault is a way for the server to misbehave. The zero value is none.
type Fault string

// The faults.
const (
	// Down answers every request with 503.
	Down Fault = "down"
	// Slow answers after slowBy.
	Slow Fault = "slow"
	// Corrupt serves the right index, and only the first half of each other file.
	Corrupt Fault = "corrupt"

	slowBy = 8 * time.Second
)

// SetFault replaces the fault.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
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
	index, fault := s.index, s.fault
	s.mu.Unlock()
	if fault == Slow {
		select {
		case <-time.After(slowBy):
		case <-r.Context().Done():
		}
	}
	switch {
	case fault == Down:
		http.Error(w, "the mirror is switched off", http.StatusServiceUnavailable)
	case r.URL.Path == "/index.yaml":
		_, _ = w.Write(index) // fails only if the client has gone
	case fault == Corrupt:
		whole, _ := fs.ReadFile(os.DirFS(s.dir), strings.TrimPrefix(r.URL.Path, "/")) // a missing file is corrupt too
		_, _ = w.Write(whole[:len(whole)/2])
	default:
		http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
	}
}
