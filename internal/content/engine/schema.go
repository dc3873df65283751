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
	"helm.sh/helm/v3/pkg/chart"
)

const (
	schemaURL           = "file:///values.schema.json"
	maxSchemaViolations = 10
)

func (c *loadedChart) checkValues(root *chart.Chart, values map[string]any) error {
	violations, err := c.violations(root, values, nil)
	if err != nil || len(violations) == 0 {
		return err
	}
	slices.Sort(violations)
	violations = slices.Compact(violations)
	if extra := len(violations) - maxSchemaViolations; extra > 0 {
		violations = append(violations[:maxSchemaViolations], fmt.Sprintf("and %d more", extra))
	}
	return fmt.Errorf("the values do not fit the chart's schema: %s", strings.Join(violations, "; "))
}

func (c *loadedChart) violations(of *chart.Chart, values map[string]any, prefix []string) ([]string, error) {
	var found []string
	if len(of.Schema) > 0 {
		schema, err := c.schemas.Get(string(of.Schema), func() (*jsonschema.Schema, error) { return compileSchema(of.Schema) })
		if err != nil {
			return nil, fmt.Errorf("values.schema.json of %s: %w", of.Name(), err)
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
			nested, err := c.violations(subchart, own, slices.Concat(prefix, []string{subchart.Name()}))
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
func compileSchema(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	for {
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{})
		if err := compiler.AddResource(schemaURL, document); err != nil {
			return nil, err
		}
		schema, err := compiler.Compile(schemaURL)
		var outside *jsonschema.LoadURLError
		if !errors.As(err, &outside) {
			return schema, err
		}
		if strings.HasPrefix(outside.URL, "file:") || !dropReferences(document, outside.URL) {
			return nil, fmt.Errorf("it refers to %s, which is never read; put that part into the schema itself", outside.URL)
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
