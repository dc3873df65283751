package fleet

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

// managedCluster is a Fleet Cluster with the label env and one template value, and these fields owned by fitout and another.
func managedCluster(t *testing.T, mine, other, theirs string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := `
metadata:
  namespace: prod
  name: a
  labels: {env: dev}
  managedFields:
    - {manager: fitout, operation: Apply, fieldsV1: {` + mine + `}}
    - {manager: ` + other + `, operation: Apply, fieldsV1: {` + theirs + `}}
spec:
  templateValues: {Cluster: {kind: Cluster, spec: {x: one}}}`
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestClusterFieldsAreYielded(t *testing.T) {
	const (
		label  = `"f:metadata": {"f:labels": {"f:env": {}}},`
		values = `"f:spec": {"f:templateValues": {"f:Cluster": {".": {}, "f:kind": {}, "f:spec": {".": {}, "f:x": {}}}}},`
		kind   = `"f:spec": {"f:templateValues": {"f:Cluster": {"f:kind": {}}}},`
		leaf   = `"f:spec": {"f:templateValues": {"f:Cluster": {"f:spec": {"f:x": {}}}}},`
	)
	valuesOf := func(x string) map[string]any {
		return map[string]any{"Cluster": map[string]any{"kind": "Cluster", "spec": map[string]any{"x": x}}}
	}
	intent := func(env string, values map[string]any) ClusterIntent {
		return ClusterIntent{Namespace: "prod", Name: "a", Labels: map[string]string{"env": env}, Values: values}
	}
	onlyKind := map[string]any{"Cluster": map[string]any{"kind": "Cluster"}}
	for name, test := range map[string]struct {
		mine, other, theirs string
		intent              ClusterIntent
		satisfied           bool
		env                 string
		values              any
	}{
		"unchanged":              {label + values, "x", "", intent("dev", valuesOf("one")), true, "dev", valuesOf("one")},
		"label changed":          {label + values, "x", "", intent("qa", valuesOf("one")), false, "qa", valuesOf("one")},
		"value changed":          {label + values, "x", "", intent("dev", valuesOf("two")), false, "dev", valuesOf("two")},
		"no longer wanted":       {label + values, "x", "", ClusterIntent{}, false, "", nil},
		"value unreadable":       {label + values, "x", "", intent("dev", map[string]any{"Cluster": nil}), true, "dev", valuesOf("one")},
		"label is another's":     {values, "x", label, intent("qa", valuesOf("one")), true, "", valuesOf("one")},
		"label is nobody's":      {values, "x", "", intent("qa", valuesOf("one")), true, "", valuesOf("one")},
		"label is shared":        {label + values, "x", label, intent("dev", valuesOf("one")), false, "", valuesOf("one")},
		"values are another's":   {label, "x", values, intent("dev", valuesOf("two")), true, "dev", nil},
		"values are shared":      {label + values, "x", values, intent("dev", valuesOf("one")), false, "dev", nil},
		"one value is shared":    {label + values, "x", leaf, intent("dev", valuesOf("one")), false, "dev", onlyKind},
		"one value was taken":    {label + kind, "x", leaf, intent("dev", valuesOf("two")), true, "dev", onlyKind},
		"CAAPF will write them ": {label + values, caapfFieldManager, "", intent("dev", valuesOf("two")), true, "dev", valuesOf("one")},
	} {
		t.Run(name, func(t *testing.T) {
			live := managedCluster(t, test.mine, test.other, test.theirs)
			if got := summarizeCluster(readAs[liveCluster](t, live)).Satisfies(test.intent); got != test.satisfied {
				t.Errorf("satisfied is %v", got)
			}
			body, err := test.intent.configuration(readAs[liveCluster](t, live))
			if err != nil {
				t.Fatal(err)
			}
			if got := body.GetLabels()["env"]; got != test.env {
				t.Errorf("applies env=%q, want %q", got, test.env)
			}
			values, _, _ := unstructured.NestedFieldNoCopy(body.Object, "spec", "templateValues")
			if diff := cmp.Diff(test.values, values); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestClusterLabelsCannotBeForged(t *testing.T) {
	forged := map[string]string{"env": "dev", "empty": ""}
	for _, key := range []string{
		v1alpha1.ClusterLabel, RancherNameLabel, "management.cattle.io/cluster-display-name", ShardLabel,
		TurtlesClassLabel, TurtlesClassNamespaceLabel, CAAPFClassLabel, CAAPFClassNamespaceLabel,
	} {
		forged[key] = "victim"
	}
	body, err := ClusterIntent{Labels: forged}.configuration(&liveCluster{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"env": "dev", "empty": ""}, body.GetLabels()); diff != "" {
		t.Error(diff)
	}
}

func TestClusterAnnotationsCountOnlyIfFitoutWroteThem(t *testing.T) {
	live := managedCluster(t, "", caapfFieldManager, "")
	live.SetAnnotations(map[string]string{originUIDAnnotation: "1", originNameAnnotation: "a", classAnnotation: "other/aws", mapClassAnnotation: "true"})
	if c := summarizeCluster(readAs[liveCluster](t, live)); c.Origin != (Origin{}) || c.needs() != nil {
		t.Errorf("origin %v, needs %v", c.Origin, c.needs())
	}
}

func TestClusterWithClearedAnnotationsIsStillFitouts(t *testing.T) {
	live := managedCluster(t, `"f:spec": {"f:hostNetwork": {}}`, "x", "")
	live.Object["spec"] = map[string]any{"hostNetwork": true}
	live.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster", Name: "a", UID: "1"}})
	if got := summarizeCluster(readAs[liveCluster](t, live)).Origin; got != (Origin{Name: "a", UID: "1"}) {
		t.Errorf("origin %v", got)
	}
}

func TestClusterNeeds(t *testing.T) {
	use := func(namespace string, mapped bool) ClassUse {
		return ClassUse{Class: types.NamespacedName{Namespace: namespace, Name: "aws"}, Mapped: mapped}
	}
	for name, test := range map[string]struct {
		class ClassUse
		want  []Shared
	}{
		"no class":        {},
		"class beside it": {use("prod", true), []Shared{{kindGroup, "prod", "aws"}}},
		"class elsewhere": {use("classes", false), []Shared{{kindGroup, "prod", "aws.classes"}}},
		"mapped":          {use("classes", true), []Shared{{kindGroup, "prod", "aws.classes"}, {kindMapping, "classes", "fitout-prod"}}},
	} {
		if diff := cmp.Diff(test.want, (&Cluster{Namespace: "prod", class: test.class}).needs()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestClusterClassNamesThatAreLongStayValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, end := range []string{"a", "b"} {
		class := ClassUse{Class: types.NamespacedName{Namespace: "classes", Name: strings.Repeat("x.", 120) + end}}
		label := ClusterIntent{Class: class}.fields()[field{inLabels, CAAPFClassLabel}].(string)
		group := (&Cluster{Namespace: "prod", class: class}).needs()[0].Name
		for _, name := range []string{label, group} {
			if problems := append(validation.IsValidLabelValue(name), validation.IsDNS1123Subdomain(name)...); len(problems) > 0 || seen[name] {
				t.Errorf("%s: %v, seen before: %v", name, problems, seen[name])
			}
			seen[name] = true
		}
	}
}

func TestTheAgentOfTheFirstReleaseIsNotRewritten(t *testing.T) {
	const released = `{hostNetwork: true, agentEnvVars: [{name: FLEET_AGENT_METRICS_BIND_ADDRESS, value: ":18080"}, {name: FLEET_AGENT_PROBE_BIND_ADDRESS, value: ":18081"}]}`
	for _, mine := range [][]string{{"hostNetwork", "agentEnvVars"}, {"hostNetwork"}, {"agentEnvVars"}} {
		live := readAs[liveCluster](t, managedCluster(t, `"f:spec": {"f:`+strings.Join(mine, `": {}, "f:`)+`": {}}`, "x", ""))
		if err := yaml.Unmarshal([]byte(released), &live.Spec); err != nil {
			t.Fatal(err)
		}
		body, err := ClusterIntent{Standalone: &Standalone{Agent: summarizeCluster(live).Agent}}.configuration(live)
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range mine {
			if diff := cmp.Diff(live.Spec[key], body.Object["spec"].(map[string]any)[key]); diff != "" {
				t.Errorf("%s, when fitout owns %v:\n%s", key, mine, diff)
			}
		}
	}
}

func TestAMoveTakesAlongWhatTheAgentRunsWith(t *testing.T) {
	for mine, c := range map[string]struct {
		spec string
		want cluster.Agent
	}{
		"agentEnvVars": {`{hostNetwork: false, agentEnvVars: [{name: FLEET_AGENT_METRICS_BIND_ADDRESS, value: ":18080"}]}`, cluster.Agent{}},
		"hostNetwork": {
			`{hostNetwork: true, agentEnvVars: [{name: KUBERNETES_SERVICE_HOST, value: api}, {name: KUBERNETES_SERVICE_PORT, value: "443"}, {name: HTTP_PROXY, value: p}]}`,
			cluster.Agent{HostNetwork: true, API: clusterv1.APIEndpoint{Host: "api", Port: 443}},
		},
	} {
		live := readAs[liveCluster](t, managedCluster(t, `"f:spec": {"f:`+mine+`": {}}`, "x", ""))
		if err := yaml.Unmarshal([]byte(c.spec), &live.Spec); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, summarizeCluster(live).RunningAgent); diff != "" {
			t.Errorf("when fitout owns only %s:\n%s", mine, diff)
		}
	}
}

func TestClusterHold(t *testing.T) {
	for text, want := range map[string]deliver.Hold{
		`{"spec": {"paused": false}}`:                             deliver.NoHold,
		`{"spec": {"paused": true}}`:                              deliver.FleetPaused,
		`{"status": {"scheduled": true}}`:                         deliver.OffSchedule,
		`{"status": {"scheduled": true, "activeSchedule": true}}`: deliver.NoHold,
	} {
		if got := summarizeCluster(parse[liveCluster]([]byte(text))).Hold; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
