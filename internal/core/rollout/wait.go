package rollout

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Wait is what one cluster's change needs, beside its turn, before it may start.
type Wait struct {
	// Set is NAMESPACE/NAME. Revision is the set's own, or Uninstall.
	Set, Addon, Wave, Revision string
	// Approval says that one is needed and not yet given.
	Approval bool
	// Windows are those that it must start in, open or not.
	Windows []v1alpha1.Window
	// OpensAt is zero while one of them is open.
	OpensAt time.Time
	// Mistake is one in any of the set's windows. It holds every change that a window could.
	Mistake error
	// Overtakes says that what an earlier wave waits for does not hold it.
	Overtakes bool
}

// WaitOf says what a cluster's queued change waits for at a time. set is nil if it is gone.
func WaitOf(set *v1alpha1.AddonSet, clusterLabels map[string]string, a v1alpha1.Assignment, change v1alpha1.QueuedChange, healthy bool, now time.Time) Wait {
	if set == nil {
		return Wait{}
	}
	in := Input{Policy: PolicyOf(set.Spec.Rollout, nil), Annotations: set.Annotations, Now: now}
	m := &member{Member: Member{Wave: in.Policy.WaveOf(clusterLabels), Assignment: &a}, queued: &change, queuedID: uninstallChange}
	if change.Since.IsZero() {
		change.Since.Time = now
	}
	in.Status = *cmp.Or(set.Status.Addon(a.Name), &in.Status)
	if change.Target != nil {
		if m.queuedID = revision.TargetID(*change.Target); in.Status.Revision != change.Target.Revision {
			in.Status.Revision, in.Status.ChangedAt = change.Target.Revision, &change.Since
		}
	}
	if healthy {
		m.health = v1alpha1.StateReady
	}
	return gateOf(in).wait(m)
}

// Holds reports whether the change cannot start now.
func (w Wait) Holds() bool { return w.Reason() != "" }

// Reason names the first thing to be settled, or is empty.
func (w Wait) Reason() string {
	switch {
	case w.Mistake != nil:
		return v1alpha1.ReasonInvalidWindow
	case w.Approval:
		return v1alpha1.ReasonWaitingForApproval
	case !w.OpensAt.IsZero():
		return v1alpha1.ReasonWaitingForWindow
	}
	return ""
}

// String follows the words "waits for".
func (w Wait) String() string {
	switch {
	case w.Mistake != nil:
		return "the windows to be mended: " + w.Mistake.Error()
	case w.Approval && w.Revision == Uninstall:
		return "approval of the uninstall"
	case w.Approval:
		return "approval of revision " + w.Revision
	case !w.OpensAt.IsZero():
		return "a window, which opens at " + w.OpensAt.Format(time.RFC3339)
	}
	return "its turn"
}

