// Package steer reads and steers a set's rollouts through the API, for "fitout rollout" and the web view.
package steer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Set is an AddonSet on a management cluster. Each action returns lines that say what it did.
type Set struct {
	Client client.Client
	Key    types.NamespacedName
	// Addon narrows an action to one add-on. Empty is all.
	Addon string
}

// busy retries for some seconds, because the manager writes the same objects often during a rollout.
var busy = wait.Backoff{Steps: 12, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// read returns the set, and the statuses of the add-ons that are meant.
func (s Set) read(ctx context.Context) (*v1alpha1.AddonSet, []v1alpha1.EntryStatus, error) {
	set := &v1alpha1.AddonSet{}
	switch err := s.Client.Get(ctx, s.Key, set); {
	case apierrors.IsNotFound(err):
		return nil, nil, fmt.Errorf(`there is no AddonSet %s; list them with "kubectl get addonsets -A"`, s.Key)
	case err != nil:
		return nil, nil, fmt.Errorf("read AddonSet %s: %w", s.Key, err)
	}
	entries := entriesOf(set)
	if s.Addon == "" {
		return set, entries, nil
	}
	if meant := seq.Filter(entries, func(e v1alpha1.EntryStatus) bool { return e.Name == s.Addon || e.Alias == s.Addon }); len(meant) > 0 {
		return set, meant, nil
	}
	names := seq.Map(entries, func(e v1alpha1.EntryStatus) string { return e.Name })
	return nil, nil, fmt.Errorf(`AddonSet %s has no add-on %s; see "fitout rollout status %[1]s"%[3]s`, s.Key, s.Addon, words.Hint(s.Addon, names))
}

// entriesOf also has the add-ons that no manager has seen yet.
func entriesOf(set *v1alpha1.AddonSet) []v1alpha1.EntryStatus {
	entries := slices.Clone(set.Status.Addons)
	for _, entry := range revision.PublishedMembers(set) {
		if set.Status.Addon(entry.Name) == nil {
			entries = append(entries, v1alpha1.EntryStatus{Name: entry.Name, Alias: entry.Alias})
		}
	}
	return entries
}

// retrying repeats an action whose write met another's.
func retrying(action func() ([]string, error)) (lines []string, err error) {
	err = retry.RetryOnConflict(busy, func() (err error) {
		lines, err = action()
		return err
	})
	return lines, err
}

// annotate writes the annotations as edit leaves them, if the set has not changed since edit saw it.
func (s Set) annotate(ctx context.Context, edit func(*v1alpha1.AddonSet, []v1alpha1.EntryStatus) []string) ([]string, error) {
	return retrying(func() ([]string, error) {
		set, entries, err := s.read(ctx)
		if err != nil {
			return nil, err
		}
		before := set.DeepCopy()
		lines := edit(set, entries)
		if !maps.Equal(before.Annotations, set.Annotations) {
			if err := s.Client.Patch(ctx, set, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
				return nil, fmt.Errorf("annotate AddonSet %s: %w", s.Key, err)
			}
		}
		return lines, nil
	})
}

// Pause admits no more clusters.
func (s Set) Pause(ctx context.Context) ([]string, error) {
	return s.annotate(ctx, func(set *v1alpha1.AddonSet, _ []v1alpha1.EntryStatus) []string {
		if s.Addon == "" {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.HoldAnnotation, rollout.HoldAll)
		} else if !rollout.Held(set.Annotations, s.Addon) {
			addToList(set, v1alpha1.HoldAnnotation, s.Addon)
		}
		return []string{s.subject() + ": paused; clusters that have begun a change finish it"}
	})
}

// Resume ends a pause, and lets rollouts go on past the failures that the set's status shows. A later failure halts them again.
func (s Set) Resume(ctx context.Context) ([]string, error) {
	return s.annotate(ctx, func(set *v1alpha1.AddonSet, entries []v1alpha1.EntryStatus) []string {
		var lines []string
		if s.unpause(set, entries) {
			lines = append(lines, s.subject()+": no longer paused")
		}
		for _, entry := range entries {
			if failure := entry.Failure; failure != nil && failure.At.After(rollout.ResumedAt(set.Annotations, entry.Name)) {
				resumed := rollout.WithResume(set.Annotations[v1alpha1.ResumeAnnotation], entry.Name, failure.At.Time)
				metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.ResumeAnnotation, resumed)
				lines = append(lines, fmt.Sprintf("%s: going on past %s: %s", entry.Name, failure.Cluster, failure.Cause))
			}
		}
		if len(lines) == 0 {
			lines = append(lines, s.subject()+": no rollout is paused or halted")
		}
		return append(lines, stillPaused(set)...)
	})
}

// unpause ends the pause of the add-ons that are meant, and reports whether there was one.
func (s Set) unpause(set *v1alpha1.AddonSet, meant []v1alpha1.EntryStatus) bool {
	paused := slices.ContainsFunc(meant, func(e v1alpha1.EntryStatus) bool { return rollout.Held(set.Annotations, e.Name, e.Alias) })
	if _, held := set.Annotations[v1alpha1.HoldAnnotation]; !held || s.Addon != "" && !paused {
		return false
	}
	before := maps.Clone(set.Annotations)
	delete(set.Annotations, v1alpha1.HoldAnnotation)
	for _, entry := range revision.PublishedMembers(set) {
		if s.Addon != "" && entry.Name != s.Addon && entry.Alias != s.Addon && rollout.Held(before, entry.Name, entry.Alias) {
			addToList(set, v1alpha1.HoldAnnotation, entry.Name)
		}
	}
	return true
}

// Accept takes up the changed built-ins that the set is offered.
func (s Set) Accept(ctx context.Context) ([]string, error) {
	return s.annotate(ctx, func(set *v1alpha1.AddonSet, entries []v1alpha1.EntryStatus) []string {
		var lines []string
		for _, entry := range entries {
			if entry.OfferedBuiltin == "" {
				continue
			}
			// An earlier acceptance would let a return to that fitout roll its built-in out unasked.
			others := slices.DeleteFunc(strings.Split(set.Annotations[v1alpha1.AcceptAnnotation], ","), func(id string) bool {
				return id == "" || strings.HasPrefix(id, entry.Name+"@")
			})
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.AcceptAnnotation, strings.Join(append(others, entry.OfferedBuiltin), ","))
			lines = append(lines, fmt.Sprintf("%s: accepted %s; it rolls out like any other change", entry.Name, entry.OfferedBuiltin))
		}
		if len(lines) == 0 {
			return []string{s.subject() + ": no changed built-in is offered"}
		}
		return append(lines, stillPaused(set)...)
	})
}

func (s Set) subject() string { return cmp.Or(s.Addon, "AddonSet "+s.Key.String()) }

func stillPaused(set *v1alpha1.AddonSet) []string {
	if set.Spec.Paused {
		return []string{"the set has spec.paused, so no cluster changes until that is cleared"}
	}
	return nil
}

func addToList(set *v1alpha1.AddonSet, annotation, item string) {
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotation, strings.TrimPrefix(set.Annotations[annotation]+","+item, ","))
}
