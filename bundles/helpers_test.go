package bundles_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func TestMain(m *testing.M) {
	engine.ServeIfChild()
	os.Exit(m.Run())
}

const (
	allFour      = "[{name: aws-ccm}, {name: calico}, {name: aws-ebs-csi}, {name: olm}]"
	controlPlane = "node-role.kubernetes.io/control-plane"
)

// set returns an AddonSet for every cluster in the namespace default.
func set(addons string, more ...string) string {
	return "\n---\napiVersion: fitout.cluster.x-k8s.io/v1alpha1\nkind: AddonSet\nmetadata: {name: all}\nspec:\n  clusters: {selector: {}}\n  addons: " +
		addons + "\n  " + strings.Join(more, "\n  ") + "\n"
}

// shape is a cluster without a class. The zero shape is kubeadm 1.34 on AWS with one IPv4 CIDR.
type shape struct{ controlPlane, spec, infra, network, cidrs, minor, annotations string }

func (s shape) String() string {
	or := func(value, otherwise string) string {
		if value == "" {
			return otherwise
		}
		return value
	}
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c, annotations: {%[7]s}}
spec:
  clusterNetwork: {pods: {cidrBlocks: %[5]s}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: %[1]s, name: c}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: %[3]s, name: c}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: %[1]s
metadata: {name: c}
spec: {version: v%[6]s.0, %[2]s}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: %[3]s
metadata: {name: c}
spec: {region: eu-west-2, network: {%[4]s}}
`, or(s.controlPlane, "KubeadmControlPlane"), s.spec, or(s.infra, "AWSCluster"), s.network, or(s.cidrs, "[10.1.0.0/16]"), or(s.minor, "1.34"), s.annotations)
}

func run(input string, args ...string) (stdout *bytes.Buffer, stderr string, code int) {
	var out, problems bytes.Buffer
	if input != "" {
		args = append(args, "-f", "-")
	}
	code = cli.Run(args, strings.NewReader(input), &out, &problems)
	return &out, problems.String(), code
}

type decision struct {
	Name, Version, Action, Reason string
	Warnings                      []string
}

func planAll(t *testing.T, input string, args ...string) [][]decision {
	t.Helper()
	out, stderr, _ := run(input, append([]string{"plan", "-o", "json"}, args...)...)
	var result struct{ Clusters []struct{ Addons []decision } }
	if err := json.Unmarshal(out.Bytes(), &result); err != nil || len(result.Clusters) == 0 {
		t.Fatalf("plan gave no cluster: %v\n%s", err, stderr)
	}
	var all [][]decision
	for _, c := range result.Clusters {
		all = append(all, c.Addons)
	}
	return all
}

// plan returns the decisions for the first cluster, by add-on.
func plan(t *testing.T, input string) map[string]decision {
	t.Helper()
	byName := map[string]decision{}
	for _, d := range planAll(t, input)[0] {
		byName[d.Name] = d
	}
	return byName
}

// rendered is the objects that land on a cluster, by kind and name.
type rendered map[string]*unstructured.Unstructured

// render uses the official charts and manifests.
func render(t *testing.T, input string) rendered {
	t.Helper()
	return renderWith(t, input, "--mirror", testdata.Mirror(t))
}

// renderOwn is for add-ons that download nothing.
func renderOwn(t *testing.T, input string, args ...string) rendered {
	t.Helper()
	return renderWith(t, input, append(args, "--mirror", t.TempDir())...)
}

func renderWith(t *testing.T, input string, args ...string) rendered {
	t.Helper()
	out, stderr, code := run(input, append([]string{"render", "--manifests"}, args...)...)
	if code != 0 {
		t.Fatalf("render exited with %d:\n%s", code, stderr)
	}
	objects := rendered{}
	for decoder := yaml.NewYAMLOrJSONDecoder(out, 4096); ; {
		u := &unstructured.Unstructured{}
		if err := decoder.Decode(u); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		objects[u.GetKind()+"/"+u.GetName()] = u
	}
}

// field returns a field of an object as JSON.
func (r rendered) field(t *testing.T, object, path string) string {
	t.Helper()
	if r[object] == nil {
		t.Fatalf("%s was not rendered", object)
	}
	value, _, _ := unstructured.NestedFieldNoCopy(r[object].Object, strings.Split(path, ".")...)
	text, err := json.Marshal(value)
	NewWithT(t).Expect(err).To(Succeed())
	return string(text)
}

func (r rendered) pod(t *testing.T, object string) corev1.PodSpec {
	t.Helper()
	var pod corev1.PodSpec
	NewWithT(t).Expect(json.Unmarshal([]byte(r.field(t, object, "spec.template.spec")), &pod)).To(Succeed())
	return pod
}

func (r rendered) pods(t *testing.T) []corev1.PodSpec {
	t.Helper()
	var pods []corev1.PodSpec
	for key, u := range r {
		if u.GetKind() == "Deployment" || u.GetKind() == "DaemonSet" {
			pods = append(pods, r.pod(t, key))
		}
	}
	return pods
}

// node returns a Linux node with one more label and taints written as key:effect.
func node(label, value string, taints ...string) *corev1.Node {
	n := &corev1.Node{}
	n.Labels = map[string]string{corev1.LabelOSStable: "linux", label: value}
	for _, taint := range taints {
		key, effect, _ := strings.Cut(taint, ":")
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffect(effect)})
	}
	return n
}

// newNode is a node before any network or cloud controller has run.
func newNode(label, value string) *corev1.Node {
	return node(label, value, controlPlane+":NoSchedule", "node.kubernetes.io/not-ready:NoSchedule", "node.kubernetes.io/not-ready:NoExecute",
		"node.cloudprovider.kubernetes.io/uninitialized:NoSchedule", "node.cluster.x-k8s.io/uninitialized:NoSchedule", "CriticalAddonsOnly:NoExecute")
}

func fits(pod corev1.PodSpec, n *corev1.Node) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: pod}).Match(n)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), n.Spec.Taints, pod.Tolerations, nil, false)
	return err == nil && matches && !repelled
}
