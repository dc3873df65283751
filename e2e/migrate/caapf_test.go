//go:build e2e

package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const legacyBundle = `
apiVersion: fleet.cattle.io/v1alpha1
kind: Bundle
metadata: {name: legacy, namespace: prod}
spec:
  defaultNamespace: default
  keepResources: true
  helm: {releaseName: running}
  targets: [{clusterSelector: {matchLabels: {widgets: "yes"}}}]
  resources:
    - name: settings.yaml
      content: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: legacy}
        data: {a: b}
`

// offABundle takes the steps that docs/migrate.md gives for CAAPF's time, from a Bundle that is already protected.
func offABundle(w *world) {
	w.Apply("prod", legacyBundle)
	settings := rig.Object("v1", "ConfigMap", "default/legacy")
	w.Eventually("Fleet to deliver the Bundle", func(ctx context.Context) error { return w.one.Client.Get(ctx, rig.Key("default/legacy"), settings) })
	converted := w.Fitout(legacyBundle, "convert", "-f", "-")
	if converted.Code != 0 {
		w.T.Fatalf("convert: %+v", converted)
	}
	w.Apply("prod", converted.Stdout)
	w.AwaitState(first, v1alpha1.StateReady, "legacy")
	old := rig.Object(rig.FleetAPI, "Bundle", "prod/legacy")
	w.Must(w.Management.Client.Delete(w.T.Context(), old))
	w.AwaitGone(w.Management, old)
	w.Consistently("the release", 2*time.Second, func(context.Context) error {
		if uid := w.live(w.one, settings).GetUID(); uid != settings.GetUID() {
			return errors.New("its object was created anew")
		}
		deployed := w.List(w.one.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm", "name": "running", "status": "deployed"})
		if len(deployed) != 1 || deployed[0].GetLabels()["version"] == "1" {
			return fmt.Errorf("want one upgraded release, got %d", len(deployed))
		}
		return nil
	})
}
