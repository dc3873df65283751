package manifest

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func appendScalar(buffer []byte, node *yaml.Node) ([]byte, error) {
	switch tagOf(node) {
	case stringTag:
		return appendQuoted(buffer, node.Value), nil
	case nullTag:
		return append(buffer, "null"...), nil
	case boolTag:
		if value, ok := boolean(node.Value); ok {
			return strconv.AppendBool(buffer, value), nil
		}
	case intTag:
		if value, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
			return strconv.AppendInt(buffer, value, 10), nil
		}
	}
	// The libraries' errors quote the value, so they are not passed on.
	var value any
	if node.Decode(&value) != nil {
		return nil, errorAt(node.Line, "a value does not fit its tag; remove the tag")
	}
	if text, ok := value.(string); ok {
		return appendQuoted(buffer, strings.ToValidUTF8(text, "\uFFFD")), nil
	}
	if value == 0.0 {
		// Negative zero would print as -0, which reads back as the integer 0.
		value = 0
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, errorAt(node.Line, "JSON has no infinity or NaN; quote the value")
	}
	return append(buffer, data...), nil
}

// appendQuoted appends valid UTF-8 as a JSON string. It escapes what YAML would refuse or fold, so that the result is YAML too.
func appendQuoted(buffer []byte, text string) []byte {
	const hex = "0123456789abcdef"
	buffer = append(buffer, '"')
	start := 0
	for i, r := range text {
		if r >= ' ' && r < 0x7F && r != '"' && r != '\\' || r >= 0xA0 && !unsafeInYAML(r) {
			continue
		}
		buffer = append(buffer, text[start:i]...)
		start = i + len(string(r))
		switch r {
		case '"', '\\':
			buffer = append(buffer, '\\', byte(r))
		case '\n':
			buffer = append(buffer, `\n`...)
		case '\t':
			buffer = append(buffer, `\t`...)
		default:
			buffer = append(buffer, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
	}
	return append(append(buffer, text[start:]...), '"')
}

func unsafeInYAML(r rune) bool {
	return r == 0x2028 || r == 0x2029 || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF
}
