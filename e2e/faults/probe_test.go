//go:build e2e

package faults

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

// probeChart shows its version and its value in a ConfigMap. Helm's work on it lasts until its hook's Job ends.
const probeChart = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.Version }}
  value: {{ .Values.value | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {matchLabels: {app: probe}}
  template:
    metadata: {labels: {app: probe}}
    spec: {containers: [{name: main, image: probe}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-hook
  annotations: {helm.sh/hook: "post-install,post-upgrade"}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: probe}]}
`

func probeVersion(number int) string { return fmt.Sprintf("1.0.%d", number) }

func (w world) probeValue() string { return fmt.Sprintf("value-%d", w.value) }

// probeAddon is an Addon for the probe chart, whose release has the add-on's name.
func (w world) probeAddon(name string) string {
	return fmt.Sprintf(`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: %[1]s}
spec:
  namespace: default
  dependsOn: [cni]
  versions: [{version: %[2]s}]
  steps: [{name: chart, releaseName: %[1]s, helm: {repo: %[3]q, chart: probe}}]
`, name, probeVersion(1), w.Mirror.URL)
}

// publish puts a new version of the probe chart in the repository, and starts its rollout.
func (w world) publish() {
	w.chart++
	version := probeVersion(w.chart)
	archive := sourcetest.Package(w.T, "probe", version, map[string]string{"templates/all.yaml": probeChart})
	w.Must(os.WriteFile(filepath.Join(w.mirrorDir, "probe-"+version+".tgz"), archive, 0o600))
	w.Must(w.Mirror.Reindex())
	w.change()
}

// change starts the rollout of a new value.
func (w world) change() {
	w.value++
	w.applySet()
}

// embedsProbe has the probe shared on Fleet 0.12 too, where a HelmApp is not.
func (w world) embedsProbe() bool { return w.Share && w.HelmKind == "HelmApp" }

func (w world) applySet() {
	w.Apply("prod", w.probeAddon("probe")+fmt.Sprintf(`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: base}
spec:
  clusters: {selector: {}}
  rollout: {maxInFlight: 50%%}
  addons: [{name: aws-ccm}, {name: calico}, {name: probe, version: %s, values: {value: %s}, %s}]
`, probeVersion(w.chart), w.probeValue(), map[bool]string{true: "chartDelivery: Embed"}[w.embedsProbe()]))
}
