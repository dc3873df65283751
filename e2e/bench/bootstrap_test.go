//go:build e2e

package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// race has the same manifests in two namespaces: as ClusterResourceSets in "crs", and converted in "fitout".
type race struct {
	*rig.Rig
	objects  []*unstructured.Unstructured
	clusters int
}

func BenchmarkBootstrap(b *testing.B) {
	// With no Fleet Cluster, Fleet's import does not load the workload API servers on one side only.
	r := &race{Rig: rig.Start(b, rig.Options{Lab: lab.Options{CAPIManager: true}, ManagerArgs: []string{"--registration=existing"}})}
	sets, objects := r.TurtlesSets("crs")
	r.objects = objects
	r.Apply("crs", r.Encode(sets...))
	sets, _ = r.TurtlesSets("fitout")
	converted := r.Fitout(r.Encode(sets...), "convert", "-f", "-", "--bootstrap=crs-ccm", "--bootstrap=crs-cni", "--bootstrap=crs-csi")
	if converted.Code != 0 {
		b.Fatalf("convert: %+v", converted)
	}
	sources := slices.DeleteFunc(sets, func(o *unstructured.Unstructured) bool { return o.GetKind() != "ConfigMap" })
	r.Apply("fitout", r.Encode(sources...)+"---\n"+converted.Stdout)

	var crs, fitout []time.Duration
	for range 5 {
		crs, fitout = append(crs, r.bootstrap("crs", 1)), append(fitout, r.bootstrap("fitout", 1))
	}
	target(b, "Bootstrap of one cluster: fitout / CRS", ratio(median(fitout), median(crs)), 0.13,
		"%s / %s for %d objects, medians of %d", median(fitout), median(crs), len(r.objects), len(crs))
	crsBurst, burst := r.bootstrap("crs", 5), r.bootstrap("fitout", 5)
	figure(b, "Bootstrap of 5 at once: fitout / CRS", fmt.Sprintf("%.3g", ratio(burst, crsBurst)), "%s / %s until the last", seconds(burst), seconds(crsBurst))
}

// bootstrap makes that many new clusters reachable at once, and returns the time until the last has every object.
func (r *race) bootstrap(namespace string, count int) time.Duration {
	var workloads []*lab.Workload
	for range count {
		r.clusters++
		w := r.NewWorkload(lab.WorkloadOptions{Name: fmt.Sprintf("%s-%d", namespace, r.clusters)})
		defer w.StopServer()
		r.AddCluster(rig.Cluster{Key: namespace + "/" + w.Name, Labels: map[string]string{"cni": "calico", "ccm": "external", "csi": "external"}}, nil)
		workloads = append(workloads, w)
	}
	time.Sleep(5 * time.Second) // a new API server is busy with itself

	ctx, cancel := context.WithTimeout(r.T.Context(), 5*time.Minute)
	defer cancel()
	began := time.Now()
	var group errgroup.Group
	for _, w := range workloads {
		group.Go(func() error { return errors.Join(w.Attach(ctx, namespace, w.Name), r.awaitCreated(ctx, w)) })
	}
	r.Must(group.Wait())
	took := time.Since(began)
	for _, w := range workloads {
		for _, object := range r.objects {
			r.Must(w.Client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy()))
		}
	}
	r.T.Logf("%d by %s: %s", count, namespace, took.Round(time.Millisecond))
	return took
}

// awaitCreated follows the audit log, because asking the API server would slow it down.
func (r *race) awaitCreated(ctx context.Context, w *lab.Workload) error {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		writes, err := w.Writes(lab.KubeconfigSecretUser, time.Time{})
		created := slices.DeleteFunc(writes, func(w lab.Write) bool { return w.Code != http.StatusCreated })
		if err != nil || len(created) >= len(r.objects) {
			return err
		}
	}
	return fmt.Errorf("wait for the objects on %s: %w", w.Name, ctx.Err())
}
