package engine

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// encoding says which kind of function made a string.
type encoding int

const (
	notEncoded encoding = iota
	asSource            // YAML that the template laid out itself
	asJSON
	asDoubleQuoted
	asSingleQuoted
)

// encodings remembers what the encoders returned during one run, without surrounding space.
type encodings map[string]encoding

func (e encodings) note(text string, kind encoding) string {
	if key := strings.TrimSpace(text); e[key] < kind {
		e[key] = kind
	}
	return text
}

// functions returns the functions whose results are YAML source rather than text.
func (e encodings) functions() template.FuncMap {
	compact, raw, pretty := e.jsonEncoder(true, ""), e.jsonEncoder(false, ""), e.jsonEncoder(true, "  ")
	return template.FuncMap{
		"toJson": compact, "mustToJson": compact,
		"toRawJson": raw, "mustToRawJson": raw,
		"toPrettyJson": pretty, "mustToPrettyJson": pretty,
		"toYaml": e.toYAML, "indent": e.indent,
		"nindent": func(spaces int, text string) string { return "\n" + e.indent(spaces, text) },
		"quote":   e.quoter(strconv.Quote, asDoubleQuoted),
		"squote":  e.quoter(singleQuote, asSingleQuoted),
	}
}

func (e encodings) jsonEncoder(escapeHTML bool, indent string) func(any) (string, error) {
	return func(value any) (string, error) {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(escapeHTML)
		encoder.SetIndent("", indent)
		err := encoder.Encode(value)
		text := strings.TrimSuffix(out.String(), "\n")
		if _, ok := value.(string); ok {
			return e.note(text, asDoubleQuoted), err
		}
		return e.note(text, asJSON), err
	}
}

func (e encodings) toYAML(value any) (string, error) {
	out, err := manifest.MarshalYAML(value)
	text := strings.TrimSuffix(string(out), "\n")
	if original, ok := value.(string); ok && strings.ContainsAny(text, "\n\u2028\u2029") {
		// A scalar of several lines is right at one depth only.
		return e.note(strconv.Quote(original), asDoubleQuoted), err
	}
	return e.note(text, asSource), err
}

func (e encodings) indent(spaces int, text string) string {
	pad := strings.Repeat(" ", spaces)
	return e.note(pad+strings.ReplaceAll(text, "\n", "\n"+pad), asSource)
}

func (e encodings) quoter(quote func(string) string, kind encoding) func(...any) string {
	return func(values ...any) string {
		var quoted []string
		for _, value := range values {
			if value != nil {
				quoted = append(quoted, quote(plainText(value)))
			}
		}
		if len(quoted) != 1 {
			return e.note(strings.Join(quoted, " "), asSource)
		}
		return e.note(quoted[0], kind)
	}
}

func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func plainText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
