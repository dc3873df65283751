package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// forbidden matches the characters that YAML does not allow.
	forbidden = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x84\x86-\x9F\x{FFFE}\x{FFFF}]`)
)

const notUTF8 = "the text is not UTF-8, or holds a control character; save it as UTF-8"

func (d Document) parseYAML() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(d.Text))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: d.Line}, nil
	} else if err != nil {
		return nil, d.syntaxError(err)
	}
	// The parser stops without a word where the top-level value ends, as after a line that is indented less than the first.
	if err := decoder.Decode(&extra); err == nil {
		return nil, errorAt(d.Line, "a second document starts without a plain line end; use LF or CRLF around ---")
	} else if !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(err)
	}
	shiftLines(&document, d.Line-1)
	return document.Content[0], nil
}

func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

// syntaxError rewords the parser's error. Its message about anchors quotes the text, which may be secret, so that one is replaced.
func (d Document) syntaxError(err error) *Error {
	line, cause := splitMessage(err)
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		name := strings.TrimSuffix(strings.TrimPrefix(cause, "unknown anchor '"), "' referenced")
		return errorAt(d.lineAt(bytes.Index(d.Text, []byte("*"+name))),
			"an alias has no anchor before it in the same document; define the anchor, or quote a value that starts with *")
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(d.Line + max(line-1, 0))
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "Unicode character") && line == 0, strings.HasPrefix(cause, "control characters"):
		before := forbidden.Split(strings.ToValidUTF8(string(d.Text), "\x00"), 2)[0]
		return errorAt(d.Line+strings.Count(before, "\n"), notUTF8)
	case cause == "did not find expected <document start>":
		line++ // this one counts from 0
	case cause == "did not find expected key", cause == "did not find expected '-' indicator", cause == "did not find expected node content",
		strings.HasPrefix(cause, "did not find expected ',' or"):
		// For these, version 3 of the parser names the line where the enclosing block starts. Version 2 names the faulty one.
		if err := yamlv2.Unmarshal(d.Text, &struct{}{}); err != nil {
			if exact, same := splitMessage(err); same == cause {
				line = exact
			}
		}
		line++ // both count from 0
	}
	line = min(d.Line+max(line-1, 0), d.lineAt(len(d.Text)-1))
	return errorAt(line, "not valid YAML or JSON: %s; %s", cause, d.advice(line, cause))
}

func splitMessage(err error) (line int, cause string) {
	match := parserMessage.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	return line, match[2]
}

func (d Document) lineAt(offset int) int {
	return d.Line + countLines(d.Text[:min(max(offset, 0), len(d.Text))])
}

// advice guesses the next step from the faulty line.
func (d Document) advice(number int, cause string) string {
	var before, line []byte
	for next := range bytes.Lines(d.Text) {
		before, line = line, next
		if number--; number < d.Line {
			break
		}
	}
	switch {
	case strings.Contains(cause, "tab character"), bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		return "indent with spaces, not tabs"
	case bytes.HasPrefix(line, []byte("<<<<<<<")), bytes.Contains(d.Text, []byte("\n=======\n")):
		return "resolve the merge conflict"
	case bytes.HasPrefix(line, []byte("```")):
		return "remove the Markdown fences (```)"
	case bytes.ContainsRune(line, '\u00a0'), bytes.ContainsRune(before, '\u00a0'):
		return "replace the no-break space (U+00A0) on this line or the one before with a plain space"
	case bytes.Contains(line, []byte("${")):
		return "if ${...} is a variable, run envsubst or clusterctl generate first"
	case bytes.Contains(line, []byte("{{")):
		return "render the template first, or quote a value that starts with {{"
	}
	return "check the indentation, quotes and brackets here"
}
