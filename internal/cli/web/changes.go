package web

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// gather is the least time between two updates of a page.
	gather = 500 * time.Millisecond
	// heartbeat lets a page tell a quiet fleet from a dead server, and keeps its ages current.
	heartbeat = 10 * time.Second
)

// changes tells any number of listeners that something has changed.
type changes struct {
	mu     sync.Mutex
	coming chan struct{}
}

func newChanges() *changes { return &changes{coming: make(chan struct{})} }

// next is closed at the next change. Take it before reading, or a change in between is missed.
func (c *changes) next() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.coming
}

func (c *changes) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.coming)
	c.coming = make(chan struct{})
}

// stream sends a server-sent event whenever a page should be fetched again.
func (c *changes) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		changed := c.next()
		if _, err := io.WriteString(w, "data: changed\n\n"); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(gather)
		select {
		case <-changed:
		case <-time.After(heartbeat):
		case <-r.Context().Done():
			return
		}
	}
}
