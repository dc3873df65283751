package mirror

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"
)

// index is a repository's index.yaml. Helm's own type would add kubectl to the module's dependencies.
type index struct {
	APIVersion string             `json:"apiVersion"`
	Entries    map[string][]entry `json:"entries"`
}

type entry struct {
	*chart.Metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

func indexOf(dir, baseURL string) ([]byte, error) {
	names, err := fs.Glob(os.DirFS(dir), "*.tgz")
	if err != nil {
		return nil, err
	}
	result := index{APIVersion: "v1", Entries: map[string][]entry{}}
	for _, name := range names {
		archive, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		loaded, err := loader.LoadArchive(bytes.NewReader(archive))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		result.Entries[loaded.Name()] = append(result.Entries[loaded.Name()], entry{
			Metadata: loaded.Metadata,
			URLs:     []string{baseURL + "/" + url.PathEscape(name)},
			Digest:   fmt.Sprintf("%x", sha256.Sum256(archive)),
		})
	}
	return yaml.Marshal(result)
}
