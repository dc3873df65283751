package engine

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

const kustomizeRoot = "/kustomize"

// openAPILock guards kustomize's process-wide schema, which a kustomization can replace.
var openAPILock sync.Mutex

func kustomize(files map[string]string) ([]byte, error) {
	memory, byPath, err := inMemory(files)
	if err != nil {
		return nil, err
	}
	ownSchema, err := checkKustomizations(byPath)
	if err != nil {
		return nil, err
	}
	openAPILock.Lock()
	defer openAPILock.Unlock()
	if ownSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as kustomize build
	resources, err := krusty.MakeKustomizer(options).Run(memory, kustomizeRoot)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// inMemory returns the files as a file system, and by their absolute paths in it.
func inMemory(files map[string]string) (filesys.FileSystem, map[string]string, error) {
	memory, byPath := filesys.MakeFsInMemory(), map[string]string{}
	if err := memory.MkdirAll(kustomizeRoot); err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if clean := path.Clean(name); !fs.ValidPath(clean) || clean == "." || strings.Contains(name, `\`) {
			return nil, nil, fmt.Errorf("the file name %q is not a relative path inside the kustomization", name)
		}
		absolute := path.Join(kustomizeRoot, name)
		if _, taken := byPath[absolute]; taken {
			return nil, nil, fmt.Errorf("the file %q is given twice", name)
		}
		byPath[absolute] = files[name]
		if err := memory.WriteFile(absolute, []byte(files[name])); err != nil {
			return nil, nil, fmt.Errorf("file %q: %w", name, err)
		}
	}
	return memory, byPath, nil
}
