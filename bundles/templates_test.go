package bundles_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	planning "github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// realTemplates reads the providers' templates, by the ends of their names, for one Kubernetes minor.
func realTemplates(t *testing.T, files string, minor int) (input string, paths []string) {
	t.Helper()
	variables := map[string]string{
		"CLUSTER_NAME": "c", "CLUSTER_CLASS_NAME": "k", "AWS_REGION": "eu-west-2", "CLUSTER_NAMESPACE": "default", "CLUSTER_CLASS_NAMESPACE": "default", "NODE_REPLICAS": "2",
	}
	env, err := os.ReadFile(testdata.Path(t, "platforms", "clusters", "example.env"))
	NewWithT(t).Expect(err).To(Succeed())
	for line := range strings.Lines(string(env)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[name] = value
	}
	version := fmt.Sprintf("v1.%d.1", minor)
	for _, prefix := range []string{"", "AWS_", "AWS_EKS_", "AZURE_AKS_", "GCP_"} {
		variables[prefix+"KUBERNETES_VERSION"] = version
	}
	variables["RKE2_KUBERNETES_VERSION"], variables["AZURE_RKE2_KUBERNETES_VERSION"] = version+"+rke2r1", version+"+rke2r1"
	all := templatePaths(t)
	for name := range strings.FieldsSeq(files) {
		path := all[slices.IndexFunc(all, func(path string) bool { return strings.HasSuffix(path, "-"+name+".yaml") })]
		input, paths = input+"\n---\n"+string(testdata.Template(t, path, variables)), append(paths, path)
	}
	// Two of them give the version outright.
	return strings.NewReplacer("version: v1.36.0", "version: "+version, "version: v1.34.1}", "version: "+version+"}").Replace(completed(files, input)), paths
}

func templatePaths(t *testing.T) (paths []string) {
	t.Helper()
	for _, folder := range []string{"clusters", "platforms/clusters"} {
		found, err := filepath.Glob(filepath.Join(testdata.Path(t, folder), "*.yaml"))
		NewWithT(t).Expect(err).To(Succeed())
		for _, path := range found {
			paths = append(paths, folder+"/"+filepath.Base(path))
		}
	}
	return paths
}

// versionsByMinor is what a new cluster gets on Kubernetes 1.30 to 1.36.
var versionsByMinor = map[string]string{
	"aws-ccm":              "v1.30.10 v1.31.9 v1.32.8 v1.33.4 v1.34.3 v1.35.2 v1.36.1",
	"aws-ebs-csi":          strings.Repeat("2.64.0 ", 7),
	"azure-ccm":            "v1.30.15 v1.31.12 v1.32.17 v1.33.12 v1.34.9 v1.35.4 v1.36.0",
	"azure-disk-csi":       strings.Repeat("1.34.5 ", 7),
	"cilium":               "1.18.12 1.19.6 1.19.6 1.19.6 1.19.6 1.20.0 1.20.0",
	"gcp-ccm":              "v30.0.0 v30.0.0 v32.2.5 v33.4.0 v34.2.0 v35.0.2 v36.0.7",
	"hcloud-ccm":           "1.26.0 1.29.2 1.30.1 1.35.0 1.35.0 1.35.0 1.35.0",
	"hcloud-csi":           "2.17.0 2.18.1 2.20.2 2.22.1 2.22.1 2.22.1 2.22.1",
	"openstack-ccm":        "2.30.5 2.31.3 2.32.0 2.33.1 2.34.2 2.35.0 2.36.0",
	"openstack-cinder-csi": "2.30.3 2.31.7 2.32.2 2.33.1 2.34.3 2.35.0 2.36.0",
	"vsphere-ccm":          "v1.30.0 v1.31.0 1.32.2 1.33.0 1.34.0 1.35.1 1.36.0",
	"vsphere-csi":          "v3.3.1 " + strings.Repeat("v3.7.3 ", 6),
}

