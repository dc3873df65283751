// Package deliver decides all that happens to one cluster's add-ons. Decide is a pure function, so the
// controller, the command line and the tests get the same answer from the same Snapshot.
package deliver

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Snapshot is all that is known of one cluster at one moment. Decide does not change it.
type Snapshot struct {
	Settings
	Now     time.Time
	Cluster *clusterv1.Cluster
	// Failure, if not nil, is why the manager cannot follow the cluster. Then only the record, the time and the timers are read.
	Failure *plan.Problem

	View            cluster.View
	NamespaceLabels map[string]string
	Sets            []plan.Set
	// Own is for the planner, since only templates know the names of the cluster's own sources.
	Own plan.OwnReader
	// Record and Status are those of the ClusterAddons, and empty if there is none.
	Record v1alpha1.ClusterAddonsSpec
	Status v1alpha1.ClusterAddonsStatus
	// Revisions has those that the record and Fleet name, copies of the cluster's own data included, by namespace and name.
	Revisions map[types.NamespacedName]Answer[*revision.Revision]
	Fleet     Fleet
	Workload  Workload
	// ResourceSets are the ClusterResourceSets that still hold the cluster.
	ResourceSets []ResourceSet
	// ChartProxies names the HelmChartProxies that still hold the cluster, of those that an add-on was converted from.
	ChartProxies []string
	// Origins has, for each Addon of the cluster's namespace, KIND/NAME of what it was converted from, or "".
	Origins map[string]string
	// Helm is Fleet's. APIs are those that the record shows to be served, and Reachable says that charts can ask for the rest.
	Helm      render.Helm
	APIs      []string
	Reachable bool
	// Timers are those of the last Decision. Losing them costs a read or a little time.
	Timers Timers

	// Plan and Renders answer an earlier Decision's Needs. Renders is by target ID.
	Plan    *plan.Plan
	Renders map[string]Answer[[]render.Release]
	// Refused has the writes that have just failed, so that the next Decision reports them and goes on with the rest.
	Refused map[Attempt]*plan.Problem
	// HookRefused is the same for a SetHook.
	HookRefused error

	// ideal is set by Foresee: all that is written works at once, and the cluster holds nothing else.
	ideal bool
}

// Settings are the manager's flags.
type Settings struct {
	// AgentTimeout is how long an agent may be silent before what it last said no longer counts.
	AgentTimeout time.Duration
	// RescueAfter is how long the agent has to apply a bootstrap add-on's fix before fitout applies it directly.
	RescueAfter time.Duration
	// HealthInterval is how often the health checks of a ready add-on are read.
	HealthInterval time.Duration
}

// Answer is the result of a read or a render.
type Answer[T any] struct {
	Value T
	Err   error
}

// ErrPending answers a render that goes on in the background.
var ErrPending = errors.New("still rendering")

// Fleet is the cluster's place in Fleet, and what has been handed to Fleet for it.
type Fleet struct {
	// Cluster is the Fleet Cluster as NAMESPACE/NAME, or empty while the cluster is not registered.
	Cluster string
	// Unregistered says why not, and Stuck that it takes a person.
	Unregistered string
	Stuck        bool
	// AgentLastSeen is zero until an agent has checked in, and AgentProblem is Fleet's reason for that, if it gives one.
	AgentLastSeen time.Time
	AgentProblem  string
	Hold          Hold
	Releases      []Delivered
	Layout
}

// Layout is how releases map onto Fleet's objects. Its methods write nothing, and give the same answers throughout a pass.
type Layout interface {
	// Carrier names the object that would deliver a release.
	Carrier(Put) inventory.Ref
	// Marked reports whether annotations are those that the agent gives to the objects of a step.
	Marked(annotations map[string]string, addon, step string) bool
}

// What stands in Delivered.Target once a removal has begun.
const (
	// Unkept is a release that Helm will uninstall when it is withdrawn from Fleet.
	Unkept = "uninstall"
	// Kept is a release that was sent again to say that Helm must not.
	Kept = "keep"
)

