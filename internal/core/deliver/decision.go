package deliver

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Decision is what to do about a Snapshot. While it has Needs, nothing else in it counts.
type Decision struct {
	Needs Needs
	// Addons are in the order of delivery, which is the order of their writes.
	Addons []Addon
	// Record and Status hold once all those writes have succeeded.
	Record v1alpha1.ClusterAddonsSpec
	Status v1alpha1.ClusterAddonsStatus
	// Strays are the writes that take from Fleet what the record no longer explains. They come after the record is saved.
	Strays []Ask
	// Hook is nil unless the Cluster's annotation is to change. It comes after the add-ons' writes.
	Hook *SetHook
	// Unwanted says that the cluster needs no ClusterAddons.
	Unwanted bool
	// Monitor are the health checks to read until the next pass.
	Monitor []HealthCheck
	Timers  Timers
	// RecheckIn is when time alone may change the Decision. Zero is never.
	RecheckIn time.Duration
}

// Addon is the Decision about one add-on that the record has.
type Addon struct {
	Name string
	// State and Problem say how its recorded target is doing.
	State v1alpha1.State
	plan.Problem
	Writes []Write
	// Releases is its target, if that had to be rendered.
	Releases []render.Release
	// Deletes are the objects that an uninstall or a finished change deletes, through Helm or directly.
	Deletes []inventory.Ref
}

// Needs is slow work whose answers belong in the next Snapshot.
type Needs struct {
	Plan    *plan.Input
	Renders []Render
	// Objects has one list for each reader, so that a refusal stays with the add-on that asked.
	Objects  [][]inventory.Ref
	Helm     []types.NamespacedName
	Contents []string
	Health   []HealthCheck
}

// Any reports whether there is something to do.
func (n Needs) Any() bool {
	return n.Plan != nil || len(n.Renders)+len(n.Objects)+len(n.Helm)+len(n.Contents)+len(n.Health) > 0
}

// Render is a target to be rendered.
type Render struct {
	Revision *revision.Revision
	Target   v1alpha1.Target
}

// HealthCheck is the objects that show whether an add-on is healthy.
type HealthCheck struct {
	Addon, Target string
	Checks        []health.Check
	// Tenant is the namespace of the Addon, and empty for a built-in.
	Tenant string
}

// Supplier puts the answer to every need into a Snapshot.
type Supplier func(*Snapshot, Needs)

// Resolve decides until the Decision needs nothing more.
func Resolve(s *Snapshot, supply Supplier) Decision { return resolve(s, supply).Decision }

func resolve(s *Snapshot, supply Supplier) *pass {
	for {
		p := decide(*s)
		if !p.Needs.Any() {
			return p
		}
		supply(s, p.Needs)
	}
}

// Answered returns the map with one more answer.
func Answered[K comparable, V any](answers map[K]Answer[V], key K, value V, err error) map[K]Answer[V] {
	if answers == nil {
		answers = map[K]Answer[V]{}
	}
	answers[key] = Answer[V]{value, err}
	return answers
}
