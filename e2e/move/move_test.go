//go:build e2e

// Package move takes a cluster to another management cluster with the real clusterctl.
package move

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

const (
	cluster = "prod/eu-1"
	// Uninstall makes any slip show.
	addons = `
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {all: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b}}"}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {all: "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {a: hidden}}"}
---
apiVersion: v1
kind: Secret
metadata: {name: eu-1-own, labels: {fitout.cluster.x-k8s.io/source: "true"}}
stringData: {all: "{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: hidden}}"}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: app}
spec: {steps: [{name: main, manifests: [{configMap: app}, {secret: token}, {clusterSecret: "{{ .Cluster.metadata.name }}-own"}]}]}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: all}
spec:
  clusters: {selector: {}}
  kubernetesUpgrades: Deny
  addons: [{name: aws-ccm, removalPolicy: Uninstall}, {name: app, removalPolicy: Uninstall}]
  onClusterDeletion: {loadBalancers: Delete}
`
	capiAPI = "cluster.x-k8s.io/v1beta2"
	machine = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine,
  metadata: {name: worker, labels: {cluster.x-k8s.io/cluster-name: eu-1}, finalizers: [machine.cluster.x-k8s.io]},
  spec: {clusterName: eu-1, bootstrap: {dataSecretName: none}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: worker}}}`
	balancer = `{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: LoadBalancer, loadBalancerClass: example.com/other, ports: [{port: 80}]}}`
	// plainBundle has no keepResources: Fleet uninstalls it as soon as it loses its cluster.
	plainBundle = `
