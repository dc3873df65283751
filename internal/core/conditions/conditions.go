// Package conditions edits the conditions in a status.
package conditions

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Editor edits one object's conditions.
type Editor struct {
	List       *[]metav1.Condition
	Generation int64
	// Now is the time of a transition. Left zero, it is read from the clock.
	Now time.Time
}

// Set records a condition. Its time changes only with its status.
func (c Editor) Set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: words.Line(message), ObservedGeneration: c.Generation, LastTransitionTime: metav1.NewTime(c.Now),
	})
}

// Flag records a condition that is true if there is a message.
func (c Editor) Flag(conditionType, reason, message string) {
	if message == "" {
		c.Set(conditionType, metav1.ConditionFalse, v1alpha1.ReasonAsExpected, "")
	} else {
		c.Set(conditionType, metav1.ConditionTrue, reason, message)
	}
}
