package rollout_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

const addon = "cni"

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// world is one set with one add-on, and its clusters. It drives the real plan.Record and rollout.Decide as the two
// controllers do, and stands in for the planner and for Fleet. A revision's name says how it behaves: see health.
type world struct {
	t                       fataler
	now, started, resumedAt time.Time
	policy                  rollout.Policy
	hold                    bool
	annotations             map[string]string
	removal                 v1alpha1.RemovalPolicy
	// undoRequest stays, as an annotation in Git does.
	undoRequest *rollout.UndoRequest
	// undoAsked says that no cluster has gone back for it yet.
	undoAsked bool
	// wish is the revision that the set resolves to. Clusters see it once it is in status.
	wish     string
	status   v1alpha1.EntryStatus
	clusters []*cluster
	created  int
	// writes counts what Decide has changed, and recheckIn is its last answer.
	writes    int
	recheckIn time.Duration
	// watch sees each change before it is written.
	watch func(*cluster, v1alpha1.Assignment)
	// decided is called once the set's status is written.
	decided func()
}

type cluster struct {
	name, inputs, minor                            string
	wave                                           int
	deselected, offline, unreachable, sick, paused bool
	// held is paused in Fleet.
	held bool
	// group stands for its shared Fleet object.
	group string
	// token stands for its own sources. Like a revision's name, it says how they behave.
	token string
	// slow holds the agent back.
	slow bool
	// reapplying is an agent that applies what runs again, as after a pause. A stumbling one fails at that.
	reapplying, stumbling bool
	// cutOff cannot download what it has not installed yet.
	cutOff bool
	spec   v1alpha1.ClusterAddonsSpec
	status *v1alpha1.AddonStatus
}

func (c *cluster) assignment() *v1alpha1.Assignment { return c.spec.Addon(addon) }

func (c *cluster) member() bool {
	return c.assignment() != nil && c.assignment().Removal != v1alpha1.RemovalKept
}

func (c *cluster) target(rev string) v1alpha1.Target {
	return v1alpha1.Target{Revision: rev, RevisionNamespace: "sets", Inputs: c.inputs, Kubernetes: c.minor, Sources: c.token}
}

// newWorld has a cluster in each of the given waves, all ready at revision v1-first.
func newWorld(t fataler, policy rollout.Policy, waves ...int) *world {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{t: t, now: start, started: start, policy: policy, wish: "v1-first", status: v1alpha1.EntryStatus{Name: addon}}
	for _, wave := range waves {
		w.add(wave)
	}
	w.run(time.Minute)
	return w
}

func (w *world) add(wave int) *cluster {
	c := &cluster{name: fmt.Sprintf("c%02d", w.created), wave: wave, minor: "1.33"}
	w.created++
	w.clusters = append(w.clusters, c)
	return c
}

func (w *world) remove(c *cluster) {
	w.clusters = slices.DeleteFunc(w.clusters, func(other *cluster) bool { return other == c })
}

func (w *world) named(name string) *cluster {
	return w.clusters[slices.IndexFunc(w.clusters, func(c *cluster) bool { return c.name == name })]
}

func (w *world) forNewClusters() string { return cmp.Or(w.status.LastGoodRevision, w.status.Revision) }

// reconcile is a pass of the cluster's controller. With crash, it writes the spec and not the status.
func (w *world) reconcile(c *cluster, crash bool) {
	if c.paused || w.status.Revision == "" {
		return
	}
	var p plan.Plan
	if !c.deselected {
		now := c.target(w.forNewClusters())
		if a := c.assignment(); a != nil && a.Installed {
			now = a.Target
			now.Kubernetes = c.minor
		}
		p.Addons = []plan.Decision{{
			Name: addon, Set: "sets/set", Action: plan.Deliver, Controls: v1alpha1.Controls{RemovalPolicy: w.removal}, Target: c.target(w.status.Revision), Now: &now,
		}}
	}
	var queued map[string]v1alpha1.QueuedChange
	c.spec, queued = plan.Record(c.spec, p, func(string) bool { return true })
	a := c.assignment()
	if a == nil || a.Removal == v1alpha1.RemovalUninstalling && !c.offline && !c.slow {
		c.spec, c.status = v1alpha1.ClusterAddonsSpec{}, nil
		return
	}
	status := w.report(c)
	a.Releases, a.Installed = []v1alpha1.Release{{Step: "main"}}, a.Installed || status.Health == v1alpha1.StateReady
	if change, ok := queued[addon]; ok {
		change.Since = metav1.NewTime(w.now)
		if c.status != nil && c.status.Queued != nil && changeID(*c.status.Queued) == changeID(change) {
			change.Since = c.status.Queued.Since
		}
		status.Queued = &change
	}
	if !crash {
		c.status = status
	}
}

func changeID(change v1alpha1.QueuedChange) string {
	if change.Uninstall {
		return ""
	}
	return revision.TargetID(*change.Target)
}

