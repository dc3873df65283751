package deliver_test

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// This file models the manager's two controllers around the real Decide, planner, renderer and rollout.

// world is one set, one cluster and a clock.
type world struct {
	t         testing.TB
	previewer *preview.Previewer
	now       time.Time

	// What the user has written.
	addons []addon
	shape  shape
	held   string
	gates

	// The management cluster.
	set       plan.Set
	revisions map[string]*revision.Revision
	record    v1alpha1.ClusterAddonsSpec
	status    v1alpha1.ClusterAddonsStatus
	bundles   []*bundle
	layout    layout

	kubernetes kubernetes

	// The manager's memory.
	startedAt time.Time
	timers    deliver.Timers
	health    map[string]deliver.Health

	// The workload cluster.
	objects   map[inventory.Ref]*object
	helm      map[types.NamespacedName]*helmRelease
	agentSeen time.Time

	trouble
	referee
	// changes are the writes to Fleet and to the cluster so far, and busy says that the last round got somewhere.
	changes []change
	busy    bool
}

// trouble is what is wrong just now.
type trouble struct {
	agentDown, fleetDown bool
	hold                 deliver.Hold
	// noChart names an add-on whose content the agent cannot get.
	noChart string
	// failure fails every pass, and problem keeps the manager from the cluster.
	failure, problem *plan.Problem
	// slowTemplates and slowRender name an add-on for which that work does not end.
	slowTemplates, slowRender string
	// refused names an add-on whose Fleet objects the API server does not take.
	refused string
	// crashAt, if not zero, counts down to the write before which the manager dies.
	crashAt int
}

type change struct {
	what   string
	object inventory.Ref
}

func (w *world) note(c change) { w.changes, w.busy = append(w.changes, c), true }

var settings = deliver.Settings{AgentTimeout: 5 * time.Minute, RescueAfter: time.Minute, HealthInterval: time.Minute}

// shared has the caches, which change no result.
var shared = preview.New(engine.Local(), nil)

func newWorld(t testing.TB) *world {
	w := &world{
		t: t, previewer: shared, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		revisions: map[string]*revision.Revision{}, objects: map[inventory.Ref]*object{}, helm: map[types.NamespacedName]*helmRelease{},
	}
	w.set.AddonSet = &v1alpha1.AddonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: clusterKey.Namespace, Name: "set"},
		Spec:       v1alpha1.AddonSetSpec{Rollout: &v1alpha1.Rollout{Timeout: &metav1.Duration{Duration: time.Minute}, OnFailure: v1alpha1.FailureRollback}},
	}
	w.set.Spec.Clusters.Selector = &metav1.LabelSelector{}
	w.restart()
	w.edited()
	return w
}

func (w *world) restart() { w.startedAt, w.timers, w.health = w.now, nil, map[string]deliver.Health{} }

// loseRecord ends the wait before a first install owns what it has adopted. The docs name that limit.
func (w *world) loseRecord() {
	for _, a := range only(w.record.Addons, func(a v1alpha1.Assignment) bool { return !a.Installed }) {
		for _, r := range inventory.ParseAll(a.Found) {
			if o := w.objects[r]; o != nil {
				o.foreign = false
			}
		}
	}
	w.record, w.status = v1alpha1.ClusterAddonsSpec{}, v1alpha1.ClusterAddonsStatus{}
}

// edited freezes the set's entries into revisions.
func (w *world) edited() {
	w.set.Spec.Addons, w.set.Entries, w.set.Annotations = nil, map[string]plan.Resolved{}, nil
	if w.held != "" {
		w.set.Annotations = map[string]string{v1alpha1.HoldAnnotation: w.held}
	}
	w.writeGates()
	var statuses []v1alpha1.EntryStatus
	for _, a := range w.addons {
		rev, status := a.revision(), w.entryStatus(a.name)
		if status.Revision != rev.Name {
			status.Revision, status.ChangedAt = rev.Name, &metav1.Time{Time: w.now}
		}
		w.revisions[rev.Name], w.set.Spec.Addons, statuses = rev, append(w.set.Spec.Addons, a.entry()), append(statuses, status)
	}
	w.publish(statuses)
	w.pace()
	w.grantConsent()
}

func (w *world) entryStatus(name string) v1alpha1.EntryStatus {
	if status := w.set.Status.Addon(name); status != nil {
		return *status
	}
	return v1alpha1.EntryStatus{Name: name}
}

func (w *world) publish(statuses []v1alpha1.EntryStatus) {
	w.set.Status.Addons = statuses
	for _, status := range statuses {
		resolved := plan.Resolved{Revision: w.revisions[status.Revision]}
		if status.LastGoodRevision != status.Revision {
			resolved.LastGood = w.revisions[status.LastGoodRevision]
		}
		w.set.Entries[status.Name] = resolved
	}
}

func (w *world) snapshot() deliver.Snapshot {
	view := w.shape.view(w.t)
	s := deliver.Snapshot{
		Settings: settings, Now: w.now, Cluster: view.Cluster, View: view, Sets: []plan.Set{w.set}, Record: w.record, Status: w.status, Timers: w.timers,
		Failure: w.failure, Fleet: deliver.Fleet{Cluster: "default/c", AgentLastSeen: w.agentSeen, Hold: w.hold, Layout: w.layout},
		Workload: deliver.Workload{Health: w.health, Problem: w.problem, Refused: w.problem != nil && w.problem.Reason == v1alpha1.ReasonNoKubeconfig},
	}
	s.Refused = map[deliver.Attempt]*plan.Problem{deliver.AttemptOf(w.refused, deliver.Put{}): {Reason: v1alpha1.ReasonWriteFailed, Message: "denied"}}
	for _, b := range w.bundles {
		s.Fleet.Releases = append(s.Fleet.Releases, b.Delivered)
	}
	w.kubernetes.show(&s)
	for _, key := range s.RevisionsNamed() {
		s.Revisions = deliver.Answered(s.Revisions, key, w.revisions[key.Name], nil)
	}
	return s
}

