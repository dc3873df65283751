package deliver

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Forecast is where Decide takes a cluster if every rollout admits it and all that is written works.
// It cannot know what else is on the cluster, which may block an add-on or spare an object. That never deletes more.
type Forecast struct {
	Plan   plan.Plan
	Record v1alpha1.ClusterAddonsSpec
	// Addons has each that the plan or the record names.
	Addons map[string]*Foreseen
}

// Foreseen is what becomes of one add-on.
type Foreseen struct {
	// Problem is why it stops short. A fault in the plan itself is in the plan.
	Problem *plan.Problem
	// Releases is its planned target, if that is to be written.
	Releases []render.Release
	Deletes  []inventory.Ref
	// Queued says that it takes a rollout, and Uninstalled that this removes it.
	Queued, Uninstalled bool
	// Queue is the first change that it queues, or nil.
	Queue *Queue
	// Inherits says that another add-on leaves it an object.
	Inherits bool
	// Held is what keeps its change from starting. The fields above then say what happens once that is lifted.
	Held rollout.Hold
	// Written and Withdrawn are the steps whose Fleet objects change without that.
	Written, Withdrawn []string
}

// Queue is an add-on as its rollout sees it while a change is queued.
type Queue struct {
	Assignment v1alpha1.Assignment
	Change     v1alpha1.QueuedChange
	Healthy    bool
}

// mostRounds only ends a loop that a bug has made endless.
const mostRounds = 100

// Foresee plays the controller's passes, and the rollouts between them, without a cluster.
func Foresee(s Snapshot, supply Supplier) Forecast {
	s.ideal, s.Fleet.Cluster, s.Fleet.Layout = true, "foreseen", noLayout{}
	f, status, lifted := Forecast{Addons: map[string]*Foreseen{}}, s.Status, false
	for range mostRounds {
		p := resolve(&s, supply)
		busy := f.note(p, lifted)
		if !lifted {
			f.Record = *p.record.DeepCopy()
		}
		if f.Plan.Addons == nil {
			f.Plan = *s.Plan
		}
		s.Record, s.Fleet.Releases, s.Timers = p.record, p.delivered, p.Decision.Timers
		s.Plan = replanned(*s.Plan, false)
		if admitted := f.admit(&s, p.queued, status, lifted); admitted || busy {
			continue
		}
		if lifted || !slices.ContainsFunc(slices.Collect(maps.Values(f.Addons)), func(a *Foreseen) bool { return a.Held != "" }) {
			break
		}
		s.Plan, lifted = replanned(f.Plan, true), true
	}
	return f
}

// replanned is the plan for later passes, when the moves that need no rollout have been made.
func replanned(planned plan.Plan, unpause bool) *plan.Plan {
	planned.Addons = slices.Clone(planned.Addons)
	for i := range planned.Addons {
		if d := &planned.Addons[i]; unpause && d.Controls.Paused {
			d.Controls.Paused = false
		} else {
			d.Now = nil
		}
	}
	return &planned
}

// note adds one pass to the forecast, and reports whether another could get further.
func (f *Forecast) note(p *pass, lifted bool) bool {
	for _, name := range append(p.order(), namesOf(p.Snapshot.Record)...) {
		f.Addons[name] = cmp.Or(f.Addons[name], &Foreseen{})
	}
	for _, heir := range p.passedOn {
		f.Addons[heir].Inherits = true
	}
	asks := seq.Map(p.Strays, func(stray Ask) Write { return stray })
	unfinished := false
	for _, decided := range p.Addons {
		a, planned := f.Addons[decided.Name], p.Plan.Addon(decided.Name)
		a.Problem, a.Deletes = nil, inventory.ParseAll(with(with(nil, a.Deletes), decided.Deletes))
		if decided.State == v1alpha1.StateFailed || decided.State == v1alpha1.StateBlocked {
			a.Problem = &decided.Problem
		}
		if decided.State == v1alpha1.StatePaused {
			a.Held = "the add-on is paused"
		}
		if decided.Releases != nil && planned != nil && planned.Action == plan.Deliver && revision.TargetID(planned.Target) == p.decided[decided.Name].id {
			a.Releases = decided.Releases
		}
		asks, unfinished = append(asks, decided.Writes...), unfinished || decided.State != v1alpha1.StateReady
	}
	for _, write := range asks {
		if !lifted {
			f.noteWrite(write)
		}
	}
	return unfinished && (!equality.Semantic.DeepEqual(p.Snapshot.Record, p.record) || !reflect.DeepEqual(p.Fleet.Releases, p.delivered))
}

