package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	helmchart "helm.sh/helm/v3/pkg/chart"

	"github.com/fitout-dev/fitout/internal/core/render"
)

const (
	maxUnpackedBytes  = 100 << 20
	maxChartYAMLBytes = 1 << 20
)

// chartRef is a checked Chart. url is the repository, the OCI reference without its tag, or the archive.
type chartRef struct {
	url *url.URL
	// For a chart at a URL, name is empty and version may be.
	name, version  string
	manifestDigest string
	// signed says that its signatures are wanted too.
	signed bool
}

func (r chartRef) inRegistry() bool { return r.url.Scheme == "oci" }

func (r chartRef) isArchive() bool { return r.name == "" }

func (r chartRef) String() string {
	if !r.inRegistry() && !r.isArchive() {
		return fmt.Sprintf("%s %s from %s", r.name, r.version, display(r.url))
	}
	return strings.TrimSpace(display(r.url) + " " + r.version)
}

func parseChart(chart render.ChartSource) (chartRef, error) {
	location, name := chart.Repo, chart.Name
	if location == "" {
		location, name = name, ""
	}
	address, err := parseURL(location, "http", "https", "oci")
	if err != nil {
		return chartRef{}, err
	}
	ref := chartRef{url: address, name: name, version: chart.Version}
	switch {
	case ref.inRegistry():
		if ref, err = parseRegistryChart(address, name, chart.Version); err != nil {
			return chartRef{}, err
		}
	case chart.Repo == "":
		return ref, nil
	}
	if ref.name == "" || ref.version == "" {
		return chartRef{}, fmt.Errorf("the chart from %s needs a name and an exact version", display(address))
	}
	return ref, nil
}

func parseRegistryChart(address *url.URL, name, version string) (chartRef, error) {
	folder, last := path.Split(path.Join("/", address.Path, name))
	last, digest, _ := strings.Cut(last, "@")
	last, tag, _ := strings.Cut(last, ":")
	address = &url.URL{Scheme: "oci", Host: address.Host, Path: folder + last}
	// A tag cannot hold a plus, so Helm writes an underscore.
	if tag = strings.ReplaceAll(tag, "_", "+"); tag != "" {
		if version != "" && !sameVersion(tag, version) {
			return chartRef{}, fmt.Errorf("chart %s has the tag %s and the version %s; remove the tag", address, tag, version)
		}
		version = tag
	}
	return chartRef{url: address, name: last, version: version, manifestDigest: digest}, nil
}

func parseURL(text string, schemes ...string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil {
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the source's URL is malformed; check it for stray characters")
	}
	if address.User != nil {
		return nil, fmt.Errorf("the URL %s holds credentials; put them in a Secret", display(address))
	}
	if !slices.Contains(schemes, address.Scheme) || address.Hostname() == "" {
		return nil, fmt.Errorf("%q is not a URL that starts with %s://", display(address), strings.Join(schemes, ":// or "))
	}
	return address, nil
}

// display leaves out the parts of a URL that can hold a secret.
func display(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

func sameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// spellings returns a version as given, then with its leading v added or removed: Helm takes one for the other.
func spellings(version string) []string {
	if bare, ok := strings.CutPrefix(version, "v"); ok {
		return []string{version, bare}
	}
	return []string{version, "v" + version}
}

func (r chartRef) verify(got render.Artefact) error {
	_, err := r.metadata(got.Data)
	return err
}

func (r chartRef) metadata(archive []byte) (*helmchart.Metadata, error) {
	metadata, err := readMetadata(archive)
	if err != nil {
		return nil, fmt.Errorf("the archive is not a valid chart: %w", err)
	}
	if r.name != "" && metadata.Name != r.name || r.version != "" && !sameVersion(metadata.Version, r.version) {
		return nil, fmt.Errorf("the archive holds %s %s instead; correct the name, the version or the source", metadata.Name, metadata.Version)
	}
	return metadata, nil
}

// readMetadata reads the whole archive, so that damage shows, but keeps only Chart.yaml: this runs outside any sandbox.
func readMetadata(archive []byte) (*helmchart.Metadata, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	bounded := &io.LimitedReader{R: unzipped, N: maxUnpackedBytes}
	text, err := findChartYAML(tar.NewReader(bounded))
	if err == nil {
		_, err = io.Copy(io.Discard, bounded)
	}
	if bounded.N == 0 {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", maxUnpackedBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	// Dependencies hold free-form values, in which aliases could multiply. Helm reads those later, in the sandbox.
	var fields struct {
		APIVersion  string `yaml:"apiVersion"`
		Name        string `yaml:"name"`
		Version     string `yaml:"version"`
		AppVersion  string `yaml:"appVersion"`
		KubeVersion string `yaml:"kubeVersion"`
		Description string `yaml:"description"`
		Type        string `yaml:"type"`
	}
	if err := yaml.Unmarshal(text, &fields); err != nil {
		return nil, fmt.Errorf("Chart.yaml: %.200s", err.Error())
	}
	metadata := &helmchart.Metadata{
		APIVersion: cmp.Or(fields.APIVersion, helmchart.APIVersionV1), Name: fields.Name, Version: fields.Version,
		AppVersion: fields.AppVersion, KubeVersion: fields.KubeVersion, Description: fields.Description, Type: fields.Type,
	}
	return metadata, metadata.Validate()
}

func findChartYAML(files *tar.Reader) (text []byte, err error) {
	for header, err := files.Next(); !errors.Is(err, io.EOF); header, err = files.Next() {
		if err != nil {
			return nil, err
		}
		if _, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/"); path.Clean(name) == "Chart.yaml" {
			if text, err = readAtMost(files, maxChartYAMLBytes); err != nil {
				return nil, fmt.Errorf("Chart.yaml: %w", err)
			}
		}
	}
	if text == nil {
		return nil, errors.New("it has no Chart.yaml")
	}
	return text, nil
}

func readAtMost(from io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		return nil, tooBig(limit)
	}
	return data, err
}

func tooBig(limit int64) error { return fmt.Errorf("it is over the size limit of %d MiB", limit>>20) }
