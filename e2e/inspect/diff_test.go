//go:build e2e

package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/diff"
)

func diffPredicts(t *testing.T, r *rig.Rig, w *world) {
	const together = "maxInFlight: 100%"
	addons := addon("dns", "", "config", "server") + addon("logs", "", "agent") + addon("mesh", "", "proxy") + addon("quota", "", "limits") + addon("seed", "", "data")
	r.Apply("shop", in("shop", addons, set("base", "{name: dns}, {name: logs}, {name: quota}, {name: seed, syncPolicy: Once}", together),
		set("extra", "{name: mesh, removalPolicy: Uninstall}", together)))
	for _, c := range []rig.Cluster{cluster("shop/a", "base", "extra"), cluster("shop/b", "base", "extra"), cluster("shop/c", "base")} {
		r.AddCluster(c, w.workload)
	}
	expect(r, 0, "", "status -n shop --wait --timeout 4m", "3 ready")

	t.Run("files that hold part of what is live remove nothing", func(t *testing.T) {
		r := r.In(t)
		expect(r, 0, cluster("shop/a", "base", "extra").YAML(), "diff --live -n shop --to -", "No changes on 3 clusters")
		expect(r, 0, in("shop", addon("dns", "", "config", "server")), "diff --live -n shop --to -")
		expect(r, 0, in("shop", set("extra", "{name: mesh, removalPolicy: Uninstall}", "")), "diff --live -n shop --to -", "taken to stay (shop/base)")
		expect(r, 1, in("shop", set("extra", "{name: mesh, removalPolicy: Uninstall}", "")), "diff --live -n shop --to - --prune", "Remove dns, the same on 3 clusters", "AddonSet shop/base is removed")
	})
	t.Run("an override for one cluster", func(t *testing.T) {
		const entries = "{name: dns, overrides: [{clusterNames: [b], values: {level: 2}}]}, {name: logs}, {name: quota}, {name: seed, syncPolicy: Once}"
		predictThenApply(r.In(t), in("shop", set("base", entries, together)), "Update dns shop/b")
	})
	t.Run("many changes at once", func(t *testing.T) {
		files := in("shop", addon("dns", "", "server"), addon("audit", "", "policy"), addon("quota", "description: renders the same", "limits"),
			set("base", "{name: dns}, {name: audit}, {name: quota}, {name: seed, syncPolicy: Once, values: {level: 9}}", together), cluster("shop/b", "base").YAML())
		predictThenApply(r.In(t), files,
			"Remove logs shop/a", "Remove logs shop/b", "Remove logs shop/c", "Remove mesh shop/b",
			"Update dns shop/a", "Update dns shop/b", "Update dns shop/c", "Add audit shop/a", "Add audit shop/b", "Add audit shop/c")
	})
}

// predictThenApply wants the manager to write and delete the Fleet objects that diff names, and no other.
func predictThenApply(r *rig.Rig, files string, changes ...string) {
	expect(r, 1, files, "diff --live -n shop --to -")
	var report diff.Report
	r.Must(json.Unmarshal([]byte(r.Fitout(files, "diff", "--live", "-n", "shop", "--to", "-", "-o", "json").Stdout), &report))
	var named, predicted []string
	for _, change := range report.Changes {
		named = append(named, fmt.Sprint(change.Change, " ", change.Addon, " ", change.Cluster))
	}
	if d := cmp.Diff(changes, named); d != "" {
		r.T.Errorf("changes (-want +got):\n%s", d)
	}
	for _, change := range slices.Concat(report.Changes, report.Bookkeeping) {
		for _, object := range change.FleetObjects {
			predicted = append(predicted, object.Action+" "+object.Namespace+"/"+object.Name)
		}
	}

	before := bundles(r)
	r.Apply("shop", files)
	expect(r, 0, "", "status -n shop --wait --timeout 4m")
	r.Eventually("nothing to be left to do", func(context.Context) error {
		if out := r.Fitout(files, "diff", "--live", "-n", "shop", "--to", "-"); out.Code != 0 || !strings.HasPrefix(out.Stdout, "No changes") {
			return fmt.Errorf("%s%s", out.Stdout, out.Stderr)
		}
		return nil
	})
	expect(r, 0, "", "status -n shop --wait --timeout 4m")
	after := bundles(r)
	var happened []string
	for name, state := range after {
		if before[name] != state {
			happened = append(happened, "Write "+name)
		}
	}
	for name := range before {
		if after[name] == "" {
			happened = append(happened, "Delete "+name)
		}
	}
	slices.Sort(predicted)
	slices.Sort(happened)
	r.T.Logf("of %d Fleet objects before and %d after, %d were predicted to change and %d did", len(before), len(after), len(predicted), len(happened))
	if d := cmp.Diff(predicted, happened); d != "" || len(happened) == 0 {
		r.T.Errorf("Fleet objects (-predicted +changed):\n%s", d)
	}
}

// bundles maps each Bundle to all of it that fitout writes.
func bundles(r *rig.Rig) map[string]string {
	states := map[string]string{}
	for _, object := range r.List(r.Management, rig.FleetAPI, "Bundle", client.MatchingLabels{v1alpha1.ClusterNamespaceLabel: "shop"}) {
		if object.GetDeletionTimestamp() == nil {
			states[object.GetNamespace()+"/"+object.GetName()] = fmt.Sprint(object.GetUID(), object.GetGeneration(), object.GetLabels(), object.GetAnnotations())
		}
	}
	return states
}
