package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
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
		text, err := encodeJSON(value, escapeHTML, indent)
		if _, ok := value.(string); ok {
			return e.note(text, asDoubleQuoted), err
		}
		return e.note(text, asJSON), err
	}
}

func encodeJSON(value any, escapeHTML bool, indent string) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (e encodings) toYAML(value any) (string, error) {
	source, err := encodeJSON(value, false, "")
	if err != nil {
		return "", err
	}
	out, err := yaml.JSONToYAML([]byte(escapeForYAML(source)))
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

// hostileToYAML reports the characters that JSON leaves alone and YAML refuses or takes for a line break.
func hostileToYAML(r rune) bool {
	return r >= 0x7f && r <= 0x9f || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// escapeForYAML returns JSON that a YAML parser reads as a JSON parser does.
func escapeForYAML(source string) string {
	return replaceRunes(source, hostileToYAML, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func replaceRunes(text string, match func(rune) bool, replacement func(rune) string) string {
	if !strings.ContainsFunc(text, match) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if match(r) {
			out.WriteString(replacement(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
