// Package rollout paces the changes of one add-on across a set's clusters.
// It is a pure function of what the API records, so a restart changes nothing.
package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const (
	defaultTimeout = 15 * time.Minute
	// defaultSoak gives an operator time to act on a change before the objects that it manages are checked.
	defaultSoak = 30 * time.Second
	// gather lets a change that reaches many clusters be queued on all of them before the first is chosen.
	gather, longestGather = 2 * time.Second, 30 * time.Second
	// undecidedWait is how long a wave waits for a cluster that has yet to be planned against a new revision.
	undecidedWait = 2 * time.Minute
	// failureGrace lets a passing error, or one left from the content before, clear.
	failureGrace = 15 * time.Second
	// UninstallDelay lets a renamed set, or an add-on that moves between sets, arrive before anything is removed.
	UninstallDelay = 30 * time.Second
)

// LastWave is the name of the wave of clusters that no other wave selects.
const LastWave = "rest"

// Policy is a set's rollout with its defaults filled in.
type Policy struct {
	Waves       []v1alpha1.Wave
	MaxInFlight intstr.IntOrString
	// Canary says that one cluster must pass before any other starts.
	Canary        bool
	Soak, Timeout time.Duration
	Rollback      bool
	Windows       []v1alpha1.Window
	// Manual is set only by For.
	Manual bool
}

// PolicyOf fills in the defaults. rollout and addon may be nil.
func PolicyOf(rollout *v1alpha1.Rollout, addon *v1alpha1.AddonSpec) Policy {
	policy := Policy{MaxInFlight: intstr.FromString("25%"), Canary: true, Timeout: defaultTimeout}
	if addon != nil && len(addon.HealthChecks) > 0 {
		policy.Soak = defaultSoak
	}
	if rollout == nil {
		return policy
	}
	policy.Waves, policy.Rollback = rollout.Waves, rollout.OnFailure == v1alpha1.FailureRollback
	return policy.with(rollout.MaxInFlight, rollout.Soak, rollout.Timeout, rollout.Windows)
}

// For lays a wave's own settings over the set's.
func (p Policy) For(wave int) Policy {
	if wave >= len(p.Waves) {
		return p
	}
	own := &p.Waves[wave]
	p.Manual = own.Approval == v1alpha1.ApprovalManual
	return p.with(own.MaxInFlight, own.Soak, own.Timeout, own.Windows)
}

func (p Policy) with(maxInFlight *intstr.IntOrString, soak, timeout *metav1.Duration, windows []v1alpha1.Window) Policy {
	if maxInFlight != nil {
		p.MaxInFlight, p.Canary = *maxInFlight, false
	}
	if soak != nil {
		p.Soak = soak.Duration
	}
	if timeout != nil && timeout.Duration > 0 {
		p.Timeout = timeout.Duration
	}
	if windows != nil {
		p.Windows = windows
	}
	return p
}

// WaveOf is the position of the first wave that selects a cluster.
func (p Policy) WaveOf(clusterLabels map[string]string) int {
	for i := range p.Waves {
		// A set with a malformed selector is reported, and delivers no change.
		if selector, err := metav1.LabelSelectorAsSelector(&p.Waves[i].Selector); err == nil && selector.Matches(labels.Set(clusterLabels)) {
			return i
		}
	}
	return len(p.Waves)
}

// WaveName is the name of the wave at a position.
func (p Policy) WaveName(wave int) string {
	if wave < len(p.Waves) {
		return p.Waves[wave].Name
	}
	return LastWave
}

// Limit is how many of that many clusters may be changing at once. A share rounds down, to no less than one.
func (p Policy) Limit(clusters int) int {
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&p.MaxInFlight, clusters, false) // the CRD checks its form
	return max(limit, 1)
}
