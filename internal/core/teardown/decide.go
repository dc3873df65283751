// Package teardown decides which Machines wait for fitout, and what is deleted on a cluster before they go.
//
// Only the pre-terminate hook can hold them: when a whole Cluster is deleted, Cluster API skips the drain and its hook.
package teardown

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

// Machine is one of a cluster's Machines.
type Machine struct {
	Name                   string
	ControlPlane, Deleting bool
	// Marked says that it has fitout's hook or label, and Hold is the hook's value.
	Marked bool
	Hold   string
}

// Snapshot is all that is known of one cluster.
type Snapshot struct {
	Now     time.Time
	Cluster *clusterv1.Cluster
	// Record is nil if the cluster has no ClusterAddons.
	Record          *v1alpha1.ClusterAddons
	NamespaceLabels map[string]string
	// Sets are all those in the Cluster's namespace and in its class's.
	Sets     []*v1alpha1.AddonSet
	Machines []Machine
	// Workload is nil until a Decision asks for it.
	Workload *Workload
	// Refused is why a write of this pass failed, if one did.
	Refused string
	Memory  Memory
}

// Memory is what one pass leaves to the next. Losing it costs time, unless no Machine is held and the set is gone too.
type Memory struct {
	hold                          Hold
	setLostAt, askedAt, serviceAt time.Time
	// ended is how the deletion of the Services ended.
	ended *metav1.Condition
}

// Decision is what to do, in the order of its fields.
type Decision struct {
	// NeedsWorkload asks for a Snapshot with Workload, and comes alone.
	NeedsWorkload bool
	StopRepair    bool
	Delete        []Service
	// Hold names the Machines that get the hook with Value, and Release those that lose it.
	Hold    []string
	Value   string
	Release []string

	// Condition is nil for a cluster that no set asks this for.
	Condition *metav1.Condition
	Memory    Memory
	RecheckIn time.Duration
}

type pass struct {
	Snapshot
	Decision
}

// Decide says what a cluster needs now, before its deletion or during it.
func Decide(s Snapshot) Decision {
	p := &pass{Snapshot: s, Decision: Decision{Memory: s.Memory}}
	hold, deleting := p.wanted(), s.Cluster.DeletionTimestamp != nil
	p.Decision.Memory.hold = hold
	switch spared := p.spared(); {
	case hold.Set == "":
		if deleting {
			p.Condition = p.ended()
		}
		p.release(marked)
	case spared != "":
		p.end(metav1.ConditionFalse, v1alpha1.ReasonSkipped, "no Service is deleted, because %s", spared)
	case p.paused():
		// The annotation pauses only the Cluster, and its Machines still come and go.
		p.release(func(m Machine) bool { return m.Deleting && m.Hold != "" && !deleting })
		p.say(metav1.ConditionUnknown, v1alpha1.ReasonPaused, "the Cluster is paused, so no Service is deleted and no hold is added; unpause it")
	case deleting:
		p.clear(hold)
	default:
		p.prepare(hold)
	}
	return p.Decision
}

func marked(m Machine) bool { return m.Marked }

func (p *pass) paused() bool { return cluster.Paused(p.Cluster) }

// spared says why a Cluster that is being deleted may be meant to go on running, if so.
func (p *pass) spared() string {
	_, moved := p.Cluster.Annotations[cluster.DeleteForMoveAnnotation]
	switch finalizers := p.Cluster.Finalizers; {
	case p.Cluster.DeletionTimestamp == nil:
		return ""
	case moved:
		return "the Cluster has moved to another management cluster"
	// That finalizer goes within moments, but what the Cluster owned stays without an owner.
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents), p.Record != nil && metav1.GetControllerOf(p.Record) == nil:
		return "the Cluster was deleted with its dependents orphaned"
	case !slices.Contains(finalizers, clusterv1.ClusterFinalizer):
		return "the Cluster lacks Cluster API's finalizer, so nothing tears it down"
	}
	return ""
}

// prepare holds the Machines of a cluster that runs. One that is deleted by itself is released before its drain is over.
func (p *pass) prepare(hold Hold) {
	// A control plane goes only after the last worker, so it need not depend on fitout while there is one.
	sheltered := p.Cluster.Spec.ControlPlaneRef.IsDefined() && slices.ContainsFunc(p.Machines, func(m Machine) bool { return !m.ControlPlane && !m.Deleting })
	needed := func(m Machine) bool { return !m.Deleting && (!m.ControlPlane || !sheltered) }
	hold.Since = time.Time{} // a Cluster that was restored starts afresh
	p.hold(hold, needed)
	p.release(func(m Machine) bool { return m.Marked && !needed(m) })
	switch {
	case p.Refused != "":
		p.say(metav1.ConditionFalse, v1alpha1.ReasonWriteFailed, "%s; check the manager's rights and Cluster API's webhook", p.Refused)
	case !slices.ContainsFunc(p.Machines, needed):
		p.say(metav1.ConditionFalse, v1alpha1.ReasonNothingToHold,
			"the cluster has no Machine to hold, so its deletion will not wait for its LoadBalancer Services; delete those before the Cluster")
	default:
		p.say(metav1.ConditionTrue, v1alpha1.ReasonMachinesHeld,
			"when the Cluster is deleted, its Machines wait up to %s for its LoadBalancer Services to go, as AddonSet %s asks", hold.Timeout.Duration, hold.Set)
	}
}

func (p *pass) hold(hold Hold, which func(Machine) bool) {
	p.Decision.Memory.hold, p.Value = hold, hold.String()
	p.Hold = p.names(func(m Machine) bool { return which(m) && m.Hold != p.Value })
}

func (p *pass) release(which func(Machine) bool) { p.Release = p.names(which) }

func (p *pass) names(which func(Machine) bool) (names []string) {
	for _, machine := range p.Machines {
		if which(machine) {
			names = append(names, machine.Name)
		}
	}
	return names
}

func (p *pass) say(status metav1.ConditionStatus, reason, format string, args ...any) {
	p.Condition = &metav1.Condition{Type: v1alpha1.ConditionCleanDeletion, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// end lets the cluster go.
func (p *pass) end(status metav1.ConditionStatus, reason, format string, args ...any) {
	if p.Condition = p.ended(); p.Condition == nil {
		p.say(status, reason, format, args...)
	}
	p.Decision.Memory.ended, p.Hold, p.RecheckIn = p.Condition, nil, 0
	p.release(marked)
}

// until reports whether a time is still to come, and has the cluster looked at again then.
func (p *pass) until(when time.Time) bool {
	left := when.Sub(p.Now)
	if left > 0 && (p.RecheckIn == 0 || left < p.RecheckIn) {
		p.RecheckIn = left
	}
	return left > 0
}
