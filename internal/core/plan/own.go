package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// OwnReader reads a ConfigMap or Secret beside a Cluster. It need not return the content of one that lacks the label.
type OwnReader func(ctx context.Context, kind, namespace, name string) (revision.Source, error)

// keeping returns the input with the cluster's own data taken from a revision that runs, and not read again.
func (in Input) keeping(running *revision.Revision) Input {
	in.kept = running
	return in
}

// Names reports whether the decision leads to a target with that copy of the cluster's own data.
func (d *Decision) Names(own *revision.Revision) bool {
	return d.Action == Deliver && d.Target.Sources == own.Name || d.Now != nil && d.Now.Sources == own.Name
}

// readOwn gives the decision's revision what it reads of the cluster's own objects, and names that in the target.
func (p *Planner) readOwn(ctx context.Context, in Input, d *Decision) *Problem {
	rev := d.Revision
	refs := seq.Filter(rev.ValuesFrom(d.Target), func(ref revision.Reference) bool { return ref.Own })
	for ref := range ownManifests(rev, d.Target.Version) {
		refs = append(refs, ref)
	}
	var own *revision.Revision
	switch {
	case len(refs) == 0:
	case in.kept != nil:
		own = in.kept.Own
	default:
		read := map[revision.Reference]revision.Source{}
		for _, ref := range refs {
			source, problem := p.ownSource(ctx, in, *d, ref)
			if problem != nil {
				problem.Message = ref.Field + ": " + problem.Message
				return problem
			}
			read[ref] = source
		}
		var err error
		if own, err = rev.Freeze(in.View.Cluster.Namespace, read); err != nil {
			return Problemf(v1alpha1.ReasonInvalidEntry, "%v", err)
		}
	}
	d.Revision = rev.With(own)
	if d.Target.Sources = d.Revision.OwnName(); own != nil {
		d.Copies = []*revision.Revision{own}
	}
	return nil
}

// ownManifests yields the cluster's own sources of manifests at a version, and whether each is a template.
func ownManifests(rev *revision.Revision, version string) func(func(revision.Reference, bool) bool) {
	return func(yield func(revision.Reference, bool) bool) {
		for _, step := range rev.Addon.Steps {
			for i, from := range step.Manifests {
				ref := revision.ManifestReference(from)
				if !ref.Own {
					continue
				}
				ref.Field = fmt.Sprintf("step %s: manifests[%d]", step.Name, i)
				// The render reports a malformed range.
				if has, _ := render.InRange(version, step.Versions); has && !yield(ref, from.Template) {
					return
				}
			}
		}
	}
}

func (p *Planner) ownSource(ctx context.Context, in Input, d Decision, ref revision.Reference) (revision.Source, *Problem) {
	name, problem := p.ownName(ctx, in, d, ref)
	if problem != nil || name == "" && ref.Optional {
		return revision.Source{}, problem
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return revision.Source{}, Problemf(v1alpha1.ReasonTemplateFailed, "cluster%s gives %.80q, which is not the name of an object", ref.Kind, name).Then("correct the template")
	}
	namespace := in.View.Cluster.Namespace
	source, err := in.Own(ctx, ref.Kind, namespace, name)
	label := fmt.Sprintf("kubectl label %s %s -n %s %s=true", strings.ToLower(ref.Kind), name, namespace, v1alpha1.SourceLabel)
	switch {
	case err != nil:
		return source, Problemf(v1alpha1.ReasonSourceUnavailable, "%v", err)
	case !source.Found() && !ref.Optional:
		return source, Problemf(v1alpha1.ReasonSourceMissing, "%s does not exist", source).Then("create it, and run: %s", label)
	case source.Data != nil && !source.Labelled:
		// Also an optional one: a label that is lost by accident must not take values away from what runs.
		return source, Problemf(v1alpha1.ReasonSourceMissing, "%s lacks the label that lets a set read it", source).Then("run: %s --overwrite", label)
	}
	if source, err = source.Narrow(ref); err != nil {
		return source, Problemf(v1alpha1.ReasonSourceMissing, "%v", err)
	}
	return source, nil
}

func (p *Planner) ownName(ctx context.Context, in Input, d Decision, ref revision.Reference) (string, *Problem) {
	if !strings.Contains(ref.Name, "{{") {
		return ref.Name, nil
	}
	paths, err := p.engine.Reads(ref.Name)
	name := ""
	if err == nil {
		inputs, problem := project(forTemplate(in.View, ref.Name), paths)
		if problem != nil {
			return "", problem
		}
		name, err = p.text(ctx, ref.Name, d.Revision, v1alpha1.Target{Inputs: inputs, Version: d.Target.Version}, nil, "")
	}
	if err != nil {
		return "", Problemf(v1alpha1.ReasonTemplateFailed, "cluster%s: %v", ref.Kind, err)
	}
	return strings.TrimSpace(name), nil
}

// withOwnReads adds what the templates among the cluster's own manifests, and its overrides' patches, read.
func (p *Planner) withOwnReads(used reads, d *Decision) (reads, *Problem) {
	for i, patch := range d.Target.Patches {
		if !patch.Template {
			continue
		}
		paths, err := p.engine.Reads(patch.Patch)
		if err != nil {
			return used, Problemf(v1alpha1.ReasonTemplateFailed, "the matching overrides' patches[%d]: %v", i, err)
		}
		used.render, used.named = slices.Concat(used.render, paths), slices.Concat(used.named, laterFactsIn(patch.Patch))
	}
	for ref, isTemplate := range ownManifests(d.Revision, d.Target.Version) {
		source := d.Revision.Source(ref)
		if !isTemplate || source.StandIn != "" {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(source.Data)) {
			template := string(source.Data[key])
			paths, err := p.engine.Reads(template)
			if err != nil {
				return used, Problemf(v1alpha1.ReasonTemplateFailed, "%s, key %s: %s", source, key, render.Redact(d.Revision, err.Error()))
			}
			used.render, used.named = slices.Concat(used.render, paths), slices.Concat(used.named, laterFactsIn(template))
		}
	}
	return used, nil
}
