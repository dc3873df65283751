package input

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// maxFindings bounds the mistakes reported for one object, and apart from them its warnings.
const maxFindings = 100

// maxNumbers bounds the numbers in one object's values that are looked up in its text, as each look-up is a search.
const maxNumbers = 1000

const substituteAdvice = `run envsubst or "clusterctl generate" on the file first`

var (
	placeholder = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*([:=/,^#%-][^}]*)?\}`)
	versionKey  = regexp.MustCompile(`(?i)version|tag$|kubernetes`)
)

// finding is a mistake in one field, or a warning about it.
type finding struct {
	path    fieldPath
	message string
	warning bool
}

// checker finds the mistakes of one object. It corrects a misspelt field after reporting it, so that the field is not also reported as missing.
type checker struct {
	class class
	// written returns the scalar at a path as it is in the file.
	written  func(fieldPath) string
	findings []finding
	warnings int
	numbers  int
}

func (c *checker) full() bool {
	return len(c.findings)-c.warnings >= maxFindings
}

func (c *checker) fail(path fieldPath, format string, args ...any) {
	if !c.full() {
		c.findings = append(c.findings, finding{slices.Clone(path), fmt.Sprintf(format, args...), false})
	}
}

func (c *checker) warn(path fieldPath, format string, args ...any) {
	if c.warnings < maxFindings {
		c.warnings++
		c.findings = append(c.findings, finding{slices.Clone(path), fmt.Sprintf(format, args...), true})
	}
}

// reported says whether a field, or one that contains it, has a mistake already.
// It compares paths as text, because in the API server's paths a key with dots looks like several keys.
func (c *checker) reported(path fieldPath) bool {
	dotted := strings.Join(path, ".") + "."
	return slices.ContainsFunc(c.findings, func(f finding) bool {
		return !f.warning && strings.HasPrefix(dotted, strings.Join(f.path, ".")+".")
	})
}

func (c *checker) check(content map[string]any, apiVersion, kind string) {
	if c.class == classProvider {
		c.keepVersionsAsWritten(content)
	}
	shape := goType(apiVersion, kind)
	if shape == nil {
		return
	}
	c.checkValue(content, shape, make(fieldPath, 0, 16))
	if c.class.essential() {
		c.checkMetadata(&unstructured.Unstructured{Object: content})
	}
	if c.class == classFitout {
		c.checkSchema(content, kind)
	} else if kind == "Cluster" {
		c.checkTopology(content, apiVersion)
	}
}

// keepVersionsAsWritten turns version: 1.30 into "1.30" in objects that fitout only reads and has no schema for.
func (c *checker) keepVersionsAsWritten(content map[string]any) {
	for _, parent := range []fieldPath{{"spec"}, {"spec", "helm"}, {"spec", "template", "spec"}} {
		value, _, _ := unstructured.NestedFieldNoCopy(content, parent...)
		mapping, _ := value.(map[string]any)
		switch mapping["version"].(type) {
		case int64, float64:
			mapping["version"] = c.written(parent.child("version"))
		}
	}
}

func (c *checker) checkMetadata(object *unstructured.Unstructured) {
	metadata := field.NewPath("metadata")
	var mistakes field.ErrorList
	if object.GetName() == "" {
		mistakes = append(mistakes, field.Required(metadata.Child("name"), ""))
	} else if len(apivalidation.NameIsDNSSubdomain(object.GetName(), false)) > 0 {
		mistakes = append(mistakes, field.Invalid(metadata.Child("name"), object.GetName(),
			"a name has at most 253 lower-case letters, digits, '-' and '.', and starts and ends with a letter or digit"))
	}
	if namespace := object.GetNamespace(); namespace != "" && len(apivalidation.ValidateNamespaceName(namespace, false)) > 0 {
		mistakes = append(mistakes, field.Invalid(metadata.Child("namespace"), namespace,
			"a namespace has at most 63 lower-case letters, digits and '-', and starts and ends with a letter or digit"))
	}
	for key, value := range object.GetLabels() {
		mistakes = append(mistakes, metavalidation.ValidateLabels(map[string]string{key: value}, metadata.Child("labels").Key(key))...)
	}
	c.failFields(append(mistakes, apivalidation.ValidateAnnotations(object.GetAnnotations(), metadata.Child("annotations"))...))
}

// checkTopology requires the name of the class. v1beta1 and v1beta2 keep it in different fields, which are easily mixed up.
func (c *checker) checkTopology(content map[string]any, apiVersion string) {
	topology := fieldPath{"spec", "topology"}
	if value, _, _ := unstructured.NestedFieldNoCopy(content, topology...); value == nil {
		return
	}
	path := topology.child("classRef", "name")
	if strings.HasSuffix(apiVersion, "/v1beta1") {
		path = topology.child("class")
	}
	if name, _, _ := unstructured.NestedString(content, path...); name == "" && !c.reported(path) {
		c.fail(path, "is missing; name the ClusterClass here (v1beta1 has class, v1beta2 has classRef.name)")
	}
}

// checkPlaceholder reports a ${VAR} in a typed field, and whether it did.
func (c *checker) checkPlaceholder(text string, path fieldPath) bool {
	if !c.class.essential() || !strings.Contains(text, "${") || !placeholder.MatchString(text) {
		return false
	}
	c.fail(path, "%.80s is not substituted; %s", placeholder.FindString(text), substituteAdvice)
	return true
}

// freeText says that a string field holds prose, a template or a script, where ${...} is ordinary text.
func freeText(path fieldPath) bool {
	if slices.Contains(path, "annotations") {
		return !strings.HasPrefix(path.last(), v1alpha1.FactPrefix)
	}
	if slices.Contains(path, "labels") || slices.Contains(path, "matchLabels") {
		return false
	}
	switch path.last() {
	case "description", "skip", "warn", "valuesTemplate", "inline", "template", "enabledIf", "readyWhen", "failedWhen",
		"pattern", "rule", "message", "messageExpression", "cause":
		return true
	}
	return path.within("status") || slices.Contains(path, "files") || slices.Contains(path, "settings")
}

// checkFreeForm looks into values and topology variables, which have no type. name is the nearest key.
func (c *checker) checkFreeForm(value any, path fieldPath, name string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range sortedKeys(value) {
			c.checkFreeForm(value[key], append(path, key), key)
		}
	case []any:
		for i, item := range value {
			c.checkFreeForm(item, append(path, strconv.Itoa(i)), name)
		}
	case string:
		// A variable may hold a shell script, where ${...} is meant. Spaces around it tell a script from a name or an address.
		isVariable := c.class == classCluster && slices.Contains(path, "variables") && !slices.Contains(path, "example")
		if isVariable && strings.Contains(value, "${") && !strings.ContainsAny(placeholder.ReplaceAllString(value, ""), " \t\n$") {
			c.checkPlaceholder(value, path)
		}
	case int64, float64:
		if c.numbers >= maxNumbers || !versionKey.MatchString(name) {
			return
		}
		c.numbers++
		if written, read := c.written(path), fmt.Sprint(value); written != read && written != "" {
			c.warn(path, "%.40s is read as the number %s; if it is a version, quote it: %.40q", written, read, written)
		}
	}
}
