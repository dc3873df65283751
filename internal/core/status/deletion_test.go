package status_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/status"
)

func TestWhatADeletionWaitsFor(t *testing.T) {
	for _, test := range []struct {
		reason, want string
		deleting     bool
	}{
		{v1alpha1.ReasonNothingToHold, "its words", false},
		{v1alpha1.ReasonDeletingServices, "no longer followed; its words", true},
		{v1alpha1.ReasonMachinesHeld, "no manager has taken the deletion up", true},
	} {
		s := readyFleet(1, "cni")
		conditions := &s.Records[0].Status.Conditions
		*conditions = append(*conditions, metav1.Condition{Type: v1alpha1.ConditionCleanDeletion, Status: metav1.ConditionFalse, Reason: test.reason, Message: "its words"})
		if test.deleting {
			s.Clusters[0].DeletionTimestamp = &metav1.Time{Time: s.Now}
		}
		if tree := (status.View{}).Tree(status.Of(*s).Clusters[0]); !strings.Contains(tree, test.want) {
			t.Errorf("%s: want %q in\n%s", test.reason, test.want, tree)
		}
	}
}
