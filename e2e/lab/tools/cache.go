// Package tools finds, installs or builds the programs and CRDs that the lab runs on.
package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

const progressEvery = 20 * time.Second

// CacheDir is where tools are kept: FITOUT_CACHE, else fitout in the user's cache folder.
func CacheDir() (string, error) {
	if dir := os.Getenv("FITOUT_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder: %w; set FITOUT_CACHE", err)
	}
	return filepath.Join(dir, "fitout"), nil
}

// recipe fills one folder of the cache by running one command.
type recipe struct {
	folder string
	title  string
	// prepare, if set, runs before the command.
	prepare func(dir string) error
	command func(dir string) process.Spec
}

// cached returns the recipe's folder, and whether an earlier run completed it.
func (r recipe) cached() (dir string, complete bool, err error) {
	cache, err := CacheDir()
	if err != nil {
		return "", false, err
	}
	dir = filepath.Join(cache, r.folder)
	return dir, exists(completeMark(dir)), nil
}

func completeMark(dir string) string { return filepath.Join(dir, ".complete") }

// ensure returns the recipe's folder, filling it first if need be. An interrupted run leaves no
// mark, so the next one starts afresh.
func (r recipe) ensure(ctx context.Context, progress io.Writer) (string, error) {
	dir, complete, err := r.cached()
	if err != nil || complete {
		return dir, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", fmt.Errorf("make the cache: %w; set FITOUT_CACHE to a writable folder", err)
	}
	unlock, err := process.Lock(ctx, dir+".lock", func() {
		fmt.Fprintf(progress, "lab: waiting for another process that is %s\n", r.title)
	})
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(completeMark(dir)) {
		return dir, nil
	}
	spec := r.command(dir)
	spec.Name, spec.Log = r.title, dir+".log"
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(spec.Log)); err != nil {
		return "", err
	}
	fmt.Fprintf(progress, "lab: %s, once, into %s\n", r.title, dir)
	if r.prepare != nil {
		if err := r.prepare(dir); err != nil {
			return "", fmt.Errorf("%s: %w", r.title, err)
		}
	}
	if err := runWithProgress(ctx, spec, progress); err != nil {
		return "", err
	}
	return dir, os.WriteFile(completeMark(dir), nil, 0o644)
}

func runWithProgress(ctx context.Context, spec process.Spec, progress io.Writer) error {
	child, err := process.Start(spec)
	if err != nil {
		return err
	}
	defer child.Kill()
	began := time.Now()
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", spec.Name, ctx.Err())
		case <-ticker.C:
			fmt.Fprintf(progress, "lab: still %s (%s) %.100s\n", spec.Name, time.Since(began).Round(time.Second), process.Tail(spec.Log, 1))
		case <-child.Done():
			if err := child.Wait(); err != nil {
				return fmt.Errorf("%s: %w; %s ends:\n%s", spec.Name, err, spec.Log, process.Tail(spec.Log, 15))
			}
			return nil
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// require fails unless dir holds every one of the named files.
func require(dir string, names ...string) error {
	for _, name := range names {
		if !exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%s has no %s", dir, name)
		}
	}
	return nil
}
