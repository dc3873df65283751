package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/fitout-dev/fitout/e2e/lab/mirror"
)

// fetchLimit ends the wait for an upstream repository that does not answer.
const fetchLimit = 90 * time.Second

// serveArtefacts serves the demo's own chart together with the user's mirror, which it leaves as it is.
func (d *demo) serveArtefacts() (*mirror.Server, error) {
	served := filepath.Join(d.scratch, "mirror")
	chart, err := loader.LoadDir(d.path("examples", "demo", "chart"))
	if err != nil {
		return nil, fmt.Errorf("load the demo's chart: %w", err)
	}
	if _, err := chartutil.Save(chart, served); err != nil {
		return nil, fmt.Errorf("package the demo's chart: %w", err)
	}
	if d.mirror != "" {
		if err := linkEntries(d.mirror, served); err != nil {
			return nil, fmt.Errorf("read the mirror: %w; give a folder in MIRROR", err)
		}
	}
	return mirror.Start(served)
}

// linkEntries leaves out archives that are no chart. The add-on that needs one is then left out, and the rest is served.
func linkEntries(from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(from, entry.Name())
		if filepath.Ext(path) == ".tgz" && !isChart(path) {
			continue
		}
		if err := os.Symlink(path, filepath.Join(to, entry.Name())); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func isChart(path string) bool {
	_, err := loader.LoadFile(path)
	return err == nil
}

// obstacle renders an add-on as the manager will, and returns why that fails, or "".
func (d *demo) obstacle(ctx context.Context, cluster, addon string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(limited, d.fitout, "render", "-f", d.path(exampleFolder), "--cluster", cluster, "--addon", addon,
		"--mirror="+d.mirror, "--cache-dir", d.cacheDir())
	cmd.Stderr = &stderr
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return "", nil
	case limited.Err() != nil:
		return fmt.Sprintf("its source did not answer in %s", fetchLimit), nil
	case cmd.ProcessState.ExitCode() == 1:
		text := strings.TrimSpace(stderr.String())
		if _, cause, ok := strings.Cut(text, cluster+": "+addon+": "); ok {
			return cause, nil
		}
		return text, nil
	}
	return "", fmt.Errorf("fitout render: %w: %s", err, stderr.String())
}

func (d *demo) cacheDir() string { return filepath.Join(d.scratch, "sources") }
