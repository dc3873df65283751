package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Ambiguous reports whether kustomize would refuse a text that Kubernetes reads, or read it differently:
// for a repeated key, a key that is no string, or a date or a word such as yes without quotes.
func Ambiguous(text []byte) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil || ambiguous(&document) {
			return !errors.Is(err, io.EOF)
		}
	}
}

var booleanWord = regexp.MustCompile(`^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`)

func ambiguous(node *yaml.Node) bool {
	switch node.Kind {
	case yaml.ScalarNode:
		return node.Style == 0 && (node.Tag == "!!timestamp" || booleanWord.MatchString(node.Value))
	case yaml.MappingNode:
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if seen[key.Value] || key.Tag != "!!str" && key.Tag != "!!merge" {
				return true
			}
			seen[key.Value] = true
		}
		return slices.ContainsFunc(node.Content, ambiguous)
	default:
		return slices.ContainsFunc(node.Content, ambiguous)
	}
}
