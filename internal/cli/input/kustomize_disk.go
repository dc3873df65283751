package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// maxKustomizeReads stops overlays that each use the one below twice.
const maxKustomizeReads = 50_000

var (
	errRefused = errors.New("refused")
	// remote covers all that kustomize takes for a URL or a git repository.
	remote       = regexp.MustCompile(`(?i)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)
	unknownField = regexp.MustCompile(`unknown field "([^"]+)"`)
)

// use is what a kustomization wants a file for.
type use int

const (
	// useData is a file that a generator takes byte for byte.
	useData use = iota + 1
	usePatch
	useResource
)

// guardedDisk is the file system that kustomize sees. Kustomize cannot be told to stay off the network,
// but it learns of every address from a file, so a file that names one is withheld.
type guardedDisk struct {
	filesys.FileSystem
	reader *reader
	root   file
	// read is shared by all builds.
	read    map[string]bool
	uses    map[string]use
	reads   int
	sources sourceIndex
	refused Problems
}

// ReadFile also gives kustomize the encodings and limits of any other input.
func (d *guardedDisk) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a file", path))
	}
	name := d.display(path)
	if d.reads++; d.reads > maxKustomizeReads {
		d.refuse(Position{File: d.root.name}, "the build reads more than %d files; use each base fewer times", maxKustomizeReads)
		return nil, errRefused
	}
	d.read[path] = true
	text, err := d.reader.load(path)
	if err != nil {
		d.refused = append(d.refused, fileProblem(name, err))
		return nil, errRefused
	}
	if d.uses[path] == useData && !isKustomizationName(path) {
		return text, nil
	}
	before := len(d.refused)
	if text, err = manifest.Normalize(text); err != nil {
		d.refused = append(d.refused, textProblem(name, err))
	} else {
		text = d.inspect(path, text)
	}
	if len(d.refused) > before {
		return nil, errRefused
	}
	return text, nil
}

func (d *guardedDisk) display(path string) string {
	relative, err := filepath.Rel(filepath.Dir(d.root.real), path)
	if err != nil {
		return path
	}
	return filepath.Join(filepath.Dir(d.root.name), relative)
}

func (d *guardedDisk) refuse(at Position, format string, args ...any) {
	d.refused = append(d.refused, Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

// inspect checks and indexes a file, and returns the text for kustomize.
func (d *guardedDisk) inspect(path string, text []byte) []byte {
	name, patch := d.display(path), d.uses[path] == usePatch
	var root *yaml.Node
	var objects [][]byte
	err := eachItem(text, func(node *yaml.Node, data []byte) {
		at := place{Position{name, node.Line}, node}
		root = cmp.Or(root, node)
		if claimsType(node) {
			d.sources.add(at, patch)
			objects = append(objects, data)
		}
		d.checkPluginConfig(data, filepath.Dir(path), at.Position)
	})
	switch {
	case err != nil:
		d.refused = append(d.refused, textProblem(name, err))
	case isKustomizationName(path) && root != nil:
		d.checkKustomization(path, text, root)
	case len(objects) > 0 && !patch && bytes.ContainsAny(bytes.TrimSpace(text)[:1], "[{"):
		// Kustomize reads neither JSON arrays nor concatenated JSON.
		return bytes.Join(objects, []byte("\n---\n"))
	}
	return text
}

func eachItem(text []byte, visit func(node *yaml.Node, data []byte)) error {
	var encoder manifest.Encoder
	return encoder.Each(text, func(item *yaml.Node) error {
		data, err := encoder.JSON(item)
		if err == nil {
			visit(item, data)
		}
		return err
	})
}

// checkLimits returns an error only for text that kustomize, which has no limits, must not parse.
func checkLimits(text []byte) error {
	lenient := manifest.Encoder{OnDuplicate: func(*manifest.Error) {}}
	if err := lenient.Each(text, func(*yaml.Node) error { return nil }); isLimit(err) {
		return err
	}
	return nil
}

func (d *guardedDisk) checkKustomization(path string, text []byte, root *yaml.Node) {
	lineOf := func(word string) Position {
		first, _, _ := strings.Cut(word, "\n")
		return Position{d.display(path), 1 + bytes.Count(text[:max(bytes.Index(text, []byte(first)), 0)], []byte("\n"))}
	}
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
			known := sortedKeys(d.reader.fields.of(reflect.TypeOf(k)))
			d.refuse(lineOf(match[1]+":"), "%s: unknown field in a kustomization%s", match[1], cmp.Or(words.Hint(match[1], known), "; remove it"))
		} else {
			d.refuse(Position{d.display(path), root.Line}, "%s; correct the kustomization", withoutContent(err.Error()))
		}
		return
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		d.refuse(lineOf("helmChart"), `helmCharts needs the helm program; pipe "kubectl kustomize --enable-helm" to -f -`)
	}
	refs := referencesOf(&k)
	for _, entry := range slices.Concat(refs.files, refs.data, refs.patches, refs.plugins) {
		if remote.MatchString(entry) {
			d.refuse(lineOf(entry), `the kustomization names a remote source, and fitout reads only local files; copy it here, or pipe "kubectl kustomize" to -f -`)
		}
	}
	for _, inline := range slices.Concat(refs.inline, refs.plugins) {
		if err := checkLimits([]byte(inline)); err != nil {
			d.refuse(lineOf(inline), "%s", textProblem("", err).Message)
		}
	}
	folder := filepath.Dir(path)
	d.mark(folder, refs.data, useData)
	d.mark(folder, refs.patches, usePatch)
	d.mark(folder, slices.Concat(refs.files, refs.plugins), useResource)
	for _, entry := range refs.plugins {
		d.checkPluginEntry(entry, folder, lineOf(entry))
	}
}

// mark records what files are for. One that kustomize also parses is never passed as mere data.
func (d *guardedDisk) mark(folder string, entries []string, as use) {
	for _, entry := range entries {
		path := realPath(filepath.Join(folder, entry))
		if filepath.IsAbs(entry) {
			path = realPath(entry)
		}
		d.uses[path] = max(d.uses[path], as)
	}
}
