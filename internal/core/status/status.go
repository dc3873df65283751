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
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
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
}

// Key is NAMESPACE/NAME.
func (c Cluster) Key() string { return c.Namespace + "/" + c.Name }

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
	report, absent := Report{Clusters: []Cluster{}}, absentManager(s.Leases, s.Now)
	for _, c := range s.Clusters {
		r := reading{Snapshot: &s, cluster: c, record: records[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}], sets: sets, absentManager: absent}
		report.Clusters = append(report.Clusters, r.run())
	}
	slices.SortFunc(report.Clusters, func(a, b Cluster) int {
		return cmp.Or(urgency(a.State)-urgency(b.State), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	// Problems come first, so the first cluster speaks for all.
	report.Ready = len(report.Clusters) > 0 && report.Clusters[0].Ready
	return report
}

// urgency is lowest for what needs a person most.
func urgency(state v1alpha1.State) int {
	return slices.Index([]v1alpha1.State{
		v1alpha1.StateFailed, v1alpha1.StateBlocked, v1alpha1.StateUnknown, v1alpha1.StateWaiting, v1alpha1.StateRemoving, v1alpha1.StatePaused,
		v1alpha1.StateReady, v1alpha1.StateKept, v1alpha1.StateSkipped, Deleting, Unselected,
	}, state)
}

func isProblem(state v1alpha1.State) bool { return urgency(state) < urgency(v1alpha1.StateReady) }

// Summary counts the clusters by state.
func (r Report) Summary() string {
	var parts []string
	for rest := r.Clusters; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c Cluster) bool { return c.State != rest[0].State })
		if n < 0 {
			n = len(rest)
		}
		word := strings.ToLower(string(rest[0].State))
		if rest[0].State == Unselected {
			word = "that no set selects"
		}
		parts, rest = append(parts, fmt.Sprintf("%d %s", n, word)), rest[n:]
	}
	if len(parts) == 0 {
		return "No clusters."
	}
	return "Clusters: " + strings.Join(parts, ", ") + "."
}
