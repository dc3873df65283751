package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// The stages, in order.
const (
	stageAPI          = "API server"
	stageRegistration = "Registration"
	stageBootstrap    = "Bootstrap"
	stageAgent        = "Fleet agent"
)

// judge is the state of judging one cluster.
type judge struct {
	*Snapshot
	cluster *clusterv1.Cluster
	// record is nil if the cluster has none.
	record        *v1alpha1.ClusterAddons
	sets          map[string]*v1alpha1.AddonSet
	absentManager *Blocker

	result Cluster
	// barred is a set that would select the cluster but for a mistake in it.
	barred *plan.Miss
}

func (j *judge) run() Cluster {
	j.result = Cluster{Namespace: j.cluster.Namespace, Name: j.cluster.Name, Addons: []Addon{}, Sets: []string{}}
	if j.record != nil {
		if owner := metav1.GetControllerOf(j.record); owner != nil && owner.UID != j.cluster.UID {
			j.record = nil // an earlier Cluster of this name left it
		}
	}
	j.match()
	if j.record != nil {
		j.readStages()
		for _, status := range j.record.Status.Addons {
			j.result.Addons = append(j.result.Addons, j.addon(status))
		}
	}
	j.result.State, j.result.Blocker = j.verdict()
	j.result.Ready = j.result.State == v1alpha1.StateReady
	var ready, wanted int
	for _, addon := range j.result.Addons {
		if addon.State == v1alpha1.StateReady {
			ready++
		}
		if addon.State == v1alpha1.StateReady || isProblem(addon.State) {
			wanted++
		}
	}
	j.result.Summary = fmt.Sprintf("%d/%d", ready, wanted)
	return j.result
}

func (j *judge) match() {
	class, _ := cluster.ClassOf(j.cluster)
	var far []plan.Miss
	for _, key := range slices.Sorted(maps.Keys(j.sets)) {
		set := j.sets[key]
		match := plan.Match(set, set.Status.UsesSecrets, j.cluster, j.NamespaceLabels[j.cluster.Namespace])
		if !match.Selected && j.NoNamespaces && set.Spec.Clusters.NamespaceSelector != nil && j.record != nil {
			match.Selected = slices.Contains(j.record.Status.Sets, key) // only the manager can tell
		}
		switch miss := (plan.Miss{Set: key, Reason: match.Reason}); {
		case match.Selected:
			j.result.Sets = append(j.result.Sets, key)
		case set.Namespace == j.cluster.Namespace || set.Namespace == class.Namespace:
			if j.result.Misses = append(j.result.Misses, miss); match.Faulty && j.barred == nil {
				j.barred = &miss
			}
		case len(j.Clusters) == 1: // in a list of many, sets that could never reach a cluster would be most of the output
			far = append(far, miss)
		}
	}
	j.result.Misses = append(j.result.Misses, far...)
	if j.record != nil {
		for _, key := range j.record.Status.Sets {
			if namespace, _, _ := strings.Cut(key, "/"); slices.Contains(j.Hidden, namespace) {
				j.result.Sets = append(j.result.Sets, key)
			}
		}
	}
}

func (j *judge) readStages() {
	stage := func(name, conditionType, fine string) {
		condition := meta.FindStatusCondition(j.record.Status.Conditions, conditionType)
		switch {
		case condition == nil:
		case condition.Status == metav1.ConditionTrue:
			j.result.Stages = append(j.result.Stages, Stage{Name: name, State: v1alpha1.StateReady, Message: fine})
		case condition.Reason == v1alpha1.ReasonAgentSilent || condition.Reason == v1alpha1.ReasonUnreachable:
			j.result.Stages = append(j.result.Stages, Stage{name, v1alpha1.StateUnknown, condition.Reason, condition.Message})
		default:
			j.result.Stages = append(j.result.Stages, Stage{name, v1alpha1.StateWaiting, condition.Reason, condition.Message})
		}
	}
	stage(stageRegistration, v1alpha1.ConditionRegistered, "Fleet Cluster "+j.record.Status.FleetCluster)
	stage(stageAPI, v1alpha1.ConditionWorkloadReachable, "reachable")
	var direct []string
	for _, addon := range j.record.Status.Addons {
		if addon.Direct != "" {
			direct = append(direct, addon.Name)
		}
	}
	if len(direct) > 0 {
		j.result.Stages = append(j.result.Stages, Stage{Name: stageBootstrap, State: v1alpha1.StateReady, Message: "created directly: " + strings.Join(direct, ", ")})
	}
	stage(stageAgent, v1alpha1.ConditionAgentConnected, "connected")
	if upgrade := meta.FindStatusCondition(j.record.Status.Conditions, v1alpha1.ConditionUpgradeable); upgrade != nil && upgrade.Status == metav1.ConditionFalse {
		j.result.Warnings = append(j.result.Warnings, upgrade.Message)
	}
}

func (j *judge) addon(status v1alpha1.AddonStatus) Addon {
	addon := Addon{
		Name: status.Name, Set: status.Set, Version: status.Version, State: status.State, Reason: status.Reason, Message: status.Message,
		Steps: status.Steps, Drifted: status.Drifted, Warnings: status.Warnings,
	}
	// The time is of the target's health, and says nothing of a queued change or of newer input.
	if status.Since != nil && status.State == status.Health {
		addon.Since = &status.Since.Time
	}
	if queued := status.Queued; queued != nil && queued.Target != nil && queued.Target.Version != status.Version {
		addon.QueuedVersion = queued.Target.Version
	}
	if set := j.sets[status.Set]; set != nil {
		if i := slices.IndexFunc(set.Status.Addons, func(e v1alpha1.EntryStatus) bool { return e.Name == status.Name }); i >= 0 {
			j.joinRollout(&addon, set, set.Status.Addons[i])
		}
	}
	return addon
}

