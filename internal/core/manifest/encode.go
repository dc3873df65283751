package manifest

import (
	"encoding/json"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// pinnedEscapes is yamlSafe, and also writes backspace, form feed and carriage return as \u00XX.
// Stored Bundles have that spelling and their text is hashed, so it must not change.
var pinnedEscapes = escaper(`\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`, `\r`, `\u000d`)

// Encoder turns nodes into JSON. All the documents that are parsed with one Encoder share one MaxAliasSize.
type Encoder struct {
	// OnDuplicate is told of each duplicate key, and the last value wins. If it is nil, a duplicate is an error.
	OnDuplicate func(*Error)

	aliasSize int
}

// JSON returns one of a document's nodes as compact JSON with sorted keys. The result is YAML too.
func (e *Encoder) JSON(node *yaml.Node) ([]byte, error) {
	value, err := e.value(node)
	if err != nil {
		return nil, err
	}
	text, err := tree.JSON(value)
	if err != nil {
		return nil, errorAt(node.Line, "a value has no JSON form; quote it")
	}
	return []byte(pinnedEscapes.Replace(text)), nil
}

// value stands in for the library's Decode, which reads "yes" as text and takes quadratic time on a large mapping.
func (e *Encoder) value(node *yaml.Node) (_ any, err error) {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		mapping := make(map[string]any, len(node.Content)/2)
		return mapping, e.fill(mapping, node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i := 0; err == nil && i < len(list); i++ {
			list[i], err = e.value(node.Content[i])
		}
		return list, err
	}
	return scalar(node)
}

// fill adds the keys that a mapping lacks. A node's own keys beat merged ones, wherever the merge key stands.
func (e *Encoder) fill(mapping map[string]any, node *yaml.Node) error {
	names, err := e.keys(node)
	var merged []*yaml.Node
	for i := len(names) - 1; err == nil && i >= 0; i-- {
		if value := node.Content[2*i+1]; isMerge(node.Content[2*i]) {
			merged = append(merged, mergeSources(value)...)
		} else if _, taken := mapping[names[i]]; !taken {
			mapping[names[i]], err = e.value(value)
		}
	}
	for i := 0; err == nil && i < len(merged); i++ {
		if resolve(merged[i]).Kind != yaml.MappingNode {
			return errorAt(merged[i].Line, "<< merges %s; give it a mapping or a list of mappings", Describe(merged[i]))
		}
		err = e.fill(mapping, resolve(merged[i]))
	}
	return err
}

// keys returns the name of each key of a mapping, and reports the duplicates.
func (e *Encoder) keys(node *yaml.Node) ([]string, error) {
	names, lines := make([]string, len(node.Content)/2), map[string]int{}
	for i := range names {
		key := node.Content[2*i]
		if isMerge(key) {
			continue
		}
		name, err := keyName(key)
		if err != nil {
			return nil, err
		}
		if first, seen := lines[name]; seen {
			advice := "remove one"
			if name == "apiVersion" || name == "kind" {
				advice = "remove one, or put --- between two objects"
			}
			err := errorAt(key.Line, "duplicate key %.100q, first at line %d; %s", name, first, advice)
			if e.OnDuplicate == nil {
				return nil, err
			}
			e.OnDuplicate(err)
		}
		names[i], lines[name] = name, key.Line
	}
	return names, nil
}

// keyName returns a key as JSON needs it: a number or a boolean becomes its usual text.
func keyName(node *yaml.Node) (string, error) {
	key := resolve(node)
	if key.Kind != yaml.ScalarNode || isNull(key) {
		return "", errorAt(node.Line, "a key is %s, not text; quote it, or render the template if this is {{ ... }}", Describe(key))
	}
	if tag := tagOf(key); tag == stringTag || tag == binaryTag {
		return key.Value, nil
	}
	value, err := scalar(key)
	name, _ := json.Marshal(value) // every scalar has a JSON form
	return string(name), err
}

func scalar(node *yaml.Node) (any, error) {
	tag := tagOf(node)
	switch truth, ok := boolean(node.Value); {
	case tag == stringTag:
		return node.Value, nil
	case tag == nullTag:
		return nil, nil
	case tag == boolTag && ok:
		return truth, nil
	}
	// The library's error quotes the value, so it is not passed on.
	var value any
	if node.Decode(&value) != nil {
		return nil, errorAt(node.Line, "a value does not fit its tag; remove the tag")
	}
	if binary, ok := value.(string); ok {
		return strings.ToValidUTF8(binary, "\uFFFD"), nil
	}
	if number, ok := value.(float64); ok && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return nil, errorAt(node.Line, "JSON has no infinity or NaN; quote the value")
	} else if ok && number == 0 {
		return 0, nil // -0 would read back as 0
	}
	return value, nil
}
