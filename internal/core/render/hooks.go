package render

import (
	"bytes"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// parseHooks names a hook that has only a generateName after that. Helm reads a hook only when it runs it,
// so one that is no object is left out, and stops nothing.
func (r *Renderer) parseHooks(stream []byte) []manifest.Object {
	hooks, err := r.parse("", stream)
	if err == nil {
		return hooks
	}
	for document := range bytes.SplitSeq(stream, []byte("\n---\n")) {
		var hook unstructured.Unstructured
		if hook.Object, err = manifest.ParseValues(append(bytes.Clone(document), '\n')); err != nil {
			continue
		}
		if hook.GetName() == "" {
			hook.SetName(hook.GetGenerateName())
		}
		text, _ := hook.MarshalJSON() // it came from JSON
		parsed, _ := manifest.Parse(text)
		hooks = append(hooks, parsed...)
	}
	return hooks
}
