// Package sourcetest packages charts and serves them on loopback, for tests.
package sourcetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"
)

// Package returns the .tgz of a chart made of files, whose paths are relative to the chart's root.
// Chart.yaml is supplied unless files has one. The same input gives the same bytes.
func Package(t testing.TB, name, version string, files map[string]string) []byte {
	t.Helper()
	all := map[string]string{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %q\nversion: %q\n", name, version)}
	maps.Copy(all, files)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if err := archive.WriteHeader(&tar.Header{Name: name + "/" + path, Mode: 0o644, Size: int64(len(all[path]))}); err != nil {
			t.Fatal(err)
		}
		if _, err := archive.Write([]byte(all[path])); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Index returns the index.yaml for archives, given by their URL. Helm's own type would add kubectl to the module's dependencies.
func Index(archives map[string][]byte) ([]byte, error) {
	type entry struct {
		*chart.Metadata
		URLs   []string `json:"urls"`
		Digest string   `json:"digest"`
	}
	entries := map[string][]entry{}
	for _, url := range slices.Sorted(maps.Keys(archives)) {
		loaded, err := loader.LoadArchive(bytes.NewReader(archives[url]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", url, err)
		}
		entries[loaded.Name()] = append(entries[loaded.Name()], entry{loaded.Metadata, []string{url}, hexDigest(archives[url])})
	}
	return yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
}

func metadataOf(t testing.TB, archive []byte) *chart.Metadata {
	t.Helper()
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Metadata
}

func hexDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
