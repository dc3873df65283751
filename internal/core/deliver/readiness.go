package deliver

import (
	"cmp"
	"slices"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// stepReady returns nil if the agent has applied a release's present content and calls it ready.
func (a *addon) stepReady(d Delivered) *stop {
	switch {
	case d.Ready:
		return nil
	case d.Fault == FleetLacksChart:
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonSourceUnavailable, "step %s: Fleet cannot get the chart: %s", d.Step, d.Message)
	case d.forbidden():
		next := "take the chart from a source"
		if d.Fault == AccountRefused {
			next = "set serviceAccount in AddonSet " + a.Set + " to one"
		}
		return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonPolicyRefused, "a Fleet Policy refuses %s: %s", d.Object.Describe(), d.Message).
			then("%s that the Policies in namespace %s allow", next, d.Object.Namespace)
	case d.Fault == NotAccepted:
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "Fleet does not accept %s: %s", d.Object.Describe(), d.Message)
	case !a.hasAgent:
		return stopIn(v1alpha1.StateWaiting, a.agentProblem())
	case d.Fault == AgentLacksChart:
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonSourceUnavailable, "step %s: the agent cannot get the chart: %s", d.Step, d.Message)
	case d.agentFailed():
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "step %s: the agent cannot apply it: %s", d.Step, d.Message)
	case d.Retrying:
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: the Fleet agent tries again after: %s", d.Step, d.Message)
	case !d.Applied:
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: waits for the Fleet agent to apply %s", d.Step, d.Object.Describe())
	}
	return a.unready(d.Step, "step "+d.Step+": "+cmp.Or(d.Message, "its objects are not ready"))
}

func (a *addon) policy() rollout.Policy {
	if set := a.setOf(a.Assignment); set != nil {
		policy := rollout.PolicyOf(set.Spec.Rollout, &a.rev.Addon)
		return policy.For(policy.WaveOf(a.Cluster.Labels))
	}
	return rollout.PolicyOf(nil, &a.rev.Addon)
}

// unhealthy is waiting until the rollout's timeout has passed, and failing after that.
func (a *addon) unhealthy(cause string) *stop {
	state, since := v1alpha1.StateFailed, a.Now
	if a.before.Since != nil && a.before.Reason != "" && a.before.Health != v1alpha1.StateReady && a.before.Health != v1alpha1.StatePaused {
		since = a.before.Since.Time
	}
	if a.until(since.Add(a.policy().Timeout)) {
		state = v1alpha1.StateWaiting
	}
	return stopf(state, v1alpha1.ReasonUnhealthy, "%s", cause)
}

// listSteps reports each release, and the drift that the agent sees in them.
func (a *addon) listSteps() {
	for _, release := range a.Releases {
		step := v1alpha1.StepStatus{Name: release.Step, State: v1alpha1.StateWaiting}
		if d, ok := a.current(release.Step); ok {
			step.Object, a.status.Drifted = d.Object.Kind+"/"+d.Object.Name, append(a.status.Drifted, d.Drifted...)
			if d.Ready {
				step.State = v1alpha1.StateReady
			} else if d.agentFailed() {
				step.State = v1alpha1.StateFailed
			}
		}
		a.status.Steps = append(a.status.Steps, step)
	}
}

// allowForSilence replaces what a silent agent last said with Unknown.
func (a *addon) allowForSilence(stopped *stop) *stop {
	fromAgent := stopped == nil || slices.Contains([]plan.Reason{v1alpha1.ReasonApplying, v1alpha1.ReasonUnhealthy, v1alpha1.ReasonApplyFailed}, stopped.Reason)
	silence := a.silence()
	if silence == nil || !fromAgent {
		return stopped
	}
	if a.rev.Addon.Bootstrap {
		verdict, _ := a.readHealth(a.healthCheck(), a.HealthInterval) // if that cannot be read either, all is unknown
		a.needsFix = verdict.Fault != ""
		a.recheck(a.HealthInterval)
	}
	a.status.Soaked = false
	return stopIn(v1alpha1.StateUnknown, silence)
}

// silence returns a problem if the agent has checked in before, but not for too long.
func (p *pass) silence() *plan.Problem {
	seen := p.Fleet.AgentLastSeen
	if seen.IsZero() || p.ideal || p.until(seen.Add(p.AgentTimeout)) {
		return nil
	}
	return plan.Problemf(v1alpha1.ReasonAgentSilent, "the Fleet agent has been silent for over %s, since %s", p.AgentTimeout, seen.UTC().Format(time.RFC3339)).
		Then("check the fleet-agent pod on the cluster")
}

// agentProblem is nil while an agent is at work.
func (p *pass) agentProblem() *plan.Problem {
	switch {
	case p.hasAgent:
		return p.silence()
	case p.Fleet.AgentProblem != "":
		return plan.Problemf(v1alpha1.ReasonWaitingForAgent, "no Fleet agent has checked in yet; Fleet says: %s", p.Fleet.AgentProblem)
	}
	return plan.Problemf(v1alpha1.ReasonWaitingForAgent, "no Fleet agent has checked in yet").Then("check the fleet-agent pod on the cluster if this lasts")
}
