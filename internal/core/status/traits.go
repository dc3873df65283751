package status

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// Traits are what a cluster is found by, beside its add-ons.
type Traits struct {
	// Class is the name of its ClusterClass.
	Class  string
	Labels map[string]string
	// Kubernetes is its minor. It is empty for a cluster that has no class and no add-on that depends on the minor.
	Kubernetes string
	// Upgrade says whether its add-ons can follow to the next minor: Ready, Blocked or Unknown. It is empty if it has none.
	Upgrade v1alpha1.State
	// Limits say why they cannot.
	Limits []v1alpha1.UpgradeLimit
}

func traitsOf(c *clusterv1.Cluster, minor string) Traits {
	class, _ := cluster.ClassOf(c)
	return Traits{Class: class.Name, Labels: c.Labels, Kubernetes: minor}
}

func (r *reading) traits() Traits {
	minor, _ := cluster.ParseMinor(r.cluster.Spec.Topology.Version) // the record stands in where there is none
	t := traitsOf(r.cluster, minor)
	if r.record == nil || r.result.State == Unselected || r.result.State == Deleting {
		return t
	}
	t.Kubernetes, t.Upgrade = cmp.Or(minor, plan.RecordedMinor(r.record.Spec)), v1alpha1.StateUnknown
	judged := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionUpgradeable)
	if judged == nil || r.doubted || r.managerFailure() != nil {
		return t
	}
	limits, next := cmp.Or(r.record.Status.UpgradeGate, &v1alpha1.UpgradeGate{}).Limits, plan.NextMinor(t.Kubernetes)
	if t.Kubernetes == "" && judged.Status == metav1.ConditionFalse && len(limits) > 0 { // only the manager knows which minor is next
		next = slices.MinFunc(limits, func(a, b v1alpha1.UpgradeLimit) int { return plan.CompareMinors(a.Kubernetes, b.Kubernetes) }).Kubernetes
	}
	t.judge(limits, next)
	return t
}

func (t *Traits) judge(limits []v1alpha1.UpgradeLimit, next string) {
	t.Upgrade = v1alpha1.StateReady
	for _, limit := range limits {
		if next != "" && plan.CompareMinors(limit.Kubernetes, next) <= 0 {
			t.Upgrade, t.Limits = v1alpha1.StateBlocked, append(t.Limits, limit)
		}
	}
}
