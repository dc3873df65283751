//go:build e2e

package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// BenchmarkGate times edits in a namespace of 1,000 ClusterAddons, because the policies look at each of them.
func BenchmarkGate(b *testing.B) {
	ctx := b.Context()
	own, err := lab.FitoutCRDs()
	must(b, err)
	capi, err := lab.CAPICRDs(ctx, "v1beta2", "Cluster")
	must(b, err)
	l := labtest.Start(b, lab.Options{Bare: true, CRDs: append(own, capi...)})
	server := l.Management
	for namespace, n := range map[string]int{"large": 1000, "small": 100} {
		must(b, server.Apply(ctx, namespace, []byte("---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c0}, spec: {topology: {classRef: {name: class}, version: v1.35.0}}}")))
		for i := range n {
			record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("c", i)}}
			must(b, server.Client.Create(ctx, record))
			record.Status.UpgradeGate = &v1alpha1.UpgradeGate{Limits: []v1alpha1.UpgradeLimit{
				{Addon: "cni", Kubernetes: "1.36", Reason: v1alpha1.LimitNoVersion, Message: "cni stops", Action: v1alpha1.KubernetesUpgradesDeny},
			}}
			must(b, server.Client.Status().Update(ctx, record))
		}
	}
	cluster := func(namespace string) client.Object {
		return rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", namespace+"/c0")
	}
	timed := func(namespace string) string {
		var samples []time.Duration
		for i := range 51 {
			start := time.Now()
			must(b, server.Client.Patch(ctx, cluster(namespace), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {"n": "%d"}}}`, i))))
			samples = append(samples, time.Since(start))
		}
		return median(samples).String()
	}
	without := timed("large")
	must(b, rig.InstallGate(ctx, l.Kubernetes.Helm, server))
	must(b, l.Wait(ctx, "the gate to refuse", func(ctx context.Context) error {
		if said := rig.TryPatch(ctx, server, cluster("large"), `{"spec": {"topology": {"version": "v1.36.0"}}}`, client.DryRunAll); !strings.Contains(said, "cni stops") {
			return errors.New("it says: " + said)
		}
		return nil
	}))
	figure(b, "An edit of a Cluster, with 1,000 in its namespace", timed("large"), "%s with 100; %s without the gate", timed("small"), without)
}
