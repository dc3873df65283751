package deliver

import (
	"cmp"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Hold is why Fleet's agent applies and reports nothing on a cluster, although it runs.
type Hold int

// The holds.
const (
	NoHold Hold = iota
	FleetPaused
	OffSchedule
)

// held is nil unless Fleet holds the cluster.
func (p *pass) held() *stop {
	switch {
	case p.ideal || p.Fleet.Hold == NoHold:
		return nil
	case p.Fleet.Hold == OffSchedule:
		return stopf(v1alpha1.StatePaused, v1alpha1.ReasonPaused, "Fleet Cluster %s is off its Schedule, so the agent applies and reports nothing", p.Fleet.Cluster).
			then("wait for the Schedule's next window")
	}
	return stopf(v1alpha1.StatePaused, v1alpha1.ReasonPaused, "Fleet Cluster %s is paused, so the agent applies and reports nothing", p.Fleet.Cluster).
		then("clear spec.paused on the Fleet Cluster when it is safe")
}

// awaitFleet delivers nothing while Fleet holds the cluster, except that a new one does not wait for a Schedule to get its network.
func (a *addon) awaitFleet(held *stop) *stop {
	var direct *stop
	if a.Fleet.Hold == OffSchedule && !a.Installed && !a.hasAgent {
		direct = a.goDirect()
	}
	a.spareNewcomers()
	a.listSteps()
	return cmp.Or(direct, held)
}

// restartTrial gives a change its whole timeout again after a pause, in which it could not have become ready.
func (a *addon) restartTrial() {
	last := a.Snapshot.Status.Addon(a.Name)
	if !a.ideal && last != nil && last.Health == v1alpha1.StatePaused && a.outcome.State != v1alpha1.StatePaused && a.Trial != nil && a.Trial.Result == "" {
		a.Trial = a.Trial.DeepCopy()
		a.Trial.StartedAt = *a.timestamp()
	}
}
