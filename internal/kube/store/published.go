package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Published resolves a set's entries to the revisions that its status names. Clusters are planned from those,
// and not from the sources, so that all of them see a new revision and the last good one together.
func (s *Store) Published(ctx context.Context, set *v1alpha1.AddonSet) (plan.Set, error) {
	result := plan.Set{AddonSet: set, UsesSecrets: set.Status.UsesSecrets, Entries: map[string]plan.Resolved{}}
	for _, entry := range revision.PublishedMembers(set) {
		result.Entries[entry.Name] = plan.Resolved{Problem: plan.Problemf(v1alpha1.ReasonInvalidEntry,
			"no manager has resolved AddonSet %s", result.Key()).Then("check that it has the label which --watch-filter wants")}
	}
	if set.Status.ObservedGeneration != set.Generation {
		return result, nil
	}
	for _, status := range set.Status.Addons {
		resolved := plan.Resolved{Warnings: status.Warnings}
		var err error
		if status.Error != "" {
			resolved.Problem = plan.Problemf(v1alpha1.ReasonInvalidEntry, "%s", status.Error)
		} else if status.Revision == "" {
			continue // it is being uninstalled
		} else if resolved.Revision, err = s.Load(ctx, set.Namespace, status.Revision); err != nil {
			resolved.Problem = plan.Problemf(v1alpha1.ReasonRevisionMissing, "%v", err)
		}
		if status.LastGoodRevision != "" && (status.LastGoodRevision != status.Revision || status.Error != "") && !errors.As(err, &ReadError{}) {
			resolved.LastGood, err = s.Load(ctx, set.Namespace, status.LastGoodRevision)
		}
		if errors.As(err, &ReadError{}) {
			return result, err
		}
		result.Entries[status.Name] = resolved
	}
	return result, nil
}

// FrozenBuiltin returns the revision whose built-in an entry stays on, until the set accepts the one that this binary carries.
func (s *Store) FrozenBuiltin(ctx context.Context, set *v1alpha1.AddonSet, status v1alpha1.EntryStatus) (*revision.Revision, error) {
	name, carried := cmp.Or(status.Revision, status.LastGoodRevision), revision.BuiltinID(status.Name)
	if name == "" || carried == "" || slices.Contains(strings.Split(set.Annotations[v1alpha1.AcceptAnnotation], ","), carried) {
		return nil, nil
	}
	frozen, err := s.Load(ctx, set.Namespace, name)
	if errors.As(err, &ReadError{}) {
		return nil, err
	}
	return frozen, nil // if that revision is lost, the entry takes this binary's built-in
}
