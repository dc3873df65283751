//go:build e2e

// Package rancher tests clusters that Rancher imports, with the real Fleet agent and a test double for Rancher and Turtles.
package rancher

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	eu         = "prod/eu-1"
	class      = "prod/aws-kubeadm-example"
	autoImport = "cluster-api.cattle.io/rancher-auto-import"
)

var catalog = []string{"aws-ccm", "calico", "aws-ebs-csi", "olm"}

func TestUnderRancher(t *testing.T) {
	r := rig.Start(t, rig.Options{Lab: lab.Options{CRDs: rancherCRDs()}})
	r.Apply("prod", string(testdata.Template(t, "clusters/rancher-turtles--aws-kubeadm-class.yaml", nil))+`
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: aws}
spec:
  clusters: {classes: [{name: aws-kubeadm-example}], selector: {matchLabels: {addons: fitout}}}
  addons: [{name: aws-ccm}, {name: calico}, {name: aws-ebs-csi}, {name: olm}]
`)
	w := r.NewWorkload(lab.WorkloadOptions{Name: "eu-1"})
	if !t.Run("a cluster with no network gets one, and Fleet adopts it", func(t *testing.T) { bootstrap(t, r.In(t), w) }) {
		return
	}
	t.Run("a paused Fleet Cluster says so, and catches up", func(t *testing.T) { pausedInFleet(r.In(t), w) })
	t.Run("a tenant's copy gets nothing", func(t *testing.T) { impostors(t, r.In(t)) })
	w.StopAgent()
	t.Run("Turtles' own Fleet files deploy without CAAPF", func(t *testing.T) { turtlesFiles(t, r.In(t)) })
}

func podTemplates(r *rig.Rig, w *lab.Workload) [2]string {
	return [2]string{
		rig.Field(r.Get(w.Server, "apps/v1", "DaemonSet", "kube-system/aws-cloud-controller-manager"), "spec.template"),
		rig.Field(r.Get(w.Server, "apps/v1", "Deployment", "tigera-operator/tigera-operator"), "spec.template"),
	}
}

func bootstrap(t *testing.T, r *rig.Rig, w *lab.Workload) {
	r.AddCluster(rig.Cluster{Key: eu, Class: class, Labels: map[string]string{"addons": "fitout", autoImport: "true"}}, w)
	r.Eventually("the network, without which Rancher's agent cannot start", func(ctx context.Context) error {
		for _, key := range []string{"kube-system/aws-cloud-controller-manager", lab.CalicoNamespace + "/" + lab.CalicoNode} {
			if err := w.Client.Get(ctx, rig.Key(key), rig.Object("apps/v1", "DaemonSet", key)); err != nil {
				return err
			}
		}
		return nil
	})
	r.AwaitAddon(eu, "calico", "created directly", func(s v1alpha1.AddonStatus) bool { return s.Direct != "" && s.Reason == v1alpha1.ReasonNotRegistered })
	if found := r.List(r.Management, rig.FleetAPI, "Cluster"); len(found) > 0 {
		t.Fatalf("fitout made Fleet Cluster %s, where Rancher will", found[0].GetName())
	}
	uids, templates := r.UIDsOf(w, eu, "aws-ccm", "calico"), podTemplates(r, w)

	importCluster(r, eu, "c-eu111", w)
	r.Must(w.StartAgent(t.Context()))
	r.AwaitState(eu, v1alpha1.StateReady, catalog...)
	r.SameUIDs(w, uids)
	if diff := cmp.Diff(templates, podTemplates(r, w)); diff != "" {
		t.Errorf("the adoption changed a pod template:\n%s", diff)
	}
	if release := r.Get(w.Server, "apps/v1", "Deployment", "tigera-operator/tigera-operator").GetAnnotations()["meta.helm.sh/release-name"]; release != "projectcalico" {
		t.Errorf("the operator is in release %q", release)
	}
	status := r.Record(eu).Status
	if status.FleetCluster != workspace+"/c-eu111" || len(r.List(r.Management, rig.FleetAPI, "Cluster")) != 1 {
		t.Errorf("the Fleet Cluster is %s, and must be Rancher's and the only one", status.FleetCluster)
	}
	if !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionDrifted) {
		t.Errorf("drift after the adoption: %+v", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDrifted))
	}
}

func pausedInFleet(r *rig.Rig, w *lab.Workload) {
	r.Patch(r.Management, rig.Object(rig.FleetAPI, "Cluster", workspace+"/c-eu111"), `{"spec":{"paused":true}}`)
	r.Apply("prod", `---
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: Addon, metadata: {name: late}, spec: {steps: [{name: main, manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: default}}"}]}]}}
---
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: late}, spec: {clusters: {selector: {matchLabels: {addons: fitout}}}, addons: [{name: late}]}}`)
	r.AwaitAddon(eu, "late", "held by Fleet", func(s v1alpha1.AddonStatus) bool {
		return s.State == v1alpha1.StatePaused && strings.Contains(s.Message, "Fleet Cluster "+workspace+"/c-eu111 is paused")
	})
	r.Patch(r.Management, rig.Object(rig.FleetAPI, "Cluster", workspace+"/c-eu111"), `{"spec":{"paused":false}}`)
	r.AwaitState(eu, v1alpha1.StateReady, "late", "calico")
	r.Get(w.Server, "v1", "ConfigMap", "default/late")
}

