// Package status explains how clusters' add-ons are doing, from what the API records. It has no client or clock of its own.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Snapshot is what was read from the management cluster.
type Snapshot struct {
	Clusters        []*clusterv1.Cluster
	Records         []v1alpha1.ClusterAddons
	Sets            []v1alpha1.AddonSet
	NamespaceLabels map[string]map[string]string
	// NoNamespaces says that the reader may not see Namespaces, and Hidden are the namespaces whose sets it may not see.
	NoNamespaces bool
	Hidden       []string
	// Classes are the ClusterClasses that the reader may see, and NoCAAPF says that CAAPF is known to be gone.
	Classes []metav1.ObjectMeta
	NoCAAPF bool
	// Leases may hold ones that are not fitout's.
	Leases []coordinationv1.Lease
	Now    time.Time
}

// States that only a cluster has. It shares the others with its add-ons.
const (
	// Unselected is a cluster that no set selects.
	Unselected v1alpha1.State = "Unselected"
	Deleting   v1alpha1.State = "Deleting"
)

// Planned takes the place of Ready in a report on files.
const Planned v1alpha1.State = "Planned"

// Reasons that only this package gives.
const (
	// ReasonStale is a status that is older than what it should describe.
	ReasonStale     = "Stale"
	ReasonNoManager = "NoManager"
)

// Report is the state of some clusters.
type Report struct {
	// Ready says that a set selects at least one of them, and that all such are ready.
	Ready bool `json:"ready"`
	// Clusters has problems first.
	Clusters []Cluster `json:"clusters"`
}

// Cluster is the state of one cluster.
type Cluster struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	State     v1alpha1.State `json:"state"`
	Ready     bool           `json:"ready"`
	// Summary is the ready add-ons over the wanted ones.
	Summary string   `json:"summary"`
	Blocker *Blocker `json:"blocker,omitempty"`
	// Stages lead up to the add-ons.
	Stages []Stage `json:"stages,omitempty"`
	// Addons are in the order of delivery.
	Addons    []Addon     `json:"addons"`
	Warnings  []string    `json:"warnings,omitempty"`
	Sets      []string    `json:"sets"`
	Misses    []plan.Miss `json:"misses,omitempty"`
	Leftovers []Leftover  `json:"leftovers,omitempty"`

	Traits `json:"-"`
}

// Key is NAMESPACE/NAME.
func (c Cluster) Key() string { return c.Namespace + "/" + c.Name }

// Addon returns the cluster's add-on of that name, or nil.
func (c Cluster) Addon(name string) *Addon {
	for i := range c.Addons {
		if c.Addons[i].Name == name {
			return &c.Addons[i]
		}
	}
	return nil
}

// Stage is something that add-ons need.
type Stage struct {
	Name    string         `json:"name"`
	State   v1alpha1.State `json:"state"`
	Reason  string         `json:"reason,omitempty"`
	Message string         `json:"message,omitempty"`
}

// Addon is one add-on on one cluster.
type Addon struct {
	Name    string         `json:"name"`
	Set     string         `json:"set,omitempty"`
	Version string         `json:"version,omitempty"`
	State   v1alpha1.State `json:"state"`
	Reason  string         `json:"reason,omitempty"`
	Message string         `json:"message,omitempty"`
	Since   *time.Time     `json:"since,omitempty"`
	// QueuedVersion is set if a queued change has another version.
	QueuedVersion string                `json:"queuedVersion,omitempty"`
	Steps         []v1alpha1.StepStatus `json:"steps,omitempty"`
	Drifted       []string              `json:"drifted,omitempty"`
	Warnings      []string              `json:"warnings,omitempty"`

	// ending is the advice that Message ends with, and waitsFor the add-ons that go first.
	ending   string
	waitsFor []string
	// next and command are set where a rollout decides what to do.
	next, command string
	// runs says that Version is healthy, whatever waits or is wrong with newer input.
	runs bool
}

