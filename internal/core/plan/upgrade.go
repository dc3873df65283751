package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// This file alone says whether an add-on can follow Kubernetes: for the Upgradeable condition, the gate and "plan --kubernetes".

// lookahead is how many minors are judged when no goal is given.
const lookahead = 16

// Course is what becomes of an add-on while Kubernetes rises, a minor at a time.
type Course struct {
	// From is the version that runs, and To the one that it ends at.
	From, To string
	// Limit is nil if it can go all the way.
	Limit *v1alpha1.UpgradeLimit
	// Unsure says that the course depends on a skip that has yet to be evaluated.
	Unsure bool
}

// minor is the one that the cluster runs, or last ran as far as its record knows.
func (in Input) minor() string {
	return cmp.Or(in.View.Facts.KubernetesMinor, RecordedMinor(in.Recorded))
}

// RecordedMinor is the highest that an add-on was chosen or rendered for, or empty if none depends on it.
func RecordedMinor(record v1alpha1.ClusterAddonsSpec) string {
	last := ""
	for _, a := range record.Addons {
		if last == "" || CompareMinors(a.Kubernetes, last) > 0 {
			last = a.Kubernetes
		}
	}
	return last
}

// minorsAhead lists those that an upgrade goes through. A goal that is no rise is judged alone.
func (in Input) minorsAhead() (minors []string) {
	now := in.minor()
	if in.Goal == "" {
		for n := int64(1); n <= lookahead && now != ""; n++ {
			minors = append(minors, addMinors(now, n))
		}
		return minors
	}
	for minor := NextMinor(now); CompareMinors(minor, in.Goal) < 0; minor = NextMinor(minor) {
		minors = append(minors, minor)
	}
	return append(minors, in.Goal)
}

// NextMinor returns the minor after this one.
func NextMinor(minor string) string { return addMinors(minor, 1) }

func skipsByMinor(rev *revision.Revision) bool {
	return rev != nil && strings.Contains(rev.Addon.Skip, "KubernetesMinor")
}

// skippedAhead lists the coming minors on which an add-on's skip holds, if that depends on the minor.
func (p *Planner) skippedAhead(ctx context.Context, in Input, rev *revision.Revision) (minors []string) {
	if !skipsByMinor(rev) {
		return nil
	}
	used, err := p.readsOf(rev)
	if err != nil {
		return nil
	}
	for _, minor := range in.minorsAhead() {
		then := in
		then.View = in.View.On(minor)
		reason, problem := p.skipReason(ctx, then, rev, used)
		if problem != nil {
			break // it may be slow to fail, and the add-on reports it when the time comes
		}
		if reason != "" {
			minors = append(minors, minor)
		}
	}
	return minors
}

// judgeUpgrade asks of what runs whether it can follow Kubernetes, because an upgrade takes no queued change along.
func judgeUpgrade(in Input, ahead []string, d *Decision) Course {
	wantedRev := in.wantedRevision(d)
	if d.Action == Skip && !skipsByMinor(wantedRev) {
		return Course{}
	}
	way := journey{addon: d.Name, now: in.minor(), goal: in.Goal, minors: slices.DeleteFunc(slices.Clone(ahead), func(minor string) bool { return slices.Contains(d.SkippedOn, minor) })}
	var wanted Course
	if wantedRev != nil {
		own, _ := applyOverrides(wantedRev.Entry, in.View.Cluster) // the add-on reports a bad one
		wanted = way.follow(wantedRev, own.version, d.Target.Version)
	}
	course, judged := Course{}, false
	for _, target := range runningTargets(in, d) {
		rev := in.revisionNamed(d.Name, target.Revision)
		if rev == nil {
			continue
		}
		pin := ""
		if target.Pinned || staysBecause(d) != "" {
			pin = target.Version
		}
		own := way.follow(rev, pin, target.Version)
		if own.Limit != nil {
			wantedFits := d.Action == Deliver && wantedRev != nil && stopsBefore(own, wanted)
			if wantedFits || own.Limit.Reason == v1alpha1.LimitPinned && !target.Pinned {
				own.Limit = way.limit(rev, cmp.Or(staysBecause(d), v1alpha1.LimitQueued), target.Version, own.Limit.Kubernetes)
			}
		}
		if !judged || stopsBefore(own, course) {
			course, judged = own, true
		}
	}
	if !judged {
		course = wanted
	}
	course.Unsure = d.Pending() && skipsByMinor(wantedRev)
	return course
}

