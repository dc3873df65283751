// Package bundle reads other people's Fleet Bundles, and the folders that Fleet makes them of.
package bundle

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

const (
	// ChartFile marks a chart's folder.
	ChartFile = "Chart.yaml"
	// Kustomization is the only name by which Fleet knows one.
	Kustomization = "kustomization.yaml"
	// maxBytes bounds all of a Bundle's files, unpacked.
	maxBytes = manifest.MaxDocumentSize
)

// configFiles are the names of a folder's options, the preferred one first.
var configFiles = []string{"fleet.yaml", "fleet.yml"}

var errTooLarge = errors.New("it is too large once unpacked")

// Files are a Bundle's resources by name.
type Files map[string][]byte

// Decode unpacks a Bundle's resources.
func Decode(resources []fleetapi.BundleResource) (Files, error) {
	files, left := Files{}, maxBytes
	for i, resource := range resources {
		content, err := contentOf(resource, left)
		if err != nil {
			return nil, fmt.Errorf("spec.resources[%d] (%s) cannot be decoded: %w; correct its content or encoding", i, resource.Name, err)
		}
		name := cmp.Or(resource.Name, fmt.Sprintf("file%03d.yaml", i))
		if _, taken := files[name]; taken {
			return nil, fmt.Errorf("spec.resources has two files named %s; rename one", name)
		}
		files[name], left = content, left-len(content)
	}
	return files, nil
}

func contentOf(r fleetapi.BundleResource, limit int) ([]byte, error) {
	switch r.Encoding {
	case "":
		return []byte(r.Content), nil
	case "base64":
		return base64.StdEncoding.DecodeString(r.Content)
	case "base64+gz":
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Content)))
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
		if len(content) > limit {
			return nil, errTooLarge
		}
		return content, err
	}
	return nil, fmt.Errorf("the encoding %q is neither base64 nor base64+gz", r.Encoding)
}

// Charts returns the Chart.yaml that helm.chart or helm.repo names among the files, or else that of each download.
// Fleet's command line stores those under .chart/CHECKSUM/, one for each version that a target names.
func (f Files) Charts(chart, repo string) (paths []string, downloaded bool) {
	local := strings.TrimPrefix(path.Join(cmp.Or(chart, repo), ChartFile), "/")
	if _, ok := f[local]; ok {
		return []string{local}, false
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if strings.HasPrefix(name, ".chart/") && path.Base(name) == ChartFile && strings.Count(name, "/") <= 3 {
			paths = append(paths, name)
		}
	}
	return paths, len(paths) > 0
}

// KustomizationIn returns the name of the kustomization that kustomize.dir chooses, and whether it exists.
func (f Files) KustomizationIn(dir string) (string, bool) {
	name := strings.TrimPrefix(path.Join("/", dir, Kustomization), "/")
	_, ok := f[name]
	return name, ok
}

// RootedAt returns the text files, with a kustomization at their root that builds the named one.
// If the build needs a file that is not text, it fails.
func (f Files) RootedAt(kustomization string) Files {
	texts, prefix := Files{}, ""
	if dir := path.Dir(kustomization); dir != "." {
		prefix = "bundle/"
		texts[Kustomization] = fmt.Appendf(nil, "resources:\n- %q\n", prefix+dir)
	}
	for name, content := range f {
		if utf8.Valid(content) && !slices.Contains(configFiles, name) {
			texts[prefix+name] = content
		}
	}
	return texts
}

// WithOverlays lets the files of the chosen overlays replace the others.
func (f Files) WithOverlays(overlays []string) Files {
	result := maps.Clone(f)
	maps.DeleteFunc(result, func(name string, _ []byte) bool { return strings.HasPrefix(name, "overlays/") })
	for _, overlay := range overlays {
		for name, content := range f {
			if rest, ok := strings.CutPrefix(name, "overlays/"+overlay+"/"); ok {
				result[rest] = content
			}
		}
	}
	return result
}

// IsManifest leaves out what is not YAML or JSON by name, and folders that are bundles or charts of their own.
func (f Files) IsManifest(name string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) || slices.Contains(configFiles, name) {
		return false
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		for _, marker := range append([]string{ChartFile}, configFiles...) {
			if _, ok := f[dir+"/"+marker]; ok {
				return false
			}
		}
	}
	return true
}

// CheckPlain refuses a manifest that Fleet would not take as it is.
func CheckPlain(name string, text []byte) error {
	switch {
	case strings.Contains(path.Base(name), "_patch."):
		return fmt.Errorf("%s patches another file, which has no equivalent; use a kustomization", name)
	case strings.HasPrefix(name, "templates/") && strings.Contains(string(text), "{{"):
		return fmt.Errorf("%s is a Helm template; publish it as a chart, or rewrite it as a manifest with template: true", name)
	}
	return nil
}
