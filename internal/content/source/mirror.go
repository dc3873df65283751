package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// mirror is a folder, or the URL that one is served at.
type mirror struct {
	folder  string
	url     *url.URL
	network *network
}

func newMirror(location string, network *network) (*mirror, error) {
	if strings.Contains(location, "://") {
		address, err := url.Parse(location)
		if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("the mirror must be a folder, or a URL that starts with http:// or https://")
		}
		return &mirror{url: address, network: network}, nil
	}
	if info, err := os.Stat(location); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the mirror %s is not a folder; fill one with fitout mirror", location)
	}
	return &mirror{folder: location}, nil
}

func (m *mirror) String() string {
	if m.url != nil {
		return "the mirror " + display(m.url)
	}
	return "the mirror " + m.folder
}

// mirrorPath joins names that come from tenants, none of which may lead elsewhere.
func mirrorPath(names ...string) (string, error) {
	for _, name := range names {
		if name == "" || strings.HasPrefix(name, ".") || strings.ContainsAny(name, "/\\:%\x00") {
			return "", fmt.Errorf("%q cannot be the name of a file or folder in a mirror", name)
		}
	}
	return path.Join(names...), nil
}

func chartFileName(name, version string) string { return name + "-" + version + ".tgz" }

// urlChartPath is the place of a chart whose URL does not end in <chart>-<version>.tgz.
func urlChartPath(address *url.URL) string {
	return "_by-url/" + newArtefact([]byte(display(address))).Digest[:32] + ".tgz"
}

func filePath(f render.FileSource) (string, error) {
	address, err := parseURL(f.URL, "http", "https")
	if err != nil {
		return "", err
	}
	folder := f.Addon
	if f.Version != "" {
		folder += "-" + f.Version
	}
	return mirrorPath(folder, path.Base(address.Path))
}

func (m *mirror) file(ctx context.Context, file render.FileSource) (render.Artefact, error) {
	name, err := filePath(file)
	if err != nil {
		return render.Artefact{}, err
	}
	data, err := m.read(ctx, name, MaxArtefactBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return render.Artefact{}, m.lacks(name, nil)
	}
	artefact := newArtefact(data)
	return artefact, cmp.Or(err, checkDigest(file.SHA256, artefact))
}

func (m *mirror) chart(ctx context.Context, ref chartRef) (download, error) {
	names, err := ref.mirrorPaths()
	if err != nil {
		return download{}, err
	}
	for _, name := range names {
		data, err := m.read(ctx, name, MaxArtefactBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return download{}, err
		}
		archive := newArtefact(data)
		if err := m.verify(ctx, ref, name, archive); err != nil {
			return download{}, fmt.Errorf("%s in %s: %w", name, m, err)
		}
		got := download{Artefact: archive}
		if ref.signed {
			for _, suffix := range []string{provenanceSuffix, cosignSuffix} {
				text, err := m.read(ctx, name+suffix, maxSignatureBytes)
				got.addSignature(suffix, text, err)
			}
			got.mirror = m
		}
		return got, nil
	}
	if ref.isArchive() {
		return download{}, m.lacks(path.Base(ref.url.Path), nil)
	}
	return download{}, m.lacks(names[0], nearest(ref.version, m.versions(ctx, ref.name)))
}

func (r chartRef) mirrorPaths() ([]string, error) {
	if r.isArchive() {
		names := []string{urlChartPath(r.url)}
		if name, err := mirrorPath(path.Base(r.url.Path)); err == nil {
			names = append(names, name)
		}
		return names, nil
	}
	var names []string
	for _, version := range spellings(r.version) {
		name, err := mirrorPath(chartFileName(r.name, version))
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (m *mirror) verify(ctx context.Context, ref chartRef, name string, archive render.Artefact) error {
	metadata, err := ref.metadata(archive.Data)
	if err != nil || name != chartFileName(metadata.Name, metadata.Version) {
		return err
	}
	entries, err := m.entries(ctx, metadata.Name)
	if entry, ok := findEntry(entries, metadata.Version); ok {
		return entry.verify(archive)
	}
	return err
}

// entries returns nothing for a mirror without an index.
func (m *mirror) entries(ctx context.Context, chart string) ([]indexEntry, error) {
	text, err := m.read(ctx, indexFile, maxIndexBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parseIndex(text, chart)
}

// versions returns what it could list: the result only improves an error message.
func (m *mirror) versions(ctx context.Context, chart string) []string {
	if m.url != nil {
		entries, _ := m.entries(ctx, chart)
		return versionsOf(entries)
	}
	var versions []string
	files, _ := os.ReadDir(m.folder)
	for _, file := range files {
		if rest, ok := strings.CutPrefix(file.Name(), chart+"-"); ok && path.Ext(rest) == ".tgz" {
			versions = append(versions, strings.TrimSuffix(rest, ".tgz"))
		}
	}
	return versions
}

func (m *mirror) lacks(name string, near []string) error {
	if len(near) > 0 {
		name += " (the nearest versions are " + strings.Join(near, ", ") + ")"
	}
	return fmt.Errorf("%s has no %s; add it with fitout mirror", m, name)
}

// read fails with fs.ErrNotExist for what the mirror lacks.
func (m *mirror) read(ctx context.Context, name string, limit int64) ([]byte, error) {
	if m.url == nil {
		file, err := os.Open(filepath.Join(m.folder, filepath.FromSlash(name)))
		if err != nil {
			return nil, err
		}
		data, err := readAtMost(file, limit)
		return data, errors.Join(err, file.Close())
	}
	return m.network.download(ctx, m.url.JoinPath(name), nil, limit, func(request *http.Request) error {
		if !mayCarryCredentials(request.URL, m.url) {
			return errors.New("the mirror redirects to this other server, and only the mirror may be contacted")
		}
		return nil
	})
}
