package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v2"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const (
	indexFile     = "index.yaml"
	maxIndexBytes = 64 << 20
	// maxIndexNodes bounds the memory of parsing, which is a hundred times the text's for dense YAML.
	maxIndexNodes = 1 << 20
)

type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

func indexSize(entries []indexEntry) (size int) {
	const structBytes = 64
	for _, entry := range entries {
		size += structBytes + len(entry.Version) + len(entry.Digest)
		for _, address := range entry.URLs {
			size += structBytes + len(address)
		}
	}
	return size
}

func (s *Store) fromRepository(ctx context.Context, ref chartRef, credentials render.Credentials) (download, error) {
	index := ref.url.JoinPath(indexFile)
	entries, err := once(ctx, s.indexes, cacheKey(credentials, index.String(), ref.name), func(ctx context.Context) ([]indexEntry, error) {
		text, err := s.network.get(ctx, index, ref.url, credentials, maxIndexBytes)
		if err != nil {
			return nil, err
		}
		return parseIndex(text, ref.name)
	})
	if err != nil {
		return download{}, err
	}
	entry, ok := findEntry(entries, ref.version)
	if !ok {
		return download{}, unknownVersion("the repository", ref, versionsOf(entries))
	}
	address, err := entry.address(index)
	if err != nil {
		return download{}, err
	}
	got, err := s.network.archive(ctx, address, ref, credentials)
	if err != nil {
		return download{}, err
	}
	return got, entry.verify(got.Artefact)
}

func (e indexEntry) address(index *url.URL) (*url.URL, error) {
	if len(e.URLs) == 0 {
		return nil, errors.New("the repository's index gives no URL for it")
	}
	address, err := index.Parse(e.URLs[0])
	if err != nil {
		return nil, errors.New("the repository's index gives a malformed URL for it")
	}
	if address.Scheme == "oci" {
		return nil, fmt.Errorf("the repository's index points to %s; use that registry as the repo", display(address))
	}
	if sameOrigin(address, index) && address.RawQuery == "" {
		address.RawQuery = index.RawQuery
	}
	return address, nil
}

func (e indexEntry) verify(got render.Artefact) error {
	if want := strings.TrimPrefix(e.Digest, "sha256:"); want != "" && !strings.EqualFold(want, got.Digest) {
		return fmt.Errorf("its sha256 is %s and the index says %.64s; the download or the index is damaged", got.Digest, want)
	}
	return nil
}

// parseIndex returns one chart's entries.
func parseIndex(text []byte, name string) ([]indexEntry, error) {
	if section := sectionOf(text, name); section != nil {
		// A section alone fails to parse if it uses an anchor from outside.
		if entries, err := decodeIndex(section, name); err == nil {
			return entries, nil
		}
	}
	return decodeIndex(text, name)
}

func decodeIndex(text []byte, name string) ([]indexEntry, error) {
	nodes := 0
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", ": ", "? ", "\t", "\u0085", "\u2028", "\u2029"} {
		nodes += bytes.Count(text, []byte(mark))
	}
	if nodes > maxIndexNodes {
		return nil, fmt.Errorf("%s has no readable list of versions for %s and is too big to parse whole; check the name, or give the URL of the .tgz", indexFile, name)
	}
	var index struct {
		Entries map[string][]indexEntry `yaml:"entries"`
	}
	// Version 3 of the library takes quadratic time and memory over a map's keys. A malformed entry spoils only itself.
	if err := yaml.Unmarshal(text, &index); index.Entries == nil || err != nil && !errors.As(err, new(*yaml.TypeError)) {
		return nil, errors.New(indexFile + " is not the index of a Helm repository; check the repo's URL")
	}
	return index.Entries[name], nil
}

// sectionOf cuts an index in Helm's own layout down to one chart, or returns nil. Public indexes run to tens of megabytes.
func sectionOf(text []byte, name string) []byte {
	_, entries, _ := bytes.Cut(text, []byte("\nentries:\n"))
	heading := "\n  " + name + ":\n"
	_, rest, found := bytes.Cut(slices.Concat([]byte("\n"), entries), []byte(heading))
	if !found {
		return nil
	}
	end := 0
	for line := range bytes.Lines(rest) {
		content := bytes.TrimLeft(line, " \n")
		if len(content) > 0 && content[0] != '#' && !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  -")) {
			break
		}
		end += len(line)
	}
	return slices.Concat([]byte("entries:"+heading), rest[:end])
}

func findEntry(entries []indexEntry, version string) (indexEntry, bool) {
	for _, spelling := range spellings(version) {
		if i := slices.IndexFunc(entries, func(e indexEntry) bool { return e.Version == spelling }); i >= 0 {
			return entries[i], true
		}
	}
	return indexEntry{}, false
}

func versionsOf(entries []indexEntry) []string {
	return seq.Map(entries, func(entry indexEntry) string { return entry.Version })
}

func unknownVersion(where string, ref chartRef, available []string) error {
	near := nearest(ref.version, available)
	if len(near) == 0 {
		return fmt.Errorf("%s has no chart named %s; check the name", where, ref.name)
	}
	return fmt.Errorf("%s has no version %s; the nearest are %s", where, ref.version, strings.Join(near, ", "))
}

// nearest returns up to four versions around the wanted one, lowest first.
func nearest(wanted string, available []string) []string {
	const count = 4
	var versions []*semver.Version
	for _, text := range available {
		if version, err := semver.NewVersion(text); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, (*semver.Version).Compare)
	versions = slices.CompactFunc(versions, (*semver.Version).Equal)
	at := len(versions)
	if version, err := semver.NewVersion(wanted); err == nil {
		at, _ = slices.BinarySearchFunc(versions, version, (*semver.Version).Compare)
	}
	start := max(0, min(at-count/2, len(versions)-count))
	return seq.Map(versions[start:min(start+count, len(versions))], (*semver.Version).Original)
}
