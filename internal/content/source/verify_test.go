package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const signedVersion = "1.0.0+b"

// signedChart is testdata/signed.json: what real tools wrote for one chart. Helm 4.2 signed it with the key publisher, and pushed it.
// Cosign 2.5.0 signed it with cosign2 and rsa. Cosign 3.0.4 signed it with cosign3, ed25519 and p384, and attested it with attester.
type signedChart struct {
	Archive, Provenance []byte
	Keys                map[string][]byte
	Registry            map[string]struct {
		Type string
		Data []byte
	}
}

func readSigned(t *testing.T) (s signedChart) {
	text, err := os.ReadFile("testdata/signed.json")
	NewWithT(t).Expect(cmp.Or(err, json.Unmarshal(text, &s))).To(Succeed())
	return s
}

// serve starts a registry, which has each path in place of the one that moved gives for it.
func (s signedChart) serve(t *testing.T, moved func(path string) string) string {
	server := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		item, ok := s.Registry[moved(r.URL.Path[1:])]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", item.Type)
		w.Header().Set("Content-Length", strconv.Itoa(len(item.Data)))
		_, _ = w.Write(item.Data)
	})
	return "oci://" + server.Listener.Addr().String() + "/charts"
}

func unmoved(path string) string { return path }

// from names the chart with a Secret that holds the keys one after the other.
func (s signedChart) from(repo string, keys ...string) render.ChartSource {
	var text []byte
	for _, name := range keys {
		text = append(text, s.Keys[name]...)
	}
	return render.ChartSource{Repo: repo, Name: "app", Version: signedVersion, Keys: &render.Keys{Secret: "ns/keys", Files: map[string][]byte{"file": text}}}
}

func mirrorOf(t *testing.T, chart render.ChartSource) string {
	folder := t.TempDir()
	got, err := newStore(t, Options{}).Chart(t.Context(), chart)
	NewWithT(t).Expect(err).To(Succeed())
	_, err = WriteMirror(folder, []FetchedChart{{chart, got}}, nil)
	NewWithT(t).Expect(err).To(Succeed())
	return folder
}

func wantRefusal(t *testing.T, store *Store, chart render.ChartSource, part string) {
	t.Helper()
	got, err := store.Chart(t.Context(), chart)
	if wantError(t, err, part); got.Data != nil {
		t.Error("the chart comes with its error")
	}
}

func TestSignaturesOfRealTools(t *testing.T) {
	s := readSigned(t)
	registry := s.serve(t, unmoved)
	withReferrers := s.serve(t, func(path string) string {
		if strings.Contains(path, "/manifests/sha256-") && !strings.HasSuffix(path, ".sig") {
			return ""
		}
		return strings.Replace(path, "/referrers/sha256:", "/manifests/sha256-", 1)
	})
	unknown := s.from(registry)
	unknown.Keys.Unknown = true
	mirror := mirrorOf(t, unknown)
	served := newServer(t, http.FileServer(http.Dir(mirror)).ServeHTTP).URL
	for name, c := range map[string]struct{ repo, mirror string }{
		"a registry": {registry, ""}, "one with the referrers API": {withReferrers, ""}, "a mirror": {registry, mirror}, "a served mirror": {registry, served},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore(t, Options{Mirror: c.mirror})
			for _, keys := range []string{
				"publisher.gpg", "publisher.asc", "stranger.asc publisher.asc", "cosign2.pub", "rsa.pub", "cosign3.pub", "ed25519.pub", "p384.pub", "stranger.asc attester.pub cosign3.pub",
			} {
				wantChart(t, store, s.from(c.repo, strings.Fields(keys)...), s.Archive)
			}
			wantRefusal(t, store, s.from(c.repo, "stranger.asc"), "Secret ns/keys: its provenance file: openpgp: signature made by unknown entity")
			wantRefusal(t, store, s.from(c.repo, "attester.pub"), "none of them made its Cosign signatures")
			wantRefusal(t, store, s.from(c.repo), "Secret ns/keys holds no public key")
		})
	}
}

