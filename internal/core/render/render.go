// Package render turns a revision and a cluster's inputs into releases and their objects.
// It has no client, network or clock of its own.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

const maxReleaseName = 53

// Release is one Helm release on the workload cluster. It is shared, and never changed.
type Release struct {
	Step, Name, Namespace string
	// Objects land on the cluster: CRDs included, hooks left out.
	Objects []Object
	// Hooks are what Helm runs around a change of the release. It does not own them. Tests are left out.
	Hooks []Object
	// Chart is nil for plain manifests.
	Chart *Chart
	// Secret says that the chart's values or the manifests must stay out of Fleet's objects.
	Secret bool
	// Partial says that Objects lacks what a chart or URL holds, because nothing was downloaded.
	Partial bool
	// Open is what a chart could not learn of its cluster, and Incomplete says that Objects may lack some for that reason.
	Open       Open
	Incomplete bool
	// Displaced says that Namespace stands in for kube-system, which the cluster forbids.
	Displaced bool
	// Direct says that its objects may have been installed without Fleet, so that the agent must keep the generated ones.
	Direct bool
}

// Renderer renders add-ons. It is safe for concurrent use.
type Renderer struct {
	engine   Engine
	sources  Sources
	cluster  Cluster
	values   *memo.Cache[Values]
	releases *memo.Cache[[]Release]
	parsed   *memo.Cache[[]manifest.Object]
	large    *memo.Cache[[]manifest.Object]
	charts   *memo.Cache[*chartContent]
	// constant holds the output of charts without template actions; templated holds the others'.
	constant, templated *memo.Cache[chartOutput]
	sizes               *memo.Cache[int]
	// packed holds the charts of Bundles.
	packed  *memo.Cache[Artefact]
	patched *memo.Cache[PatchResult]
}

// New returns a Renderer. With no sources it downloads nothing, and marks what it could not see as Partial.
func New(e Engine, sources Sources) *Renderer {
	return &Renderer{
		engine:    e,
		sources:   sources,
		values:    memo.New[Values](4096),
		releases:  memo.New[[]Release](512),
		parsed:    memo.New[[]manifest.Object](128),
		large:     memo.New[[]manifest.Object](24),
		charts:    memo.New[*chartContent](12),
		constant:  memo.New[chartOutput](12),
		templated: memo.New[chartOutput](128),
		sizes:     memo.New[int](256),
		packed:    memo.New[Artefact](12),
		patched:   memo.New[PatchResult](64),
	}
}

func (r *Renderer) cached(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) ([]Release, error) {
	return r.releases.Get(revision.TargetID(target)+r.cluster.Key(), func() ([]Release, error) {
		releases, err := r.addon(ctx, rev, target)
		if err == nil {
			return releases, nil
		}
		if memo.Interrupted(err) {
			return nil, context.Canceled
		}
		clean := errors.New(Redact(rev, err.Error()))
		if errors.As(err, &SourceError{}) {
			return nil, SourceError{clean}
		}
		return nil, clean
	})
}

// job is one add-on being rendered for one cluster.
type job struct {
	*Renderer
	rev    *revision.Revision
	target v1alpha1.Target
	values Values
	// earlier are the releases of the steps before this one.
	earlier []Release
}

func (r *Renderer) addon(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) ([]Release, error) {
	values, err := r.Values(ctx, rev, target)
	if err != nil {
		return nil, err
	}
	j := job{Renderer: r, rev: rev, target: target, values: values}
	var releases []Release
	var patches []PatchPart
	steps, err := StepsAt(rev.Addon, target.Version)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		j.earlier = releases
		j, step, err := j.withBundle(ctx, step)
		var rendered []Release
		if err == nil {
			rendered, err = j.stepWithStandIns(ctx, step)
		}
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name, err)
		}
		applied, err := j.patch(ctx, step, rendered)
		if err != nil {
			return nil, err
		}
		releases, patches = append(releases, rendered...), append(patches, applied...)
	}
	if err := checkMatched(patches, releases); err != nil {
		return nil, err
	}
	if err := placeObjects(releases); err != nil {
		return nil, err
	}
	for _, release := range releases {
		if err := cmp.Or(r.checkSize(release), checkBundle(rev, release)); err != nil {
			return nil, fmt.Errorf("step %s: %w", release.Step, err)
		}
	}
	return releases, nil
}

// step returns at least one release, also with an error.
func (j job) step(ctx context.Context, step v1alpha1.Step) ([]Release, error) {
	release := Release{Step: step.Name, Name: cmp.Or(step.ReleaseName, digest.Fit(j.rev.Entry.Name+"-"+step.Name, maxReleaseName))}
	release.Namespace, release.Displaced = NamespaceOf(j.rev.Addon, step, j.target)
	var err error
	switch {
	case step.Helm != nil:
		err = j.chart(ctx, *step.Helm, &release)
		return []Release{release}, err
	case step.Kustomize != nil:
		err = j.kustomize(ctx, *step.Kustomize, &release)
	default:
		err = j.manifests(ctx, step.Manifests, &release)
	}
	if err != nil {
		return []Release{release}, err
	}
	j.moveImages(release.Objects)
	return splitCRDs(release), nil
}

// splitCRDs gives CRDs a release of their own, first: Helm cannot install a CRD beside its instance.
func splitCRDs(release Release) []Release {
	crds := release.crds()
	parts := []Release{release}
	if len(crds) > 0 && len(crds) < len(release.Objects) {
		parts = []Release{release, release}
		parts[0].Step += "-crds"
		parts[0].Name = digest.Fit(release.Name+"-crds", maxReleaseName)
		parts[0].Objects = crds
		parts[1].Objects = slices.DeleteFunc(slices.Clone(release.Objects), Object.IsCRD)
	}
	for i := range parts {
		parts[i].Secret = slices.ContainsFunc(parts[i].Objects, func(o Object) bool { return o.Secret })
	}
	return parts
}
