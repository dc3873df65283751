package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

func upgrading(annotations, version string) string {
	topology := ""
	if version != "" {
		topology = "topology: {classRef: {name: k}, version: " + version + "}"
	}
	return fmt.Sprintf("apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c, annotations: {%s}}\n"+
		"spec: {controlPlaneRef: {apiGroup: test.cluster.x-k8s.io, kind: KubeadmControlPlane, name: c}, %s}", annotations, topology)
}

func TestWhereAnUpgradeStands(t *testing.T) {
	const (
		step  = "topology.internal.cluster.x-k8s.io/upgrade-step: v1.35.0, "
		hooks = `runtime.cluster.x-k8s.io/pending-hooks: "AfterClusterUpgrade,AfterControlPlaneUpgrade"`
	)
	type upgrade = cluster.Upgrade
	for name, c := range map[string]struct {
		annotations, asked, given, class string
		want                             upgrade
	}{
		"at rest":              {"", "v1.34.3", "v1.34.3", "", upgrade{Furthest: "1.35", Topology: true}},
		"a class that chains":  {"", "v1.34.3", "v1.34.3", "kubernetesVersions: [v1.34.3, v1.35.0, v1.36.1]", upgrade{Furthest: "1.36", Topology: true}},
		"a patch":              {"", "v1.34.4", "v1.34.3", "", upgrade{Furthest: "1.35", Topology: true, Pending: true}},
		"a minor":              {"", "v1.35.0", "v1.34.3", "", upgrade{To: "1.35", Furthest: "1.35", Topology: true, Pending: true}},
		"begun with hooks":     {step + hooks, "v1.36.0", "v1.35.0", "", upgrade{To: "1.36", Furthest: "1.35", Topology: true, Pending: true, Begun: true}},
		"begun without":        {step, "v1.35.0", "v1.35.0", "", upgrade{To: "1.35", Furthest: "1.35", Topology: true, Begun: true, HooksOff: true}},
		"begun with no marks":  {"", "v1.35.0", "v1.35.0", "", upgrade{To: "1.35", Furthest: "1.35", Topology: true, Begun: true}},
		"no class":             {"", "", "v1.35.0+rke2r1", "", upgrade{To: "1.35", Furthest: "1.35"}},
		"a product's own":      {"", "", "4.20.1", "", upgrade{Furthest: "1.35"}},
		"an annotation's word": {`facts.fitout.cluster.x-k8s.io/kubernetes-minor: "1.33"`, "v1.35.0", "v1.34.3", "", upgrade{}},
	} {
		t.Run(name, func(t *testing.T) {
			view := describe(t, upgrading(c.annotations, c.asked), "apiVersion: cluster.x-k8s.io/v1beta2\nkind: ClusterClass\nmetadata: {name: k}\nspec: {"+c.class+"}",
				provider("KubeadmControlPlane", "c", "spec: {version: "+c.given+"}\nstatus: {version: v1.34.3}"))
			wantEqual(t, view.Upgrade, c.want)
		})
	}
}

func TestAControlPlaneThatReportsNothingRunsItsOldestMachine(t *testing.T) {
	const machine = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Machine\nmetadata: {name: NAME, labels: {cluster.x-k8s.io/control-plane: ''}}\nspec: {clusterName: c, version: NAME}"
	machines := []string{strings.ReplaceAll(machine, "NAME", "v1.35.0"), strings.ReplaceAll(machine, "NAME", "v1.34.3")}
	for name, objects := range map[string][]string{
		"kubeadm":          {upgrading("", ""), provider("KubeadmControlPlane", "c", "spec: {version: v1.35.0}")},
		"older RKE2":       {upgrading("", ""), provider("KubeadmControlPlane", "c", "spec: {agentConfig: {version: v1.35.1+rke2r1}}")},
		"not yet restored": {upgrading("", "v1.35.0")},
	} {
		t.Run(name, func(t *testing.T) {
			view := describe(t, append(objects, machines...)...)
			wantEqual(t, []string{view.Facts.KubernetesMinor, view.Upgrade.To}, []string{"1.34", "1.35"})
		})
	}
}

// A restore brings the Cluster back before its control plane and its Machines.
func TestAHeldClusterDoesNotRunTheVersionThatItAsksFor(t *testing.T) {
	wantFacts(t, describe(t, upgrading(v1alpha1.UpgradeHookAnnotation+": calico", "v1.35.0")), "KubernetesMinor=?")
	wantFacts(t, describe(t, upgrading("", "v1.35.0")), "KubernetesMinor=1.35")
}

func TestTemplatesDoNotSeeTheHook(t *testing.T) {
	view := describe(t, upgrading(v1alpha1.UpgradeHookAnnotation+": calico, team: a", "v1.34.3"))
	wantEqual(t, at(view, "Cluster.metadata.annotations"), map[string]any{"team": "a"})
}