func (w *world) supply(s *deliver.Snapshot, needs deliver.Needs) {
	if needs.Plan != nil && w.slowTemplates != "" {
		needs.Plan.Await = func(_ plan.Set, addon string, work func(context.Context) plan.Decision) (plan.Decision, bool) {
			return work(w.t.Context()), addon != w.slowTemplates
		}
	}
	w.previewer.Supply(w.t.Context(), s, needs)
	for _, need := range needs.Renders {
		if need.Revision.Entry.Name == w.slowRender {
			deliver.Answered(s.Renders, revision.TargetID(need.Target), nil, deliver.ErrPending)
		}
	}
	w.read(&s.Workload, needs)
}

// pass is the controller of the cluster.
func (w *world) pass() deliver.Decision {
	s := w.snapshot()
	decision := deliver.Resolve(&s, w.supply)
	last := deliver.Addon{Writes: []deliver.Write{deliver.Save{Record: decision.Record}}}
	for _, ask := range decision.Strays {
		last.Writes = append(last.Writes, ask)
	}
	for _, a := range append(slices.Clone(decision.Addons), last) {
		for _, write := range a.Writes {
			if w.crashAt--; w.crashAt == 0 {
				w.restart()
				w.busy = true
				return decision
			}
			w.carryOut(a.Name, write)
		}
	}
	w.kubernetes.write(decision.Hook)
	w.busy = w.busy || decision.Hook != nil || !reflect.DeepEqual(w.status, decision.Status) || !maps.EqualFunc(w.timers, decision.Timers, func(_, _ time.Time) bool { return true })
	w.status, w.timers = decision.Status, decision.Timers
	for _, a := range decision.Addons {
		if a.Reason == v1alpha1.ReasonRenderFailed {
			w.t.Fatalf("the model's own add-on %s is faulty: %s", a.Name, a.Message)
		}
	}
	w.checkReady(false)
	return decision
}

func (w *world) save(record v1alpha1.ClusterAddonsSpec) {
	if !reflect.DeepEqual(w.record, record) {
		w.recorded(record)
		w.record, w.busy = *record.DeepCopy(), true
	}
}

// pace is the controller of the set.
func (w *world) pace() {
	var statuses []v1alpha1.EntryStatus
	names := slices.Collect(maps.Keys(w.set.Entries))
	for _, a := range w.record.Addons {
		names = append(names, a.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		given, rev := w.given(name), w.set.Entries[name].Revision
		in := rollout.Input{
			Policy: rollout.PolicyOf(w.set.Spec.Rollout, nil), Status: w.entryStatus(name), Hold: rollout.Held(w.set.Annotations, name), WatchedSince: w.startedAt, Now: w.now,
			Annotations: w.set.Annotations,
		}
		if a := w.record.Addon(name); a != nil && a.Set == w.set.Key() && a.Removal != v1alpha1.RemovalKept {
			in.Members = []rollout.Member{{
				Cluster: clusterKey.String(), Assignment: a, Status: w.status.Addon(name), Frozen: a.Paused, Unreachable: w.problem != nil,
				Given: given != nil, Keep: given != nil && !given.uninstall,
				Follows: func(target v1alpha1.Target) bool {
					if rev == nil {
						return target.Revision == a.Revision
					}
					return plan.Follows(target, rev, w.shape.view(w.t).Cluster)
				},
			}}
		}
		outcome := rollout.Decide(in)
		w.checkWaiting(outcome)
		for _, change := range outcome.Changes {
			record := *w.record.DeepCopy()
			w.checkGates(*record.Addon(name), change.Assignment)
			*record.Addon(name) = change.Assignment
			w.save(record)
		}
		if given != nil {
			w.busy, statuses = w.busy || outcome.Status.LastGoodRevision != in.Status.LastGoodRevision, append(statuses, outcome.Status)
		}
	}
	w.publish(statuses)
}

// round gives each party one turn, and reports whether any did something.
func (w *world) round() bool {
	w.busy, w.now = false, w.now.Add(time.Second)
	w.pass()
	w.pace()
	w.agent()
	return w.busy
}

// rest goes on until nothing more happens, however long one waits.
func (w *world) rest() {
	waited := false
	for range 200 {
		switch {
		case w.round():
			waited = false
		case waited:
			w.atRest()
			return
		default:
			w.wait(11 * time.Minute)
			waited = true
		}
	}
	w.violate("it never comes to rest: %s", fmt.Sprint(w.changes[max(len(w.changes)-6, 0):]))
}

func (w *world) wait(d time.Duration) {
	if w.now = w.now.Add(d); !w.agentDown {
		w.agentSeen = w.now
	}
}

// crash stops an add-on's objects from working, until they are next changed.
func (w *world) crash(name string) {
	for _, o := range w.objects {
		o.crashed = o.crashed || o.addon == name
	}
	clear(w.health) // as the background health checks would notice
}
