package clusteraddons

import (
	"context"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// unstick gets Fleet out of the states that it does not leave by itself.
func (d *delivery) unstick(ctx context.Context, release v1alpha1.Release, object fleet.Written) error {
	if err := d.restoreBundle(ctx, object); err != nil {
		return err
	}
	return d.restartInstall(ctx, release, object)
}

// How long a chart may be without its Bundle. In a first install a busy Fleet is the likelier cause.
const bundleLost, bundleLate = 10 * time.Second, 2 * time.Minute

// restoreBundle has Fleet derive a chart's Bundle again. Fleet does not notice when someone deletes that.
func (d *delivery) restoreBundle(ctx context.Context, object fleet.Written) error {
	since, known := d.note.noBundleSince[object.Step]
	if !d.Fleet.LacksBundle(object) || object.Refused != "" { // Fleet retries what it has refused
		delete(d.note.noBundleSince, object.Step)
		return nil
	}
	patience := bundleLate
	if d.Installed {
		patience = bundleLost
	}
	if known && d.now.Sub(since) < patience {
		d.recheck(since.Add(patience).Sub(d.now))
		return nil
	}
	d.note.noBundleSince[object.Step] = d.now
	d.recheck(patience)
	if !known {
		return nil
	}
	return d.Fleet.Nudge(ctx, object, d.now)
}

// unstickEvery is long enough for an install: the agent's complaint stands until that ends, and its new record must stay.
const unstickEvery = 5 * time.Minute

// restartInstall clears the record of an install during which the agent died, and has the agent try again.
func (d *delivery) restartInstall(ctx context.Context, release v1alpha1.Release, object fleet.Written) error {
	if report, _ := d.Fleet.Deployment(object); !fleet.IsUnfinishedInstall(report.Failure) || d.workload == nil {
		return nil
	}
	if d.now.Sub(d.note.unstuckAt) >= unstickEvery {
		if err := d.onWorkload(d.workload.ForgetUnfinishedInstall(ctx, release)); err != nil {
			return err
		}
		if err := d.Fleet.ResumeAndRepair(ctx, object); err != nil {
			return err
		}
		d.note.unstuckAt = d.now
	}
	d.recheck(d.note.unstuckAt.Add(unstickEvery).Sub(d.now))
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: the Fleet agent was stopped in the middle of the install, and starts it again", object.Step)
}