func (w *world) report(c *cluster) *v1alpha1.AddonStatus {
	a, health := c.assignment(), c.health()
	status := &v1alpha1.AddonStatus{Name: addon, State: health, Health: health, Target: revision.TargetID(a.Target), Since: &metav1.Time{Time: w.now}}
	if health != v1alpha1.StateReady {
		status.Message = "it is " + string(health)
	}
	if c.reapplying {
		status.Reason = v1alpha1.ReasonApplying
	}
	if c.stumbling {
		status.Reason = v1alpha1.ReasonApplyFailed
	}
	if c.cutOff && health == v1alpha1.StateFailed {
		status.Reason = v1alpha1.ReasonSourceUnavailable
	}
	if last := c.status; last != nil && last.Target == status.Target && (last.Health == health || unready(last.Health) && unready(health)) {
		status.Since = last.Since
	}
	age := w.now.Sub(status.Since.Time)
	if health == v1alpha1.StateWaiting && !c.slow && age >= w.policy.For(c.wave).Timeout {
		status.State, status.Health = v1alpha1.StateFailed, v1alpha1.StateFailed
	}
	status.Soaked = health == v1alpha1.StateReady && a.Trial != nil && min(age, w.now.Sub(a.Trial.StartedAt.Time)) >= w.policy.For(c.wave).Soak
	return status
}

// unready are the states between which the clock of Since keeps running.
func unready(s v1alpha1.State) bool { return s == v1alpha1.StateWaiting || s == v1alpha1.StateFailed }

func (c *cluster) health() v1alpha1.State {
	a := c.assignment()
	arrived := c.status != nil && c.status.Target == revision.TargetID(a.Target) && c.status.Health == v1alpha1.StateReady
	switch {
	case a.Removal == v1alpha1.RemovalKept:
		return v1alpha1.StateKept
	case c.held:
		return v1alpha1.StatePaused
	case a.Removal != "":
		return v1alpha1.StateRemoving
	case c.offline:
		return v1alpha1.StateUnknown
	case c.stumbling || strings.Contains(a.Revision+a.Sources, "invalid") || c.cutOff && !arrived:
		return v1alpha1.StateFailed
	case c.sick || c.reapplying || c.slow && !arrived || strings.Contains(a.Revision, "crashing"):
		return v1alpha1.StateWaiting
	}
	return v1alpha1.StateReady
}

func bad(rev string) bool {
	return strings.Contains(rev, "invalid") || strings.Contains(rev, "crashing")
}

func (w *world) input() rollout.Input {
	in := rollout.Input{Policy: w.policy, Status: *w.status.DeepCopy(), Hold: w.hold, Annotations: w.annotations, ResumedAt: w.resumedAt, WatchedSince: w.started, Now: w.now}
	in.Undo = w.undoRequest
	if in.Status.Revision != w.wish {
		in.Status.Revision, in.Status.ChangedAt = w.wish, &metav1.Time{Time: w.now}
	}
	var installed []v1alpha1.Target
	for _, c := range w.clusters {
		if c.member() {
			if rollout.Vouches(w.status, c.assignment(), c.status) {
				installed = append(installed, rollout.LastGood(c.assignment()))
			}
			in.Members = append(in.Members, rollout.Member{
				Cluster: c.name, Wave: c.wave, Group: c.group, Assignment: c.assignment(), Status: c.status, Frozen: c.paused, Unreachable: c.unreachable,
				Given: !c.deselected, Keep: w.removal != v1alpha1.RemovalUninstall,
				Follows: func(target v1alpha1.Target) bool { return target.Revision == w.wish },
			})
		}
	}
	in.Status.LastGoodRevision = cmp.Or(in.Status.LastGoodRevision, rollout.CommonRevision(installed, "sets"))
	return in
}

// pace is a pass of the set's controller, which dies after its status and that many changes.
func (w *world) pace(most int) {
	outcome := rollout.Decide(w.input())
	w.status, w.recheckIn = outcome.Status, outcome.RecheckIn
	if w.decided != nil {
		w.decided()
	}
	for _, change := range outcome.Changes[:min(most, len(outcome.Changes))] {
		w.write(change)
	}
}

func (w *world) write(change rollout.Change) {
	c := w.named(change.Cluster)
	if w.watch != nil {
		w.watch(c, change.Assignment)
	}
	*c.assignment() = change.Assignment
	w.writes++
}

// pass lets every controller run once.
func (w *world) pass() {
	w.pace(len(w.clusters))
	for _, c := range w.clusters {
		w.reconcile(c, false)
	}
}

// run lets time pass, with no interruption.
func (w *world) run(duration time.Duration) {
	for end := w.now.Add(duration); w.now.Before(end); w.now = w.now.Add(5 * time.Second) {
		w.pass()
	}
}

func (w *world) resume() {
	if w.hold = false; w.status.Failure != nil {
		w.resumedAt = w.status.Failure.At.Time
	}
}

func (w *world) undo() bool {
	assignments := map[string]*v1alpha1.Assignment{}
	for _, m := range w.input().Members {
		assignments[m.Cluster] = m.Assignment
	}
	_, ok := rollout.Undo(assignments, w.status, w.now)
	if ok {
		w.undoRequest, w.undoAsked = new(rollout.NewUndoRequest(assignments, w.status)), true
	}
	return ok
}

// String lists what each cluster is meant to run.
func (w *world) String() string {
	text := fmt.Sprintf("%s: %s; revision %s, last good %s", w.status.Phase, w.status.Message, w.status.Revision, w.status.LastGoodRevision)
	for _, c := range w.clusters {
		state, _ := json.Marshal([]any{c.assignment(), c.status}) // API types always encode
		text += fmt.Sprintf("\n%s wave=%d deselected=%t paused=%t %s", c.name, c.wave, c.deselected, c.paused, state)
	}
	return text
}