func TestOneSetSuitsEveryRealTemplate(t *testing.T) {
	previewer := preview.New(engine.Local(), fixture.Folder(t, testdata.Mirror(t)))
	var covered []string
	for files, want := range map[string]string{
		"aws-kubeadm-class aws-kubeadm-cluster":                 "aws-ccm aws-ebs-csi cilium",
		"aws-kubeadm-class-v1beta1 aws-kubeadm-cluster-v1beta1": "aws-ccm aws-ebs-csi cilium",
		"flatcar-ignition":                                "aws-ccm aws-ebs-csi cilium",
		"aws--machinepool":                                "aws-ccm aws-ebs-csi cilium",
		"aws-rke2-class aws-rke2-cluster":                 "aws-ccm aws-ebs-csi",
		"aws-eks-class aws-eks-cluster":                   "aws-ebs-csi",
		"azure-aks-class azure-aks-cluster":               "",
		"azure-rke2-class azure-rke2-cluster":             "azure-ccm azure-disk-csi cilium",
		"gcp-kubeadm-class gcp-kubeadm-cluster":           "gcp-ccm cilium",
		"hetzner--class hetzner--cluster":                 "hcloud-ccm hcloud-csi cilium",
		"openstack--flatcar":                              "openstack-ccm openstack-cinder-csi cilium",
		"vsphere--ignition":                               "vsphere-ccm vsphere-csi cilium",
		"vsphere-kubeadm-class vsphere-kubeadm-cluster":   "vsphere-ccm vsphere-csi cilium",
		"hosted-vsphere-class":                            "vsphere-ccm vsphere-csi cilium",
		"hosted-proxmox-cluster":                          "cilium",
		"docker-kubeadm-class docker-kubeadm-cluster":     "cilium",
		"docker-rke2-class docker-rke2-cluster":           "",
		"capd-quick-start-class capd-machinepool-cluster": "cilium",
	} {
		for minor := 30; minor <= 36; minor++ {
			input, paths := realTemplates(t, files, minor)
			covered = append(covered, paths...)
			t.Run(fmt.Sprintf("%s on 1.%d", files, minor), func(t *testing.T) {
				g := NewWithT(t)
				tree := fixture.Tree(t, input, set("[{name: cloud-controller}, {name: cloud-storage}, {name: cilium}]"))
				for i := range tree.Secrets {
					tree.Secrets[i].Labels = map[string]string{v1alpha1.SourceLabel: "true"} // the one step that a user must take
				}
				w, err := preview.FromTree(tree)
				g.Expect(err).To(Succeed())
				w.UseEngine(t.Context(), engine.Local())
				if c := w.Clusters[0]; strings.HasPrefix(files, "vsphere-kubeadm") { // its identity is cluster-wide
					g.Expect(previewer.Cluster(t.Context(), w, c).Plan.Addons).To(ContainElement(HaveField("Message", ContainSubstring("cluster-wide identity"))))
					c.Annotations = map[string]string{v1alpha1.FactPrefix + "identity-secret": "vcenter"}
				}
				result := previewer.Cluster(t.Context(), w, w.Clusters[0])
				g.Expect(result.Plan.Addons).To(HaveLen(3))
				var delivered []string
				for _, d := range result.Plan.Addons {
					g.Expect(d.Action).NotTo(Equal(planning.Error), "%s: %s", d.Name, d.Message)
					if d.Action == planning.Deliver {
						delivered = append(delivered, d.Name)
						g.Expect(d.Target.Version).To(Equal(strings.Fields(versionsByMinor[d.Name])[minor-30]), d.Name)
						wantRunnable(t, result, d)
					}
				}
				g.Expect(delivered).To(ConsistOf(strings.Fields(want)))
			})
		}
	}
	NewWithT(t).Expect(covered).To(ContainElements(templatePaths(t)))
}

// wantRunnable checks that an add-on's Linux pods have a node on a cluster of one, and write nothing that Flatcar keeps read-only.
func wantRunnable(t *testing.T, result preview.Result, d planning.Decision) {
	t.Helper()
	g, objects, facts := NewWithT(t), rendered{}, result.View.Facts
	for _, release := range result.Releases[d.Name] {
		for _, object := range release.Objects {
			u, err := object.Unstructured()
			g.Expect(err).To(Succeed())
			objects[object.Kind+"/"+object.Name] = u
		}
	}
	label, value, taints := controlPlane, "", []string{controlPlane + ":NoSchedule"}
	if facts.Hosted {
		label, taints = "worker", nil
	} else if facts.Distribution == "rke2" {
		value = "true"
	}
	if d.Revision.Addon.Bootstrap {
		taints = append(taints, "node.kubernetes.io/not-ready:NoSchedule", "node.cloudprovider.kubernetes.io/uninitialized:NoSchedule")
	}
	g.Expect(objects.pods(t)).NotTo(BeEmpty(), d.Name)
	for _, pod := range objects.pods(t) {
		name := d.Name + ": " + pod.Containers[0].Name
		if pod.NodeSelector[corev1.LabelOSStable] == "windows" {
			continue
		}
		g.Expect(fits(pod, node(label, value, taints...))).To(BeTrue(), name)
		g.Expect(pod.HostNetwork || !d.Revision.Addon.Bootstrap).To(BeTrue(), name)
		for _, volume := range pod.Volumes {
			g.Expect(volume.HostPath == nil || !strings.HasPrefix(volume.HostPath.Path, "/usr")).To(BeTrue(), "%s mounts %v", name, volume.HostPath)
		}
	}
	if d.Name == "cilium" {
		g.Expect(ciliumConfig(t, objects)).To(HaveKeyWithValue("cluster-pool-ipv4-cidr", facts.PodCIDRs[0]))
	}
}