// Blocker is the first thing that keeps a cluster from being ready.
type Blocker struct {
	// Addon is empty if the cause is in the cluster or the manager.
	Addon   string `json:"addon,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Holds are the add-ons that wait for Addon, directly or through others.
	Holds []string `json:"holds,omitempty"`
	// Next is what to do, and Command helps with it.
	Next    string `json:"next"`
	Command string `json:"command,omitempty"`
}

// Of reports on every cluster of a snapshot.
func Of(s Snapshot) Report {
	records := make(map[types.NamespacedName]*v1alpha1.ClusterAddons, len(s.Records))
	for i, record := range s.Records {
		records[types.NamespacedName{Namespace: record.Namespace, Name: record.Name}] = &s.Records[i]
	}
	sets := map[string]*v1alpha1.AddonSet{}
	for i, set := range s.Sets {
		if set.DeletionTimestamp == nil {
			sets[set.Namespace+"/"+set.Name] = &s.Sets[i]
		}
	}
	clusters, absent := make([]Cluster, 0, len(s.Clusters)), absentManager(s.Leases, s.Now)
	for _, c := range s.Clusters {
		r := reading{Snapshot: &s, cluster: c, record: records[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}], sets: sets, absentManager: absent}
		clusters = append(clusters, r.run())
	}
	return Sorted(clusters)
}

// Sorted makes a report of clusters.
func Sorted(clusters []Cluster) Report {
	slices.SortFunc(clusters, func(a, b Cluster) int {
		return cmp.Or(urgency(a.State)-urgency(b.State), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	// Problems come first, so the first cluster speaks for all.
	return Report{Ready: len(clusters) > 0 && clusters[0].Ready, Clusters: clusters}
}

// urgency is lowest for what needs a person most.
func urgency(state v1alpha1.State) int {
	return slices.Index([]v1alpha1.State{
		v1alpha1.StateFailed, v1alpha1.StateBlocked, v1alpha1.StateUnknown, v1alpha1.StateWaiting, v1alpha1.StateRemoving, v1alpha1.StatePaused,
		v1alpha1.StateReady, Planned, v1alpha1.StateKept, v1alpha1.StateSkipped, Deleting, Unselected,
	}, state)
}

// IsProblem reports whether a state is short of ready.
func IsProblem(state v1alpha1.State) bool { return urgency(state) < urgency(v1alpha1.StateReady) }

// Count is how many clusters are in a state.
type Count struct {
	State    v1alpha1.State
	Clusters int
}

// Counts has the most urgent state first.
func (r Report) Counts() (counts []Count) {
	for _, c := range r.Clusters {
		if len(counts) == 0 || counts[len(counts)-1].State != c.State {
			counts = append(counts, Count{State: c.State})
		}
		counts[len(counts)-1].Clusters++
	}
	return counts
}

// Summary counts the clusters by state.
func (r Report) Summary() string {
	if len(r.Clusters) == 0 {
		return "No clusters."
	}
	return "Clusters: " + strings.Join(seq.Map(r.Counts(), func(count Count) string {
		if count.State == Unselected {
			return fmt.Sprintf("%d that no set selects", count.Clusters)
		}
		return fmt.Sprintf("%d %s", count.Clusters, strings.ToLower(string(count.State)))
	}), ", ") + "."
}

// AddonNames lists the add-ons that any of the clusters has, sorted.
func (r Report) AddonNames() []string {
	names := sets.New[string]()
	for i := range r.Clusters {
		for _, addon := range r.Clusters[i].Addons {
			names.Insert(addon.Name)
		}
	}
	return sets.List(names)
}

// Cause is a first blocker that clusters have in common.
type Cause struct {
	// State and Blocker are those of the first of the Clusters.
	State v1alpha1.State
	Blocker
	Clusters []string
}

// Causes names each first blocker once, the most urgent first.
func (r Report) Causes() (causes []Cause) {
	position := map[string]int{}
	for _, c := range r.Clusters {
		if !IsProblem(c.State) {
			continue
		}
		if _, known := position[c.Blocker.ID()]; !known {
			position[c.Blocker.ID()], causes = len(causes), append(causes, Cause{State: c.State, Blocker: *c.Blocker})
		}
		cause := &causes[position[c.Blocker.ID()]]
		cause.Clusters = append(cause.Clusters, c.Key())
	}
	return causes
}

// ID is the same for like failures, whose messages may still name different objects.
func (b Blocker) ID() string { return strings.TrimPrefix(b.Addon+"/"+b.Reason, "/") }
