package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// MaxSize is the most bytes that one run reads, in all its files together.
const MaxSize = 256 << 20

const stdinName = "<stdin>"

var errTooLarge = fmt.Errorf("the input is larger than %d MiB; give -f only the files and folders that fitout needs", MaxSize>>20)

// reader is the state of one Read.
type reader struct {
	skipped Problems
	report
	remaining int64
	// encoder is shared, so that many small files cannot each expand their aliases to the limit.
	encoder manifest.Encoder
	objects []*object
	loaded  []string
}

// Read reads files, folders and, for "-", stdin. Its error is Problems.
// A folder that a bundle step names, in the input or among bundles, is that step's content and no input.
func Read(paths []string, stdin io.Reader, bundles ...string) (*Tree, error) {
	folders := findBundleFolders(paths)
	if len(folders) > 0 {
		// Such a folder may itself hold the Addons, so only a first reading of everything can tell.
		var taken bytes.Buffer
		first := stdin
		if stdin != nil {
			first, stdin = io.TeeReader(stdin, &taken), io.MultiReader(&taken, stdin)
		}
		used := append((&reader{remaining: MaxSize}).read(paths, first, nil).bundleNames(), bundles...)
		folders = slices.DeleteFunc(folders, func(f bundleFolder) bool { return !slices.Contains(used, f.name) })
	}
	r := &reader{remaining: MaxSize}
	tree := r.read(paths, stdin, folders)
	if err := r.err(); err != nil {
		return nil, err
	}
	tree.Warnings, tree.Folders, tree.Files = r.warningLines(), readBundleFolders(folders), r.loaded
	return tree, nil
}

func (r *reader) read(paths []string, stdin io.Reader, except []bundleFolder) *Tree {
	found := discover(paths, except, &r.report)
	built := r.buildKustomizations(found.kustomizations)
	for _, f := range found.files {
		if r.stopped {
			break
		}
		if !built[f.real] {
			text, err := r.load(f.name)
			r.addFile(f, text, err)
		}
	}
	if found.stdin && stdin != nil && !r.stopped {
		text, err := r.take(stdin, 0)
		r.addFile(file{name: stdinName, named: true}, text, err)
	}
	return r.assemble()
}

func (r *reader) load(name string) ([]byte, error) {
	r.loaded = append(r.loaded, realPath(name))
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return r.take(f, info.Size())
}

// take reads all of a stream out of what remains of MaxSize. Its size is 0 if it is not known.
func (r *reader) take(stream io.Reader, size int64) ([]byte, error) {
	if size <= r.remaining {
		text, err := io.ReadAll(io.LimitReader(stream, r.remaining+1))
		if r.remaining -= int64(len(text)); r.remaining >= 0 {
			return text, err
		}
	}
	r.stopped = true
	return nil, errTooLarge
}

func fileProblem(name string, err error) Problem {
	problem := Problem{Position: Position{File: name}, Message: err.Error()}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		problem.Message = fmt.Sprintf("cannot be read: %v; check the path and its permissions", pathError.Err)
	}
	return problem
}
