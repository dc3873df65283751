package deliver

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// goDirect puts a bootstrap add-on on the cluster without Fleet: before any agent has checked in, because under Rancher
// the agent needs the network that the add-on brings; and for a fix that the agent does not apply, because a bad CNI cuts it off.
func (a *addon) goDirect() *stop {
	if !a.rev.Addon.Bootstrap || a.status.Direct == a.id || a.Hash != "" {
		return nil
	}
	rescue := a.Installed || a.hasAgent
	if rescue && !a.needsRescue() || a.Workload.Problem != nil {
		return nil
	}
	if stopped := a.prepare(); stopped != nil {
		return stopped
	}
	install := Install{Target: a.id, Releases: render.Installable(a.rendering)}
	if rescue {
		install.Delivered = a.steps()
		// An agent that comes back must not repair a later step back to the bad content.
		for _, release := range a.rendering {
			if _, ok := a.current(release.Step); !ok && a.Fleet.Cluster != "" {
				if stopped := a.put(release.Step); stopped != nil {
					return stopped
				}
			}
		}
	}
	remaining, stopped := a.deletable(inventory.ParseAll(a.Leaving))
	if stopped == nil {
		stopped = a.label(a.rendering...)
	}
	if stopped == nil {
		stopped = a.do(install)
	}
	if stopped == nil {
		stopped = a.annotate(inventory.ParseAll(a.Spared), keep) // some may be new
	}
	if stopped == nil {
		stopped = a.delete(remaining)
	}
	if stopped == nil {
		a.status.Direct = a.id
	}
	return stopped
}

// spareNewcomers protects an object that someone has made in the place of one that a rescue deleted.
// Helm still lists the old one, and would delete the new one when the agent is back.
func (a *addon) spareNewcomers() {
	if a.status.Direct != a.id || a.Workload.Problem != nil {
		return
	}
	leaving := inventory.ParseAll(a.Leaving)
	live, _ := a.live(leaving) // the next pass looks again
	for i, object := range live {
		if object != nil && !a.owns(object) && !kept(object) {
			_ = a.annotate(leaving[i:i+1], keep)
		}
	}
}

// needsRescue reports whether a fix has waited too long for the agent. An ordinary change never goes around it.
func (a *addon) needsRescue() bool {
	isFix := a.Trial != nil && a.Trial.Fix || !a.Installed && a.status.Direct != ""
	unapplied := a.Fleet.Cluster == "" || slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool {
		d, ok := a.current(r.Step)
		return ok && !d.Applied && !d.forbidden() // a Policy is not to be got around
	})
	if !isFix || !unapplied {
		if isFix && a.before.Target == "" {
			a.recheck(0) // its releases are about to be written
		}
		return false
	}
	since, _ := a.since("unapplied")
	return !a.until(since.Add(a.RescueAfter))
}
