package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

// file is a file to read, or a folder's kustomization file.
type file struct {
	// name is the path as the user would write it, and real is absolute and has no link.
	name, real string
	// named says that the user gave this very path, so it is meant to hold Kubernetes objects.
	named bool
}

// discovery is the files and kustomizations under the given paths, each listed once.
type discovery struct {
	files          []file
	kustomizations []file
	stdin          bool

	seen   map[string]bool
	report *report
}

func discover(paths []string, except []bundleFolder, report *report) *discovery {
	d := &discovery{seen: map[string]bool{}, report: report}
	for _, folder := range except {
		d.seen[realPath(folder.path())] = true
	}
	var folders []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if path == "-" {
			d.stdin = true
			continue
		}
		info, err := os.Stat(path)
		switch {
		case strings.Contains(path, "://"):
			report.fail(Problem{Message: "-f takes no URL; download the file, or pipe it to -f -"})
		case err != nil:
			report.fail(fileProblem(path, err))
		case info.IsDir():
			folders = append(folders, path)
		case isKustomizationName(path):
			d.add(&d.kustomizations, path, true)
		default:
			d.add(&d.files, path, true)
		}
	}
	// Folders come last, so that a file that is also named counts as named.
	for _, folder := range folders {
		d.walk(folder, true)
	}
	return d
}

func (d *discovery) add(list *[]file, path string, named bool) {
	real := realPath(path)
	if list == &d.kustomizations {
		// Two folders may link to one kustomization file, and build different things with it.
		real = filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	}
	if !d.seen[real] {
		d.seen[real] = true
		*list = append(*list, file{name: filepath.Clean(path), real: real, named: named})
	}
}

func (d *discovery) walk(folder string, named bool) {
	real := realPath(folder)
	if d.seen[real] {
		return
	}
	d.seen[real] = true
	if path, ok := kustomizationIn(folder); ok {
		d.add(&d.kustomizations, path, named)
		return
	}
	if exists(filepath.Join(folder, "Chart.yaml")) && exists(filepath.Join(folder, "templates")) {
		if named {
			d.report.warn(Problem{Position: Position{File: folder}, Message: `skipped: it is a Helm chart; pipe "helm template" to -f -`})
		}
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		d.report.fail(fileProblem(folder, err))
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			d.visit(filepath.Join(folder, entry.Name()), real)
		}
	}
}

func (d *discovery) visit(path, realParent string) {
	wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil:
		if wanted {
			d.report.fail(fileProblem(path, err))
		}
	case info.IsDir():
		// A link to a folder above is a loop, even where that folder is outside the input.
		if up, err := filepath.Rel(realPath(path), realParent); err != nil || !filepath.IsLocal(up) {
			d.walk(path, false)
		}
	case wanted && info.Mode().IsRegular():
		d.add(&d.files, path, false)
	}
}

func isKustomizationName(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func kustomizationIn(folder string) (string, bool) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path, true
		}
	}
	return "", false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// realPath makes a path absolute and resolves its links, where it can: a pipe from the shell has no real path.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}
