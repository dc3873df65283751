package engine

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// A token is tokenStart, a nonce, a number and tokenEnd: a plain string in every YAML context.
// escapedStart is how a double-quoted scalar, and nothing else, spells tokenStart.
const (
	tokenStart   = "x"
	escapedStart = `\x78`
	tokenEnd     = "x"
)

// yamlPrinter keeps a printed string from being read as YAML, where "1.10" would become a number and a line break could
// add a key. It prints a token in the string's place, and puts the string back into the parsed documents.
type yamlPrinter struct {
	encoded encodings
	nonce   string
	texts   []heldText
	tokens  map[heldText]string
	// limit bounds both the text that is held and the text that is put back.
	limit, held, restored int64
}

type heldText struct {
	text string
	// escaped is the text as a quoting function spelled it, for where its quotes turn out not to be YAML's.
	escaped string
}

func (p *yamlPrinter) print(from action, value any) (string, error) {
	out, err := p.format(from, value)
	if p.held > p.limit {
		return "", outputTooBig(p.limit)
	}
	return out, err
}

func (p *yamlPrinter) format(from action, value any) (string, error) {
	switch reflect.ValueOf(value).Kind() {
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint8, reflect.Uint64, reflect.Float64:
		return plainText(value), nil
	case reflect.Map, reflect.Slice:
		// Go's own notation would hand the strings inside to the parser unquoted.
		source, err := tree.JSON(value)
		return p.source(source, asJSON), err
	}
	text := plainText(value)
	kind := from.encoding
	if from.mayEncode {
		kind = max(kind, p.encoded[strings.TrimSpace(text)])
	}
	switch {
	case kind != notEncoded:
		return p.source(text, kind), nil
	case slices.Contains(from.literals, text):
		return text, nil
	}
	return p.token(heldText{text: text}), nil
}

// source prints an encoder's result, holding back only what could end the scalar that it stands in.
func (p *yamlPrinter) source(text string, kind encoding) string {
	core := strings.TrimSpace(text)
	if plain, err := strconv.Unquote(core); kind == asDoubleQuoted && err == nil && core[0] == '"' {
		token := p.token(heldText{text: plain, escaped: core[1 : len(core)-1]})
		return strings.Replace(text, core, `"`+escapedStart+strings.TrimPrefix(token, tokenStart)+`"`, 1)
	}
	if kind == asSingleQuoted {
		plain := strings.ReplaceAll(core[1:len(core)-1], "''", "'")
		return strings.Replace(text, core, "'"+p.token(heldText{text: plain})+"'", 1)
	}
	return riskyCharacter.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r\n", "\n"), func(character string) string {
		if character == "'" && kind != asJSON {
			return character
		}
		return p.token(heldText{text: character})
	})
}

// riskyCharacter matches what YAML refuses or takes for a line break, and the quote that could end a scalar around JSON.
var riskyCharacter = regexp.MustCompile(`['\r\x7F-\x9F\x{2028}\x{2029}\x{FEFF}\x{FFFE}\x{FFFF}]`)

func (p *yamlPrinter) token(held heldText) string {
	token, ok := p.tokens[held]
	if !ok {
		token = tokenStart + p.nonce + strconv.Itoa(len(p.texts)) + tokenEnd
		p.tokens[held] = token
		p.texts = append(p.texts, held)
		p.held += int64(len(held.text))
	}
	return token
}

// documents parses what the template printed and returns it as a stream of JSON documents.
func (p *yamlPrinter) documents(source []byte) ([]byte, error) {
	var stream []byte
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(source)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return stream, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			why := p.replaceTokens(strings.TrimPrefix(err.Error(), "yaml: "), func(heldText, bool) string { return "<text>" })
			return nil, fmt.Errorf("document %d of the output is not valid YAML: %s; to print a structure, use toJson or toYaml", number, why)
		}
		if string(document) == "null" {
			continue
		}
		line, err := p.restoreDocument(document)
		if err != nil {
			return nil, fmt.Errorf("document %d of the output: %w", number, err)
		}
		if len(stream) > 0 {
			stream = append(stream, "---\n"...)
		}
		stream = append(append(stream, manifest.EscapeJSON(line)...), '\n')
	}
}

func (p *yamlPrinter) restoreDocument(document []byte) (string, error) {
	value, err := decodeJSON(document)
	if err != nil {
		return "", err
	}
	value, err = p.restore(value)
	if p.restored > p.limit {
		err = outputTooBig(p.limit)
	}
	if err != nil {
		return "", err
	}
	return tree.JSON(value)
}

// restore replaces the tokens in keys and strings.
func (p *yamlPrinter) restore(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return p.replaceTokens(value, p.original), nil
	case []any:
		for i, item := range value {
			if value[i], err = p.restore(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		restored := make(map[string]any, len(value))
		for _, printed := range sortedKeys(value) {
			key := p.replaceTokens(printed, p.original)
			if _, taken := restored[key]; taken {
				return nil, fmt.Errorf("the key %q is printed twice in one map; leave one out", key)
			}
			if restored[key], err = p.restore(value[printed]); err != nil {
				return nil, err
			}
		}
		return restored, nil
	}
	return value, nil
}

// original returns nothing once the limit is passed, because a YAML alias can repeat a long text any number of times.
func (p *yamlPrinter) original(held heldText, escaped bool) string {
	if p.restored += int64(len(held.text)); p.restored > p.limit {
		return ""
	}
	if escaped {
		return held.escaped
	}
	return held.text
}

func (p *yamlPrinter) replaceTokens(text string, replacement func(held heldText, escaped bool) string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, p.nonce)
		number, rest, _ := strings.Cut(after, tokenEnd)
		index, err := strconv.Atoi(number)
		if !found || err != nil || index < 0 || index >= len(p.texts) {
			return out.String() + text
		}
		before, escaped := strings.CutSuffix(before, escapedStart)
		if !escaped {
			before = strings.TrimSuffix(before, tokenStart)
		}
		out.WriteString(before)
		out.WriteString(replacement(p.texts[index], escaped))
		text = rest
	}
}
