package health_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/health"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	old, young = "creationTimestamp: '2030-01-01T11:00:00Z'", "creationTimestamp: '2030-01-01T11:59:00Z'"
	isReady    = `readyWhen: "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"`
	// endless takes a million steps.
	endless = `'0123456789'.split('').all(a, '0123456789'.split('').all(b, '0123456789'.split('').all(c,
		'0123456789'.split('').all(d, '0123456789'.split('').all(e, '0123456789'.split('').all(f, true))))))`
)

func parse(t *testing.T, fields string) (check v1alpha1.ObjectReference) {
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte("{apiVersion: example.com/v1, kind: Gadget, "+fields+"}"), &check)).To(Succeed())
	return check
}

// conclude judges objects, each given as the fields of its metadata and then the rest. A failure opens with "!".
func conclude(t *testing.T, check v1alpha1.ObjectReference, hasStatus bool, objects ...[2]string) string {
	question := health.Question{Check: health.Check{ObjectReference: check}, HasStatus: hasStatus, Now: now}
	for i, parts := range objects {
		text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: o%d, %s}, %s}", check.APIVersion, check.Kind, i, parts[0], parts[1]))
		object := &unstructured.Unstructured{}
		NewWithT(t).Expect([]error{err, object.UnmarshalJSON(text)}).To(HaveEach(Succeed()))
		question.Objects = append(question.Objects, object)
	}
	verdict := question.Check.Conclude(health.Judge(question))
	return map[bool]string{true: "!"}[verdict.Failed] + verdict.Fault
}

func conditions(list string) [2]string {
	return [2]string{"generation: 2", "status: {conditions: [" + list + "]}"}
}

func TestChecks(t *testing.T) {
	ready, unready := conditions("{type: Ready, status: 'True'}"), conditions("{type: Ready, status: 'False', message: no route}")
	broken, bare := [2]string{young, "status: {phase: Failed, message: out of luck}"}, [2]string{young, ""}
	leaving := [2]string{"deletionTimestamp: '2030-01-01T11:59:00Z'", ""}
	const failed = `failedWhen: "self.status.phase == 'Failed'"`
	for name, c := range map[string]struct {
		check     string
		objects   [][2]string
		hasStatus bool
		want      string
	}{
		"absent":                        {"name: a, namespace: b", nil, false, "Gadget b/a does not exist"},
		"no status yet":                 {"name: a", [][2]string{bare}, true, "Gadget o0 has no status yet; check that its controller runs, or give the check a readyWhen"},
		"an empty status":               {"name: a", [][2]string{{"", "status: {}"}}, true, "Gadget o0 has no status yet; check that its controller runs, or give the check a readyWhen"},
		"a kind that has no status":     {"name: a", [][2]string{bare}, false, ""},
		"the usual rules pass":          {"name: a", [][2]string{ready}, true, ""},
		"the usual rules do not":        {"name: a", [][2]string{unready}, true, "Gadget o0 is not ready: no route"},
		"not Available":                 {"name: a", [][2]string{conditions("{type: Available, status: 'False', message: why}")}, true, "Gadget o0 is not ready: Available is False: why"},
		"readyWhen holds":               {"name: a, " + isReady, [][2]string{ready}, true, ""},
		"readyWhen does not":            {"name: a, " + isReady, [][2]string{unready}, true, "Gadget o0 is not ready: no route"},
		"readyWhen replaces the rules":  {"name: a, readyWhen: 'true'", [][2]string{unready, bare}, true, ""},
		"readyWhen lacks a field":       {"name: a, readyWhen: self.status.ok", [][2]string{bare}, true, "Gadget o0 is not ready: readyWhen has no answer: self.status.ok (the object lacks a field: status)"},
		"readyWhen gives text":          {"name: a, readyWhen: self.kind", [][2]string{bare}, true, "Gadget o0 cannot be judged by readyWhen: it gives string; it must give true or false"},
		"numbers of either kind":        {"name: a, readyWhen: self.status.a >= 1.5 && self.status.b > 0", [][2]string{{"", "status: {a: 2, b: 0.5}"}}, true, ""},
		"ready at an earlier spec":      {"name: a, " + isReady, [][2]string{conditions("{type: Ready, status: 'True', observedGeneration: 1}")}, true, "Gadget o0 waits for its controller to see its latest change"},
		"failed":                        {"name: a, readyWhen: 'true', " + failed, [][2]string{broken}, true, "!Gadget o0 has failed: out of luck"},
		"a condition of failure":        {"name: a, failedWhen: size(self.status.conditions) > 0", [][2]string{conditions("{type: PlanFailed, status: 'True', message: why}")}, true, "!Gadget o0 has failed: why"},
		"failedWhen lacks a field":      {"name: a, " + failed, [][2]string{ready}, true, ""},
		"failed at an earlier spec":     {"name: a, " + failed, [][2]string{{"generation: 2", "status: {phase: Failed, observedGeneration: 1}"}}, true, "Gadget o0 waits for its controller to see its latest change"},
		"an endless readyWhen":          {fmt.Sprintf("name: a, readyWhen: %q", endless), [][2]string{ready}, true, "!Gadget o0 cannot be judged by readyWhen: it runs too long, and was cut off; make it simpler"},
		"an endless failedWhen":         {fmt.Sprintf("name: a, failedWhen: %q", endless), [][2]string{ready}, true, "!Gadget o0 cannot be judged by failedWhen: it runs too long, and was cut off; make it simpler"},
		"a typo in readyWhen":           {"name: a, readyWhen: self.status.phaze == ''", [][2]string{broken}, true, "Gadget o0 is not ready: out of luck (the object lacks a field: phaze)"},
		"failedWhen has the wrong type": {"name: a, failedWhen: self.status.phase > 0", [][2]string{broken}, true, "Gadget o0 cannot be judged by failedWhen: a field has a type or form that it cannot use"},
		"a CRD's default status":        {"name: a", [][2]string{conditions("{type: Accepted, status: Unknown}")}, true, "Gadget o0 has no status yet; check that its controller runs, or give the check a readyWhen"},
		"only Ready is behind":          {"name: a", [][2]string{conditions("{type: Ready, status: 'True', observedGeneration: 1}, {type: Issuing, status: 'True', observedGeneration: 2}")}, true, "Gadget o0 waits for its controller to see its latest change"},
		"only another is behind":        {"name: a", [][2]string{conditions("{type: Ready, status: 'True', observedGeneration: 2}, {type: Issuing, status: 'False', observedGeneration: 1}")}, true, ""},
		"being deleted":                 {"name: a, readyWhen: 'true'", [][2]string{leaving}, true, "Gadget o0 is being deleted"},
		"a match is being deleted":      {"selector: {}", [][2]string{leaving, ready}, true, ""},
		"no match":                      {"selector: {matchLabels: {a: b}}, namespace: c", nil, false, "there is no Gadget in c with labels a=b"},
		"every match passes":            {"selector: {}", [][2]string{ready, ready}, true, ""},
		"one match does not":            {"selector: {}, " + isReady, [][2]string{ready, {young, unready[1]}}, true, "Gadget o1 is not ready: no route"},
		"a failure comes first":         {"selector: {}, " + failed, [][2]string{unready, broken}, true, "!Gadget o1 has failed: out of luck"},
		"grace excuses no failure":      {"selector: {}, gracePeriod: 5m, " + failed, [][2]string{ready, broken}, true, "!Gadget o1 has failed: out of luck"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(conclude(t, parse(t, c.check), c.hasStatus, c.objects...)).To(Equal(c.want))
		})
	}
}

