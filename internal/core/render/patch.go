package render

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// PatchRequest is a release's objects, as they were written, with the patches to apply in order.
type PatchRequest struct {
	Namespace string
	Objects   []Object
	Patches   []NamedPatch
}

// NamedPatch is a patch with the place where it stands, for messages.
type NamedPatch struct {
	v1alpha1.Patch
	Field string
}

// PatchResult is what patches have done.
type PatchResult struct {
	// Changed has the YAML of the objects that a patch matched, by index. That of a deleted one is empty.
	Changed map[int][]byte
	Parts   []PatchPart
}

// PatchPart is a patch, or one of its documents, in a form for a kustomization.
type PatchPart struct {
	Field             string
	Optional, Matched bool
	Text              string
	Targets           []v1alpha1.PatchTarget
	// mayMatch says that not all of the release could be rendered.
	mayMatch bool
}

func named(prefix string, patches []v1alpha1.Patch) (list []NamedPatch) {
	for i, patch := range patches {
		list = append(list, NamedPatch{patch, fmt.Sprintf("%spatches[%d]", prefix, i)})
	}
	return list
}

// patchesOf lists the patches of a step, of the entry and of the cluster's overrides, in that order.
func (j job) patchesOf(step v1alpha1.Step) []NamedPatch {
	return slices.Concat(named("step "+step.Name+": ", step.Patches), named("the entry's ", j.rev.Entry.Patches), named("the matching overrides' ", j.target.Patches))
}

func (j job) hasPatches() bool {
	return slices.ContainsFunc(j.rev.Addon.Steps, func(step v1alpha1.Step) bool { return len(j.patchesOf(step)) > 0 })
}

// filled runs the patches that are templates, and drops those that print nothing. They go into Bundles, so they get no Secret's values.
func (j job) filled(ctx context.Context, patches []NamedPatch) (filled []NamedPatch, _ error) {
	for _, patch := range patches {
		if patch.Template {
			text, err := TemplateData(j.rev, j.target, j.values.Public)
			if err == nil {
				text, err = j.engine.YAML(ctx, "", patch.Patch.Patch, text)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", patch.Field, err)
			}
			if patch.Patch.Patch = string(text); len(bytes.TrimSpace(text)) == 0 {
				continue
			}
		}
		filled = append(filled, patch)
	}
	return filled, nil
}

// patch applies the patches to a step's releases, and returns what became of each in each release.
func (j job) patch(ctx context.Context, step v1alpha1.Step, releases []Release) (parts []PatchPart, _ error) {
	patches, err := j.filled(ctx, j.patchesOf(step))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(releases) && len(patches) > 0; i++ {
		release := &releases[i]
		request := PatchRequest{Namespace: release.Namespace, Objects: slices.Concat(release.Objects, asWritten(release.Hooks)), Patches: patches}
		key, _ := json.Marshal(request) // it holds only text
		result, err := j.patched.Get(digest.Of(64, string(key)), func() (PatchResult, error) { return j.engine.Patch(ctx, request) })
		if err != nil {
			return nil, err
		}
		changes, err := release.take(request.Objects, result.Changed)
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name, err)
		}
		var used []PatchPart
		for _, part := range result.Parts {
			part.mayMatch = release.Partial || release.Incomplete || j.values.anyUnknown() || len(answerable(j.rev, releases)) > 0
			if parts = append(parts, part); part.Matched || part.mayMatch {
				used = append(used, part)
			}
		}
		if release.Chart == nil {
			release.Secret = slices.ContainsFunc(release.Objects, func(o Object) bool { return o.Secret })
		} else if err := j.patchOnCluster(ctx, release.Chart, used, request.Objects, changes); err != nil {
			return nil, fmt.Errorf("step %s: %w", step.Name, err)
		}
	}
	return parts, nil
}

// asWritten takes from hooks the namespaces that they were placed in.
func asWritten(hooks []Object) []Object {
	hooks = slices.Clone(hooks)
	for i := range hooks {
		hooks[i].Namespace = headOf(hooks[i]).Metadata.Namespace
	}
	return hooks
}

// change is an object before and after the patches. The second has no JSON if it is deleted.
type change struct{ before, after Object }

// take replaces the release's objects and hooks, which are all of before, by their patched forms.
func (r *Release) take(before []Object, changed map[int][]byte) (changes []change, _ error) {
	firstHook := len(r.Objects)
	r.Objects, r.Hooks = nil, nil
	for i, old := range before {
		now := old
		if text, matched := changed[i]; matched {
			parsed, err := manifest.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("after the patches, %s is no longer an object: %w", old.Describe(), err)
			}
			now.JSON, now.Secret = nil, false
			for _, object := range marked(parsed, old.Secret) {
				now.Ref, now.JSON, now.Secret = object.Ref, object.JSON, object.Secret
			}
		}
		if now.Patched = !bytes.Equal(old.JSON, now.JSON); now.Patched {
			changes = append(changes, change{old, now})
		}
		switch {
		case now.JSON == nil:
		case i < firstHook:
			r.Objects = append(r.Objects, now)
		default:
			now.place(r.Namespace, nil)
			r.Hooks = append(r.Hooks, now)
		}
	}
	return changes, nil
}

// checkMatched refuses a patch that is not optional and has matched in no release. It notes one that may match what was not rendered.
func checkMatched(parts []PatchPart, releases []Release) error {
	for _, part := range parts {
		same := seq.Filter(parts, func(other PatchPart) bool { return other.Field == part.Field })
		switch open := &releases[0].Open; {
		case part.Optional, slices.ContainsFunc(same, func(p PatchPart) bool { return p.Matched }):
		case !slices.ContainsFunc(same, func(p PatchPart) bool { return p.mayMatch }):
			return fmt.Errorf("%s matches no object; compare it with fitout render --manifests, or set optional: true", part.Field)
		case !slices.Contains(open.Unmatched, part.Field) && !slices.ContainsFunc(releases, func(r Release) bool { return r.Partial }):
			open.Unmatched = append(open.Unmatched, part.Field)
		}
	}
	return nil
}
