package manifest

import (
	"bytes"
	"encoding/json"
	"slices"
)

// splitLargeList cuts a list that is over the limits of one document into its items,
// because parsing "kubectl get" of 10,000 clusters in one piece takes three times the memory.
func (d Document) splitLargeList() ([]Document, bool) {
	if d.checkSize() == nil {
		return nil, false
	}
	cut := d.cutYAMLItems
	if d.json {
		cut = d.cutJSONItems
	}
	items, rest := cut()
	if len(items) == 0 || len(items) > MaxDocuments {
		return nil, false
	}
	header, err := Document{Text: rest, Line: d.Line, json: d.json}.root(&Encoder{})
	if err != nil {
		return nil, false
	}
	itemType, ok := listType(header)
	for i := range items {
		items[i].listed, items[i].itemType = true, itemType
	}
	return items, ok
}

// cutYAMLItems returns the items under a top-level "items:", each as a list of one, and the document without them.
func (d Document) cutYAMLItems() (items []Document, rest []byte) {
	start := 0
	if !bytes.HasPrefix(d.Text, []byte("items:\n")) {
		if start = bytes.Index(d.Text, []byte("\nitems:\n")) + 1; start == 0 {
			return nil, nil
		}
	}
	start += len("items:\n")
	body := skipComments(d.Text[start:])
	indent := len(body) - len(bytes.TrimLeft(body, " "))
	offset := len(d.Text) - len(body)
	number, itemStart := d.Line+countLines(d.Text[:offset]), offset
	for line := range bytes.Lines(body) {
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		if depth == indent && len(content) > 1 && content[0] == '-' && isSpace(content[1]) {
			items, itemStart = append(items, Document{Line: number}), offset
		} else if depth <= indent && len(skipComments(line)) > 0 {
			break
		}
		if len(items) == 0 || len(items) > MaxDocuments {
			return nil, nil
		}
		offset += len(line)
		number++
		items[len(items)-1].Text = d.Text[itemStart:offset]
	}
	return items, slices.Concat(d.Text[:start], d.Text[offset:])
}

// cutJSONItems returns the elements of a top-level array or of "items", and the List that held them.
func (d Document) cutJSONItems() (items []Document, rest []byte) {
	decoder := json.NewDecoder(bytes.NewReader(d.Text))
	if d.Text[0] == '{' && !seekKey(decoder, "items") {
		return nil, nil
	}
	if token, err := decoder.Token(); err != nil || token != json.Delim('[') {
		return nil, nil
	}
	start := decoder.InputOffset()
	items, _ = d.jsonValues(decoder)
	if d.Text[0] == '[' {
		return items, []byte(`{"kind":"List"}`)
	}
	return items, slices.Concat(d.Text[:start], d.Text[decoder.InputOffset():])
}

// seekKey moves a decoder that is before an object to the value of one of its keys.
func seekKey(decoder *json.Decoder, key string) bool {
	if _, err := decoder.Token(); err != nil {
		return false
	}
	for count := 0; count < MaxEntries && decoder.More(); count++ {
		if token, err := decoder.Token(); err != nil || token == key {
			return err == nil
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return false
}