func TestNoErrorQuotesTheObject(t *testing.T) {
	for _, expression := range []string{"self.data[self.data.key] == ''", "url(self.data.key).getHost() == ''", "timestamp(self.data.key) > timestamp(0)"} {
		got := conclude(t, parse(t, fmt.Sprintf("name: a, readyWhen: %q", expression)), false, [2]string{"", "data: {key: hunter2}"})
		NewWithT(t).Expect(got).To(And(ContainSubstring("readyWhen"), Not(ContainSubstring("hunter2"))))
	}
}

func TestTheBuiltinsChecks(t *testing.T) {
	const done, joining = "spec: {providerID: 'aws:///i'}", "spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized}]}"
	const available = "{type: Available, status: 'True', message: All objects available}"
	for name, c := range map[string]struct {
		addon   string
		objects [][2]string
		want    string
	}{
		"initialised Nodes":         {"aws-ccm", [][2]string{{old, done}, {old, "spec: {providerID: 'aws:///j', taints: [{key: other}]}"}}, "^$"},
		"one that is joining":       {"aws-ccm", [][2]string{{old, done}, {young, joining}}, "^$"},
		"one that never got there":  {"aws-ccm", [][2]string{{old, done}, {old, joining}}, "^Node o1 is not ready"},
		"the first is joining":      {"aws-ccm", [][2]string{{young, joining}}, "^Node o0 is not ready"},
		"no taint, no providerID":   {"aws-ccm", [][2]string{{old, "spec: {}"}}, "^Node o0 is not ready"},
		"a providerID, and a taint": {"aws-ccm", [][2]string{{old, strings.Replace(joining, "{", "{providerID: 'aws:///i', ", 1)}}, "^Node o0 is not ready"},
		"no Node":                   {"aws-ccm", nil, "^there is no Node$"},
		"Calico is available":       {"calico", [][2]string{conditions(available + ", {type: Degraded, status: 'False'}")}, "^$"},
		"and degraded":              {"calico", [][2]string{conditions(available + ", {type: Degraded, status: 'True', message: bad pool}")}, "^TigeraStatus o0 is not ready: bad pool$"},
		"not yet reported on":       {"calico", [][2]string{{old, ""}}, "^TigeraStatus o0 is not ready"},
		"OLM has succeeded":         {"olm", [][2]string{{old, "status: {phase: Succeeded}"}}, "^$"},
		"OLM is installing":         {"olm", [][2]string{{old, "status: {phase: Installing, message: not yet}"}}, "^ClusterServiceVersion o0 is not ready: not yet$"},
	} {
		t.Run(name, func(t *testing.T) {
			addon, _, _ := bundles.Get(c.addon)
			NewWithT(t).Expect(conclude(t, addon.Spec.HealthChecks[0], true, c.objects...)).To(MatchRegexp(c.want))
		})
	}
}

func TestMistakes(t *testing.T) {
	for fields, want := range map[string]string{
		isReady + ", failedWhen: \"self.?status.?phase.orValue('') in ['Failed', 'Error']\"": "^$",
		"readyWhen: 'self.a =='":       `^spec.healthChecks\[0\].readyWhen: it does not compile: line 1, column 10: Syntax error`,
		"failedWhen: status.failed":    `^spec.healthChecks\[0\].failedWhen: it does not compile: line 1, column 1: undeclared reference to 'status'$`,
		"readyWhen: size(self.status)": "it gives int; it must give true or false",
		"readyWhen: '[1]" + strings.Repeat(".map(a, {a: a})", 60) + " == []'": "computed key",
		"selector: {matchExpressions: [{key: a, operator: Is}]}":              `^spec.healthChecks\[0\].selector: "Is" is not a valid`,
	} {
		var got string
		health.Mistakes([]v1alpha1.ObjectReference{parse(t, fields)}, func(field string, err error) { got += field + ": " + err.Error() })
		NewWithT(t).Expect(got).To(MatchRegexp(want), fields)
	}
}
