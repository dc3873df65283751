package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
)

func (do caller) Patch(ctx context.Context, job render.PatchRequest) (result render.PatchResult, err error) {
	data, err := json.Marshal(job)
	if err != nil {
		return result, err
	}
	answer, err := do(ctx, "apply the patches", request{Operation: opPatch, Data: data})
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(answer.Output, &result)
}

var resources = provider.NewDefaultDepProvider().GetResourceFactory()

// patched is an object in a ResMap of its own, because a chart may have two of one name. That is empty once it is deleted.
type patched struct {
	resmap.ResMap
	render.Object
	changed bool
}

// applyPatches does what the patches of a kustomization do, and also says which of them match and what each fails on.
func applyPatches(data []byte) ([]byte, error) {
	var job render.PatchRequest
	if err := json.Unmarshal(data, &job); err != nil {
		return nil, err
	}
	objects := make([]patched, len(job.Objects))
	for i, object := range job.Objects {
		// From JSON, kustomize would keep a string's quotes around a number that takes its place.
		text, _ := manifest.ToYAML(object.JSON) // reading it fails too
		parsed, err := resources.FromBytes(text)
		if err != nil {
			return nil, fmt.Errorf("kustomize cannot read %s, so it cannot be patched", object.Describe())
		}
		objects[i] = patched{ResMap: resmap.NewFactory(resources).FromResource(parsed), Object: object}
	}
	var result render.PatchResult
	if err := patchAll(job, objects, &result); err != nil {
		return nil, err
	}
	if err := followRenames(objects); err != nil {
		return nil, err
	}
	result.Changed = map[int][]byte{}
	for i, object := range objects {
		if !object.changed {
			continue
		}
		object.RemoveBuildAnnotations()
		text, err := object.AsYaml()
		if err != nil {
			return nil, fmt.Errorf("the patches leave %s without a JSON form", object.Describe())
		}
		result.Changed[i] = text
	}
	return json.Marshal(result)
}

func patchAll(job render.PatchRequest, objects []patched, result *render.PatchResult) error {
	openAPILock.Lock()
	defer openAPILock.Unlock()
	for _, patch := range job.Patches {
		parts, err := partsOf(patch)
		for i := 0; err == nil && i < len(parts); i++ {
			err = parts[i].apply(objects, job.Namespace)
			result.Parts = append(result.Parts, parts[i].PatchPart)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", patch.Field, err)
		}
	}
	return nil
}

// part is JSON 6902 operations, or one document of a strategic merge patch.
type part struct {
	render.PatchPart
	merge *resource.Resource
}

func partsOf(patch render.NamedPatch) ([]part, error) {
	one := func(field, text string, target v1alpha1.PatchTarget, merge *resource.Resource) part {
		return part{render.PatchPart{Field: field, Optional: patch.Optional, Text: text, Targets: []v1alpha1.PatchTarget{target}}, merge}
	}
	if operations, err := yaml.YAMLToJSON([]byte(patch.Patch.Patch)); err == nil && strings.HasPrefix(string(operations), "[") {
		if patch.Target == nil {
			return nil, errors.New("a JSON 6902 patch names no object; give it a target")
		}
		return []part{one(patch.Field, string(operations), *patch.Target, nil)}, nil
	}
	documents, err := resources.SliceFromBytes([]byte(patch.Patch.Patch))
	switch {
	case err != nil || len(documents) == 0:
		return nil, fmt.Errorf("%w; write a list of JSON 6902 operations, or an object with kind and metadata.name", cmp.Or(err, errors.New("it is empty")))
	case patch.Target != nil && len(documents) > 1:
		return nil, errors.New("a patch with a target is one document; split it")
	case patch.Target != nil:
		return []part{one(patch.Field, documents[0].MustString(), *patch.Target, documents[0])}, nil
	}
	var parts []part
	for _, document := range documents {
		id, quote := document.CurId(), regexp.QuoteMeta
		target := v1alpha1.PatchTarget{Group: quote(id.Group), Version: quote(id.Version), Kind: quote(id.Kind), Name: quote(id.Name), Namespace: quote(id.Namespace)}
		parts = append(parts, one(fmt.Sprintf("%s, for %s %s,", patch.Field, id.Kind, id.Name), document.MustString(), target, document))
	}
	return parts, nil
}

