package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	yamlA  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    é😀\n    ---\n"
	yamlB  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, namespace: ns}\n"
	clean  = yamlA + "---\n" + yamlB
	jsonA  = `{"apiVersion":"v1","data":{"text":"é😀\n---\n"},"kind":"ConfigMap","metadata":{"name":"a"}}`
	jsonB  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b","namespace":"ns"}}`
	header = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
)

func utf16(t testing.TB, text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func forms(t testing.TB) map[string]string {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	return map[string]string{
		"clean":                 clean,
		"CRLF":                  crlf,
		"joined files with BOM": "\uFEFF" + yamlA + "\uFEFF---\n\uFEFF" + yamlB,
		"UTF-16LE":              utf16(t, crlf, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":              utf16(t, crlf, unicode.BigEndian, unicode.UseBOM),
		"markers":               "%YAML 1.2\n---\n# only a comment\n--- # next\n" + yamlA + "...\n---\nnull\n---\n" + yamlB + "---",
		"JSON after a marker":   "--- " + jsonA + "\n---\n# b\n" + jsonB + " # end\n",
		"concatenated JSON":     jsonA + jsonB,
		"JSON with escapes":     strings.Replace(jsonA, `:"é😀`, "\n\t:\t\"\\u00e9\\ud83d\\ude00", 1) + "\n" + jsonB,
		"JSON array":            "\n  [" + jsonA + ",\n" + jsonB + "]",
		"flow YAML":             yamlA + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: ns}}",
		"List":                  "apiVersion: v1\nkind: List\nitems:\n" + item(yamlA) + item(yamlB),
		"nested Lists":          `{"kind":"List","items":[{"kind":"List","items":[` + jsonA + `]},{"kind":"List","items":null},` + jsonB + "]}",
		"typed list":            "apiVersion: v1\nkind: ConfigMapList\nitems:\n" + item(yamlA) + "- metadata: {name: b, namespace: ns}\n",
		"anchors": "kind: List\nx: &type {apiVersion: v1, kind: ConfigMap, metadata: {name: wrong}}\nz: &b b\nitems:\n" + item(yamlA) +
			"- metadata: {name: *b, <<: [{namespace: ns}, {namespace: other}]}\n  <<: *type\n",
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	want := []string{"v1 ConfigMap /a " + jsonA, "v1 ConfigMap ns/b " + jsonB}
	for name, text := range forms(t) {
		objects, err := new(Encoder).objects([]byte(text))
		var got []string
		for _, o := range objects {
			got = append(got, fmt.Sprintf("%s %s %s/%s %s", o.APIVersion, o.Kind, o.Namespace, o.Name, o.JSON))
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestLines(t *testing.T) {
	objects, err := new(Encoder).objects([]byte("# c\n" + yamlB + "---\n\n[\n" + jsonA + ",\n" + jsonB + "]\n" + jsonB))
	var got []int
	for _, o := range objects {
		got = append(got, o.Line)
	}
	if diff := cmp.Diff([]int{2, 8, 9, 10}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestScalarsMeanWhatTheyMeanToKubernetes(t *testing.T) {
	for _, scalar := range []string{
		"yes", "No", "on", "y", "'yes'", "!!str yes", "tRUE", "~", "", "null", "0644", "0o644", "089", "0x1F", "0b11", "1_000", "+1", "-0",
		"1.30", "1.0", "1e3", ".5", "1.2.3", "12:30", "9007199254740993", "18446744073709551615", "1e400", "2024-01-01", "2024-01-01T10:00:00Z",
		"!!binary aGk=", "!!float 1", "!Ref x", "=", `"\x01\u2028<&>"`, "{1: a, yes: b, 1.5: c}", ">\n  folded\n  text\n",
	} {
		text := []byte(header + "value: " + scalar)
		want, err := sigsyaml.YAMLToJSON(text)
		if err != nil {
			t.Fatal(err)
		}
		objects, err := new(Encoder).objects(text)
		if err != nil {
			t.Errorf("%s: %v", scalar, err)
		} else if diff := cmp.Diff(decoded(t, want), decoded(t, objects[0].JSON)); diff != "" {
			t.Errorf("%s: %s", scalar, diff)
		}
	}
}

func decoded(t testing.TB, data []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestMistakesNameTheLineAndQuoteNoContent(t *testing.T) {
	for text, want := range map[string]string{
		header + "data:\n  a: hunter2\n  a: hunter2\n": `line 6: duplicate key "a", first at line 5`,
		header + header:                                                     "put --- between",
		"kind: List\nitems: []\nitems: []\n":                                `line 3: duplicate key "items"`,
		"{\"a\":\"hunter2\",\n\"a\":1}":                                     `line 2: duplicate key "a", first at line 1`,
		header + "---\nhunter2\n":                                           "line 5: the document is text",
		header + "---\nkind: Secret\n":                                      "line 5: the document has no apiVersion",
		"apiVersion: v1\nkind: Secret\n":                                    "line 1: the document has no metadata.name",
		"apiVersion: v1\nkind: Secret\nmetadata:\n  name: 12":               "line 4: metadata.name is a number",
		header + "data:\n  a: *hunter2\n":                                   "line 5: an alias has no anchor",
		header + "data: !!int hunter2\n":                                    "line 4: a value does not fit its tag",
		header + "data: .inf\n":                                             "line 4: JSON has no infinity",
		header + "data: {{ hunter2 }}\n":                                    "line 4: a key is a mapping",
		header + "data:\n\ta: hunter2\n":                                    "line 5: not valid YAML or JSON: found character that cannot start any token; indent with spaces",
		header + "data:\n  a:\n    b: 1\n    c: 1\n   d: hunter2\n":         "line 8: not valid YAML",
		header + "data: \"hunter2\n\nx: 1\n":                                "line 4: not valid YAML",
		header + "data: [${HUNTER2}]\n":                                     "line 4: not valid YAML or JSON: did not find expected ',' or ']'; if ${...} is a variable, run envsubst",
		header + "\ndata: hunter2\xe9\n":                                    "line 5: the text is not UTF-8",
		header + "<<: hunter2\n":                                            "line 4: << merges text",
		"  apiVersion: v1\n  kind: A\n  metadata: {name: a}\nspec: 1":       "line 4: not valid YAML",
		jsonA + "\n" + `{"kind": "hunter2",`:                                "line 2: not valid YAML or JSON",
		"kind: List\nitems: hunter2":                                        "line 2: items is text",
		header + "data:\n  a: 1\n  - hunter2\n":                             "line 6: not valid YAML",
		"{\"a\":\n\"hunter2\xe9\"}":                                         "line 2: the text is not UTF-8",
		"\uFEFF" + header + "data: hunter2\xe9\n":                           "line 4: the text is not UTF-8",
		utf16(t, clean, unicode.LittleEndian, unicode.IgnoreBOM):            "line 1: the text is not UTF-8",
		utf16(t, clean, unicode.BigEndian, unicode.IgnoreBOM):               "line 1: the text is not UTF-8",
		utf16(t, "# note\n"+jsonA, unicode.LittleEndian, unicode.IgnoreBOM): "line 2: the text is not UTF-8",
	} {
		_, err := new(Encoder).objects([]byte(text))
		var mistake *Error
		if !errors.As(err, &mistake) || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), "hunter2") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEscapesAreThoseThatBundlesHold(t *testing.T) {
	objects, err := new(Encoder).objects([]byte(header + `v: "\r\b\f\n\t\0\\r\x7f\N\L\uFEFF<é"`))
	want := `"v":"\u000d\u0008\u000c\n\t\u0000\\r\u007f\u0085\u2028\ufeff<é"}`
	if err != nil || !strings.HasSuffix(string(objects[0].JSON), want) {
		t.Errorf("got %s, %v", objects[0].JSON, err)
	}
}

func TestParseLetsTheLastKeyWin(t *testing.T) {
	objects, err := Parse([]byte(header + "metadata: {name: last}\n"))
	if err != nil || objects[0].Name != "last" || !strings.Contains(string(objects[0].JSON), `"metadata":{"name":"last"}}`) {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestParseValues(t *testing.T) {
	for text, want := range map[string]map[string]any{
		"": {}, "# nothing\n---\n": {}, "null": {},
		"a: 9007199254740993\nb: 1.5\nc:\nd: [no]": {"a": int64(9007199254740993), "b": 1.5, "c": nil, "d": []any{false}},
		`{"kind": "List", "items": [1]}`:           {"kind": "List", "items": []any{int64(1)}},
		"- a":                                      nil, "text": nil, "a: 1\n---\nb: 2": nil, "a: 1\na: 2": nil,
	} {
		got, err := ParseValues([]byte(text))
		if diff := cmp.Diff(want, got); diff != "" || (err != nil) != (want == nil) {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestUpstreamManifestsReadAsInKubernetes(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testdata.Path(t, "upstream"), "*", "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no manifests: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		objects, err := new(Encoder).objects(text)
		documents := strings.Split(strings.TrimPrefix(string(text), "---\n"), "\n---\n")
		if err != nil || len(objects) != len(documents) {
			t.Fatalf("%s: %d objects from %d documents: %v", path, len(objects), len(documents), err)
		}
		for i, document := range documents {
			want, err := sigsyaml.YAMLToJSON([]byte(document + "\n"))
			if err != nil || !cmp.Equal(decoded(t, want), decoded(t, objects[i].JSON)) {
				t.Errorf("%s: %s differs: %v", path, objects[i].Name, err)
			}
		}
	}
}

func BenchmarkParseCRDs(b *testing.B) {
	text, err := os.ReadFile(testdata.Path(b, "upstream", "olm-v0.46.0", "crds.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := new(Encoder).objects(text); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzParse checks that any text gives an *Error or objects whose JSON reads back unchanged.
func FuzzParse(f *testing.F) {
	for _, text := range forms(f) {
		f.Add([]byte(text))
	}
	f.Add([]byte(header + "a: &a [*a, !!binary /w==, -0.0, 1e30]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var mistake *Error
		if _, err := ParseValues(text); err != nil && !errors.As(err, &mistake) {
			t.Fatalf("ParseValues returned a %T", err)
		}
		objects, err := Parse(text)
		if err != nil && !errors.As(err, &mistake) {
			t.Fatalf("Parse returned a %T", err)
		}
		for _, object := range objects {
			again, err := new(Encoder).objects(object.JSON)
			if err != nil || !json.Valid(object.JSON) || len(again) != 1 || string(again[0].JSON) != string(object.JSON) {
				t.Fatalf("%s reads back as %v, %v", object.JSON, again, err)
			}
		}
	})
}
