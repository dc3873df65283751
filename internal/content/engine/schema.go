package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	schemaURL           = "file:///values.schema.json"
	maxSchemaViolations = 10
)

// valuesSchema is a compiled values.schema.json, without the parts that are at the remote URLs.
type valuesSchema struct {
	*jsonschema.Schema
	remote []string
}

// checkValues returns the URLs that Helm will fetch to check them.
func (c *loadedChart) checkValues(root *chart.Chart, values map[string]any) (remote []string, err error) {
	violations, err := c.violations(root, values, nil, &remote)
	if err != nil || len(violations) == 0 {
		return remote, err
	}
	slices.Sort(violations)
	violations = slices.Compact(violations)
	if extra := len(violations) - maxSchemaViolations; extra > 0 {
		violations = append(violations[:maxSchemaViolations], fmt.Sprintf("and %d more", extra))
	}
	return nil, fmt.Errorf("the values do not fit the chart's schema: %s", strings.Join(violations, "; "))
}

func (c *loadedChart) violations(of *chart.Chart, values map[string]any, prefix []string, remote *[]string) ([]string, error) {
	var found []string
	if len(of.Schema) > 0 {
		schema, err := c.schemas.Get(string(of.Schema), func() (valuesSchema, error) { return compileSchema(of.Schema) })
		if err != nil {
			return nil, fmt.Errorf("values.schema.json of %s: %w", of.Name(), err)
		}
		for _, url := range schema.remote {
			*remote = with(*remote, url)
		}
		var invalid *jsonschema.ValidationError
		if err := schema.Validate(values); errors.As(err, &invalid) {
			found = describeViolation(invalid, prefix)
		} else if err != nil {
			return nil, err
		}
	}
	for _, subchart := range of.Dependencies() {
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			nested, err := c.violations(subchart, own, slices.Concat(prefix, []string{subchart.Name()}), remote)
			if err != nil {
				return nil, err
			}
			found = append(found, nested...)
		}
	}
	return found, nil
}

// describeViolation names fields and rules but repeats no string, which may have come from a Secret.
func describeViolation(invalid *jsonschema.ValidationError, prefix []string) []string {
	var found []string
	for _, cause := range invalid.Causes {
		found = append(found, describeViolation(cause, prefix)...)
	}
	if len(found) > 0 {
		return found
	}
	var why string
	switch rule := invalid.ErrorKind.(type) {
	case *kind.Pattern:
		why = "does not match the pattern " + rule.Want
	case *kind.Format:
		why = "is not a valid " + rule.Want
	case *kind.AdditionalProperties:
		why = "has no field " + strings.Join(slices.Sorted(slices.Values(rule.Properties)), ", ")
	default:
		why = rule.LocalizedString(message.NewPrinter(language.English))
	}
	return []string{strings.Join(slices.Concat([]string{"values"}, prefix, invalid.InstanceLocation), ".") + ": " + why}
}

// compileSchema loads nothing. What a schema leaves to a remote one goes unchecked, so that such a chart is still usable.
func compileSchema(text []byte) (schema valuesSchema, _ error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return schema, err
	}
	for {
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		if err := compiler.AddResource(schemaURL, document); err != nil {
			return schema, err
		}
		schema.Schema, err = compiler.Compile(schemaURL)
		var outside *jsonschema.LoadURLError
		if !errors.As(err, &outside) {
			return schema, err
		}
		if strings.HasPrefix(outside.URL, "file:") {
			return schema, fmt.Errorf("it refers to %s, which is never read; put that part into the schema itself, or set helm.skipSchemaValidation", outside.URL)
		}
		if strings.HasPrefix(outside.URL, "http") {
			schema.remote = append(schema.remote, outside.URL)
		}
		if !dropReferences(document, outside.URL) {
			document = true // the reference is relative to an $id, so nothing is checked
		}
	}
}

func dropReferences(node any, url string) (dropped bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			dropped = dropReferences(item, url) || dropped
		}
	case map[string]any:
		for key, item := range node {
			target, _ := item.(string)
			if document, _, _ := strings.Cut(target, "#"); document == url && (key == "$ref" || key == "$schema") {
				delete(node, key)
				dropped = true
			}
			dropped = dropReferences(item, url) || dropped
		}
	}
	return dropped
}
