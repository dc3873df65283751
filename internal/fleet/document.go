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

// identity is copied out, or it would keep the whole text in memory.
func (d document) identity() metav1.ObjectMeta {
	metadata := d.Get("metadata")
	field := func(name string) string { return strings.Clone(metadata.Get(name).String()) }
	return metav1.ObjectMeta{Namespace: field("namespace"), Name: field("name"), ResourceVersion: field("resourceVersion")}
}

// parse returns the object, less the named fields of its top level and of its metadata.
func (d document) parse(without ...string) *unstructured.Unstructured {
	var fields func(gjson.Result) map[string]any
	fields = func(object gjson.Result) map[string]any {
		parsed := map[string]any{}
		object.ForEach(func(key, text gjson.Result) bool {
			var value any
			switch {
			case slices.Contains(without, key.Str):
				return true
			case key.Str == "metadata":
				value = fields(text)
			default:
				_ = utiljson.Unmarshal([]byte(text.Raw), &value) // it is valid
			}
			parsed[strings.Clone(key.Str)] = value
			return true
		})
		return parsed
	}
	return &unstructured.Unstructured{Object: fields(d.Result)}
}

// summarizer cuts an object down to what fitout reads. last is the zero value, or a summary of an earlier object of that name.
type summarizer[T any] func(object document, last T) T

// fromParsed makes a summarizer that parses all but the named fields.
func fromParsed[T any](summarize func(*unstructured.Unstructured) T, without ...string) summarizer[T] {
	return func(object document, _ T) T { return summarize(object.parse(without...)) }
}
