package engine

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

var errHelmInKustomize = errors.New("kustomize may not run Helm; give the chart a helm step of its own")

// checkKustomizations refuses whatever would reach outside the files, and reports whether any brings its own schema.
func checkKustomizations(files map[string]string) (ownSchema bool, err error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
			continue
		}
		var kustomization types.Kustomization
		if err = kustomization.Unmarshal([]byte(files[name])); err == nil {
			kustomization.FixKustomization()
			err = checkKustomization(&kustomization, path.Dir(name), files)
		}
		if err != nil {
			return false, fmt.Errorf("%s: %w", strings.TrimPrefix(name, kustomizeRoot+"/"), err)
		}
		ownSchema = ownSchema || len(kustomization.OpenAPI) > 0
	}
	return ownSchema, nil
}

func checkKustomization(k *types.Kustomization, folder string, files map[string]string) error {
	if len(k.HelmCharts) > 0 || k.HelmGlobals != nil {
		return errHelmInKustomize
	}
	refs := ReferencesOf(k)
	if err := refuseRemote(refs.Paths()); err != nil {
		return err
	}
	for _, entry := range refs.Plugins {
		if err := checkPluginEntry(entry, folder, files); err != nil {
			return err
		}
	}
	return nil
}

func refuseRemote(references []string) error {
	for _, reference := range references {
		if IsRemote(reference) {
			return fmt.Errorf("%q is remote, and kustomize may use only the step's files; add it to them, or use a manifests step with a url", reference)
		}
	}
	return nil
}

// checkPluginEntry checks an entry of generators, transformers or validators: inline configuration or a file of it.
// A folder is refused because its own patches could rewrite the configuration after this check.
func checkPluginEntry(entry, folder string, files map[string]string) error {
	factory := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory())
	configurations, err := factory.NewResMapFromBytes([]byte(entry))
	if err != nil {
		name := path.Clean(entry)
		if !path.IsAbs(name) {
			name = path.Join(folder, name)
		}
		text, ok := files[name]
		if !ok {
			return fmt.Errorf("the generator, transformer or validator %q is neither one of the files nor valid inline configuration; a folder cannot be used here", entry)
		}
		if configurations, err = factory.NewResMapFromBytes([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
	}
	for _, configuration := range configurations.Resources() {
		if err := checkPlugin(configuration); err != nil {
			return fmt.Errorf("%s %s: %w", configuration.GetKind(), configuration.GetName(), err)
		}
	}
	return nil
}

func checkPlugin(configuration *resource.Resource) error {
	if configuration.GetApiVersion() != konfig.BuiltinPluginApiVersion {
		return errors.New("plugins are not run; use one of kustomize's built-in generators or transformers")
	}
	if configuration.GetKind() == "HelmChartInflationGenerator" {
		return errHelmInKustomize
	}
	text, err := configuration.AsYAML()
	if err != nil {
		return err
	}
	refs, err := PluginReferences(text)
	if err != nil {
		return err
	}
	return refuseRemote(refs.Paths())
}
