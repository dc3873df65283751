//go:build e2e

package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/status"
)

const (
	absentChart = `---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: store, namespace: NS}
spec:
  versions: [{version: 9.9.9}]
  steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: store}}]
`
	canaryFirst = `timeout: 10s, waves: [{name: canary, selector: {matchLabels: {canary: "yes"}}}]`
)

// breakThings gives each cluster of namespace prod its own fault.
func breakThings(r *rig.Rig, w *world) {
	r.Must(w.workload.Apply(r.T.Context(), "default", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: taken-config}}")))
	r.Apply("prod", in("prod",
		addon("dns", "versions: [{version: v1.12.0}]", "config", "server"), addon("web", "versions: [{version: v2.0.0}, {version: v2.1.0}]", "config"), addon("taken", "", "config"), absentChart,
		addon("typo", `valuesTemplate: "region: {{ .Variables.regoin }}"`, "config"),
		addon("db", `healthChecks: [{apiVersion: apps/v1, kind: StatefulSet, namespace: default, name: db}]`, "config"),
		addon("cache", "dependsOn: [db]", "config"), addon("api", "dependsOn: [cache]", "config"),
		set("base", "{name: dns}", ""), set("web", "{name: web}", canaryFirst), set("chart", "{name: store}", ""), set("typo", "{name: typo}", ""),
		set("chain", "{name: api}, {name: cache}, {name: db}", ""), set("taken", "{name: taken}", "")))
	r.AddCluster(cluster("prod/no-kubeconfig", "base"), nil)
	// With no kubeconfig here Fleet does not import it. An import can end late, and then forgets the agent's last check-in.
	r.Apply("prod", "{apiVersion: "+rig.FleetAPI+", kind: Cluster, metadata: {name: silent}, spec: {}}")
	for _, c := range []rig.Cluster{
		cluster("prod/fine", "base"), cluster("prod/silent", "base"), cluster("prod/canary", "base", "web", "canary"), cluster("prod/halted", "base", "web"),
		cluster("prod/chart", "chart"), cluster("prod/template", "typo"), cluster("prod/dependency", "chain"), cluster("prod/adoption", "taken"), cluster("prod/bare"),
	} {
		r.AddCluster(c, w.workload)
	}
	down := r.NewWorkload(lab.WorkloadOptions{Name: "down"})
	down.StopServer()
	r.AddCluster(cluster("prod/unreachable", "base"), down)

	expect(r, 0, "", "status -n prod -l web=yes --wait --timeout 4m", "2 ready")
	w.breaking.Store(true)
	r.Apply("prod", in("prod", set("web", "{name: web, version: v2.1.0, values: {level: 2}}", canaryFirst)))

	expect(r, 0, "", "status prod/silent --wait --timeout 4m")
	w.silenced.Store(true)
	r.SetLastSeen("prod/silent", time.Now().Add(-3*time.Hour))
}

func statusNamesCauses(t *testing.T, r *rig.Rig, w *world) {
	breakThings(r, w)
	for _, test := range []struct {
		cluster, addon, reason string
		// says is in the end of the output, from the blocker on.
		says []string
	}{
		{"no-kubeconfig", "", v1alpha1.ReasonNoKubeconfig, []string{"no kubeconfig in Secret prod/no-kubeconfig-kubeconfig"}},
		{"unreachable", "", v1alpha1.ReasonUnreachable, []string{"refused", "check the control plane"}},
		{"silent", "", v1alpha1.ReasonAgentSilent, []string{"silent", "(3h", "fleet-agent pod"}},
		{"chart", "store", v1alpha1.ReasonSourceUnavailable, []string{"store", "9.9.9"}},
		{"template", "typo", v1alpha1.ReasonTemplateFailed, []string{"regoin"}},
		{"dependency", "db", v1alpha1.ReasonUnhealthy, []string{"StatefulSet default/db", "Holds:   cache, api"}},
		{"adoption", "taken", v1alpha1.ReasonAdoptionBlocked, []string{"ConfigMap default/taken-config", "Next:    set adopt: true"}},
		{"halted", "web", v1alpha1.ReasonRolloutHalted, []string{"failed on prod/canary", "admission webhook denied", "fitout status prod/canary"}},
		{"canary", "web", v1alpha1.ReasonApplyFailed, []string{"admission webhook denied", "fitout rollout undo prod/web --addon web"}},
		{"bare", "", v1alpha1.ReasonNotSelected, []string{"no AddonSet selects"}},
	} {
		t.Run(test.cluster, func(t *testing.T) {
			r, key := r.In(t), "prod/"+test.cluster
			awaitBlocker(r, key, test.addon, test.reason)
			_, end, _ := strings.Cut(expect(r, 1, "", "status "+key).Stdout, "\nBlocker: ")
			for _, text := range test.says {
				if !strings.Contains(end, text) {
					t.Errorf("the blocker does not say %q", text)
				}
			}
		})
	}
	expect(r, 0, "", "status prod/fine", "prod/web does not match: the selector wants web=yes, and the cluster has no label web")
	expect(r, 1, "", "status -n prod", "1 ready, 1 that no set selects")
	expect(r, 1, "", "status -n prod -l base=yes", "v1.12.0 Ready")
	expect(r, 1, "", "status -n prod -l web=yes", "v2.0.0 Blocked")
	expect(r, 1, "", "status prod/chart --wait --timeout 1s", "not ready after 1s")
}

func awaitBlocker(r *rig.Rig, cluster, addon, reason string) {
	r.Eventually(cluster+" to be blocked by "+reason, func(context.Context) error {
		out := r.Fitout("", "status", cluster, "-o", "json")
		var report status.Report
		if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil {
			return fmt.Errorf("%w: %s", err, out.Stderr)
		}
		if blocker := report.Clusters[0].Blocker; blocker == nil || blocker.Addon != addon || blocker.Reason != reason {
			return fmt.Errorf("the blocker is %#v", blocker)
		}
		return nil
	})
}

func statusIsStale(r *rig.Rig) {
	r.Manager.Stop()
	r.Apply("prod", in("prod", set("base", "{name: dns, values: {level: 2}}", "")))
	expect(r, 1, "", "status prod/fine", "Unknown", "no manager has acted on the latest change of AddonSet prod/base")
}
