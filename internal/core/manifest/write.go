package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// notYAML matches what JSON may hold as it is, and YAML refuses or takes for a line break.
var notYAML = regexp.MustCompile(`[\x{7F}-\x{9F}\x{2028}\x{2029}\x{FEFF}\x{FFFE}\x{FFFF}]`)

// ToYAML converts JSON, and keeps every string as it is.
func ToYAML(document []byte) ([]byte, error) {
	for _, b := range document {
		if b >= 0x7F {
			return yaml.JSONToYAML(notYAML.ReplaceAllFunc(document, escape))
		}
	}
	return yaml.JSONToYAML(document)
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
		text = fmt.Appendf(text, "%+q: %s\n", key, notYAML.ReplaceAllFunc(value, escape))
	}
	return text, nil
}

func escape(character []byte) []byte {
	r, _ := utf8.DecodeRune(character)
	return fmt.Appendf(nil, `\u%04x`, r)
}

// MarshalYAML writes a value as YAML by its JSON tags.
func MarshalYAML(value any) ([]byte, error) {
	document, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return ToYAML(document)
}
