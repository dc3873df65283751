package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// upgradeGate is what the admission policies need to judge an upgrade without the manager, or nil if none can go wrong.
func (p *pass) upgradeGate() *v1alpha1.UpgradeGate {
	var gate v1alpha1.UpgradeGate
	for _, planned := range p.Plan.Addons {
		if limit := p.limitOf(planned); limit != nil {
			gate.Limits = append(gate.Limits, *limit)
		}
	}
	if len(gate.Limits) == 0 {
		return nil
	}
	// With a class, only Cluster API writes the control plane's version, after the Cluster's has passed.
	if _, hasClass := cluster.ClassOf(p.Cluster); !hasClass && p.Cluster.Spec.ControlPlaneRef.IsDefined() {
		ref := p.Cluster.Spec.ControlPlaneRef
		gate.ControlPlane = ref.Kind + "/" + ref.Name
		gate.Allowed, _ = cluster.ParseMinor(p.Cluster.Annotations[v1alpha1.AllowKubernetesAnnotation]) // the policy ignores what is no minor, too
	}
	return &gate
}

func (p *pass) limitOf(planned plan.Decision) *v1alpha1.UpgradeLimit {
	if planned.Course.Unsure {
		last := cmp.Or(p.Snapshot.Status.UpgradeGate, &v1alpha1.UpgradeGate{}).Limits
		if i := slices.IndexFunc(last, func(limit v1alpha1.UpgradeLimit) bool { return limit.Addon == planned.Name }); i >= 0 {
			return &last[i]
		}
		return nil
	}
	if planned.Course.Limit == nil {
		return nil
	}
	limit := *planned.Course.Limit
	limit.Action = v1alpha1.KubernetesUpgradesWarn
	if set := p.setOf(cmp.Or(p.record.Addon(planned.Name), &v1alpha1.Assignment{Set: planned.Set})); set != nil {
		limit.Action = cmp.Or(set.Spec.KubernetesUpgrades, limit.Action)
	}
	return &limit
}

// upgradeBlocker names the add-ons that cannot follow to the next Kubernetes minor.
func (p *pass) upgradeBlocker() *plan.Problem {
	var unlisted, waiting, causes []string
	for _, limit := range cmp.Or(p.Decision.Status.UpgradeGate, &v1alpha1.UpgradeGate{}).Limits {
		switch {
		case limit.Kubernetes != plan.NextMinor(p.Plan.Minor):
		case limit.Reason == v1alpha1.LimitQueued || limit.Reason == v1alpha1.LimitPaused || limit.Reason == v1alpha1.LimitOnce:
			waiting = append(waiting, limit.Addon)
		default:
			unlisted = append(unlisted, limit.Addon)
		}
	}
	if len(unlisted) > 0 {
		causes = append(causes, fmt.Sprintf("no version of %s is listed for the next Kubernetes minor; add or pin one before upgrading", words.Some(unlisted)))
	}
	if len(waiting) > 0 {
		causes = append(causes, fmt.Sprintf("what runs of %s cannot follow to the next Kubernetes minor; before upgrading, finish its rollout or end its pause or syncPolicy Once", words.Some(waiting)))
	}
	if len(causes) == 0 {
		return nil
	}
	return plan.Problemf(v1alpha1.ReasonNoCompatibleVersion, "%s", strings.Join(causes, "; "))
}
