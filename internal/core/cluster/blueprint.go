package cluster

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/memo"
)

// blueprint is a ClusterClass with its templates read and its patches parsed.
type blueprint struct {
	ref                                      Ref
	definitions                              []definition
	infra, controlPlane, controlPlaneMachine *classTemplate
	controlPlaneMetadata                     clusterv1.ObjectMeta
	workers                                  map[workerClass]workerTemplates
	// variablesUnsure says why variables may have defaults that the class does not show.
	variablesUnsure string
}

type workerClass struct{ kind, name string }

type workerTemplates struct {
	bootstrap, machine *classTemplate
	metadata           clusterv1.ObjectMeta
}

// blueprintOf prepares a class once for all the clusters of an index.
func blueprintOf(ref Ref, r Reader) (*blueprint, error) {
	load := func() (*blueprint, error) { return loadBlueprint(ref, r) }
	x, ok := r.(*index)
	if !ok {
		return load()
	}
	once, _ := x.classes.LoadOrStore(ref, sync.OnceValues(load))
	return once.(func() (*blueprint, error))()
}

func loadBlueprint(ref Ref, r Reader) (*blueprint, error) {
	u, err := r.Get(ref)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ref, err)
	}
	if u == nil {
		return nil, fmt.Errorf(notInInput, ref)
	}
	class, err := decodeClass(u)
	if err != nil {
		return nil, fmt.Errorf("%s is invalid: %w; correct it", ref, err)
	}
	spec := class.Spec
	if spec.ControlPlane.TemplateRef.Kind == "" || spec.Infrastructure.TemplateRef.Kind == "" {
		return nil, fmt.Errorf("%s lacks the template of spec.controlPlane or spec.infrastructure; add it", ref)
	}
	load := func(template clusterv1.ClusterClassTemplateReference, use workerClass) *classTemplate {
		return loadTemplate(r, ref, spec.Patches, template, use)
	}
	b := &blueprint{
		ref:                  ref,
		definitions:          definitionsOf(u.Object),
		infra:                load(spec.Infrastructure.TemplateRef, workerClass{kind: kindInfraCluster}),
		controlPlane:         load(spec.ControlPlane.TemplateRef, workerClass{kind: kindControlPlane}),
		controlPlaneMachine:  load(spec.ControlPlane.MachineInfrastructure.TemplateRef, workerClass{kind: kindControlPlane}),
		controlPlaneMetadata: spec.ControlPlane.Metadata,
		workers:              map[workerClass]workerTemplates{},
	}
	for _, w := range spec.Workers.MachineDeployments {
		use := workerClass{kindDeployment, w.Class}
		b.workers[use] = workerTemplates{load(w.Bootstrap.TemplateRef, use), load(w.Infrastructure.TemplateRef, use), w.Metadata}
	}
	for _, w := range spec.Workers.MachinePools {
		use := workerClass{kindPool, w.Class}
		b.workers[use] = workerTemplates{load(w.Bootstrap.TemplateRef, use), load(w.Infrastructure.TemplateRef, use), w.Metadata}
	}
	for _, patch := range spec.Patches {
		if patch.External != nil && patch.External.DiscoverVariablesExtension != "" && len(class.Status.Variables) == 0 {
			b.variablesUnsure = fmt.Sprintf("the external patch %q of %s may define more variables", patch.Name, ref)
		}
	}
	return b, nil
}

const kindInfraCluster = "InfraCluster"

// loadTemplate reads one of a class's templates, with those of its patches that apply to it in this use.
func loadTemplate(r Reader, class Ref, patches []clusterv1.ClusterClassPatch, ref clusterv1.ClusterClassTemplateReference, use workerClass) *classTemplate {
	if ref.Kind == "" {
		return nil
	}
	t := &classTemplate{ref: ref, results: memo.New[fields](maxResults)}
	t.part = gatherer{Reader: r, missing: notInInput}.read(Ref{ref.GroupVersionKind().Group, ref.Kind, class.Namespace, ref.Name})
	for _, patch := range patches {
		if patch.External != nil && patch.External.GeneratePatchesExtension != "" && t.unsure == "" {
			t.unsure = fmt.Sprintf("the external patch %q of %s may change it", patch.Name, class)
		}
		var operations []clusterv1.JSONPatch
		for _, d := range patch.Definitions {
			if d.Selector.APIVersion == ref.APIVersion && d.Selector.Kind == ref.Kind && selects(d.Selector.MatchResources, use) {
				operations = append(operations, d.JSONPatches...)
			}
		}
		if len(operations) > 0 {
			t.patches = append(t.patches, parsePatch(patch, operations))
		}
	}
	return t
}

func selects(match clusterv1.PatchSelectorMatch, use workerClass) bool {
	var patterns []string
	switch {
	case use.kind == kindInfraCluster:
		return match.InfrastructureCluster != nil && *match.InfrastructureCluster
	case use.kind == kindControlPlane:
		return match.ControlPlane != nil && *match.ControlPlane
	case use.kind == kindDeployment && match.MachineDeploymentClass != nil:
		patterns = match.MachineDeploymentClass.Names
	case use.kind == kindPool && match.MachinePoolClass != nil:
		patterns = match.MachinePoolClass.Names
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if suffix, ok := strings.CutPrefix(pattern, "*"); ok {
			return strings.HasSuffix(use.name, suffix)
		}
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
			return strings.HasPrefix(use.name, prefix)
		}
		return pattern == use.name
	})
}
