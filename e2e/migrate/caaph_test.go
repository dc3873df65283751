//go:build e2e

package migrate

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

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/migrate"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const (
	caaphAPI = "addons.cluster.x-k8s.io/v1alpha1"

	// chartProxies has one from Git, one with neither version nor release name, and one that installs once.
	chartProxies = `
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: git, labels: {kustomize.toolkit.fluxcd.io/name: addons}}
spec: {clusterSelector: {}, repoURL: %[1]q, chartName: app, version: 1.0.0, releaseName: git, namespace: apps, valuesTemplate: "site: {{ .Cluster.metadata.name }}"}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: loose}
spec: {clusterSelector: {}, repoURL: %[1]q, chartName: app}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: once}
spec: {clusterSelector: {}, repoURL: %[1]q, chartName: app, releaseName: once, reconcileStrategy: InstallOnce}
`
	appTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, labels: {chart: app}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: app, image: "example.com/app:{{ .Chart.Version }}", args: [{{ .Values.site }}]}]}
`
	// patcher may do all that migrate does, except delete.
	patcher = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: patcher}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: patcher}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, create, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: patcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patcher}
subjects: [{kind: ServiceAccount, name: patcher, namespace: prod}]
`
)

var allProxies = []string{"git", "loose", "once"}

func TestLeavingChartProxies(t *testing.T) {
	dir, charts := os.Getenv("CAAPH_DIR"), t.TempDir()
	if dir == "" {
		t.Skip("CAAPH_DIR is not set")
	}
	crds, err := lab.CAAPHCRDs(dir)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Rig: rig.Start(t, rig.Options{Lab: lab.Options{CRDs: crds}, MirrorDir: charts})}
	caaph, err := w.StartCAAPH(t.Context(), dir)
	w.Must(err)
	w.publish(charts, "1.0.0")
	w.one, w.two = w.NewWorkload(lab.WorkloadOptions{Name: "eu-1"}), w.NewWorkload(lab.WorkloadOptions{Name: "eu-2"})
	w.AddCluster(rig.Cluster{Key: first}, w.one)
	w.Eventually("CAAPH's webhooks", func(ctx context.Context) error {
		return w.Management.Apply(ctx, "prod", fmt.Appendf(nil, chartProxies, w.Mirror.URL))
	})
	_, err = w.SimulateAgents(func(cluster types.NamespacedName) bool { return cluster == rig.Key(second) }, nil)
	w.Must(err)
	w.Must(w.one.StartAgent(t.Context()))
	w.awaitCAAPH(3)
	for _, deployment := range w.apps(w.one) {
		w.objects = append(w.objects, &deployment)
	}
	w.before = w.snapshot(w.one)
	if writes := w.writesOfCAAPH(w.one, time.Time{}); len(w.objects) != 3 || len(writes) == 0 {
		t.Fatalf("CAAPH has made %d Deployments with %d writes", len(w.objects), len(writes))
	}

	for _, stage := range []struct {
		name string
		run  func(*world)
	}{
		{"what is refused", refusals},
		{"there and back", thereAndBack},
		{"a newer chart is not taken", func(w *world) {
			w.publish(charts, "2.0.0")
			w.moveAll(w.migrate(0, "--apply"), first, migrate.Migrated)
		}},
		{"CAAPH stays stopped", func(w *world) { staysStopped(w, caaph) }},
		{"a cluster is added", addedMeanwhile},
		{"retire", retireProxies},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.run(w.in(t)); w.in(t).untouched() }) {
			return
		}
	}
}

