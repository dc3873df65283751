package steer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Approval is what "fitout rollout approve" is asked for. Each field may be empty.
type Approval struct {
	Wave string
	// Revision is the one that the user has in mind. Any other is refused.
	Revision string
	// Now also lets the change past closed windows.
	Now bool
}

// observeWithin is how long an approval that follows an edit waits for the manager to name the new revision.
const observeWithin = 10 * time.Second

// Approve lets a wave take the set's present revision. It reads and writes only the set.
func (s Set) Approve(ctx context.Context, asked Approval) ([]string, error) {
	return retrying(func() ([]string, error) {
		set, entries, err := s.readObserved(ctx)
		if err != nil {
			return nil, err
		}
		before := set.DeepCopy()
		lines, err := s.approve(set, entries, asked, time.Now())
		if err != nil || maps.Equal(before.Annotations, set.Annotations) {
			return lines, err
		}
		if err := s.Client.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return nil, fmt.Errorf("annotate AddonSet %s: %w", s.Key, err)
		}
		return lines, nil
	})
}

func (s Set) readObserved(ctx context.Context) (set *v1alpha1.AddonSet, entries []v1alpha1.EntryStatus, err error) {
	err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, observeWithin, true, func(context.Context) (observed bool, err error) {
		set, entries, err = s.read(ctx)
		return err == nil && set.Status.ObservedGeneration == set.Generation, err
	})
	if wait.Interrupted(err) && set != nil {
		err = fmt.Errorf("no manager has seen the last edit of AddonSet %s, so its revisions are not known; check that fitout is running", s.Key)
	}
	return set, entries, err
}

func (s Set) approve(set *v1alpha1.AddonSet, entries []v1alpha1.EntryStatus, asked Approval, now time.Time) ([]string, error) {
	policy := rollout.PolicyOf(set.Spec.Rollout, nil)
	manual, windowed, err := s.waves(policy, asked)
	if err != nil {
		return nil, err
	}
	if entries, err = s.toApprove(entries, asked); err != nil {
		return nil, err
	}
	var lines []string
	grant := func(annotation string, g rollout.Grant) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotation, rollout.WithGrant(set.Annotations[annotation], g))
	}
	for _, entry := range entries {
		waiting := cmp.Or(entry.Waiting, &v1alpha1.RolloutWait{})
		g := rollout.Grant{Addon: entry.Name, Revision: cmp.Or(asked.Revision, waiting.Revision, entry.Revision, rollout.Uninstall)}
		what, until := "revision "+g.Revision, now
		if entry.ChangedAt != nil && entry.ChangedAt.After(now) {
			until = entry.ChangedAt.Time // this machine's clock is behind the manager's
		}
		if g.Revision == rollout.Uninstall {
			what, g.Until = "each uninstall queued by now", until
		}
		switch {
		case len(manual) == 1:
			g.Wave = manual[0]
		case waiting.Reason == v1alpha1.ReasonWaitingForApproval && slices.Contains(manual, waiting.Wave):
			g.Wave = waiting.Wave
		case len(manual) > 1:
			lines = append(lines, fmt.Sprintf("%s: no wave waits for approval; to give one ahead, choose with --wave (%s)", entry.Name, strings.Join(manual, ", ")))
		}
		if g.Wave != "" {
			grant(v1alpha1.ApprovedAnnotation, g)
			lines = append(lines, fmt.Sprintf("%s: %s is approved for wave %s", entry.Name, what, g.Wave))
		}
		if asked.Now && windowed {
			g.Wave, g.Until = asked.Wave, until
			grant(v1alpha1.SkipWindowsAnnotation, g)
			lines = append(lines, fmt.Sprintf("%s: %s waits for no window in %s", entry.Name, what, map[bool]string{true: "any wave", false: "wave " + g.Wave}[g.Wave == ""]))
		}
		if entry.Failure != nil || rollout.Held(set.Annotations, entry.Name, entry.Alias) {
			lines = append(lines, fmt.Sprintf(`%s: the rollout is paused or halted, so it also needs "fitout rollout resume %s --addon %[1]s"`, entry.Name, s.Key))
		}
	}
	if len(lines) == 0 {
		return []string{s.subject() + ": no change waits"}, nil
	}
	return append(lines, stillPaused(set)...), nil
}

// waves returns those that are meant and need approval, and whether any that is meant has windows.
func (s Set) waves(policy rollout.Policy, asked Approval) (manual []string, windowed bool, err error) {
	var names []string
	for i := range len(policy.Waves) + 1 {
		name, own := policy.WaveName(i), policy.For(i)
		if names = append(names, name); cmp.Or(asked.Wave, name) != name {
			continue
		}
		if windowed = windowed || len(own.Windows) > 0; own.Manual {
			manual = append(manual, name)
		}
	}
	subject := "AddonSet " + s.Key.String()
	if asked.Wave != "" {
		if !slices.Contains(names, asked.Wave) {
			return nil, false, fmt.Errorf("%s has no wave %s; it has %s", subject, asked.Wave, strings.Join(names, ", "))
		}
		subject = "wave " + asked.Wave + " of " + subject
	}
	switch mistake := policy.WindowMistake(); {
	case mistake != nil && asked.Now:
		err = fmt.Errorf("AddonSet %s holds its changes until this is mended: %w", s.Key, mistake)
	case len(manual) == 0 && !windowed:
		err = fmt.Errorf("%s has neither approval: Manual nor windows, so there is nothing to approve", subject)
	case len(manual) == 0 && !asked.Now:
		err = fmt.Errorf("%s needs no approval; to get past a closed window, add --now", subject)
	}
	return manual, windowed, err
}

// toApprove chooses the add-ons. One that was not named is approved ahead of its wave's turn only if no other could be meant.
func (s Set) toApprove(entries []v1alpha1.EntryStatus, asked Approval) ([]v1alpha1.EntryStatus, error) {
	if len(entries) == 1 && entries[0].Error != "" {
		return nil, fmt.Errorf("%s has no revision to approve until this is mended in AddonSet %s: %s", entries[0].Name, s.Key, entries[0].Error)
	}
	entries = seq.Filter(entries, func(e v1alpha1.EntryStatus) bool { return e.Error == "" })
	if asked.Revision != "" && asked.Revision != rollout.Uninstall {
		if named := seq.Filter(entries, func(e v1alpha1.EntryStatus) bool { return e.Revision == asked.Revision }); len(named) > 0 {
			return named, nil
		}
		return nil, fmt.Errorf(`%s is not at revision %s, so nothing is approved; see "fitout rollout status %s"`, s.subject(), asked.Revision, s.Key)
	}
	waiting := seq.Filter(entries, func(e v1alpha1.EntryStatus) bool {
		w := e.Waiting
		return w != nil && cmp.Or(asked.Wave, w.Wave) == w.Wave && cmp.Or(asked.Revision, w.Revision) == w.Revision && w.Reason == v1alpha1.ReasonWaitingForApproval
	})
	changing := seq.Filter(entries, func(e v1alpha1.EntryStatus) bool { return e.Queued > 0 || e.Phase != "" && rollout.Open(e.Phase) })
	switch {
	case len(waiting) > 0 && !asked.Now:
		return waiting, nil
	case len(changing) > 1:
		names := seq.Map(changing, func(e v1alpha1.EntryStatus) string { return e.Name })
		return nil, fmt.Errorf("AddonSet %s has a change of more than one add-on (%s); choose with --addon", s.Key, words.Some(names))
	case len(entries) == 1 && s.Addon != "" && (entries[0].Revision != "" || asked.Revision != ""):
		return entries, nil
	}
	return changing, nil
}
