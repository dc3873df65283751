//go:build e2e

// Package operators brings clusters up with the real scheduler, workload controllers and operators. Only kubelets and the cloud are simulated.
package operators

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	controlPlanes = "controlplane.cluster.x-k8s.io/v1beta2"
	// calico is the version whose operator the lab builds.
	calico = "name: calico, version: v3.32.1"
)

// cluster is alone in the namespace of its name.
type cluster struct {
	*rig.Rig
	w   *lab.Workload
	key string
}

func newCluster(r *rig.Rig, name string, edit *strings.Replacer) cluster {
	c := cluster{Rig: r, w: r.NewWorkload(lab.WorkloadOptions{Name: name, Nodes: true}), key: name + "/c"}
	r.Apply(name, edit.Replace(rig.Cluster{Key: c.key}.YAML()))
	r.Must(c.w.Attach(r.T.Context(), name, "c"))
	return c
}

// stop ends the API server first, so that no operator of OLM can start again and take the port that the next agent needs.
func (c cluster) stop() {
	c.w.StopServer()
	c.w.StopAgent()
}

func (c cluster) in(t *testing.T) cluster { return cluster{c.In(t), c.w, c.key} }

func (c cluster) give(set string, entries ...string) {
	c.Apply(c.w.Name, fmt.Sprintf("---\n{apiVersion: %s, kind: AddonSet, metadata: {name: %s}, spec: {clusters: {selector: {}}, rollout: {soak: 0s}, addons: [{%s}]}}",
		v1alpha1.GroupVersion, set, strings.Join(entries, "}, {")))
}

func (c cluster) define(addon, spec string) {
	c.Apply(c.w.Name, fmt.Sprintf("---\n{apiVersion: %s, kind: Addon, metadata: {name: %s}, spec: {%s}}", v1alpha1.GroupVersion, addon, spec))
}

func (c cluster) giveBuiltins(calico string) {
	c.give("builtins", "name: aws-ccm", calico, "name: aws-ebs-csi", "name: olm")
}

func (c cluster) awaitMessage(addon string, state v1alpha1.State, text string) {
	c.T.Helper()
	c.AwaitAddon(c.key, addon, fmt.Sprintf("%s with %q", state, text), func(s v1alpha1.AddonStatus) bool { return s.State == state && strings.Contains(s.Message, text) })
}

// awaitNode waits until a Node has only those taints. One that is not ready has a taint for that.
func (c cluster) awaitNode(name string, taints ...string) {
	c.T.Helper()
	c.Eventually(fmt.Sprintf("Node %s to have the taints %v", name, taints), func(ctx context.Context) error {
		var node corev1.Node
		err := c.w.Client.Get(ctx, rig.Key(name), &node)
		if err == nil && !slices.EqualFunc(node.Spec.Taints, taints, func(t corev1.Taint, key string) bool { return t.Key == key }) {
			err = fmt.Errorf("it has %v", node.Spec.Taints)
		}
		return err
	})
}

func TestBringUp(t *testing.T) {
	artefacts := t.TempDir()
	const chart = "cert-manager-v1.21.1.tgz"
	if err := errors.Join(os.CopyFS(artefacts, os.DirFS(testdata.Path(t, "upstream"))),
		os.Symlink(testdata.Path(t, "platforms/upstream/"+chart), filepath.Join(artefacts, chart))); err != nil {
		t.Fatal(err)
	}
	r := rig.Start(t, rig.Options{
		MirrorDir: artefacts, ManagerArgs: []string{"--health-interval=2s"},
		Lab: lab.Options{CRDs: lab.ProviderCRDs(controlPlanes, "RKE2ControlPlane", "KamajiControlPlane")},
	})

	t.Run("hosted", func(t *testing.T) {
		c := newCluster(r.In(t), "hosted", strings.NewReplacer("KubeadmControlPlane", "KamajiControlPlane",
			"spec: {version: v1.34.3}", "spec: {version: v1.34.3, addons: {kubeProxy: {}}}"))
		c.Must(c.w.Join(t.Context(), "worker", lab.Worker))
		c.give("builtins", "name: aws-ccm", calico)
		c.awaitNode("worker")
		t.Run("cert-manager", func(t *testing.T) { c.in(t).issue() })
	})

	t.Run("kubeadm", func(t *testing.T) {
		c := newCluster(r.In(t), "kubeadm", strings.NewReplacer())
		defer c.stop()
		c.Must(c.w.Apply(t.Context(), "kube-system", []byte(`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config}, data: {ClusterConfiguration: "networking:\n  podSubnet: 192.168.0.0/16\n"}}`)))
		c.bringUp(lab.KubeadmControlPlane, "node-role.kubernetes.io/control-plane")
		t.Run("a Subscription", func(t *testing.T) { c.in(t).subscribe() })
		t.Run("a degraded Calico", func(t *testing.T) { c.in(t).degradeCalico() })
	})

	t.Run("RKE2", func(t *testing.T) {
		c := newCluster(r.In(t), "rke2", strings.NewReplacer("KubeadmControlPlane", "RKE2ControlPlane",
			"spec: {version: v1.34.3}", "spec: {version: v1.34.3+rke2r1, serverConfig: {cni: none, cloudProviderName: external}}"))
		defer c.stop()
		// Calico's operator knows RKE2 by this Service, and then writes that into the Installation.
		c.Must(c.w.Apply(t.Context(), "kube-system", []byte("---\n{apiVersion: v1, kind: Service, metadata: {name: rke2-coredns-rke2-coredns}, spec: {ports: [{port: 53}]}}")))
		c.bringUp(lab.RKE2Server, "CriticalAddonsOnly")
		if provider := rig.Field(c.Get(c.w.Server, "operator.tigera.io/v1", "Installation", "default"), "spec.kubernetesProvider"); provider != `"RKE2"` {
			t.Errorf("the operator has left the provider at %s, so it has caused no drift to ignore", provider)
		}
	})
}

