package deliver

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/conditions"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

func (p *pass) conditions() conditions.Editor {
	return conditions.Editor{List: &p.Decision.Status.Conditions, Now: p.Now}
}

func (p *pass) setConditions() {
	p.summarize(nil)
	holds := func(conditionType string, problem *plan.Problem) {
		if problem == nil {
			p.conditions().Set(conditionType, metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "")
		} else {
			p.conditions().Set(conditionType, metav1.ConditionFalse, string(problem.Reason), problem.Cause())
		}
	}
	var unregistered *plan.Problem
	if p.Fleet.Cluster == "" {
		unregistered = plan.Problemf(v1alpha1.ReasonNotRegistered, "%s", p.Fleet.Unregistered)
	}
	holds(v1alpha1.ConditionRegistered, unregistered)
	holds(v1alpha1.ConditionWorkloadReachable, p.Workload.Problem)
	holds(v1alpha1.ConditionAgentConnected, p.agentProblem())
	holds(v1alpha1.ConditionUpgradeable, p.upgradeBlocker())
}

// summarize sets the conditions that follow from the add-ons' states.
// Ready names the failure of the pass itself, else the first add-on that needs a person, else the first that waits.
func (p *pass) summarize(failure *plan.Problem) {
	status, conditions := &p.Decision.Status, p.conditions()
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
	pause := words.Some(paused)
	if held := p.held(); held != nil && pause != "" {
		pause += "; " + held.Cause()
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
	case failure != nil:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, string(failure.Reason), failure.Message)
	case stalled != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, stalledReason, stalled)
	case unknown != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, unknownReason, unknown)
	case waiting != "":
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionFalse, waitingReason, waiting)
	case len(paused) > 0:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonPaused, "paused: "+pause)
	default:
		conditions.Set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonReady, "")
	}
	conditions.Flag(v1alpha1.ConditionStalled, stalledReason, stalled)
	conditions.Flag(v1alpha1.ConditionReconciling, waitingReason, waiting)
	conditions.Flag(v1alpha1.ConditionPaused, v1alpha1.ReasonPaused, pause)
	conditions.Flag(v1alpha1.ConditionDrifted, "Modified", words.Some(drifted))
}
