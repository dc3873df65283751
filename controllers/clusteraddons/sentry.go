package clusteraddons

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// healthReader is the part of a workload client that a sentry uses.
type healthReader interface {
	Unhealthy(ctx context.Context, refs []inventory.Ref, needPods bool) (string, error)
	Close()
}

// guarded is a ready add-on whose health checks are to be read again.
type guarded struct {
	note     *note
	checks   []inventory.Ref
	needPods bool
}

// sentries read the health checks of ready add-ons between passes, and ask for a pass when one does not hold.
// A whole pass for each read would double an idle manager's CPU, and take a worker.
type sentries struct {
	interval time.Duration
	alarm    func(types.NamespacedName)

	// mu also covers the notes of the clusters that have a sentry.
	mu     sync.Mutex
	posted map[types.NamespacedName]context.CancelFunc
	closed bool
}

func newSentries(interval time.Duration, alarm func(types.NamespacedName)) *sentries {
	return &sentries{interval: interval, alarm: alarm, posted: map[types.NamespacedName]context.CancelFunc{}}
}

// post hands the add-ons' notes to a sentry, until relieve.
func (s *sentries) post(cluster types.NamespacedName, reader healthReader, addons []guarded) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(addons) == 0 || s.closed {
		return
	}
	oldest := slices.MinFunc(addons, func(a, b guarded) int { return a.note.checkedAt.Compare(b.note.checkedAt) }).note.checkedAt
	ctx, cancel := context.WithCancel(context.Background())
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(oldest.Add(s.interval)), func() {
		began := time.Now()
		healthy := allHealthy(ctx, reader, addons)
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case ctx.Err() != nil:
		case healthy:
			reader.Close() // nothing else will use the connection before it times out
			for _, addon := range addons {
				addon.note.checkedAt = began
			}
			timer.Reset(s.interval)
		default:
			for _, addon := range addons {
				addon.note.checkedAt = time.Time{} // the pass reads for itself
			}
			s.alarm(cluster)
		}
	})
	s.posted[cluster] = func() { cancel(); timer.Stop() }
}

func allHealthy(ctx context.Context, reader healthReader, addons []guarded) bool {
	for _, addon := range addons {
		if fault, err := reader.Unhealthy(ctx, addon.checks, addon.needPods); fault != "" || err != nil {
			return false
		}
	}
	return true
}

// relieve ends a cluster's sentry, if it has one.
func (s *sentries) relieve(cluster types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.posted[cluster]; stop != nil {
		stop()
		delete(s.posted, cluster)
	}
}

func (s *sentries) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.posted {
		stop()
	}
	s.closed = true
}