// runningTargets lists what is on the cluster, or is about to be without a rollout.
func runningTargets(in Input, d *Decision) []*v1alpha1.Target {
	if d.Action == Skip {
		return nil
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
	return running
}

// staysBecause says what keeps an add-on from moving with Kubernetes, if anything does.
func staysBecause(d *Decision) v1alpha1.LimitReason {
	switch {
	case d.Controls.SyncPolicy == v1alpha1.SyncOnce:
		return v1alpha1.LimitOnce
	case d.Controls.Paused:
		return v1alpha1.LimitPaused
	}
	return ""
}

func stopsBefore(a, b Course) bool {
	return a.Limit != nil && (b.Limit == nil || CompareMinors(a.Limit.Kubernetes, b.Limit.Kubernetes) < 0)
}

// journey is the minors that one add-on has to go through.
type journey struct {
	// goal is empty unless one upgrade is to go through all of them.
	addon, now, goal string
	minors           []string
}

func (j journey) follow(rev *revision.Revision, pin, version string) Course {
	course := Course{From: version, To: cmp.Or(pin, version)}
	if settled, reason := versionOn(rev, pin, course.To, j.now); j.now != "" && reason == "" {
		course.To = settled // it may still be on its way to the present minor's version
	}
	for _, minor := range j.minors {
		if pin == "" && GoesFirst(rev.Addon) {
			course.To = cmp.Or(endAhead(rev, course.To, addMinors(minor, -1), j.goal), course.To)
		}
		next, reason := versionOn(rev, pin, course.To, minor)
		if reason != "" {
			course.To, course.Limit = "", j.limit(rev, reason, course.To, minor)
			break
		}
		course.To = next
	}
	return course
}

// versionOn returns the listed version that an add-on comes to rest at on a minor, or why there is none.
func versionOn(rev *revision.Revision, pin, running, minor string) (string, v1alpha1.LimitReason) {
	if !dependsOnMinor(rev.Addon.Versions) && running != "" || len(rev.Addon.Versions) == 0 || pin != "" && !slices.Contains(allVersions(rev.Addon), pin) {
		return running, ""
	}
	fitting, _ := versionsFor(rev.Addon.Versions, minor) // the add-on reports a bad range
	switch {
	case len(fitting) == 0:
		return "", v1alpha1.LimitNoVersion
	case slices.Contains(fitting, running):
		return running, ""
	case pin != "":
		return "", v1alpha1.LimitPinned
	case rev.Addon.MaxMinorStep == 0:
		return fitting[0], ""
	}
	way, problem := route(rev, running, fitting[0], minor, true)
	if problem != nil {
		return "", v1alpha1.LimitMissingStep
	}
	return way[len(way)-1], ""
}

func (j journey) limit(rev *revision.Revision, reason v1alpha1.LimitReason, version, minor string) *v1alpha1.UpgradeLimit {
	var text string
	switch reason {
	case v1alpha1.LimitNoVersion:
		next := "list one in its Addon"
		if rev.Builtin != "" {
			next = "upgrade fitout and accept the new built-in"
		}
		text = fmt.Sprintf("has no version for Kubernetes %s; %s, or pin a newer one", minor, next)
	case v1alpha1.LimitPinned:
		text = fmt.Sprintf("is pinned to %s, which is not listed for Kubernetes %s; change or remove the pin", version, minor)
	case v1alpha1.LimitMissingStep:
		text = fmt.Sprintf("has no steps within its maxMinorStep from %s to a version for Kubernetes %s; list them in its Addon", version, minor)
	case v1alpha1.LimitPaused:
		text = fmt.Sprintf("is paused at %s, which is not listed for Kubernetes %s; end the pause", version, minor)
	case v1alpha1.LimitOnce:
		text = fmt.Sprintf("stays at %s, which is not listed for Kubernetes %s; end its syncPolicy Once", version, minor)
	case v1alpha1.LimitQueued:
		text = fmt.Sprintf("cannot follow from %s to Kubernetes %s without a change that is still to roll out; finish its rollout", version, minor)
	}
	return &v1alpha1.UpgradeLimit{Addon: j.addon, Kubernetes: minor, Reason: reason, Message: j.addon + " " + text}
}

// wantedRevision is that of the add-on's entry as it is now, or nil if it has none.
func (in Input) wantedRevision(d *Decision) *revision.Revision {
	if i := slices.IndexFunc(in.Sets, func(set Set) bool { return set.Key() == d.Set }); i >= 0 {
		return in.Sets[i].Entries[d.Name].Revision
	}
	return nil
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