// Delivered is one release as Fleet has it.
type Delivered struct {
	Addon, Step string
	// Object is what carries it. Decide only names it, and hands it back in writes.
	Object inventory.Ref
	// Target is the ID of the target that it was built from.
	Target, Revision, Version string
	// Sources names that target's copy of the cluster's own data.
	Sources string
	// Name and Namespace are the Helm release's.
	Name, Namespace string
	// Values names the Secret on the cluster that it reads.
	Values       string
	Once, Paused bool
	// NamespaceMetadata is that of the revision which it was built from.
	NamespaceMetadata string
	// Timeout, if not zero, is how long Helm waits for each hook and for the objects.
	Timeout time.Duration
	// Redeployed says that it may have replaced content that never applied.
	Redeployed bool
	// Shared is carried by an object whose content is fixed. Nothing is known of the one that carried it before.
	Shared bool
	// Outdated says that it was edited, or built with other settings.
	Outdated bool
	// Stray belongs to an earlier Cluster of this name, and Misplaced to a workspace that the cluster has left.
	Stray, Misplaced bool
	// Going says that Fleet is letting go of it. Its step may no longer be known.
	Going bool
	// Lost says that Fleet has yet to pass it on to the agent, or has lost what it passed on.
	Lost bool
	// Lingers says that a pause would not hold at once: Fleet first has to take the release from the agent.
	Lingers bool
	Report
}

// Report is what Fleet and its agent say about a release's present content.
type Report struct {
	Applied, Ready bool
	Fault          Fault
	// TimedOut says that the fault is only that Helm has stopped waiting for the objects to be ready. The agent tries again.
	TimedOut bool
	// Retrying says that the agent has met an error which is no fault of the release, and which usually passes.
	Retrying bool
	// ValuesLost says that the agent is given the release without its values, whatever else this report says.
	// Restoring says that Fleet has been asked to mend that, and has yet to.
	ValuesLost, Restoring bool
	// Message explains the fault, or else what is not ready.
	Message string
	Drifted []string
	// Missing are objects that do not exist, and MoreMissing says that the agent names only some. Neither affects Ready.
	Missing     []inventory.Ref
	MoreMissing bool
}

// Fault is why a release is not applied.
type Fault int

// The faults. The first four are Fleet's, and the others its agent's.
const (
	NoFault Fault = iota
	NotAccepted
	// AccountRefused is a Fleet Policy that wants a ServiceAccount, or another one.
	AccountRefused
	// ChartRefused is one that does not allow the chart's source.
	ChartRefused
	FleetLacksChart
	AgentLacksChart
	NotApplied
	// Interrupted is a first install during which the agent died. Helm refuses another.
	Interrupted
)

func (r Report) agentFailed() bool { return r.Fault >= AgentLacksChart }
func (r Report) forbidden() bool   { return r.Fault == AccountRefused || r.Fault == ChartRefused }
func (r Report) refused() bool     { return r.Fault != NoFault && !r.agentFailed() }

// answered reports whether the agent has tried the present content.
func (r Report) answered() bool { return r.Applied || r.agentFailed() }

// Workload is what has been read from the cluster itself.
type Workload struct {
	// Problem is why it cannot be read, and Refused says that the cause is a kubeconfig which fitout will not use.
	Problem *plan.Problem
	Refused bool
	// Objects has nil for one that does not exist.
	Objects map[inventory.Ref]Answer[*unstructured.Unstructured]
	// Helm lists the objects that Helm has on record for a release.
	Helm map[types.NamespacedName]Answer[[]inventory.Ref]
	// Contents lists all that is in a Namespace.
	Contents map[string]Answer[[]metav1.PartialObjectMetadata]
	// Health is by add-on, and may be from before this pass.
	Health map[string]Health
}

// Health is what an add-on's health checks said.
type Health struct {
	Target string
	At     time.Time
	health.Verdict
	Err error
}

// ResourceSet is a ClusterResourceSet that holds the cluster.
type ResourceSet struct {
	Name string
	// Writes has the objects that it keeps applying, for each key of its sources.
	Writes []resourceset.Objects
}

// Timers remember when something was first seen. One that a Decision does not look at is dropped.
type Timers map[Timer]time.Time

// Timer names one of them.
type Timer struct{ Addon, Target, What string }
