package teardown

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

const (
	defaultTimeout = 10 * time.Minute
	// setGrace is how long a deleted set still counts: one commit may delete it just before its Cluster.
	setGrace = 30 * time.Second
)

// Hold is the value of a Machine's hook. It outlasts the set, the ClusterAddons and the manager.
type Hold struct {
	Set     string          `json:"set"`
	Timeout metav1.Duration `json:"timeout"`
	// Since is when fitout took up the Cluster's deletion.
	Since time.Time `json:"since,omitzero"`
}

func (h Hold) String() string {
	text, _ := json.Marshal(h) // plain fields always encode
	return string(text)
}

// Asks reports whether a set wants its clusters' load balancers deleted.
func Asks(set *v1alpha1.AddonSet) bool {
	return set.Spec.OnClusterDeletion != nil && set.Spec.OnClusterDeletion.LoadBalancers == v1alpha1.LoadBalancersDelete
}

// Timeout is that of a set which Asks.
func Timeout(set *v1alpha1.AddonSet) metav1.Duration {
	return *cmp.Or(set.Spec.OnClusterDeletion.Timeout, &metav1.Duration{Duration: defaultTimeout})
}

func keyOf(set *v1alpha1.AddonSet) string { return set.Namespace + "/" + set.Name }

// recorded is what the Machines say, else what the last pass knew.
func (s Snapshot) recorded() Hold {
	known := s.Memory.hold
	for _, machine := range s.Machines {
		var hold Hold
		if json.Unmarshal([]byte(machine.Hold), &hold) == nil && known.Set == "" {
			known = hold
		}
		if known.Since.IsZero() {
			known.Since = hold.Since
		}
	}
	return known
}

// wanted returns the hold that the sets ask for, which is zero if none does. Of several, the longest timeout counts.
func (p *pass) wanted() Hold {
	last, lostAt := p.recorded(), p.Snapshot.Memory.setLostAt
	p.Decision.Memory.setLostAt = time.Time{}
	var hold Hold
	exists := false
	for _, set := range slices.SortedFunc(slices.Values(p.Sets), func(a, b *v1alpha1.AddonSet) int { return cmp.Compare(keyOf(a), keyOf(b)) }) {
		if set.DeletionTimestamp != nil {
			continue
		}
		exists = exists || keyOf(set) == last.Set
		if !Asks(set) {
			continue
		}
		match := plan.Match(set, set.Status.UsesSecrets, p.Cluster, p.NamespaceLabels)
		// A set with a mistake, or whose reach is not yet known, keeps the clusters that it has and gains none.
		reaches := match.Selected && set.Status.ObservedGeneration == set.Generation || (match.Selected || match.Faulty) && keyOf(set) == last.Set
		if timeout := Timeout(set); reaches && (hold.Set == "" || timeout.Duration > hold.Timeout.Duration) {
			hold = Hold{Set: keyOf(set), Timeout: timeout, Since: last.Since}
		}
	}
	if hold.Set != "" || exists || last.Set == "" {
		return hold
	}
	if p.Cluster.DeletionTimestamp != nil || p.paused() {
		return last
	}
	lostAt = cmp.Or(lostAt, p.Now)
	if p.until(lostAt.Add(setGrace)) {
		hold = last
	}
	p.Decision.Memory.setLostAt = lostAt
	return hold
}
