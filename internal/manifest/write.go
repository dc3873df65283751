package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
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
