package status

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// firstBlocker finds the cause to start from: the way to the cluster, else what needs a person, else what is awaited.
func (j *judge) firstBlocker() (v1alpha1.State, *Blocker) {
	var first *Addon
	for i, addon := range j.result.Addons {
		if isProblem(addon.State) && (first == nil || weight(addon.State) < weight(first.State)) {
			first = &j.result.Addons[i]
		}
	}
	if first == nil {
		return "", nil
	}
	state := first.State
	if stage := j.blockingStage(weight(state) == 0); stage != nil {
		return state, j.explain(Addon{Reason: stage.Reason, Message: stage.Message})
	}
	root := j.rootOf(first)
	blocker := j.explain(*root)
	for i, addon := range j.result.Addons {
		if addon.Name != root.Name && j.rootOf(&j.result.Addons[i]) == root {
			blocker.Holds = append(blocker.Holds, addon.Name)
		}
	}
	return state, blocker
}

// weight is urgency, with the states that need a person as equals, so that the order of delivery decides between them.
func weight(state v1alpha1.State) int { return max(urgency(state)-urgency(v1alpha1.StateBlocked), 0) }

// blockingStage returns the stage that some add-on is stuck on. An agent that is merely late yields to a fault.
func (j *judge) blockingStage(faulty bool) *Stage {
	stuck := slices.ContainsFunc(j.result.Addons, func(a Addon) bool {
		return slices.Contains([]string{
			v1alpha1.ReasonNoKubeconfig, v1alpha1.ReasonUnreachable, v1alpha1.ReasonNotRegistered,
			v1alpha1.ReasonWaitingForAgent, v1alpha1.ReasonAgentSilent, v1alpha1.ReasonApplying,
		}, a.Reason)
	})
	// Neither registration nor an agent can work without the API server.
	for _, name := range []string{stageAPI, stageRegistration, stageAgent} {
		for i, stage := range j.result.Stages {
			if stuck && stage.Name == name && stage.State != v1alpha1.StateReady && (!faulty || stage.Reason != v1alpha1.ReasonWaitingForAgent) {
				return &j.result.Stages[i]
			}
		}
	}
	return nil
}

// rootOf follows an add-on that waits for a dependency to the one that waits for none.
func (j *judge) rootOf(addon *Addon) *Addon {
	for range j.result.Addons { // no chain is longer
		if addon.Reason != v1alpha1.ReasonWaitingForDependency {
			break
		}
		// The status names the dependencies only in its message.
		_, list, _ := strings.Cut(strings.Replace(addon.Message, " after ", " for ", 1), " for ")
		names := strings.Split(strings.TrimSuffix(list, " to be ready"), ", ")
		i := slices.IndexFunc(j.result.Addons, func(a Addon) bool {
			return a.Name != addon.Name && isProblem(a.State) && slices.Contains(names, a.Name)
		})
		if i < 0 {
			break
		}
		addon = &j.result.Addons[i]
	}
	return addon
}

// advice opens the part of a message that says what to do.
var advice = regexp.MustCompile(`; (add|change|check|create|delete|fix|give|install|pin|remove|rename|see|set|split|take|unpause|use) `)

func splitAdvice(message string) (cause, next string) {
	if at := advice.FindStringIndex(message); at != nil {
		return message[:at[0]], message[at[0]+2:]
	}
	return message, ""
}

func (j *judge) explain(addon Addon) *Blocker {
	if addon.next != "" {
		return &Blocker{Addon: addon.Name, Reason: addon.Reason, Message: addon.Message, Next: addon.next, Command: addon.command}
	}
	cause, next := splitAdvice(addon.Message)
	usual, command := j.usualAdvice(addon)
	if addon.Reason == v1alpha1.ReasonNoKubeconfig {
		cause, _, _ = strings.Cut(cause, "; the control plane provider")
	}
	return &Blocker{Addon: addon.Name, Reason: addon.Reason, Message: cause, Next: cmp.Or(next, usual), Command: command}
}

func (j *judge) describeCluster() string {
	return "kubectl describe clusters.cluster.x-k8s.io -n " + j.cluster.Namespace + " " + j.cluster.Name
}

// usualAdvice is what to do about a reason if the message does not say, and a command that helps either way.
func (j *judge) usualAdvice(addon Addon) (next, command string) {
	kubeconfig := "clusterctl get kubeconfig -n " + j.cluster.Namespace + " " + j.cluster.Name
	switch addon.Reason {
	case v1alpha1.ReasonNoKubeconfig:
		return "the control plane provider writes that Secret, so check the Cluster's conditions", j.describeCluster()
	case v1alpha1.ReasonUnreachable, v1alpha1.ReasonFactUnknown, v1alpha1.ReasonNotRegistered:
		return "wait, and check the Cluster's conditions if this lasts", j.describeCluster()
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
		return "wait", "fitout status " + j.result.Key() + " --watch"
	}
	return "fix that in AddonSet " + addon.Set + " or in the Addon", ""
}
