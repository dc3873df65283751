package deliver_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// This file adds approvals and windows to the model, with their promises.

// gates is what the user has written about them. The window is open from noon to midnight.
type gates struct {
	manual, windowed bool
	// approved has items of the annotation, and skipped has revisions.
	approved, skipped []string
	// waits counts the passes in which a rollout waited.
	waits int
}

func (w *world) writeGates() {
	if !w.manual && !w.windowed {
		return
	}
	wave := v1alpha1.Wave{Name: "prod"}
	if w.manual {
		wave.Approval = v1alpha1.ApprovalManual
	}
	if w.windowed {
		wave.Windows = []v1alpha1.Window{{Schedule: "0 12 * * *", Duration: metav1.Duration{Duration: 12 * time.Hour}}}
	}
	w.set.Spec.Rollout.Waves = []v1alpha1.Wave{wave}
	metav1.SetMetaDataAnnotation(&w.set.ObjectMeta, v1alpha1.ApprovedAnnotation, strings.Join(w.approved, ","))
	metav1.SetMetaDataAnnotation(&w.set.ObjectMeta, v1alpha1.SkipWindowsAnnotation, strings.Join(w.skipped, ","))
}

func (w *world) closed() bool { return w.windowed && w.now.Hour() < 12 }

func (w *world) awaitHour(hour int) {
	next := w.now.Truncate(24 * time.Hour).Add(time.Duration(hour) * time.Hour)
	if !next.After(w.now) {
		next = next.Add(24 * time.Hour)
	}
	w.wait(next.Sub(w.now))
}

// approve covers the add-on's present revision or, if the set has dropped it, its uninstall.
func (w *world) approve(name string) {
	what := rollout.Uninstall
	if w.given(name) != nil {
		what = w.entryStatus(name).Revision
	}
	w.approved = append(w.approved, name+"/prod="+what)
	w.edited()
}

// withGates puts a history behind an approval, a window or both.
func withGates(r *rand.Rand, events []event) []event {
	for range r.IntN(4) {
		name := pick(r, addonNames...)
		e := pick(r,
			event{text: "approve " + name, do: func(w *world) { w.approve(name) }},
			event{text: "wait for the window to open", do: func(w *world) { w.awaitHour(12) }},
			event{text: "wait for the window to close", do: func(w *world) { w.awaitHour(0) }},
			event{text: "skip the window for " + name, do: func(w *world) {
				w.skipped = append(w.skipped, name+"="+w.entryStatus(name).Revision)
				w.edited()
			}})
		e.rounds = pick(r, untilRest, untilRest, 1, 3)
		events = slices.Insert(events, 2+r.IntN(len(events)-1), e)
	}
	kind := pick(r, "an approval", "a window", "an approval and a window")
	return slices.Insert(events, 0, event{text: "ask for " + kind, rounds: untilRest, do: func(w *world) {
		w.manual, w.windowed = strings.Contains(kind, "approval"), strings.Contains(kind, "window")
		w.edited()
	}})
}

// checkGates is called for each write of a rollout. Only a way back is always free, and a fix from the window.
func (w *world) checkGates(was, next v1alpha1.Assignment) {
	what, moved := next.Revision, revision.TargetID(was.Target) != revision.TargetID(next.Target)
	switch back := was.Previous != nil && revision.TargetID(*was.Previous) == revision.TargetID(next.Target); {
	case was.Removal != next.Removal:
		what = rollout.Uninstall
	case !moved || back && (was.Trial != nil || rolledBack(&next)):
		return
	}
	if w.manual && what != was.Revision && !slices.Contains(w.approved, was.Name+"/prod="+what) {
		w.violate("%s of %s starts without approval", what, was.Name)
	}
	mends := was.Unproven() && (was.Trial.Result != "" || w.status.Addon(was.Name).Health != v1alpha1.StateReady)
	if w.closed() && !mends && (what == was.Revision || !slices.Contains(w.skipped, was.Name+"="+what)) {
		w.violate("%s of %s starts outside the window", what, was.Name)
	}
}

// checkWaiting holds a rollout's status to what the user wrote. A first install never waits.
func (w *world) checkWaiting(outcome rollout.Outcome) {
	name, wait := outcome.Status.Name, outcome.Status.Waiting
	if wait == nil {
		return
	}
	w.waits++
	switch a := w.record.Addon(name); {
	case !a.Installed && wait.Revision != rollout.Uninstall:
		w.violate("the first install of %s waits: %s", name, outcome.Status.Message)
	case wait.Reason == v1alpha1.ReasonWaitingForApproval:
		if !w.manual || slices.Contains(w.approved, name+"/prod="+wait.Revision) {
			w.violate("%s waits for an approval that it has, or does not need", name)
		}
	case !w.closed() || outcome.RecheckIn == 0 || w.now.Add(outcome.RecheckIn).After(wait.OpensAt.Time) || wait.OpensAt.Hour() != 12:
		w.violate("%s waits for a window that is open, or will sleep through it: %s", name, outcome.Status.Message)
	}
}

// passGates gives all that can be waited for, after which nothing may wait.
func (w *world) passGates() {
	if w.waits == 0 {
		return
	}
	w.awaitHour(12)
	for _, name := range addonNames {
		w.approve(name)
	}
	w.rest()
	waits := w.waits
	if w.round(); w.waits > waits {
		w.violate("a change still waits, with its approval and in its window")
	}
}
