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

// reading is one cluster's state being worked out.
type reading struct {
	*Snapshot
	cluster *clusterv1.Cluster
	// record is nil if the cluster has none.
	record        *v1alpha1.ClusterAddons
	sets          map[string]*v1alpha1.AddonSet
	absentManager *Blocker

	result Cluster
	// barred is a set that would select the cluster but for a mistake in it.
	barred *plan.Miss
	// doubted says that no manager keeps the status current.
	doubted bool
}

func (r *reading) run() Cluster {
	r.result = Cluster{Namespace: r.cluster.Namespace, Name: r.cluster.Name, Addons: []Addon{}, Sets: []string{}}
	if r.record != nil {
		if owner := metav1.GetControllerOf(r.record); owner != nil && owner.UID != r.cluster.UID {
			r.record = nil // an earlier Cluster of this name left it
		}
	}
	r.match()
	if r.record != nil {
		r.readStages()
		for _, status := range r.record.Status.Addons {
			r.result.Addons = append(r.result.Addons, r.addon(status))
		}
	}
	r.result.State, r.result.Blocker = r.overall()
	r.result.Leftovers = r.leftovers()
	r.result.Ready, r.result.Summary, r.result.Traits = r.result.State == v1alpha1.StateReady, summary(r.result.Addons), r.traits()
	return r.result
}

func summary(addons []Addon) string {
	var fine, troubled int
	for _, addon := range addons {
		if addon.State == v1alpha1.StateReady || addon.State == Planned {
			fine++
		} else if IsProblem(addon.State) {
			troubled++
		}
	}
	return fmt.Sprintf("%d/%d", fine, fine+troubled)
}

func (r *reading) match() {
	class, _ := cluster.ClassOf(r.cluster)
	var far []plan.Miss
	for _, key := range slices.Sorted(maps.Keys(r.sets)) {
		set := r.sets[key]
		match := plan.Match(set, set.Status.UsesSecrets, r.cluster, r.NamespaceLabels[r.cluster.Namespace])
		if !match.Selected && r.NoNamespaces && set.Spec.Clusters.NamespaceSelector != nil && r.record != nil {
			match.Selected = slices.Contains(r.record.Status.Sets, key) // only the manager can tell
		}
		switch miss := (plan.Miss{Set: key, Reason: match.Reason}); {
		case match.Selected:
			r.result.Sets = append(r.result.Sets, key)
		case set.Namespace == r.cluster.Namespace || set.Namespace == class.Namespace:
			if r.result.Misses = append(r.result.Misses, miss); match.Faulty && r.barred == nil {
				r.barred = &miss
			}
		case len(r.Clusters) == 1: // in a list of many, sets that could never reach a cluster would be most of the output
			far = append(far, miss)
		}
	}
	r.result.Misses = append(r.result.Misses, far...)
	if r.record != nil {
		for _, key := range r.record.Status.Sets {
			if namespace, _, _ := strings.Cut(key, "/"); slices.Contains(r.Hidden, namespace) {
				r.result.Sets = append(r.result.Sets, key)
			}
		}
	}
}

func (r *reading) readStages() {
	stage := func(name, conditionType, fine string) {
		condition := meta.FindStatusCondition(r.record.Status.Conditions, conditionType)
		switch {
		case condition == nil:
		case condition.Status == metav1.ConditionTrue:
			r.result.Stages = append(r.result.Stages, Stage{Name: name, State: v1alpha1.StateReady, Message: fine})
		case condition.Reason == v1alpha1.ReasonAgentSilent || condition.Reason == v1alpha1.ReasonUnreachable:
			r.result.Stages = append(r.result.Stages, Stage{name, v1alpha1.StateUnknown, condition.Reason, condition.Message})
		default:
			r.result.Stages = append(r.result.Stages, Stage{name, v1alpha1.StateWaiting, condition.Reason, condition.Message})
		}
	}
	stage(stageRegistration, v1alpha1.ConditionRegistered, "Fleet Cluster "+r.record.Status.FleetCluster)
	stage(stageAPI, v1alpha1.ConditionWorkloadReachable, "reachable")
	var direct []string
	for _, addon := range r.record.Status.Addons {
		if addon.Direct != "" {
			direct = append(direct, addon.Name)
		}
	}
	if len(direct) > 0 {
		r.result.Stages = append(r.result.Stages, Stage{Name: stageBootstrap, State: v1alpha1.StateReady, Message: "created directly: " + strings.Join(direct, ", ")})
	}
	stage(stageAgent, v1alpha1.ConditionAgentConnected, "connected")
	if upgrade := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionUpgradeable); upgrade != nil && upgrade.Status == metav1.ConditionFalse {
		r.result.Warnings = append(r.result.Warnings, upgrade.Message)
	}
	if held := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionControlPlaneHeld); held != nil {
		r.result.Warnings = append(r.result.Warnings, held.Message)
	}
	if clean := r.cleanDeletion(); clean != nil && clean.Status == metav1.ConditionFalse && r.cluster.DeletionTimestamp == nil {
		r.result.Warnings = append(r.result.Warnings, clean.Message)
	}
}

