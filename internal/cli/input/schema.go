package input

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/crds"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// rules are how the API server validates one kind.
type rules struct {
	structural *schema.Structural
	openAPI    *spec.Schema
	cel        *cel.Validator
}

// rulesByKind compiles the CRDs on first use. They are embedded, so an error is a defect of the build.
var rulesByKind = sync.OnceValue(func() map[string]rules {
	entries, err := crds.Files.ReadDir(".")
	utilruntime.Must(err)
	byKind := map[string]rules{}
	for _, entry := range entries {
		text, err := crds.Files.ReadFile(entry.Name())
		utilruntime.Must(err)
		var crd apiextensionsv1.CustomResourceDefinition
		utilruntime.Must(yaml.Unmarshal(text, &crd))
		var props apiextensions.JSONSchemaProps
		utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
		structural, err := schema.NewStructural(&props)
		utilruntime.Must(err)
		_, openAPI, err := validation.NewSchemaValidator(&props)
		utilruntime.Must(err)
		byKind[crd.Spec.Names.Kind] = rules{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}
	}
	return byKind
})

// checkSchema does what the API server does on a create. It changes content.
func (c *checker) checkSchema(content map[string]any, kind string) {
	if c.full() {
		return
	}
	r := rulesByKind()[kind]
	delete(content, "status")
	defaulting.PruneNonNullableNullsWithoutDefaults(content, r.structural)
	defaulting.Default(content, r.structural)
	c.failFields(validation.ValidateCustomResource(nil, content, &boundedValidator{schema: r.openAPI}))
	if c.full() {
		return
	}
	c.failFields(listtype.ValidateListSetsAndMaps(nil, r.structural, content))
	// The API server skips the CEL rules after a schema error. Here they run, so that one run shows every mistake.
	// A rule that could not be evaluated because of such an error is not reported.
	broken, _ := r.cel.Validate(context.Background(), nil, r.structural, content, nil, celconfig.RuntimeCELCostBudget)
	if len(c.findings) > c.warnings {
		broken = slices.DeleteFunc(broken, func(e *field.Error) bool {
			return strings.Contains(e.Detail, "evaluating rule") || strings.Contains(e.Detail, "no such overload")
		})
	}
	for _, e := range broken {
		if path := parsePath(e.Field); !c.reported(path) {
			c.fail(path, "%s", e.Detail)
		}
	}
}

func (c *checker) checkSelector(mapping map[string]any, path fieldPath) {
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(mapping, &selector); err != nil {
		c.fail(path, "is not a label selector; give matchLabels, matchExpressions or {}")
		return
	}
	operators := []string{"In", "NotIn", "Exists", "DoesNotExist"}
	mistakes := metavalidation.ValidateLabelSelector(&selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(path.String()))
	for i, e := range mistakes {
		if strings.HasSuffix(e.Field, ".operator") {
			mistakes[i] = field.NotSupported(field.NewPath(e.Field), e.BadValue, operators)
		}
	}
	c.failFields(mistakes)
}

// failFields reports the first mistake of each field.
func (c *checker) failFields(mistakes field.ErrorList) {
	slices.SortFunc(mistakes, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail), cmp.Compare(shown(a.BadValue), shown(b.BadValue)))
	})
	for _, e := range mistakes {
		if path := parsePath(e.Field); !c.full() && !c.reported(path) {
			c.fail(path, "%s", explain(e))
		}
	}
}

var (
	quotedWord = regexp.MustCompile(`"([^"]*)"`)
	// noise is the field's name again, and the examples and expressions that follow a rule in words.
	noise = regexp.MustCompile(`^.* in body | \((e\.g\.|regex used).*`)
)

// explain words an API server's error as a cause and a next step.
func explain(e *field.Error) string {
	detail := noise.ReplaceAllString(e.Detail, "")
	switch e.Type {
	case field.ErrorTypeRequired:
		return "is missing; " + cmp.Or(detail, "add it")
	case field.ErrorTypeDuplicate:
		return shown(e.BadValue) + " is in the list twice; remove or rename one"
	case field.ErrorTypeNotSupported:
		choices := seq.Map(quotedWord.FindAllStringSubmatch(e.Detail, -1), func(match []string) string { return match[1] })
		return shown(e.BadValue) + " is not one of " + strings.Join(choices, ", ") +
			cmp.Or(words.Hint(fmt.Sprint(e.BadValue), choices), "; choose one of them")
	case field.ErrorTypeTooLong, field.ErrorTypeTooMany:
		return detail + "; shorten it"
	case field.ErrorTypeTypeInvalid:
		return strings.Replace(detail, `: "`, `, not "`, 1) + "; change it"
	case field.ErrorTypeForbidden:
		return detail + "; remove it"
	}
	return shown(e.BadValue) + " is not valid; " + strings.Replace(detail, "should ", "it should ", 1)
}

// shown quotes a value for a message, unless it is long or may be a URL with a password.
func shown(value any) string {
	if key, ok := value.(map[string]any); ok && len(key) == 1 {
		value = key[sortedKeys(key)[0]]
	}
	text := fmt.Sprint(value)
	if reflect.ValueOf(value).Kind() != reflect.String || len(text) > 100 || strings.Contains(text, "@") {
		return "the value"
	}
	return fmt.Sprintf("%q", text)
}
