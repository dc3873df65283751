package engine

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

const sampleData = `{"N": 3, "Big": 12345678901234567, "Round": 1e7, "Small": 0.0000001, "Nil": null, "On": true, "S": "1.10", "Empty": "",
	"Numbers": [1, 3], "List": ["a: b", "it's"], "M": {"b": 2, "c": 3, "a": 1}}`

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		``: "",
		`{{ eq .N 3 }} {{ gt .N 2 }} {{ has 3 .Numbers }} {{ repeat .N "x" }}`: "true true true xxx",
		`{{ .Big }} {{ .Round }} {{ .Small }} {{ quote .Round }}`:              `12345678901234567 10000000 0.0000001 "10000000"`,
		`{{ keys .M }} {{ values .M }}`:                                        "[a b c] [1 2 3]",
		`{{ .Nil | default "x" }} {{ required "m" .S }}`:                       "x 1.10",
		`{{ eq (fromYaml "a: 1").a 1 }} {{ toYaml .Numbers }}`:                 "true - 1\n- 3",
		`{{ define "d" }}<{{ . }}>{{ end }}{{ template "d" .S }}`:              "<1.10>",
		`{{ $_ := set .M "a" 9 }}{{ .M.a }}`:                                   "9",
	} {
		if got, err := Local().Text(t.Context(), "skip", text, []byte(sampleData)); err != nil || got != want {
			t.Errorf("%s = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\n{{ fail \"no pod CIDR\" }}":       "skip: line 2: no pod CIDR",
		`{{ required "set a name" .Empty }}`: "skip: line 1: set a name",
		"\n\n{{ .Nil }}":                     "skip: line 3: {{.Nil}} has no value; give it a default or test it with if",
		`{{ index .M "z" }}`:                 `skip: line 1: {{index .M "z"}} has no value; give it a default or test it with if`,
		`{{ .M.z }}`:                         `skip: line 1: .M.z: there is no key "z"; if it is optional, read it with dig`,
		`{{ .Nil.z }}`:                       "skip: line 1: .Nil.z: a field on this path is null; test it with if",
		"\n{{ if .N }}":                      "skip: line 2: unexpected EOF",
		`{{ _print 0 1 }}`:                   `skip: line 1: function "_print" not defined`,
	} {
		if _, err := Local().Text(t.Context(), "skip", text, []byte(sampleData)); err == nil || err.Error() != want {
			t.Errorf("%q: error %v, want %s", text, err, want)
		}
	}
}

func TestOnlyDeterministicFunctionsExist(t *testing.T) {
	for name := range strings.FieldsSeq("env expandenv getHostByName now date ago randInt randAlpha randBytes shuffle uuidv4 genCA genPrivateKey bcrypt htpasswd encryptAES osBase lookup") {
		wantError(t, Check("{{ "+name+" }}"), "line 1", "not defined")
	}
}

func TestOutputIsBounded(t *testing.T) {
	engine := caller(newLocal(1 << 10).run)
	_, textErr := engine.Text(t.Context(), "t", `{{ range 2000 }}x{{ end }}`, nil)
	_, heldErr := engine.YAML(t.Context(), "t", `a: {{ repeat 2000 "x" }}`, nil)
	_, aliasErr := engine.YAML(t.Context(), "t", `[&a {{ repeat 600 "x" }}, *a, *a]`, nil)
	for _, err := range []error{textErr, heldErr, aliasErr} {
		if !errors.Is(err, ErrLimit) {
			t.Errorf("error %v, want ErrLimit", err)
		}
	}
}

func TestPrintedTextStaysText(t *testing.T) {
	const text = `
bare: {{ .X }}
double: "{{ .X }}"
single: '{{ .X }}'
middle: a-{{ .X }}-{{ .X }}
keys:
  {{ .X }}: v
flow: [{{ .X }}, {k: {{ .X }}}]
block: |
  one {{ .X }}
  {{ .X }}
# {{ .X }}
quote: {{ quote .X }}
squote: {{ .X | squote }}
printf: {{ printf "%q" .X }}
json: {{ toJson .X }}
yaml:
  deep:
    deeper: {{ toYaml .X }}
list: {{ list .X }}
quotedJSON: '{{ toJson (list .X) }}'
roundTrip: {{ toJson .X | fromJson }}
{{- $v := toJson .X }}{{ $v = .X }}
variable: {{ $v }}
{{ define "d" }}{{ . }}{{ end -}}
defined: {{ template "d" .X }}
`
	nasty := []string{"", " ", "1.10", "true", "no", "null", "~", "a: b", "x\ny: z", "\n---\n", `"`, `'`, `\`, " #c", "*a", "<<", "]", "\r", "\u0085", "\u2028", "\x7f", "\x00", "é", "{{ .X }}"}
	engine := Local()
	rapid.Check(t, func(r *rapid.T) {
		x := strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(nasty), rapid.SampledFrom(nasty), rapid.String()), 1, 3).Draw(r, "parts"), "")
		data, _ := json.Marshal(map[string]string{"X": x})
		listed, _ := json.Marshal([]string{x})
		out, err := engine.YAML(t.Context(), "values", text, data)
		if err != nil {
			r.Fatal(err)
		}
		var got map[string]any
		if err := yaml.Unmarshal(out, &got); err != nil {
			r.Fatal(err)
		}
		want := map[string]any{
			"middle": "a-" + x + "-" + x, "keys": map[string]any{x: "v"}, "flow": []any{x, map[string]any{"k": x}},
			"block": "one " + x + "\n" + x + "\n", "yaml": map[string]any{"deep": map[string]any{"deeper": x}},
			"list": []any{x}, "quotedJSON": string(listed),
		}
		for key := range strings.FieldsSeq("bare double single quote squote printf json roundTrip variable defined") {
			want[key] = x
		}
		if diff := cmp.Diff(want, got); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestYAML(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n": "",
		"a: {{ .N }}\nb: {{ .On }}\nc: {{ .Big }}\nd: yes\ne: 0644\nf: null": `{"a":3,"b":true,"c":12345678901234567,"d":true,"e":420,"f":null}`,
		"a: {{ toJson .List }}":                                  `{"a":["a: b","it's"]}`,
		"a: {{- toYaml .M | nindent 2 }}":                        `{"a":{"a":1,"b":2,"c":3}}`,
		`a: {{ toJson .List | replace "a" "z" }}`:                `{"a":["z: b","it's"]}`,
		`{{ $j := toJson .Numbers }}{{ $k := $j }}a: {{ $k }}`:   `{"a":[1,3]}`,
		`a: {{ ternary (toJson .Numbers) .S .On }}`:              `{"a":[1,3]}`,
		`a: {{ ternary .S (toJson .Numbers) .On }}`:              `{"a":"1.10"}`,
		`a: {{ ternary "true" "false" .On }}`:                    `{"a":true}`,
		"a: 1\n{{ ternary \"\" \"b: 2\" .On }}":                  `{"a":1}`,
		`a: {{ .Empty | default "" }}`:                           `{"a":""}`,
		`a: {{ get (dict .S .S) "1.10" }}`:                       `{"a":"1.10"}`,
		"a: |\n  say {{ quote \"x\\ny\" }}\n":                    `{"a":"say \"x\\ny\"\n"}`,
		"a: |\n{{ indent 2 \"x\\rb: 1\" }}\n":                    `{"a":"x\rb: 1\n"}`,
		"---\na: {{ .S }}\n---\n# none\n---\nb: ${x} {{ `{{` }}": "{\"a\":\"1.10\"}\n---\n{\"b\":\"${x} {{\"}",
	} {
		got, err := Local().YAML(t.Context(), "values", text, []byte(sampleData))
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestYAMLErrors(t *testing.T) {
	_, err := Local().YAML(t.Context(), "values", "a: 1\n---\nb: *{{ .S }}", []byte(sampleData))
	wantError(t, err, "values: document 2", "'<text>'")
	_, err = Local().YAML(t.Context(), "values", "\"1.10\": 1\n{{ .S }}: 2", []byte(sampleData))
	wantError(t, err, `the key "1.10" is printed twice`)
}
