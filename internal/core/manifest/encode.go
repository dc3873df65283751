package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// nodeCost is what a node reached through an alias is charged on top of its text, so that tiny nodes add up too.
const nodeCost = 8

// Encoder turns nodes into JSON. All that one Encoder encodes shares one MaxAliasSize.
type Encoder struct {
	// OnDuplicate is told of each duplicate key, and the last value wins. If it is nil, a duplicate is an error.
	OnDuplicate func(*Error)

	buffer    []byte
	aliasSize int
	// aliasLine is the line of the outermost alias being expanded, or 0.
	aliasLine int
}

// field is a key of a mapping with its value.
type field struct {
	name   string
	line   int
	value  *yaml.Node
	merged bool
}

// JSON returns node as compact JSON with sorted keys.
func (e *Encoder) JSON(node *yaml.Node) ([]byte, error) {
	e.buffer = e.buffer[:0]
	if err := e.write(node, 0); err != nil {
		return nil, err
	}
	return slices.Clone(e.buffer), nil
}

func (e *Encoder) write(node *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return tooDeep(node.Line)
	}
	if err := e.charge(len(node.Value)); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return e.expanding(node.Line, func() error { return e.write(node.Alias, depth) })
	case yaml.MappingNode:
		return e.writeMapping(node, depth)
	case yaml.SequenceNode:
		return e.writeSequence(node, depth)
	}
	var err error
	e.buffer, err = appendScalar(e.buffer, node)
	return err
}

// expanding runs work, and charges all that it touches to the alias at line.
func (e *Encoder) expanding(line int, work func() error) error {
	if e.aliasLine == 0 {
		e.aliasLine = line
		defer func() { e.aliasLine = 0 }()
	}
	return work()
}

func (e *Encoder) charge(size int) error {
	if e.aliasLine == 0 {
		return nil
	}
	if e.aliasSize += size + nodeCost; e.aliasSize > MaxAliasSize {
		return limitAt(e.aliasLine, "aliases expand to more than %d MiB; use fewer aliases inside anchors", MaxAliasSize>>20)
	}
	return nil
}

func (e *Encoder) writeSequence(node *yaml.Node, depth int) error {
	e.buffer = append(e.buffer, '[')
	for i, item := range node.Content {
		if i > 0 {
			e.buffer = append(e.buffer, ',')
		}
		if err := e.write(item, depth+1); err != nil {
			return err
		}
	}
	e.buffer = append(e.buffer, ']')
	return nil
}

func (e *Encoder) writeMapping(node *yaml.Node, depth int) error {
	fields, err := e.fields(node, depth)
	if err != nil {
		return err
	}
	e.buffer = append(e.buffer, '{')
	for i, f := range fields {
		if i > 0 {
			e.buffer = append(e.buffer, ',')
		}
		e.buffer = append(appendQuoted(e.buffer, f.name), ':')
		if f.merged {
			err = e.expanding(node.Line, func() error { return e.write(f.value, depth+1) })
		} else {
			err = e.write(f.value, depth+1)
		}
		if err != nil {
			return err
		}
	}
	e.buffer = append(e.buffer, '}')
	return nil
}

// fields returns a mapping's fields by name. Its own keys beat merged ones, wherever the merge key stands.
func (e *Encoder) fields(node *yaml.Node, depth int) ([]field, error) {
	if depth > MaxDepth {
		return nil, tooDeep(node.Line)
	}
	// Candidates are gathered strongest first, so that the stable sort puts each name's winner first.
	fields := make([]field, 0, len(node.Content)/2)
	var merged []field
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		key, value := node.Content[i], node.Content[i+1]
		var err error
		if isMerge(key) {
			err = e.expanding(key.Line, func() (err error) { merged, err = e.merge(merged, value, depth); return err })
		} else {
			f := field{line: key.Line, value: value}
			f.name, err = e.keyName(key)
			fields = append(fields, f)
		}
		if err != nil {
			return nil, err
		}
	}
	fields = append(fields, merged...)
	slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	if err := e.checkDuplicates(fields); err != nil {
		return nil, err
	}
	return slices.CompactFunc(fields, func(a, b field) bool { return a.name == b.name }), nil
}

func (e *Encoder) merge(merged []field, value *yaml.Node, depth int) ([]field, error) {
	if err := e.charge(0); err != nil {
		return nil, err
	}
	for _, source := range mergeSources(value) {
		if resolve(source).Kind != yaml.MappingNode {
			return nil, errorAt(value.Line, "<< merges %s; give it a mapping or a list of mappings", Describe(source))
		}
		fields, err := e.fields(resolve(source), depth+1)
		if err == nil {
			err = e.charge(len(fields) * nodeCost)
		}
		if err != nil {
			return nil, err
		}
		for _, f := range fields {
			f.merged = true
			merged = append(merged, f)
		}
	}
	return merged, nil
}

func (e *Encoder) checkDuplicates(sorted []field) error {
	for i := 1; i < len(sorted); i++ {
		later, earlier := sorted[i-1], sorted[i]
		if later.name != earlier.name || earlier.merged {
			continue
		}
		advice := "remove one"
		if later.name == "apiVersion" || later.name == "kind" {
			advice = "remove one, or put --- between two objects"
		}
		err := errorAt(later.line, "duplicate key %.100q, first at line %d; %s", later.name, earlier.line, advice)
		if e.OnDuplicate == nil {
			return err
		}
		e.OnDuplicate(err)
	}
	return nil
}

// keyName returns a key as JSON needs it: a number or a boolean becomes its usual text.
func (e *Encoder) keyName(node *yaml.Node) (string, error) {
	key := resolve(node)
	charge := func() error { return e.charge(len(key.Value)) }
	if key != node {
		if err := e.expanding(node.Line, charge); err != nil {
			return "", err
		}
	} else if err := charge(); err != nil {
		return "", err
	}
	if key.Kind != yaml.ScalarNode || isNull(key) {
		return "", errorAt(node.Line, "a key is %s, not text; quote it, or render the template if this is {{ ... }}", Describe(key))
	}
	if tag := tagOf(key); tag == stringTag || tag == binaryTag {
		return key.Value, nil
	}
	name, err := appendScalar(nil, key)
	return string(name), err
}
