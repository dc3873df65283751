package plan

import (
	"cmp"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// judgeUpgrade asks of what runs whether it can follow Kubernetes, because an upgrade takes no queued change along.
func judgeUpgrade(in Input, d *Decision) {
	if d.Action == Skip {
		return
	}
	recorded := cmp.Or(in.Recorded.Addon(d.Name), &v1alpha1.Assignment{})
	running := []*v1alpha1.Target{&recorded.Target}
	if d.Now != nil && (!d.Controls.Paused || recorded.Revision == "") {
		running[0] = d.Now
	}
	// Until a trial has passed, the old target may still run, or come back.
	if recorded.Trial != nil && recorded.Trial.Result == "" && recorded.Previous != nil {
		running = append(running, recorded.Previous)
	}
	stays := d.Controls.Paused || d.Controls.SyncPolicy == v1alpha1.SyncOnce
	wantedFits := d.Action == Deliver && !d.NoNextVersion
	for i, target := range running {
		rev := in.revisionNamed(d.Name, target.Revision)
		if rev == nil {
			continue
		}
		pin := ""
		if target.Pinned || stays {
			pin = target.Version
		}
		chosen, problem := chooseStep(rev, pin, *target, target.Version, cmp.Or(in.View.Facts.KubernetesMinor, target.Kubernetes))
		d.NoNextVersion = problem != nil || chosen.noNext || i > 0 && d.NoNextVersion
	}
	d.NextVersionWaits = d.NoNextVersion && wantedFits
}

// revisionNamed returns an add-on's revision, or nil if it is not at hand.
func (in Input) revisionNamed(addon, name string) *revision.Revision {
	all := []*revision.Revision{in.Running[addon]}
	for _, set := range in.Sets {
		all = append(all, set.Entries[addon].Revision, set.Entries[addon].LastGood)
	}
	if i := slices.IndexFunc(all, func(rev *revision.Revision) bool { return rev != nil && revision.Base(rev.Name) == revision.Base(name) }); i >= 0 {
		return all[i]
	}
	return nil
}
