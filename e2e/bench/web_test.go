//go:build e2e

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/browser"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

var webAddons = []string{
	"aws-ccm", "calico", "aws-ebs-csi", "cert-manager", "metrics-server", "olm", "ingress-nginx", "external-dns", "kyverno", "fluent-bit", "velero", "node-exporter",
}

// BenchmarkWebView opens the pages in Chromium, on an API server that holds what a manager would have written in the middle of a rollout.
func BenchmarkWebView(b *testing.B) {
	size := clusterCount(b, 5000)
	l := labtest.Start(b, lab.Options{Bare: true})
	testenv.Install(b, l.Management, testenv.Fitout(), testenv.CAPI("v1beta2"))
	c, window := l.Management.Client, browser.Start(b, l)
	set := webSet(b, l.Management, size)
	var group errgroup.Group
	group.SetLimit(4)
	for i := range size {
		group.Go(func() error { return createWithRecord(b.Context(), l.Management, i, set) })
	}
	must(b, group.Wait())

	began := time.Now()
	ui, address, err := l.RunUI(b.Context(), rig.Binary(b), "--mirror", b.TempDir())
	must(b, err)
	window.Open(address)
	window.Await("#heading", fmt.Sprintf("%d clusters", size))
	figure(b, "The web view's start, until it has read all", seconds(time.Since(began)), "%d clusters by %d add-ons", size, len(webAddons))

	// Each sample follows a change, so that the report is worked out anew for it.
	origin, _, _ := strings.Cut(address, "/?")
	relabel := func(value int) {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {"round": "%d"}}}`, value)
		must(b, c.Patch(b.Context(), rig.Object(clusterv1.GroupVersion.String(), "Cluster", varied(value).Key), client.RawPatch(types.MergePatchType, patch)))
	}
	for _, page := range [][2]string{{"fleet", "/"}, {"cluster", "/clusters/" + varied(7).Key}, {"set", "/sets/" + webSetKey}, {"versions", "/versions"}} {
		var samples []time.Duration
		for round := range 5 {
			window.Open("about:blank")
			relabel(round)
			time.Sleep(200 * time.Millisecond)
			began := time.Now()
			window.Open(origin + page[1])
			window.Eval("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))", nil)
			samples = append(samples, time.Since(began))
			relabel(round + 5)
		}
		target(b, fmt.Sprintf("The %s page of %d clusters, loaded and drawn, s", page[0], size), median(samples).Seconds(), 1, "the slowest of five: %s", slices.Max(samples).Round(time.Millisecond))
		window.Look(fmt.Sprint(page[0], "-", size))
	}
	window.Open(origin + "/sets/" + webSetKey + "/pause?addon=calico")
	window.Look(fmt.Sprint("confirm-", size))

	var delays []time.Duration
	for round := 10; round < 15; round++ {
		window.Open(fmt.Sprintf("%s/?label=round%%3D%d", origin, round))
		window.Await("main", "No cluster passes")
		began := time.Now()
		relabel(round)
		window.Await("tbody", varied(round).Key)
		delays = append(delays, time.Since(began))
	}
	target(b, "From a change until the open page shows it, s", slices.Max(delays).Seconds(), 2, "the slowest of five; the median: %s", median(delays))
	usage, err := process.UsageOf(ui)
	must(b, err)
	figure(b, "The web view's memory", megabytes(usage.Memory), "at the end")
}

const webSetKey = "capi-classes/platform"

// webSet has Calico's change passed on the dev clusters, and waiting for approval on the others.
func webSet(b *testing.B, server *lab.Server, size int) *v1alpha1.AddonSet {
	entries := seq.Map(webAddons, func(name string) string { return "{name: " + name + "}" })
	must(b, server.Apply(b.Context(), "capi-classes", []byte(`{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: platform}, spec: {
  clusters: {classes: [{name: aws-kubeadm-example}]}, addons: [`+strings.Join(entries, ", ")+`],
  rollout: {waves: [{name: dev, selector: {matchLabels: {env: dev}}}, {name: prod, selector: {matchLabels: {env: prod}}, approval: Manual}]}}}`)))
	set := &v1alpha1.AddonSet{}
	must(b, server.Client.Get(b.Context(), rig.Key(webSetKey), set))
	set.Status = v1alpha1.AddonSetStatus{ObservedGeneration: set.Generation, Clusters: int32(size), ReadyClusters: int32(size / 2)}
	for _, name := range webAddons {
		good := "v1-" + digest.Of(20, name)
		entry := v1alpha1.EntryStatus{Name: name, Revision: good, LastGoodRevision: good, Phase: v1alpha1.RolloutComplete, Clusters: int32(size), Ready: int32(size)}
		if name == "calico" {
			entry.Revision, entry.Phase, entry.Queued, entry.Ready = "v1-"+digest.Of(20, "next"), v1alpha1.RolloutWaiting, int32(size/2), int32(size/2)
			entry.Waiting = &v1alpha1.RolloutWait{Reason: v1alpha1.ReasonWaitingForApproval, Wave: "prod", Revision: entry.Revision, Clusters: entry.Queued}
		}
		set.Status.Addons = append(set.Status.Addons, entry)
	}
	must(b, server.Client.Status().Update(b.Context(), set))
	return set
}

func createWithRecord(ctx context.Context, server *lab.Server, i int, set *v1alpha1.AddonSet) error {
	c := varied(i)
	_, onlyCluster, _ := strings.Cut(c.YAML(), "spec: {version: "+c.Version+"}\n")
	record, status := recordOf(i, set)
	if err := errors.Join(server.Apply(ctx, "", []byte(onlyCluster)), server.Client.Create(ctx, record)); err != nil {
		return err
	}
	record.Status, record.ManagedFields = status, []metav1.ManagedFieldsEntry{{}} // the manager ends their tracking too
	return server.Client.Status().Update(ctx, record)
}

// recordOf gives each add-on 15 objects. One cluster in 50 has a fault.
func recordOf(i int, set *v1alpha1.AddonSet) (*v1alpha1.ClusterAddons, v1alpha1.ClusterAddonsStatus) {
	key, now := rig.Key(varied(i).Key), metav1.Now()
	record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	status := v1alpha1.ClusterAddonsStatus{ObservedGeneration: 1, Sets: []string{webSetKey}, FleetCluster: key.String()}
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionRegistered, v1alpha1.ConditionWorkloadReachable, v1alpha1.ConditionAgentConnected, v1alpha1.ConditionUpgradeable} {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonAsExpected, LastTransitionTime: now})
	}
	for n, entry := range set.Status.Addons {
		a := v1alpha1.Assignment{Name: entry.Name, Set: webSetKey, Installed: true, Releases: []v1alpha1.Release{{Step: "main", Name: entry.Name, Namespace: entry.Name}}}
		a.Target = v1alpha1.Target{Revision: entry.LastGoodRevision, RevisionNamespace: set.Namespace, Version: fmt.Sprintf("v%d.%d.%d", 1+n%3, 12+n-i%3*(n%2), n%5)}
		for object := range 15 {
			a.Releases[0].Objects = append(a.Releases[0].Objects, fmt.Sprintf("rbac.authorization.k8s.io/v1 ClusterRole %s-%d", entry.Name, object))
		}
		s := v1alpha1.AddonStatus{Name: a.Name, Set: a.Set, State: v1alpha1.StateReady, Reason: v1alpha1.ReasonReady, Health: v1alpha1.StateReady, Since: &now}
		next := v1alpha1.Target{Revision: entry.Revision, RevisionNamespace: set.Namespace, Version: "v3.32.1"}
		switch {
		case entry.Waiting != nil && i%2 == 0:
			a.Previous, a.Target = new(a.Target), next
			a.Trial = &v1alpha1.Trial{Change: revision.TargetID(next), Revision: next.Revision, StartedAt: now, Result: v1alpha1.TrialPassed}
		case entry.Waiting != nil:
			s.State, s.Reason, s.Queued = v1alpha1.StateWaiting, v1alpha1.ReasonQueued, &v1alpha1.QueuedChange{Target: &next, Since: now}
			s.Message = "it runs, and a change waits for the rollout of AddonSet " + webSetKey
		case i%50 == 7 && n == 6+i/50%6:
			s.State, s.Health, s.Reason = v1alpha1.StateFailed, v1alpha1.StateFailed, v1alpha1.ReasonUnhealthy
			s.Message = fmt.Sprintf("step main: Deployment %s/%[1]s is not ready: 0 of 2 replicas are available", a.Name)
		}
		s.Version, s.Target = a.Version, revision.TargetID(a.Target)
		s.Steps = []v1alpha1.StepStatus{{Name: "main", Object: "Bundle/" + key.Name + "-" + a.Name + "-main", State: s.Health}}
		record.Spec.Addons, status.Addons = append(record.Spec.Addons, a), append(status.Addons, s)
	}
	return record, status
}
