package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// settle lets an editor or "git checkout" finish.
const settle = 150 * time.Millisecond

// Watcher waits for edits of an input. It is for one goroutine at a time.
type Watcher struct {
	events *fsnotify.Watcher
	// known are the real paths of the files and folders that matter.
	known sets.Set[string]
}

// NewWatcher lasts until the context ends.
func NewWatcher(ctx context.Context) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch the files: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = events.Close() })
	return &Watcher{events, sets.New[string]()}, nil
}

// Add watches paths and the folders under them. What cannot be read is left for Read to report.
func (w *Watcher) Add(paths []string) (failure error) {
	watch := func(folder string) (exists bool) {
		err := w.events.Add(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			failure = err
		}
		return !errors.Is(err, fs.ErrNotExist)
	}
	for _, given := range seq.Filter(paths, func(path string) bool { return path != "-" }) {
		// A file or a link is replaced rather than changed, which shows in its folder. A change of branch may take that away too.
		path := realPath(given)
		for _, name := range []string{path, filepath.Join(realPath(filepath.Dir(filepath.Clean(given))), filepath.Base(given))} {
			for w.known.Insert(name); !watch(filepath.Dir(name)) && name != filepath.Dir(name); w.known.Insert(name) {
				name = filepath.Dir(name)
			}
		}
		_ = filepath.WalkDir(path, func(under string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				if under != path && isHidden(under) {
					return fs.SkipDir
				}
				w.known.Insert(under)
				watch(under)
			}
			return nil
		})
	}
	return failure
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// Await returns a moment after an edit, or false when the context ends.
func (w *Watcher) Await(ctx context.Context) bool {
	var settled <-chan time.Time
	for {
		edited := true
		select {
		case <-ctx.Done():
			return false
		case <-settled:
			return true
		case e := <-w.events.Events:
			edited = w.known.Has(e.Name) || w.known.Has(filepath.Dir(e.Name)) && !isHidden(e.Name)
		case err := <-w.events.Errors:
			edited = err != nil // events were lost
		}
		if edited && settled == nil {
			settled = time.After(settle)
		}
	}
}
