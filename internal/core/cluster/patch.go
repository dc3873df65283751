package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// maxResults bounds the results kept of a template whose patches differ for every cluster.
const maxResults = 256

// classTemplate is a class's template in one use, with the patches that select it there.
// Cluster API's own generator parses every patch anew for every cluster, which is most of its time.
type classTemplate struct {
	part
	ref     clusterv1.ClusterClassTemplateReference
	patches []patch
	// results are keyed by the operations that made them.
	results *memo.Cache[fields]
}

type patch struct {
	name       string
	enabledIf  valueFunc
	operations []operation
}

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
	from  valueFunc
}

// valueFunc makes JSON from the variables.
type valueFunc func(variables map[string]any, run Templater) ([]byte, error)

func parsePatch(source clusterv1.ClusterClassPatch, operations []clusterv1.JSONPatch) patch {
	p := patch{name: source.Name}
	if source.EnabledIf != "" {
		p.enabledIf = fromTemplate(source.EnabledIf)
	}
	for _, o := range operations {
		// The API server fills in defaults that a file lacks, so a field to replace may be missing here.
		parsed := operation{Op: "add", Path: o.Path, Value: json.RawMessage("null")}
		switch {
		case o.Op == "remove":
			parsed = operation{Op: o.Op, Path: o.Path}
		case o.Value != nil && len(o.Value.Raw) > 0:
			parsed.Value = o.Value.Raw
		case o.ValueFrom != nil && o.ValueFrom.Variable != "":
			parsed.from = fromVariable(o.ValueFrom.Variable)
		case o.ValueFrom != nil:
			parsed.from = fromTemplate(o.ValueFrom.Template)
		}
		p.operations = append(p.operations, parsed)
	}
	return p
}

func fromVariable(path string) valueFunc {
	return func(variables map[string]any, _ Templater) ([]byte, error) {
		value, found := tree.Lookup(variables, path)
		if !found {
			return nil, errors.New("the variable " + path + " has no value")
		}
		return json.Marshal(value)
	}
}

// evaluate returns the patch's operations with their values, or none if the patch is not enabled.
func (p patch) evaluate(variables map[string]any, run Templater) (_ []operation, err error) {
	if p.enabledIf != nil {
		if enabled, err := p.enabledIf(variables, run); err != nil || string(enabled) != "true" {
			return nil, err
		}
	}
	operations := slices.Clone(p.operations)
	for i, o := range operations {
		if o.from != nil {
			if operations[i].Value, err = o.from(variables, run); err != nil {
				return nil, err
			}
		}
	}
	return operations, nil
}

// withMetadata lets the patches work on the object's metadata, if any touches that. The others' results stay shared between clusters.
func (t *classTemplate) withMetadata(metadata fields) (_ *classTemplate, touched bool) {
	const path = "/spec/template/metadata"
	if !slices.ContainsFunc(t.patches, func(p patch) bool {
		return slices.ContainsFunc(p.operations, func(o operation) bool { return strings.HasPrefix(o.Path, path) })
	}) {
		return t, false
	}
	value, _ := json.Marshal(metadata) // it has only JSON's types
	prepared := *t
	prepared.patches = slices.Concat([]patch{{operations: []operation{{Op: "add", Path: path, Value: value}}}}, t.patches)
	return &prepared, true
}

// apply returns the patched template, which clusters may share.
func (t *classTemplate) apply(variables map[string]any, run Templater) (fields, error) {
	operations := []operation{}
	for _, p := range t.patches {
		more, err := p.evaluate(variables, run)
		if err != nil {
			return nil, fmt.Errorf("patch %q: %w", p.name, err)
		}
		operations = append(operations, more...)
	}
	text, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	return t.results.Get(string(text), func() (fields, error) { return applyJSONPatch(t.object, text) })
}

func applyJSONPatch(object fields, operations []byte) (fields, error) {
	decoded, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd, options.AllowMissingPathOnRemove = true, true
	if text, err = decoded.ApplyWithOptions(text, options); err != nil {
		return nil, err
	}
	var result map[string]any
	err = kjson.Unmarshal(text, &result)
	return result, err
}

// Templater runs the template of a class's patch where its time and memory are bounded.
type Templater func(text string, variables map[string]any) ([]byte, error)

func fromTemplate(text string) valueFunc {
	parsed, parseErr := template.New("template").Funcs(sprig.HermeticTxtFuncMap()).Parse(text)
	return func(variables map[string]any, run Templater) ([]byte, error) {
		var out []byte
		err := parseErr
		switch {
		case err != nil:
		case run == nil:
			var buffer bytes.Buffer
			err = parsed.Execute(&buffer, variables)
			out = buffer.Bytes()
		default:
			out, err = run(text, variables)
		}
		if err != nil {
			return nil, err
		}
		return yaml.YAMLToJSON(out)
	}
}
