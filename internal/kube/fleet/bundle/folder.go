package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"github.com/rancher/wrangler/v3/pkg/data"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// config is a fleet.yaml.
type config struct {
	spec                 `json:",inline"`
	TargetCustomizations []fleetapi.BundleTarget `json:"targetCustomizations"`
	OverrideTargets      []fleetapi.BundleTarget `json:"overrideTargets"`
}

// folder reads below one folder, until it has read a Bundle's worth.
type folder struct {
	disk fs.FS
	dir  string
	read int
}

// NameOf returns the name that a folder's fleet.yaml gives its Bundle, or "".
func NameOf(disk fs.FS, dir string) string {
	text, _ := (&folder{disk: disk, dir: dir}).config() // most folders have none
	var name string
	_ = (&manifest.Encoder{OnDuplicate: func(*manifest.Error) {}}).Each(text, func(item *yamlv3.Node) error {
		name = manifest.String(item, "name")
		return nil
	})
	return name
}

// ReadFolder returns what Read would for the Bundle that Fleet makes of a folder. It downloads nothing.
func ReadFolder(disk fs.FS, dir string) (*revision.SourceBundle, error) {
	f := &folder{disk: disk, dir: dir}
	var c config
	text, err := f.config()
	if err == nil {
		err = yaml.Unmarshal(text, &c)
	}
	if err != nil {
		return nil, fmt.Errorf("fleet.yaml: %w", err)
	}
	c.Targets = slices.Concat(c.Targets, c.TargetCustomizations)
	helm := cmp.Or(c.Helm, &fleetapi.HelmOptions{})
	files := Files{}
	if err := f.walk(".", nil, files); err != nil {
		return nil, err
	}
	namesChart := helm.Chart+helm.Repo != ""
	for _, name := range helm.ValuesFiles {
		// Fleet drops a file of the same base name too.
		delete(files, name)
		delete(files, path.Base(name))
		if namesChart {
			if err := f.addValues(helm, name); err != nil {
				return nil, err
			}
		}
	}
	source, err := c.content(files, true)
	if err != nil {
		return nil, err
	}
	if len(helm.ValuesFiles) > 0 && !namesChart {
		source.Warnings = append(source.Warnings, `Fleet reads helm.valuesFiles only beside helm.chart; add "chart: ."`)
	}
	// Customizations alone choose no cluster: the GitRepo's targets bound them.
	if c.Targets = append(c.Targets, c.OverrideTargets...); len(c.OverrideTargets) > 0 && c.mayTarget() {
		source.Targeting = mayTarget
	}
	return source, checkDependencies(source.Bundle)
}

func (f *folder) config() (text []byte, err error) {
	for _, name := range configFiles {
		if text, err = f.load(name); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return text, err
}

func (f *folder) load(name string) ([]byte, error) {
	name = path.Join(f.dir, name)
	if !fs.ValidPath(name) {
		return nil, errors.New("it is outside the input; give -f a folder that holds it too")
	}
	if info, err := fs.Stat(f.disk, name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file; remove it, or name it in .fleetignore", name)
	}
	file, err := f.disk.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, int64(maxBytes-f.read)+1))
	if f.read += len(content); f.read > maxBytes {
		return nil, fmt.Errorf("its files take more than %d MiB; name what is not needed in .fleetignore", maxBytes>>20)
	}
	return content, err
}

// walk leaves out hidden files and what .fleetignore names, there and in the folders above.
func (f *folder) walk(dir string, ignored []string, into Files) error {
	patterns, err := f.load(path.Join(dir, ".fleetignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(patterns)) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" && line[0] != '#' {
			ignored = append(slices.Clip(ignored), line)
		}
	}
	entries, err := fs.ReadDir(f.disk, path.Join(f.dir, dir))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case err != nil:
		case entry.Name()[0] == '.' || slices.ContainsFunc(ignored, func(pattern string) bool { return ignores(pattern, entry) }):
		case entry.IsDir():
			err = f.walk(name, ignored, into)
		default:
			into[name], err = f.load(name)
		}
	}
	return err
}

// ignores matches base names, as Fleet does. NAME/* is every folder of that name.
func ignores(pattern string, entry fs.DirEntry) bool {
	matched, _ := path.Match(pattern, entry.Name()) // Fleet makes no Bundle with a malformed pattern
	return matched || entry.IsDir() && pattern == entry.Name()+"/*"
}

func (f *folder) addValues(helm *fleetapi.HelmOptions, name string) error {
	var values fleetapi.GenericMap
	text, err := f.load(name)
	if err == nil {
		_, err = manifest.ParseValues(text) // its errors have a line, and quote nothing
	}
	if err == nil {
		err = yaml.Unmarshal(text, &values)
	}
	if err != nil {
		return fmt.Errorf("helm.valuesFiles: %s: %w", name, err)
	}
	helm.Values = &fleetapi.GenericMap{Data: data.MergeMaps(cmp.Or(helm.Values, &fleetapi.GenericMap{}).Data, values.Data)}
	return nil
}

// checkDependencies refuses a chart whose subcharts Fleet would download: without them it would render less than the clusters get.
func checkDependencies(bundle revision.Bundle) error {
	if bundle.Form != revision.BundleChart {
		return nil
	}
	var chart struct{ Dependencies []struct{ Name string } }
	for _, name := range []string{ChartFile, "requirements.yaml"} {
		_ = yaml.Unmarshal(bundle.Files[name], &chart) // Helm reports a mistake
	}
	for _, dependency := range chart.Dependencies {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(bundle.Files)), func(name string) bool { return strings.HasPrefix(name, "charts/"+dependency.Name) }) {
			return fmt.Errorf(`its chart depends on %s, which is not in charts/; run "helm dependency build" there first`, dependency.Name)
		}
	}
	return nil
}
