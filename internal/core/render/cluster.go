package render

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Cluster is what a chart may learn of where it runs. None of it is part of a target, so a change to it writes nothing.
type Cluster struct {
	Helm Helm
	// Version is Kubernetes', such as v1.34.3+rke2r1.
	Version string
	// Expected are APIs that the cluster has, or will have by the time that the chart is installed.
	Expected []string
	// Dependencies are the add-ons that come first. Their CRDs are expected too.
	Dependencies []Dependency

	// served and objects are the cluster's own answers, if it has been asked.
	served  []string
	objects map[inventory.Ref][]byte
}

// Dependency is another add-on of the cluster.
type Dependency struct {
	Revision *revision.Revision
	Target   v1alpha1.Target
}

// Key is the same for clusters on which a target renders the same.
func (c Cluster) Key() string {
	parts := slices.Concat([]string{fmt.Sprint(c.Helm), c.Version}, c.Expected, []string{"served"}, c.served)
	for _, dependency := range c.Dependencies {
		parts = append(parts, revision.TargetID(dependency.Target))
	}
	return digest.Of(32, append(parts, objectsKey(c.objects))...)
}

func objectsKey(objects map[inventory.Ref][]byte) string {
	parts := seq.Map(slices.Collect(maps.Keys(objects)), func(ref inventory.Ref) string { return ref.String() + " " + string(objects[ref]) })
	slices.Sort(parts)
	return digest.Of(32, parts...)
}

// On returns a Renderer for one cluster, which shares the caches. Without it a chart sees the target's minor and the newest Helm.
func (r *Renderer) On(cluster Cluster) *Renderer {
	on := *r
	on.cluster = cluster
	return &on
}

// Addon returns the releases of an add-on, in order. Its errors hold no Secret content.
func (r *Renderer) Addon(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) ([]Release, error) {
	if !rev.HasCharts() {
		return r.On(Cluster{}).cached(ctx, rev, target)
	}
	cluster := r.cluster
	cluster.Dependencies = nil
	alone := r.On(cluster)
	releases, err := alone.cached(ctx, rev, target)
	// Most charts ask for no API of an add-on's, and then no other add-on need be downloaded.
	if len(r.cluster.Dependencies) == 0 || !MayMend(err) && !slices.ContainsFunc(releases, func(r Release) bool { return r.Open.wantsAPIs() }) {
		return releases, err
	}
	for _, dependency := range r.cluster.Dependencies {
		theirs, _ := alone.Addon(ctx, dependency.Revision, dependency.Target) // that add-on reports its own fault
		cluster.Expected = slices.Concat(cluster.Expected, apisOf(theirs))
	}
	return r.On(cluster).cached(ctx, rev, target)
}

// MayMend reports whether a render that has failed might work with more answers, as when a patch is for an object that needs an API.
func MayMend(err error) bool {
	return err != nil && !memo.Interrupted(err) && !errors.As(err, &SourceError{})
}

// apisOf lists the APIs that releases add to a cluster.
func apisOf(releases []Release) (apis []string) {
	for _, release := range releases {
		for _, object := range release.Objects {
			if !object.IsCRD() && object.Kind != "APIService" {
				continue
			}
			var fields struct {
				Spec struct {
					Group, Version string
					Names          struct{ Kind string }
					Versions       []struct {
						Name   string
						Served bool
					}
				}
			}
			_ = jsonv2.Unmarshal(object.JSON, &fields, jsonv2.MatchCaseInsensitiveNames(true)) // a malformed one adds no API
			spec := fields.Spec
			if !object.IsCRD() {
				apis = append(apis, spec.Group+"/"+spec.Version)
			}
			for _, version := range spec.Versions {
				if version.Served {
					apis = append(apis, spec.Group+"/"+version.Name, spec.Group+"/"+version.Name+"/"+spec.Names.Kind)
				}
			}
		}
	}
	return apis
}

// APIsIn lists the APIs of the custom resources that a record has, which the cluster therefore serves.
func APIsIn(record v1alpha1.ClusterAddonsSpec) (apis []string) {
	for _, addon := range record.Addons {
		for _, ref := range inventory.Of(addon.Releases...) {
			if _, builtin := ref.BuiltinScope(); !builtin {
				apis = append(apis, ref.APIVersion, ref.APIVersion+"/"+ref.Kind)
			}
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// helmRequest is what the engine is told of the cluster, and of a step's own options.
func (j job) helmRequest(from v1alpha1.HelmSource, archive Artefact, content *chartContent) HelmRequest {
	c := j.cluster
	request := HelmRequest{Archive: archive.Data, Digest: archive.Digest, Helm: c.Helm, Kubernetes: j.target.Kubernetes, SkipSchema: from.SkipSchemaValidation}
	if !content.readsValues {
		return request // it asks nothing, so all clusters of a minor share its render
	}
	// A paused add-on may be rendered for a minor that the cluster has left.
	if c.Version != "" && (c.served != nil || strings.HasPrefix(c.Version, "v"+j.target.Kubernetes+".")) {
		request.Kubernetes = c.Version
	}
	request.Nonce = j.target.Hash
	request.APIs = slices.Concat(c.served, j.expected(from), apisOf(j.earlier))
	slices.Sort(request.APIs)
	request.APIs, request.AllAPIs, request.Objects = slices.Compact(request.APIs), c.served != nil, c.objects
	return request
}

func (j job) expected(from v1alpha1.HelmSource) (apis []string) {
	if from.APIVersions != nil {
		for _, api := range *from.APIVersions {
			// A cluster that serves a kind serves its version.
			if apis = append(apis, api); strings.Count(api, "/") == 2 {
				apis = append(apis, api[:strings.LastIndex(api, "/")])
			}
		}
	}
	return append(apis, j.cluster.Expected...)
}

func (r HelmRequest) key() string {
	options := fmt.Sprint(r.Helm, r.AllAPIs, r.SkipSchema, r.Nonce)
	return digest.Of(64, append([]string{r.Digest, r.Release, r.Namespace, r.Kubernetes, string(r.Values), options, objectsKey(r.Objects)}, r.APIs...)...)
}

// noteOpen gives a release what its render left open.
func (j job) noteOpen(release *Release, from v1alpha1.HelmSource, open Open) {
	if open.live = j.cluster.served != nil; open.live {
		open.awaited = seq.Filter(slices.Concat(open.Assumed, j.expected(from)), func(api string) bool { return !slices.Contains(j.cluster.served, api) })
	}
	release.Open, release.Incomplete = open, len(open.LeftOut) > 0
}

// Installable returns releases without the objects whose API has yet to come from another add-on, which may need these to run first.
func Installable(releases []Release) []Release {
	if !slices.ContainsFunc(releases, func(r Release) bool { return len(r.Open.awaited) > 0 }) {
		return releases
	}
	own := apisOf(releases)
	return seq.Map(releases, func(release Release) Release {
		release.Objects = seq.Filter(release.Objects, func(o Object) bool {
			awaited := slices.Contains(release.Open.awaited, o.APIVersion) || slices.Contains(release.Open.awaited, o.APIVersion+"/"+o.Kind)
			return !awaited || slices.Contains(own, o.APIVersion+"/"+o.Kind)
		})
		return release
	})
}
