package status

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

const (
	checkManager = "if this lasts more than a few seconds, check that the fitout manager runs and watches this cluster and its sets"
	findManager  = "kubectl get pods -A -l app.kubernetes.io/name=fitout"
	// leaseSlack allows for a restart, and for a clock that is a little off.
	leaseSlack = time.Minute
)

var leaseName = regexp.MustCompile(`^fitout(-[0-9a-f]{10})?$`)

// ManagerIsAbsent is the only thing in a report that changes with time alone.
func (s Snapshot) ManagerIsAbsent() bool { return absentManager(s.Leases, s.Now) != nil }

// absentManager returns a blocker if fitout has Leases and all have run out. Without leader election there is no telling.
func absentManager(leases []coordinationv1.Lease, now time.Time) *Blocker {
	var last *coordinationv1.Lease
	for i, lease := range leases {
		if leaseName.MatchString(lease.Name) && lease.Spec.RenewTime != nil && (last == nil || last.Spec.RenewTime.Before(lease.Spec.RenewTime)) {
			last = &leases[i]
		}
	}
	if last == nil || now.Sub(last.Spec.RenewTime.Time) < time.Duration(ptr.Deref(last.Spec.LeaseDurationSeconds, 0))*time.Second+leaseSlack {
		return nil
	}
	return &Blocker{
		Reason: ReasonNoManager, Command: "kubectl get pods -n " + last.Namespace,
		Message: fmt.Sprintf("no fitout manager has run since %s, so this status is stale", last.Spec.RenewTime.UTC().Format(time.RFC3339)),
		Next:    fmt.Sprintf("start the manager; if it now runs without --leader-elect, delete Lease %s/%s", last.Namespace, last.Name),
	}
}

// managerFailure returns a blocker if the manager runs and says that it cannot follow the cluster.
func (r *reading) managerFailure() *Blocker {
	if r.record == nil {
		return nil
	}
	ready := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Reason != v1alpha1.ReasonReconcileFailed && ready.Reason != v1alpha1.ReasonNamespaceNotWatched {
		return nil
	}
	return &Blocker{Reason: ready.Reason, Message: ready.Message, Next: "mend that in the manager's flags or rights", Command: findManager}
}

// stale says how the cluster's status lags behind its sets or its own spec, or nothing if it does not.
func (r *reading) stale() string {
	for _, key := range r.result.Sets {
		if set := r.sets[key]; set != nil && set.Status.ObservedGeneration != set.Generation {
			return "no manager has acted on the latest change of AddonSet " + key
		}
	}
	if r.record == nil {
		return "no manager has planned this cluster yet"
	}
	ready := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionReady)
	if r.record.Status.ObservedGeneration != r.record.Generation || ready == nil {
		return "no manager has reported on the latest change of the cluster's ClusterAddons"
	}
	if paused := meta.FindStatusCondition(r.record.Status.Conditions, v1alpha1.ConditionPaused); ready.Status == metav1.ConditionUnknown && ready.Reason == v1alpha1.ReasonPaused &&
		paused != nil && !slices.ContainsFunc(r.result.Addons, func(a Addon) bool { return a.State == v1alpha1.StatePaused }) {
		return "the status is from when the Cluster was paused"
	}
	if !slices.Equal(slices.Sorted(slices.Values(r.result.Sets)), slices.Sorted(slices.Values(r.record.Status.Sets))) {
		return "the sets that select this cluster have changed since a manager last planned it"
	}
	for _, key := range r.result.Sets {
		if set := r.sets[key]; set != nil && !r.follows(key, set) {
			return "the status is older than the latest change of AddonSet " + key
		}
	}
	return ""
}

// follows reports whether the status has each of a set's add-ons and no other, and calls none ready at an old revision.
func (r *reading) follows(key string, set *v1alpha1.AddonSet) bool {
	members := revision.Reported(set, &r.record.Status)
	for _, member := range members {
		entry := member.Entry
		status, assignment := r.record.Status.Addon(entry.Name), r.record.Spec.Addon(entry.Name)
		switch {
		case status == nil || status.State == v1alpha1.StateKept && (status.Reason == v1alpha1.ReasonNotSelected || status.Reason == v1alpha1.ReasonNamespaceInUse):
			return false
		case status.State == v1alpha1.StateReady && (assignment == nil || assignment.Set != key || !plan.Current(assignment, set, entry, r.cluster)):
			return false
		}
	}
	return !slices.ContainsFunc(r.record.Status.Addons, func(status v1alpha1.AddonStatus) bool {
		return status.Set == key && status.State == v1alpha1.StateReady && !slices.ContainsFunc(members, func(m revision.Member) bool { return m.Name == status.Name })
	})
}
