package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/fitout-dev/fitout/internal/core/render"
)

const (
	chartLayerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayerType = "application/tar+gzip"
	provenanceLayerType  = "application/vnd.cncf.helm.chart.provenance.v1.prov"
	maxManifestBytes     = 4 << 20
	maxListedTags        = 10000
)

// pull uses ORAS directly: Helm's client would read the user's Docker and Helm configuration.
func (n *network) pull(ctx context.Context, ref chartRef, credentials render.Credentials) (download, error) {
	repository, err := n.repository(ref, credentials)
	if err != nil {
		return download{}, err
	}
	got, err := pullChart(ctx, repository, ref)
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(ref.url) && len(credentials.CA) == 0 {
		repository.PlainHTTP = true
		got, err = pullChart(ctx, repository, ref)
	}
	return got, registryError(ref, err)
}

func registryError(ref chartRef, err error) error {
	var refused *errcode.ErrorResponse
	switch {
	case errors.As(err, &refused):
		return statusError{display(refused.URL), refused.StatusCode}
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError{display(ref.url), http.StatusUnauthorized}
	}
	return explain(err)
}

func (n *network) repository(ref chartRef, credentials render.Credentials) (*remote.Repository, error) {
	repository, err := remote.NewRepository(ref.url.Host + ref.url.Path)
	if err != nil {
		return nil, err
	}
	registry := &url.URL{Scheme: "https", Host: repository.Reference.Host()}
	client, err := n.client(credentials.CA, func(request *http.Request) error {
		if request.URL.Scheme != "https" && (!isLoopback(request.URL) || !isLoopback(registry)) {
			return errors.New("a registry must use HTTPS, unless it is on this machine")
		}
		// The reference has passed the allow-list. The registry's own paths for it look different.
		if request.URL.Host == registry.Host {
			return nil
		}
		return n.allowed.check(request.URL)
	})
	if err != nil {
		return nil, err
	}
	credential := auth.Credential{Username: credentials.Username, Password: credentials.Password}
	repository.Client = &auth.Client{Client: client, Cache: auth.NewCache(), Credential: auth.StaticCredential(registry.Host, credential)}
	return repository, nil
}

func pullChart(ctx context.Context, repository *remote.Repository, ref chartRef) (download, error) {
	manifest, err := fetchManifest(ctx, repository, ref)
	if err != nil {
		return download{}, err
	}
	layer, ok := layerOf(manifest.Manifest, chartLayerType, legacyChartLayerType)
	if !ok {
		return download{}, errors.New("it is not a Helm chart: its manifest has no chart layer")
	}
	data, err := fetchLayer(ctx, repository, layer, MaxArtefactBytes)
	got := download{Artefact: newArtefact(data)}
	if err != nil || !ref.signed {
		return got, err
	}
	if layer, ok := layerOf(manifest.Manifest, provenanceLayerType); ok {
		text, err := fetchLayer(ctx, repository, layer, maxSignatureBytes)
		got.addSignature(provenanceSuffix, text, registryError(ref, err))
	}
	text, err := pullCosign(ctx, repository, manifest)
	got.addSignature(cosignSuffix, text, registryError(ref, err))
	return got, nil
}

func layerOf(manifest ocispec.Manifest, mediaTypes ...string) (ocispec.Descriptor, bool) {
	for _, layer := range manifest.Layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return layer, true
		}
	}
	return ocispec.Descriptor{}, false
}

func fetchLayer(ctx context.Context, repository *remote.Repository, layer ocispec.Descriptor, limit int64) ([]byte, error) {
	if layer.Size > limit {
		return nil, tooBig(limit)
	}
	if err := layer.Digest.Validate(); err != nil {
		return nil, fmt.Errorf("the manifest's layer: %w", err)
	}
	return content.FetchAll(ctx, repository.Blobs(), layer)
}

// ociManifest keeps the bytes too, since those are what is signed.
type ociManifest struct {
	ocispec.Manifest
	descriptor ocispec.Descriptor
	text       []byte
}

func fetchManifest(ctx context.Context, repository *remote.Repository, ref chartRef) (*ociManifest, error) {
	references := spellings(strings.ReplaceAll(ref.version, "+", "_"))
	if ref.manifestDigest != "" {
		references = []string{ref.manifestDigest}
	}
	for _, reference := range references {
		manifest, err := readManifest(ctx, repository, reference)
		if !errors.Is(err, errdef.ErrNotFound) {
			return manifest, err
		}
	}
	if ref.manifestDigest != "" {
		return nil, fmt.Errorf("the registry has no manifest %s; check the digest", ref.manifestDigest)
	}
	if versions := listVersions(ctx, repository); len(versions) > 0 {
		return nil, unknownVersion("the registry", ref, versions)
	}
	return nil, errors.New("the registry does not have it; check the name and the version")
}

func readManifest(ctx context.Context, repository *remote.Repository, reference string) (*ociManifest, error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifestBytes {
		return nil, fmt.Errorf("the manifest: %w", tooBig(maxManifestBytes))
	}
	var manifest ocispec.Manifest
	text, err := content.ReadAll(body, descriptor)
	if err := cmp.Or(err, json.Unmarshal(text, &manifest)); err != nil {
		return nil, fmt.Errorf("the manifest: %w", err)
	}
	return &ociManifest{manifest, descriptor, text}, nil
}

// listVersions returns what it could list: the result only improves an error message.
func listVersions(ctx context.Context, repository *remote.Repository) []string {
	var versions []string
	_ = repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		if len(versions) > maxListedTags {
			return errdef.ErrSizeExceedsLimit
		}
		return nil
	})
	return versions
}
