package input

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// references are all that a kustomization makes kustomize load or parse.
type references struct {
	// files are resources and kustomize's own configuration, and data is what generators take byte for byte.
	files, data, patches []string
	// plugins are paths or inline configurations.
	plugins []string
	inline  []string
}

// referencesOf takes a kustomization after FixKustomization, which folds bases into resources.
func referencesOf(k *types.Kustomization) references {
	refs := references{
		files:   slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]}),
		plugins: slices.Concat(k.Generators, k.Transformers, k.Validators),
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still loads it.
		refs.patches, refs.inline = append(refs.patches, patch.Path), append(refs.inline, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still loads it.
		refs.patches, refs.inline = append(refs.patches, string(patch)), append(refs.inline, string(patch))
	}
	for _, replacement := range k.Replacements {
		refs.files = append(refs.files, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		refs.data = append(refs.data, dataFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		refs.data = append(refs.data, dataFiles(generator.KvPairSources)...)
	}
	return refs
}

// dataFiles returns a generator's paths. An item of files is PATH or KEY=PATH.
func dataFiles(sources types.KvPairSources) []string {
	paths := slices.Concat(sources.EnvSources, []string{sources.EnvSource})
	for _, entry := range sources.FileSources {
		if _, path, keyed := strings.Cut(entry, "="); keyed {
			entry = path
		}
		paths = append(paths, entry)
	}
	return paths
}
