package deliver

import (
	"slices"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// healthCheck is what is read on the cluster itself: Fleet sees only the release, and calls a DaemonSet with no pods ready.
func (a *addon) healthCheck() HealthCheck {
	check, bootstrap := HealthCheck{Addon: a.Name, Target: a.id}, a.rev.Addon.Bootstrap
	if a.rev.Builtin == "" {
		check.Tenant = a.rev.Namespace
	}
	// The add-on's own pods come first: while they do not run, that is why the rest is missing.
	var objects []v1alpha1.ObjectReference
	for _, ref := range seq.Filter(inventory.Of(a.Releases...), func(ref inventory.Ref) bool { return bootstrap && ref.IsDaemonSet() }) {
		objects = append(objects, v1alpha1.ObjectReference{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
	}
	for _, object := range append(objects, a.rev.Addon.HealthChecks...) {
		check.Checks = append(check.Checks, health.Check{ObjectReference: object, NeedPods: bootstrap && inventory.RefTo(object).IsDaemonSet()})
	}
	return check
}

// readHealth returns what a check says, from a read no older than maxAge.
func (a *addon) readHealth(check HealthCheck, maxAge time.Duration) (_ health.Verdict, stopped *stop) {
	read := a.Workload.Health[a.Name]
	switch age := a.Now.Sub(read.At); {
	case len(check.Checks) == 0 || a.ideal:
	case a.Workload.Problem != nil:
		stopped = stopIn(v1alpha1.StateUnknown, a.Workload.Problem)
	case read.Target != a.id || age > maxAge || age > 0 && read.Err != nil:
		a.Needs.Health, stopped = append(a.Needs.Health, check), unanswered
	case read.Err != nil:
		a.recheck(retrySoon)
		stopped = stopIn(v1alpha1.StateUnknown, OnWorkload(read.Err))
	default:
		return read.Verdict, nil
	}
	return health.Verdict{}, stopped
}

// unready adds what the add-on's own expressions say to Fleet's word that a step is not ready.
// They wait for the last step: until that is applied, they may be looking at the fault that this change mends.
func (a *addon) unready(step, cause string) *stop {
	check := a.healthCheck()
	steps := seq.Filter(a.Releases, func(r v1alpha1.Release) bool { return !r.Dropped })
	if steps[len(steps)-1].Step != step || !slices.ContainsFunc(check.Checks, health.Check.HasExpression) {
		return a.unhealthy(cause)
	}
	verdict, _ := a.readHealth(check, 0) // Fleet's word stands if the cluster cannot be read
	if verdict.Fault != "" {
		cause += "; " + verdict.Fault
	}
	verdict.Fault = cause
	return a.faulty(verdict)
}

// faulty reports a check that does not pass, and has it read again: often while that is new, and less as it goes on.
func (a *addon) faulty(verdict health.Verdict) *stop {
	var lasted time.Duration
	if a.before.Since != nil && a.before.Health != v1alpha1.StateReady {
		lasted = a.Now.Sub(a.before.Since.Time)
	}
	a.recheck(min(max(lasted/10, time.Second), a.HealthInterval))
	if verdict.Failed {
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonUnhealthy, "%s", verdict.Fault)
	}
	return a.unhealthy(verdict.Fault)
}

// checkHealth has the last word on an add-on that Fleet calls ready.
func (a *addon) checkHealth() *stop {
	wasReady := a.before.Health == v1alpha1.StateReady && a.before.Since != nil
	onTrial := a.onTrial()
	check, maxAge := a.healthCheck(), a.HealthInterval
	if !wasReady || onTrial {
		maxAge = 0
	}
	verdict, stopped := a.readHealth(check, maxAge)
	if stopped != nil {
		return stopped
	}
	if verdict.Fault != "" {
		return a.faulty(verdict)
	}
	if len(check.Checks) > 0 {
		a.Monitor = append(a.Monitor, check)
	}
	since := a.Now
	if wasReady {
		since = a.before.Since.Time
	}
	if a.status.Soaked = a.before.Soaked && wasReady; onTrial {
		if a.Trial.StartedAt.After(since) {
			since = a.Trial.StartedAt.Time
		}
		if a.status.Soaked = !a.until(since.Add(a.policy().Soak)); !a.status.Soaked {
			a.recheck(5 * time.Second)
		}
	}
	for _, d := range a.releasesOf(a.Name) {
		if !wasReady && !d.Going && (d.Values != "" || a.Previous != nil) {
			_ = a.do(DropValues{Addon: a.Name, Step: d.Step, Keep: d.Values}) // old values do no harm, and go at the next change
		}
	}
	return nil
}
