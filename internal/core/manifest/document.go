package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Document is the text of one YAML document or JSON value.
type Document struct {
	// Text is normalized, and shares memory with the other documents.
	Text []byte
	// Line is where Text starts in the whole text, from 1.
	Line int

	json bool
	// listed marks an item that was cut out of a large list. It has that list's itemType.
	listed   bool
	itemType typeMeta
}

// Split cuts a text into its documents that are not empty, so that a mistake in one does not hide the others.
func Split(text []byte) ([]Document, error) {
	text, err := Normalize(text)
	if err != nil {
		return nil, err
	}
	// Kubernetes' reader ends every line, which shows in a block of text at the very end.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	return split(text)
}

// split takes normalized text.
func split(text []byte) ([]Document, error) {
	var documents []Document
	start, startLine, offset, number := 0, 1, 0, 1
	for line := range bytes.Lines(text) {
		if isMarker(line) {
			documents = appendDocuments(documents, text[start:offset], startLine)
			start, startLine = offset+len("---"), number
			if len(documents) > MaxDocuments {
				break
			}
		}
		offset += len(line)
		number++
	}
	documents = appendDocuments(documents, text[start:], startLine)
	if len(documents) > MaxDocuments {
		return nil, limitAt(0, "the text has more than %d documents; split it", MaxDocuments)
	}
	return documents, nil
}

// isMarker recognises the start or end of a document. YAML allows neither inside a value.
func isMarker(line []byte) bool {
	if bytes.HasPrefix(line, []byte("---")) {
		return len(line) == 3 || isSpace(line[3]) || line[3] == '#'
	}
	return bytes.HasPrefix(line, []byte("...")) && (len(line) == 3 || isSpace(line[3]))
}

func appendDocuments(documents []Document, text []byte, line int) []Document {
	content := skipComments(text)
	if len(content) == 0 {
		return documents
	}
	whole := Document{Text: content, Line: line + countLines(text[:len(text)-len(content)])}
	for _, document := range splitJSON(whole) {
		if len(documents) > MaxDocuments {
			break
		}
		if items, ok := document.splitLargeList(); ok {
			documents = append(documents, items...)
		} else {
			documents = append(documents, document)
		}
	}
	return documents
}

// root parses the document within the limits. The nodes' lines count from the start of the whole text.
func (d Document) root(encoder *Encoder) (*yaml.Node, error) {
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	parse := d.parseYAML
	// The JSON decoder would replace invalid UTF-8, which the YAML parser refuses.
	if d.json && utf8.Valid(d.Text) {
		parse = d.parseJSON
	}
	root, err := parse()
	if err != nil {
		return nil, err
	}
	return root, encoder.checkTree(root, 0, 0)
}
