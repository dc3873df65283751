package manifest

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMarshalYAMLKeepsEveryString(t *testing.T) {
	awkward := rapid.SampledFrom([]rune("a \n\t\r#:-'\"\\{}<\x00\x7f\u0085\u009f\u00a0\u2028\ufeff\uffff😀"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(awkward)).Draw(t, "text")
		document, err := MarshalYAML(map[string]string{"key": text})
		if err != nil {
			t.Fatal(err)
		}
		if read, err := ParseValues(document); err != nil || read["key"] != text {
			t.Fatalf("%q came back as %q (%v) from\n%s", text, read["key"], err, document)
		}
	})
}

func TestTextPastedFromAPageGetsAdvice(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\napiVersion: v1\nkind: Namespace\n```\n": "remove the Markdown fences",
		"apiVersion:\u00a0v1\nkind: Namespace\n":          "replace the no-break space",
	} {
		if _, err := new(Encoder).objects([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