func namesOf(record v1alpha1.ClusterAddonsSpec) []string {
	return seq.Map(record.Addons, func(a v1alpha1.Assignment) string { return a.Name })
}

func (f *Forecast) noteWrite(write Write) {
	add := func(steps *[]string, step string) {
		if !slices.Contains(*steps, step) {
			*steps = append(*steps, step)
		}
	}
	switch w := write.(type) {
	case Put:
		add(&f.Addons[w.Revision.Entry.Name].Written, w.Release.Step)
	case Ask:
		if a := f.Addons[w.Release.Addon]; a != nil && w.Verb == Withdraw {
			add(&a.Withdrawn, w.Release.Step)
		} else if a != nil {
			add(&a.Written, w.Release.Step)
		}
	}
}

// admit starts the queued changes that nothing holds, as their sets' controller would, and reports whether there were any.
func (f *Forecast) admit(s *Snapshot, queued map[string]v1alpha1.QueuedChange, status v1alpha1.ClusterAddonsStatus, lifted bool) (started bool) {
	s.Record = *s.Record.DeepCopy()
	for name, change := range queued {
		assignment, a, last := s.Record.Addon(name), f.Addons[name], status.Addon(name)
		healthy := last == nil || last.Health == v1alpha1.StateReady
		admitted, hold := rollout.Admitted(s.setOf(assignment), *assignment, change, healthy)
		a.Queue = cmp.Or(a.Queue, &Queue{*assignment, change, healthy})
		a.Queued, a.Uninstalled, a.Held = true, change.Uninstall, cmp.Or(a.Held, hold)
		if a.Held == "" || lifted {
			*assignment, started = admitted, true
		}
	}
	return started
}

// noLayout stands in where no Fleet object is ever made.
type noLayout struct{}

func (noLayout) Carrier(Put) inventory.Ref                     { return inventory.Ref{} }
func (noLayout) Marked(map[string]string, string, string) bool { return false }

// AsRecorded is what Fleet has according to a ClusterAddons, for a reader that does not see Fleet itself.
func AsRecorded(record v1alpha1.ClusterAddonsSpec, status v1alpha1.ClusterAddonsStatus) []Delivered {
	var all []Delivered
	for _, a := range record.Addons {
		for _, release := range a.Releases {
			d := Delivered{Addon: a.Name, Step: release.Step, Target: revision.TargetID(a.Target), Once: a.SyncPolicy == v1alpha1.SyncOnce, Paused: a.Paused}
			if d.Report = (Report{Applied: true, Ready: true}); Behind(a, status, release.Step) {
				d.Target = noHash
			}
			if a.Removal != v1alpha1.RemovalKept {
				all = append(all, d)
			}
		}
	}
	return all
}

// Behind reports whether a status shows that a step has yet to be written at the recorded target.
func Behind(a v1alpha1.Assignment, status v1alpha1.ClusterAddonsStatus, step string) bool {
	last := status.Addon(a.Name)
	if last == nil || last.Target == "" || status.FleetCluster == "" {
		return false
	}
	return last.Target != revision.TargetID(a.Target) || slices.ContainsFunc(last.Steps, func(s v1alpha1.StepStatus) bool { return s.Name == step && s.Object == "" })
}
