package source

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func TestMirrorRoundTrip(t *testing.T) {
	origin := sourcetest.NewRepository(t, sourcetest.Options{})
	registry := sourcetest.NewRegistry(t, sourcetest.Options{})
	charts := []FetchedChart{
		{render.ChartSource{Repo: origin.URL, Name: "app", Version: "1.0.0"}, newArtefact(app(t, "v1.0.0"))},
		{render.ChartSource{Name: registry.URL + "/app", Version: "2.0.0"}, newArtefact(app(t, "2.0.0"))},
		{render.ChartSource{Name: origin.URL + "/3/chart.tgz"}, newArtefact(app(t, "3.0.0"))},
		{render.ChartSource{Name: origin.URL + "/4/chart.tgz"}, newArtefact(app(t, "4.0.0"))},
	}
	files := []FetchedFile{
		{render.FileSource{URL: origin.URL + "/x/a.yaml?q=1", Addon: "olm", Version: "v1"}, newArtefact([]byte("one"))},
		{render.FileSource{URL: origin.URL + "/a.yaml", Addon: "olm"}, newArtefact([]byte("two"))},
	}
	folder := filepath.Join(t.TempDir(), "new")
	if names, err := WriteMirror(folder, charts[:1], files); err != nil || fmt.Sprint(names) != "[app-v1.0.0.tgz olm-v1/a.yaml olm/a.yaml]" {
		t.Fatal(names, err)
	}
	if _, err := WriteMirror(folder, charts[1:], nil); err != nil {
		t.Fatal(err)
	}
	served := newServer(t, http.FileServer(http.Dir(folder)).ServeHTTP)
	for _, location := range []string{folder, served.URL} {
		store := newStore(t, Options{Mirror: location})
		for _, fetched := range charts {
			wantChart(t, store, fetched.Chart, fetched.Artefact.Data)
		}
		for _, fetched := range files {
			if got, err := store.File(t.Context(), fetched.File); err != nil || got.Digest != fetched.Artefact.Digest {
				t.Errorf("%s: got %q, %v", fetched.File.URL, got.Data, err)
			}
		}
		_, err := store.Chart(t.Context(), render.ChartSource{Repo: origin.URL, Name: "app", Version: "2.5.0"})
		wantError(t, err, "has no app-2.5.0.tgz (the nearest versions are v1.0.0, 2.0.0, 3.0.0, 4.0.0)")
		_, err = store.File(t.Context(), render.FileSource{URL: origin.URL + "/a.yaml", Addon: "olm", SHA256: "00"})
		wantError(t, err, "its sha256 is")
		_, err = store.File(t.Context(), render.FileSource{URL: origin.URL + "/a.yaml", Addon: "olm", Version: "v1/../olm"})
		wantError(t, err, "cannot be the name")
	}
	if n := origin.Requests() + registry.Requests(); n != 0 {
		t.Errorf("the origins got %d requests", n)
	}
	wantChart(t, newStore(t, Options{}), render.ChartSource{Repo: served.URL, Name: "app", Version: "1.0.0"}, charts[0].Artefact.Data)

	swapped := sourcetest.Package(t, "app", "2.0.0", map[string]string{"extra": "x"})
	if err := os.WriteFile(filepath.Join(folder, "app-2.0.0.tgz"), swapped, 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := newStore(t, Options{Mirror: folder}).Chart(t.Context(), charts[1].Chart)
	wantError(t, err, "the index says")
}

func TestWriteMirrorChangesNothingOnBadInput(t *testing.T) {
	folder := t.TempDir()
	good := FetchedChart{render.ChartSource{Repo: "https://charts.example", Name: "app", Version: "1.0.0"}, newArtefact(app(t, "1.0.0"))}
	_, err := WriteMirror(folder, []FetchedChart{good}, []FetchedFile{
		{render.FileSource{URL: "https://files.example/a/install.yaml", Addon: "a"}, newArtefact([]byte("a"))},
		{render.FileSource{URL: "https://files.example/b/install.yaml", Addon: "a"}, newArtefact([]byte("b"))},
	})
	wantError(t, err, "both be a/install.yaml")
	_, err = WriteMirror(folder, []FetchedChart{good, {good.Chart, newArtefact([]byte("<html>"))}}, nil)
	wantError(t, err, "not a valid chart")
	if files, err := os.ReadDir(folder); err != nil || len(files) > 0 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
}

func TestOfficialArtefactsFromAMirror(t *testing.T) {
	store := newStore(t, Options{Mirror: testdata.Path(t, "upstream")})
	for name, version := range map[string]string{"tigera-operator": "v3.31.7", "crd.projectcalico.org.v1": "v3.32.1", "aws-ebs-csi-driver": "2.64.0"} {
		want, err := os.ReadFile(testdata.Path(t, "upstream", name+"-"+version+".tgz"))
		if err != nil {
			t.Fatal(err)
		}
		wantChart(t, store, render.ChartSource{Repo: "https://charts.example", Name: name, Version: version}, want)
	}
	if got, err := store.File(t.Context(), render.FileSource{URL: "https://files.example/v0.46.0/crds.yaml", Addon: "olm", Version: "v0.46.0"}); err != nil || len(got.Data) < 1<<20 {
		t.Errorf("got %d bytes, %v", len(got.Data), err)
	}
}
