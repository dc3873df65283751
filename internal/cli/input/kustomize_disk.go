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

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// maxKustomizeReads bounds a build: if each overlay uses the one below twice, the reads double at every level.
const maxKustomizeReads = 50_000

var (
	errRefused   = errors.New("refused")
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
	// read holds the files that any build has read, so that none is read again as a plain file.
	read    map[string]bool
	uses    map[string]use
	reads   int
	sources sourceIndex
	refused Problems
}

// ReadFile reads a file for kustomize, with the same encodings and limits as any other input.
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
		d.checkPlugin(node, data, filepath.Dir(path), at.Position)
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
			known := fieldNames(reflect.TypeOf(k))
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
	d.checkReferences("the kustomization", engine.ReferencesOf(&k), filepath.Dir(path), lineOf)
}

// checkPlugin checks a document if it configures one of kustomize's built-in generators or transformers.
func (d *guardedDisk) checkPlugin(node *yaml.Node, data []byte, folder string, at Position) {
	if !strings.HasSuffix(manifest.String(node, "apiVersion"), "builtin") {
		return
	}
	refs, err := engine.PluginReferences(data)
	if err != nil {
		d.refuse(at, "a path or patch in this built-in plugin's configuration is not text; correct it")
		return
	}
	d.checkReferences("the plugin's configuration", refs, folder, func(string) Position { return at })
}

// checkReferences refuses what is remote or over the limits, and records what each file is for.
func (d *guardedDisk) checkReferences(subject string, refs engine.References, folder string, lineOf func(entry string) Position) {
	for _, entry := range refs.Paths() {
		if engine.IsRemote(entry) {
			d.refuse(lineOf(entry), `%s names a remote source, and fitout reads only local files; copy it here, or pipe "kubectl kustomize" to -f -`, subject)
		}
	}
	for _, inline := range refs.Inline {
		if err := checkLimits([]byte(inline)); err != nil {
			d.refuse(lineOf(inline), "%s", textProblem("", err).Message)
		}
	}
	d.mark(folder, refs.Data, useData)
	d.mark(folder, refs.Patches, usePatch)
	d.mark(folder, slices.Concat(refs.Parsed, refs.Plugins), useResource)
	for _, entry := range refs.Plugins {
		at := lineOf(entry)
		if info, err := os.Stat(filepath.Join(folder, entry)); err == nil && info.IsDir() {
			// A kustomization in that folder could patch an address into the configuration.
			d.refuse(at, `a generator or transformer is a folder; name its files, or pipe "kubectl kustomize" to -f -`)
		}
		if err := eachItem([]byte(entry), func(node *yaml.Node, data []byte) { d.checkPlugin(node, data, folder, at) }); err != nil {
			d.refuse(at, "%s", textProblem("", err).Message)
		}
	}
}

// mark records what files are for. Where one has several uses, the one that is checked most wins.
func (d *guardedDisk) mark(folder string, entries []string, as use) {
	for _, entry := range entries {
		path := realPath(filepath.Join(folder, entry))
		if filepath.IsAbs(entry) {
			path = realPath(entry)
		}
		d.uses[path] = max(d.uses[path], as)
	}
}
