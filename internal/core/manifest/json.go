package manifest

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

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

// byteCount decodes a JSON value to its length alone.
type byteCount int

func (c *byteCount) UnmarshalJSON(data []byte) error {
	*c = byteCount(len(data))
	return nil
}

// jsonValues returns the values that a decoder of d.Text has next, and the offset after the last good one.
func (d Document) jsonValues(decoder *json.Decoder) (values []Document, end int) {
	line, counted := d.Line, 0
	for len(values) <= MaxDocuments && decoder.More() {
		var size byteCount
		if decoder.Decode(&size) != nil {
			break
		}
		end = int(decoder.InputOffset())
		start := end - int(size)
		line += countLines(d.Text[counted:start])
		counted = start
		values = append(values, Document{Text: d.Text[start:end], Line: line, json: true})
	}
	return values, end
}

// jsonReader turns valid JSON into nodes with lines. The YAML parser is slower, and refuses
// some JSON: surrogate pairs, long keys and a line end before a colon.
type jsonReader struct {
	text []byte
	line int
}

// next skips to the next value or closing bracket and returns its first byte.
func (r *jsonReader) next() byte {
	for isSpace(r.text[0]) || r.text[0] == ',' || r.text[0] == ':' {
		if r.text[0] == '\n' {
			r.line++
		}
		r.text = r.text[1:]
	}
	return r.text[0]
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	switch r.next() {
	case '{':
		return r.collection(yaml.MappingNode, '}', depth)
	case '[':
		return r.collection(yaml.SequenceNode, ']', depth)
	case '"':
		return r.quoted()
	}
	end := bytes.IndexAny(r.text, " \t\n,]}")
	if end < 0 {
		end = len(r.text)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: string(r.text[:end]), Line: r.line}
	r.text = r.text[end:]
	return node, nil
}

func (r *jsonReader) collection(kind yaml.Kind, closer byte, depth int) (*yaml.Node, error) {
	if depth >= MaxDepth {
		return nil, tooDeep(r.line)
	}
	node := &yaml.Node{Kind: kind, Line: r.line}
	for r.text = r.text[1:]; r.next() != closer; {
		child, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	r.text = r.text[1:]
	return node, nil
}

func (r *jsonReader) quoted() (*yaml.Node, error) {
	end, escaped := 1, false
	for ; r.text[end] != '"'; end++ {
		if r.text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	literal := r.text[:end+1]
	r.text = r.text[end+1:]
	node := Text(string(literal[1:end]), r.line)
	if !utf8.Valid(literal) || escaped && json.Unmarshal(literal, &node.Value) != nil {
		return nil, errorAt(r.line, notUTF8)
	}
	return node, nil
}
