package cluster

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

type variable struct {
	name  string
	value any
}

type definition struct {
	name   string
	schema fields
}

// definitionsOf lists a class's variables: its own, then those that its extensions reported.
// Both API versions keep them in the same fields.
func definitionsOf(class fields) []definition {
	var definitions []definition
	for _, own := range class.list("spec", "variables") {
		definitions = append(definitions, definition{own.text("name"), own.at("schema", "openAPIV3Schema")})
	}
	for _, reported := range class.list("status", "variables") {
		for _, from := range reported.list("definitions") {
			if from.text("from") != clusterv1.VariableDefinitionFromInline {
				definitions = append(definitions, definition{reported.text("name"), from.at("schema", "openAPIV3Schema")})
			}
		}
	}
	return definitions
}

// withDefaults returns the Cluster's variables, followed by those that only the class gives a value.
func withDefaults(given []clusterv1.ClusterVariable, class fields) ([]variable, error) {
	definitions := definitionsOf(class)
	variables, err := decodeVariables(given, definitions)
	if err != nil {
		return nil, err
	}
	for _, d := range definitions {
		isSet := slices.ContainsFunc(variables, func(v variable) bool { return v.name == d.name })
		if !isSet && d.schema["default"] != nil {
			variables = append(variables, variable{d.name, defaulted(nil, d.schema)})
		}
	}
	return variables, nil
}

func decodeVariables(given []clusterv1.ClusterVariable, definitions []definition) ([]variable, error) {
	variables := make([]variable, len(given))
	for i, g := range given {
		v := &variables[i]
		v.name = g.Name
		if len(g.Value.Raw) > 0 {
			if err := json.Unmarshal(g.Value.Raw, &v.value); err != nil {
				return nil, fmt.Errorf("the Cluster's variable %s is not valid JSON: %w", g.Name, err)
			}
		}
		if at := slices.IndexFunc(definitions, func(d definition) bool { return d.name == g.Name }); at >= 0 {
			v.value = defaulted(v.value, definitions[at].schema)
		}
	}
	return variables, nil
}

// defaulted fills in a schema's defaults as the API server does: only inside objects that are there.
func defaulted(value any, schema fields) any {
	if schema == nil {
		return value
	}
	if value == nil {
		value = runtime.DeepCopyJSONValue(schema["default"])
	}
	switch typed := value.(type) {
	case []any:
		for i := range typed {
			typed[i] = defaulted(typed[i], schema.at("items"))
		}
	case map[string]any:
		properties := schema.at("properties")
		for key := range typed {
			if properties[key] == nil {
				typed[key] = defaulted(typed[key], schema.at("additionalProperties"))
			}
		}
		for key := range properties {
			if child := defaulted(typed[key], properties.at(key)); child != nil {
				typed[key] = child
			}
		}
	}
	return value
}

func valuesOf(variables []variable) map[string]any {
	values := make(map[string]any, len(variables))
	for _, v := range variables {
		values[v.name] = v.value
	}
	return values
}
