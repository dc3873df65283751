package clusteraddons

import (
	"context"
	"slices"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// goDirect puts a bootstrap add-on on the cluster without Fleet: before any agent has checked in, because under Rancher
// the agent needs the network that the add-on brings; and for a fix that the agent does not apply, because a bad CNI cuts it off.
func (d *delivery) goDirect(ctx context.Context) error {
	if !d.rev.Addon.Bootstrap || d.direct == d.id {
		return nil
	}
	rescue := d.Installed || d.hasAgent()
	if rescue && !d.needsRescue() || d.workload == nil {
		return nil
	}
	if err := d.prepare(ctx); err != nil {
		return err
	}
	direct := workload.Direct{Addon: d.Name, Target: d.id, Releases: d.releases, Marks: d.marks}
	if rescue {
		direct.Delivered = d.isOwn
		// An agent that comes back must not repair a later step back to the bad content.
		for _, release := range d.releases {
			if _, ok := d.current(release.Step); !ok && d.registration.Registered {
				if _, err := d.write(ctx, release.Step); err != nil {
					return err
				}
			}
		}
	}
	err := d.workload.Install(ctx, direct)
	if err == nil {
		leaving := make([]inventory.Ref, len(d.Leaving))
		for i, line := range d.Leaving {
			leaving[i] = inventory.Parse(line)
		}
		err = d.deleteOwn(ctx, leaving)
	}
	if err != nil {
		return d.onWorkload(err)
	}
	d.direct, d.Leaving = d.id, nil
	return nil
}

// needsRescue reports whether a fix has waited too long for the agent. An ordinary change never goes around it.
func (d *delivery) needsRescue() bool {
	isFix := d.Trial != nil && d.Trial.Fix || !d.Installed && d.direct != ""
	unapplied := !d.registration.Registered
	for _, release := range d.Releases {
		if object, ok := d.current(release.Step); ok {
			report, _ := d.Fleet.Deployment(object)
			unapplied = unapplied || !report.Applied
		}
	}
	if !isFix || !unapplied {
		if isFix && d.before.Target == "" {
			d.recheck(0) // its Fleet objects are about to be written
		}
		return false
	}
	if d.note.unappliedSince.IsZero() {
		d.note.unappliedSince = d.now
	}
	left := d.note.unappliedSince.Add(d.RescueAfter).Sub(d.now)
	if left > 0 {
		d.recheck(left)
	}
	return left <= 0
}

// deleteOwn deletes those of the objects that this add-on put there and that nothing protects.
func (d *delivery) deleteOwn(ctx context.Context, refs []inventory.Ref) error {
	own, err := d.remainingOwn(ctx, refs)
	if err != nil {
		return err
	}
	return d.workload.Delete(ctx, own)
}

func (d *delivery) remainingOwn(ctx context.Context, refs []inventory.Ref) ([]inventory.Ref, error) {
	remaining, objects, err := d.workload.Remaining(ctx, refs)
	for i := len(objects) - 1; i >= 0; i-- {
		if !d.isOwn(objects[i]) {
			remaining = slices.Delete(remaining, i, i+1)
		}
	}
	return remaining, err
}
