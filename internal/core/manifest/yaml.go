package manifest

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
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
	root := document.Content[0]
	return root, shiftLines(root, d.Line-1, 0)
}

func shiftLines(node *yaml.Node, by, depth int) error {
	node.Line += by
	if depth >= MaxDepth && len(node.Content) > 0 {
		return tooDeep(node.Line)
	}
	for _, child := range node.Content {
		if err := shiftLines(child, by, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func tooDeep(line int) *Error {
	return limitAt(line, "nesting is deeper than %d levels; flatten it, and look for an alias inside its own anchor", MaxDepth)
}

// syntaxError rewords the parser's error. Only its message about anchors holds any of the text.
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
		return errorAt(d.lineAt(unreadableAt(d.Text)), notUTF8)
	case cause == "did not find expected key", cause == "did not find expected '-' indicator", cause == "did not find expected node content",
		cause == "did not find expected <document start>", strings.HasPrefix(cause, "did not find expected ',' or"):
		// For these, version 3 gives the line of the enclosing block. Version 2 gives the faulty one, counted from 0.
		if exact, same := firstErrorV2(d.Text); same == cause {
			line = exact
		}
		line++
	}
	line = min(d.Line+max(line-1, 0), d.lineAt(len(d.Text)-1))
	return errorAt(line, "not valid YAML or JSON: %s; %s", cause, d.advice(line, cause))
}

func firstErrorV2(text []byte) (line int, cause string) {
	if err := yamlv2.Unmarshal(text, new(unread)); err != nil {
		return splitMessage(err)
	}
	return 0, ""
}

// unread makes the version 2 parser check syntax and build no value.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func splitMessage(err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		number, message, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(number); err == nil {
			return line, message
		}
	}
	return 0, cause
}

func (d Document) lineAt(offset int) int {
	return d.Line + countLines(d.Text[:max(offset, 0)])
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
