package engine

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/internal/core/digest"
)

// mainTemplate is the name under which every text is parsed, so that callers who name it differently share one parse.
const mainTemplate = "<main>"

// program is a parsed template in which every printing action ends in a call to printFunction.
type program struct {
	template *template.Template
	actions  []action
	size     int
}

// Check parses a template.
func Check(text string) error {
	_, err := parseTemplate(text)
	return err
}

func parseTemplate(text string) (*template.Template, error) {
	parsed, err := template.New(mainTemplate).Option("missingkey=error").
		Funcs(functions()).Funcs(encodings{}.functions()).Parse(text)
	if err != nil {
		return nil, readable(err)
	}
	return parsed, nil
}

func (l *local) executeYAML(text string, data []byte) ([]byte, error) {
	printer := &yamlPrinter{encoded: encodings{}, nonce: rand.Text(), tokens: map[heldText]string{}, limit: l.outputBytes}
	source, err := l.execute(text, data, printer.encoded, printer.print)
	if err != nil {
		return nil, err
	}
	return printer.documents(source)
}

func (l *local) classPatch(text string, variables []byte) ([]byte, error) {
	parsed, err := template.New("template").Funcs(sprig.HermeticTxtFuncMap()).Parse(text)
	if err != nil {
		return nil, err
	}
	var data map[string]any
	if err := kjson.Unmarshal(variables, &data); err != nil {
		return nil, err
	}
	out := &boundedBuffer{limit: l.outputBytes}
	err = parsed.Execute(out, data)
	return out.buffer.Bytes(), err
}

func named(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func compile(text string) (*program, error) {
	parsed, err := parseTemplate(text)
	if err != nil {
		return nil, err
	}
	const functionTableBytes = 32 << 10
	return &program{template: parsed, actions: hookActions(parsed), size: len(text) + functionTableBytes}, nil
}

func (l *local) execute(text string, data []byte, encoded encodings, show func(action, any) (string, error)) ([]byte, error) {
	compiled, err := l.templates.Get(digest.Of(64, text), func() (*program, error) { return compile(text) })
	if err != nil {
		return nil, err
	}
	root, err := decodeData(data)
	if err != nil {
		return nil, err
	}
	run, err := compiled.template.Clone()
	if err != nil {
		return nil, err
	}
	bound := encoded.functions()
	bound[printFunction] = func(index int, value any) (string, error) {
		if value == nil {
			return "", failure(compiled.actions[index].source + " has no value; give it a default or test it with if")
		}
		return show(compiled.actions[index], value)
	}
	out := &boundedBuffer{limit: l.outputBytes}
	if err := run.Option("missingkey=error").Funcs(bound).Execute(out, root); err != nil {
		return nil, readable(err)
	}
	return out.buffer.Bytes(), nil
}

func decodeData(data []byte) (map[string]any, error) {
	if len(data) == 0 {
		return map[string]any{}, nil
	}
	value, err := fromJSON(string(data))
	if err != nil {
		return nil, fmt.Errorf("read the template's data: %w", err)
	}
	root, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.New("the template's data is not a JSON object")
	}
	return root, nil
}

func printText(_ action, value any) (string, error) { return plainText(value), nil }

type boundedBuffer struct {
	buffer bytes.Buffer
	limit  int64
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(b.buffer.Len()+len(p)) > b.limit {
		return 0, outputTooBig(b.limit)
	}
	return b.buffer.Write(p)
}

var templateError = regexp.MustCompile(`(?s)^template: ` + mainTemplate + `:(\d+)(?::\d+)?: (?:executing ".*?" at <(.*?)>: )?(.*)$`)

// readable rewrites an error of text/template as "line N: what: why".
func readable(err error) error {
	if limit, ok := errors.AsType[limitError](err); ok {
		return limit
	}
	parts := templateError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	line, where, why := parts[1], parts[2], strings.ReplaceAll(parts[3], mainTemplate+":", "line ")
	var own failure
	switch {
	case errors.As(err, &own):
		return fmt.Errorf("line %s: %w", line, own)
	case where == "":
		return fmt.Errorf("line %s: %s", line, why)
	case strings.HasPrefix(why, "map has no entry for key "):
		why = "there is no key " + strings.TrimPrefix(why, "map has no entry for key ") + "; if it is optional, read it with dig"
	case strings.HasPrefix(why, "nil pointer evaluating "):
		why = "a field on this path is null; test it with if"
	}
	return fmt.Errorf("line %s: %s: %s", line, where, why)
}