func impostors(t *testing.T, r *rig.Rig) {
	victim := r.Get(r.Management, rig.FleetAPI, "Cluster", workspace+"/c-eu111").GetLabels()
	victim[v1alpha1.ClusterLabel], victim[autoImport] = fleet.ClusterID(rig.Key(eu)), "true"
	// Fleet's clusterName also matches a display name, which is the CAPI Cluster's name.
	ids := map[string]string{"tenant/eu-1": "c-ten01", "tenant/c-eu111": "c-ten02"}
	for cluster, id := range ids {
		r.AddCluster(rig.Cluster{Key: cluster, Labels: victim}, nil)
		importCluster(r, cluster, id, nil)
	}
	// A Bundle that does target them shows when Fleet has placed them.
	r.Apply(workspace, `{apiVersion: fleet.cattle.io/v1alpha1, kind: Bundle, metadata: {name: probe}, spec: {paused: true, targets: [{clusterSelector: {}}]}}`)
	r.Eventually("Fleet to place the tenant's clusters", func(context.Context) error {
		if probes := r.List(r.Management, rig.FleetAPI, "BundleDeployment", client.MatchingLabels{"fleet.cattle.io/bundle-name": "probe"}); len(probes) != 3 {
			return fmt.Errorf("%d of 3", len(probes))
		}
		return nil
	})
	r.Consistently("fitout's BundleDeployments", 3*time.Second, func(context.Context) error {
		for _, deployment := range r.List(r.Management, rig.FleetAPI, "BundleDeployment", client.HasLabels{v1alpha1.AddonLabel}) {
			if target := deployment.GetLabels()["fleet.cattle.io/cluster"]; target != "c-eu111" {
				return fmt.Errorf("%s goes to %s", deployment.GetName(), target)
			}
		}
		return nil
	})
	if records := r.List(r.Management, v1alpha1.GroupVersion.String(), "ClusterAddons", client.InNamespace("tenant")); len(records) > 0 {
		t.Errorf("the tenant has ClusterAddons %s", records[0].GetName())
	}
	r.Must(r.Management.Client.Delete(t.Context(), rig.Object(rig.FleetAPI, "Bundle", workspace+"/probe")))
}

var chartSource = regexp.MustCompile(`(?m)^    (repo|version): .*\n`)

// peer reads one of Turtles' files, changed only in its chart's repository and version.
func peer(t *testing.T, r *rig.Rig, name, version string) string {
	text := chartSource.ReplaceAllString(string(testdata.Template(t, "peers/rancher-turtles--"+name+".yaml", nil)), "")
	return "---\n" + strings.Replace(text, "\n    chart: ", "\n    repo: "+r.Mirror.URL+"\n    version: "+version+"\n    chart: ", 1) + "\n"
}

func turtlesFiles(t *testing.T, r *rig.Rig) {
	w := r.NewWorkload(lab.WorkloadOptions{Name: "plain"})
	r.AddCluster(rig.Cluster{Key: "prod/plain", Class: class, PodCIDR: "10.77.0.0/16", Labels: map[string]string{autoImport: "true"}}, w)
	importCluster(r, "prod/plain", "c-plain", w)
	// Only fitout can bring these to the Fleet Cluster: the double has copied labels once, before.
	r.Patch(r.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", "prod/plain"),
		`{"metadata":{"labels":{"cni":"calico","cloud-provider":"aws","csi":"aws-ebs-csi-driver"}}}`)
	kind := strings.ToLower(r.HelmKind)
	r.Apply(workspace, peer(t, r, kind+"-calico-aws", "v3.31.7")+peer(t, r, kind+"-ebs-csi", "2.64.0")+peer(t, r, "bundle-ccm-aws", ""))
	r.Must(w.StartAgent(t.Context()))
	r.Eventually("the three to be ready", func(context.Context) error {
		var ready []string
		for _, deployment := range r.List(r.Management, rig.FleetAPI, "BundleDeployment", client.MatchingLabels{"fleet.cattle.io/cluster": "c-plain"}) {
			if rig.Field(&deployment, "status.ready") == "true" && !strings.HasPrefix(deployment.GetName(), "fleet-agent") {
				ready = append(ready, deployment.GetName())
			}
		}
		if want := "[aws-cloud-controller-manager aws-csi-driver calico-cni-aws]"; fmt.Sprint(ready) != want {
			return fmt.Errorf("ready are %v, want %s", ready, want)
		}
		return nil
	})
	if cidr := rig.Field(r.Get(w.Server, "operator.tigera.io/v1", "Installation", "default"), "spec.calicoNetwork.ipPools.0.cidr"); cidr != `"10.77.0.0/16"` {
		t.Errorf("the pool from templateValues is %s", cidr)
	}
	r.Get(w.Server, "apps/v1", "DaemonSet", "kube-system/aws-cloud-controller-manager")
}