// bringUp goes from one tainted Node that is not ready to every built-in ready, and staying so.
func (c cluster) bringUp(first lab.NodeKind, ownTaint string) {
	ctx := c.T.Context()
	c.Must(c.w.Join(ctx, "first", first))
	c.awaitNode("first", ownTaint, lab.CloudTaint, corev1.TaintNodeNotReady)
	c.w.PauseCloud(true)
	c.giveBuiltins(calico)
	c.awaitNode("first", ownTaint, lab.CloudTaint)
	c.Must(c.w.StartAgent(ctx))
	c.awaitMessage("aws-ccm", v1alpha1.StateWaiting, "Node first is not ready")
	c.w.PauseCloud(false)
	c.awaitNode("first", ownTaint)
	c.AwaitState(c.key, v1alpha1.StateReady, "aws-ccm", "calico", "aws-ebs-csi")
	c.AwaitReason(c.key, "olm", v1alpha1.ReasonUnhealthy) // it tolerates no taint

	since := c.Record(c.key).Status.Addon("aws-ccm").Since
	c.w.PauseCloud(true)
	c.Must(c.w.Join(ctx, "worker", lab.Worker))
	c.Consistently("a Node that is just joining leaves the CCM ready", 5*time.Second, func(context.Context) error {
		if now := c.Record(c.key).Status.Addon("aws-ccm"); now.State != v1alpha1.StateReady || !now.Since.Equal(since) {
			return fmt.Errorf("it is %s since %s: %s", now.State, now.Since, now.Message)
		}
		return nil
	})
	c.w.PauseCloud(false)
	c.awaitNode("worker")
	c.AwaitState(c.key, v1alpha1.StateReady, "olm")
	c.awaitRest("aws-ccm", "calico", "aws-ebs-csi", "olm")
	for _, object := range [][3]string{
		{"operator.tigera.io/v1", "Installation", "default"}, {"operators.coreos.com/v1alpha1", "ClusterServiceVersion", "olm/packageserver"},
	} {
		if c.Get(c.w.Server, object[0], object[1], object[2]).GetGeneration() < 2 {
			c.T.Errorf("no operator has edited the spec of %s %s", object[1], object[2])
		}
	}
}

// awaitRest waits until those built-ins have stayed ready, with no drift and no new Helm revision, for longer than the agent takes
// to notice drift. An operator makes its edit again whenever that is repaired, so with one that counts as drift this never comes.
func (c cluster) awaitRest(builtins ...string) {
	var revisions []string
	since := time.Now()
	c.Eventually("the built-ins to come to rest", func(ctx context.Context) error {
		history := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
		c.Must(c.w.Client.List(ctx, &history, client.MatchingLabels{"owner": "helm"}))
		if now := seq.Map(history.Items, func(s metav1.PartialObjectMetadata) string { return s.Name }); !slices.Equal(now, revisions) {
			revisions, since = now, time.Now()
		}
		for _, name := range builtins {
			if s := c.Record(c.key).Status.Addon(name); s == nil {
				return fmt.Errorf("%s has no status", name)
			} else if s.State != v1alpha1.StateReady || len(s.Drifted) > 0 {
				since = time.Now()
				return fmt.Errorf("%s is %s with the drift %v: %s", name, s.State, s.Drifted, s.Message)
			}
		}
		if time.Since(since) < 15*time.Second {
			return fmt.Errorf("Helm has the revisions %v", revisions)
		}
		return nil
	})
	c.T.Logf("Helm has the revisions %v", revisions)
}

// subscribe has the real catalog operator fail to resolve a Subscription, which Kubernetes' usual rules would call ready.
func (c cluster) subscribe() {
	c.define("subscriber", fmt.Sprintf(`namespace: operators,
  steps: [{name: main, manifests: [{inline: "{%[1]s, metadata: {name: s}, spec: {name: absent, source: absent, sourceNamespace: olm}}"}]}],
  healthChecks: [{%[1]s, namespace: operators, name: s, readyWhen: "has(self.status.installedCSV)",
    failedWhen: "self.status.conditions.exists(c, c.type == 'ResolutionFailed' && c.status == 'True')"}]`,
		"apiVersion: operators.coreos.com/v1alpha1, kind: Subscription"))
	c.give("own", "name: subscriber")
	c.awaitMessage("subscriber", v1alpha1.StateFailed, "Subscription operators/s has failed")
}

// degradeCalico makes a change that only the operator refuses, while calico-node runs on. Then it takes that back.
func (c cluster) degradeCalico() {
	c.giveBuiltins(calico + ", values: {installation: {calicoNetwork: {bgp: Disabled}}}")
	c.awaitMessage("calico", v1alpha1.StateWaiting, "IPIP encapsulation requires that BGP is enabled")
	c.giveBuiltins(calico)
	c.AwaitState(c.key, v1alpha1.StateReady, "calico")
}
