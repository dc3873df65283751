package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// splitJSON cuts concatenated JSON into its values. What is not JSON is left as one YAML document.
func splitJSON(d Document) []Document {
	if first := bytes.TrimLeft(d.Text, " \t")[0]; first != '{' && first != '[' {
		return []Document{d}
	}
	values, end := d.jsonValues(json.NewDecoder(bytes.NewReader(d.Text)))
	rest := skipComments(d.Text[end:])
	switch {
	case len(rest) == 0:
		return values
	case len(values) == 0 || bytes.TrimLeft(rest, " \t")[0] == ':':
		return []Document{d}
	}
	return append(values, Document{Text: rest, Line: d.Line + countLines(d.Text[:len(d.Text)-len(rest)])})
}

// jsonValues returns the values that a decoder of d.Text has next, and the offset after the last good one.
func (d Document) jsonValues(decoder *json.Decoder) (values []Document, end int) {
	line, counted := d.Line, 0
	var value json.RawMessage
	for len(values) <= MaxDocuments && decoder.More() && decoder.Decode(&value) == nil {
		end = int(decoder.InputOffset())
		start := end - len(value)
		line += countLines(d.Text[counted:start])
		counted = start
		values = append(values, Document{Text: d.Text[start:end], Line: line, json: true})
	}
	return values, end
}

// parseJSON gives each of the decoder's tokens its line. The YAML parser refuses some JSON, such as an escaped emoji.
func (d Document) parseJSON() (*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(d.Text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	for line, offset := d.Line, int64(0); offset < int64(len(d.Text)); offset = decoder.InputOffset() {
		token, err := decoder.Token()
		if err != nil {
			return nil, errorAt(line, "not valid JSON; check the quotes and brackets here")
		}
		line += countLines(d.Text[offset:decoder.InputOffset()])
		parent, node := open[len(open)-1], &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch text, quoted := token.(string); {
		case quoted:
			node.Value, node.Style = text, yaml.DoubleQuotedStyle
		case token == json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case token == json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case token == json.Delim('}'), token == json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case token == nil:
			node.Value = "null"
		default:
			node.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, node)
	}
	return open[0].Content[0], nil
}
