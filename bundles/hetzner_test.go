package bundles_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	hcloudController = "Deployment/hcloud-cloud-controller-manager"
	hcloudVolumes    = "Deployment/hcloud-csi-controller"
	hcloudBoth       = "[{name: hcloud-ccm}, {name: hcloud-csi}]"
	providedBy       = "instance.hetzner.cloud/provided-by"
)

// onHetzner puts a shape on a HetznerCluster with more in its spec.
func onHetzner(s shape, spec string) string {
	s.infra = "HetznerCluster"
	return strings.Replace(s.String(), "region: eu-west-2, network: {}", "hetznerSecretRef: {name: mine}, "+spec, 1)
}

// hcloudSettings returns the first container's variables, with those from a Secret as SECRET/KEY.
func hcloudSettings(pod corev1.PodSpec) map[string]string {
	settings := map[string]string{}
	for _, v := range pod.Containers[0].Env {
		if settings[v.Name] = v.Value; v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil {
			settings[v.Name] = v.ValueFrom.SecretKeyRef.Name + "/" + v.ValueFrom.SecretKeyRef.Key
		}
	}
	return settings
}

func TestHetznerClassWithBareMetalWorkers(t *testing.T) {
	g := NewWithT(t)
	const files = "platforms/clusters/syself-cluster-api-provider-hetzner--"
	input := string(testdata.Template(t, files+"class.yaml", nil)) + "\n---\n" + string(testdata.Template(t, files+"cluster.yaml", nil)) + set(hcloudBoth)
	objects := render(t, input)
	g.Expect(hcloudSettings(objects.pod(t, hcloudController))).To(Equal(map[string]string{
		"HCLOUD_TOKEN": "hetzner/hcloud", "ROBOT_ENABLED": "true", "ROBOT_USER": "hetzner/robot-user", "ROBOT_PASSWORD": "hetzner/robot-password",
		"HCLOUD_INSTANCES_ADDRESS_FAMILY": "ipv4", "HCLOUD_LOAD_BALANCERS_LOCATION": "hel1", "HCLOUD_METRICS_ENABLED": "false",
	}))
	g.Expect(hcloudSettings(objects.pod(t, hcloudVolumes))).To(HaveKeyWithValue("HCLOUD_TOKEN", "hetzner/hcloud"))
	for _, workload := range []string{hcloudVolumes, "DaemonSet/hcloud-csi-node"} {
		g.Expect(fits(objects.pod(t, workload), node(providedBy, "cloud", controlPlane+":NoSchedule"))).To(BeTrue())
		g.Expect(fits(objects.pod(t, workload), node(providedBy, "robot"))).To(BeFalse())
	}
	g.Expect(objects.field(t, "StorageClass/hcloud-volumes", "allowedTopologies")).To(ContainSubstring(providedBy))

	g.Expect(plan(t, input)["hcloud-ccm"].Warnings).To(BeEmpty())
	g.Expect(plan(t, strings.ReplaceAll(input, "use-hrobot", "other"))["hcloud-ccm"].Warnings).To(ConsistOf(ContainSubstring("hcloud://bm-N")))
}

func TestEveryHetznerChartStartsFirstAndMovesItsImages(t *testing.T) {
	for _, minor := range []string{"1.30", "1.31", "1.32", "1.36"} {
		t.Run(minor, func(t *testing.T) {
			g := NewWithT(t)
			objects := render(t, onHetzner(shape{minor: minor}, "")+set(hcloudBoth, "imageRegistry: example.com/k8s"))
			pod := objects.pod(t, hcloudController)
			wantCloudController(g, pod, controlPlane, "true")
			g.Expect(objects.field(t, hcloudController, "spec.strategy")).To(MatchJSON(oneAtATime))
			g.Expect(objects.field(t, "StorageClass/hcloud-volumes", "allowedTopologies")).To(ContainSubstring(providedBy), "it must outlast the bare-metal pools")
			g.Expect(hcloudSettings(pod)).To(And(HaveKeyWithValue("HCLOUD_TOKEN", "mine/hcloud-token"), Not(HaveKey("ROBOT_ENABLED")), Not(HaveKey("HCLOUD_NETWORK"))))
			for _, pod := range objects.pods(t) {
				g.Expect(pod.Containers).To(HaveEach(HaveField("Image", MatchRegexp(`^example.com/k8s/(hetznercloud|sig-storage)/[-a-z]+:v`))))
			}
		})
	}
}

