package engine

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// References are what a kustomization, or a plugin's configuration, makes kustomize read.
// Kustomize cannot be told to stay off the network, so they are checked before it sees them.
type References struct {
	// Parsed are the paths of resources and of kustomize's own configuration, and Patches those of patches.
	Parsed, Patches []string
	// Data are the paths of files that a generator takes byte for byte.
	Data []string
	// Plugins are generators, transformers and validators: each a path, or the configuration itself.
	Plugins []string
	// Inline is YAML that is written in place.
	Inline []string
}

// ReferencesOf takes a kustomization after FixKustomization, which folds bases into resources.
func ReferencesOf(k *types.Kustomization) References {
	refs := References{
		Parsed:  slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]}),
		Plugins: slices.Concat(k.Generators, k.Transformers, k.Validators),
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still loads it.
		refs.Patches, refs.Inline = append(refs.Patches, patch.Path), append(refs.Inline, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still loads it.
		refs.Patches, refs.Inline = append(refs.Patches, string(patch)), append(refs.Inline, string(patch))
	}
	for _, replacement := range k.Replacements {
		refs.Parsed = append(refs.Parsed, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		refs.Data = append(refs.Data, dataFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		refs.Data = append(refs.Data, dataFiles(generator.KvPairSources)...)
	}
	return refs
}

// PluginReferences takes the configuration of a built-in plugin, and decodes it as the plugins do.
func PluginReferences(configuration []byte) (References, error) {
	var config struct {
		types.KvPairSources
		Path, TargetFilePath   string
		Paths                  []string
		Replacements           []types.ReplacementField
		Patch, Patches, JSONOp string
	}
	err := yaml.Unmarshal(configuration, &config)
	refs := References{
		Parsed:  []string{config.TargetFilePath},
		Patches: append([]string{config.Path}, config.Paths...),
		Data:    dataFiles(config.KvPairSources),
		Inline:  append([]string{config.Patch, config.Patches, config.JSONOp}, config.Paths...),
	}
	for _, replacement := range config.Replacements {
		refs.Parsed = append(refs.Parsed, replacement.Path)
	}
	return refs, err
}

// Paths lists every reference that kustomize may take for a path or an address.
func (r References) Paths() []string { return slices.Concat(r.Parsed, r.Plugins, r.Patches, r.Data) }

// remoteReference matches, in lower case, all that kustomize hands to git or HTTP whatever its file system.
var remoteReference = regexp.MustCompile(`^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// IsRemote reports whether kustomize would fetch a path with git or HTTP.
func IsRemote(path string) bool { return remoteReference.MatchString(strings.ToLower(path)) }

// dataFiles returns a generator's paths. An item of files is PATH or KEY=PATH.
func dataFiles(sources types.KvPairSources) []string {
	paths := slices.Concat(sources.EnvSources, []string{sources.EnvSource})
	for _, entry := range sources.FileSources {
		paths = append(paths, entry[strings.Index(entry, "=")+1:])
	}
	return paths
}
