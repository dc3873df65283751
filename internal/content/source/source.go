// Package source downloads charts and files, verifies them, caches them and mirrors them.
package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// MaxArtefactBytes bounds one downloaded chart or file.
const MaxArtefactBytes = 32 << 20

const (
	artefactCacheBytes = 128 << 20
	indexCacheBytes    = 16 << 20
	// recheckAfter is how long a repository's index is remembered.
	recheckAfter = 15 * time.Second
)

func newArtefact(data []byte) render.Artefact {
	sum := sha256.Sum256(data)
	return render.Artefact{Data: data, Digest: hex.EncodeToString(sum[:])}
}

// Options configure a Store.
type Options struct {
	// Mirror is a folder or a URL. When it is set nothing else is contacted, and Allow plays no part.
	Mirror string
	// CacheDir keeps public downloads of a fixed version between runs. Left empty, only memory is used.
	CacheDir string
	// Allow lists the hosts (example.com, example.com:8443, *.example.com) and URL prefixes that may be
	// contacted, redirects' targets included. Left empty, all may.
	Allow []string
	// AllowLinkLocal permits link-local addresses, where clouds serve their instances' credentials.
	AllowLinkLocal bool
}

// Store fetches artefacts. It is safe for concurrent use.
type Store struct {
	network   *network
	mirror    *mirror
	disk      diskCache
	artefacts *memo.Cache[render.Artefact]
	indexes   *memo.Cache[[]indexEntry]
}

// New checks the options and returns a Store. It contacts nothing.
func New(options Options) (*Store, error) {
	allowed, err := parseAllowList(options.Allow)
	if err != nil {
		return nil, err
	}
	s := &Store{
		network:   newNetwork(allowed, options.AllowLinkLocal),
		disk:      diskCache(options.CacheDir),
		artefacts: memo.Sized(artefactCacheBytes, func(a render.Artefact) int { return len(a.Data) }),
		indexes:   memo.Sized(indexCacheBytes, indexSize),
	}
	if s.indexes.Life = recheckAfter; options.Mirror != "" {
		if s.mirror, err = newMirror(options.Mirror, s.network); err != nil {
			return nil, err
		}
		s.disk = ""
	}
	return s, nil
}

// Chart returns a chart's archive, checked to be the chart and version that were asked for, with that digest and signature.
func (s *Store) Chart(ctx context.Context, chart render.ChartSource) (render.Artefact, error) {
	ref, err := parseChart(chart)
	if err != nil {
		return render.Artefact{}, err
	}
	parts := []string{"chart", ref.url.String(), ref.name, ref.version, ref.manifestDigest}
	if ref.signed = chart.Keys != nil; ref.signed || chart.SHA256 != "" {
		// What a cache holds has then passed these very checks.
		parts = append(parts, chart.SHA256, fmt.Sprintf("%#v", chart.Keys))
	}
	key := cacheKey(chart.Credentials, parts...)
	artefact, err := once(ctx, s.artefacts, key, func(ctx context.Context) (render.Artefact, error) {
		if s.mirror != nil {
			got, err := s.mirror.chart(ctx, ref)
			if err == nil {
				err = got.check(chart)
			}
			return got.Artefact, err
		}
		if err := s.network.allowed.check(ref.url); err != nil {
			return render.Artefact{}, err
		}
		// The disk holds no signatures.
		keep := ref.version != "" && !chart.Credentials.Private() && !ref.signed
		verify := func(got download) error { return cmp.Or(ref.verify(got.Artefact), got.check(chart)) }
		return s.disk.get(key, keep, verify, func() (download, error) { return s.downloadChart(ctx, ref, chart.Credentials) })
	})
	if err != nil {
		return render.Artefact{}, fmt.Errorf("chart %s: %w", ref, err)
	}
	return artefact, nil
}

func (s *Store) downloadChart(ctx context.Context, ref chartRef, credentials render.Credentials) (download, error) {
	switch {
	case ref.inRegistry():
		return s.network.pull(ctx, ref, credentials)
	case ref.isArchive():
		return s.network.archive(ctx, ref.url, ref, credentials)
	}
	return s.fromRepository(ctx, ref, credentials)
}

// archive downloads a chart from a web server, which has its provenance file beside it.
func (n *network) archive(ctx context.Context, address *url.URL, ref chartRef, credentials render.Credentials) (download, error) {
	data, err := n.get(ctx, address, ref.url, credentials, MaxArtefactBytes)
	got := download{Artefact: newArtefact(data)}
	if err == nil && ref.signed {
		beside := *address
		beside.Path, beside.RawPath = address.Path+provenanceSuffix, address.EscapedPath()+provenanceSuffix
		text, err := n.get(ctx, &beside, ref.url, credentials, maxSignatureBytes)
		got.addSignature(provenanceSuffix, text, err)
	}
	return got, err
}

// File returns a file, checked against its SHA256 if it has one.
func (s *Store) File(ctx context.Context, file render.FileSource) (render.Artefact, error) {
	address, err := parseURL(file.URL, "http", "https")
	if err != nil {
		return render.Artefact{}, err
	}
	key := cacheKey(file.Credentials, "file", file.URL, file.SHA256, file.Addon, file.Version)
	artefact, err := once(ctx, s.artefacts, key, func(ctx context.Context) (render.Artefact, error) {
		if s.mirror != nil {
			return s.mirror.file(ctx, file)
		}
		if err := s.network.allowed.check(address); err != nil {
			return render.Artefact{}, err
		}
		fixed := file.SHA256 != "" || file.Version != "" && strings.Contains(file.URL, file.Version)
		return s.disk.get(key, fixed && !file.Credentials.Private(), func(got download) error { return checkDigest(file.SHA256, got.Artefact) }, func() (download, error) {
			data, err := s.network.get(ctx, address, address, file.Credentials, MaxArtefactBytes)
			return download{Artefact: newArtefact(data)}, err
		})
	})
	if err != nil {
		return render.Artefact{}, fmt.Errorf("file %s: %w", display(address), err)
	}
	return artefact, nil
}

func checkDigest(want string, got render.Artefact) error {
	if want != "" && !strings.EqualFold(want, got.Digest) {
		return render.Unverified{Cause: fmt.Errorf("its sha256 is %s, not %s; find out why it differs before you change sha256", got.Digest, want)}
	}
	return nil
}
