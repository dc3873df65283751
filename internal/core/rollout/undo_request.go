package rollout

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// UndoRequest asks to take back the change that a set had made by some time. It never says where to:
// each cluster goes to what its own record names.
type UndoRequest struct {
	// Revision must be the set's present one.
	Revision string
	At       time.Time
}

// UndoRequested is the latest request for an add-on in a set's annotations, or nil. What is malformed asks for nothing.
func UndoRequested(annotations map[string]string, addon string) *UndoRequest {
	var latest *UndoRequest
	for _, item := range items(annotations[v1alpha1.UndoAnnotation]) {
		value, meant := strings.CutPrefix(item, addon+"=")
		revision, stamp, _ := strings.Cut(value, "@")
		if at, err := time.Parse(time.RFC3339, stamp); meant && err == nil && (latest == nil || at.After(latest.At)) {
			latest = &UndoRequest{Revision: revision, At: at.Truncate(time.Second)}
		}
	}
	return latest
}

// WithUndo returns a value of UndoAnnotation with an add-on's request replaced.
func WithUndo(value, addon string, request UndoRequest) string {
	others := slices.DeleteFunc(items(value), func(item string) bool { return strings.HasPrefix(item, addon+"=") })
	return strings.Join(append(others, addon+"="+request.Revision+"@"+request.At.UTC().Format(time.RFC3339)), ",")
}

// NewUndoRequest asks to take back what an add-on has come to. Its time is from the manager's own records, so no other clock matters.
func NewUndoRequest(assignments map[string]*v1alpha1.Assignment, status v1alpha1.EntryStatus) UndoRequest {
	stamps := []*metav1.Time{{Time: time.Unix(0, 0)}, status.ChangedAt}
	if status.Undo != nil {
		stamps = append(stamps, &metav1.Time{Time: status.Undo.AnsweredAt.Add(time.Second)})
	}
	for _, a := range assignments {
		stamps = append(stamps, a.AdmittedAt)
	}
	stamps = slices.DeleteFunc(stamps, func(stamp *metav1.Time) bool { return stamp == nil })
	return UndoRequest{Revision: status.Revision, At: slices.MaxFunc(stamps, func(a, b *metav1.Time) int { return a.Compare(b.Time) }).Time}
}

// answerUndo deals with a request once. It returns the write that starts the rollback, which must be the pass's only one:
// the status calls the request answered only when a later pass sees that write.
func (r *round) answerUndo() []Change {
	request, status := r.Undo, r.Input.Status
	if request == nil || status.Revision == "" || status.Undo != nil && !request.At.After(status.Undo.AnsweredAt.Time) || r.until(request.At) {
		return nil
	}
	answer := &v1alpha1.UndoStatus{AnsweredAt: metav1.NewTime(r.Now.Truncate(time.Second))}
	switch {
	case r.any(func(m *member) bool {
		return m.trial() != nil && m.trial().Undo && m.trial().FailedAt != nil && !m.trial().FailedAt.Time.Before(request.At)
	}):
	case request.Revision != status.Revision:
		answer.Ignored = "it does not name the set's present revision, " + status.Revision
	// A move or a restore that loses the answer also renews ChangedAt.
	case status.ChangedAt != nil && status.ChangedAt.After(request.At):
		answer.Ignored = "it is from before the set came to this revision, or to this management cluster"
	case status.Phase != v1alpha1.RolloutRolledBack:
		var change *Change
		if change, answer.Ignored = r.markUndo(request.At); change != nil {
			return []Change{*change}
		}
	}
	r.Outcome.Status.Undo = answer
	return nil
}

// markUndo returns the write that takes back the change which had begun by a time, or why there is none.
func (r *round) markUndo(by time.Time) (*Change, string) {
	status, assignments := r.Input.Status, map[string]*v1alpha1.Assignment{}
	for _, m := range r.members {
		assignments[m.Cluster] = m.Assignment
	}
	if !r.any((*member).waiting) {
		status.Phase = v1alpha1.RolloutComplete // the stored one lags behind a rollout that has just finished
	}
	change, found := Undo(assignments, status, After(r.ResumedAt, r.Now))
	if !found {
		return nil, NothingToUndo(assignments, status)
	}
	ofRevision := change.Assignment.Previous.Revision != change.Assignment.Revision
	if !r.any(func(m *member) bool {
		a := m.Assignment
		return (a.AdmittedAt == nil || !a.AdmittedAt.After(by)) && (m.Cluster == change.Cluster || undoable(a, status) && (ofRevision || a.Trial != nil))
	}) {
		return nil, "the last change began after its time"
	}
	return &change, ""
}
