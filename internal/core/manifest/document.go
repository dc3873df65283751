package manifest

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Document is the text of one YAML document or JSON value. It is cheap to keep and to parse again.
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

// checkSize refuses a document before its parse tree, many times its size, is built.
func (d Document) checkSize() error {
	if len(d.Text) > MaxDocumentSize {
		return limitAt(d.Line, "the document is larger than %d MiB; split it", MaxDocumentSize>>20)
	}
	if len(d.Text) > MaxEntries && countEntries(d.Text) > MaxEntries {
		return limitAt(d.Line, "the document has more than %d keys and list items; split it", MaxEntries)
	}
	return nil
}

// countEntries counts the signs that can open a key or an item, wherever they stand.
func countEntries(text []byte) int {
	count := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			// YAML also takes some characters beyond ASCII as line ends.
			if i+1 < len(text) && (isSpace(text[i+1]) || text[i+1] >= 0x80) {
				count++
			}
		}
	}
	return count
}

// root parses the document. The nodes' lines count from the start of the whole text.
func (d Document) root() (*yaml.Node, error) {
	if err := d.checkSize(); err != nil {
		return nil, err
	}
	if d.json {
		return (&jsonReader{text: d.Text, line: d.Line}).value(0)
	}
	return d.parseYAML()
}
