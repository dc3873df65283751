package deliver

import (
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// These get Fleet out of the states that it does not leave by itself.

// How long Fleet may take to pass a release on. In a first install a busy Fleet is the likelier cause.
const bundleLost, bundleLate = 10 * time.Second, 2 * time.Minute

// restoreBundle has Fleet derive a chart's Bundle again. Fleet does not notice when someone deletes that.
// Nor does it look again at a Bundle that it has refused when the Policy changes.
func (a *addon) restoreBundle(d Delivered) {
	if !d.Lost && !d.forbidden() {
		return
	}
	patience := bundleLate
	if a.Installed && d.Lost {
		patience = bundleLost
	}
	if since, _ := a.since("lost " + d.Step); !a.until(since.Add(patience)) {
		a.ask(Nudge, d)
		a.setTimer("lost "+d.Step, a.Now)
		a.recheck(patience)
	}
}

// restoreValues has the release applied again, unless it is one that is applied only once.
func (a *addon) restoreValues(d Delivered) *stop {
	if !d.ValuesLost || a.once() && a.Installed {
		return nil
	}
	if !d.Restoring {
		a.ask(Repair, d)
	}
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: Fleet has lost its values, and is asked to apply it again", d.Step)
}

// restartEvery is long enough for an install: the agent's complaint stands until that ends, and its new record must stay.
const restartEvery = 5 * time.Minute

// restartInstall clears the record of an install during which the agent died, and has the agent try again.
func (a *addon) restartInstall(release v1alpha1.Release, d Delivered) *stop {
	timer := "restarted " + d.Step
	last, restarted := a.Snapshot.Timers[Timer{a.Name, a.id, timer}]
	if restarted = restarted && a.Now.Sub(last) < restartEvery; restarted {
		a.setTimer(timer, last)
	}
	if d.Fault != Interrupted || a.Workload.Problem != nil {
		return nil
	}
	if !restarted {
		if stopped := a.do(Forget{Release: release, Interrupted: true}); stopped != nil {
			return stopped
		}
		a.ask(Repair, d)
		last = a.Now
		a.setTimer(timer, last)
	}
	a.until(last.Add(restartEvery))
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: the Fleet agent was stopped in the middle of the install, and starts it again", d.Step)
}
