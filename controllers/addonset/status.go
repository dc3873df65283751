package addonset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/conditions"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Published is the part of a set's status that clusters are planned from.
func Published(status *v1alpha1.AddonSetStatus) string {
	text := fmt.Sprint(status.ObservedGeneration, status.UsesSecrets)
	for _, e := range status.Addons {
		if e.Revision != "" || e.Error != "" {
			text += fmt.Sprintf(" %s %s %s %q %q", e.Name, e.Revision, e.LastGoodRevision, e.Error, e.Warnings)
		}
	}
	return text
}

// trouble is one thing that keeps a set from being ready.
type trouble struct {
	stalled         bool
	reason, message string
}

func summarize(set *v1alpha1.AddonSet, status *v1alpha1.AddonSetStatus, clusters map[string]*member) {
	status.ObservedGeneration = set.Generation
	troubles := slices.Concat(entryTroubles(status.Addons), windowTroubles(set), clusterTroubles(set, status, clusters))
	edit := conditions.Editor{List: &status.Conditions, Generation: set.Generation}
	var stalled, progressing trouble
	if i := slices.IndexFunc(troubles, func(t trouble) bool { return t.stalled }); i >= 0 {
		stalled = troubles[i]
	}
	if i := slices.IndexFunc(troubles, func(t trouble) bool { return !t.stalled }); i >= 0 {
		progressing = troubles[i]
	}
	switch {
	case len(troubles) > 0:
		worst := cmp.Or(stalled, progressing)
		edit.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, worst.reason, worst.message)
	case status.Clusters == 0:
		edit.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonNoClusters, noClusters(set, status))
	default:
		edit.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonReady, "")
	}
	edit.Flag(v1alpha1.ConditionStalled, stalled.reason, stalled.message)
	edit.Flag(v1alpha1.ConditionReconciling, progressing.reason, progressing.message)
	paused := ""
	if set.Spec.Paused {
		paused = "spec.paused is set"
	}
	edit.Flag(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, paused)
}

func noClusters(set *v1alpha1.AddonSet, status *v1alpha1.AddonSetStatus) string {
	if status.UsesSecrets && len(set.Spec.Clusters.Classes) > 0 && set.Spec.Clusters.NamespaceSelector == nil {
		return "no cluster matches; the set uses a Secret, so it needs spec.clusters.namespaceSelector to reach other namespaces"
	}
	return `no cluster matches; "fitout status NAMESPACE/NAME" says why a cluster does not`
}

func entryTroubles(entries []v1alpha1.EntryStatus) []trouble {
	var troubles []trouble
	for _, e := range entries {
		switch {
		case e.Error != "":
			troubles = append(troubles, trouble{true, v1alpha1.ReasonInvalidEntry, e.Name + ": " + e.Error})
		case e.Failure != nil:
			troubles = append(troubles, trouble{true, v1alpha1.ReasonRolloutHalted, e.Name + ": " + e.Message})
		case e.Waiting != nil && e.Waiting.Reason != v1alpha1.ReasonInvalidWindow:
			troubles = append(troubles, trouble{false, e.Waiting.Reason, e.Name + ": " + e.Message})
		case rollout.Open(e.Phase): // the clusters say more of a first install
			troubles = append(troubles, trouble{false, v1alpha1.ReasonProgressing, e.Name + ": " + e.Message})
		}
	}
	return troubles
}

// windowTroubles reports a mistake before any change runs into it.
func windowTroubles(set *v1alpha1.AddonSet) []trouble {
	if err := rollout.PolicyOf(set.Spec.Rollout, nil).WindowMistake(); err != nil {
		return []trouble{{true, v1alpha1.ReasonInvalidWindow, words.Line("no change starts until this is mended: " + err.Error())}}
	}
	return nil
}

// clusterTroubles counts the clusters, and groups those that are not ready by add-on and reason.
func clusterTroubles(set *v1alpha1.AddonSet, status *v1alpha1.AddonSetStatus, clusters map[string]*member) []trouble {
	key := client.ObjectKeyFromObject(set).String()
	status.Clusters, status.ReadyClusters = 0, 0
	var troubles []trouble
	var names [][]string
	position := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		record := clusters[name].record
		if !slices.Contains(record.Status.Sets, key) {
			continue
		}
		status.Clusters++
		ready := true
		for _, wanted := range revision.Reported(set, &record.Status) {
			addon := record.Status.Addon(wanted.Name)
			if addon == nil {
				addon = &v1alpha1.AddonStatus{Name: wanted.Name, Reason: v1alpha1.ReasonProgressing, Message: "about to be planned"}
			}
			if addon.State == v1alpha1.StateReady || addon.State == v1alpha1.StateSkipped || addon.Reason == v1alpha1.ReasonSkipped {
				continue
			}
			ready = false
			group := addon.Name + " " + addon.Reason
			if _, known := position[group]; !known {
				position[group], names = len(troubles), append(names, nil)
				stalled := addon.State == v1alpha1.StateFailed || addon.State == v1alpha1.StateBlocked
				troubles = append(troubles, trouble{stalled, addon.Reason, addon.Name + ": " + addon.Message})
			}
			names[position[group]] = append(names[position[group]], name)
		}
		if ready {
			status.ReadyClusters++
		}
	}
	for i := range troubles {
		troubles[i].message = strings.Replace(troubles[i].message, ": ", " on "+words.Some(names[i])+": ", 1)
	}
	return troubles
}

// reportEvery is how often a set's status is written for its counts and messages alone.
const reportEvery = 5 * time.Second

// statusDue says whether to write a set's status now, or else in how long. Revisions, failures and answers to undo are written
// at once, because later passes decide from them. changing says that a rollout is changing clusters.
func statusDue(stored, wanted *v1alpha1.AddonSetStatus, changing bool, sinceLast time.Duration) (now bool, in time.Duration) {
	sameEntries := func(same func(a, b v1alpha1.EntryStatus) bool) bool {
		return slices.EqualFunc(stored.Addons, wanted.Addons, same)
	}
	switch {
	case equality.Semantic.DeepEqual(stored, wanted):
		return false, 0
	case Published(stored) != Published(wanted),
		!sameEntries(func(a, b v1alpha1.EntryStatus) bool {
			return equality.Semantic.DeepEqual(a.Failure, b.Failure) && equality.Semantic.DeepEqual(a.Undo, b.Undo)
		}):
		return true, 0
	case changing:
		return false, reportEvery
	case sinceLast >= reportEvery,
		!sameEntries(func(a, b v1alpha1.EntryStatus) bool { return a.Phase == b.Phase && sameWait(a.Waiting, b.Waiting) }),
		!slices.EqualFunc(stored.Conditions, wanted.Conditions, func(a, b metav1.Condition) bool { return a.Status == b.Status }):
		return true, 0
	}
	return false, reportEvery - sinceLast
}
