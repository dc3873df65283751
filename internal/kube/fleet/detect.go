package fleet

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// helmAppLease is held by Fleet 0.12's HelmApp controller, which a default install does not run.
	helmAppLease = "fleet-helmops-leader-election-shard"
	// leaseLife outlasts a restart of that controller, or a new install of Fleet.
	leaseLife    = 10 * time.Minute
	recheckLease = 30 * time.Second
)

// helmAppProbe remembers when a HelmApp controller was last seen.
type helmAppProbe struct {
	sync.Mutex
	checked, renewed time.Time
}

// HelmKind returns the chosen kind for charts or, if that is empty, the best that this Fleet acts on.
func (c *Client) HelmKind(ctx context.Context, chosen Kind) Kind {
	switch {
	case chosen != "":
		return chosen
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
	if time.Since(probe.checked) >= recheckLease {
		leases, err := c.leases.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + helmAppLease})
		if probe.checked = time.Now(); err != nil {
			log.FromContext(ctx).Error(err, "Cannot tell whether Fleet runs a HelmApp controller; set --helm-kind")
			return !probe.renewed.IsZero()
		}
		for _, lease := range leases.Items {
			if renewed := lease.Spec.RenewTime; renewed != nil && renewed.After(probe.renewed) {
				probe.renewed = renewed.Time
			}
		}
	}
	return probe.checked.Sub(probe.renewed) < leaseLife
}
