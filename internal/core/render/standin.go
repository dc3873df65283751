package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// stepWithStandIns renders a step. If that may have failed only for want of what the command line stands in for,
// its objects are unknown and it is no error. The manager has no stand-ins.
func (j job) stepWithStandIns(ctx context.Context, step v1alpha1.Step) ([]Release, error) {
	releases, err := j.step(ctx, step)
	switch {
	case err == nil && j.values.anyUnknown() && len(releases[0].Objects) == 0:
		releases[0].Incomplete = true // the real values may turn its objects on
	case err == nil || memo.Interrupted(err):
	case j.lacksLogin(step, err) || j.lacksValues(ctx, step, err):
		release := &releases[0]
		release.Objects, release.Hooks, release.Partial, release.Incomplete = nil, nil, true, true
		if release.Open.Unknown = Redact(j.rev, err.Error()); release.Chart != nil {
			chart := release.Chart
			chart.Name, chart.Version = cmp.Or(chart.Name, chart.Source.Name), cmp.Or(chart.Version, chart.Source.Version)
		}
		return releases, nil
	}
	return releases, err
}

// anyUnknown reports whether a stand-in takes the place of values as YAML, so that any value may differ live.
func (v Values) anyUnknown() bool {
	return slices.ContainsFunc(v.unknown, func(ref revision.Reference) bool { return ref.Path == "" })
}

// lacksLogin reports whether a download has failed whose credentials are not known.
func (j job) lacksLogin(step v1alpha1.Step, err error) bool {
	unknown := func(secret string) bool {
		return j.rev.Source(revision.Reference{Kind: revision.KindSecret, Name: secret}).StandIn != ""
	}
	return errors.As(err, &SourceError{}) && !errors.As(err, &Unverified{}) && (step.Helm != nil && unknown(step.Helm.Secret) ||
		slices.ContainsFunc(step.Manifests, func(from v1alpha1.ManifestSource) bool { return unknown(from.Credentials) }))
}

// lacksValues reports whether the real values could mend a failure.
func (j job) lacksValues(ctx context.Context, step v1alpha1.Step, err error) bool {
	templated := slices.ContainsFunc(step.Manifests, func(from v1alpha1.ManifestSource) bool { return from.Template })
	if len(j.values.unknown) == 0 || errors.As(err, &SourceError{}) || step.Kustomize != nil || len(step.Manifests) > 0 && !templated {
		return false
	}
	if step.Helm != nil {
		if _, err := ChartOf(j.rev, j.target.Version, *step.Helm); err != nil {
			return false
		}
	}
	for _, ref := range j.values.unknown {
		keys, _ := revision.SplitPath(ref.Path)
		if ref.Path == "" || strings.Contains(err.Error(), keys[len(keys)-1]) {
			return true
		}
	}
	// Each stand-in is one string. A failure that names none of them, and is the same without them, has another cause.
	j.values.All, j.values.Secret = j.values.Public, false
	_, without := j.step(ctx, step)
	return without == nil || without.Error() != err.Error()
}
