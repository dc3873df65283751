package source

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/fitout-dev/fitout/internal/content/sizedcache"
)

const fetchTimeout = 2 * time.Minute

// cacheKey includes the credentials, so that nobody gets from a cache what the source would refuse them.
func cacheKey(credentials Credentials, parts ...string) string {
	return newArtefact(fmt.Appendf(nil, "%q %q %q %q", parts, credentials.Username, credentials.Password, credentials.CA)).Digest
}

// memo runs one fetch at a time for a key and remembers its outcome, a failure only briefly.
type memo[V any] struct {
	outcomes *sizedcache.Cache[outcome[V]]
	flights  singleflight.Group
	// lifetime is how long a value is good. Zero is for ever.
	lifetime time.Duration
	size     func(V) int
	now      func() time.Time
}

type outcome[V any] struct {
	value V
	err   error
	at    time.Time
}

func newMemo[V any](capacity int64, lifetime time.Duration, size func(V) int) *memo[V] {
	return &memo[V]{outcomes: sizedcache.New[outcome[V]](capacity), lifetime: lifetime, size: size, now: time.Now}
}

func (m *memo[V]) get(ctx context.Context, key string, fetch func(context.Context) (V, error)) (value V, err error) {
	if known, ok := m.lookup(key); ok {
		return known.value, known.err
	}
	if err := ctx.Err(); err != nil {
		return value, err
	}
	flight := m.flights.DoChan(key, func() (any, error) {
		if known, ok := m.lookup(key); ok {
			return known, nil
		}
		// Others wait for this fetch too, so the first caller's giving up must not end it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		value, err := fetch(ctx)
		fetched := outcome[V]{err: err, at: m.now()}
		if err == nil {
			fetched.value = value
		}
		m.outcomes.Add(key, fetched, int64(m.size(fetched.value)))
		return fetched, nil
	})
	select {
	case result := <-flight:
		fetched := result.Val.(outcome[V])
		return fetched.value, fetched.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (m *memo[V]) lookup(key string) (outcome[V], bool) {
	known, ok := m.outcomes.Get(key)
	lifetime := m.lifetime
	if known.err != nil {
		lifetime = recheckAfter
	}
	return known, ok && (lifetime == 0 || m.now().Sub(known.at) < lifetime)
}

// diskCache is a folder, or empty for none. Each file is a digest, a newline and the data.
type diskCache string

// get returns the cached file if it is intact and passes verify, and else downloads, verifies and caches it.
// Unless keep is set, the folder is neither read nor written.
func (d diskCache) get(key string, keep bool, verify func(Artefact) error, download func() ([]byte, error)) (Artefact, error) {
	file := filepath.Join(string(d), key)
	if keep = keep && d != ""; keep {
		content, err := os.ReadFile(file)
		digest, data, _ := bytes.Cut(content, []byte("\n"))
		if stored := newArtefact(data); err == nil && stored.Digest == string(digest) && verify(stored) == nil {
			return stored, nil
		}
	}
	data, err := download()
	if err != nil {
		return Artefact{}, err
	}
	fetched := newArtefact(data)
	if err = verify(fetched); err == nil && keep {
		// A write that fails or is cut short costs only another download, since the digest then does not match.
		_ = os.MkdirAll(string(d), 0o700)
		_ = os.WriteFile(file, slices.Concat([]byte(fetched.Digest+"\n"), data), 0o644)
	}
	return fetched, err
}
