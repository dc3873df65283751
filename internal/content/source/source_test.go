package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const password = "MARKER"

func newStore(t *testing.T, options Options) *Store {
	t.Helper()
	store, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func newServer(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func app(t *testing.T, version string) []byte { return sourcetest.Package(t, "app", version, nil) }

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), password) {
		t.Errorf("error %v, want one with %q and without the password", err, part)
	}
}

func wantChart(t *testing.T, store *Store, chart render.ChartSource, want []byte) {
	t.Helper()
	if got, err := store.Chart(t.Context(), chart); err != nil || !bytes.Equal(got.Data, want) || got.Digest != newArtefact(want).Digest {
		t.Errorf("%s %s %s: got %d bytes, %v", chart.Repo, chart.Name, chart.Version, len(got.Data), err)
	}
}

func TestEveryFormOfChart(t *testing.T) {
	archive := app(t, "v1.2.3+b")
	repository, registry := sourcetest.NewRepository(t, sourcetest.Options{}, archive), sourcetest.NewRegistry(t, sourcetest.Options{}, archive)
	for _, chart := range []render.ChartSource{
		{Repo: repository.URL, Name: "app", Version: "v1.2.3+b"},
		{Repo: repository.URL + "/", Name: "app", Version: "1.2.3+b"},
		{Name: repository.URL + "/app-v1.2.3+b.tgz"},
		{Repo: registry.URL, Name: "app", Version: "v1.2.3+b"},
		{Repo: registry.URL + "/app", Version: "1.2.3+b"},
		{Name: registry.URL + "/app", Version: "v1.2.3+b"},
		{Name: registry.URL + "/app:v1.2.3_b"},
	} {
		wantChart(t, newStore(t, Options{}), chart, archive)
	}
}

func TestPrivateSources(t *testing.T) {
	archive := app(t, "1.0.0")
	plain := sourcetest.Options{Username: "u", Password: password}
	secure, tokens := plain, plain
	secure.TLS, tokens.TLS, tokens.Tokens = true, true, true
	for name, server := range map[string]*sourcetest.Server{
		"repository":     sourcetest.NewRepository(t, secure, archive),
		"registry":       sourcetest.NewRegistry(t, secure, archive),
		"plain registry": sourcetest.NewRegistry(t, plain, archive),
		"token registry": sourcetest.NewRegistry(t, tokens, archive),
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			store := newStore(t, Options{CacheDir: cache})
			chart := render.ChartSource{Repo: server.URL, Name: "app", Version: "1.0.0", Credentials: render.Credentials{Username: "u", Password: password, CA: server.CA}}
			wantChart(t, store, chart, archive)
			refused := map[string]render.Credentials{"401": {CA: server.CA}, "check the username": {Username: "u", Password: password + "2", CA: server.CA}, "no PEM": {CA: []byte("x")}}
			if server.CA != nil {
				refused["give the server's CA"] = render.Credentials{Username: "u", Password: password}
			}
			for want, credentials := range refused {
				chart.Credentials = credentials
				_, err := store.Chart(t.Context(), chart)
				wantError(t, err, want)
			}
			if files, err := os.ReadDir(cache); err != nil || len(files) > 0 {
				t.Errorf("%d private files on disk, %v", len(files), err)
			}
		})
	}
}

func TestBadCharts(t *testing.T) {
	var archives [][]byte
	for minor := range 12 {
		archives = append(archives, app(t, fmt.Sprintf("1.%d.0", minor)))
	}
	repository, registry := sourcetest.NewRepository(t, sourcetest.Options{}, archives...), sourcetest.NewRegistry(t, sourcetest.Options{}, archives...)
	repository.Put("app-1.0.0.tgz", archives[1])
	repository.Put("cut.tgz", archives[1][:len(archives[1])-4])
	repository.Put("page/index.yaml", []byte("<html>"))
	registry.Put("v2/charts/app/blobs/sha256:"+newArtefact(archives[0]).Digest, make([]byte, len(archives[0])))
	for want, chart := range map[string]render.ChartSource{
		"repository has no version 1.9.5; the nearest are 1.8.0, 1.9.0, 1.10.0, 1.11.0": {Repo: repository.URL, Name: "app", Version: "1.9.5"},
		"registry has no version 0.1.0; the nearest are 1.0.0, 1.1.0, 1.2.0, 1.3.0":     {Repo: registry.URL, Name: "app", Version: "0.1.0"},
		"no chart named ap;":        {Repo: repository.URL, Name: "ap", Version: "1.0.0"},
		"registry does not have it": {Repo: registry.URL, Name: "ap", Version: "1.0.0"},
		"the index says":            {Repo: repository.URL, Name: "app", Version: "1.0.0"},
		"mismatch":                  {Repo: registry.URL, Name: "app", Version: "1.0.0"},
		"holds app 1.1.0 instead":   {Name: repository.URL + "/app-1.0.0.tgz", Version: "1.0.0"},
		"not a valid chart":         {Name: repository.URL + "/cut.tgz"},
		"404 Not Found":             {Name: repository.URL + "/none.tgz?token=" + password},
		"not the index":             {Repo: repository.URL + "/page", Name: "app", Version: "1.0.0"},
		"an exact version":          {Repo: repository.URL, Name: "app"},
		"remove the tag":            {Name: registry.URL + "/app:1.1.0", Version: "1.2.0"},
		"holds credentials":         {Name: strings.Replace(repository.URL, "//", "//u:"+password+"@", 1)},
		"is not a URL":              {Name: "app-1.0.0.tgz"},
	} {
		_, err := newStore(t, Options{}).Chart(t.Context(), chart)
		wantError(t, err, want)
	}
}

