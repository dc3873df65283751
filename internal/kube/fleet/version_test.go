package fleet

import (
	"testing"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

func TestAVersionThatFleetCannotResolveIsEmbedded(t *testing.T) {
	for version, want := range map[string]Kind{"1.2.3": KindHelmOp, "v1.2.3-rc.1": KindHelmOp, "2024.01.5": KindBundle, "v1.02.3": KindBundle} {
		for _, repo := range []string{"https://charts.example.com", "oci://registry.example.com"} {
			for _, mirror := range []string{"", "https://mirror.example.com"} {
				release := render.Release{Chart: &render.Chart{Source: render.ChartSource{Repo: repo, Name: "app", Version: version}, Name: "app", Version: version}}
				if got := (Request{Revision: &revision.Revision{}, HelmKind: KindHelmOp, MirrorURL: mirror}).kindOf(release); got != want {
					t.Errorf("%s from %s, mirror %q: got %s, want %s", version, repo, mirror, got, want)
				}
			}
		}
	}
}
