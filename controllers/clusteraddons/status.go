package clusteraddons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

func (p *pass) report(ctx context.Context) error {
	status := v1alpha1.ClusterAddonsStatus{ObservedGeneration: p.record.Generation, Conditions: slices.Clone(p.record.Status.Conditions), Sets: p.plan.Sets}
	if target := p.registration.Target; p.registration.Registered {
		status.FleetCluster = target.Namespace + "/" + target.Name
	}
	for _, name := range p.order() {
		status.Addons = append(status.Addons, p.addonStatus(name))
	}
	p.setConditions(&status)
	return p.writeStatus(ctx, status)
}

// reportPaused is the only write for a paused Cluster, and is made once.
func (p *pass) reportPaused(ctx context.Context) error {
	if p.stored == nil {
		return nil
	}
	status := *p.record.Status.DeepCopy()
	conditions := shared.Conditions{List: &status.Conditions, Generation: p.record.Generation}
	conditions.Flag(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, "the Cluster is paused")
	conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonPaused, "the Cluster is paused, so its add-ons are not followed; unpause it")
	return p.writeStatus(ctx, status)
}

func (p *pass) writeStatus(ctx context.Context, status v1alpha1.ClusterAddonsStatus) error {
	before := p.stored.Status
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := p.putStatus(ctx, status); err != nil {
		return fmt.Errorf("write the status of ClusterAddons %s: %w", p.key, err)
	}
	p.announce(p.stored, before)
	return p.awaitStored(ctx)
}

// addonStatus lays what the plan says over how the recorded target is doing.
func (p *pass) addonStatus(name string) v1alpha1.AddonStatus {
	status := v1alpha1.AddonStatus{Name: name}
	var last v1alpha1.AddonStatus
	if found := p.record.Status.Addon(name); found != nil {
		last = *found
	}
	say := func(state v1alpha1.State, reason, message string) {
		status.State, status.Reason, status.Message = state, reason, words.Line(message)
	}
	assignment, decision := p.record.Spec.Addon(name), p.plan.Addon(name)
	if assignment != nil {
		v := p.verdicts[name]
		say(v.state, v.Reason, v.Message)
		status.Set, status.Version, status.Target = assignment.Set, assignment.Version, revision.TargetID(assignment.Target)
		status.Health, status.Soaked, status.Direct, status.Drifted, status.Steps = v.state, v.soaked, v.direct, v.drifted, v.steps
		if v.needsFix {
			status.Health = v1alpha1.StateWaiting
		}
		if status.Since = last.Since; last.Since == nil || last.Target != status.Target || phaseOf(last.Health) != phaseOf(status.Health) {
			status.Since = ptr.To(metav1.NewTime(p.now).Rfc3339Copy())
		}
		p.showQueue(assignment, &status, last.Queued)
	}
	if decision == nil {
		return status
	}
	status.Warnings = decision.Warnings
	if assignment == nil {
		status.Set = decision.Set
	}
	switch {
	case decision.Action == plan.Skip && assignment != nil:
		say(v1alpha1.StateKept, decision.Reason, decision.Message+"; its objects stay on the cluster, unmanaged")
	case decision.Action == plan.Skip:
		say(v1alpha1.StateSkipped, decision.Reason, decision.Message)
	case decision.Action == plan.Error:
		say(stateOf(decision.Problem), decision.Reason, decision.Message)
		status.Held = true
	case assignment == nil:
		say(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "about to be installed")
	}
	return status
}

// phaseOf groups the states between which the clock of Since keeps running.
func phaseOf(state v1alpha1.State) v1alpha1.State {
	if state == v1alpha1.StateFailed {
		return v1alpha1.StateWaiting
	}
	return state
}

func stateOf(problem plan.Problem) v1alpha1.State {
	switch problem.Reason {
	case v1alpha1.ReasonFactUnknown:
		return v1alpha1.StateWaiting
	case v1alpha1.ReasonConflict, v1alpha1.ReasonConsentNeeded:
		return v1alpha1.StateBlocked
	}
	return v1alpha1.StateFailed
}

// showQueue publishes the change that waits for the rollout, and says so.
func (p *pass) showQueue(a *v1alpha1.Assignment, status *v1alpha1.AddonStatus, last *v1alpha1.QueuedChange) {
	change, queued := p.queued[a.Name]
	if !queued {
		return
	}
	if dependents := p.dependents(a); change.Uninstall && len(dependents) > 0 {
		status.State, status.Reason = v1alpha1.StateRemoving, v1alpha1.ReasonWaitingForDependency
		status.Message = "it will be uninstalled after " + words.Some(dependents)
		return
	}
	change.Since = metav1.NewTime(p.now).Rfc3339Copy()
	if last != nil && last.Uninstall == change.Uninstall && (change.Uninstall || revision.TargetID(*last.Target) == revision.TargetID(*change.Target)) {
		change.Since = last.Since
	}
	status.Queued = &change
	switch {
	case change.Uninstall:
		status.State, status.Reason = v1alpha1.StateRemoving, v1alpha1.ReasonQueued
		status.Message = "no set gives it any more; its uninstall waits for the rollout of AddonSet " + a.Set
	case a.Trial != nil && a.Trial.Result == v1alpha1.TrialRolledBack && a.Trial.Cause != "" && a.Trial.Change == revision.TargetID(*change.Target) &&
		status.State == v1alpha1.StateReady:
		status.State, status.Reason = v1alpha1.StateBlocked, v1alpha1.ReasonRolloutHalted
		status.Message = words.Line("a change was rolled back here: " + a.Trial.Cause + "; fix or revert it in AddonSet " + a.Set)
	case status.State == v1alpha1.StateReady:
		status.State, status.Reason = v1alpha1.StateWaiting, v1alpha1.ReasonQueued
		status.Message = "it runs, and a change waits for the rollout of AddonSet " + a.Set
	}
}

// announce records an event when an add-on comes to need a person, when it no longer does, and when it is first ready.
func (p *pass) announce(record *v1alpha1.ClusterAddons, before v1alpha1.ClusterAddonsStatus) {
	for _, now := range record.Status.Addons {
		var was v1alpha1.AddonStatus
		if found := before.Addon(now.Name); found != nil {
			was = *found
		}
		if was.State == now.State && was.Reason == now.Reason {
			continue
		}
		assignment := record.Spec.Addon(now.Name)
		// Without this, the events of two add-ons in one write would be merged into the first.
		addon := &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Addon", Name: now.Name}
		switch {
		case troubled(now.State):
			p.Events.Eventf(record, addon, corev1.EventTypeWarning, now.Reason, "Deliver", "%s", words.Line(now.Name+": "+now.Message))
		case now.State == v1alpha1.StateReady && (troubled(was.State) || assignment.Previous == nil):
			p.Events.Eventf(record, addon, corev1.EventTypeNormal, now.Reason, "Deliver", "%s is ready", now.Name)
		case was.State != now.State && (now.State == v1alpha1.StateKept || now.State == v1alpha1.StateRemoving):
			p.Events.Eventf(record, addon, corev1.EventTypeNormal, string(now.State), "Remove", "%s", words.Line(now.Name+": "+now.Message))
		}
	}
}

func troubled(state v1alpha1.State) bool {
	return state == v1alpha1.StateFailed || state == v1alpha1.StateBlocked || state == v1alpha1.StateUnknown
}
