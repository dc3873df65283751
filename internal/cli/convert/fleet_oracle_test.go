package convert_test

// This file says which values Fleet gives a cluster that CAAPF registered. It uses none of fitout's code.

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// site is a cluster with its provider's objects.
type site struct{ cluster, controlPlane, infrastructure object }

func (s site) name() string  { return textAt(s.cluster, "metadata", "name") }
func (s site) class() string { return textAt(s.cluster, "spec", "topology", "classRef", "name") }

func (s site) fleetLabels() object {
	all := object{
		"clusterclass-name.fleet.addons.cluster.x-k8s.io":      s.class(),
		"clusterclass-namespace.fleet.addons.cluster.x-k8s.io": namespaceOf(s.cluster),
	}
	maps.Copy(all, mapAt(s.cluster, "metadata", "labels"))
	return all
}

func (s site) matches(t *testing.T, target object) bool {
	t.Helper()
	name, group, fields := textAt(target, "clusterName"), textAt(target, "clusterGroup"), mapAt(target, "clusterSelector")
	var selector metav1.LabelSelector
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector))
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	must(t, err)
	have := labels.Set{}
	for key := range s.fleetLabels() {
		have[key] = textAt(s.fleetLabels(), key)
	}
	inGroup := group == "" || group == s.class() || group == s.class()+"."+namespaceOf(s.cluster)
	return (name != "" || group != "" || fields != nil) && (name == "" || name == s.name()) && inGroup && parsed.Matches(have)
}

// fleetOptions returns the spec with the first matching target laid over it, or nil if the cluster gets nothing.
func (s site) fleetOptions(t *testing.T, spec object) object {
	t.Helper()
	matches := func(target object) bool { return s.matches(t, target) }
	targets, restrictions := listAt(spec, "targets"), listAt(spec, "targetRestrictions")
	i := slices.IndexFunc(targets, matches)
	if i < 0 || targets[i]["doNotDeploy"] == true || restrictions != nil && !slices.ContainsFunc(restrictions, matches) {
		return nil
	}
	return overlay(runtime.DeepCopyJSON(spec), runtime.DeepCopyJSON(targets[i]))
}

func overlay(base, over object) object {
	for key, value := range over {
		if below, above := mapAt(base, key), mapAt(over, key); below != nil && above != nil {
			value = overlay(below, above)
		}
		base[key] = value
	}
	return base
}

func (s site) fleetValues(t *testing.T, helm object) object {
	t.Helper()
	values := object{}
	maps.Copy(values, mapAt(helm, "values"))
	s.replaceLabels(values)
	if helm["disablePreProcess"] == true {
		return values
	}
	text, err := yaml.Marshal(values)
	must(t, err)
	values = object{}
	s.run(t, string(text), &values)
	for key := range mapAt(helm, "templateValues") {
		var value any
		s.run(t, textAt(helm, "templateValues", key), &value)
		values[key] = value
	}
	return values
}

func (s site) replaceLabels(values object) {
	for key := range values {
		if label, ok := strings.CutPrefix(textAt(values, key), "global.fleet.clusterLabels."); ok {
			values[key] = textAt(s.fleetLabels(), label)
		}
		for _, child := range append(listAt(values, key), mapAt(values, key)) {
			s.replaceLabels(child)
		}
	}
}

func (s site) run(t *testing.T, text string, into any) {
	t.Helper()
	parsed, err := template.New("").Delims("${", "}").Funcs(sprig.TxtFuncMap()).Option("missingkey=error").Parse(text)
	must(t, err)
	encoded, err := json.Marshal(object{
		"ClusterName": s.name(), "ClusterNamespace": namespaceOf(s.cluster),
		"ClusterLabels": s.fleetLabels(), "ClusterAnnotations": mapAt(s.cluster, "metadata", "annotations"),
		"ClusterValues": object{"Cluster": s.cluster, "ControlPlane": s.controlPlane, "InfrastructureCluster": s.infrastructure},
	})
	must(t, err)
	var context object
	must(t, json.Unmarshal(encoded, &context))
	var out strings.Builder
	must(t, parsed.Execute(&out, context))
	must(t, yaml.Unmarshal([]byte(out.String()), into))
}
