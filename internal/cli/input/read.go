package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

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
	locator *locator
	fields  fieldCache
	objects []*object
}

// Read reads files, folders and, for "-", stdin. Its error is Problems.
func Read(paths []string, stdin io.Reader) (*Tree, error) {
	r := &reader{remaining: MaxSize, locator: &locator{}, fields: fieldCache{}}
	found := discover(paths, &r.report)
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
	if found.stdin && !r.stopped {
		text, err := r.take(stdin, 0)
		r.addFile(file{name: stdinName, named: true}, text, err)
	}
	tree := r.assemble()
	if err := r.err(); err != nil {
		return nil, err
	}
	tree.Warnings = r.warningLines()
	return tree, nil
}

func (r *reader) load(name string) ([]byte, error) {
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
	if stream == nil {
		return nil, nil
	}
	var chunks [][]byte
	for chunkSize := max(size+1, 512); size <= r.remaining && r.remaining >= 0; chunkSize, size = min(2*chunkSize, 4<<20), 0 {
		chunk := bytes.NewBuffer(make([]byte, 0, chunkSize+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(stream, chunkSize))
		if err != nil {
			return nil, err
		}
		r.remaining -= n
		chunks = append(chunks, chunk.Bytes())
		if n < chunkSize && r.remaining >= 0 {
			if len(chunks) == 1 {
				return chunks[0], nil
			}
			return bytes.Join(chunks, nil), nil
		}
	}
	r.stopped = true
	return nil, errTooLarge
}

func (r *reader) addFile(f file, text []byte, err error) {
	if err != nil {
		r.fail(fileProblem(f.name, err))
		return
	}
	r.addText(f, text)
}

func fileProblem(name string, err error) Problem {
	problem := Problem{Position: Position{File: name}, Message: err.Error()}
	var pathError *fs.PathError
	if errors.As(err, &pathError) {
		problem.Message = fmt.Sprintf("cannot be read: %v; check the path and its permissions", pathError.Err)
	}
	return problem
}
