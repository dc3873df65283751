// Package diff works out what a change of input does to each cluster, with the controller's planner and renderer.
package diff

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is what happens to an add-on or to one of its objects.
type Kind string

// The kinds.
const (
	Remove Kind = "Remove"
	Update Kind = "Update"
	Add    Kind = "Add"
	// None changes fitout's records, and nothing on the cluster.
	None Kind = "None"
)

// Removal is what becomes of a removed add-on's objects.
type Removal string

// The removals.
const (
	Uninstalled Removal = "Uninstalled"
	Kept        Removal = "Kept"
	// ClusterGone is an add-on of a Cluster that is itself removed.
	ClusterGone Removal = "ClusterGone"
)

// Report is all that a change does. No list in it is nil.
type Report struct {
	// Changes has removals first, and is then sorted by add-on and cluster.
	Changes []Change `json:"changes"`
	// Bookkeeping are the changes of the kind None.
	Bookkeeping []Change `json:"bookkeeping"`
	// Groups hold what the changes have in common, once.
	Groups   []*Group  `json:"groups"`
	Errors   []Problem `json:"errors"`
	Warnings []Problem `json:"warnings"`
	// Sets are those whose rollout settings or waves change.
	Sets []SetChange `json:"sets"`
	// Clusters is how many were compared.
	Clusters int `json:"clusters"`
}

// Change is one add-on on one cluster.
type Change struct {
	Cluster string `json:"cluster"`
	Addon   string `json:"addon"`
	Change  Kind   `json:"change"`
	Set     string `json:"set"`
	Effect
	Wave string `json:"wave"`
	// AtOnce says that it does not wait for its wave: a first install, a kept removal, a move with the Kubernetes minor.
	AtOnce bool `json:"atOnce,omitempty"`
	// WaitsFor is nil unless an approval or a window holds it.
	WaitsFor *Wait `json:"waitsFor,omitempty"`
	// Group is a position in the report's groups.
	Group        int           `json:"group"`
	FleetObjects []FleetObject `json:"fleetObjects"`

	wave int
	// bars says that what it waits for also holds the later waves, and overtakes that an earlier wave's does not hold it.
	bars, overtakes bool
}

// Effect is the short of a change.
type Effect struct {
	FromVersion string  `json:"fromVersion,omitempty"`
	ToVersion   string  `json:"toVersion,omitempty"`
	Removal     Removal `json:"removal,omitempty"`
	// Held says what keeps the change from starting.
	Held         string `json:"held,omitempty"`
	RestartsPods bool   `json:"restartsPods,omitempty"`
	Immutable    bool   `json:"immutable,omitempty"`
}

// FleetObject is a Bundle, HelmOp or HelmApp that the manager will write or delete.
type FleetObject struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Action is Write or Delete.
	Action string `json:"action"`
}

// Group is a change that is the same on one or more clusters.
type Group struct {
	Addon  string `json:"addon"`
	Change Kind   `json:"change"`
	Effect
	Notes []string `json:"notes,omitempty"`
	// Objects are as on the first cluster.
	Objects []*Object `json:"objects"`
	// ContextVaries says that unchanged lines around the changes differ between the clusters.
	ContextVaries bool     `json:"contextVaries,omitempty"`
	Clusters      []string `json:"clusters"`

	// key leaves out unchanged lines, and context has them.
	key, context string
	changes      []Change
}

// Object is the change of one object on a workload cluster.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	Change     Kind   `json:"change"`
	// Kept says that a removed object stays on the cluster.
	Kept bool `json:"kept,omitempty"`
	// Hook says that Helm runs it around a change, and that it is no part of the release.
	Hook bool `json:"hook,omitempty"`
	// Masked says that Diff hides the values.
	Masked       bool     `json:"masked,omitempty"`
	RestartsPods bool     `json:"restartsPods,omitempty"`
	Immutable    []string `json:"immutable,omitempty"`
	// Diff has lines of YAML that open with "+", "-" or a space, under lines that open with "@@" and name a field.
	Diff []string `json:"diff,omitempty"`

	key, context string
}

// Problem is an error or warning, with the clusters that have it. One that is in a set itself has none.
type Problem struct {
	Addon    string   `json:"addon,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Message  string   `json:"message"`
	Clusters []string `json:"clusters,omitempty"`
}

// problems gathers equal problems.
type problems struct {
	list     []Problem
	position map[[2]string]int
}

func (p *problems) add(problem Problem) {
	key := [2]string{problem.Addon, problem.Message}
	if i, known := p.position[key]; known {
		p.list[i].Clusters = append(p.list[i].Clusters, problem.Clusters...)
		return
	}
	if p.position == nil {
		p.position = map[[2]string]int{}
	}
	p.position[key], p.list = len(p.list), append(p.list, problem)
}

// collector keeps one copy of each distinct change, so memory grows little with the number of clusters.
type collector struct {
	groups           []*Group
	byKey            map[string]*Group
	errors, warnings problems
}

func (c *collector) add(found outcome) {
	for _, problem := range found.errors {
		c.errors.add(problem)
	}
	for _, problem := range found.warnings {
		c.warnings.add(problem)
	}
	for _, one := range found.groups {
		group := c.byKey[one.key]
		if group == nil {
			c.byKey[one.key], c.groups = one, append(c.groups, one)
			continue
		}
		group.changes = append(group.changes, one.changes...)
		group.ContextVaries = group.ContextVaries || group.context != one.context
	}
}

func (c *collector) report(clusters int) *Report {
	report := &Report{
		Changes: []Change{}, Bookkeeping: []Change{}, Groups: append([]*Group{}, c.groups...), Clusters: clusters,
		Errors: append([]Problem{}, c.errors.list...), Warnings: append([]Problem{}, c.warnings.list...),
	}
	slices.SortStableFunc(report.Groups, func(a, b *Group) int {
		return cmp.Or(a.Change.rank()-b.Change.rank(), a.Removal.rank()-b.Removal.rank(), strings.Compare(a.Addon, b.Addon), len(b.changes)-len(a.changes))
	})
	noteEarlierWaves(report.Groups)
	for i, group := range report.Groups {
		for _, change := range group.changes {
			change.Group, group.Clusters = i, append(group.Clusters, change.Cluster)
			if group.Change == None {
				report.Bookkeeping = append(report.Bookkeeping, change)
			} else {
				report.Changes = append(report.Changes, change)
			}
		}
	}
	slices.SortStableFunc(report.Changes, func(a, b Change) int {
		return cmp.Or(a.Change.rank()-b.Change.rank(), strings.Compare(a.Addon, b.Addon), strings.Compare(a.Cluster, b.Cluster))
	})
	return report
}

func (k Kind) rank() int    { return slices.Index([]Kind{Remove, Update, Add, None}, k) }
func (r Removal) rank() int { return slices.Index([]Removal{Uninstalled, Kept, ClusterGone}, r) }
