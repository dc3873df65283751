package diff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// Wait is what a change needs, beside its turn, before it starts.
type Wait struct {
	// Waves are the earlier ones in the report that wait for an approval or a window themselves.
	Waves    []string  `json:"waves,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	// Windows are those that it must start in.
	Windows []v1alpha1.Window `json:"windows,omitempty"`
	// OpensAt is set against a management cluster, if none of them is open.
	OpensAt time.Time `json:"opensAt,omitzero"`
	// Mistake is one in the set's windows.
	Mistake string `json:"mistake,omitempty"`
}

// Approval is how to give one: by the command, or by adding Item to the set's Annotation.
type Approval struct {
	Command string `json:"command"`
	// Annotation and Item are empty if the revision's name is known only live.
	Annotation string `json:"annotation,omitempty"`
	Item       string `json:"item,omitempty"`
}

// unqueued is when a change that no manager has seen counts as queued: after every time in an annotation.
var unqueued = metav1.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// noteWait says what a queued change waits for in its own wave.
func (c *comparison) noteWait(change *Change, set *v1alpha1.AddonSet, queued deliver.Queue) {
	queued.Change.Since = unqueued
	if last := c.status.Addon(change.Addon); last != nil && last.Queued != nil && sameQueued(*last.Queued, queued.Change) {
		queued.Change.Since = last.Queued.Since
	}
	w := rollout.WaitOf(set, c.to.Labels, queued.Assignment, queued.Change, queued.Healthy, c.now)
	change.overtakes = w.Overtakes
	if !w.Approval && w.Windows == nil && w.Mistake == nil {
		return
	}
	change.bars, change.WaitsFor = queued.Healthy || w.Approval, &Wait{Windows: w.Windows}
	if c.Live != nil {
		change.WaitsFor.OpensAt = w.OpensAt
	}
	if w.Mistake != nil {
		change.WaitsFor.Mistake = w.Mistake.Error()
	}
	if !w.Approval {
		return
	}
	change.WaitsFor.Approval = &Approval{Command: w.Command(), Annotation: v1alpha1.ApprovedAnnotation, Item: w.Item()}
	if d := c.forecast.Plan.Addon(change.Addon); !queued.Change.Uninstall && len((&revision.Revision{Content: d.Revision.Content}).StandIns()) > 0 {
		w.Revision = "" // the manager will name it after the real content
		change.WaitsFor.Approval = &Approval{Command: w.Command()}
	}
}

func sameQueued(a, b v1alpha1.QueuedChange) bool {
	if a.Target == nil || b.Target == nil {
		return a.Uninstall == b.Uninstall
	}
	return revision.TargetID(*a.Target) == revision.TargetID(*b.Target)
}

// noteEarlierWaves adds to each change the waves before its own that wait, because they hold it too.
func noteEarlierWaves(groups []*Group) {
	waiting := map[[2]string][]Change{}
	for _, group := range groups {
		for _, change := range group.changes {
			key := [2]string{change.Set, change.Addon}
			if i, known := slices.BinarySearchFunc(waiting[key], change, func(a, b Change) int { return a.wave - b.wave }); change.bars && !known {
				waiting[key] = slices.Insert(waiting[key], i, change)
			}
		}
	}
	for _, group := range groups {
		for i := range group.changes {
			change := &group.changes[i]
			for _, earlier := range waiting[[2]string{change.Set, change.Addon}] {
				if earlier.wave >= change.wave || change.AtOnce || change.overtakes {
					break
				}
				if change.WaitsFor == nil {
					change.WaitsFor = &Wait{}
				}
				change.WaitsFor.Waves = append(change.WaitsFor.Waves, earlier.Wave)
			}
		}
	}
}

// waits reports whether the change waits in some way on one of the clusters.
func (g *Group) waits(way func(*Wait) bool) bool {
	return slices.ContainsFunc(g.changes, func(c Change) bool { return c.WaitsFor != nil && way(c.WaitsFor) })
}

// lines go under the clusters that wait. w may be nil.
func (w *Wait) lines() (lines []Line) {
	if w == nil {
		return nil
	}
	add := func(format string, args ...any) {
		lines = append(lines, Line{"!", style.Yellow, "  " + fmt.Sprintf(format, args...)})
	}
	if len(w.Waves) > 0 {
		add("waits behind wave %s", strings.Join(w.Waves, " and wave "))
	}
	if a := w.Approval; a != nil {
		add("waits for approval: %s", a.Command)
		if a.Item != "" {
			add("  or add to the set's annotation %s: %s", a.Annotation, a.Item)
		} else {
			add("  its revision is known only live, so the annotation cannot be shown")
		}
	}
	switch {
	case w.Mistake != "":
		add("waits until the windows are mended: %s", w.Mistake)
	case !w.OpensAt.IsZero():
		add("waits for a window: %s; the next opens at %s", rollout.DescribeWindows(w.Windows), w.OpensAt.Format(time.RFC3339))
	case len(w.Windows) > 0:
		add("starts only in a window: %s", rollout.DescribeWindows(w.Windows))
	}
	return lines
}
