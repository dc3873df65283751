package status

import (
	"cmp"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// firstBlocker finds the cause to start from: the way to the cluster, else what needs a person, else what is awaited.
func (r *reading) firstBlocker() (v1alpha1.State, *Blocker) {
	var first *Addon
	for i, addon := range r.result.Addons {
		if IsProblem(addon.State) && (first == nil || weight(addon.State) < weight(first.State)) {
			first = &r.result.Addons[i]
		}
	}
	if first == nil {
		return "", nil
	}
	state := first.State
	if stage := r.blockingStage(weight(state) == 0); stage != nil {
		cause := Addon{Reason: stage.Reason, Message: stage.Message}
		if i := slices.IndexFunc(r.result.Addons, func(a Addon) bool { return a.Reason == stage.Reason }); i >= 0 {
			cause.ending = r.result.Addons[i].ending
		}
		return state, r.explain(cause)
	}
	root := r.rootOf(first)
	blocker := r.explain(*root)
	for i, addon := range r.result.Addons {
		if addon.Name != root.Name && r.rootOf(&r.result.Addons[i]) == root {
			blocker.Holds = append(blocker.Holds, addon.Name)
		}
	}
	return state, blocker
}

// weight is urgency, with the states that need a person as equals, so that the order of delivery decides between them.
func weight(state v1alpha1.State) int { return max(urgency(state)-urgency(v1alpha1.StateBlocked), 0) }

// blockingStage returns the stage that some add-on is stuck on. An agent that is merely late yields to a fault.
func (r *reading) blockingStage(faulty bool) *Stage {
	stuck := slices.ContainsFunc(r.result.Addons, func(a Addon) bool {
		return slices.Contains([]string{
			v1alpha1.ReasonNoKubeconfig, v1alpha1.ReasonUnreachable, v1alpha1.ReasonNotRegistered,
			v1alpha1.ReasonWaitingForAgent, v1alpha1.ReasonAgentSilent, v1alpha1.ReasonApplying,
		}, a.Reason)
	})
	// Neither registration nor an agent can work without the API server.
	for _, name := range []string{stageAPI, stageRegistration, stageAgent} {
		for i, stage := range r.result.Stages {
			if stuck && stage.Name == name && stage.State != v1alpha1.StateReady && (!faulty || stage.Reason != v1alpha1.ReasonWaitingForAgent) {
				return &r.result.Stages[i]
			}
		}
	}
	return nil
}

// rootOf follows an add-on that waits for a dependency to the one that waits for none.
func (r *reading) rootOf(addon *Addon) *Addon {
	for range r.result.Addons { // no chain is longer
		i := slices.IndexFunc(r.result.Addons, func(a Addon) bool {
			return a.Name != addon.Name && IsProblem(a.State) && slices.Contains(addon.waitsFor, a.Name)
		})
		if i < 0 {
			break
		}
		addon = &r.result.Addons[i]
	}
	return addon
}

func (r *reading) explain(addon Addon) *Blocker {
	if addon.next != "" {
		return &Blocker{Addon: addon.Name, Reason: addon.Reason, Message: addon.Message, Next: addon.next, Command: addon.command}
	}
	usual, command := r.usualAdvice(addon)
	cause := plan.Problem{Message: addon.Message, Next: addon.ending}.Cause()
	return &Blocker{Addon: addon.Name, Reason: addon.Reason, Message: cause, Next: cmp.Or(addon.ending, usual), Command: command}
}

func (r *reading) describeCluster() string {
	return "kubectl describe clusters.cluster.x-k8s.io -n " + r.cluster.Namespace + " " + r.cluster.Name
}

// usualAdvice is what to do about a reason if the message does not say, and a command that helps either way.
func (r *reading) usualAdvice(addon Addon) (next, command string) {
	kubeconfig := "clusterctl get kubeconfig -n " + r.cluster.Namespace + " " + r.cluster.Name
	switch addon.Reason {
	case v1alpha1.ReasonNoKubeconfig:
		return "the control plane provider writes that Secret, so check the Cluster's conditions", r.describeCluster()
	case v1alpha1.ReasonUnreachable, v1alpha1.ReasonFactUnknown, v1alpha1.ReasonNotRegistered:
		return "wait, and check the Cluster's conditions if this lasts", r.describeCluster()
	case v1alpha1.ReasonAgentSilent, v1alpha1.ReasonWaitingForAgent, v1alpha1.ReasonApplying:
		return "wait, and check the fleet-agent pod on the cluster if this lasts", kubeconfig
	case v1alpha1.ReasonUnhealthy:
		return "look at that object and its pods on the cluster", kubeconfig
	case v1alpha1.ReasonApplyFailed, v1alpha1.ReasonWriteFailed:
		return "fix what is refused, in the add-on or in its values in AddonSet " + addon.Set, ""
	case v1alpha1.ReasonSourceUnavailable:
		return "check the address and version in the Addon, and that the manager and the cluster can reach it or that the mirror has it", ""
	case v1alpha1.ReasonTemplateFailed, v1alpha1.ReasonRenderFailed:
		return "fix the template or the values, in the Addon or in AddonSet " + addon.Set + `; "fitout render" shows the same error from your files`, ""
	case v1alpha1.ReasonPaused:
		return "clear paused in AddonSet " + addon.Set + " when it is safe", ""
	case v1alpha1.ReasonProgressing, v1alpha1.ReasonUninstalling, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingForDependency:
		return "wait", "fitout status " + r.result.Key() + " --watch"
	}
	return "fix that in AddonSet " + addon.Set + " or in the Addon", ""
}