// cleanDeletion is nil unless a set has the cluster's load balancers deleted with it.
func (r *reading) cleanDeletion() *metav1.Condition {
	if r.record == nil {
		return nil
	}
	return meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionCleanDeletion)
}

func (r *reading) addon(status v1alpha1.AddonStatus) Addon {
	addon := Addon{
		Name: status.Name, Set: status.Set, Version: status.Version, State: status.State, Reason: status.Reason, Message: status.Message,
		Steps: status.Steps, Drifted: status.Drifted, Warnings: status.Warnings, ending: status.Next, waitsFor: status.WaitsFor,
		runs: status.Health == v1alpha1.StateReady,
	}
	// The time is of the target's health, and says nothing of a queued change or of newer input.
	if status.Since != nil && status.State == status.Health {
		addon.Since = &status.Since.Time
	}
	if queued := status.Queued; queued != nil && queued.Target != nil && queued.Target.Version != status.Version {
		addon.QueuedVersion = queued.Target.Version
	}
	if set := r.sets[status.Set]; set != nil {
		if entry := set.Status.Addon(status.Name); entry != nil {
			r.joinRollout(&addon, set, *entry)
		}
	}
	return addon
}

// joinRollout adds what only the set knows: why a queued change does not come.
func (r *reading) joinRollout(addon *Addon, set *v1alpha1.AddonSet, entry v1alpha1.EntryStatus) {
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
	case failure != nil && failure.Cluster == r.result.Key() && IsProblem(addon.State):
		addon.next, addon.command = "this halted the rollout of AddonSet "+addon.Set+"; fix or revert the change there, or take the changed clusters back", steer("undo")
	case queued && entry.Phase == v1alpha1.RolloutPaused:
		addon.Message += ", which is paused"
		addon.next, addon.command = "go on with the rollout when it is safe", steer("resume")
	case queued && entry.Waiting != nil && entry.Waiting.Reason == v1alpha1.ReasonWaitingForApproval:
		wait := rollout.Wait{Set: addon.Set, Addon: addon.Name, Wave: entry.Waiting.Wave, Revision: entry.Waiting.Revision, Approval: true}
		addon.Message += fmt.Sprintf(", whose wave %s waits for %s", wait.Wave, wait)
		addon.next, addon.command = "approve it when it is safe", wait.Command()
	case queued:
		policy := rollout.PolicyOf(set.Spec.Rollout, nil)
		addon.Message += ", in wave " + policy.WaveName(policy.WaveOf(r.cluster.Labels))
		addon.next, addon.command = "wait for its turn", steer("status")
		if entry.Message != "" {
			addon.next += " (now: " + entry.Message + ")"
		}
	}
}

// overall weighs all that is known, the widest cause first.
func (r *reading) overall() (v1alpha1.State, *Blocker) {
	active := len(r.result.Sets) > 0 || slices.ContainsFunc(r.result.Addons, func(a Addon) bool { return a.State != v1alpha1.StateKept })
	failure := r.managerFailure()
	switch {
	case r.cluster.DeletionTimestamp != nil:
		return Deleting, r.deleting()
	case !active && r.barred == nil && failure == nil:
		return Unselected, r.unselected()
	case active && cluster.Paused(r.cluster):
		r.doubt(v1alpha1.ReasonPaused)
		return v1alpha1.StatePaused, &Blocker{
			Reason: v1alpha1.ReasonPaused, Message: "the Cluster is paused, so its add-ons are not followed",
			Next: "clear spec.paused and the annotation " + clusterv1.PausedAnnotation + " on the Cluster, unless a move is under way",
		}
	case active && r.absentManager != nil:
		r.doubt(ReasonNoManager)
		return v1alpha1.StateUnknown, r.absentManager
	case failure != nil:
		return v1alpha1.StateUnknown, failure
	}
	if why := r.stale(); active && why != "" {
		r.doubt(ReasonStale)
		return v1alpha1.StateUnknown, &Blocker{Reason: ReasonStale, Message: why, Next: checkManager, Command: findManager}
	}
	if state, blocker := r.firstBlocker(); blocker != nil {
		return state, blocker
	}
	if r.barred != nil {
		return v1alpha1.StateBlocked, &Blocker{Reason: v1alpha1.ReasonInvalidEntry, Message: "AddonSet " + r.barred.Set + ": " + r.barred.Reason, Next: "fix the set"}
	}
	return v1alpha1.StateReady, nil
}

func (r *reading) unselected() *Blocker {
	blocker := &Blocker{Reason: v1alpha1.ReasonNotSelected, Message: "no AddonSet selects this cluster", Next: "change the cluster's labels or a set's spec.clusters so that they match"}
	if len(r.result.Misses) == 0 {
		blocker.Next = "create an AddonSet in the cluster's namespace, or in that of its ClusterClass"
	}
	return blocker
}

// doubt takes back each Ready that no manager is keeping current.
func (r *reading) doubt(reason string) {
	r.doubted = true
	for i := range r.result.Addons {
		addon := &r.result.Addons[i]
		if addon.runs = false; addon.State == v1alpha1.StateReady {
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
