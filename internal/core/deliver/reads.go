package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Each read here returns its answer from the Snapshot, or else notes the need and stops the add-on.

// unanswered ends a Decision that is thrown away, so nobody sees its message.
var unanswered = stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "reading")

func (p *pass) needWorkload() *stop {
	switch {
	case p.Workload.Problem == nil:
		return nil
	case p.Workload.Refused:
		return blocked(p.Workload.Problem)
	}
	return stopIn(v1alpha1.StateWaiting, p.Workload.Problem)
}

// OnWorkload is the problem of a request that the cluster has refused.
func OnWorkload(err error) *plan.Problem {
	return plan.Problemf(v1alpha1.ReasonWriteFailed, "on the workload cluster: %v", err)
}

func lookUp[K comparable, V any](p *pass, answers map[K]Answer[V], key K, needs *[]K) (V, *stop) {
	answer, known := answers[key]
	switch stopped := p.needWorkload(); {
	case stopped != nil || p.ideal:
		return answer.Value, stopped
	case !known:
		*needs = append(*needs, key)
		return answer.Value, unanswered
	case answer.Err != nil:
		return answer.Value, p.failed(OnWorkload(answer.Err))
	}
	return answer.Value, nil
}

// live returns the objects as they are on the cluster, with nil for one that does not exist.
func (p *pass) live(refs []inventory.Ref) (objects []*unstructured.Unstructured, stopped *stop) {
	var missing []inventory.Ref
	for _, ref := range refs {
		object, problem := lookUp(p, p.Workload.Objects, ref, &missing)
		objects, stopped = append(objects, object), cmp.Or(stopped, problem)
	}
	if len(missing) > 0 {
		p.Needs.Objects = append(p.Needs.Objects, missing)
	}
	return objects, stopped
}

// inHelm lists what Helm has on record for a release. An upgrade deletes all of that which it lacks.
func (p *pass) inHelm(namespace, name string) ([]inventory.Ref, *stop) {
	return lookUp(p, p.Workload.Helm, types.NamespacedName{Namespace: namespace, Name: name}, &p.Needs.Helm)
}

func (p *pass) rendered(rev *revision.Revision, target v1alpha1.Target) ([]render.Release, error) {
	id := revision.TargetID(target)
	if answer, known := p.Renders[id]; known {
		return answer.Value, answer.Err
	}
	if !slices.ContainsFunc(p.Needs.Renders, func(r Render) bool { return revision.TargetID(r.Target) == id }) {
		p.Needs.Renders = append(p.Needs.Renders, Render{rev, target})
	}
	return nil, ErrPending
}

// revisionOf finds all that an assignment renders from: its revision, with its copy of the cluster's own data.
func (s *Snapshot) revisionOf(a *v1alpha1.Assignment) (*revision.Revision, error) {
	rev, err := s.sharedRevisionOf(a)
	if err != nil || rev.OwnName() == a.Sources {
		return rev, err
	}
	stored := s.Revisions[types.NamespacedName{Namespace: s.Cluster.Namespace, Name: a.Sources}]
	if stored.Value != nil || a.Sources == "" {
		return rev.With(stored.Value), nil
	}
	if s.Plan != nil && s.Plan.Addon(a.Name) != nil {
		for _, own := range s.Plan.Addon(a.Name).Copies {
			if own.Name == a.Sources {
				return rev.With(own), nil
			}
		}
	}
	return nil, fmt.Errorf("the copy of the cluster's own sources: %w", cmp.Or(stored.Err, fmt.Errorf("revision %s is not at hand", a.Sources)))
}

// sharedRevisionOf finds the revision that an assignment names. One that differs only in other clusters' overrides renders the same.
func (s *Snapshot) sharedRevisionOf(a *v1alpha1.Assignment) (*revision.Revision, error) {
	stored := s.Revisions[types.NamespacedName{Namespace: a.RevisionNamespace, Name: a.Revision}]
	if stored.Value != nil {
		return stored.Value, nil
	}
	for _, set := range s.Sets {
		entry := set.Entries[a.Name]
		for _, rev := range []*revision.Revision{entry.Revision, entry.LastGood} {
			if rev != nil && rev.Serves(a.Target) {
				return rev, nil
			}
		}
	}
	return nil, cmp.Or(stored.Err, fmt.Errorf("its revision %s is not at hand", a.Revision))
}

// since returns when the add-on was first seen like this, in an unbroken run of passes.
func (a *addon) since(what string) (first time.Time, known bool) {
	timer := Timer{a.Name, a.id, what}
	if first, known = a.Snapshot.Timers[timer]; !known {
		first = a.Now
	}
	a.Decision.Timers[timer] = first
	return first, known
}

func (a *addon) setTimer(what string, to time.Time) {
	a.Decision.Timers[Timer{a.Name, a.id, what}] = to
}

// until reports whether a moment is still to come, and asks for a pass then.
func (p *pass) until(moment time.Time) bool {
	if moment.After(p.Now) {
		p.recheck(moment.Sub(p.Now))
	}
	return moment.After(p.Now)
}

// recheck asks for another pass within that time.
func (p *pass) recheck(in time.Duration) {
	if in = max(in, 100*time.Millisecond); p.RecheckIn == 0 || in < p.RecheckIn {
		p.RecheckIn = in
	}
}
