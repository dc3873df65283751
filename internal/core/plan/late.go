package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// against plans an add-on from one revision. If its templates need a field that a provider has yet to fill in,
// a live cluster waits for it, and one from files gets a stand-in and a warning.
func (p *Planner) against(ctx context.Context, in Input, rev *revision.Revision, recorded *v1alpha1.Assignment) Decision {
	used, _ := p.readsOf(rev) // attempt reports it
	late := in.View.LateFields(slices.Concat(used.skip, used.render))
	if len(late) == 0 {
		return p.attempt(ctx, in, rev, recorded)
	}
	try := func(given []cluster.LateField) (Decision, bool) {
		with := in
		with.View = in.View.WithStandIns(given)
		d := p.attempt(ctx, with, rev, recorded)
		return d, d.Action == Skip || d.Action == Deliver && p.templatesRun(ctx, d, used)
	}
	// Only running the templates shows which fields they cannot do without: dig and hasKey make one optional.
	var needed []cluster.LateField
	d, works := try(nil)
	if !works {
		full, helps := try(late)
		if !helps && in.View.FromFiles {
			return full
		} else if !helps {
			return d
		}
		d, needed = full, late
		for i := len(needed) - 1; i >= 0; i-- {
			fewer := slices.Delete(slices.Clone(needed), i, i+1)
			if without, works := try(fewer); works {
				d, needed = without, fewer
			}
		}
	}
	names := func(fields []cluster.LateField) string {
		return strings.Join(seq.Map(fields, cluster.LateField.String), ", ")
	}
	certain := seq.Filter(late, func(field cluster.LateField) bool { return field.Certain })
	switch {
	case len(needed) > 0 && !in.View.FromFiles:
		d = Decision{Revision: rev}
		d.Fail(Problemf(v1alpha1.ReasonFactUnknown, "it waits for the provider to fill in %s; if that never comes, set it or correct the template", names(needed)))
	case len(needed) > 0:
		d.Warnings = append(d.Warnings, names(needed)+" is known only live, so a stand-in is used here; the manager waits for the real value")
	case len(certain) > 0 && in.View.FromFiles:
		d.Warnings = append(d.Warnings, names(certain)+" is known only live, so the live cluster gets other values than these")
	}
	return d
}

// templatesRun tries the templates of the manifests too, which otherwise run only once the add-on is rendered.
func (p *Planner) templatesRun(ctx context.Context, d Decision, used reads) bool {
	values, err := p.renderer.Values(ctx, d.Revision, d.Target)
	return err == nil && !slices.ContainsFunc(used.texts, func(template string) bool {
		_, err := p.text(ctx, template, d.Revision, d.Target, values.All, revision.TargetID(d.Target)+" all")
		return err != nil
	})
}
