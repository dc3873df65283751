package deliver

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// report fills in the Decision's status. Its generation is left to whoever stores it.
func (p *pass) report() {
	status := v1alpha1.ClusterAddonsStatus{Conditions: slices.Clone(p.Snapshot.Status.Conditions), Sets: p.Plan.Sets, FleetCluster: p.Fleet.Cluster}
	for _, name := range p.order() {
		status.Addons = append(status.Addons, p.addonStatus(name))
	}
	status.UpgradeGate = p.upgradeGate()
	p.Decision.Status = status
	p.setConditions()
}

// reportPaused is the only change for a paused Cluster.
func (p *pass) reportPaused() {
	p.Decision.Status = *p.Snapshot.Status.DeepCopy()
	p.conditions().Flag(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, "the Cluster is paused")
	p.conditions().Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonPaused, "the Cluster is paused, so its add-ons are not followed; unpause it")
}

// How long passes may fail, or wait for another controller, before what the last good one said no longer counts.
const failureGrace, waitGrace = 5 * time.Second, 2 * time.Minute

// reportFailure takes back each Ready once the cluster has not been followed for a while.
func (p *pass) reportFailure() {
	p.Decision.Status = *p.Snapshot.Status.DeepCopy()
	maps.Copy(p.Decision.Timers, p.Snapshot.Timers)
	failing := Timer{What: string(p.Failure.Reason)}
	p.Decision.Timers[failing] = cmp.Or(p.Snapshot.Timers[failing], p.Now)
	grace := map[plan.Reason]time.Duration{v1alpha1.ReasonReconcileFailed: failureGrace, v1alpha1.ReasonProgressing: waitGrace}[p.Failure.Reason]
	if p.until(p.Decision.Timers[failing].Add(grace)) {
		return
	}
	problem := *p.Failure
	if problem.Reason == v1alpha1.ReasonProgressing {
		problem.Reason = v1alpha1.ReasonReconcileFailed
	}
	for i := range p.Decision.Status.Addons {
		status := &p.Decision.Status.Addons[i]
		if status.Health == v1alpha1.StateReady {
			status.Health, status.Soaked, status.Since = v1alpha1.StateUnknown, false, p.timestamp()
		}
		if status.State == v1alpha1.StateReady || status.State == v1alpha1.StateUnknown {
			say(status, stopIn(v1alpha1.StateUnknown, &problem))
		}
	}
	p.summarize(&problem)
}

func (p *pass) timestamp() *metav1.Time { return new(metav1.NewTime(p.Now).Rfc3339Copy()) }

func say(status *v1alpha1.AddonStatus, what *stop) {
	status.State, status.Reason, status.WaitsFor = what.State, string(what.Reason), what.waitsFor
	status.Message, status.Next = words.Line(what.Message), words.Line(what.Next)
}

// addonStatus lays what the plan says over how the recorded target is doing.
func (p *pass) addonStatus(name string) v1alpha1.AddonStatus {
	var status v1alpha1.AddonStatus
	last := *cmp.Or(p.Snapshot.Status.Addon(name), &v1alpha1.AddonStatus{})
	assignment, planned := p.record.Addon(name), p.Plan.Addon(name)
	if assignment != nil {
		a := p.decided[name]
		status = a.status
		say(&status, &a.outcome)
		status.Set, status.Version, status.Target, status.Health = assignment.Set, assignment.Version, a.id, a.outcome.State
		if a.needsFix {
			status.Health = v1alpha1.StateWaiting
		}
		if status.Since = last.Since; last.Since == nil || last.Target != status.Target || phaseOf(last.Health) != phaseOf(status.Health) {
			status.Since = p.timestamp()
		}
		if status.Health == v1alpha1.StateReady {
			status.Since = cmp.Or(a.before.ReadySince, status.Since)
		}
		p.showQueue(assignment, &status, last.Queued)
	}
	if status.Name = name; planned == nil {
		return status
	}
	status.Set, status.Warnings = cmp.Or(status.Set, planned.Set), slices.Concat(planned.Warnings, status.Warnings)
	switch {
	case planned.Action == plan.Skip && assignment != nil && len(assignment.Releases) > 0:
		say(&status, stopf(v1alpha1.StateKept, planned.Reason, "%s; its objects stay on the cluster, unmanaged", planned.Message))
	case planned.Action == plan.Skip:
		say(&status, stopIn(v1alpha1.StateSkipped, &planned.Problem))
	case planned.Pending() && stillHolds(last, status) && (last.State != v1alpha1.StateReady || planned.Unchanged):
		return last // a slow template is no news, and must not make the status flicker
	case planned.Action == plan.Error:
		say(&status, stopIn(StateOf(planned.Reason), &planned.Problem))
		if status.Held = !planned.Pending(); planned.Reason == v1alpha1.ReasonSourceUnavailable {
			p.recheck(retrySoon)
		}
	case assignment == nil:
		say(&status, progressing("about to be installed"))
	case planned.Toward != "" && status.State == v1alpha1.StateReady:
		say(&status, stopf(v1alpha1.StateWaiting, v1alpha1.ReasonStepping, "it runs %s, and goes on to %s once that has passed", assignment.Version, planned.Toward))
	}
	return status
}

// stillHolds reports whether an add-on's last status can stand while its templates run.
func stillHolds(last, now v1alpha1.AddonStatus) bool {
	return last.Name != "" && last.Target == now.Target && last.Health == now.Health && last.Direct == now.Direct &&
		(last.State != v1alpha1.StateKept || last.Reason == v1alpha1.ReasonSkipped)
}

// phaseOf groups the states between which the clock of Since keeps running.
func phaseOf(state v1alpha1.State) v1alpha1.State {
	if state == v1alpha1.StateFailed {
		return v1alpha1.StateWaiting
	}
	return state
}

// showQueue publishes the change that waits for the rollout, and says so.
func (p *pass) showQueue(a *v1alpha1.Assignment, status *v1alpha1.AddonStatus, last *v1alpha1.QueuedChange) {
	change, queued := p.queued[a.Name]
	if !queued {
		return
	}
	if dependents := p.dependents(a); change.Uninstall && len(dependents) > 0 {
		say(status, stopf(v1alpha1.StateRemoving, v1alpha1.ReasonWaitingForDependency, "it will be uninstalled after %s", words.Some(dependents)))
		status.WaitsFor = dependents
		return
	}
	change.Since = *p.timestamp()
	if last != nil && last.Uninstall == change.Uninstall && (change.Uninstall || revision.TargetID(*last.Target) == revision.TargetID(*change.Target)) {
		change.Since = last.Since
	}
	status.Queued = &change
	switch trial := a.Trial; {
	case status.State == v1alpha1.StatePaused && p.held() != nil:
	case change.Uninstall:
		say(status, stopf(v1alpha1.StateRemoving, v1alpha1.ReasonQueued, "no set gives it any more; its uninstall waits for the rollout of AddonSet %s", a.Set))
	case status.State != v1alpha1.StateReady:
	case trial != nil && trial.Result == v1alpha1.TrialRolledBack && trial.Cause != "" && trial.Change == revision.TargetID(*change.Target):
		place := "AddonSet " + a.Set
		if trial.Rotation {
			place = "the cluster's own Secret or ConfigMap"
		}
		say(status, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonRolloutHalted, "a change was rolled back here: %s", trial.Cause).then("fix or revert it in %s", place))
	default:
		say(status, stopf(v1alpha1.StateWaiting, v1alpha1.ReasonQueued, "it runs, and a change waits for the rollout of AddonSet %s", a.Set))
	}
}
