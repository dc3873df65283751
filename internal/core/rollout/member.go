package rollout

import (
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// uninstallChange stands in Trial.Change for a removal.
const uninstallChange = "uninstall"

// Member is one cluster that has the add-on. Decide does not change what it points to.
type Member struct {
	// Cluster is its NAMESPACE/NAME.
	Cluster string
	Wave    int
	// Group is the same for clusters that cost less to change together. Within a wave they go one after another.
	Group      string
	Assignment *v1alpha1.Assignment
	// Status may be nil, or about an earlier target.
	Status *v1alpha1.AddonStatus
	// Frozen says that nothing may be written for it: it is paused.
	Frozen bool
	// Unreachable says that its API server does not answer, whatever the agent last said.
	Unreachable bool
	// Given says that the set gives it the add-on now, and Keep that the set's entry does not say Uninstall.
	// They are consulted only for an uninstall, which the set may have overtaken.
	Given, Keep bool
	// Follows reports whether a target comes from the set's current revision.
	Follows func(v1alpha1.Target) bool
}

// member is a Member with what follows from it.
type member struct {
	Member
	changed bool
	id      string
	// health is empty while the status is about another target.
	health v1alpha1.State
	// queued is nil unless it is what the set wants now.
	queued   *v1alpha1.QueuedChange
	queuedID string
	follows  bool
	// undecided says that the cluster has yet to be planned against the current revision.
	undecided bool
	// pausedInFleet says that it is Frozen only because its Fleet Cluster is paused or off its Schedule.
	pausedInFleet bool
	wait          Wait
}

func study(m Member) *member {
	a := m.Assignment
	s := &member{Member: m, id: revision.TargetID(a.Target), follows: m.Follows(a.Target)}
	if !m.Frozen && m.Status != nil && m.Status.Health == v1alpha1.StatePaused {
		s.Frozen, s.pausedInFleet = true, true
	}
	if m.Status == nil || m.Status.Target != s.id {
		s.undecided = a.Removal == ""
		return s
	}
	s.health = m.Status.Health
	switch queued := m.Status.Queued; {
	case a.Removal != "":
	case queued != nil && queued.Uninstall && a.RemovalPolicy == v1alpha1.RemovalUninstall && !m.Given:
		s.queued, s.queuedID = queued, uninstallChange
	case queued != nil && queued.Target != nil && m.Follows(*queued.Target):
		s.queued, s.queuedID = queued, revision.TargetID(*queued.Target)
	default:
		s.undecided = queued != nil || !s.follows && !m.Status.Held && a.SyncPolicy != v1alpha1.SyncOnce
	}
	return s
}

// edit returns the assignment for changing.
func (m *member) edit() *v1alpha1.Assignment {
	if !m.changed {
		m.Assignment, m.changed = m.Assignment.DeepCopy(), true
	}
	return m.Assignment
}

// retarget forgets all that the status said about the old target.
func (m *member) retarget(target v1alpha1.Target) {
	m.edit().Target = *target.DeepCopy()
	m.id, m.follows = revision.TargetID(target), m.Follows(target)
	m.health, m.queued, m.queuedID, m.undecided = "", nil, "", false
}

func (m *member) trial() *v1alpha1.Trial { return m.Assignment.Trial }

func (m *member) has(result v1alpha1.TrialResult) bool {
	return m.trial() != nil && m.trial().Result == result
}

// running reports whether it is in the middle of a change.
func (m *member) running() bool { return m.has("") && !m.Frozen }

// onTrial reports whether the rollout waits for its result with the change that is wanted.
// A pause does not excuse it: whoever pauses a canary to mend it by hand does not want the next cluster to go.
func (m *member) onTrial() bool {
	if !m.has("") || m.trial().UnhealthyBefore {
		return false
	}
	return m.queued == nil && (!m.Frozen || m.follows)
}

// holdsPlace reports whether it counts against the limit.
func (m *member) holdsPlace() bool { return m.onTrial() || m.running() && !m.trial().UnhealthyBefore }

// relapsed reports whether it passed the change that is wanted, and is unhealthy since.
// A change of its own inputs that waits for a window is no excuse: the next wave would go before that is tried.
func (m *member) relapsed() bool {
	return m.has(v1alpha1.TrialPassed) && !m.trial().UnhealthyBefore && m.follows && (m.queued == nil || !m.leaving() && m.wait.Holds()) && !m.Frozen &&
		(m.health == v1alpha1.StateWaiting || m.health == v1alpha1.StateFailed)
}

// refuses reports whether it has an error that waiting will not mend. A repository that is down may come back.
func (m *member) refuses() bool {
	return m.health == v1alpha1.StateBlocked || m.health == v1alpha1.StateFailed && m.Status.Reason != v1alpha1.ReasonSourceUnavailable
}

// behind reports whether it has yet to arrive at the set's revision.
func (m *member) behind() bool {
	return m.Assignment.Installed && m.Assignment.SyncPolicy != v1alpha1.SyncOnce && (!m.follows || m.has("") || m.stepping())
}

// stepping reports whether it is ready at a version on the way, so that the change is not yet proven.
func (m *member) stepping() bool {
	if m.queued != nil {
		return m.Assignment.StepsFrom != "" && m.queued.Target != nil && m.queued.Target.Version != m.Assignment.Version
	}
	return m.health == v1alpha1.StateReady && !m.Frozen && m.Status.Reason == v1alpha1.ReasonStepping
}

// pending reports whether it has a change to come. A paused Cluster is not planned, so it queues none.
func (m *member) pending() bool { return m.queued != nil || m.Frozen && m.undecided && m.behind() }

func (m *member) leaving() bool { return m.queuedID == uninstallChange || m.Assignment.Removal != "" }

func (m *member) atPrevious() bool {
	return m.Assignment.Previous != nil && m.id == revision.TargetID(*m.Assignment.Previous)
}

// broken reports whether an earlier change has left it unproven, so that its next change goes first.
func (m *member) broken() bool { return m.has("") || m.has(v1alpha1.TrialFailed) }

// reverting reports whether its next change takes it back from such a change.
func (m *member) reverting() bool {
	return m.broken() && m.Assignment.Previous != nil && m.queuedID == revision.TargetID(*m.Assignment.Previous)
}

// undoneWhileQueued reports whether it carries a request to undo that came after its queued change, so that this is no answer to it.
func (m *member) undoneWhileQueued() bool {
	return m.has(v1alpha1.TrialFailed) && m.trial().Undo && m.queued != nil && m.queued.Since.Before(m.trial().FailedAt)
}

// waiting reports whether it has a change that a rollout could admit. A first install needs no admission,
// and a cluster that cannot be heard from catches up when it is back.
func (m *member) waiting() bool {
	if m.queued == nil || m.Frozen || m.queued.Uninstall && m.Unreachable {
		return false
	}
	return m.broken() || (m.Assignment.Installed || m.queued.Uninstall) && m.health != v1alpha1.StateUnknown && m.health != v1alpha1.StatePaused
}

// witness reports whether its next change would say something about that change.
func (m *member) witness() bool {
	if m.broken() && !m.trial().UnhealthyBefore {
		return true
	}
	return m.health == v1alpha1.StateReady && !m.Unreachable || m.queuedID == uninstallChange
}
