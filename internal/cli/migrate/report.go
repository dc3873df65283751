package migrate

import "slices"

// State is where one move stands.
type State string

// The states. Blocked and Failed need a person.
const (
	// Pending can go ahead, and --apply would make it.
	Pending State = "Pending"
	// Blocked was not started.
	Blocked State = "Blocked"
	// Moving was started and is not ready yet.
	Moving State = "Moving"
	// Failed was started and did not finish in time.
	Failed   State = "Failed"
	Migrated State = "Migrated"
	Reverted State = "Reverted"
	Retired  State = "Retired"
)

// Fate is what a move does to one object.
type Fate string

// The fates.
const (
	Unchanged Fate = "Unchanged"
	Differs   Fate = "Differs"
	// Missing is not on the cluster, and would be created.
	Missing     Fate = "Missing"
	Unadoptable Fate = "Unadoptable"
	// Recreated is a workload that a built-in must delete and create anew.
	Recreated Fate = "Recreated"
	// LeftOver stays on the cluster, unmanaged, because the built-in has no such object.
	LeftOver Fate = "LeftOver"
)

// Report is what a run found and did.
type Report struct {
	Clusters []ClusterReport `json:"clusters"`
	// ResourceSets and ChartProxies are filled by Retire.
	ResourceSets []SetReport `json:"resourceSets,omitempty"`
	ChartProxies []SetReport `json:"chartProxies,omitempty"`
}

// ClusterReport has one cluster's moves.
type ClusterReport struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Moves     []Move `json:"moves"`
}

// Move is one cluster leaving one ClusterResourceSet or HelmChartProxy, or one add-on giving way to a built-in.
type Move struct {
	ResourceSet string   `json:"resourceSet,omitempty"`
	ChartProxy  string   `json:"chartProxy,omitempty"`
	Addons      []string `json:"addons"`
	Builtin     string   `json:"builtin,omitempty"`
	State       State    `json:"state"`
	// Reason says what stands in the way or comes next.
	Reason  string   `json:"reason"`
	Notes   []string `json:"notes,omitempty"`
	Objects []Object `json:"objects,omitempty"`
}

// Object is one object of a move.
type Object struct {
	// Object is "KIND [NAMESPACE/]NAME".
	Object      string       `json:"object"`
	Fate        Fate         `json:"fate"`
	Reason      string       `json:"reason,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
}

// SetReport is the retirement of one ClusterResourceSet or HelmChartProxy.
type SetReport struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	Reason    string `json:"reason"`
}

// Having lists the objects of one fate.
func (m Move) Having(fate Fate) []string {
	var names []string
	for _, object := range m.Objects {
		if object.Fate == fate {
			names = append(names, object.Object)
		}
	}
	return names
}

// recordObstacle gives the move that state if err is an obstacle, and returns any other error.
func (m *Move) recordObstacle(err error, state State) error {
	if isObstacle(err) {
		m.State, m.Reason = state, err.Error()
		return nil
	}
	return err
}

func anyIn(moves []Move, states ...State) bool {
	return slices.ContainsFunc(moves, func(m Move) bool { return slices.Contains(states, m.State) })
}

// Stuck reports whether anything is blocked, has failed or is unfinished.
func (r Report) Stuck() bool {
	stuck := []State{Blocked, Failed, Moving}
	return slices.ContainsFunc(slices.Concat(r.ResourceSets, r.ChartProxies), func(s SetReport) bool { return slices.Contains(stuck, s.State) }) ||
		slices.ContainsFunc(r.Clusters, func(c ClusterReport) bool { return anyIn(c.Moves, stuck...) })
}
