//go:build e2e

package migrate

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/migrate"
)

// toCatalog runs that step for one built-in on the first cluster.
func (w *world) toCatalog(builtin string, state migrate.State, args ...string) migrate.Move {
	w.T.Helper()
	code := map[bool]int{true: 1}[state == migrate.Blocked]
	return w.move(w.migrate(code, append(args, "--to-catalog", "--cluster", first, "--addon", builtin)...), first, builtin, state)
}

// likeNew fails unless the built-in's workloads have the fields that they would have on a new cluster.
func (w *world) likeNew(builtin string, count int, paths ...string) {
	w.T.Helper()
	output := w.Fitout(rig.Cluster{Key: first}.YAML()+`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: new, namespace: prod}
spec: {clusters: {selector: {}}, addons: [{name: `+builtin+`}]}
`, "render", "--manifests", "-f", "-", "--mirror", w.Mirror.URL)
	workloads := slices.DeleteFunc(w.Decode(output.Stdout), func(o *unstructured.Unstructured) bool { return o.GetAPIVersion() != "apps/v1" })
	if len(workloads) != count {
		w.T.Fatalf("want %d workloads, got %+v", count, output)
	}
	for _, fresh := range workloads {
		live := w.live(w.one, fresh)
		fresh.SetName("fresh")
		w.Must(w.one.Client.Create(w.T.Context(), fresh, client.DryRunAll))
		for _, path := range paths {
			if got, want := rig.Field(live, path), rig.Field(fresh, path); got != want {
				w.T.Errorf("%s has as %s\n%s\nand a new one has\n%s", live.GetName(), path, got, want)
			}
		}
	}
}

func ccmToCatalog(w *world) {
	// Helm would leave this in place.
	w.Patch(w.one.Server, rig.Object("apps/v1", "DaemonSet", ccm), `{"spec":{"template":{"spec":{"nodeSelector":{"pool":"old"}}}}}`)
	uids := w.UIDsOf(w.one, first, "crs-ccm")
	w.contains(w.toCatalog("aws-ccm", migrate.Pending).Reason, `{"name":"aws-ccm","adopt":true}`)
	w.contains(rig.Field(w.Get(w.one.Server, "apps/v1", "DaemonSet", ccm), "spec.template.spec.nodeSelector"), "old")
	w.setEntry("crs-ccm", `{"name":"aws-ccm","adopt":true}`)
	w.toCatalog("aws-ccm", migrate.Migrated, "--apply")
	w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object(v1alpha1.GroupVersion.String(), "Addon", "prod/crs-ccm")))
	w.SameUIDs(w.one, uids)
	w.likeNew("aws-ccm", 1, "spec")
	if w.Record(first).Spec.Addon("crs-ccm") != nil {
		w.T.Error("the old add-on is still recorded, with nothing left to hold")
	}
}

func ebsToCatalog(w *world) {
	workloads := []string{"Deployment kube-system/ebs-csi-controller", "DaemonSet kube-system/ebs-csi-node"}
	uids := w.UIDsOf(w.one, first, "crs-csi")
	w.contains(w.toCatalog("aws-ebs-csi", migrate.Blocked).Reason, workloads...)
	w.setEntry("crs-csi", `{"name":"aws-ebs-csi","adopt":true}`)
	w.contains(w.AwaitReason(first, "aws-ebs-csi", v1alpha1.ReasonAdoptionBlocked).Message, workloads...)
	move := w.toCatalog("aws-ebs-csi", migrate.Blocked, "--apply")
	w.contains(strings.Join(move.Having(migrate.LeftOver), ","), "Secret kube-system/aws-secret")
	w.SameUIDs(w.one, uids)

	w.move(w.killedAtEachWrite(2, "--to-catalog", "--cluster", first, "--addon", "aws-ebs-csi", "--recreate", "--apply"), first, "aws-ebs-csi", migrate.Migrated)
	for ref := range uids {
		if ref.IsWorkload() {
			delete(uids, ref)
		}
	}
	w.SameUIDs(w.one, uids)
	// The sidecars' arguments depend on the APIs that the cluster serves, which render cannot know.
	w.likeNew("aws-ebs-csi", 2, "spec.selector", "spec.template.metadata", "spec.template.spec.containers.0", "spec.template.spec.volumes")
	if status := w.Record(second).Status.Addon("aws-ebs-csi"); status.Reason != v1alpha1.ReasonAdoptionBlocked {
		w.T.Errorf("nobody asked to recreate on the other cluster, where it is %s: %s", status.State, status.Message)
	}
}

// calicoToCatalog goes as far as the lab can: its operator is simulated, and moves no node.
func calicoToCatalog(w *world) {
	node := rig.Object("apps/v1", "DaemonSet", "kube-system/calico-node")
	uids := w.UIDsOf(w.one, first, "crs-cni")
	w.contains(w.toCatalog("calico", migrate.Blocked).Reason, "v3.24.1", "upgrade the manifests to v3.29.3 first")
	w.setEntry("crs-cni", `{"name":"calico","adopt":true}`)
	w.contains(w.AwaitReason(first, "calico", v1alpha1.ReasonAdoptionBlocked).Message, "upgrade the manifests to v3.29.3 first")
	w.contains(rig.Field(w.live(w.one, node), "metadata.annotations"), "meta.helm.sh/release-name")

	w.setImage(w.one, node, "docker.io/calico/node:v3.29.3")
	w.contains(w.toCatalog("calico", migrate.Blocked).Reason, "version: v3.29.3", "calicoNetwork: null")
	set := w.Get(w.Management, v1alpha1.GroupVersion.String(), "AddonSet", "prod/crs-cni")
	w.Apply("prod", `
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: crs-cni}
spec:
  clusters: `+rig.Field(set, "spec.clusters")+`
  addons: [{name: calico, adopt: true, version: v3.29.3, values: {installation: {cni: null, calicoNetwork: null}}}]
`)
	w.toCatalog("calico", migrate.Migrated, "--apply")
	w.SameUIDs(w.one, uids)
	for _, old := range []*unstructured.Unstructured{node, rig.Object("apps/v1", "Deployment", "kube-system/calico-kube-controllers")} {
		for key := range w.live(w.one, old).GetAnnotations() {
			if !strings.HasPrefix(key, "deprecated.daemonset.") {
				w.T.Errorf("%s still has the annotation %s", old.GetName(), key)
			}
		}
	}
	if installation := w.Get(w.one.Server, "operator.tigera.io/v1", "Installation", "default"); rig.Field(installation, "spec.calicoNetwork") != "null" {
		w.T.Errorf("the Installation overrides the running network: %s", rig.Field(installation, "spec"))
	}
}
