package clusteraddons

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// stepReady returns nil if the agent has applied the object's current content and calls it ready.
func (d *delivery) stepReady(object fleet.Written) error {
	report, reported := d.Fleet.Deployment(object)
	switch {
	case report.Ready:
		return nil
	case fleet.IsDownloadFailure(object.Refused) && !reported:
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonSourceUnavailable, "step %s: Fleet cannot get the chart: %s", object.Step, object.Refused)
	case object.Refused != "" && !reported:
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "Fleet does not accept %s %s/%s: %s", object.Kind, object.Namespace, object.Name, object.Refused)
	case !d.hasAgent():
		return stop{v1alpha1.StateWaiting, d.agentAwaited()}
	case object.Kind != fleet.KindBundle && fleet.IsDownloadFailure(report.Failure):
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonSourceUnavailable, "step %s: the agent cannot get the chart: %s", object.Step, report.Failure)
	case report.Failure != "":
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "step %s: the agent cannot apply it: %s", object.Step, report.Failure)
	case !report.Applied:
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: waits for the Fleet agent to apply %s %s/%s", object.Step, object.Kind, object.Namespace, object.Name)
	case report.NotReady == "":
		report.NotReady = "its objects are not ready"
	}
	return d.unhealthy("step " + object.Step + ": " + report.NotReady)
}

func (d *delivery) policy() rollout.Policy {
	if set := d.setOf(d.Assignment); set != nil {
		return rollout.PolicyOf(set.Spec.Rollout, &d.rev.Addon)
	}
	return rollout.PolicyOf(nil, &d.rev.Addon)
}

// unhealthy is waiting until the rollout's timeout has passed, and failing after that.
func (d *delivery) unhealthy(cause string) error {
	state, since := v1alpha1.StateWaiting, d.now
	if d.before.Since != nil && d.before.Reason != "" && d.before.Health != v1alpha1.StateReady && d.before.Health != v1alpha1.StatePaused {
		since = d.before.Since.Time
	}
	if left := since.Add(d.policy().Timeout).Sub(d.now); left > 0 {
		d.recheck(left)
	} else {
		state = v1alpha1.StateFailed
	}
	return stopf(state, v1alpha1.ReasonUnhealthy, "%s", cause)
}

// listSteps reports each release, and the drift that the agent sees in them.
func (d *delivery) listSteps() {
	for _, release := range d.Releases {
		step := v1alpha1.StepStatus{Name: release.Step, State: v1alpha1.StateWaiting}
		if object, ok := d.current(release.Step); ok {
			step.Object = string(object.Kind) + "/" + object.Name
			report, _ := d.Fleet.Deployment(object)
			if report.Ready {
				step.State = v1alpha1.StateReady
			} else if report.Failure != "" {
				step.State = v1alpha1.StateFailed
			}
			if report.Drifted != "" {
				d.drifted = append(d.drifted, strings.Split(report.Drifted, "\n")...)
			}
		}
		d.steps = append(d.steps, step)
	}
}

// checks are the objects that are read on the cluster itself: Fleet sees only the release, and calls a DaemonSet with no pods ready.
func (d *delivery) checks() []inventory.Ref {
	var refs []inventory.Ref
	for _, check := range d.rev.Addon.HealthChecks {
		refs = append(refs, inventory.Ref(check))
	}
	if d.rev.Addon.Bootstrap {
		for _, ref := range inventory.Of(d.Releases...) {
			if ref.IsDaemonSet() {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// readHealth returns what the health checks say, from a read no older than maxAge.
func (d *delivery) readHealth(ctx context.Context, maxAge time.Duration) (string, error) {
	checks := d.checks()
	if len(checks) == 0 {
		return "", nil
	}
	if d.workload == nil {
		return "", stop{v1alpha1.StateUnknown, *d.unreached}
	}
	if d.now.Sub(d.note.checkedAt) >= maxAge {
		fault, err := d.workload.Unhealthy(ctx, checks, d.rev.Addon.Bootstrap)
		var stopped stop
		if errors.As(d.onWorkload(err), &stopped) {
			return "", stop{v1alpha1.StateUnknown, stopped.Problem}
		}
		d.note.checkedAt, d.note.fault = d.now, fault
	}
	return d.note.fault, nil
}

// checkHealth has the last word on an add-on that Fleet calls ready.
func (d *delivery) checkHealth(ctx context.Context) error {
	wasReady := d.before.Health == v1alpha1.StateReady && d.before.Since != nil
	onTrial := d.Trial != nil && d.Trial.Result == ""
	maxAge := d.HealthInterval
	if !wasReady || onTrial {
		maxAge = 0
	}
	fault, err := d.readHealth(ctx, maxAge)
	if err != nil {
		return err
	}
	since := d.now
	if d.before.Since != nil && wasReady == (fault == "") {
		since = d.before.Since.Time
	}
	if fault != "" {
		// Often while it is new, and less as it goes on.
		d.recheck(min(max(d.now.Sub(since)/10, time.Second), d.HealthInterval))
		return d.unhealthy(fault)
	}
	if checks := d.checks(); len(checks) > 0 {
		d.guarded = append(d.guarded, guarded{note: d.note, checks: checks, needPods: d.rev.Addon.Bootstrap})
	}
	if d.soaked = d.before.Soaked && wasReady; onTrial {
		if d.Trial.StartedAt.After(since) {
			since = d.Trial.StartedAt.Time
		}
		left := since.Add(d.policy().Soak).Sub(d.now)
		if d.soaked = left <= 0; !d.soaked {
			d.recheck(min(left, 5*time.Second))
		}
	}
	if !wasReady {
		d.dropOldValues(ctx)
	}
	d.state, d.Reason = v1alpha1.StateReady, v1alpha1.ReasonReady
	return nil
}

// dropOldValues deletes the Secrets of earlier targets. One that stays does no harm, and goes at the next change.
func (d *delivery) dropOldValues(ctx context.Context) {
	for _, object := range d.objectsOf(d.Name) {
		if d.workload != nil && (object.ValuesSecret != "" || d.Previous != nil) {
			_ = d.workload.DropValues(ctx, object.Name, object.ValuesSecret)
		}
	}
}

// allowForSilence replaces what a silent agent last said with Unknown.
func (d *delivery) allowForSilence(ctx context.Context, err error) error {
	silence := d.silence()
	var stopped stop
	isStop := errors.As(err, &stopped)
	fromAgent := stopped.Reason == v1alpha1.ReasonApplying || stopped.Reason == v1alpha1.ReasonUnhealthy || stopped.Reason == v1alpha1.ReasonApplyFailed
	if silence == nil || err != nil && (!isStop || !fromAgent) {
		d.Installed = d.Installed || err == nil
		return err
	}
	if d.rev.Addon.Bootstrap {
		fault, _ := d.readHealth(ctx, d.HealthInterval) // if that cannot be read either, all is unknown
		d.needsFix = fault != ""
		d.recheck(d.HealthInterval)
	}
	d.soaked = false
	return stop{v1alpha1.StateUnknown, *silence}
}
