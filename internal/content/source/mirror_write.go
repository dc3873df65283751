package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// FetchedChart is a chart and what Store.Chart returned for it.
type FetchedChart struct {
	Chart    render.ChartSource
	Artefact render.Artefact
}

// FetchedFile is a file and what Store.File returned for it.
type FetchedFile struct {
	File     render.FileSource
	Artefact render.Artefact
}

// WriteMirror adds charts and files to a mirror folder, which it creates if need be, and lists every chart that is
// then there in index.yaml. It returns the artefacts' paths in the folder, sorted. Nothing is replaced until
// everything has been checked and written aside, and a reader never sees a partial file.
func WriteMirror(folder string, charts []FetchedChart, files []FetchedFile) ([]string, error) {
	contents := mirrorContents{}
	for _, fetched := range charts {
		if err := contents.addChart(fetched); err != nil {
			return nil, err
		}
	}
	for _, fetched := range files {
		if err := contents.addFile(fetched); err != nil {
			return nil, err
		}
	}
	names := slices.Sorted(maps.Keys(contents))
	index, err := contents.index(folder)
	if err == nil {
		contents[indexFile] = index
		err = contents.write(folder, append(slices.Clone(names), indexFile))
	}
	if err != nil {
		return nil, fmt.Errorf("write the mirror %s: %w", folder, err)
	}
	return names, nil
}

// mirrorContents maps paths in a mirror to what is to be there.
type mirrorContents map[string][]byte

func (c mirrorContents) add(name string, data []byte) error {
	if other, ok := c[name]; ok && !bytes.Equal(other, data) {
		return fmt.Errorf("two different downloads would both be %s in the mirror; rename one, or use two mirrors", name)
	}
	c[name] = data
	return nil
}

func (c mirrorContents) addChart(fetched FetchedChart) error {
	ref, err := parseChart(fetched.Chart)
	if err != nil {
		return err
	}
	metadata, err := ref.metadata(fetched.Artefact.Data)
	if err != nil {
		return fmt.Errorf("chart %s: %w", ref, err)
	}
	name, err := mirrorPath(chartFileName(metadata.Name, metadata.Version))
	if err != nil {
		return fmt.Errorf("chart %s: %w", ref, err)
	}
	if ref.isArchive() && path.Base(ref.url.Path) != name {
		if err := c.addSigned(urlChartPath(ref.url), fetched.Artefact); err != nil {
			return err
		}
	}
	return c.addSigned(name, fetched.Artefact)
}

func (c mirrorContents) addSigned(name string, chart render.Artefact) error {
	err := c.add(name, chart.Data)
	for suffix, text := range chart.Signatures {
		err = cmp.Or(err, c.add(name+suffix, text))
	}
	return err
}

func (c mirrorContents) addFile(fetched FetchedFile) error {
	name, err := filePath(fetched.File)
	if err != nil {
		return fmt.Errorf("a file of the add-on %s: %w", fetched.File.Addon, err)
	}
	if err := checkDigest(fetched.File.SHA256, newArtefact(fetched.Artefact.Data)); err != nil {
		return fmt.Errorf("file %s: %w", name, err)
	}
	return c.add(name, fetched.Artefact.Data)
}

// mirrorIndex has no times in it, so that the same charts give the same bytes.
type mirrorIndex struct {
	APIVersion string                   `json:"apiVersion"`
	Entries    map[string][]mirrorEntry `json:"entries"`
}

type mirrorEntry struct {
	helmchart.Metadata
	Digest string   `json:"digest,omitempty"`
	URLs   []string `json:"urls"`
}

func (c mirrorContents) index(folder string) ([]byte, error) {
	index, err := foreignEntries(folder)
	if err != nil {
		return nil, err
	}
	archives, err := c.archives(folder)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		metadata, err := readMetadata(archives[name])
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid chart: %w; remove it", name, err)
		}
		entries := index.Entries[metadata.Name]
		sameAsThis := func(e mirrorEntry) bool { return e.Version == metadata.Version }
		if name != chartFileName(metadata.Name, metadata.Version) && slices.ContainsFunc(entries, sameAsThis) {
			continue
		}
		entry := mirrorEntry{Metadata: *metadata, Digest: newArtefact(archives[name]).Digest, URLs: []string{name}}
		index.Entries[metadata.Name] = append(slices.DeleteFunc(entries, sameAsThis), entry)
	}
	for _, entries := range index.Entries {
		slices.SortStableFunc(entries, newestFirst)
	}
	return yaml.Marshal(index)
}

func newestFirst(a, b mirrorEntry) int {
	first, firstErr := semver.NewVersion(a.Version)
	second, secondErr := semver.NewVersion(b.Version)
	if firstErr != nil || secondErr != nil {
		return strings.Compare(b.Version, a.Version)
	}
	return second.Compare(first)
}

// foreignEntries returns the folder's index with only the entries that point outside it or into a subfolder.
// The others are rebuilt from the archives.
func foreignEntries(folder string) (mirrorIndex, error) {
	var old mirrorIndex
	text, err := os.ReadFile(filepath.Join(folder, indexFile))
	if err == nil {
		err = yaml.Unmarshal(text, &old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return old, fmt.Errorf("%s: %w; remove it to have it rebuilt", indexFile, err)
	}
	kept := mirrorIndex{APIVersion: "v1", Entries: map[string][]mirrorEntry{}}
	for name, entries := range old.Entries {
		for _, entry := range entries {
			if len(entry.URLs) > 0 && strings.Contains(entry.URLs[0], "/") {
				kept.Entries[name] = append(kept.Entries[name], entry)
			}
		}
	}
	return kept, nil
}

// archives returns the charts that will be at the top of the folder.
func (c mirrorContents) archives(folder string) (map[string][]byte, error) {
	archives := maps.Clone(c)
	maps.DeleteFunc(archives, func(name string, _ []byte) bool { return strings.Contains(name, "/") || path.Ext(name) != ".tgz" })
	present, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range present {
		if name := file.Name(); archives[name] == nil && path.Ext(name) == ".tgz" && name[0] != '.' && !file.IsDir() {
			if archives[name], err = os.ReadFile(filepath.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}
	return archives, nil
}

// write puts the files in place in the order of names, and leaves alone those that are already right.
func (c mirrorContents) write(folder string, names []string) (err error) {
	type move struct{ from, to string }
	var pending []move
	defer func() {
		for _, left := range pending {
			err = errors.Join(err, os.Remove(left.from))
		}
	}()
	for _, name := range names {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if present, err := os.ReadFile(target); err == nil && bytes.Equal(present, c[name]) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		staged, err := stage(filepath.Dir(target), c[name])
		if err != nil {
			return err
		}
		pending = append(pending, move{staged, target})
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if err := os.Rename(pending[0].from, pending[0].to); err != nil {
			return err
		}
	}
	return nil
}

// stage writes data to a hidden file in folder, ready to be renamed into place.
func stage(folder string, data []byte) (string, error) {
	file, err := os.CreateTemp(folder, ".partial-*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