func TestProvenanceOnAWebServer(t *testing.T) {
	s, other := readSigned(t), app(t, signedVersion)
	for want, c := range map[string]struct{ archive, provenance []byte }{
		"":                          {s.Archive, s.Provenance},
		"it has no provenance file": {s.Archive, nil},
		"is not a signed message":   {s.Archive, []byte("<html>")},
		"is not for an archive":     {other, s.Provenance},
		"invalid signature":         {other, bytes.Replace(s.Provenance, []byte(newArtefact(s.Archive).Digest), []byte(newArtefact(other).Digest), 1)},
	} {
		server := sourcetest.NewRepository(t, sourcetest.Options{}, c.archive)
		server.Put("latest.tgz", c.archive)
		if c.provenance != nil {
			server.Put("app-"+signedVersion+".tgz.prov", c.provenance)
			server.Put("latest.tgz.prov", c.provenance)
		}
		inIndex := s.from(server.URL, "publisher.asc")
		for _, chart := range []render.ChartSource{inIndex, {Name: server.URL + "/latest.tgz", Keys: inIndex.Keys}} {
			if want != "" {
				wantRefusal(t, newStore(t, Options{}), chart, want)
				continue
			}
			wantChart(t, newStore(t, Options{Mirror: mirrorOf(t, chart)}), chart, s.Archive)
		}
	}
}

func TestSignaturesDoNotPassToAnotherArchive(t *testing.T) {
	g, s, other := NewWithT(t), readSigned(t), app(t, signedVersion)
	chart := s.from(s.serve(t, unmoved), "cosign2.pub", "cosign3.pub")
	mirror := mirrorOf(t, chart)
	archive := filepath.Join(mirror, "app-"+signedVersion+".tgz")
	g.Expect(os.Remove(filepath.Join(mirror, indexFile))).To(Succeed())
	g.Expect(os.WriteFile(archive, other, 0o600)).To(Succeed())
	wantRefusal(t, newStore(t, Options{Mirror: mirror}), chart, "are not for an archive with the sha256")

	var file cosignFile
	text, err := os.ReadFile(archive + cosignSuffix)
	g.Expect(cmp.Or(err, json.Unmarshal(text, &file))).To(Succeed())
	file.Manifest = bytes.ReplaceAll(file.Manifest, []byte(newArtefact(s.Archive).Digest), []byte(newArtefact(other).Digest))
	text, err = json.Marshal(file)
	g.Expect(cmp.Or(err, os.WriteFile(archive+cosignSuffix, text, 0o600))).To(Succeed())
	wantRefusal(t, newStore(t, Options{Mirror: mirror}), chart, "none of them made its Cosign signatures")
}

func TestACachedCopyIsNotTakenForVerified(t *testing.T) {
	s := readSigned(t)
	server, cache := sourcetest.NewRegistry(t, sourcetest.Options{}, s.Archive), t.TempDir()
	plain := render.ChartSource{Repo: server.URL, Name: "app", Version: signedVersion}
	mirror := mirrorOf(t, plain)
	first := newStore(t, Options{CacheDir: cache})
	for _, store := range []*Store{first, newStore(t, Options{CacheDir: cache}), newStore(t, Options{Mirror: mirror})} {
		wantChart(t, store, plain, s.Archive)
		pinned, unknown := plain, s.from(server.URL)
		pinned.SHA256, unknown.Keys.Unknown = strings.ToUpper(newArtefact(s.Archive).Digest), true
		wantChart(t, store, pinned, s.Archive)
		wantChart(t, store, unknown, s.Archive)
		pinned.SHA256 = strings.Repeat("0", 64)
		wantRefusal(t, store, pinned, "its sha256 is "+newArtefact(s.Archive).Digest)
		wantRefusal(t, store, s.from(server.URL, "cosign2.pub"), "it has no Cosign signature")
	}
	wantRefusal(t, newStore(t, Options{Mirror: mirror}), s.from(server.URL, "publisher.asc"), "with fitout mirror")
}
