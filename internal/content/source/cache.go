package source

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
)

const fetchTimeout = 2 * time.Minute

// cacheKey includes the credentials, so that nobody gets from a cache what the source would refuse them.
func cacheKey(credentials render.Credentials, parts ...string) string {
	return newArtefact(fmt.Appendf(nil, "%q %q %q %q", parts, credentials.Username, credentials.Password, credentials.CA)).Digest
}

// once shares a fetch between callers. It runs apart from them, so that one which gives up does not end it for the others.
func once[V any](ctx context.Context, cache *memo.Cache[V], key string, fetch func(context.Context) (V, error)) (none V, _ error) {
	var value V
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		var err error
		value, err = cache.Get(key, func() (V, error) { return fetch(ctx) })
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// diskCache is a folder, or empty for none. Each file is a digest, a newline and the data.
type diskCache string

// get returns the cached file if it is intact and passes verify, and else downloads, verifies and caches it.
// Unless keep is set, the folder is neither read nor written.
func (d diskCache) get(key string, keep bool, verify func(download) error, fetch func() (download, error)) (render.Artefact, error) {
	file := filepath.Join(string(d), key)
	if keep = keep && d != ""; keep {
		content, err := os.ReadFile(file)
		digest, data, _ := bytes.Cut(content, []byte("\n"))
		if stored := newArtefact(data); err == nil && stored.Digest == string(digest) && verify(download{Artefact: stored}) == nil {
			return stored, nil
		}
	}
	fetched, err := fetch()
	if err != nil {
		return render.Artefact{}, err
	}
	if err = verify(fetched); err == nil && keep {
		// A write that fails or is cut short costs only another download, since the digest then does not match.
		_ = os.MkdirAll(string(d), 0o700)
		_ = os.WriteFile(file, slices.Concat([]byte(fetched.Digest+"\n"), fetched.Data), 0o644)
	}
	return fetched.Artefact, err
}
