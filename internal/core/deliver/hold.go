package deliver

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	if a.goingBack() {
		a.takeBack()
	}
	a.listSteps()
	// A soak may be longer than a Schedule's window.
	if a.onTrial() {
		if a.status.ReadySince = a.before.ReadySince; a.before.Health == v1alpha1.StateReady {
			a.status.ReadySince = a.before.Since
		}
	}
	return cmp.Or(direct, held)
}

// takeBack replaces in Fleet a change that is no longer wanted, or the agent would get that when the hold ends.
// What stops it is reported then.
func (a *addon) takeBack() {
	for _, release := range slices.Clone(a.Releases) {
		if d, ok := a.inFleet(release.Step); ok && d.Target != a.id && !release.Dropped && a.prepare() == nil {
			_ = a.put(release.Step)
		}
	}
}

func (a *addon) onTrial() bool { return a.Trial != nil && a.Trial.Result == "" }

// allowForPause keeps a trial true across a pause, in which nothing is heard of the add-on.
func (a *addon) allowForPause() {
	last, paused := a.Snapshot.Status.Addon(a.Name), a.outcome.State == v1alpha1.StatePaused
	if a.ideal || last == nil || last.Since == nil || a.Trial == nil {
		return
	}
	trial := *a.Trial
	switch unready := last.Health == v1alpha1.StateWaiting || last.Health == v1alpha1.StateFailed; {
	case paused && unready && trial.Result == v1alpha1.TrialPassed:
		// The pause hides that it has turned unhealthy, so it has to pass again before the next wave goes.
		trial.Result, trial.StartedAt = "", *a.timestamp()
	case !paused && last.Health == v1alpha1.StatePaused && a.onTrial():
		spent := max(last.Since.Sub(trial.StartedAt.Time), 0)
		trial.StartedAt = metav1.NewTime(a.Now.Add(-spent)).Rfc3339Copy()
	default:
		return
	}
	a.Trial = &trial
}
