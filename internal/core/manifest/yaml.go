package manifest

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

const notUTF8 = "the text is not UTF-8, or holds a control character; save it as UTF-8"

func (d Document) parseYAML() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(d.Text))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: d.Line}, nil
	} else if err != nil {
		return nil, d.syntaxError(decoder, err)
	}
	// The parser stops without a word where the top-level value ends, as after a line that is indented less than the first.
	if err := decoder.Decode(&extra); err == nil {
		return nil, errorAt(d.Line, "a second document starts without a plain line end; use LF or CRLF around ---")
	} else if !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(decoder, err)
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

// syntaxError rewords the parser's error. Only its message about anchors holds any of the text.
func (d Document) syntaxError(decoder *yaml.Decoder, err error) *Error {
	match := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	cause := match[2]
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		name := strings.TrimSuffix(strings.TrimPrefix(cause, "unknown anchor '"), "' referenced")
		return errorAt(d.lineAt(bytes.Index(d.Text, []byte("*"+name))),
			"an alias has no anchor before it in the same document; define the anchor, or quote a value that starts with *")
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(d.Line + max(line-1, 0))
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "Unicode character") && line == 0, strings.HasPrefix(cause, "control characters"):
		return errorAt(d.lineAt(parserState(decoder, "problem_offset")), notUTF8)
	case cause == "did not find expected key", cause == "did not find expected '-' indicator", cause == "did not find expected node content",
		cause == "did not find expected <document start>", strings.HasPrefix(cause, "did not find expected ',' or"):
		// For these, the message has the line where the enclosing block starts.
		line = parserState(decoder, "problem_mark", "line") + 1
	}
	line = min(d.Line+max(line-1, 0), d.lineAt(len(d.Text)-1))
	return errorAt(line, "not valid YAML or JSON: %s; %s", cause, d.advice(line, cause))
}

// parserState reads where the parser stopped, which it knows and does not export. It is 0 if the field is gone.
func parserState(decoder *yaml.Decoder, path ...string) int {
	value := reflect.ValueOf(decoder)
	for _, name := range append([]string{"parser", "parser"}, path...) {
		if value = reflect.Indirect(value).FieldByName(name); !value.IsValid() {
			return 0
		}
	}
	return int(value.Int())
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
