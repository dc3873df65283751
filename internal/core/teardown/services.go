package teardown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	lookEvery = 2 * time.Second
	// firstWord is the most that Cluster API gets to say whether an extension blocks the deletion. It may be down.
	firstWord = 10 * time.Second
	// repairWait is the most that Fleet gets to pass a pause on. It may be down.
	repairWait = 15 * time.Second
	// settle is how long no Service must have been seen. Fleet's agent takes five seconds to bring one back.
	settle = 8 * time.Second
)

// Service is a Service of type LoadBalancer.
type Service struct {
	Namespace, Name, ResourceVersion string
	Deleting                         bool
}

func (s Service) String() string { return s.Namespace + "/" + s.Name }

// Workload is what is seen of a cluster that is being deleted.
type Workload struct {
	// Repairing says that Fleet may still bring an add-on's Service back.
	Repairing bool
	// Connecting says that the API server has yet to answer or fail, and Problem is why it cannot be read.
	Connecting bool
	Problem    string
	Services   []Service
}

// ended is nil until the Machines have been let go. The status keeps that across a restart.
func (s Snapshot) ended() *metav1.Condition {
	if s.Memory.ended != nil || s.Record == nil {
		return s.Memory.ended
	}
	last := meta.FindStatusCondition(s.Record.Status.Conditions, v1alpha1.ConditionCleanDeletion)
	if last != nil && slices.Contains([]string{v1alpha1.ReasonServicesDeleted, v1alpha1.ReasonServicesLeft, v1alpha1.ReasonSkipped}, last.Reason) {
		return last
	}
	return nil
}

// blocked reports whether a runtime extension keeps the cluster whole, or may be about to.
func (p *pass) blocked() bool {
	if !p.Cluster.Spec.Topology.IsDefined() || metav1.HasAnnotation(p.Cluster.ObjectMeta, runtimev1.OkToDeleteAnnotation) {
		return false
	}
	if said := meta.FindStatusCondition(p.Cluster.Status.Conditions, clusterv1.ClusterDeletingCondition); said != nil && said.Status == metav1.ConditionTrue {
		return said.Reason == clusterv1.ClusterDeletingWaitingForBeforeDeleteHookReason
	}
	p.Decision.Memory.askedAt = cmp.Or(p.Snapshot.Memory.askedAt, p.Now)
	return p.until(p.Decision.Memory.askedAt.Add(firstWord))
}

// clear deletes the Services of a cluster that is being deleted. It adds no hold, so one that a person removes stays off.
func (p *pass) clear(hold Hold) {
	if p.Condition = p.ended(); p.Condition != nil {
		p.release(marked)
		return
	}
	if p.blocked() {
		p.StopRepair = true // the extension may itself be deleting Services
		p.until(p.Now.Add(lookEvery))
		p.say(metav1.ConditionFalse, v1alpha1.ReasonProgressing,
			"no Service is deleted until Cluster API's hook BeforeClusterDelete has passed; see the Cluster's conditions Deleting and TopologyReconciled")
		return
	}
	if p.NeedsWorkload = p.Workload == nil; p.NeedsWorkload {
		return
	}
	held := func(m Machine) bool { return m.Hold != "" }
	// Held Machines have lost nothing by a pause or by the manager's absence, so neither uses up the timeout.
	start := p.Cluster.DeletionTimestamp.Time
	if slices.ContainsFunc(p.Machines, held) {
		start = p.Now.UTC().Truncate(time.Second)
	}
	hold.Since = cmp.Or(hold.Since, start)
	p.hold(hold, held)
	p.until(p.Now.Add(lookEvery))
	w, inTime := p.Workload, p.until(hold.Since.Add(hold.Timeout.Duration))
	p.StopRepair = w.Repairing
	until := fmt.Sprintf("the deletion goes on at %s in any case", hold.Since.Add(hold.Timeout.Duration).UTC().Format(time.RFC3339))
	switch {
	case w.Connecting:
		p.say(metav1.ConditionFalse, v1alpha1.ReasonProgressing, "waiting for the cluster's API server to answer; %s", until)
	case w.Problem != "" && !ptr.Deref(p.Cluster.Status.Initialization.ControlPlaneInitialized, false):
		p.end(metav1.ConditionFalse, v1alpha1.ReasonSkipped, "no Service is deleted, because the control plane never came up")
	case w.Problem != "" && inTime:
		p.say(metav1.ConditionFalse, v1alpha1.ReasonUnreachable, "%s; %s", w.Problem, until)
	case w.Problem != "":
		p.end(metav1.ConditionFalse, v1alpha1.ReasonServicesLeft, "gave up after %s: %s; look for the cluster's load balancers in the cloud", hold.Timeout.Duration, w.Problem)
	case len(w.Services) > 0 && w.Repairing && p.until(hold.Since.Add(min(repairWait, hold.Timeout.Duration/2))):
		p.say(metav1.ConditionFalse, v1alpha1.ReasonStoppingDriftRepair, "waiting for Fleet to stop drift repair, before the LoadBalancer Services are deleted; %s", until)
	case len(w.Services) > 0:
		p.Delete, p.Decision.Memory.serviceAt = seq.Filter(w.Services, func(s Service) bool { return !s.Deleting }), p.Now
		names := seq.Map(w.Services, Service.String)
		if !inTime {
			p.end(metav1.ConditionFalse, v1alpha1.ReasonServicesLeft, "gave up after %s; delete in the cloud the load balancers of %s: %s",
				hold.Timeout.Duration, words.Count(len(names), "Service"), strings.Join(names, ", "))
		} else if p.Refused != "" {
			p.say(metav1.ConditionFalse, v1alpha1.ReasonWriteFailed, "%s; %s", p.Refused, until)
		} else {
			p.say(metav1.ConditionFalse, v1alpha1.ReasonDeletingServices, "waiting for the cloud controller to remove the load balancers of %s; %s", words.Some(names), until)
		}
	case inTime && p.until(p.Snapshot.Memory.serviceAt.Add(settle)):
		p.say(metav1.ConditionFalse, v1alpha1.ReasonDeletingServices, "waiting a moment to see that no LoadBalancer Service comes back; %s", until)
	default:
		p.end(metav1.ConditionTrue, v1alpha1.ReasonServicesDeleted, "the cluster has no LoadBalancer Service left")
	}
}