func TestHetznerPrivateNetworkUnderAHostedControlPlane(t *testing.T) {
	g := NewWithT(t)
	s := shape{controlPlane: "K0smotronControlPlane", cidrs: "['fd00::/56', 10.1.0.0/16]", annotations: withoutProxy}
	objects := render(t, onHetzner(s, "hcloudNetwork: {enabled: true}")+set(hcloudBoth))
	pod := objects.pod(t, hcloudController)
	wantCloudController(g, pod, "worker", "")
	g.Expect(pod.Containers[0].Args).To(ContainElement("--cluster-cidr=10.1.0.0/16"))
	for name, want := range map[string]string{
		"HCLOUD_NETWORK": "mine/network", "HCLOUD_NETWORK_ROUTES_ENABLED": "false", "HCLOUD_INSTANCES_ADDRESS_FAMILY": "dualstack",
		"KUBERNETES_SERVICE_HOST": "api.example.com", "KUBERNETES_SERVICE_PORT": "443",
	} {
		g.Expect(hcloudSettings(pod)).To(HaveKeyWithValue(name, want))
	}
	g.Expect(objects.field(t, "DaemonSet/hcloud-csi-node", "spec.template.spec.volumes")).To(ContainSubstring("/var/lib/k0s/kubelet"))
}

func TestHetznerRoutesOnlyPodsInsideTheNetwork(t *testing.T) {
	for s, want := range map[shape]string{
		{cidrs: "[10.1.128.0/17]"}:              "true",
		{cidrs: "[10.244.0.0/16]"}:              "false",
		{cidrs: "[10.0.0.0/8]"}:                 "false",
		{cidrs: "[10.1.128.0/17, 'fd00::/56']"}: "false",
		{cidrs: "[]"}:                           "false",
		{cidrs: "[10.1.128.0/17]", annotations: "facts.fitout.cluster.x-k8s.io/bare-metal: some"}: "false",
	} {
		objects := render(t, onHetzner(s, "hcloudNetwork: {enabled: true, cidrBlock: 10.0.0.0/15}")+set("[{name: hcloud-ccm}]"))
		NewWithT(t).Expect(hcloudSettings(objects.pod(t, hcloudController))).To(HaveKeyWithValue("HCLOUD_NETWORK_ROUTES_ENABLED", want), s.cidrs)
	}
}

func TestHetznerAdoptsThePlainManifestsSelector(t *testing.T) {
	objects := render(t, onHetzner(shape{}, "")+set(`[{name: hcloud-ccm, values: {selectorLabels:
    {app: hcloud-cloud-controller-manager, app.kubernetes.io/name: null, app.kubernetes.io/instance: null}}}]`))
	NewWithT(t).Expect(objects.field(t, hcloudController, "spec.selector")).To(MatchJSON(`{"matchLabels": {"app": "hcloud-cloud-controller-manager"}}`))
}

func TestHetznerSkips(t *testing.T) {
	g := NewWithT(t)
	const noCopy = "skipCreatingHetznerSecretInWorkloadCluster: true"
	for input, why := range map[string]string{shape{}.String(): "not on Hetzner", onHetzner(shape{}, noCopy): "copied-secret=NAME"} {
		g.Expect(plan(t, input+set(hcloudBoth))).To(And(HaveLen(2), HaveEach(HaveField("Reason", ContainSubstring(why)))))
	}
	own := onHetzner(shape{annotations: "facts.fitout.cluster.x-k8s.io/copied-secret: own, facts.fitout.cluster.x-k8s.io/bare-metal: all"}, noCopy) + set(hcloudBoth)
	g.Expect(plan(t, own)["hcloud-csi"].Reason).To(ContainSubstring("bare metal"))
	g.Expect(hcloudSettings(render(t, own).pod(t, hcloudController))).To(HaveKeyWithValue("ROBOT_USER", "own/hetzner-robot-user"))
}
