// Package web is the web view. It lays out what packages status, steer and diff work out, and decides nothing itself.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// firstWait is how long a request waits for the first read before its page says that this goes on.
const firstWait = 3 * time.Second

// state is all that the pages show at one moment. It is never changed.
type state struct {
	status.Report
	Sets []*v1alpha1.AddonSet
	// Loading says that nothing has been read yet, and Obstacle why nothing can be.
	Loading  bool
	Obstacle *status.Blocker
	// Stale says why this is not current, and since when.
	Stale      *status.Blocker
	StaleSince time.Time
	// Notes are about all that is shown.
	Notes []preview.Mistake

	rollouts func(*v1alpha1.AddonSet) steer.Report
	details  func(*status.Cluster) details
}

func (s *state) cluster(key string) *status.Cluster {
	if i := slices.IndexFunc(s.Clusters, func(c status.Cluster) bool { return c.Key() == key }); i >= 0 {
		return &s.Clusters[i]
	}
	return nil
}

func (s *state) set(key string) *v1alpha1.AddonSet {
	if i := slices.IndexFunc(s.Sets, func(set *v1alpha1.AddonSet) bool { return keyOf(set) == key }); i >= 0 {
		return s.Sets[i]
	}
	return nil
}

func keyOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// Server serves the pages of a management cluster or of files.
type Server struct {
	// name says which.
	name    string
	read    func() *state
	changes *changes
	// live is nil for files.
	live *live
}

// Serve answers those who have the token until the context ends.
func (s *Server) Serve(ctx context.Context, door *Door) error {
	routes := http.NewServeMux()
	routes.Handle("GET /static/", http.FileServerFS(assets))
	routes.HandleFunc("GET /changes", s.changes.stream)
	routes.HandleFunc("GET /{$}", s.show(s.fleetPage))
	routes.HandleFunc("GET /clusters/{namespace}/{name}", s.show(s.clusterPage))
	routes.HandleFunc("GET /sets", s.show(s.setsPage))
	routes.HandleFunc("GET /sets/{namespace}/{name}", s.show(s.setPage))
	routes.HandleFunc("GET /sets/{namespace}/{name}/{verb}", s.show(s.confirmPage))
	routes.HandleFunc("POST /sets/{namespace}/{name}/{verb}", s.show(s.confirmPage))
	routes.HandleFunc("GET /versions", s.show(s.versionsPage))
	routes.HandleFunc("GET /", s.show(func(r *http.Request, _ *state) page { return notFound("page", r.URL.Path) }))
	server := &http.Server{Handler: door.guard(routes), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // nothing is lost with an open page
	if err := server.Serve(door.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// show has a page made from the present state, if there is one.
func (s *Server) show(build func(*http.Request, *state) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var p page
		switch now := s.firstState(r.Context()); {
		case now.Obstacle != nil:
			p = obstaclePage(now.Obstacle)
		case now.Loading:
			p = page{template: "loading", Title: "Reading"}
		default:
			p = build(r, now)
			p.State = now
		}
		if p.redirect != "" {
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
			return
		}
		p.Source, p.Files = s.name, s.live == nil
		p.write(w)
	}
}

func (s *Server) firstState(ctx context.Context) *state {
	ctx, cancel := context.WithTimeout(ctx, firstWait)
	defer cancel()
	for {
		changed, now := s.changes.next(), s.read()
		if !now.Loading || now.Obstacle != nil {
			return now
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now
		}
	}
}
