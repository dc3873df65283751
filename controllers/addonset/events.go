package addonset

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// announce records an event for each transition of a rollout. The recorder keeps only the first of the events of one write
// that differ in their text alone, so each action names what its event is about.
func (r *Reconciler) announce(set *v1alpha1.AddonSet, before v1alpha1.AddonSetStatus) {
	if before.ObservedGeneration != set.Generation {
		for _, t := range windowTroubles(set) {
			r.Events.Eventf(set, nil, corev1.EventTypeWarning, t.reason, "Resolve", "%s", t.message)
		}
	}
	for _, now := range set.Status.Addons {
		was := cmp.Or(before.Addon(now.Name), &v1alpha1.EntryStatus{})
		say := func(kind, reason, action, text string) {
			r.Events.Eventf(set, nil, kind, reason, action+" "+now.Name, "%s", words.Line(now.Name+": "+text))
		}
		for i, warning := range now.Warnings {
			if !slices.Contains(was.Warnings, warning) {
				say(corev1.EventTypeWarning, "BundleWarning", fmt.Sprint("Resolve warning ", i+1, " of"), warning)
			}
		}
		if now.Undo != nil && now.Undo.Ignored != "" && !equality.Semantic.DeepEqual(now.Undo, was.Undo) {
			say(corev1.EventTypeNormal, "UndoIgnored", "Undo", "the request to undo takes nothing back: "+now.Undo.Ignored)
		}
		// A rollout that only follows a change of the clusters, and not a new revision, gets no event unless it halts or pauses.
		ofRevision := now.Revision != was.LastGoodRevision
		switch {
		case now.Error != "" && now.Error != was.Error:
			say(corev1.EventTypeWarning, v1alpha1.ReasonInvalidEntry, "Resolve", now.Error)
		case now.Failure != nil && now.Phase != was.Phase:
			say(corev1.EventTypeWarning, "Rollout"+string(now.Phase), "Rollout", now.Message)
		case now.Waiting != nil && now.Waiting.Reason != v1alpha1.ReasonInvalidWindow && !sameWait(now.Waiting, was.Waiting):
			say(corev1.EventTypeNormal, now.Waiting.Reason, "Rollout", now.Message)
		case now.Phase == v1alpha1.RolloutPaused && was.Phase != now.Phase:
			say(corev1.EventTypeNormal, "RolloutPaused", "Rollout", now.Message)
		case now.Phase == v1alpha1.RolloutProgressing && was.Phase != now.Phase && was.Phase != "" && (ofRevision || was.Phase != v1alpha1.RolloutComplete):
			say(corev1.EventTypeNormal, "RolloutProgressing", "Rollout", now.Message)
		case now.Phase == v1alpha1.RolloutComplete && was.Phase != "" && now.LastGoodRevision != "" &&
			(was.LastGoodRevision != now.LastGoodRevision || was.Phase != now.Phase && (ofRevision || was.Phase != v1alpha1.RolloutProgressing)):
			say(corev1.EventTypeNormal, "RolloutComplete", "Rollout", fmt.Sprintf("the last good revision is %s. %s", now.LastGoodRevision, now.Message))
		case now.OfferedBuiltin != "" && now.OfferedBuiltin != was.OfferedBuiltin:
			say(corev1.EventTypeNormal, "BuiltinOffered", "Resolve", `this fitout carries a changed built-in; roll it out with "fitout rollout accept"`)
		}
	}
}

// sameWait leaves out how many clusters wait, which is no news.
func sameWait(a, b *v1alpha1.RolloutWait) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Reason == b.Reason && a.Wave == b.Wave && a.Revision == b.Revision && a.OpensAt.Equal(b.OpensAt)
}