func TestIndexLayouts(t *testing.T) {
	const app = "  app:\n  - description: |\n      a\n\n      b\n    version: 1.0.0\n  - version: 1.10\n"
	dense := "  dense: [" + strings.Repeat("a,", maxIndexNodes) + "]\n"
	for _, text := range []string{
		"apiVersion: v1\nentries:\n" + dense + app + "  other:\n  - version: 9.0.0\n",
		"apiVersion: v1\nentries:\n  a: [&x {version: 1.0.0}]\n  app:\n  - *x\n  - version: 1.10\n",
		"entries:\n" + strings.Repeat("  same: 1\n", 50000) + app,
		strings.ReplaceAll("entries:\n"+app+"generated: now\n", "\n", "\r\n"),
	} {
		if entries, err := parseIndex([]byte(text), "app"); err != nil || fmt.Sprint(versionsOf(entries)) != "[1.0.0 1.10]" {
			t.Errorf("%.80q: got %v, %v", text, entries, err)
		}
	}
	_, err := parseIndex([]byte("entries:\n"+dense), "dense")
	wantError(t, err, "too big")
}

func TestManyCallersShareOneDownloadAndOneFailure(t *testing.T) {
	server, store := sourcetest.NewRepository(t, sourcetest.Options{}), newStore(t, Options{CacheDir: t.TempDir()})
	now := time.Now()
	store.artefacts.Now = func() time.Time { return now }
	file := render.FileSource{URL: server.URL + "/a.yaml", SHA256: strings.ToUpper(newArtefact([]byte("right")).Digest)}
	fetchAll := func(wantData string, wantRequests int) {
		var group sync.WaitGroup
		for range 100 {
			group.Go(func() {
				if got, err := store.File(t.Context(), file); string(got.Data) != wantData || (err != nil) != (wantData == "") {
					t.Errorf("got %q, %v; want %q", got.Data, err, wantData)
				}
			})
		}
		if group.Wait(); server.Requests() != wantRequests {
			t.Errorf("%d requests, want %d", server.Requests(), wantRequests)
		}
	}
	server.Put("a.yaml", []byte("wrong"))
	fetchAll("", 1)
	server.Put("a.yaml", []byte("right"))
	fetchAll("", 1)
	now = now.Add(recheckAfter)
	fetchAll("right", 2)
	now = now.Add(time.Hour)
	fetchAll("right", 2)
}

func TestOneCallerGivingUpDoesNotFailTheOthers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	server := newServer(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		<-release
		fmt.Fprint(w, "text")
	})
	store := newStore(t, Options{})
	if _, err := store.File(ctx, render.FileSource{URL: server.URL}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want cancellation", err)
	}
	close(release)
	if got, err := store.File(t.Context(), render.FileSource{URL: server.URL}); err != nil || string(got.Data) != "text" {
		t.Errorf("got %q, %v", got.Data, err)
	}
}

func TestDiskCache(t *testing.T) {
	archive, options := app(t, "1.0.0"), Options{CacheDir: t.TempDir()}
	server := sourcetest.NewRepository(t, sourcetest.Options{}, archive)
	chart := render.ChartSource{Repo: server.URL, Name: "app", Version: "1.0.0"}
	wantChart(t, newStore(t, options), chart, archive)
	stored, err := filepath.Glob(filepath.Join(options.CacheDir, "*"))
	if err != nil || len(stored) != 1 {
		t.Fatal(stored, err)
	}
	if err := os.Truncate(stored[0], 100); err != nil {
		t.Fatal(err)
	}
	wantChart(t, newStore(t, options), chart, archive)
	server.Close()
	wantChart(t, newStore(t, options), chart, archive)
	options.Allow = []string{"example.com"}
	_, err = newStore(t, options).Chart(t.Context(), chart)
	wantError(t, err, "not among the allowed")
}

func TestEndlessDownloadIsCutOff(t *testing.T) {
	server := newServer(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	})
	_, err := newStore(t, Options{}).File(t.Context(), render.FileSource{URL: server.URL})
	wantError(t, err, "size limit of 32 MiB")
}
