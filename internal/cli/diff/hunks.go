package diff

import (
	"cmp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	contextLines = 2
	// deepest bounds the time for two long texts that have little in common.
	deepest = 100
)

// hunks compares two YAML texts. Each run of changes is headed by its field, and not by line numbers, which mean nothing here.
func hunks(before, after string) []string {
	lines := merge(before, after)
	shown := make([]bool, len(lines))
	for i, line := range lines {
		for near := max(i-contextLines, 0); line[0] != ' ' && near <= min(i+contextLines, len(lines)-1); near++ {
			shown[near] = true
		}
	}
	var result []string
	var path fieldPath
	heading := -1
	for i, line := range lines {
		path.enter(line[1:])
		if !shown[i] {
			continue
		}
		if before != "" && (i == 0 || !shown[i-1]) {
			heading, result = len(result), append(result, "")
		}
		if heading >= 0 && line[0] != ' ' {
			result[heading], heading = "@@ "+cmp.Or(path.around, "."), -1
		}
		result = append(result, line)
	}
	return result
}

// merge returns every line of both texts, each opened by "-", "+" or a space.
func merge(before, after string) []string {
	var lines []string
	add := func(mark, text string) {
		for line := range strings.Lines(text) {
			lines = append(lines, mark+strings.TrimSuffix(line, "\n"))
		}
	}
	// The library gives up on the middle of a long difference, so each replaced block is compared again.
	var compare func(before, after string, depth int)
	compare = func(before, after string, depth int) {
		done := 0
		for _, edit := range udiff.Lines(before, after) {
			add(" ", before[done:edit.Start])
			old := before[edit.Start:edit.End]
			if done = edit.End; depth < deepest && old != "" && edit.New != "" && len(old)+len(edit.New) < len(before)+len(after) {
				compare(old, edit.New, depth+1)
				continue
			}
			add("-", old)
			add("+", edit.New)
		}
		add(" ", before[done:])
	}
	compare(before, after, 0)
	return lines
}

// fieldPath follows the nesting of block YAML, line by line.
type fieldPath struct {
	open []openField
	// around is the path of the field that holds the last line.
	around string
}

type openField struct {
	indent int
	path   string
	// text says that what is nested in it is a string.
	text bool
}

func (p *fieldPath) enter(line string) {
	rest := strings.TrimLeft(line, " ")
	if rest == "" {
		return
	}
	inText := len(p.open) > 0 && p.open[len(p.open)-1].text && len(line)-len(rest) > p.open[len(p.open)-1].indent
	for !inText && strings.HasPrefix(rest, "- ") {
		rest = rest[2:]
	}
	indent := len(line) - len(rest)
	for len(p.open) > 0 && p.open[len(p.open)-1].indent >= indent {
		p.open = p.open[:len(p.open)-1]
	}
	if p.around = ""; len(p.open) > 0 {
		p.around = p.open[len(p.open)-1].path
	}
	key, opens := strings.CutSuffix(rest, ":")
	key, _, text := strings.Cut(key, ": |")
	if !inText && (opens || text) {
		p.open = append(p.open, openField{indent, strings.TrimPrefix(p.around+"."+key, "."), text})
	}
}
