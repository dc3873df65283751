package workload

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// firstAnswer is all the time that a worker gives to a cluster which has yet to answer.
	firstAnswer  = 300 * time.Millisecond
	probeTimeout = 5 * time.Second
	// A new cluster's API is asked often, so that its network comes soon after it does.
	firstRetry, lastRetry = 250 * time.Millisecond, 10 * time.Second
)

// ErrConnecting says that a cluster has yet to answer for the first time.
var ErrConnecting = errors.New("connecting to the cluster's API server")

// UnreachableError is a workload API server that does not answer, or refuses the kubeconfig.
type UnreachableError struct{ error }

func (e UnreachableError) Unwrap() error { return e.error }

// Pool keeps one connection per cluster. A cluster that does not answer is retried in the background,
// so that it holds up no worker.
type Pool struct {
	changed func(types.NamespacedName)
	network network

	mu    sync.Mutex
	links map[types.NamespacedName]*link
}

// link is one kubeconfig's connection, and whether it works.
type link struct {
	kubeconfig [sha256.Size]byte
	client     *Client
	stop       context.CancelFunc
	answered   chan struct{}

	mu      sync.Mutex
	down    error
	probing bool
}

// NewPool returns a Pool that calls back when a cluster starts or stops answering.
func NewPool(changed func(types.NamespacedName)) *Pool {
	return &Pool{changed: changed, network: realNetwork, links: map[types.NamespacedName]*link{}}
}

// Get returns a cluster's client without waiting on a cluster that is down. A changed kubeconfig connects anew.
// An error other than ErrConnecting or an UnreachableError says why the kubeconfig is refused.
func (p *Pool) Get(ctx context.Context, cluster types.NamespacedName, kubeconfig []byte) (*Client, error) {
	l, isNew, err := p.link(ctx, cluster, kubeconfig)
	if err != nil {
		return nil, err
	}
	if isNew {
		select {
		case <-l.answered:
		case <-time.After(firstAnswer):
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return nil, l.down
	}
	return l.client, nil
}

func (p *Pool) link(ctx context.Context, cluster types.NamespacedName, kubeconfig []byte) (l *link, isNew bool, err error) {
	sum := sha256.Sum256(kubeconfig)
	p.mu.Lock()
	defer p.mu.Unlock()
	old := p.links[cluster]
	if old != nil && old.kubeconfig == sum {
		return old, false, nil
	}
	client, err := newClient(kubeconfig, p.network)
	if err != nil {
		return nil, false, err
	}
	if old != nil {
		old.close()
	}
	// The link outlives the pass that asked for it; Forget and Close end it.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	l = &link{kubeconfig: sum, client: client, stop: stop, answered: make(chan struct{})}
	client.lost = func(cause error) { l.probe(ctx, cause, func() { p.changed(cluster) }) }
	client.lost(ErrConnecting)
	p.links[cluster] = l
	return l, true, nil
}

// probe marks the link down, and asks until the cluster answers.
func (l *link) probe(ctx context.Context, cause error, changed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.probing {
		return
	}
	l.down, l.probing = cause, true
	go func() {
		for delay := firstRetry; ; delay = min(delay*5/4, lastRetry) {
			err := l.client.ping(ctx)
			if ctx.Err() != nil {
				return
			}
			if l.record(err) {
				changed()
			}
			if err == nil {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
		}
	}()
}

// record notes a probe's result and reports whether it is news.
// The first cause stands, so that status does not flap, unless a refusal starts or ends.
func (l *link) record(err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := errors.Is(l.down, ErrConnecting)
	if first {
		close(l.answered)
	}
	news := first || err == nil || errors.As(err, &UnreachableError{}) != errors.As(l.down, &UnreachableError{})
	if news {
		l.down, l.probing = err, err != nil
	}
	return news
}

func (l *link) close() {
	l.stop()
	l.client.Close()
}

// Forget closes a cluster's connection.
func (p *Pool) Forget(cluster types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[cluster]; l != nil {
		l.close()
		delete(p.links, cluster)
	}
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		l.close()
	}
	clear(p.links)
}
