package convert

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const (
	fleetDelimiter = "${"
	// labelPrefix opens a value that Fleet replaces with a cluster's label, even under disablePreProcess.
	labelPrefix = "global.fleet.clusterLabels."
)

// piece is one top-level key of a chart's values: a value, or a template that prints the key and its value.
// Keys that share a variable or a block are one piece, under the first of them.
type piece struct {
	value    any
	template string
}

// valuesOf splits the values into what is fixed and a template for the rest. No top-level key is in both,
// because fitout would merge the two where Fleet replaces one with the other.
func (f *fleetObject) valuesOf(targets []target) (*runtime.RawExtension, string) {
	each := seq.Map(targets, func(t target) map[string]piece { return f.piecesOf(t.options.Helm) })
	fixed := map[string]any{}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(each[0])) {
		first := each[0][key]
		if slices.ContainsFunc(each, func(pieces map[string]piece) bool {
			p, ok := pieces[key]
			return !ok || p.template != first.template || asJSON(p.value) != asJSON(first.value)
		}) {
			continue
		}
		if text.WriteString(first.template); first.template == "" {
			fixed[key] = first.value
		}
		for _, pieces := range each {
			delete(pieces, key)
		}
	}
	if slices.ContainsFunc(each, func(pieces map[string]piece) bool { return len(pieces) > 0 }) {
		keyword := "if"
		for i, t := range targets {
			fmt.Fprintf(&text, "{{ %s %s -}}\n%s", keyword, t.template(), f.templateOf(each[i]))
			keyword = "else if"
		}
		text.WriteString("{{ end -}}\n")
	}
	return rawOf(fixed), text.String()
}

func (f *fleetObject) templateOf(pieces map[string]piece) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(pieces)) {
		if text.WriteString(pieces[key].template); pieces[key].template != "" {
			continue
		}
		plain, err := manifest.MarshalYAML(map[string]any{key: pieces[key].value})
		if err != nil {
			f.hold("helm.values.%s is left out: %v; add it to the Addon", key, err)
		}
		text.WriteString(escapeText(string(plain)))
	}
	return text.String()
}

func (f *fleetObject) piecesOf(helm fleetHelm) map[string]piece {
	pieces := map[string]piece{}
	add := func(field, key string, p piece, err error) {
		if err != nil {
			f.hold("helm.%s.%s is left out: %v; write it in the Addon's valuesTemplate", field, key, err)
			return
		}
		pieces[key] = p
	}
	templates := helm.TemplateValues
	if helm.DisablePreProcess && len(templates) > 0 {
		f.tell("helm.templateValues is not carried over: Fleet ignores it under disablePreProcess")
		templates = nil
	}
	values := maps.Clone(helm.Values)
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		if _, replaced := values[key]; replaced {
			f.tell("helm.values.%s is not carried over: templateValues replaces that whole key", key)
			delete(values, key)
		}
	}
	keys := slices.Sorted(maps.Keys(values))
	if !helm.DisablePreProcess && slices.ContainsFunc(keys, func(key string) bool { return leansOnOthers(values[key]) }) {
		// If the whole fails too, each key that is at fault is named below.
		if template, err := f.fromValues("helm.values", values, false); err == nil {
			pieces[keys[0]], keys = piece{template: template}, nil
		}
	}
	for _, key := range keys {
		template, err := f.fromValues("helm.values."+key, map[string]any{key: values[key]}, helm.DisablePreProcess)
		if template == "" {
			add("values", key, piece{value: values[key]}, err)
		} else {
			add("values", key, piece{template: template}, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		p, err := f.fromTemplate(key, templates[key])
		add("templateValues", key, p, err)
	}
	return pieces
}

var assignment = regexp.MustCompile(`\$\w+\s*=`)

// leansOnOthers reports whether a value may use a variable or a block that another key opens.
func leansOnOthers(value any) bool {
	text, _ := yaml.Marshal(value) // it was decoded from JSON
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	_, err := tree.Parse(string(text), fleetDelimiter, "}", map[string]*parse.Tree{})
	return err != nil || bytes.Contains(text, []byte(fleetDelimiter)) && assignment.Match(text)
}

// fromValues translates keys of helm.values, or returns nothing if they are fixed. Fleet runs the values' YAML form as one template.
func (f *fleetObject) fromValues(field string, values map[string]any, templatesOff bool) (string, error) {
	delimiter := fleetDelimiter
	if templatesOff {
		delimiter = "$label{"
	}
	text, err := yaml.Marshal(withLabelActions(values, delimiter))
	if err != nil || !strings.Contains(string(text), delimiter) {
		return "", err
	}
	return f.translate(field, string(text), fleetDialect(delimiter), "")
}

func (f *fleetObject) fromTemplate(key, text string) (piece, error) {
	if !strings.Contains(text, fleetDelimiter) {
		var value any
		document, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = utiljson.Unmarshal(document, &value)
		}
		return piece{value: value}, err
	}
	const indent = "  "
	name, err := manifest.MarshalYAML(key)
	if err != nil {
		return piece{}, err
	}
	body, err := f.translate("helm.templateValues."+key, strings.TrimPrefix(text, "---\n"), fleetDialect(fleetDelimiter), indent)
	return piece{template: escapeText(strings.TrimSpace(string(name))) + ":\n" + indent + strings.TrimSuffix(strings.TrimSuffix(body, "\n"+indent), "\n") + "\n"}, err
}

// withLabelActions turns references to labels into actions, in mappings only, as Fleet does.
func withLabelActions(values map[string]any, delimiter string) map[string]any {
	result := maps.Clone(values)
	for key, value := range values {
		switch typed := value.(type) {
		case string:
			if label, ok := strings.CutPrefix(typed, labelPrefix); ok {
				result[key] = fmt.Sprintf("%s get .ClusterLabels %q | quote }", delimiter, label)
			}
		case map[string]any:
			result[key] = withLabelActions(typed, delimiter)
		case []any:
			items := slices.Clone(typed)
			for i, item := range items {
				if fields, ok := item.(map[string]any); ok {
					items[i] = withLabelActions(fields, delimiter)
				}
			}
			result[key] = items
		}
	}
	return result
}

func isTemplated(value any) bool {
	text := asJSON(value)
	return strings.Contains(text, fleetDelimiter) || strings.Contains(text, labelPrefix)
}

func rawOf(values map[string]any) *runtime.RawExtension {
	if len(values) == 0 {
		return nil
	}
	return &runtime.RawExtension{Raw: []byte(asJSON(values))}
}