// Item is the approval as ApprovedAnnotation holds it.
func (w Wait) Item() string {
	return Grant{Addon: w.Addon, Wave: w.Wave, Revision: w.Revision}.String()
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

// Command gives the approval or, if none is needed, lets the change past its windows.
// It names the revision, so that one copied from an old message approves nothing newer.
func (w Wait) Command() string {
	wave := w.Wave
	if !plainWord.MatchString(wave) {
		wave = "'" + strings.ReplaceAll(wave, "'", `'\''`) + "'"
	}
	command := fmt.Sprintf("fitout rollout approve %s --addon %s --wave %s", w.Set, w.Addon, wave)
	if w.Revision != "" {
		command += " --revision " + w.Revision
	}
	if !w.Approval {
		command += " --now"
	}
	return command
}

// gate is a set's approvals and windows for one add-on, at one time.
type gate struct {
	policy            Policy
	revision          string
	changedAt         time.Time
	approved, skipped []Grant
	// opensAt is by wave, and empty if there is a mistake.
	opensAt []time.Time
	mistake error
}

func gateOf(in Input) gate {
	g := gate{
		policy: in.Policy, revision: in.Status.Revision,
		approved: Grants(in.Annotations[v1alpha1.ApprovedAnnotation]), skipped: Grants(in.Annotations[v1alpha1.SkipWindowsAnnotation]),
	}
	if in.Status.ChangedAt != nil {
		g.changedAt = in.Status.ChangedAt.Time
	}
	windows := in.Policy.parseAllWindows(func(field string, err error) { g.mistake = cmp.Or(g.mistake, fmt.Errorf("%s: %w", field, err)) })
	if g.mistake == nil {
		g.opensAt = seq.Map(windows, func(ofWave []window) time.Time { return opensAt(ofWave, in.Now) })
	}
	return g
}

// wait also covers a cluster that is behind and has queued nothing, such as a paused one: its wave still needs the approval.
func (g gate) wait(m *member) Wait {
	a := m.Assignment
	w := Wait{Set: a.Set, Addon: a.Name, Wave: g.policy.WaveName(m.Wave), Revision: g.revision}
	w.Overtakes = m.queued != nil && (m.hurting() || m.goingBack() || m.climbing())
	policy, ofSet := g.policy.For(m.Wave), false
	switch {
	case m.queued == nil:
		ofSet = m.behind() && !m.follows && a.Removal == ""
	case m.queued.Uninstall:
		w.Revision, ofSet = Uninstall, true
	case !a.Installed || m.goingBack():
		return w
	default:
		ofSet = m.takesRevision()
	}
	// A grant stays in the set, so its time keeps it from covering a later uninstall, or a return to its revision.
	askedAt := g.changedAt
	if m.queued != nil && (m.queued.Uninstall || !ofSet) {
		askedAt = m.queued.Since.Time
	}
	covers := func(grant Grant) bool {
		return grant.Addon == w.Addon && grant.Revision == w.Revision && (grant.Until.IsZero() || !askedAt.After(grant.Until))
	}
	w.Approval = policy.Manual && ofSet && !slices.ContainsFunc(g.approved, func(grant Grant) bool { return covers(grant) && grant.Wave == w.Wave })
	if m.queued == nil || m.hurting() || m.climbing() {
		return w
	}
	if w.Mistake = g.mistake; w.Mistake != nil || len(policy.Windows) == 0 {
		return w
	}
	// A skip with no time must not open the windows for all that happens later at its revision.
	if !slices.ContainsFunc(g.skipped, func(grant Grant) bool {
		return covers(grant) && cmp.Or(grant.Wave, w.Wave) == w.Wave && (ofSet && !m.queued.Uninstall || !grant.Until.IsZero())
	}) {
		w.Windows, w.OpensAt = policy.Windows, g.opensAt[m.Wave]
	}
	return w
}

// takesRevision reports whether its next change brings something of the set's from another revision, and not only its own inputs.
func (m *member) takesRevision() bool {
	from, to := m.Assignment.Target, *m.queued.Target
	return from.Revision != to.Revision && !sameOfSet(from, to)
}

// sameOfSet reports whether two targets have the same from the set, although other clusters' overrides may differ.
func sameOfSet(a, b v1alpha1.Target) bool {
	return revision.Base(a.Revision) == revision.Base(b.Revision) && slices.Equal(a.Overrides, b.Overrides) && slices.Equal(a.ValuesFrom, b.ValuesFrom) &&
		equality.Semantic.DeepEqual(a.Patches, b.Patches) && a.Pinned == b.Pinned && (!a.Pinned || cmp.Or(a.Toward, a.Version) == cmp.Or(b.Toward, b.Version))
}

// goingBack reports whether its next change reverts one whose rollout never finished.
func (m *member) goingBack() bool {
	return m.trial() != nil && m.Assignment.Previous != nil && m.queuedID == revision.TargetID(*m.Assignment.Previous)
}

// hurting reports whether an earlier change has made it fail, or is keeping it from being ready.
func (m *member) hurting() bool {
	return m.has(v1alpha1.TrialFailed) || m.has("") && !m.trial().UnhealthyBefore && m.health != v1alpha1.StateReady
}

// climbing reports whether its next change is a further step of one that has begun. A version on the way may not fit its Kubernetes.
func (m *member) climbing() bool {
	return m.has(v1alpha1.TrialPassed) && m.stepping() && sameOfSet(m.Assignment.Target, *m.queued.Target)
}
