package sourcetest

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Options say how a server is protected. The zero value is plain HTTP, open to all.
type Options struct {
	Username, Password string
	TLS                bool
	// Tokens makes a registry exchange the password for a bearer token, as public registries do.
	Tokens bool
}

// Server is a repository or a registry. It stops when the test ends.
type Server struct {
	// URL is what goes in a helm step's repo.
	URL string
	// CA is the PEM certificate to trust, with Options.TLS.
	CA []byte

	options  Options
	server   *httptest.Server
	requests atomic.Int64
	content  sync.Map
}

type served struct {
	mediaType string
	data      []byte
}

const bearerToken = "sourcetest-token"

// NewRepository starts a Helm repository that holds the archives.
func NewRepository(t testing.TB, options Options, archives ...[]byte) *Server {
	t.Helper()
	s := start(t, options)
	named := map[string][]byte{}
	for _, archive := range archives {
		metadata := metadataOf(t, archive)
		name := metadata.Name + "-" + metadata.Version + ".tgz"
		named[name] = archive
		s.Put(name, archive)
	}
	index, _ := Index(named) // metadataOf has read each archive
	s.Put("index.yaml", index)
	return s
}

// NewRegistry starts an OCI registry that holds each archive as URL/<chart>:<version>.
func NewRegistry(t testing.TB, options Options, archives ...[]byte) *Server {
	t.Helper()
	s := start(t, options)
	s.URL = "oci://" + s.server.Listener.Addr().String() + "/charts"
	s.Put("v2/", []byte("{}"))
	tags := map[string][]string{}
	for _, archive := range archives {
		metadata := metadataOf(t, archive)
		base, tag := "v2/charts/"+metadata.Name, strings.ReplaceAll(metadata.Version, "+", "_")
		blob := func(mediaType string, data []byte) map[string]any {
			s.Put(base+"/blobs/sha256:"+hexDigest(data), data)
			return map[string]any{"mediaType": mediaType, "digest": "sha256:" + hexDigest(data), "size": len(data)}
		}
		const manifestType = "application/vnd.oci.image.manifest.v1+json"
		manifest := served{manifestType, mustJSON(t, map[string]any{
			"schemaVersion": 2, "mediaType": manifestType,
			"config": blob("application/vnd.cncf.helm.config.v1+json", mustJSON(t, metadata)),
			"layers": []any{blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)},
		})}
		s.content.Store("/"+base+"/manifests/"+tag, manifest)
		s.content.Store("/"+base+"/manifests/sha256:"+hexDigest(manifest.data), manifest)
		tags[base] = append(tags[base], tag)
		s.Put(base+"/tags/list", mustJSON(t, map[string]any{"tags": tags[base]}))
	}
	return s
}

// Put serves data at a path, which has no leading slash, in place of what was there.
func (s *Server) Put(path string, data []byte) {
	s.content.Store("/"+path, served{"application/octet-stream", data})
}

// Requests counts the requests so far.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// Close switches the server off before the test ends.
func (s *Server) Close() { s.server.Close() }

func start(t testing.TB, options Options) *Server {
	s := &Server{options: options}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.server.StartTLS()
		s.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})
	} else {
		s.server.Start()
	}
	s.URL = s.server.URL
	t.Cleanup(s.Close)
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	username, password, _ := r.BasicAuth()
	admitted := s.options.Password == "" || username == s.options.Username && password == s.options.Password
	challenge := `Basic realm="sourcetest"`
	item, found := s.content.Load(r.URL.Path)
	if s.options.Tokens && r.URL.Path == "/token" {
		item, found = served{"application/json", []byte(`{"token":"` + bearerToken + `"}`)}, true
	} else if s.options.Tokens {
		admitted = r.Header.Get("Authorization") == "Bearer "+bearerToken
		challenge = `Bearer realm="` + s.server.URL + `/token",service="sourcetest"`
	}
	switch {
	case !admitted:
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		http.NotFound(w, r)
	default:
		content := item.(served)
		w.Header().Set("Content-Type", content.mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(content.data)))
		w.Header().Set("Docker-Content-Digest", "sha256:"+hexDigest(content.data))
		_, _ = w.Write(content.data) // The client may have gone.
	}
}

func mustJSON(t testing.TB, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
