package input

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
)

// Folder is what a folder gives a bundle step. It stands for the Bundle of its name in every namespace.
type Folder struct {
	Bundle *revision.SourceBundle
	Err    error
}

// bundleFolder is a folder whose fleet.yaml names its Bundle.
type bundleFolder struct {
	// root followed -f. Nothing outside it is read, so that a pull request cannot show other files.
	root, dir, name string
}

func (f bundleFolder) path() string { return filepath.Join(f.root, filepath.FromSlash(f.dir)) }

// HasBundleFolder reports whether any fleet.yaml below the paths names its Bundle.
func HasBundleFolder(paths []string) bool { return len(findBundleFolders(paths)) > 0 }

// findBundleFolders looks below kustomizations and charts too, as Fleet does. discover reports what cannot be read.
func findBundleFolders(paths []string) (found []bundleFolder) {
	// A folder that two paths reach is read through the outer one.
	paths = slices.SortedFunc(slices.Values(paths), func(a, b string) int { return strings.Compare(realPath(a), realPath(b)) })
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue
		}
		root, err := os.OpenRoot(path)
		if err != nil {
			continue
		}
		_ = fs.WalkDir(root.FS(), ".", func(dir string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil || !entry.IsDir():
				return nil
			case dir != "." && entry.Name()[0] == '.':
				return fs.SkipDir
			}
			f := bundleFolder{path, dir, bundle.NameOf(root.FS(), dir)}
			if f.name != "" && !slices.ContainsFunc(found, func(other bundleFolder) bool { return realPath(other.path()) == realPath(f.path()) }) {
				found = append(found, f)
			}
			return nil
		})
		_ = root.Close()
	}
	return found
}

func readBundleFolders(found []bundleFolder) map[string]Folder {
	folders, first := map[string]Folder{}, map[string]string{}
	for _, f := range found {
		if other, twice := first[f.name]; twice {
			folders[f.name] = Folder{Err: fmt.Errorf("the folders %s and %s both have its name; rename one", other, f.path())}
			continue
		}
		first[f.name] = f.path()
		source, err := f.read()
		if folders[f.name] = (Folder{Bundle: source}); err != nil {
			folders[f.name] = Folder{Err: fmt.Errorf("folder %s: %w", f.path(), err)}
		}
	}
	return folders
}

func (f bundleFolder) read() (*revision.SourceBundle, error) {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return bundle.ReadFolder(root.FS(), f.dir)
}

// bundleNames lists the Bundles that the tree's Addons name.
func (t *Tree) bundleNames() (names []string) {
	for i := range t.Addons {
		names = append(names, revision.BundleNames(&t.Addons[i].Spec)...)
	}
	return names
}
