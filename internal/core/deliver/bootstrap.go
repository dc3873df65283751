package deliver

import (
	"errors"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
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
	a.rendering = seq.Map(a.rendering, a.asDirect)
	install, stopped := a.directInstall()
	if stopped != nil {
		return stopped
	}
	if rescue {
		install.Delivered = a.steps()
		// An agent that comes back must not repair a later step back to the bad content.
		for _, release := range a.rendering {
			if _, ok := a.current(release.Step); !ok && a.Fleet.Cluster != "" {
				if stopped := a.put(release.Step); stopped != nil && !a.handsOver(release.Step) {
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

// asDirect has the agent keep what a release generates for a direct install. It must not if any of that was there first:
// the install leaves such an object, and the chart may look it up.
func (a *addon) asDirect(release render.Release) render.Release {
	release.Direct = !slices.ContainsFunc(release.Objects, func(o render.Object) bool { return o.Generated != "" && a.wasFound(o.Ref) })
	return release
}

// directInstall renders charts that generate values again, because clusters at one target share a render and must not share keys.
func (a *addon) directInstall() (Install, *stop) {
	install := Install{Target: a.id, Releases: render.Installable(a.rendering)}
	if !slices.ContainsFunc(a.rendering, render.Release.Generates) {
		return install, nil
	}
	own, err := a.rendered(a.rev, render.ForOne(a.Target, a.Cluster.Namespace+"/"+a.Cluster.Name+"/"+string(a.Cluster.UID)))
	if errors.Is(err, ErrPending) {
		return install, progressing("generating its keys")
	} else if err != nil {
		return install, a.failed(RenderProblem(err))
	}
	var problem *plan.Problem
	if install.ValuesNamespace, problem = plan.SystemNamespace(a.View); problem != nil {
		return install, a.failed(problem)
	}
	install.Releases = seq.Map(render.Installable(own), a.asDirect)
	return install, nil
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
		return ok && !d.Applied && !d.forbidden() || !r.Dropped && a.handsOver(r.Step) // a Policy is not to be got around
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
