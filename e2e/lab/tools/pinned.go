package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "e2e", "tools", "fleet", "go.mod")) {
		if dir == filepath.Dir(dir) {
			return "", errors.New("e2e/tools is in no parent of the working directory; run the lab inside fitout's checkout")
		}
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

func pinDir(pin string) (string, error) {
	root, err := Root()
	return filepath.Join(root, "e2e", "tools", pin), err
}

// buildPinned builds the tools of e2e/tools/<pin>/go.mod and returns their folder.
func buildPinned(ctx context.Context, pin, title string, progress io.Writer) (string, error) {
	build, err := pinned(pin, title)
	if err != nil {
		return "", err
	}
	return build.ensure(ctx, progress)
}

// pinned is the recipe for a pin's tools. The name of its folder changes with any dependency.
func pinned(pin, title string) (recipe, error) {
	source, err := pinDir(pin)
	if err != nil {
		return recipe{}, err
	}
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	sum := sha256.Sum256(goMod)
	return recipe{
		folder:  fmt.Sprintf("%s-%x-%s-%s", pin, sum[:6], runtime.GOOS, runtime.GOARCH),
		title:   "building " + title,
		command: goBuild(func(string) string { return source }),
	}, err
}

// patched has a pin's recipe build with a copy of one of its modules, which patch edits.
func (r recipe) patched(ctx context.Context, pin, module string, patch func(dir string) error) recipe {
	r.prepare = func(dir string) error {
		source, unknown := pinDir(pin)
		published, err := moduleDir(ctx, pin, module)
		if err = errors.Join(unknown, err); err != nil {
			return err
		}
		into := filepath.Join(dir, "source")
		copied := filepath.Join(into, "patched")
		if err := errors.Join(os.CopyFS(into, os.DirFS(source)), os.CopyFS(copied, os.DirFS(published))); err != nil {
			return err
		}
		return errors.Join(patch(copied), exec.CommandContext(ctx, "go", "-C", into, "mod", "edit", "-replace", module+"=./patched").Run())
	}
	r.command = goBuild(func(dir string) string { return filepath.Join(dir, "source") })
	return r
}

// replaceIn edits a file that must hold the old text.
func replaceIn(path, old, replacement string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !bytes.Contains(text, []byte(old)) {
		return fmt.Errorf("%s has no %s; adapt the lab's patch to this version", path, old)
	}
	return os.WriteFile(path, bytes.ReplaceAll(text, []byte(old), []byte(replacement)), 0o644)
}

// goBuild leaves out debug information, which takes most of a link's time.
func goBuild(module func(dir string) string) func(string) process.Spec {
	return func(dir string) process.Spec {
		return process.Spec{Path: "go", Args: []string{"build", "-v", "-ldflags=-w", "-o", dir + "/", "tool"}, Dir: module(dir)}
	}
}

// moduleDir returns the source of a pinned module, which is downloaded if need be but not built.
func moduleDir(ctx context.Context, pin, module string) (string, error) {
	source, err := pinDir(pin)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir, cmd.Stderr = source, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("download %s: %w\n%s%s", module, err, out, stderr.Bytes())
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return "", fmt.Errorf("download %s: %w", module, err)
	}
	return downloaded.Dir, nil
}