func (p *part) apply(objects []patched, releaseNamespace string) error {
	target := p.Targets[0]
	selector := types.Selector{
		ResId:         resid.NewResIdWithNamespace(resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind}, target.Name, target.Namespace),
		LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
	}
	patterns, err := types.NewSelectorRegex(&selector)
	_, badLabels := labels.Parse(target.LabelSelector)
	_, badAnnotations := labels.Parse(target.AnnotationSelector)
	if err = cmp.Or(err, badLabels, badAnnotations); err != nil {
		return fmt.Errorf("its target is invalid: %w", err)
	}
	inDefault := selector
	inDefault.Namespace = resid.DefaultNamespace
	for i := range objects {
		object := &objects[i]
		selected, _ := object.Select(selector) // it has been checked
		// Kustomize puts an object with no namespace in "default". It lands in the release's, so that name finds it too.
		if len(selected) == 0 && object.Namespace == "" && patterns.MatchNamespace(releaseNamespace) {
			if selected, _ = object.Select(inDefault); len(selected) > 0 {
				p.Targets = append(p.Targets, v1alpha1.PatchTarget{Kind: object.Kind, Name: regexp.QuoteMeta(object.Name), Namespace: resid.DefaultNamespace})
			}
		}
		if len(selected) == 0 {
			continue
		}
		p.Matched, object.changed = true, true
		if err := p.change(object, selected[0]); err != nil && object.Secret {
			return fmt.Errorf("it does not fit %s, and the cause may quote Secret content; see the object with fitout render --manifests", object.Describe())
		} else if err != nil {
			return fmt.Errorf("it does not fit %s: %w", object.Describe(), err)
		}
	}
	return nil
}

func (p *part) change(object *patched, selected *resource.Resource) error {
	if p.merge != nil {
		return object.ApplySmPatch(resource.MakeIdSet([]*resource.Resource{selected}), p.merge)
	}
	selected.StorePreviousId()
	internal := kioutil.GetInternalAnnotations(&selected.RNode)
	if err := selected.ApplyFilter(patchjson6902.Filter{Patch: p.Text}); err != nil {
		return err
	}
	return selected.SetAnnotations(labels.Merge(selected.GetAnnotations(), internal))
}

// followRenames has kustomize mend the references to objects that a patch has renamed.
func followRenames(objects []patched) error {
	if !slices.ContainsFunc(objects, func(o patched) bool { return o.Size() > 0 && o.GetByIndex(0).GetName() != o.Name }) {
		return nil
	}
	const index = "internal.config.kubernetes.io/fitout-index"
	var all strings.Builder
	for i, object := range objects {
		for _, one := range object.Resources() {
			_ = one.SetAnnotations(labels.Merge(one.GetAnnotations(), labels.Set{index: strconv.Itoa(i)})) // it has metadata
			all.WriteString("---\n" + one.MustString())
		}
	}
	text, err := kustomize(map[string]string{"kustomization.yaml": "resources: [all.yaml]", "all.yaml": all.String()})
	if err != nil {
		return errors.New("a patch renames an object, and kustomize cannot follow that; give each object a name of its own")
	}
	mended, err := resources.SliceFromBytes(text)
	for _, one := range mended {
		annotations := one.GetAnnotations()
		i, _ := strconv.Atoi(annotations[index])
		delete(annotations, index)
		err = cmp.Or(err, one.SetAnnotations(annotations))
		objects[i].ResMap, objects[i].changed = resmap.NewFactory(resources).FromResource(one), true
	}
	return err
}
