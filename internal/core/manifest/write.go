package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// yamlSafe escapes what JSON may hold as it is, and YAML refuses or takes for a line break.
var yamlSafe = escaper()

// escaper returns a replacer that does what yamlSafe does, and also replaces the given pairs of old and new text.
func escaper(pairs ...string) *strings.Replacer {
	characters := []rune{0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF}
	for r := rune(0x7F); r <= 0x9F; r++ {
		characters = append(characters, r)
	}
	for _, r := range characters {
		pairs = append(pairs, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	return strings.NewReplacer(pairs...)
}

// EscapeJSON returns JSON that a YAML parser reads as a JSON parser does.
func EscapeJSON(text string) string { return yamlSafe.Replace(text) }

// ToYAML converts JSON, and keeps every string as it is.
func ToYAML(document []byte) ([]byte, error) {
	return yaml.JSONToYAML([]byte(yamlSafe.Replace(string(document))))
}

// ToQuotedYAML converts a JSON object to one line for each key, with every string quoted and < escaped.
func ToQuotedYAML(object []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value, err := json.Marshal(fields[key])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%+q: %s\n", key, yamlSafe.Replace(string(value)))
	}
	return text, nil
}

// MarshalYAML writes a value as YAML by its JSON tags.
func MarshalYAML(value any) ([]byte, error) {
	document, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return ToYAML(document)
}
