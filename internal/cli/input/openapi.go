package input

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// boundedValidator is the API server's OpenAPI validator, for one object. It stops looking
// after maxFindings faulty list items, because that validator's time grows with the square of its errors.
type boundedValidator struct {
	schema *spec.Schema
	faulty int
}

// Validate checks a whole object.
func (v *boundedValidator) Validate(value any, _ ...validation.ValidationOption) *validate.Result {
	return validate.NewSchemaValidator(v.schema, nil, "", strfmt.Default, v.hook).Validate(value)
}

// hook installs itself on each nested validator, because the library does not pass options down.
func (v *boundedValidator) hook(options *validate.SchemaValidatorOptions) {
	options.NewValidatorForField = func(_ string, schema *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		return validate.NewSchemaValidator(schema, root, path, formats, v.hook)
	}
	options.NewValidatorForIndex = func(_ int, schema *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		return itemValidator{validate.NewSchemaValidator(schema, root, path, formats, v.hook), v}
	}
}

type itemValidator struct {
	validate.ValueValidator
	owner *boundedValidator
}

// Validate checks one item of a list.
func (v itemValidator) Validate(value any) *validate.Result {
	if v.owner.faulty >= maxFindings {
		return &validate.Result{}
	}
	result := v.ValueValidator.Validate(value)
	if result != nil && result.HasErrors() {
		v.owner.faulty++
	}
	return result
}
