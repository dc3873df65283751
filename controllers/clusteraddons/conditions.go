package clusteraddons

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

func (p *pass) setConditions(status *v1alpha1.ClusterAddonsStatus) {
	conditions := shared.Conditions{List: &status.Conditions, Generation: p.record.Generation}
	summarize(status, conditions)
	holds := func(conditionType string, problem *plan.Problem) {
		if problem == nil {
			conditions.Set(conditionType, metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "")
		} else {
			conditions.Set(conditionType, metav1.ConditionFalse, problem.Reason, problem.Message)
		}
	}
	var unregistered *plan.Problem
	if !p.registration.Registered {
		unregistered = plan.Problemf(v1alpha1.ReasonNotRegistered, "%s", p.registration.Message)
	}
	agent := p.silence()
	if !p.hasAgent() {
		awaited := p.agentAwaited()
		agent = &awaited
	}
	holds(v1alpha1.ConditionRegistered, unregistered)
	holds(v1alpha1.ConditionWorkloadReachable, p.unreached)
	holds(v1alpha1.ConditionAgentConnected, agent)
	holds(v1alpha1.ConditionUpgradeable, p.upgradeBlocker())
}

// summarize sets the conditions that follow from the add-ons' states. Ready names the first that needs a person, else the first that waits.
func summarize(status *v1alpha1.ClusterAddonsStatus, conditions shared.Conditions) {
	var wanted, ready int
	var drifted, paused []string
	for _, addon := range status.Addons {
		if addon.State != v1alpha1.StateSkipped && addon.State != v1alpha1.StateKept {
			wanted++
		}
		if addon.State == v1alpha1.StateReady {
			ready++
		}
		if addon.State == v1alpha1.StatePaused {
			paused = append(paused, addon.Name)
		}
		drifted = append(drifted, addon.Drifted...)
	}
	status.Summary = fmt.Sprintf("%d/%d", ready, wanted)
	first := func(states ...v1alpha1.State) (reason, message string) {
		if i := slices.IndexFunc(status.Addons, func(a v1alpha1.AddonStatus) bool { return slices.Contains(states, a.State) }); i >= 0 {
			return status.Addons[i].Reason, status.Addons[i].Name + ": " + status.Addons[i].Message
		}
		return "", ""
	}
	stalledReason, stalled := first(v1alpha1.StateFailed, v1alpha1.StateBlocked)
	unknownReason, unknown := first(v1alpha1.StateUnknown)
	waitingReason, waiting := first(v1alpha1.StateWaiting, v1alpha1.StateRemoving)
	switch {
	case stalled != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, stalledReason, stalled)
	case unknown != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, unknownReason, unknown)
	case waiting != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, waitingReason, waiting)
	case len(paused) > 0:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonPaused, "paused: "+words.Some(paused))
	default:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonReady, "")
	}
	conditions.Flag(v1alpha1.ConditionStalled, stalledReason, stalled)
	conditions.Flag(v1alpha1.ConditionReconciling, waitingReason, waiting)
	conditions.Flag(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, words.Some(paused))
	conditions.Flag(v1alpha1.ConditionDrifted, "Modified", words.Some(drifted))
}

// hasAgent reports whether an agent has shown itself. Its work counts too: the first check-in can be late or lost.
func (p *pass) hasAgent() bool {
	return !p.registration.AgentLastSeen.IsZero() || slices.ContainsFunc(p.objects, func(object fleet.Written) bool {
		report, _ := p.Fleet.Deployment(object)
		return p.owns(object) && (report.Applied || report.Failure != "")
	})
}

// silence returns a problem if the agent has checked in before, but not for too long.
func (p *pass) silence() *plan.Problem {
	seen := p.registration.AgentLastSeen
	if seen.IsZero() {
		return nil
	}
	if left := seen.Add(p.AgentTimeout).Sub(p.now); left > 0 {
		p.recheck(left)
		return nil
	}
	return plan.Problemf(v1alpha1.ReasonAgentSilent, "the Fleet agent has been silent for over %s, since %s; check the fleet-agent pod on the cluster",
		p.AgentTimeout, seen.UTC().Format(time.RFC3339))
}

func (p *pass) agentAwaited() plan.Problem {
	next := "check the fleet-agent pod on the cluster if this lasts"
	if p.registration.AgentProblem != "" {
		next = "Fleet says: " + p.registration.AgentProblem
	}
	return plan.Problem{Reason: v1alpha1.ReasonWaitingForAgent, Message: "no Fleet agent has checked in yet; " + next}
}

// upgradeBlocker names the add-ons that have no version for the next Kubernetes minor.
func (p *pass) upgradeBlocker() *plan.Problem {
	var names []string
	for _, decision := range p.plan.Addons {
		if decision.NoNextVersion || decision.Reason == v1alpha1.ReasonNoCompatibleVersion {
			names = append(names, decision.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return plan.Problemf(v1alpha1.ReasonNoCompatibleVersion, "no version of %s is listed for the next Kubernetes minor; add or pin one before upgrading", words.Some(names))
}
