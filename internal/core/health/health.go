// Package health says whether objects on a workload cluster pass an add-on's health checks.
package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Check is one item of healthChecks.
type Check struct {
	v1alpha1.ObjectReference
	// NeedPods fails a DaemonSet that wants no pods. Kubernetes and Fleet both call that ready.
	NeedPods bool
}

// HasExpression reports whether judging it runs CEL.
func (c Check) HasExpression() bool { return c.ReadyWhen != "" || c.FailedWhen != "" }

// Describe names what it looks at.
func (c Check) Describe() string {
	if c.Selector == nil {
		return inventory.RefTo(c.ObjectReference).Describe()
	}
	text := c.Kind
	if c.Namespace != "" {
		text += " in " + c.Namespace
	}
	if len(c.Selector.MatchLabels)+len(c.Selector.MatchExpressions) > 0 {
		text += " with labels " + metav1.FormatLabelSelector(c.Selector)
	}
	return text
}

// Mistakes reports each field of an Addon's healthChecks that cannot work on any cluster.
func Mistakes(checks []v1alpha1.ObjectReference, report func(field string, err error)) {
	for i, check := range checks {
		if _, err := metav1.LabelSelectorAsSelector(check.Selector); err != nil {
			report(fmt.Sprintf("spec.healthChecks[%d].selector", i), err)
		}
		for _, field := range [][2]string{{"readyWhen", check.ReadyWhen}, {"failedWhen", check.FailedWhen}} {
			if _, err := compile(cmp.Or(field[1], "true")); err != nil {
				report(fmt.Sprintf("spec.healthChecks[%d].%s", i, field[0]), err)
			}
		}
	}
}

// Verdict is zero for what passes.
type Verdict struct {
	Fault string
	// Failed says that waiting will not mend it.
	Failed bool
	// Young says that the object is within the check's gracePeriod.
	Young bool
}

// Question is objects that a check has found, all or some.
type Question struct {
	Check   Check
	Objects []*unstructured.Unstructured
	// HasStatus says that their CRD has a status, so a controller is expected to write one.
	HasStatus bool
	Now       time.Time
}

// Judge gives a verdict on each object. A selector passes over those that are being deleted, such as the old pods of a rollout.
func Judge(q Question) (verdicts []Verdict) {
	for _, object := range q.Objects {
		if q.Check.Selector != nil && object.GetDeletionTimestamp() != nil {
			continue
		}
		var verdict Verdict
		if fault, failed := q.fault(object); fault != "" {
			ref := inventory.Ref{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
			young := q.Check.GracePeriod != nil && q.Now.Sub(object.GetCreationTimestamp().Time) < q.Check.GracePeriod.Duration
			verdict = Verdict{Fault: ref.Describe() + " " + fault, Failed: failed, Young: young}
		}
		if verdicts = append(verdicts, verdict); verdict.Failed {
			break // the rest cannot change the outcome, and may each be cut off too
		}
	}
	return verdicts
}

// Conclude sums up the verdicts on all that the check has found.
func (c Check) Conclude(verdicts []Verdict) Verdict {
	switch {
	case len(verdicts) == 0 && c.Selector == nil:
		return Verdict{Fault: c.Describe() + " does not exist"}
	case len(verdicts) == 0:
		return Verdict{Fault: "there is no " + c.Describe()}
	case slices.Contains(verdicts, Verdict{}):
		verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Young && !v.Failed })
	}
	return Worst(verdicts)
}

// Worst is the first failure, or else the first fault.
func Worst(verdicts []Verdict) Verdict {
	if i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Failed }); i >= 0 {
		return verdicts[i]
	}
	return cmp.Or(verdicts...)
}

func (q Question) fault(object *unstructured.Unstructured) (fault string, failed bool) {
	check, said := q.Check, reportOf(object)
	_, builtin := inventory.RefTo(check.ObjectReference).BuiltinScope()
	broken, err := holds(check.FailedWhen, object.Object)
	switch {
	case object.GetDeletionTimestamp() != nil:
		return "is being deleted", false
	case err != nil && !errors.Is(err, errMissing): // a failure's field is usually absent until it happens
		return fmt.Sprintf("cannot be judged by failedWhen: %v", err), errors.Is(err, errCutOff)
	case (check.HasExpression() || !builtin) && said.stale(object.GetGeneration()):
		return "waits for its controller to see its latest change", false
	case broken:
		return "has failed: " + said.explain("failedWhen is true", check.FailedWhen), true
	case check.ReadyWhen == "":
		return q.usualFault(object, said), false
	}
	switch ready, err := holds(check.ReadyWhen, object.Object); {
	case ready:
		return "", false
	case errors.Is(err, errMissing):
		return fmt.Sprintf("is not ready: %s (%v)", said.explain("readyWhen has no answer", check.ReadyWhen), err), false
	case err != nil:
		return fmt.Sprintf("cannot be judged by readyWhen: %v", err), errors.Is(err, errCutOff)
	}
	return "is not ready: " + said.explain("readyWhen is not true", check.ReadyWhen), false
}

// usualFault is the rule for a check with no readyWhen.
func (q Question) usualFault(object *unstructured.Unstructured, said report) string {
	if q.HasStatus && Unreported(object) {
		return "has no status yet; check that its controller runs, or give the check a readyWhen"
	}
	result, err := status.Compute(object)
	if err != nil {
		return fmt.Sprintf("has a status that cannot be read: %v", err)
	}
	if result.Status != status.CurrentStatus {
		return "is not ready: " + result.Message
	}
	// Many custom resources say so only in these conditions.
	if c := said.find("False", "Ready", "Available"); c != nil && object.GetKind() != "Pod" {
		return strings.TrimSuffix("is not ready: "+c.Type+" is False: "+said.message(), ": ")
	}
	wanted, _, _ := unstructured.NestedInt64(object.Object, "status", "desiredNumberScheduled")
	system, _, _ := unstructured.NestedString(object.Object, "spec", "template", "spec", "nodeSelector", "kubernetes.io/os")
	if q.Check.NeedPods && wanted == 0 && system != "windows" {
		return "wants no pods; check that nodes have joined and that its node selector, affinity and tolerations fit them"
	}
	return ""
}
