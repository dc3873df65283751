package fleet

import "github.com/fitout-dev/fitout/internal/core/render"

// HelmFor is the Helm of the newest Fleet that has a kind. Only Fleet 0.12 has HelmApps.
func HelmFor(kind Kind) render.Helm {
	if kind == KindHelmApp {
		return render.Helm3
	}
	return render.Helm42
}
