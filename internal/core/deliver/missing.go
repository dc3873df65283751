package deliver

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// missingWorkloads stops at a release that has lost a workload. Fleet judges only the objects that exist, and calls it ready.
func (a *addon) missingWorkloads(release v1alpha1.Release, d Delivered) *stop {
	missing := seq.Filter(d.Missing, inventory.Ref.IsWorkload)
	if len(missing) == 0 && d.MoreMissing {
		workloads := seq.Filter(inventory.Of(release), inventory.Ref.IsWorkload)
		live, stopped := a.live(workloads)
		if stopped != nil {
			return stopped
		}
		for i, object := range live {
			if object == nil {
				missing = append(missing, workloads[i])
			}
		}
		a.recheck(a.HealthInterval) // the agent's report need not change when they do
	}
	if len(missing) == 0 {
		return nil
	}
	a.delivered[slices.IndexFunc(a.delivered, func(other Delivered) bool { return other.Object == d.Object })].Ready = false
	stopped := a.unhealthy("step " + d.Step + ": the cluster lacks " + some(missing))
	switch {
	case a.once():
		return stopped.then("create that again, or take syncPolicy: Once off the entry")
	case a.rev.Entry.DriftPolicy == v1alpha1.DriftReport:
		return stopped.then("create that again, or take driftPolicy: Report off the entry")
	}
	return stopped
}
