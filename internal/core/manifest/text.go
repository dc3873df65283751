package manifest

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// Normalize returns text as UTF-8 with LF line ends and no byte-order mark. It may return text itself.
func Normalize(text []byte) ([]byte, error) {
	if len(text) > MaxSize {
		return nil, limitAt(0, "the text is larger than %d MiB; split it", MaxSize>>20)
	}
	if order, ok := utf16Order(text); ok {
		decoded, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(text)
		if err != nil || len(text)%2 != 0 {
			return nil, errorAt(0, "the text is broken UTF-16; save it as UTF-8")
		}
		text = decoded
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	// A mark at the start of a later line comes from concatenated files.
	for _, old := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(old)) {
			text = bytes.ReplaceAll(text, []byte(old), []byte("\n"))
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte that comes with an ASCII first character.
func utf16Order(text []byte) (unicode.Endianness, bool) {
	switch {
	case len(text) < 2:
		return unicode.BigEndian, false
	case text[0] == 0xFF && text[1] == 0xFE, text[0] != 0 && text[1] == 0:
		return unicode.LittleEndian, true
	case text[0] == 0xFE && text[1] == 0xFF, text[0] == 0 && text[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

// unreadableAt returns the offset of the first character that YAML does not allow, or 0.
func unreadableAt(text []byte) int {
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		control := r < ' ' && r != '\n' && r != '\t' || r >= 0x7F && r < 0xA0 && r != 0x85
		if control || r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
	return 0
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
