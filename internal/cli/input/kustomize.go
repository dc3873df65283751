package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// buildKustomizations builds those that no other one uses, and returns the real paths of all the files that they read.
func (r *reader) buildKustomizations(roots []file) map[string]bool {
	used, read := map[string]bool{}, map[string]bool{}
	components := map[string]bool{}
	for _, root := range roots {
		components[root.real] = r.markUsed(root.real, used)
	}
	// The second round finds kustomizations that only use each other, and lets kustomize report the cycle.
	for _, leftOver := range []bool{false, true} {
		for _, root := range roots {
			if used[root.real] == leftOver && !read[root.real] && (root.named || !components[root.real]) && !r.stopped {
				r.build(root, read)
			}
		}
		if len(r.problems) > 0 {
			break
		}
	}
	return read
}

// markUsed marks the kustomizations that the one at path uses, and returns whether that is a Component.
// It leaves mistakes to the build.
func (r *reader) markUsed(path string, used map[string]bool) bool {
	var k types.Kustomization
	text, err := (&reader{remaining: manifest.MaxDocumentSize}).load(path)
	if err == nil {
		text, err = manifest.Normalize(text)
	}
	if err != nil || checkLimits(text) != nil || k.Unmarshal(text) != nil {
		return false
	}
	k.FixKustomization()
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		if base, ok := kustomizationIn(realPath(filepath.Join(filepath.Dir(path), entry))); ok && !used[base] {
			used[base] = true
			r.markUsed(base, used)
		}
	}
	return k.Kind == types.ComponentKind
}

func (r *reader) build(root file, read map[string]bool) {
	disk := &guardedDisk{FileSystem: filesys.MakeFsOnDisk(), reader: r, root: root, read: read, uses: map[string]use{}, sources: sourceIndex{}}
	built, err := runKustomize(disk, filepath.Dir(root.real))
	// Kustomize ignores or rewords the errors of its file system, so the disk keeps its own list.
	if len(disk.refused) > 0 {
		r.fail(disk.refused...)
		return
	}
	if err == nil {
		err = r.addBuilt(built, disk)
	}
	if err != nil {
		cause := strings.ReplaceAll(err.Error(), filepath.Dir(root.real), filepath.Dir(root.name))
		r.fail(Problem{Position: Position{File: root.name}, Message: fmt.Sprintf(
			`kustomize cannot build it: %.1000s; check it with "kubectl kustomize"`, withoutContent(cause))})
	}
}

// withoutContent cuts an error where kustomize starts to print a resource, which may be a Secret.
func withoutContent(cause string) string {
	for _, opener := range []string{"{", "map["} {
		cause, _, _ = strings.Cut(cause, opener)
	}
	cause, _, _ = strings.Cut(cause, "\n")
	return strings.TrimRight(cause, ": ")
}

func runKustomize(disk filesys.FileSystem, folder string) (built resmap.ResMap, err error) {
	defer func() {
		// Kustomize panics on some malformed patches.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The defaults allow no plugin, no Helm and no file outside a kustomization's folder.
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
}

func (r *reader) addBuilt(built resmap.ResMap, disk *guardedDisk) error {
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err == nil {
			err = r.encoder.Each(text, func(item *yaml.Node) error {
				r.addObject(item, disk.sources.originOf(item, disk.root.name))
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sourceIndex holds the objects and patches in the files of one build, by kind and name, in the order read.
type sourceIndex map[string]map[string][]source

type source struct {
	place
	namespace string
	patch     bool
}

func (s sourceIndex) add(at place, patch bool) {
	node := at.node
	kind, name := manifest.String(node, "kind"), manifest.String(node, "metadata", "name")
	if s[kind] == nil {
		s[kind] = map[string][]source{}
	}
	s[kind][name] = append(s[kind][name], source{at, manifest.String(node, "metadata", "namespace"), patch})
}

// originOf finds the files that a built object came from. Kustomize may have added a prefix or suffix to its name,
// so without an exact match it takes the longest name that the built one contains.
func (s sourceIndex) originOf(node *yaml.Node, kustomization string) origin {
	byName, name := s[manifest.String(node, "kind")], manifest.String(node, "metadata", "name")
	sources, exact := byName[name]
	if !exact {
		best := ""
		for candidate := range byName {
			if strings.Contains(name, candidate) && (len(candidate) > len(best) || len(candidate) == len(best) && candidate < best) {
				best = candidate
			}
		}
		sources = byName[best]
	}
	namespace := manifest.String(node, "metadata", "namespace")
	narrow := slices.ContainsFunc(sources, func(c source) bool { return c.namespace == namespace && !c.patch })
	from := origin{Position: Position{File: kustomization}}
	for _, c := range sources {
		if narrow && c.namespace != namespace && !c.patch {
			continue
		}
		if from.places = append(from.places, c.place); len(from.places) == 1 {
			from.Position = c.Position
		}
	}
	return from
}
