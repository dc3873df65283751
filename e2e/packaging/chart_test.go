//go:build e2e

package packaging

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// everything turns on each option that becomes a flag or an object.
const everything = `
image: {repository: registry.example.com/fitout, tag: v1.2.3}
imagePullSecrets: [{name: registry}]
registration: rancher
mapClassNamespaces: true
registerOnlyWithAddons: true
helmKind: Bundle
mirror: "https://mirror.example.com/a: b#c"
allowSources: [a.example.com, "*.example.com"]
watchNamespace: prod
watchFilter: blue
concurrency: 1000000
logVerbosity: 2
extraArgs: [--rescue-after=2m]
extraEnv: [{name: NO_PROXY, value: .svc}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/ssl/certs/private}]
commonLabels: {team: platform}
podLabels: {app.kubernetes.io/name: other}
podAnnotations: {note: "yes"}
priorityClassName: system-cluster-critical
upgradeGate: {extraControlPlanes: [planes.clusters.example.com]}
rbac: {providerGroups: [clusters.example.com]}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true}
grafanaDashboard: {enabled: true, namespace: monitoring}
`

func TestChartLints(t *testing.T) {
	sh := newShell(t, nil)
	sh.run(sh.helm, "lint", "--strict", chart)
	sh.run(sh.helm, "lint", "--strict", chart, "--values", write(t, filepath.Join(t.TempDir(), "values.yaml"), everything))
}

func TestValuesReachTheManager(t *testing.T) {
	g, sh := NewWithT(t), newShell(t, nil)
	text := sh.run(sh.helm, "template", "fitout", chart, "--values", write(t, filepath.Join(t.TempDir(), "values.yaml"), everything))
	deployment := ofKind[appsv1.Deployment](t, text, "Deployment")[0]
	manager := deployment.Spec.Template.Spec.Containers[0]
	g.Expect(manager.Image).To(Equal("registry.example.com/fitout:v1.2.3"))
	g.Expect(manager.Args).To(ConsistOf("manager", "--leader-elect", "--cache-dir=/var/cache/fitout", "--registration=rancher",
		"--map-class-namespaces=true", "--register-only-with-addons=true", "--helm-kind=Bundle", "--mirror=https://mirror.example.com/a: b#c",
		"--allow-source=a.example.com,*.example.com", "--namespace=prod", "--watch-filter=blue", "--concurrency=1000000", "--v=2", "--rescue-after=2m"))
	g.Expect(sh.run(sh.helm, "template", "fitout", chart, "--set", "watchNamespace={prod,classes}")).To(ContainSubstring("- --namespace=prod,classes\n"))
	g.Expect(deployment.Spec.Template.Labels).To(HaveKeyWithValue("app.kubernetes.io/name", "fitout"), "the selector's labels win")
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule", "ConfigMap"} {
		g.Expect(ofKind[metav1.PartialObjectMetadata](t, text, kind)).To(ConsistOf(HaveField("Labels", HaveKeyWithValue("team", "platform"))))
		g.Expect(sh.run(sh.helm, "template", "fitout", chart)).NotTo(ContainSubstring("kind: " + kind))
	}
}

func TestMistakenValuesAreRefused(t *testing.T) {
	g, sh := NewWithT(t), newShell(t, nil)
	for values, named := range map[string]string{
		"registation=rancher":                       "registation",
		"registration=turtles":                      "registration",
		"mirror=/srv/mirror":                        "mirror",
		"goMemoryLimit=1Gi":                         "goMemoryLimit",
		"image.tag=not a tag":                       "tag",
		"image.digest=latest":                       "digest",
		"upgradeGate.extraControlPlanes={planes}":   "extraControlPlanes",
		"rbac.providerGroups={*}":                   "providerGroups",
		"mapClassNamespaces=true,clusterData=false": "needs clusterData",
	} {
		_, stderr, err := sh.try(sh.helm, "template", "fitout", chart, "--set", values)
		g.Expect(err).To(HaveOccurred(), values)
		g.Expect(stderr).To(ContainSubstring(named))
	}
}
