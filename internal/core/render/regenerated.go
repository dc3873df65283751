package render

import (
	"bytes"
	"context"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Generates reports whether a chart makes any of the release's objects anew at each render.
// That is found out only for a bootstrap add-on and for a patched chart.
func (r Release) Generates() bool {
	return slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Generated != "" })
}

// ForOne returns a target whose render no other cluster shares, and so none of its keys and passwords.
func ForOne(target v1alpha1.Target, cluster string) v1alpha1.Target {
	target.Hash = digest.Of(20, revision.TargetID(target), cluster)
	return target
}

// findGenerated marks the objects and hooks that another render of the chart lacks.
func (j job) findGenerated(ctx context.Context, request HelmRequest, content *chartContent, release *Release) error {
	if !content.readsValues || !j.rev.Addon.Bootstrap && !j.hasPatches() {
		return nil
	}
	// Stand-ins also show a time, which a second render would repeat. A chart that checks its keys fails on them.
	request.Nonce, request.Steady = "stand-ins", true
	output, err := j.template(ctx, request, content, release, release.Chart.Values)
	if err != nil {
		request.Nonce, request.Steady = "again", false
		output, err = j.template(ctx, request, content, release, release.Chart.Values)
	}
	if err != nil {
		return err
	}
	other := slices.Concat(output.objects, output.hooks)
	for _, objects := range [][]Object{release.Objects, release.Hooks} {
		for i, object := range objects {
			if !slices.ContainsFunc(other, func(o manifest.Object) bool { return bytes.Equal(o.JSON, object.JSON) }) {
				objects[i].Generated = object.Document()
			}
		}
	}
	if !release.Generates() {
		return nil
	}
	return j.unpackSubcharts(ctx, release.Chart)
}
