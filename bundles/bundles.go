// Package bundles embeds the catalog of built-in add-ons.
//
// Each folder holds an Addon in addon.yaml. Its other files are the keys of a ConfigMap with the add-on's name.
package bundles

import (
	"embed"
	"fmt"
	"io/fs"
	"path"

	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const addonFile = "addon.yaml"

//go:embed */*.yaml */*.tpl
var catalog embed.FS

//go:embed samples.yaml
var samples string

// Samples returns, as YAML, clusters that between them get every built-in.
func Samples() string { return samples }

// Names returns the built-in add-ons' names, sorted.
func Names() []string {
	return seq.Map(must(catalog.ReadDir(".")), fs.DirEntry.Name)
}

// Get returns a fresh copy of a built-in add-on and the files beside it.
func Get(name string) (addon *v1alpha1.Addon, files map[string]string, ok bool) {
	text, err := catalog.ReadFile(name + "/" + addonFile)
	if err != nil {
		return nil, nil, false
	}
	addon, files = &v1alpha1.Addon{}, map[string]string{}
	addon = must(addon, yaml.UnmarshalStrict(text, addon))
	for _, file := range must(catalog.ReadDir(name)) {
		if file.Name() != addonFile {
			files[file.Name()] = string(must(catalog.ReadFile(path.Join(name, file.Name()))))
		}
	}
	return addon, files, true
}

// must is for faults in the embedded files, which the tests find before a release does.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("the embedded catalog is broken: %v", err))
	}
	return value
}
