package lab

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// simulatedNodes is how many pods a DaemonSet wants.
const simulatedNodes = 3

// pods returns how many of the wanted pods exist, and how many are ready.
func pods(wanted int32, health Health) (existing, ready int32) {
	switch health {
	case Unhealthy:
		return wanted, 0
	case NoPods:
		return 0, 0
	default:
		return wanted, wanted
	}
}

func runDeployment(deployment *appsv1.Deployment, health Health) {
	wanted := ptr.Deref(deployment.Spec.Replicas, 1)
	existing, ready := pods(wanted, health)
	// A fixed time keeps an unchanged status from being written again.
	since := deployment.CreationTimestamp
	available := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable",
		LastUpdateTime: since, LastTransitionTime: since,
	}
	progressing := available
	progressing.Type, progressing.Reason = appsv1.DeploymentProgressing, "NewReplicaSetAvailable"
	if ready < wanted {
		available.Status, available.Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
		available.Message = "Deployment does not have minimum availability."
		progressing.Reason = "ReplicaSetUpdated"
	}
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           existing, UpdatedReplicas: existing,
		ReadyReplicas: ready, AvailableReplicas: ready, UnavailableReplicas: wanted - ready,
		Conditions: []appsv1.DeploymentCondition{available, progressing},
	}
}

func runDaemonSet(set *appsv1.DaemonSet, health Health) {
	existing, ready := pods(simulatedNodes, health)
	set.Status = appsv1.DaemonSetStatus{
		ObservedGeneration:     set.Generation,
		DesiredNumberScheduled: existing, CurrentNumberScheduled: existing, UpdatedNumberScheduled: existing,
		NumberReady: ready, NumberAvailable: ready, NumberUnavailable: existing - ready,
	}
}

func runStatefulSet(set *appsv1.StatefulSet, health Health) {
	existing, ready := pods(ptr.Deref(set.Spec.Replicas, 1), health)
	revision := fmt.Sprintf("%s-%d", set.Name, set.Generation)
	set.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation,
		Replicas:           existing, CurrentReplicas: existing, UpdatedReplicas: existing,
		ReadyReplicas: ready, AvailableReplicas: ready,
		CurrentRevision: revision, UpdateRevision: revision,
	}
}

// runJob ends a Job once. The API server wants each outcome announced by a second condition.
func runJob(job *batchv1.Job, health Health) {
	if len(job.Status.Conditions) > 0 || health == NoPods || ptr.Deref(job.Spec.Suspend, false) {
		return
	}
	now := metav1.Now()
	conditions := func(reason string, kinds ...batchv1.JobConditionType) (all []batchv1.JobCondition) {
		for _, kind := range kinds {
			all = append(all, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, LastProbeTime: now, LastTransitionTime: now})
		}
		return all
	}
	job.Status.StartTime = &now
	if health == Unhealthy {
		job.Status.Failed = 1
		job.Status.Conditions = conditions(batchv1.JobReasonBackoffLimitExceeded, batchv1.JobFailureTarget, batchv1.JobFailed)
		return
	}
	job.Status.Succeeded, job.Status.CompletionTime = ptr.Deref(job.Spec.Completions, 1), &now
	job.Status.Conditions = conditions(batchv1.JobReasonCompletionsReached, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
}
