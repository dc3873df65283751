package bundles_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

const (
	bothOthers    = "[{name: cert-manager}, {name: metrics-server}]"
	metricsServer = "Deployment/metrics-server"
	webhook       = "Deployment/cert-manager-webhook"
)

func TestMetricsServerSkipsWhereThereIsOne(t *testing.T) {
	for s, want := range map[shape]string{
		{}:                                   "Deliver",
		{controlPlane: "KamajiControlPlane"}: "Deliver",
		{controlPlane: "TalosControlPlane"}:  "Deliver",
		{controlPlane: "RKE2ControlPlane"}:   "Skip",
		{controlPlane: "RKE2ControlPlane", spec: "serverConfig: {disableComponents: {pluginComponents: [rke2-metrics-server]}}"}: "Deliver",
		{controlPlane: "KThreesControlPlane"}: "Skip",
		{controlPlane: "KThreesControlPlane", spec: "kthreesConfigSpec: {serverConfig: {disableComponents: [metrics-server]}}"}:                                           "Deliver",
		{controlPlane: "KThreesControlPlane", spec: "kthreesConfigSpec: {files: [{path: /etc/rancher/k3s/config.yaml.d/a.yaml, content: 'disable+: [metrics-server]'}]}"}: "Deliver",
		{controlPlane: "K0smotronControlPlane"}: "Skip",
		{controlPlane: "K0sControlPlane", spec: "k0sConfigSpec: {args: ['--disable-components=helm,metrics-server']}"}: "Deliver",
		{controlPlane: "AWSManagedControlPlane"}:                                           "Deliver",
		{controlPlane: "AWSManagedControlPlane", spec: "addons: [{name: metrics-server}]"}: "Skip",
		{controlPlane: "AzureManagedControlPlane"}:                                         "Skip",
		{controlPlane: "GCPManagedControlPlane"}:                                           "Skip",
		{controlPlane: "ROSAControlPlane"}:                                                 "Skip",
		{controlPlane: "VCluster"}:                                                         "Skip",
		{controlPlane: "OtherManagedControlPlane"}:                                         "Skip",
		{controlPlane: "OtherManagedControlPlane", annotations: "facts.fitout.cluster.x-k8s.io/metrics-server: none"}: "Deliver",
	} {
		NewWithT(t).Expect(plan(t, s.String()+set(bothOthers))["metrics-server"].Action).To(Equal(want), s.String())
	}
}

func TestOthersOnKubeadm(t *testing.T) {
	g, objects := NewWithT(t), render(t, shape{}.String()+set(bothOthers, "imageRegistry: r.example.com/k8s"))
	g.Expect(objects).To(HaveKey("CustomResourceDefinition/certificates.cert-manager.io"))
	g.Expect(objects.pod(t, metricsServer).Containers[0].Args).To(ContainElement("--kubelet-insecure-tls"))
	g.Expect(objects.pods(t)).To(And(HaveLen(4), HaveEach(And(
		HaveField("HostNetwork", false), HaveField("Containers", HaveEach(HaveField("Image", HavePrefix("r.example.com/k8s/"))))))))
	g.Expect(objects.pod(t, "Deployment/cert-manager").Containers[0].Args).To(ContainElement(ContainSubstring("=r.example.com/k8s/jetstack/cert-manager-acmesolver:")))
}

func TestEKSReachesOthersWithoutItsOwnCNI(t *testing.T) {
	for spec, onHost := range map[string]bool{"": false, "vpcCni: {disable: true}": true} {
		g, objects := NewWithT(t), render(t, shape{controlPlane: "AWSManagedControlPlane", spec: spec}.String()+set(bothOthers))
		for _, name := range []string{metricsServer, webhook} {
			pod := objects.pod(t, name)
			g.Expect(pod.HostNetwork).To(Equal(onHost))
			g.Expect(pod.Containers[0].Ports[0].ContainerPort != 10250).To(Equal(onHost))
			g.Expect(pod.Containers[0].Args).NotTo(ContainElement("--kubelet-insecure-tls"))
		}
	}
}

// An adoption climbs through old charts, which know only installCRDs. Later ones refuse it beside crds.enabled.
func TestAnOldCertManagerGetsItsCRDs(t *testing.T) {
	for version, want := range map[string]bool{"v1.14.7": true, "v1.15.0": false} {
		mirror := t.TempDir()
		old := &chart.Chart{
			Metadata:  &chart.Metadata{APIVersion: "v2", Name: "cert-manager", Version: version},
			Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {old: '{{ .Values.installCRDs }}'}}")}},
		}
		NewWithT(t).Expect(chartutil.Save(old, mirror)).Error().To(Succeed())
		objects := renderWith(t, shape{}.String()+set("[{name: cert-manager, version: "+version+"}]"), "--mirror", mirror)
		NewWithT(t).Expect(objects.field(t, "ConfigMap/a", "data.old") == `"true"`).To(Equal(want), version)
	}
}
