package clusteraddons

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/health"
)

// monitored is a cluster as the monitor sees it.
type monitored interface {
	Read(context.Context, deliver.HealthCheck) (health.Verdict, error)
	Close()
}

// monitor reads the health checks of ready add-ons between passes, and asks for a pass when one does not hold.
// A whole pass for each read would double an idle manager's CPU, and take a worker.
type monitor struct {
	interval time.Duration
	alarm    func(types.NamespacedName)

	// mu also covers the health of the clusters that are monitored.
	mu      sync.Mutex
	running map[types.NamespacedName]context.CancelFunc
	closed  bool
}

func newMonitor(interval time.Duration, alarm func(types.NamespacedName)) *monitor {
	return &monitor{interval: interval, alarm: alarm, running: map[types.NamespacedName]context.CancelFunc{}}
}

// start keeps a cluster's health current until stop.
func (m *monitor) start(cluster types.NamespacedName, reader monitored, checks []deliver.HealthCheck, last map[string]deliver.Health) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(checks) == 0 || m.closed {
		return
	}
	oldest := slices.MinFunc(checks, func(a, b deliver.HealthCheck) int { return last[a.Addon].At.Compare(last[b.Addon].At) })
	ctx, cancel := context.WithCancel(context.Background())
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(last[oldest.Addon].At.Add(m.interval)), func() {
		began := time.Now()
		unhealthy := slices.ContainsFunc(checks, func(check deliver.HealthCheck) bool {
			verdict, err := reader.Read(ctx, check)
			return verdict.Fault != "" || err != nil
		})
		m.mu.Lock()
		defer m.mu.Unlock()
		switch {
		case ctx.Err() != nil:
		case unhealthy:
			clear(last) // the pass reads for itself
			m.alarm(cluster)
		default:
			reader.Close() // nothing else will use the connection before it times out
			for _, check := range checks {
				last[check.Addon] = deliver.Health{Target: check.Target, At: began}
			}
			timer.Reset(m.interval)
		}
	})
	m.running[cluster] = func() { cancel(); timer.Stop() }
}

func (m *monitor) stop(cluster types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if stop := m.running[cluster]; stop != nil {
		stop()
		delete(m.running, cluster)
	}
}

func (m *monitor) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, stop := range m.running {
		stop()
	}
	m.closed = true
}
