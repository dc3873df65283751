package fleet

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// document is an object as valid JSON. Most of it need not be parsed: every change of a Bundle's status
// brings the Bundle's whole content.
type document struct{ gjson.Result }

// identity is copied out, as is all that outlives the text.
func (d document) identity() metav1.ObjectMeta {
	metadata := d.Get("metadata")
	field := func(name string) string { return strings.Clone(metadata.Get(name).String()) }
	return metav1.ObjectMeta{Namespace: field("namespace"), Name: field("name"), ResourceVersion: field("resourceVersion")}
}

// only limits parts of an object, such as its status, to the fields that are named. Other parts are read whole.
type only map[string][]string

// plainMetadata is all that is read of metadata, but for managedFields.
var plainMetadata = []string{"namespace", "name", "uid", "generation", "creationTimestamp", "deletionTimestamp", "labels", "annotations", "ownerReferences"}

// parse returns the object within those limits.
func (d document) parse(limits only) *unstructured.Unstructured {
	object := map[string]any{}
	d.ForEach(func(key, text gjson.Result) bool {
		wanted, limited := limits[key.Str]
		if !limited {
			object[strings.Clone(key.Str)] = valueOf(text)
			return true
		}
		part := map[string]any{}
		if len(wanted) > 0 {
			text.ForEach(func(key, text gjson.Result) bool {
				if i := slices.Index(wanted, key.Str); i >= 0 {
					part[wanted[i]] = valueOf(text)
				}
				return true
			})
		}
		object[strings.Clone(key.Str)] = part
		return true
	})
	return &unstructured.Unstructured{Object: object}
}

// valueOf shares no memory with the text.
func valueOf(text gjson.Result) (value any) {
	_ = utiljson.Unmarshal([]byte(text.Raw), &value) // it is valid
	return value
}

// stringOf does not copy a string that has no escapes, so the result must not be kept.
func stringOf(text gjson.Result) string {
	if strings.Contains(text.Raw, `\`) {
		value, _ := valueOf(text).(string)
		return value
	}
	return text.Str
}

// summarizer cuts an object down to what fitout reads. last is the zero value, or a summary of an earlier object of that name.
type summarizer[T any] func(object document, last T) T

// fromParsed makes a summarizer that parses an object within those limits.
func fromParsed[T any](summarize func(*unstructured.Unstructured) T, limits only) summarizer[T] {
	return func(object document, _ T) T { return summarize(object.parse(limits)) }
}