// joinRollout adds what only the set knows: why a queued change does not come.
func (j *judge) joinRollout(addon *Addon, set *v1alpha1.AddonSet, entry v1alpha1.EntryStatus) {
	steer := func(verb string) string { return "fitout rollout " + verb + " " + addon.Set + " --addon " + addon.Name }
	failure := entry.Failure
	switch queued := addon.Reason == v1alpha1.ReasonQueued; {
	case failure != nil && entry.Phase == v1alpha1.RolloutRolledBack && (queued || addon.Reason == v1alpha1.ReasonRolloutHalted):
		addon.State, addon.Reason = v1alpha1.StateBlocked, v1alpha1.ReasonRolloutHalted
		addon.Message = fmt.Sprintf("the rollout of AddonSet %s was rolled back after it failed on %s: %s", addon.Set, failure.Cluster, failure.Cause)
		addon.next, addon.command = "fix or revert the change in the set; or try it again", steer("resume")
	case failure != nil && queued:
		addon.State, addon.Reason = v1alpha1.StateBlocked, v1alpha1.ReasonRolloutHalted
		addon.Message = fmt.Sprintf("the rollout of AddonSet %s is halted, because it failed on %s: %s", addon.Set, failure.Cluster, failure.Cause)
		addon.next, addon.command = "this cluster still runs what it had; fix or revert the change in the set, starting from the cluster that failed", "fitout status "+failure.Cluster
	case failure != nil && failure.Cluster == j.result.Key() && isProblem(addon.State):
		addon.next, addon.command = "this halted the rollout of AddonSet "+addon.Set+"; fix or revert the change there, or take the changed clusters back", steer("undo")
	case queued && entry.Phase == v1alpha1.RolloutPaused:
		addon.Message += ", which is paused"
		addon.next, addon.command = "go on with the rollout when it is safe", steer("resume")
	case queued:
		policy := rollout.PolicyOf(set.Spec.Rollout, nil)
		addon.Message += ", in wave " + policy.WaveName(policy.WaveOf(j.cluster.Labels))
		addon.next, addon.command = "wait for its turn", steer("status")
		if entry.Message != "" {
			addon.next += " (now: " + entry.Message + ")"
		}
	}
}

// verdict weighs all that is known, the widest cause first.
func (j *judge) verdict() (v1alpha1.State, *Blocker) {
	active := len(j.result.Sets) > 0 || slices.ContainsFunc(j.result.Addons, func(a Addon) bool { return a.State != v1alpha1.StateKept })
	switch {
	case j.cluster.DeletionTimestamp != nil:
		return Deleting, &Blocker{Reason: string(Deleting), Message: "the Cluster is being deleted, so its add-ons are no longer followed", Next: "nothing, unless the deletion hangs", Command: j.describeCluster()}
	case !active && j.barred == nil:
		return Unselected, j.unselected()
	case active && cluster.Paused(j.cluster):
		j.doubt(v1alpha1.ReasonPaused)
		return v1alpha1.StatePaused, &Blocker{
			Reason: v1alpha1.ReasonPaused, Message: "the Cluster is paused, so its add-ons are not followed",
			Next: "clear spec.paused and the annotation " + clusterv1.PausedAnnotation + " on the Cluster, unless a move is under way",
		}
	case active && j.absentManager != nil:
		j.doubt(ReasonNoManager)
		return v1alpha1.StateUnknown, j.absentManager
	}
	if why := j.stale(); active && why != "" {
		j.doubt(ReasonStale)
		return v1alpha1.StateUnknown, &Blocker{Reason: ReasonStale, Message: why, Next: checkManager, Command: findManager}
	}
	if state, blocker := j.firstBlocker(); blocker != nil {
		return state, blocker
	}
	if j.barred != nil {
		cause, next := splitAdvice(j.barred.Reason)
		return v1alpha1.StateBlocked, &Blocker{Reason: v1alpha1.ReasonInvalidEntry, Message: "AddonSet " + j.barred.Set + ": " + cause, Next: "fix the set" + prefixed(": ", next)}
	}
	return v1alpha1.StateReady, nil
}

func (j *judge) unselected() *Blocker {
	blocker := &Blocker{Reason: v1alpha1.ReasonNotSelected, Message: "no AddonSet selects this cluster", Next: "change the cluster's labels or a set's spec.clusters so that they match"}
	if len(j.result.Misses) == 0 {
		blocker.Next = "create an AddonSet in the cluster's namespace, or in that of its ClusterClass"
	}
	return blocker
}

// doubt takes back each Ready that nobody vouches for.
func (j *judge) doubt(reason string) {
	for i := range j.result.Addons {
		if addon := &j.result.Addons[i]; addon.State == v1alpha1.StateReady {
			addon.State, addon.Reason, addon.Message, addon.Since = v1alpha1.StateUnknown, reason, "it was ready when last seen", nil
		}
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
