package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// helmAppLease is held by Fleet 0.12's HelmApp controller, which a default install does not run.
	helmAppLease = "fleet-helmops-leader-election-shard"
	// leaseLife outlasts a restart of that controller.
	leaseLife    = 10 * time.Minute
	recheckLease = 30 * time.Second
)

// helmAppProbe remembers whether a HelmApp controller was seen.
type helmAppProbe struct {
	sync.Mutex
	checked time.Time
	running bool
}

// HelmKind returns the best kind for charts that this Fleet acts on.
func (c *Client) HelmKind(ctx context.Context) Kind {
	switch {
	case c.Serves(KindHelmOp):
		return KindHelmOp
	case c.Serves(KindHelmApp) && c.helmAppControllerRuns(ctx):
		return KindHelmApp
	}
	return KindBundle
}

func (c *Client) helmAppControllerRuns(ctx context.Context) bool {
	probe := &c.helmApps
	probe.Lock()
	defer probe.Unlock()
	if time.Since(probe.checked) < recheckLease {
		return probe.running
	}
	leases, err := c.leases.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + helmAppLease})
	probe.checked = time.Now()
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether Fleet runs a HelmApp controller; set --helm-kind")
		return probe.running
	}
	probe.running = slices.ContainsFunc(leases.Items, func(lease coordinationv1.Lease) bool {
		return lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < leaseLife
	})
	return probe.running
}
