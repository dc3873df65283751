package health

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// report is the usual fields of what a controller says about an object.
type report struct {
	ObservedGeneration int64
	Message            string
	Conditions         []condition
}

type condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

func reportOf(object *unstructured.Unstructured) (r report) {
	text, _ := json.Marshal(object.Object["status"]) // it was decoded from JSON
	_ = json.Unmarshal(text, &r)                     // a field of another type stays empty
	return r
}

// Unreported says that an object has no status, or only what a CRD gives by default: empty fields and Unknown conditions.
func Unreported(object *unstructured.Unstructured) bool {
	fields, isMap := object.Object["status"].(map[string]any)
	for name, value := range fields {
		if list, isList := value.([]any); name != "conditions" && (!isList || len(list) > 0) {
			return false
		}
	}
	return (isMap || object.Object["status"] == nil) && !slices.ContainsFunc(reportOf(object).Conditions, func(c condition) bool { return c.Status != "Unknown" })
}

// stale reports whether it is known to be about an earlier spec. A condition that does not say ready may be old without harm.
func (r report) stale(generation int64) bool {
	behind := func(seen int64) bool { return seen != 0 && seen < generation }
	latest := r.ObservedGeneration
	for _, c := range r.Conditions {
		if latest = max(latest, c.ObservedGeneration); (c.Type == "Ready" || c.Type == "Available") && behind(c.ObservedGeneration) {
			return true
		}
	}
	return behind(r.ObservedGeneration) || behind(latest)
}

// find takes a type such as OLM's ResolutionFailed for Failed.
func (r report) find(status string, types ...string) *condition {
	for _, c := range r.Conditions {
		if c.Status == status && (slices.Contains(types, c.Type) || strings.HasSuffix(c.Type, "Failed") && slices.Contains(types, "Failed")) {
			return &c
		}
	}
	return nil
}

// message is the controller's own words on what is wrong, if it has any.
func (r report) message() string {
	var reason string
	for _, c := range []*condition{
		r.find("True", "Degraded", "Stalled", "Failed"), r.find("False", "Ready", "Available"), r.find("Unknown", "Ready"), r.find("True", "Progressing", "Reconciling"),
	} {
		if c != nil && c.Message != "" {
			return c.Message
		} else if c != nil && c.Reason != "Unknown" {
			reason = cmp.Or(reason, c.Reason)
		}
	}
	return cmp.Or(r.Message, reason)
}

// explain gives the controller's words if the expression is about them, and otherwise the expression.
func (r report) explain(outcome, expression string) string {
	if message := r.message(); message != "" && strings.Contains(expression, "status") {
		return message
	}
	return outcome + ": " + expression
}
