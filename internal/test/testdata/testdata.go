// Package testdata gives tests the real upstream files, which live outside the repository.
package testdata

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// Path returns a file or folder under FITOUT_TESTDATA. Without that variable the test is skipped,
// except in CI, where a missing input must not pass for a green run.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("FITOUT_TESTDATA")
	if root == "" {
		if os.Getenv("CI") == "true" {
			t.Fatal("FITOUT_TESTDATA is not set; CI needs the upstream test data")
		}
		t.Skip("skipped: set FITOUT_TESTDATA to the folder of upstream test data")
	}
	path := filepath.Join(append([]string{root}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("FITOUT_TESTDATA lacks an input: %v", err)
	}
	return path
}

// Mirror returns a folder with every upstream chart and manifest, for --mirror.
func Mirror(t testing.TB) string {
	t.Helper()
	folder := t.TempDir()
	for _, from := range []string{Path(t, "upstream"), Path(t, "platforms", "upstream")} {
		err := os.CopyFS(folder, os.DirFS(from))
		// Each has its own list of sources.
		if err = errors.Join(err, os.Remove(filepath.Join(folder, "SOURCES.tsv"))); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

var placeholder = regexp.MustCompile(`\$\$|\$\{([A-Za-z_][A-Za-z0-9_]*)(:?[=-]([^}]*))?\}`)

// Template reads a clusterctl template and fills in its variables. One that has neither
// a value nor a default becomes "unset".
func Template(t testing.TB, name string, variables map[string]string) []byte {
	t.Helper()
	text, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return placeholder.ReplaceAllFunc(text, func(match []byte) []byte {
		if string(match) == "$$" {
			return []byte("$")
		}
		parts := placeholder.FindSubmatch(match)
		if value, ok := variables[string(parts[1])]; ok {
			return []byte(value)
		}
		if len(parts[2]) > 0 {
			return parts[3]
		}
		return []byte("unset")
	})
}
