package lab

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/e2e/lab/simcluster"
)

// Simulated is any number of simulated workload clusters with simulated agents. As under Rancher,
// an agent appears only once its cluster has a network. That of a hung cluster does nothing.
type Simulated struct {
	*simcluster.Server
	Agents *Agents

	management *Server
}

// SimulateClusters starts with no cluster. A nil outcome makes everything ready.
func (l *Lab) SimulateClusters(outcome func(Delivery) Outcome) (_ *Simulated, err error) {
	s := &Simulated{management: l.Management}
	s.Server = simcluster.Start(func(key types.NamespacedName) { s.Agents.wake(key) })
	l.onStop(s.Close)
	s.Agents, err = l.simulateAgents(func(key types.NamespacedName) bool {
		c := s.Cluster(key)
		return c != nil && c.HasNetwork() && !c.Hung()
	}, func(d Delivery) (result Outcome) {
		if outcome != nil {
			result = outcome(d)
		}
		if strings.Contains(d.Bundle, "-olm-operators-") && result.Applied == nil {
			result.Applied = s.Cluster(d.Cluster).StartOLM
		}
		return result
	}, true)
	return s, err
}

// Attach puts a new simulated cluster behind a Cluster, by writing its kubeconfig Secret.
func (s *Simulated) Attach(ctx context.Context, key types.NamespacedName) error {
	kubeconfig, err := s.Add(key).Kubeconfig()
	if err != nil {
		return err
	}
	return s.management.WriteKubeconfig(ctx, key.Namespace, key.Name, kubeconfig)
}

// SetHung has a cluster's API server and agent stop answering, or ends that.
func (s *Simulated) SetHung(key types.NamespacedName, hung bool) {
	s.Cluster(key).SetHung(hung)
	s.Agents.wake(key)
}
