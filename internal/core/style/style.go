// Package style colours text for a terminal, and keeps users' text from steering one.
package style

import (
	"strings"
	"unicode"
)

// Tone is how a piece of text stands out.
type Tone string

// The tones, as ANSI codes.
const (
	Plain  Tone = ""
	Bold   Tone = "1"
	Faint  Tone = "2"
	Red    Tone = "31"
	Green  Tone = "32"
	Yellow Tone = "33"
	Cyan   Tone = "36"
)

// Painter writes colours if it is true.
type Painter bool

// Paint returns the text as one printable line, in that tone.
func (p Painter) Paint(tone Tone, text string) string {
	if text = Printable(text); !bool(p) || tone == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// Printable replaces what could move the cursor, start a line or reverse the direction of the text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}
