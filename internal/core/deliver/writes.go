package deliver

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Write is one of the types in this file. Each may be repeated.
type Write interface{ onCluster() bool }

// Attempt stands for an add-on's writes of one type.
type Attempt struct {
	Addon string
	Type  reflect.Type
}

// AttemptOf is the key of a write in Snapshot.Refused.
func AttemptOf(addon string, write Write) Attempt { return Attempt{addon, reflect.TypeOf(write)} }

// Save stores the record. It comes before each write that the record must explain after a crash.
type Save struct{ Record v1alpha1.ClusterAddonsSpec }

// Put hands a release to Fleet.
type Put struct {
	Release  render.Release
	Revision *revision.Revision
	Target   v1alpha1.Target
	// Once turns drift repair off.
	Once bool
	// Redeploy says that the content before may have been applied in part, so the agent must not skip this.
	Redeploy bool
	// ValuesNamespace is where its Secret values go on the cluster.
	ValuesNamespace string
}

// Ask has Fleet do something with a release that it has.
type Ask struct {
	Verb    Verb
	Release Delivered
}

// Verb is what Fleet is asked.
type Verb string

// The verbs.
const (
	Pause  Verb = "pause"
	Resume Verb = "resume"
	// Repair resumes, and has the agent apply the release again.
	Repair Verb = "repair"
	// Nudge has Fleet go over the release again.
	Nudge Verb = "nudge"
	// Keep and Unkeep tell the agent whether withdrawing the release leaves its objects.
	Keep     Verb = "keep"
	Unkeep   Verb = "unkeep"
	Withdraw Verb = "withdraw"
)

// Install creates an add-on's objects without Fleet.
type Install struct {
	Target   string
	Releases []render.Release
	// Delivered, in a rescue, are the steps whose objects may be changed although Fleet put them there.
	Delivered []string
	// ValuesNamespace is where the objects that its charts generate are stored on the cluster.
	ValuesNamespace string
}

// Annotate adds annotations to those of the objects that exist.
type Annotate struct {
	Objects     []inventory.Ref
	Annotations map[string]string
}

// Mark gives objects the marks of a step, as the agent would.
type Mark struct {
	Objects []inventory.Ref
	Step    string
}

// Unmark takes the marks of Helm, Fleet and fitout off objects.
type Unmark struct{ Objects []inventory.Ref }

// Rewrite makes an object that exists exactly what is wanted.
type Rewrite struct{ Object render.Object }

// UpgradeCRDs creates or replaces the objects of a chart's crds folders.
type UpgradeCRDs struct{ Objects []render.Object }

// Delete deletes objects.
type Delete struct{ Objects []inventory.Ref }

// Forget deletes Helm's history of a release, and none of its objects.
type Forget struct {
	Release v1alpha1.Release
	// Interrupted limits that to an install that was broken off.
	Interrupted bool
}

// DropValues deletes the Secrets that hold the values of an add-on's step, but for the one named Keep.
type DropValues struct{ Addon, Step, Keep string }

func (Save) onCluster() bool        { return false }
func (Put) onCluster() bool         { return false }
func (Ask) onCluster() bool         { return false }
func (Install) onCluster() bool     { return true }
func (Annotate) onCluster() bool    { return true }
func (Mark) onCluster() bool        { return true }
func (Unmark) onCluster() bool      { return true }
func (Rewrite) onCluster() bool     { return true }
func (UpgradeCRDs) onCluster() bool { return true }
func (Delete) onCluster() bool      { return true }
func (Forget) onCluster() bool      { return true }
func (DropValues) onCluster() bool  { return true }

// do adds writes to the Decision, which goes on as if they had succeeded. It stops at one that is known to fail.
func (a *addon) do(writes ...Write) *stop {
	for _, write := range writes {
		problem := a.Refused[AttemptOf(a.Name, write)]
		if write.onCluster() || problem != nil && problem == a.Workload.Problem {
			if stopped := a.needWorkload(); stopped != nil {
				return stopped
			}
		}
		if problem != nil {
			return a.failed(problem)
		}
		a.writes = append(a.writes, write)
	}
	return nil
}

// save records the add-on as it is now, if that is news.
func (a *addon) save() {
	if !equality.Semantic.DeepEqual(a.saved, a.record) {
		a.saved = *a.record.DeepCopy()
		if !a.joinEarlierSave() {
			a.writes = append(a.writes, Save{a.saved})
		}
	}
}

// joinEarlierSave puts the record into an earlier add-on's Save, if only Puts have followed that. A new cluster then costs one
// write of its record and not one for each add-on. No record counts on a Put: one that is lost is decided again.
func (a *addon) joinEarlierSave() bool {
	if len(a.writes) > 0 {
		return false
	}
	for _, earlier := range slices.Backward(a.Addons) {
		for i, write := range slices.Backward(earlier.Writes) {
			if _, isSave := write.(Save); isSave {
				earlier.Writes[i] = Save{a.saved}
				return true
			}
			if _, isPut := write.(Put); !isPut {
				return false
			}
		}
	}
	return false
}

func (a *addon) ask(verb Verb, release Delivered) {
	a.writes = append(a.writes, Ask{verb, release})
	a.expect(verb, release)
}

// expect shows the rest of the Decision what Fleet will have once it has been asked.
func (p *pass) expect(verb Verb, release Delivered) {
	i := slices.IndexFunc(p.delivered, func(d Delivered) bool {
		return d.Object == release.Object && d.Addon == release.Addon && d.Step == release.Step
	})
	switch d := &p.delivered[i]; verb {
	case Withdraw:
		if d.Going = true; p.ideal {
			p.delivered = slices.Delete(p.delivered, i, i+1)
		}
	case Keep, Unkeep:
		d.Target, d.Paused, d.Report = map[Verb]string{Keep: Kept, Unkeep: Unkept}[verb], false, p.newReport()
	case Pause, Resume, Repair:
		d.Paused = verb == Pause
	}
}

// newReport is what is said of content that has only just been written.
func (p *pass) newReport() Report { return Report{Applied: p.ideal, Ready: p.ideal} }

// annotate writes nothing for no objects.
func (a *addon) annotate(objects []inventory.Ref, annotations map[string]string) *stop {
	if len(objects) == 0 {
		return nil
	}
	return a.do(Annotate{objects, annotations})
}
