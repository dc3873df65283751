package input

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
)

// pluginConfig has the fields that kustomize's built-in generators and transformers load or parse.
type pluginConfig struct {
	types.KvPairSources
	APIVersion             string
	Path, TargetFilePath   string
	Paths                  []string
	Replacements           []struct{ Path string }
	Patch, Patches, JSONOp string
}

// checkPluginEntry checks an item of generators, transformers or validators: a path, or the configuration itself.
func (d *guardedDisk) checkPluginEntry(entry, folder string, at Position) {
	if info, err := os.Stat(filepath.Join(folder, entry)); err == nil && info.IsDir() {
		// A kustomization in that folder could patch an address into the configuration.
		d.refuse(at, `a generator or transformer is a folder; name its files, or pipe "kubectl kustomize" to -f -`)
	}
	err := eachItem([]byte(entry), func(_ *yaml.Node, data []byte) { d.checkPluginConfig(data, folder, at) })
	if err != nil {
		d.refuse(at, "%s", textProblem("", err).Message)
	}
}

func (d *guardedDisk) checkPluginConfig(data []byte, folder string, at Position) {
	if !bytes.Contains(data, []byte(`builtin"`)) {
		return
	}
	var config pluginConfig
	err := json.Unmarshal(data, &config)
	if !strings.HasSuffix(config.APIVersion, "builtin") {
		return
	}
	if err != nil {
		d.refuse(at, "a path or patch in this built-in plugin's configuration is not text; correct it")
		return
	}
	patches := append([]string{config.Path}, config.Paths...)
	entries := slices.Concat(patches, dataFiles(config.KvPairSources), []string{config.TargetFilePath})
	for _, replacement := range config.Replacements {
		entries = append(entries, replacement.Path)
	}
	if slices.ContainsFunc(entries, remote.MatchString) {
		d.refuse(at, "the plugin's configuration names a remote source, and fitout reads only local files; copy it here")
	}
	for _, inline := range append([]string{config.Patch, config.Patches, config.JSONOp}, config.Paths...) {
		if err := checkLimits([]byte(inline)); err != nil {
			d.refuse(at, "%s", textProblem("", err).Message)
		}
	}
	d.mark(folder, dataFiles(config.KvPairSources), useData)
	d.mark(folder, patches, usePatch)
}
