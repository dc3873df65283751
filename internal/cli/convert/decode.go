package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

const substitute = `substitute the variables first, as with "clusterctl generate yaml --from FILE"`

var (
	variable = regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`)
	// choosesClusters matches the unknown fields whose loss would give an add-on to more clusters.
	choosesClusters = regexp.MustCompile(`(?i)cluster(group)?selector\.|^target(s|restrictions)\[\d+\]\.(cluster|donot)[^.]*$`)
	// embeddedType is how the JSON decoder names an inlined struct in a path.
	embeddedType = regexp.MustCompile(`\b(fleet)?[A-Z]\w+\.`)
)

// decodeSpec reads an object's spec, and reports each field in it that the type lacks.
func (d *draft) decodeSpec(object *unstructured.Unstructured, into any) bool {
	switch found := variable.FindString(d.key.Namespace + " " + d.key.Name); {
	case found != "":
		d.abandon("its name or namespace holds %s; %s", found, substitute)
	case len(validation.IsDNS1123Label(d.key.Namespace)) > 0:
		d.abandon("metadata.namespace is not a valid name; use at most 63 lower-case letters, digits and dashes")
	case len(validation.IsDNS1123Subdomain(d.key.Name)) > 0:
		d.abandon("metadata.name is not a valid name; use at most 253 lower-case letters, digits, dots and dashes")
	default:
		d.decodeStrictly(object.Object["spec"], into)
	}
	return !d.abandoned
}

func (d *draft) decodeStrictly(spec, into any) {
	unknown, err := strictjson.UnmarshalStrict([]byte(asJSON(spec)), into, strictjson.DisallowUnknownFields)
	if err != nil {
		d.abandon("%s", describeMismatch(err))
		return
	}
	for _, mistake := range unknown {
		var field strictjson.FieldError
		if !errors.As(mistake, &field) || isUnset(spec, field.FieldPath()) {
			continue
		}
		if path := field.FieldPath(); choosesClusters.MatchString(path) {
			d.abandon("spec.%s is not a known field, and without it more clusters might match; correct it", path)
		} else {
			d.leaveOut("spec.%s is left out: it has no equivalent; check its spelling, and that you can do without it", path)
		}
	}
}

// isUnset reports whether a path such as targets[0].ignore leads to a zero value.
// Objects read from a cluster have many such fields, and nothing is lost with them.
func isUnset(value any, path string) bool {
	value, found := tree.Lookup(value, path)
	return found && slices.Contains([]string{"null", "false", "0", `""`, "{}", "[]"}, asJSON(value))
}

// asJSON encodes a value that was decoded from JSON, which cannot fail.
func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func describeMismatch(err error) string {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return fmt.Sprintf("spec cannot be read: %v; correct it", err)
	}
	field := strings.TrimSuffix("spec."+embeddedType.ReplaceAllString(mismatch.Field, ""), ".")
	return fmt.Sprintf("%s has the wrong type (%s); correct it, and put text in quotes", field, mismatch.Value)
}

func (d *draft) checkSelector(field string, selector *metav1.LabelSelector) bool {
	_, err := metav1.LabelSelectorAsSelector(selector)
	if err == nil {
		return true
	}
	if found := variable.FindString(asJSON(selector)); found != "" {
		d.abandon("%s holds %s; %s", field, found, substitute)
	} else {
		d.abandon("%s is not a valid selector; correct its keys, values and operators", field)
	}
	return false
}