apiVersion: fleet.cattle.io/v1alpha1
kind: Bundle
metadata: {name: plain}
spec:
  targets: [{clusterSelector: {matchLabels: {env: prod}}}]
  resources: [{name: plain.yaml, content: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\n"}]
`
)

// management starts a management cluster with what "clusterctl init" leaves behind, and with the user's own Bundle.
func management(t *testing.T) *rig.Rig {
	providers := lab.ProviderCRDs("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider")
	providers[0].Labels = nil
	r := rig.Start(t, rig.Options{Lab: lab.Options{NoHelmController: true, CRDs: providers}})
	r.Apply("capi-system", `{apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3, kind: Provider, metadata: {name: cluster-api}, providerName: cluster-api, type: CoreProvider, version: v1.14.2}`)
	r.Apply("prod", plainBundle)
	r.Must(rig.InstallGate(t.Context(), r.Kubernetes.Helm, r.Management))
	return r
}

func awaitPlainBundle(r *rig.Rig) {
	r.Eventually("the user's own Bundle", func(context.Context) error {
		found := r.List(r.Management, rig.FleetAPI, "BundleDeployment", client.MatchingLabels{"fleet.cattle.io/bundle-name": "plain"})
		if len(found) != 1 || rig.Field(&found[0], "status.ready") != "true" {
			return fmt.Errorf("%d BundleDeployments, not ready", len(found))
		}
		return nil
	})
}

func awaitHold(r *rig.Rig, want bool) {
	r.Eventually(fmt.Sprint("the Machine's hold to be ", want), func(context.Context) error {
		m := r.Get(r.Management, capiAPI, "Machine", "prod/worker")
		if _, hooked := m.GetAnnotations()[v1alpha1.MachineHoldAnnotation]; hooked != want || (m.GetLabels()[v1alpha1.MachineHoldLabel] != "") != want {
			return fmt.Errorf("it has %v and %v", m.GetAnnotations(), m.GetLabels())
		}
		return nil
	})
}

// releaseByHand runs the manual's commands as they are printed.
func releaseByHand(r *rig.Rig) {
	page, err := os.ReadFile("../../docs/lifecycle.md")
	r.Must(err)
	script := regexp.MustCompile("(?s)### Release a hold if fitout is gone.*?```sh(.*?)```").FindSubmatch(page)
	shell := exec.CommandContext(r.T.Context(), "sh", "-ec", string(script[1]))
	shell.Env = []string{"KUBECONFIG=" + r.Management.Kubeconfig, "HOME=" + r.T.TempDir(), "PATH=" + filepath.Dir(r.Kubernetes.Kubectl)}
	if output, err := shell.CombinedOutput(); err != nil {
		r.T.Fatalf("%v\n%s", err, output)
	}
}

func TestClusterctlMove(t *testing.T) {
	capi, err := tools.FindCAPI(t.Context(), t.Output())
	old := management(t)
	old.Must(err)
	w := old.NewWorkload(lab.WorkloadOptions{Name: "eu-1"})
	old.Apply("prod", addons)
	old.AddCluster(rig.Cluster{Key: cluster, Labels: map[string]string{"env": "prod"}}, nil)
	old.Must(w.Attach(t.Context(), "prod", "eu-1"))
	owner := fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Cluster","name":"eu-1","uid":%q}]}}`,
		old.Get(old.Management, "cluster.x-k8s.io/v1beta2", "Cluster", cluster).GetUID())
	old.Patch(old.Management, rig.Object("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", cluster), owner)
	old.Patch(old.Management, rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", cluster), owner)
	// No Cluster API runs, so the test gives what a deletion and clusterctl look for.
	old.Patch(old.Management, rig.Object(capiAPI, "Cluster", cluster), `{"metadata":{"finalizers":["cluster.cluster.x-k8s.io"]}}`)
	old.Apply("prod", machine)
	old.Patch(old.Management, rig.Object(capiAPI, "Machine", "prod/worker"), owner)
	old.Must(old.Management.Client.Status().Patch(t.Context(), rig.Object(capiAPI, "Machine", "prod/worker"),
		client.RawPatch(client.Merge.Type(), []byte(`{"status":{"nodeRef":{"name":"worker"}}}`))))
	old.Must(w.Apply(t.Context(), "default", []byte(balancer)))
	next := management(t)
	old.Must(w.StartAgent(t.Context()))
	old.AwaitState(cluster, v1alpha1.StateReady, "aws-ccm", "app")
	awaitPlainBundle(old)
	uids, before := old.UIDsOf(w, cluster), old.Record(cluster).Spec
	uids[inventory.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "plain"}] = old.Get(w.Server, "v1", "ConfigMap", "default/plain").GetUID()
	uids[inventory.Ref{APIVersion: "v1", Kind: "Service", Namespace: "default", Name: "shop"}] = old.Get(w.Server, "v1", "Service", "default/shop").GetUID()
	awaitHold(old, true)

	move := exec.CommandContext(t.Context(), capi.Clusterctl, "move", "-n", "prod", "--kubeconfig", old.Management.Kubeconfig, "--to-kubeconfig", next.Management.Kubeconfig)
	move.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "HOME="+t.TempDir())
	if output, err := move.CombinedOutput(); err != nil {
		t.Fatalf("clusterctl move: %v\n%s", err, output)
	}

	next.AwaitState(cluster, v1alpha1.StateReady, "aws-ccm", "app")
	awaitPlainBundle(next)
	if diff := cmp.Diff(before, next.Record(cluster).Spec); diff != "" {
		t.Errorf("the record changed on the way:\n%s", diff)
	}
	old.Eventually("fitout's Bundles to leave the old management cluster", func(context.Context) error {
		if left := old.List(old.Management, rig.FleetAPI, "Bundle", rig.Of(cluster)); len(left) > 0 {
			return fmt.Errorf("%s remains", left[0].GetName())
		}
		return nil
	})
	old.AwaitGone(old.Management, rig.Object(capiAPI, "Machine", "prod/worker"))
	awaitHold(next, true)
	time.Sleep(3 * time.Second) // an agent acts on a deletion at once
	next.SameUIDs(w, uids)

	t.Log("the new management cluster is in charge of the same release")
	next.Patch(next.Management, rig.Object("v1", "ConfigMap", "prod/app"), `{"data":{"all":"{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: moved}}"}}`)
	next.Eventually("the change", func(context.Context) error {
		if got := rig.Field(next.Get(w.Server, "v1", "ConfigMap", "default/app"), "data.a"); got != `"moved"` {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
	next.SameUIDs(w, uids)

	t.Log("a hold is released by hand, and a manager that returns puts it back")
	next.Manager.Kill()
	releaseByHand(next)
	awaitHold(next, false)
	next.Must(next.Manager.Restart())
	awaitHold(next, true)

	t.Log("a deletion there takes the Service and lets the Machine go")
	next.Must(next.Management.Client.Delete(t.Context(), rig.Object(capiAPI, "Cluster", cluster)))
	next.AwaitGone(w.Server, rig.Object("v1", "Service", "default/shop"))
	awaitHold(next, false)
}
