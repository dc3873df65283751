package addonset

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestStatusDue(t *testing.T) {
	type status = v1alpha1.AddonSetStatus
	count := func(s *status) { s.ReadyClusters++ }
	for name, c := range map[string]struct {
		change    func(*status)
		changing  bool
		sinceLast time.Duration
		now       bool
		in        time.Duration
	}{
		"no change":                  {change: func(*status) {}, sinceLast: time.Hour},
		"a count, soon after":        {change: count, sinceLast: time.Second, in: reportEvery - time.Second},
		"a count, later":             {change: count, sinceLast: reportEvery, now: true},
		"a count, while changing":    {change: count, changing: true, sinceLast: time.Hour, in: reportEvery},
		"a phase":                    {change: func(s *status) { s.Addons[0].Phase = v1alpha1.RolloutComplete }, now: true},
		"a condition":                {change: func(s *status) { s.Conditions[0].Status = metav1.ConditionFalse }, now: true},
		"a revision, while changing": {change: func(s *status) { s.Addons[0].Revision = "v1-b" }, changing: true, now: true},
		"a halt, while changing":     {change: func(s *status) { s.Addons[0].Failure = &v1alpha1.RolloutFailure{} }, changing: true, now: true},
	} {
		stored := &status{
			Addons:     []v1alpha1.EntryStatus{{Name: "a", Revision: "v1-a", Phase: v1alpha1.RolloutProgressing}},
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}},
		}
		wanted := stored.DeepCopy()
		c.change(wanted)
		if now, in := statusDue(stored, wanted, c.changing, c.sinceLast); now != c.now || in != c.in {
			t.Errorf("%s: got %t and %s, want %t and %s", name, now, in, c.now, c.in)
		}
	}
}
