package convert

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

var (
	// celResource matches the variable resource, and the strings and fields that must not be taken for it.
	celResource = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\.?\bresource\b`)

	filterOperators = map[string]metav1.LabelSelectorOperator{
		"Equal": metav1.LabelSelectorOpIn, "Different": metav1.LabelSelectorOpNotIn, "Has": metav1.LabelSelectorOpExists, "DoesNotHave": metav1.LabelSelectorOpDoesNotExist,
	}
)

// readPatches gives every part all the patches, as Sveltos does. Each is optional, because most match in only one part.
func (p *profile) readPatches() {
	var patches []v1alpha1.Patch
	add := func(field string, patch v1alpha1.Patch, template bool) {
		if patch.Optional = true; template {
			p.hold("%s is left out: it is a template, and a patch is fixed; use values, or patches in overrides", field)
		} else {
			patches = append(patches, patch)
		}
	}
	for i, patch := range p.spec.Patches {
		add(indexed("spec.patches", i), patch, isTemplate(patch.Patch))
	}
	for _, c := range p.loadAll("spec.patchesFrom", p.spec.PatchesFrom, func(profileRef) error {
		return errors.New("each cluster has its own, and a patch is fixed; write patches in overrides")
	}) {
		for _, key := range c.keys() {
			field, template := "spec.patchesFrom "+c.String()+", key "+key, c.template && isTemplate(c.data[key])
			var patch v1alpha1.Patch
			if c.Kind == kindSecret || !template && yaml.UnmarshalStrict([]byte(c.data[key]), &patch) != nil {
				p.hold("%s is left out: it is secret, or is not a patch with its target; add it to the entry's patches", field)
				continue
			}
			add(field, patch, template)
		}
		p.tell("spec.patchesFrom %s is read once; edits to it will not arrive", c.Key)
	}
	for i := range p.parts {
		p.parts[i].entry.Patches = patches
	}
}

// readChecks gives a check to the last chart or to the manifests, whichever it follows in Sveltos.
func (p *profile) readChecks(charts int) {
	for i, check := range p.spec.ValidateHealths {
		field := indexed("spec.validateHealths", i)
		owner, known := map[string]int{"Helm": charts - 1, "Resources": charts}[check.FeatureID]
		switch {
		case check.Script != "" || check.Kind == "":
			p.leaveOut("%s is left out: a health check runs no Lua, query or Job; write it in CEL in the Addon's healthChecks, unless the readiness of its workloads is enough", field)
		case !known || owner < 0 || owner >= len(p.parts):
			p.leaveOut("%s is left out: nothing of its featureID %s is converted; add it to an Addon's healthChecks", field, check.FeatureID)
		default:
			p.parts[owner].spec.HealthChecks = append(p.parts[owner].spec.HealthChecks, check.converted())
		}
	}
}

func (c profileCheck) converted() v1alpha1.ObjectReference {
	var conditions []expression
	for _, filter := range c.LabelFilters {
		condition := expression{Key: filter.Key, Operator: filterOperators[filter.Operation]}
		if condition.Operator == metav1.LabelSelectorOpIn || condition.Operator == metav1.LabelSelectorOpNotIn {
			condition.Values = []string{filter.Value}
		}
		conditions = append(conditions, condition)
	}
	// One rule that holds is enough in Sveltos, and with none the objects need only exist.
	readyWhen := "true"
	var rules []string
	for _, each := range c.EvaluateCEL {
		rules = append(rules, celResource.ReplaceAllStringFunc(strings.TrimSpace(each.Rule), func(match string) string {
			if match == "resource" {
				return "self"
			}
			return match
		}))
	}
	if len(rules) > 0 {
		readyWhen = "(" + strings.Join(rules, ") || (") + ")"
	}
	return v1alpha1.ObjectReference{
		APIVersion: schema.GroupVersion{Group: c.Group, Version: c.Version}.String(), Kind: c.Kind, Namespace: c.Namespace,
		Selector: selectorOf(conditions), ReadyWhen: readyWhen,
	}
}

func (p *profile) readDriftExclusions() {
	// The annotation may be on an object, or come from a template, a value or a patch, where a path spells its slash otherwise.
	const ignore = "driftDetectionIgnore"
	if p.entry.DriftPolicy == "" && (slices.ContainsFunc(p.manifests, func(o manifest.Object) bool { return bytes.Contains(o.JSON, []byte(ignore)) }) ||
		slices.ContainsFunc(p.parts, func(each part) bool { return strings.Contains(asJSON(each.spec)+asJSON(each.entry), ignore) })) {
		p.entry.DriftPolicy = v1alpha1.DriftReport
		p.leaveOut("the annotation projectsveltos.io/%s is left out, so drift is only reported; list what may change in the Addon's ignoreDrift, then take driftPolicy off the entry", ignore)
	}
	for i, exclusion := range p.spec.DriftExclusions {
		t := exclusion.Target
		if slices.Contains([]string{t.Version, t.Kind, t.Name}, "") || t.LabelSelector+t.AnnotationSelector != "" || strings.ContainsAny(t.Group+t.Version+t.Kind+t.Namespace+t.Name, `*^$[(|\+?`) {
			// Repair would undo what the exclusion protects, such as an autoscaler's replicas.
			p.entry.DriftPolicy = v1alpha1.DriftReport
			p.leaveOut("spec.driftExclusions[%d] is left out, so drift is only reported: ignoreDrift needs a version, a kind and an exact name; list each object there, then take driftPolicy off the entry", i)
			continue
		}
		object := v1alpha1.ObjectReference{APIVersion: schema.GroupVersion{Group: t.Group, Version: t.Version}.String(), Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}
		for j := range p.parts {
			p.parts[j].spec.IgnoreDrift = append(p.parts[j].spec.IgnoreDrift, v1alpha1.IgnoredFields{ObjectReference: object, Paths: exclusion.Paths})
		}
	}
}
