package deliver

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// whileHelmWaits reports on a release with a timeout. Helm then waits for the release's objects too, and the agent says
// nothing until that ends. So the workloads are read here, and the rollout's timeout still decides when they have failed.
func (a *addon) whileHelmWaits(release v1alpha1.Release, d Delivered) *stop {
	if d.Timeout == 0 || d.Applied || d.Retrying || !a.hasAgent || d.Fault != NoFault && d.Fault != NotApplied {
		return nil
	}
	since, _ := a.since("applying " + d.Step)
	// The agent's complaint about the content before stands until Helm is done with this one.
	stale := d.Redeployed && (a.fixing() || !a.Installed) && a.until(since.Add(d.Timeout))
	if d.Fault == NotApplied && !d.TimedOut && !stale {
		return nil
	}
	a.recheck(min(max(a.Now.Sub(since)/10, 2*time.Second), a.HealthInterval))
	step, cause := "step "+d.Step+": ", a.unreadyWorkload(release)
	switch {
	case d.TimedOut && !stale:
		return a.unready(d.Step, step+cmp.Or(cause, d.Message)).
			then("Helm has waited %s, and runs post-install hooks only once all is ready; if they are what it needs, set helm.timeout: 0s", d.Timeout)
	case cause != "":
		return a.unhealthy(step + cause)
	case d.Fault == NotApplied:
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "%sthe Fleet agent tries again after: %s", step, d.Message)
	}
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "%swaits for the Fleet agent to apply %s; Helm gives each hook up to %s", step, d.Object.Describe(), d.Timeout)
}

// unreadyWorkload says why the first of a release's workloads that exists and is not ready is not.
func (a *addon) unreadyWorkload(release v1alpha1.Release) string {
	workloads := seq.Filter(inventory.Of(release), inventory.Ref.IsWorkload)
	live, _ := a.live(workloads) // Fleet's word stands if the cluster cannot be read
	var verdicts []health.Verdict
	for i, object := range live {
		if object != nil {
			check := health.Check{ObjectReference: v1alpha1.ObjectReference{APIVersion: workloads[i].APIVersion, Kind: workloads[i].Kind}}
			verdicts = append(verdicts, health.Judge(health.Question{Check: check, Objects: []*unstructured.Unstructured{object}})...)
		}
	}
	return health.Worst(verdicts).Fault
}

// sweep deletes what a finished change should have. Helm prunes from its last upgrade that worked,
// so it leaves what only a failed one has added, and with a timeout an unready workload fails an upgrade.
func (a *addon) sweep() *stop {
	leaving := inventory.ParseAll(a.Leaving)
	if len(leaving) == 0 || a.Workload.Problem != nil || !slices.ContainsFunc(a.releasesOf(a.Name), func(d Delivered) bool { return d.Redeployed || d.Shared }) {
		return nil
	}
	for _, release := range a.Releases {
		// The agent's render may have more than fitout's.
		has, stopped := a.inHelm(release.Namespace, release.Name)
		if stopped != nil {
			return stopped
		}
		leaving = slices.DeleteFunc(leaving, func(ref inventory.Ref) bool {
			return slices.ContainsFunc(has, func(other inventory.Ref) bool { return other.Kind == ref.Kind && other.Name == ref.Name })
		})
	}
	remaining, stopped := a.deletable(leaving)
	if stopped != nil {
		return stopped
	}
	return a.delete(remaining)
}
