package workload

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestMarksChangeOnlyTheObjectsOwnMetadata(t *testing.T) {
	marks := Marks{Labels: map[string]string{"l": "new"}, Annotations: map[string]string{"a": `"<new>"`}}
	const added = `"annotations":{"a":"\"<new>\""},"labels":{"l":"new"}`
	for name, c := range map[string]struct{ object, want string }{
		"none before": {`{"kind":"A","metadata":{"name":"n"},"spec":{"big":12345678901234567890}}`, `{"kind":"A","metadata":{"name":"n",` + added + `},"spec":{"big":12345678901234567890}}`},
		"some before": {`{"metadata":{"labels":{"l":"old","k":"kept"},"annotations":null}}`, `{"metadata":{"labels":{"l":"new","k":"kept"},"annotations":{"a":"\"<new>\""}}}`},
		"lookalikes":  {`{"data":{"metadata":{}},"kind":"metadata", "metadata" : {} }`, `{"data":{"metadata":{}},"kind":"metadata","metadata":{` + added + `}}`},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(withMarks([]byte(c.object), marks)).To(MatchJSON(c.want)) })
	}
	for _, broken := range []string{``, `{"metadata":{"labels":{"a":1}}}`, `{"kind":`, `{"metadata":[]}`} {
		NewWithT(t).Expect(withMarks([]byte(broken), marks)).Error().To(HaveOccurred(), broken)
	}
}
