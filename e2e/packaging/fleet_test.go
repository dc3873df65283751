//go:build e2e

package packaging

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const exampleBundle = "examples/gitops/bundles/gp3-storage"

// bundle is what these tests read of a Fleet Bundle.
type bundle struct {
	Spec struct {
		Resources []struct {
			Name    string `json:"name"`
			Content string `json:"content"`
		} `json:"resources"`
	} `json:"spec"`
}

// TestWithFleet runs the manager with the arguments of the chart's Deployment, on the clusters of examples/gitops.
func TestWithFleet(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{NoMirror: true, NoManager: true, Lab: lab.Options{
		CRDs: lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "DockerClusterTemplate", "DockerMachineTemplate"),
	}})
	sh := newShell(t, r.Management)
	pod := ofKind[appsv1.Deployment](t, sh.run(sh.helm, "template", "fitout", chart), "Deployment")[0].Spec.Template.Spec
	// The empty mirror keeps the manager from the add-ons' repositories.
	r.StartManager(append(pod.Containers[0].Args[1:], "--cache-dir", t.TempDir(), "--mirror", t.TempDir())...)
	_, err := r.SimulateAgents(nil, nil)
	r.Must(err)
	w := r.NewWorkload(lab.WorkloadOptions{Name: "workload"})

	management := ofKind[bundle](t, sh.run(r.Fleet.CLI, "apply", "--output", "-", "management", "examples/gitops/management"), "Bundle")
	NewWithT(t).Expect(management).To(HaveLen(1))
	r.Apply("", read(t, rig.Repository("examples", "gitops", "gitrepos.yaml")))
	for _, resource := range management[0].Spec.Resources {
		r.Apply("", resource.Content)
	}
	for _, name := range []string{"production", "staging", "sandbox"} {
		r.Must(w.Attach(t.Context(), "clusters", name))
	}

	t.Run("the example bundle lands only on its class", func(t *testing.T) { checkExampleBundle(t, r.In(t)) })
	t.Run("the standalone agent fits a node that is not ready", func(t *testing.T) { checkAgent(t, r.In(t), w) })
	t.Run("the root fleet.yaml installs fitout", func(t *testing.T) { checkRootBundle(t, r.In(t), w) })
	t.Run("the pod is restricted", func(t *testing.T) { checkRestricted(t, r.In(t), pod) })
	t.Run("the roles allow no more than they should", func(t *testing.T) { checkRoles(t, r.In(t)) })
	t.Run("the alerts read metrics that exist", func(t *testing.T) { checkAlerts(t, r.In(t)) })
	t.Run("the example plans", func(t *testing.T) {
		output := r.In(t).Fitout("", "plan", "-f", rig.Repository("examples", "gitops"))
		NewWithT(t).Expect(output).To(And(HaveField("Code", 0), HaveField("Stderr", ""), HaveField("Stdout", ContainSubstring("clusters/sandbox"))))
	})
}

func checkExampleBundle(t *testing.T, r *rig.Rig) {
	r.Eventually("the class labels", func(context.Context) error {
		labelled := r.List(r.Management, rig.FleetAPI, "Cluster", client.HasLabels{"cluster-api.cattle.io/clusterclass-name"})
		if len(labelled) != 3 || slices.ContainsFunc(labelled, func(c unstructured.Unstructured) bool { return rig.Field(&c, "status.namespace") == "null" }) {
			return errors.New("not all three Fleet Clusters are there")
		}
		return nil
	})
	// Fleet gives each Bundle the targets of its GitRepo: here, every cluster.
	targets := write(t, filepath.Join(t.TempDir(), "targets.yaml"), "targets: [{clusterSelector: {}}]\ntargetRestrictions: [{clusterSelector: {}}]\n")
	newShell(t, r.Management).run(r.Fleet.CLI, "apply", "--namespace", "clusters", "--targets-file", targets, "--label", "example=gp3", "workloads", exampleBundle)

	landed := func() (clusters []string) {
		for _, deployment := range r.List(r.Management, rig.FleetAPI, "BundleDeployment", client.MatchingLabels{"example": "gp3"}) {
			clusters = append(clusters, deployment.GetLabels()["fleet.cattle.io/cluster"])
		}
		return clusters
	}
	g := NewWithT(t)
	g.Eventually(landed, "2m", "200ms").Should(ConsistOf("production", "staging"))
	g.Consistently(landed, "2s", "200ms").Should(HaveLen(2))
}