func refusals(w *world) {
	output, write := w.untilFirstWrite(w.command(nil))
	if write != "" {
		w.T.Fatalf("a dry run led to %s", write)
	}
	w.moveAll(w.report(0, output), first, migrate.Pending)

	w.Apply("prod", patcher)
	kubeconfig, err := w.Management.ServiceAccountKubeconfig(w.T.Context(), "prod", "patcher")
	w.Must(err)
	output = w.Fitout("", w.command([]string{"--apply", "--chart-proxy", "git", "--kubeconfig", kubeconfig})...)
	if w.contains(output.Stderr, `cannot delete resource "helmreleaseproxies"`); output.Code != 2 {
		w.T.Fatalf("without the right to delete: %+v", output)
	}
	w.awaitCAAPH(3)
	w.AwaitReason(first, "git", v1alpha1.ReasonChartProxyActive)

	cluster := rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", first)
	w.Patch(w.Management, cluster, `{"spec":{"paused":true}}`)
	w.moveAll(w.migrate(1, "--apply"), first, migrate.Blocked)
	w.Patch(w.Management, cluster, `{"spec":{"paused":false}}`)
}

func thereAndBack(w *world) {
	w.moveAll(w.killedAtEachWrite(12, "--apply"), first, migrate.Migrated)
	if taken := w.List(w.one.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm", "name": "git", "status": "superseded"}); len(taken) == 0 {
		w.T.Error("Fleet has not upgraded CAAPH's release")
	}
	mark := time.Now()
	w.moveAll(w.killedAtEachWrite(9, "--revert", "--apply"), first, migrate.Reverted)
	w.awaitCAAPH(3)
	if writes, objects := w.writesOfCAAPH(w.one, mark), w.FleetObjects(first); len(writes)+len(objects) > 0 {
		w.T.Errorf("after the revert CAAPH wrote %v, and Fleet has %d objects", writes, len(objects))
	}
}

// staysStopped gives CAAPH its reasons to write: a restart, a newer chart, other values and a cluster that it no longer selects.
func staysStopped(w *world, caaph *process.Process) {
	mark, git := time.Now(), rig.Object(caaphAPI, "HelmChartProxy", "prod/git")
	edit := func(patch string) {
		w.Eventually("CAAPH's webhooks", func(ctx context.Context) error {
			return w.Management.Client.Patch(ctx, git, client.RawPatch(types.MergePatchType, []byte(patch)))
		})
		w.Eventually("CAAPH to see the edit", func(context.Context) error {
			return observed(*w.Get(w.Management, caaphAPI, "HelmChartProxy", "prod/git"))
		})
	}
	w.Must(caaph.Restart())
	edit(`{"spec":{"valuesTemplate":"site: edited"}}`)
	edit(`{"spec":{"clusterSelector":{"matchLabels":{"no":"cluster"}}}}`)
	edit(`{"spec":{"clusterSelector":{"matchLabels":null},"valuesTemplate":"site: {{ .Cluster.metadata.name }}"}}`)
	w.Consistently("CAAPH", 2*time.Second, func(context.Context) error {
		if writes := w.writesOfCAAPH(w.one, mark); len(writes) > 0 {
			return fmt.Errorf("it wrote %v", writes)
		}
		return nil
	})
}

// addedMeanwhile has CAAPH install the newer chart, under another generated name, on a cluster with a simulated agent.
func addedMeanwhile(w *world) {
	w.AddCluster(rig.Cluster{Key: second}, w.two)
	w.AwaitReason(second, "git", v1alpha1.ReasonChartProxyActive)
	w.awaitCAAPH(3)
	w.retired(w.migrate(1, "--retire", "--apply"), migrate.Blocked, migrate.Blocked, migrate.Blocked)
	report := w.killedAtEachWrite(15, "--apply")
	w.moveAll(report, first, migrate.Migrated)
	w.moveAll(report, second, migrate.Migrated)
	for cluster, want := range map[string]string{first: "1.0.0", second: "2.0.0"} {
		for _, addon := range []string{"once", w.move(report, cluster, "loose", migrate.Migrated).Addons[0]} {
			if got := w.Record(cluster).Spec.Addon(addon).Version; got != want {
				w.T.Errorf("%s has %s at %s, want %s", cluster, addon, got, want)
			}
		}
	}
}

