package preview

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Mistake is a fault in an Addon or AddonSet that shows without any cluster.
type Mistake struct {
	// Message has the position, the object and the field.
	Message string
	Warning bool
}

// Lint finds malformed ranges, templates, expressions and manifests, also in what no cluster gets yet.
func Lint(tree *input.Tree, w *World) []Mistake {
	var all []Mistake
	libraries, known := librariesOf(tree), dependable(tree.Addons, w)
	for _, addon := range tree.Addons {
		l := linter{tree, input.Key{Kind: "Addon", Namespace: addon.Namespace, Name: addon.Name}, &all}
		l.addon(addon.Spec, libraries.of(addon.Namespace))
		l.dependencies(addon.Spec, known)
	}
	var clusters []string
	for _, c := range w.Clusters {
		clusters = append(clusters, c.Name, Key(c).String())
	}
	for _, set := range tree.Sets {
		l := linter{tree, input.Key{Kind: "AddonSet", Namespace: set.Namespace, Name: set.Name}, &all}
		l.waves(w)
		rollout.PolicyOf(set.Spec.Rollout, nil).WindowMistakes(l.check)
		rollout.GrantMistakes(&set, func(annotation string, err error) { l.note("metadata.annotations", annotation+": "+err.Error(), true) })
		for i, entry := range set.Spec.Addons {
			l.entry(fmt.Sprintf("spec.addons[%d]", i), entry, libraries.of(set.Namespace), clusters)
		}
	}
	return all
}

// linter checks one object.
type linter struct {
	tree   *input.Tree
	object input.Key
	found  *[]Mistake
}

func (l linter) note(field, message string, warning bool) {
	path := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	position := l.tree.Position(l.object.Kind, l.object.Namespace, l.object.Name, path...)
	*l.found = append(*l.found, Mistake{fmt.Sprintf("%s: %s: %s: %s", position, l.object, field, message), warning})
}

func (l linter) check(field string, err error) {
	if err != nil {
		l.note(field, err.Error(), false)
	}
}

func (l linter) checkRange(field, within string) {
	_, err := render.InRange("1.0.0", within)
	l.check(field, err)
}

func checkTemplate(text string) error {
	err := engine.Check(text)
	if err != nil && strings.HasSuffix(err.Error(), "unexpected EOF") {
		return fmt.Errorf("%w; an if, range or with lacks its {{ end }}", err)
	}
	return err
}

func (l linter) addon(addon v1alpha1.AddonSpec, library *library) {
	for i, row := range addon.Versions {
		l.checkRange(fmt.Sprintf("spec.versions[%d].kubernetes", i), row.Kubernetes)
	}
	l.check("spec.skip", checkTemplate(addon.Skip))
	l.check("spec.warn", checkTemplate(addon.Warn))
	l.check("spec.valuesTemplate", checkTemplate(addon.ValuesTemplate))
	l.valuesFrom("spec", addon.ValuesFrom, library)
	health.Mistakes(addon.HealthChecks, l.check)
	revision.NamespaceMistakes(addon, l.check)
	for i, image := range addon.Images {
		l.checkRange(fmt.Sprintf("spec.images[%d].versions", i), image.Versions)
	}
	for i, step := range addon.Steps {
		field := "spec.steps[" + strconv.Itoa(i) + "]"
		l.checkRange(field+".versions", step.Versions)
		for j, from := range step.Manifests {
			l.source(fmt.Sprintf("%s.manifests[%d]", field, j), from, library)
		}
		l.patches(field, step.Patches)
	}
}

func (l linter) patches(parent string, patches []v1alpha1.Patch) {
	for i, patch := range patches {
		if patch.Template {
			l.check(fmt.Sprintf("%s.patches[%d].patch", parent, i), checkTemplate(patch.Patch))
		}
	}
}

// source leaves Secrets to the renderer, whose messages are redacted.
func (l linter) source(field string, from v1alpha1.ManifestSource, library *library) {
	parse := func(text string) error {
		if from.Template {
			return checkTemplate(text)
		}
		_, err := manifest.Parse([]byte(text))
		if err != nil && strings.Contains(text, "{{") {
			return fmt.Errorf("it has {{ and lacks template: true, so it is read as it is: %w", err)
		}
		return err
	}
	l.check(field, checkTemplate(from.ClusterConfigMap+from.ClusterSecret))
	if from.Inline != "" {
		l.check(field+".inline", parse(from.Inline))
	}
	files := library.configMaps[from.ConfigMap]
	for _, key := range slices.Sorted(maps.Keys(files)) {
		if err := parse(files[key]); err != nil {
			l.check(field+".configMap", fmt.Errorf("ConfigMap %s, key %s: %w", from.ConfigMap, key, err))
		}
	}
}

func (l linter) valuesFrom(parent string, items []v1alpha1.ValuesSource, library *library) {
	for i, from := range items {
		field, key := fmt.Sprintf("%s.valuesFrom[%d]", parent, i), revision.ValuesKey(from)
		l.check(field, checkTemplate(from.ClusterConfigMap+from.ClusterSecret))
		if _, err := manifest.ParseValues([]byte(library.configMaps[from.ConfigMap][key])); err != nil && from.Path == "" {
			l.check(field, fmt.Errorf("ConfigMap %s, key %s: %w", from.ConfigMap, key, err))
		}
	}
}

func (l linter) entry(field string, entry v1alpha1.Entry, library *library, clusters []string) {
	l.check(field+".valuesTemplate", checkTemplate(entry.ValuesTemplate))
	l.valuesFrom(field, entry.ValuesFrom, library)
	l.patches(field, entry.Patches)
	for i, override := range entry.Overrides {
		l.valuesFrom(fmt.Sprintf("%s.overrides[%d]", field, i), override.ValuesFrom, library)
		l.patches(fmt.Sprintf("%s.overrides[%d]", field, i), override.Patches)
		for j, name := range override.ClusterNames {
			// The input may hold only some clusters, so only what looks like a typo is worth a word.
			if words.Hint(name, clusters) != "" {
				l.note(fmt.Sprintf("%s.overrides[%d].clusterNames[%d]", field, i, j), "the input has no Cluster "+name+words.Hint(name, clusters), true)
			}
		}
	}
}
