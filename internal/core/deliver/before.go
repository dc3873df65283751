package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// This file holds the control plane, through Cluster API's hook, for the add-ons that go first.

// SetHook writes the Cluster's UpgradeHookAnnotation. With no add-ons it removes it.
type SetHook struct{ Addons []string }

// holdControlPlane never adds the annotation once a new version is asked for, so a person who removes it has the last word.
func (p *pass) holdControlPlane() {
	value, set := p.Cluster.Annotations[v1alpha1.UpgradeHookAnnotation]
	named, upgrade := strings.Split(value, ","), p.View.Upgrade
	awaited := seq.Filter(namesOf(p.record), func(name string) bool { return p.decided[name].awaited(slices.Contains(named, name)) })
	if len(awaited) > 0 && p.versionsUnknown() {
		return
	}
	var wanted []string
	var why *plan.Problem
	untouched, held := false, metav1.ConditionFalse
	switch who := words.Some(awaited); {
	case upgrade.To != "" && upgrade.HooksOff && (set || len(awaited) > 0):
		// The annotation stays, so that this shows for as long as the upgrade lasts.
		untouched, why = true, plan.Problemf(v1alpha1.ReasonHookIgnored, "the control plane was not held for %s on its way to Kubernetes %s, as Cluster API runs without RuntimeSDK",
			cmp.Or(who, value), upgrade.To).Then("turn that feature gate on before the next upgrade")
	case len(awaited) == 0:
	case !upgrade.Topology:
		why = plan.Problemf(v1alpha1.ReasonNoClusterClass, "Cluster API cannot hold a control plane that has no ClusterClass, so %s can only move alongside it", who).
			Then("to move first, pin a version that fits both minors before the upgrade")
	case upgrade.To == "" && upgrade.Pending: // the annotation would hold a new patch too
	case upgrade.To == "":
		wanted, why = awaited, plan.Problemf(v1alpha1.ReasonHookSet, "the next upgrade waits for %s, if Cluster API runs with its feature gate RuntimeSDK", who)
	case upgrade.Begun || !set:
		untouched, why = true, plan.Problemf(v1alpha1.ReasonHookMissed, "the control plane is not held for %s on its way to Kubernetes %s: "+
			"Cluster API reads its hook once, as an upgrade begins, and only with RuntimeSDK", who, upgrade.To).Then("see to it that the add-on becomes ready")
	default:
		wanted, held = awaited, metav1.ConditionTrue
		why = plan.Problemf(v1alpha1.ReasonWaitingForAddons, "the control plane goes to Kubernetes %s once its add-ons are ready at a version for that: %s",
			upgrade.To, words.Some(seq.Map(awaited, p.standing))).Then("to go on regardless: %s", p.releaseCommand())
	}
	if !untouched && (set != (len(wanted) > 0) || value != strings.Join(wanted, ",")) {
		p.Hook = &SetHook{wanted}
	}
	if p.Hook != nil && p.HookRefused != nil {
		p.Hook, why = nil, plan.Problemf(v1alpha1.ReasonWriteFailed, "%v", p.HookRefused).Then("let the manager patch Clusters")
		if p.recheck(retrySoon); set && upgrade.Pending && !upgrade.Begun {
			held, why = metav1.ConditionTrue, why.Then("or go on with: %s", p.releaseCommand())
		}
	}
	if why == nil {
		meta.RemoveStatusCondition(&p.Decision.Status.Conditions, v1alpha1.ConditionControlPlaneHeld)
	} else {
		p.conditions().Set(v1alpha1.ConditionControlPlaneHeld, held, string(why.Reason), why.Message)
	}
}

func (p *pass) versionsUnknown() bool {
	return p.View.Unknown["ControlPlane"] != "" || p.View.Facts.KubernetesMinor == ""
}

// awaited reports whether an upgrade should wait for the add-on. One that the annotation names has had to move,
// so neither a pause nor a pin to its old version lets the control plane go.
func (a *addon) awaited(named bool) bool {
	switch {
	case a.Removal != "" || a.Plan.Addon(a.Name) == nil:
		return false
	case a.rev == nil || a.versionsUnknown():
		return named
	case !plan.GoesFirst(a.rev.Addon):
		return false
	}
	upgrade, ready := a.View.Upgrade, a.outcome.State == v1alpha1.StateReady
	switch lead := plan.LeadOf(a.rev, a.Assignment, a.View.Facts.KubernetesMinor, cmp.Or(upgrade.To, upgrade.Furthest)); {
	case lead.MoveTo != "":
		return a.Installed || named
	case upgrade.To == "":
		return named && !ready
	case named:
		return !ready || !lead.Fits
	default:
		return lead.Fits && !ready && a.outcome.State != v1alpha1.StatePaused
	}
}

func (p *pass) standing(name string) string {
	a, status := p.decided[name], p.Decision.Status.Addon(name)
	how := "is " + string(status.State)
	switch {
	case status.State != v1alpha1.StateReady: // one that is ready is awaited only for its version
	case a.Pinned:
		how = "is pinned and not listed for it"
	case a.once():
		how = "has syncPolicy Once and is not listed for it"
	default:
		how = "is not listed for it"
	}
	return fmt.Sprintf("%s %s %s", name, status.Version, how)
}

func (p *pass) releaseCommand() string {
	return fmt.Sprintf("kubectl annotate clusters.cluster.x-k8s.io -n %s %s %s-", p.Cluster.Namespace, p.Cluster.Name, v1alpha1.UpgradeHookAnnotation)
}
