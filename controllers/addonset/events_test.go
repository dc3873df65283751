package addonset

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// foldingRecorder keeps, as client-go's does, only the first of the events that differ in their text alone.
type foldingRecorder map[[3]string]string

func (r foldingRecorder) Eventf(_, _ runtime.Object, kind, reason, action, note string, args ...any) {
	key := [3]string{kind, reason, action}
	r[key] = cmp.Or(r[key], fmt.Sprintf(note, args...))
}

func TestNoEventOfOneWriteIsLost(t *testing.T) {
	var set v1alpha1.AddonSet
	var before v1alpha1.AddonSetStatus
	for _, name := range []string{"a", "b"} {
		before.Addons = append(before.Addons, v1alpha1.EntryStatus{Name: name, Phase: v1alpha1.RolloutProgressing, Warnings: []string{"old"}})
		set.Status.Addons = append(set.Status.Addons, v1alpha1.EntryStatus{
			Name: name, Phase: v1alpha1.RolloutComplete, Revision: "r", LastGoodRevision: "r", Message: "All run it.", Warnings: []string{"old", "one", "two"},
		})
	}
	recorded := foldingRecorder{}
	(&Reconciler{Events: recorded}).announce(&set, before)
	NewWithT(t).Expect(recorded).To(ConsistOf("a: one", "a: two", "b: one", "b: two", "a: the last good revision is r. All run it.", "b: the last good revision is r. All run it."))
}