func retireProxies(w *world) {
	mark := time.Now()
	w.retired(w.migrate(1, "--retire", "--apply", "--chart-proxy", "git"), migrate.Moving)
	w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object(caaphAPI, "HelmChartProxy", "prod/git"))) // as a sync prunes it
	w.retired(w.killedAtEachWrite(12, "--retire", "--apply", "--chart-proxy", strings.Join(allProxies, ",")), migrate.Retired, migrate.Retired, migrate.Retired)
	w.Consistently("the releases", 2*time.Second, func(context.Context) error {
		left := append(w.List(w.Management, caaphAPI, "HelmChartProxy"), w.List(w.Management, caaphAPI, "HelmReleaseProxy")...)
		if writes := append(w.writesOfCAAPH(w.one, mark), w.writesOfCAAPH(w.two, mark)...); len(left)+len(writes) > 0 {
			return fmt.Errorf("%d of CAAPH's objects are left, and it wrote %v", len(left), writes)
		}
		return nil
	})
	w.AwaitState(first, v1alpha1.StateReady, "git", "once")
	if one, two := len(w.apps(w.one)), len(w.apps(w.two)); one != 3 || two != 3 {
		w.T.Errorf("the clusters have %d and %d Deployments, want 3 each", one, two)
	}
}

func (w *world) publish(charts, version string) {
	archive := sourcetest.Package(w.T, "app", version, map[string]string{"values.yaml": "site: none", "templates/app.yaml": appTemplate})
	w.Must(errors.Join(os.WriteFile(filepath.Join(charts, "app-"+version+".tgz"), archive, 0o600), w.Mirror.Reindex()))
}

func (w *world) apps(on *lab.Workload) []unstructured.Unstructured {
	return w.List(on.Server, "apps/v1", "Deployment", client.MatchingLabels{"chart": "app"})
}

// awaitCAAPH waits until so many HelmReleaseProxies are CAAPH's own and installed.
func (w *world) awaitCAAPH(want int) {
	w.T.Helper()
	w.Eventually("CAAPH to serve its clusters", func(context.Context) error {
		got := 0
		for _, release := range w.List(w.Management, caaphAPI, "HelmReleaseProxy") {
			if marks := rig.Field(&release, "metadata.annotations"); strings.Contains(marks, "successfully-installed") && !strings.Contains(marks, "paused") &&
				slices.Equal(release.GetFinalizers(), []string{"helmreleaseproxy.addons.cluster.x-k8s.io"}) && observed(release) == nil {
				got++
			}
		}
		if got != want {
			return fmt.Errorf("it serves %d releases, want %d", got, want)
		}
		return nil
	})
}

func observed(object unstructured.Unstructured) error {
	if seen := rig.Field(&object, "status.observedGeneration"); seen != fmt.Sprint(object.GetGeneration()) {
		return fmt.Errorf("it has seen generation %s of %d", seen, object.GetGeneration())
	}
	return nil
}

func (w *world) writesOfCAAPH(on *lab.Workload, since time.Time) []lab.Write {
	writes, err := on.Writes(lab.KubeconfigSecretUser, since)
	w.Must(err)
	return slices.DeleteFunc(writes, func(write lab.Write) bool { return !strings.Contains(write.UserAgent, "caaph") })
}

func (w *world) moveAll(report migrate.Report, cluster string, state migrate.State) {
	w.T.Helper()
	for _, name := range allProxies {
		w.move(report, cluster, name, state)
	}
}

func (w *world) retired(report migrate.Report, want ...migrate.State) {
	w.T.Helper()
	if !slices.EqualFunc(report.ChartProxies, want, func(got migrate.SetReport, want migrate.State) bool { return got.State == want }) {
		w.T.Fatalf("the retirements are %+v, want %v", report.ChartProxies, want)
	}
}
