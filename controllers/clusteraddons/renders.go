package clusteraddons

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// patience is how long workers wait for the renders of one revision, in all.
const patience = 3 * time.Second

var errRendering = errors.New("still rendering")

// renders runs renders in the background, so that a slow chart repository holds up no worker, and so no other add-on.
type renders struct {
	renderer *render.Renderer
	finished func(types.NamespacedName)

	mu      sync.Mutex
	running map[string]*rendering
}

type rendering struct {
	revision string
	started  time.Time
	done     chan struct{}
	waiters  sets.Set[types.NamespacedName]
	releases []render.Release
	err      error
}

// get returns the releases, or errRendering; then the cluster is called back when the renderer has them.
func (r *renders) get(ctx context.Context, cluster types.NamespacedName, rev *revision.Revision, target v1alpha1.Target) ([]render.Release, error) {
	job, oldest := r.start(context.WithoutCancel(ctx), rev, target)
	select {
	case <-job.done:
	case <-time.After(max(time.Until(oldest.Add(patience)), 50*time.Millisecond)):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-job.done:
		return job.releases, job.err
	default:
		job.waiters.Insert(cluster)
		return nil, errRendering
	}
}

// start also returns when the oldest running render of the revision began: they wait on the same downloads.
func (r *renders) start(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) (job *rendering, oldest time.Time) {
	id := revision.TargetID(target)
	r.mu.Lock()
	defer r.mu.Unlock()
	if job = r.running[id]; job == nil {
		job = &rendering{revision: rev.Name, started: time.Now(), done: make(chan struct{}), waiters: sets.New[types.NamespacedName]()}
		r.running[id] = job
		go func() {
			job.releases, job.err = r.renderer.Addon(ctx, rev, target)
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.running, id)
			close(job.done)
			for cluster := range job.waiters {
				r.finished(cluster)
			}
		}()
	}
	oldest = job.started
	for _, other := range r.running {
		if other.revision == rev.Name && other.started.Before(oldest) {
			oldest = other.started
		}
	}
	return job, oldest
}