func checkAgent(t *testing.T, r *rig.Rig, w *lab.Workload) {
	var agent appsv1.Deployment
	r.Eventually("Fleet's import", func(ctx context.Context) error {
		return w.Client.Get(ctx, client.ObjectKey{Namespace: lab.FleetNamespace, Name: "fleet-agent"}, &agent)
	})
	pod := agent.Spec.Template.Spec
	node := &corev1.Node{}
	node.Labels = map[string]string{corev1.LabelOSStable: "linux", "node-role.kubernetes.io/control-plane": ""}
	for _, taint := range []string{
		"node-role.kubernetes.io/control-plane:NoSchedule", "node-role.kubernetes.io/master:NoSchedule", "node-role.kubernetes.io/etcd:NoExecute",
		"node.kubernetes.io/not-ready:NoSchedule", "node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/network-unavailable:NoSchedule",
		"node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule", "node.cluster.x-k8s.io/uninitialized:NoSchedule",
		"node.cilium.io/agent-not-ready=true:NoExecute", "CriticalAddonsOnly=true:NoExecute",
	} {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	g := NewWithT(t)
	g.Expect(pod.HostNetwork).To(BeTrue())
	g.Expect(nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: pod}).Match(node)).To(BeTrue())
	taint, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Tolerations, nil, false)
	g.Expect(repelled).To(BeFalse(), "the agent does not tolerate %s", taint.ToString())
	g.Expect(pod.Tolerations).To(HaveEach(HaveField("TolerationSeconds", BeNil())), "the agent must not be evicted while it waits for the network")
}

// checkRootBundle takes the root fleet.yaml through Fleet's own reader, targeting and Helm deployer.
func checkRootBundle(t *testing.T, r *rig.Rig, w *lab.Workload) {
	g, sh, dir := NewWithT(t), newShell(t, r.Management), t.TempDir()
	// The CLI prints no separator between the Bundles of one path.
	printed := strings.ReplaceAll(sh.run(r.Fleet.CLI, "apply", "--output", "-", "fitout", "."), "\napiVersion:", "\n---\napiVersion:")
	objects, err := lab.Decode([]byte(printed))
	r.Must(err)
	// Fleet finds every fleet.yaml below the root. The examples' select a class or nothing, so they stay off the management cluster.
	g.Expect(objects).To(ConsistOf(HaveField("GetName()", "fitout"), HaveField("GetName()", HaveSuffix("gp3-storage")), HaveField("GetName()", "cluster-issuer")))
	root := objects[slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetName() == "fitout" })]
	g.Expect(typed[bundle](t, root).Spec.Resources).To(HaveEach(HaveField("Name", HavePrefix(chart+"/"))), "add the others to .fleetignore")
	r.Must(unstructured.SetNestedSlice(root.Object, []any{map[string]any{"clusterName": "local"}}, "spec", "targets"))
	text, err := yaml.Marshal(root.Object)
	r.Must(err)
	bundleFile := write(t, filepath.Join(dir, "bundle.yaml"), string(text))

	for annotations, image := range map[string]string{
		`{}`: "localhost/fitout:v",
		`{fitout-image-repository: "registry.example.com:5000/fitout", fitout-image-tag: "1.10"}`: "registry.example.com:5000/fitout:1.10",
	} {
		// The label is one that Fleet gives its own cluster. It fills in no template for a cluster without labels.
		r.Apply("fleet-local", fmt.Sprintf("apiVersion: %s\nkind: Cluster\nmetadata: {name: local, labels: {name: local}, annotations: %s}", rig.FleetAPI, annotations))
		targeted := write(t, filepath.Join(dir, "targeted.yaml"), sh.run(r.Fleet.CLI, "target", "--namespace", "fleet-local", "--bundle-file", bundleFile))
		newShell(t, w.Server).run(r.Fleet.CLI, "deploy", "--input-file", targeted)
		manager := typed[appsv1.Deployment](t, r.Get(w.Server, "apps/v1", "Deployment", rig.Namespace+"/fitout"))
		g.Expect(manager.Spec.Template.Spec.Containers[0].Image).To(HavePrefix(image))
	}
	g.Expect(crdDifferences(t.Context(), t, w.Server)).To(BeEmpty())
	expectGate(t, w.Server)
}
