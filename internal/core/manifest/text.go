package manifest

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Normalize returns text with LF line ends and no byte-order mark. Without a mark, text is UTF-8.
// Invalid UTF-8 stays as it is, so that the parser refuses it and names the line.
func Normalize(text []byte) ([]byte, error) {
	if len(text) > MaxSize {
		return nil, limitAt(0, "the text is larger than %d MiB; split it", MaxSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, errorAt(0, notUTF8)
	}
	// A mark at the start of a later line comes from concatenated files.
	for _, old := range []string{"\r\n", "\r", "\n\uFEFF"} {
		if bytes.Contains(text, []byte(old)) {
			text = bytes.ReplaceAll(text, []byte(old), []byte("\n"))
		}
	}
	return text, nil
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n"))
}

// skipComments drops the blank lines, comments and directives that open text.
func skipComments(text []byte) []byte {
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " \t\n")
		directive := bytes.HasPrefix(line, []byte("%YAML ")) || bytes.HasPrefix(line, []byte("%TAG "))
		if len(content) > 0 && content[0] != '#' && !directive {
			break
		}
		text = text[len(line):]
	}
	return text
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\t' || c == '\n'
}
